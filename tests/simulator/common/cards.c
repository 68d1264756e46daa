/* The models, and which of the machine's cards CUDA shows. */
#include "common/private.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { QUADRO = 1, TESLA = 2, GEFORCE = 5, NVIDIA_RTX = 13, NVIDIA = 14 };

#define CARD(id, title, family, capability, nvenc, nvdec, limited, sold_as, clock, copiers, gib)      \
    .model = (id), .name = (title), .generation = NVSIM_##family, .compute_capability = (capability), \
    .engines = {nvenc, nvdec}, .restricted = (limited), .brand = (sold_as), .video_clock = (clock),   \
    .copy_engines = (copiers), .memory_mib = (gib)*1024

#define MODEL(id, title, family, ...)                                                            \
    {                                                                                            \
        CARD(id, title, family, __VA_ARGS__), .encoder = NVSIM_##family,                         \
                                              .decodes_vp8 = NVSIM_##family >= NVSIM_MAXWELL,    \
                                              .decodes_deep_vp9 = NVSIM_##family >= NVSIM_TURING \
    }

/* Chips that differ from their generation. */
#define GP106(...)                                 \
    {                                              \
        CARD(__VA_ARGS__), .encoder = NVSIM_PASCAL \
    }
#define GP107(...)                                                           \
    {                                                                        \
        CARD(__VA_ARGS__), .encoder = NVSIM_PASCAL, .decodes_deep_vp9 = true \
    }
#define TU117(...)                                                                                \
    {                                                                                             \
        CARD(__VA_ARGS__), .encoder = NVSIM_PASCAL, .decodes_vp8 = true, .decodes_deep_vp9 = true \
    }

static const struct nvsim_card models[] = {
    MODEL("k80", "Tesla K80", KEPLER, 37, 1, 1, false, TESLA, 540, 2, 12),
    MODEL("m60", "Tesla M60", MAXWELL, 52, 2, 1, false, TESLA, 1083, 2, 8),
    GP107("gtx1050ti", "NVIDIA GeForce GTX 1050 Ti", PASCAL, 61, 1, 1, true, GEFORCE, 1708, 2, 4),
    GP106("gtx1060", "NVIDIA GeForce GTX 1060 6GB", PASCAL, 61, 1, 1, true, GEFORCE, 1708, 2, 6),
    MODEL("gtx1070", "NVIDIA GeForce GTX 1070", PASCAL, 61, 1, 1, true, GEFORCE, 1708, 2, 8),
    MODEL("gtx1080", "NVIDIA GeForce GTX 1080", PASCAL, 61, 2, 1, true, GEFORCE, 1708, 2, 8),
    GP107("p400", "Quadro P400", PASCAL, 61, 1, 1, true, QUADRO, 1126, 2, 2),
    MODEL("p4", "Tesla P4", PASCAL, 61, 2, 1, false, TESLA, 1379, 2, 8),
    TU117("gtx1650", "NVIDIA GeForce GTX 1650", TURING, 75, 1, 1, true, GEFORCE, 1950, 3, 4),
    TU117("gtx1650ti", "NVIDIA GeForce GTX 1650 Ti", TURING, 75, 1, 1, true, GEFORCE, 1950, 3, 4),
    MODEL("gtx1650super", "NVIDIA GeForce GTX 1650 SUPER", TURING, 75, 1, 1, true, GEFORCE, 1950, 3, 4),
    MODEL("gtx1660ti", "NVIDIA GeForce GTX 1660 Ti", TURING, 75, 1, 1, true, GEFORCE, 1950, 3, 6),
    MODEL("rtx2060", "NVIDIA GeForce RTX 2060", TURING, 75, 1, 1, true, GEFORCE, 1950, 3, 6),
    MODEL("rtx2070", "NVIDIA GeForce RTX 2070", TURING, 75, 1, 1, true, GEFORCE, 1950, 3, 8),
    MODEL("rtx2080", "NVIDIA GeForce RTX 2080", TURING, 75, 1, 1, true, GEFORCE, 1950, 3, 8),
    MODEL("t4", "Tesla T4", TURING, 75, 1, 2, false, NVIDIA, 1470, 3, 16),
    MODEL("t4g", "NVIDIA T4G", TURING, 75, 1, 2, false, NVIDIA, 1470, 3, 16),
    MODEL("rtx3050ti", "NVIDIA GeForce RTX 3050 Ti Laptop GPU", AMPERE, 86, 1, 1, true, GEFORCE, 1950, 2, 4),
    MODEL("rtx3080", "NVIDIA GeForce RTX 3080", AMPERE, 86, 1, 1, true, GEFORCE, 1950, 2, 10),
    MODEL("rtx3090", "NVIDIA GeForce RTX 3090", AMPERE, 86, 1, 1, true, GEFORCE, 1950, 2, 24),
    MODEL("a10", "NVIDIA A10", AMPERE, 86, 1, 2, false, NVIDIA, 1500, 2, 24),
    MODEL("a100", "NVIDIA A100-PCIE-40GB", AMPERE, 80, 0, 5, false, NVIDIA, 1290, 3, 40),
    MODEL("rtx4060", "NVIDIA GeForce RTX 4060", ADA, 89, 1, 1, true, GEFORCE, 2415, 2, 8),
    MODEL("rtx4080", "NVIDIA GeForce RTX 4080", ADA, 89, 2, 1, true, GEFORCE, 2415, 2, 16),
    MODEL("rtx4090", "NVIDIA GeForce RTX 4090", ADA, 89, 2, 1, true, GEFORCE, 2415, 2, 24),
    MODEL("l4", "NVIDIA L4", ADA, 89, 2, 4, false, NVIDIA, 1770, 2, 24),
    MODEL("l40", "NVIDIA L40", ADA, 89, 3, 3, false, NVIDIA, 1935, 2, 48),
    MODEL("rtx6000ada", "NVIDIA RTX 6000 Ada Generation", ADA, 89, 3, 3, false, NVIDIA_RTX, 2415, 2, 48),
    MODEL("h200", "NVIDIA H200", HOPPER, 90, 0, 7, false, NVIDIA, 1545, 3, 140),
    MODEL("rtx5060", "NVIDIA GeForce RTX 5060", BLACKWELL, 120, 1, 1, true, GEFORCE, 2415, 2, 8),
    MODEL("rtx5070ti", "NVIDIA GeForce RTX 5070 Ti", BLACKWELL, 120, 2, 1, true, GEFORCE, 2415, 2, 16),
    MODEL("rtx5090", "NVIDIA GeForce RTX 5090", BLACKWELL, 120, 3, 2, true, GEFORCE, 2415, 2, 32),
    MODEL("rtxpro6000", "NVIDIA RTX PRO 6000 Blackwell", BLACKWELL, 120, 4, 4, false, NVIDIA_RTX, 2415, 2, 96),
};

static void change_card(struct nvsim_card *card, char *change)
{
    const struct {
        const char *name;
        int *value, most;
    } keys[] = {
        {"nvenc", &card->engines[NVSIM_NVENC], NVSIM_MAX_ENGINES},
        {"nvdec", &card->engines[NVSIM_NVDEC], NVSIM_MAX_ENGINES},
        {"restricted", &card->restricted, 1},
        {"clock", &card->video_clock, 100000},
        {"memory", &card->memory_mib, 1 << 20},
        {"cc", &card->compute_capability, 999},
        {"encoder_load", &card->other_load[NVSIM_NVENC], 100},
        {"decoder_load", &card->other_load[NVSIM_NVDEC], 100},
    };
    const char *key = strsep(&change, "=");
    for (size_t i = 0; change && i < COUNT_OF(keys); i++) {
        if (strcmp(key, keys[i].name) != 0)
            continue;
        long value = parse_number(change, key);
        if (value > keys[i].most)
            nvsim_misuse("NVSIM_CARDS: %s is at most %d", key, keys[i].most);
        *keys[i].value = (int)value;
        return;
    }
    nvsim_misuse("NVSIM_CARDS: '%s' is no KEY=VALUE of a card", key);
}

/* The same model in the same place has the same UUID in every process; another model has another. */
static void name_card(struct nvsim_card *card, int place)
{
    uint32_t hash = 2166136261U + (uint32_t)place;
    for (const char *c = card->model; *c; c++)
        hash = (hash ^ (uint8_t)*c) * 16777619U;
    char *text = stpcpy(card->uuid_text, "GPU");
    for (int i = 0; i < 16; i++) {
        hash = hash * 1664525U + 1013904223U;
        card->uuid[i] = (uint8_t)(hash >> 24);
        text += sprintf(text, "%s%02x", i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-" : "", card->uuid[i]);
    }
    card->pci_bus = 0xe1 - 0x20 * place; /* so that the bus order, which is NVML's, is the reverse of CUDA's */
}

static const struct nvsim_card *find_model(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(models); i++)
        if (strcmp(name, models[i].model) == 0)
            return &models[i];
    nvsim_misuse("NVSIM_CARDS: there is no model '%s'; tests/simulator/README.md lists them", name);
}

void cards_parse(const char *list, struct nvsim_settings *settings)
{
    char copy[1024], *rest = strcmp(list, "none") == 0 ? NULL : copy;
    snprintf(copy, sizeof copy, "%s", list);
    while (rest) {
        if (settings->card_count == NVSIM_MAX_CARDS)
            nvsim_misuse("NVSIM_CARDS: a machine holds at most %d cards", NVSIM_MAX_CARDS);
        char *words = strsep(&rest, ",");
        struct nvsim_card *card = &settings->cards[settings->card_count];
        *card = *find_model(strsep(&words, ":"));
        card->memory_mib = (int)nvsim_setting_number("NVSIM_MEMORY_MIB", card->memory_mib);
        while (words)
            change_card(card, strsep(&words, ":"));
        name_card(card, settings->card_count++);
    }
}

const struct nvsim_card *nvsim_card(int card)
{
    return &nvsim_settings()->cards[card];
}

static int visible[NVSIM_MAX_CARDS], visible_count;

static int card_in_order(long index)
{
    const char *order = getenv("CUDA_DEVICE_ORDER");
    int count = nvsim_settings()->card_count;
    if (index < 0 || index >= count)
        return -1;
    return order && strcmp(order, "PCI_BUS_ID") == 0 ? count - 1 - (int)index : (int)index;
}

static int card_of_word(const char *word)
{
    char *end;
    long index = strtol(word, &end, 10);
    if (end != word)
        return card_in_order(index);
    for (int card = 0; strlen(word) > 4 && card < nvsim_settings()->card_count; card++)
        if (strncmp(word, nvsim_card(card)->uuid_text, strlen(word)) == 0)
            return card;
    return -1;
}

static void find_visible(void)
{
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    char copy[1024], *rest = copy;
    snprintf(copy, sizeof copy, "%s", list ? list : "0,1,2,3,4,5,6,7");
    for (unsigned seen = 0; rest;) {
        int card = card_of_word(strsep(&rest, ","));
        if (card < 0 || seen & 1U << card)
            return;
        seen |= 1U << card;
        visible[visible_count++] = card;
    }
}

int nvsim_card_of_device(int device)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int count = nvsim_settings()->card_count;
    if (!nvsim_cuda())
        return device < count ? device : count - 1;
    pthread_once(&once, find_visible);
    return device >= 0 && device < visible_count ? visible[device] : -1;
}
