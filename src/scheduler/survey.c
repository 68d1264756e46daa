#include "scheduler/survey.h"

#include "core/error.h"
#include "core/wait.h"
#include "scheduler/cards.h"
#include "scheduler/tally.h"

#include <math.h>

/* Counts every waiter as ahead. False if the ledger cannot be read. */
static bool has_spare_slot(const nvt_slot_pool *pool, const nvt_record *self)
{
    nvt_view view = {0};
    bool read = nvt_ledger_read(&view);
    nvt_standing standing = nvt_tally_standing(&view, pool, self);
    nvt_view_free(&view);
    return read && !standing.behind && standing.taken + standing.promised < pool->limit;
}

static nvt_status probe_briefly(const nvt_gpu *gpu, nvt_probe_fn *probe, nvt_caps *caps, nvt_error *err)
{
    nvt_slot_pool pool;
    nvt_slot_pool_read(&pool);
    if (pool.cards[gpu->index].kind == NVT_CARD_UNLIMITED)
        return probe(gpu, caps, err);
    nvt_record record = {.ticket = INT64_MAX - 1,
                         .gpu = nvt_gpu_key(gpu->uuid),
                         .since = nvt_wall_clock(),
                         .beat = nvt_wall_clock(),
                         .state = NVT_OPENING,
                         .flags = NVT_RECORD_LIMITED | NVT_RECORD_BRIEF};
    nvt_ledger_sign(&record);
    if (!has_spare_slot(&pool, &record))
        return NVT_ERR_SESSION_LIMIT;
    nvt_entry entry = {0};
    nvt_ledger_put(&entry, &record);
    nvt_status status = has_spare_slot(&pool, &record) ? probe(gpu, caps, err) : NVT_ERR_SESSION_LIMIT;
    nvt_ledger_drop(&entry);
    nvt_ledger_ring();
    return status;
}

nvt_status nvt_scheduler_caps(const nvt_gpu *gpu, int api, nvt_probe_fn *probe, nvt_caps *caps, nvt_error *err)
{
    nvt_status status = nvt_card_caps(gpu, api, caps, err);
    if (status != NVT_AGAIN)
        return status;
    nvt_error cause = {0};
    *caps = (nvt_caps){0};
    status = probe_briefly(gpu, probe, caps, &cause);
    if (status == NVT_OK) {
        nvt_card_store_caps(gpu, api, caps);
        return NVT_OK;
    }
    if (status == NVT_ERR_SESSION_LIMIT)
        return nvt_fail(err, NVT_ERR_SESSION_LIMIT,
                        "GPU %d (%s) has not been asked what it can do, because that takes a session and the session "
                        "limit is reached; try again when one is free",
                        gpu->index, gpu->name);
    if (status == NVT_ERR_NO_ENCODER)
        nvt_card_store_no_encoder(gpu, &cause);
    return nvt_pass_error(err, &cause);
}

bool nvt_scheduler_contended(void)
{
    nvt_view view = {0};
    bool waiting = false;
    nvt_ledger_read(&view);
    for (size_t i = 0; i < view.count && !waiting; i++) {
        const nvt_record *record = &view.rows[i].record;
        waiting = record->flags & NVT_RECORD_QUEUED && !nvt_record_stalled(record, view.now);
    }
    nvt_view_free(&view);
    return waiting;
}

nvt_vacancy nvt_scheduler_vacancy(int api, const nvt_gpu *only)
{
    nvt_vacancy vacancy = {0};
    const nvt_gpu *gpus;
    int count;
    if (nvt_gpu_list(&gpus, &count, NULL) != NVT_OK)
        return vacancy;
    nvt_slot_pool pool;
    nvt_slot_pool_read(&pool);
    nvt_view view = {0};
    nvt_ledger_read(&view);
    nvt_standing standing = nvt_tally_standing(&view, &pool, NULL);
    int spare = standing.behind ? 0 : pool.limit - standing.taken - standing.promised;
    for (int i = 0; i < count; i++) {
        nvt_caps caps;
        if ((only && only->index != i) || nvt_card_caps(&gpus[i], api, &caps, NULL) != NVT_OK ||
            nvt_card_health(&gpus[i]) != NVT_HEALTHY)
            continue;
        nvt_work work = nvt_tally_work(&view, pool.cards[i].key, NULL);
        int engines = nvt_caps_engines(&caps), slots = pool.cards[i].kind == NVT_CARD_UNLIMITED ? INT_MAX : spare;
        vacancy.slots = slots > vacancy.slots ? slots : vacancy.slots;
        vacancy.engines += engines;
        vacancy.idle += fmax(0, engines - work.live_load - work.files);
    }
    nvt_view_free(&view);
    return vacancy;
}
