#include "scheduler/session_limit.h"

#include "core/log.h"
#include "core/values.h"
#include "scheduler/ledger/ledger.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A refusal may have been owed to sessions that we cannot see, so what it taught is forgotten in time. */
#define MEMORY_US (600 * INT64_C(1000000))

typedef struct learnt_limit {
    int64_t refused_at; /* 0 for what a granted session taught, which does not expire */
    int32_t value;      /* the limit, or a card's kind */
    int32_t counted;
} learnt_limit;

static int imposed_limit;

int nvt_limit_by_driver(const char *version)
{
    long branch = strtol(version, NULL, 10);
    if (branch <= 0)
        return 8;
    return branch >= 590 ? 12 : branch >= 550 ? 8 : branch >= 530 ? 5 : 3;
}

nvt_limit_kind nvt_limit_kind_of(nvt_brand brand, const char *name)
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
static uint64_t learnt_limit_key(uint64_t subject)
{
    const char *version = nvt_nvml_driver_version();
    return nvt_hash(nvt_hash(subject, "limit", 5), version, strlen(version));
}

static bool load_learnt(uint64_t subject, int most, learnt_limit *learnt)
{
    return nvt_ledger_load_value(learnt_limit_key(subject), learnt, sizeof *learnt) && learnt->value >= 1 &&
           learnt->value <= most &&
           (learnt->refused_at == 0 || nvt_recent(learnt->refused_at, nvt_wall_clock(), MEMORY_US));
}

static void store_learnt(uint64_t subject, learnt_limit learnt)
{
    nvt_ledger_store_value(learnt_limit_key(subject), &learnt, sizeof learnt);
}

static const nvt_limit_card *find_card(const nvt_session_limit *session_limit, uint64_t key)
{
    for (int i = 0; i < session_limit->card_count; i++)
        if (session_limit->cards[i].key == key)
            return &session_limit->cards[i];
    return NULL;
}

static void add_card(nvt_session_limit *session_limit, const char *uuid, const char *name)
{
    const nvt_nvml_gpu *nvml = nvt_nvml_find(uuid);
    nvt_limit_card card = {nvt_gpu_key(uuid), nvt_limit_kind_of(nvml ? nvml->brand : NVT_BRAND_UNKNOWN, name), nvml,
                           uuid};
    learnt_limit learnt;
    if (card.kind != NVT_CARD_LIMITED && load_learnt(card.key, NVT_CARD_LIMITED, &learnt))
        card.kind = (nvt_limit_kind)learnt.value;
    session_limit->cards[session_limit->card_count++] = card;
}

static void read_cards(nvt_session_limit *session_limit)
{
    const nvt_gpu *gpus;
    const nvt_nvml_gpu *all;
    int count = 0;
    session_limit->card_count = 0;
    if (nvt_gpu_list(&gpus, &count, NULL) == NVT_OK)
        for (int i = 0; i < count; i++)
            add_card(session_limit, gpus[i].uuid, gpus[i].name);
    count = nvt_nvml_gpus(&all);
    for (int i = 0; i < count && i < NVT_MAX_GPUS; i++)
        if (!find_card(session_limit, nvt_gpu_key(all[i].uuid)))
            add_card(session_limit, all[i].uuid, all[i].name);
}

void nvt_session_limit_read(nvt_session_limit *session_limit)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
    session_limit->imposed = imposed_limit > 0;
    session_limit->expected = session_limit->imposed ? imposed_limit : nvt_limit_by_driver(nvt_nvml_driver_version());
    learnt_limit learnt;
    bool known = load_learnt(0, NVT_MAX_RECORDS, &learnt);
    /* A grant only shows that the limit is at least so high. */
    known = known && (learnt.value > session_limit->expected ? !session_limit->imposed : learnt.refused_at != 0);
    session_limit->limit = known ? learnt.value : session_limit->expected;
    session_limit->refused_at = known ? learnt.refused_at : 0;
    session_limit->rising = known && !learnt.refused_at;
    session_limit->counted = known && learnt.counted;
    read_cards(session_limit);
}

bool nvt_session_limit_covers(const nvt_session_limit *session_limit, const nvt_record *record)
{
    const nvt_limit_card *card = find_card(session_limit, record->gpu);
    return card ? card->kind != NVT_CARD_UNLIMITED : (record->flags & NVT_RECORD_LIMITED) != 0;
}

int nvt_session_limit_sessions(const nvt_session_limit *session_limit)
{
    int total = -1;
    for (int i = 0; i < session_limit->card_count; i++) {
        int sessions = session_limit->cards[i].kind == NVT_CARD_UNLIMITED
                           ? -1
                           : nvt_nvml_sessions(session_limit->cards[i].nvml, NULL, 0);
        if (sessions >= 0)
            total = total < 0 ? sessions : total + sessions;
    }
    return total;
}

void nvt_session_limit_refused(int sessions, bool counted)
{
    store_learnt(0, (learnt_limit){nvt_wall_clock(), sessions, counted});
}

void nvt_session_limit_exceeded(const nvt_session_limit *session_limit, const nvt_gpu *gpu, int sessions)
{
    const nvt_limit_card *card = &session_limit->cards[gpu->index];
    if (sessions > session_limit->expected && card->kind == NVT_CARD_MAYBE_LIMITED) {
        nvt_log(NVT_LOG_INFO, "%s went beyond the session limit, so it has none", gpu->name);
        store_learnt(card->key, (learnt_limit){.value = NVT_CARD_UNLIMITED});
    } else {
        nvt_log(NVT_LOG_INFO, "the driver allows at least %d NVENC sessions", sessions);
        store_learnt(0, (learnt_limit){.value = sessions});
    }
}

void nvt_session_limit_join(const nvt_gpu *gpu)
{
    nvt_log(NVT_LOG_INFO, "%s refused a session, so it counts towards the session limit", gpu->name);
    store_learnt(nvt_gpu_key(gpu->uuid), (learnt_limit){.refused_at = nvt_wall_clock(), .value = NVT_CARD_LIMITED});
}
