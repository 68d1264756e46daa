#include "scheduler/pool.h"

#include "core/log.h"
#include "core/values.h"
#include "scheduler/ledger.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A refusal may have been owed to sessions that we cannot see, so what it taught is forgotten in time. */
#define MEMORY_US (600 * INT64_C(1000000))

typedef struct lesson {
    int64_t refused_at; /* 0 for what a granted session taught, which does not expire */
    int32_t value;      /* the limit, or a card's kind */
    int32_t counted;
} lesson;

static int imposed_limit;

int nvt_limit_by_driver(const char *version)
{
    long branch = strtol(version, NULL, 10);
    if (branch <= 0)
        return 8;
    return branch >= 590 ? 12 : branch >= 550 ? 8 : branch >= 530 ? 5 : 3;
}

nvt_card_kind nvt_card_kind_of(nvt_brand brand, const char *name)
{
    if (brand == NVT_BRAND_CONSUMER || strcasestr(name, "GeForce") || strcasestr(name, "Titan"))
        return NVT_CARD_LIMITED;
    if (strcasestr(name, "Tesla") || strcasestr(name, "GRID"))
        return NVT_CARD_UNLIMITED;
    /* Workstation cards below the 2000 models may be limited: P400, T1000, RTX A1000. Data-centre cards have small
     * numbers: T4, L40, V100. */
    long model = strtol(name + strcspn(name, "0123456789"), NULL, 10);
    if (model == 0)
        return brand == NVT_BRAND_DATA_CENTRE ? NVT_CARD_UNLIMITED : NVT_CARD_MAYBE_LIMITED;
    return model > 200 && model < 2000 ? NVT_CARD_MAYBE_LIMITED : NVT_CARD_UNLIMITED;
}

static void read_environment(void)
{
    const char *text = getenv("NVT_SESSION_LIMIT");
    if (!text || !*text || (nvt_parse_int(text, &imposed_limit) && imposed_limit >= 1))
        return;
    imposed_limit = 0;
    nvt_log(NVT_LOG_WARNING, "NVT_SESSION_LIMIT=%s is not a whole number above 0, and is ignored", text);
}

/* @p subject is a card's key, or 0 for the limit. A new driver starts afresh. */
static uint64_t lesson_key(uint64_t subject)
{
    const char *version = nvt_nvml_driver_version();
    return nvt_hash(nvt_hash(subject, "limit", 5), version, strlen(version));
}

static bool recall(uint64_t subject, int most, lesson *learnt)
{
    return nvt_note_read(lesson_key(subject), learnt, sizeof *learnt) && learnt->value >= 1 && learnt->value <= most &&
           (learnt->refused_at == 0 || nvt_recent(learnt->refused_at, nvt_wall_clock(), MEMORY_US));
}

static void teach(uint64_t subject, lesson learnt)
{
    nvt_note_write(lesson_key(subject), &learnt, sizeof learnt);
}

static const nvt_pool_card *find_card(const nvt_slot_pool *pool, uint64_t key)
{
    for (int i = 0; i < pool->card_count; i++)
        if (pool->cards[i].key == key)
            return &pool->cards[i];
    return NULL;
}

static void add_card(nvt_slot_pool *pool, const char *uuid, const char *name)
{
    const nvt_nvml_gpu *nvml = nvt_nvml_find(uuid);
    nvt_pool_card card = {nvt_gpu_key(uuid), nvt_card_kind_of(nvml ? nvml->brand : NVT_BRAND_UNKNOWN, name), nvml};
    lesson learnt;
    if (card.kind != NVT_CARD_LIMITED && recall(card.key, NVT_CARD_LIMITED, &learnt))
        card.kind = (nvt_card_kind)learnt.value;
    pool->cards[pool->card_count++] = card;
}

static void read_cards(nvt_slot_pool *pool)
{
    const nvt_gpu *gpus;
    const nvt_nvml_gpu *all;
    int count = 0;
    pool->card_count = 0;
    if (nvt_gpu_list(&gpus, &count, NULL) == NVT_OK)
        for (int i = 0; i < count; i++)
            add_card(pool, gpus[i].uuid, gpus[i].name);
    count = nvt_nvml_gpus(&all);
    for (int i = 0; i < count && i < NVT_MAX_GPUS; i++)
        if (!find_card(pool, nvt_gpu_key(all[i].uuid)))
            add_card(pool, all[i].uuid, all[i].name);
}

void nvt_slot_pool_read(nvt_slot_pool *pool)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
    pool->imposed = imposed_limit > 0;
    pool->expected = pool->imposed ? imposed_limit : nvt_limit_by_driver(nvt_nvml_driver_version());
    lesson learnt;
    bool known = recall(0, NVT_MAX_RECORDS, &learnt);
    /* A grant only shows that the limit is at least so high. */
    known = known && (learnt.value > pool->expected ? !pool->imposed : learnt.refused_at != 0);
    pool->limit = known ? learnt.value : pool->expected;
    pool->refused_at = known ? learnt.refused_at : 0;
    pool->rising = known && !learnt.refused_at;
    pool->counted = known && learnt.counted;
    read_cards(pool);
}

bool nvt_slot_pool_covers(const nvt_slot_pool *pool, const nvt_record *record)
{
    const nvt_pool_card *card = find_card(pool, record->gpu);
    return card ? card->kind != NVT_CARD_UNLIMITED : (record->flags & NVT_RECORD_LIMITED) != 0;
}

int nvt_slot_pool_sessions(const nvt_slot_pool *pool)
{
    int total = -1;
    for (int i = 0; i < pool->card_count; i++) {
        int sessions = pool->cards[i].kind == NVT_CARD_UNLIMITED ? -1 : nvt_nvml_sessions(pool->cards[i].nvml, NULL, 0);
        if (sessions >= 0)
            total = total < 0 ? sessions : total + sessions;
    }
    return total;
}

void nvt_slot_pool_refused(int sessions, bool counted)
{
    teach(0, (lesson){nvt_wall_clock(), sessions, counted});
}

void nvt_slot_pool_exceeded(const nvt_slot_pool *pool, const nvt_gpu *gpu, int sessions)
{
    const nvt_pool_card *card = &pool->cards[gpu->index];
    if (sessions > pool->expected && card->kind == NVT_CARD_MAYBE_LIMITED) {
        nvt_log(NVT_LOG_INFO, "%s went beyond the session limit, so it has none", gpu->name);
        teach(card->key, (lesson){.value = NVT_CARD_UNLIMITED});
    } else {
        nvt_log(NVT_LOG_INFO, "the driver allows at least %d NVENC sessions", sessions);
        teach(0, (lesson){.value = sessions});
    }
}

void nvt_slot_pool_join(const nvt_gpu *gpu)
{
    nvt_log(NVT_LOG_INFO, "%s refused a session, so it counts towards the session limit", gpu->name);
    teach(nvt_gpu_key(gpu->uuid), (lesson){.refused_at = nvt_wall_clock(), .value = NVT_CARD_LIMITED});
}
