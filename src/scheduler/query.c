#include "scheduler/query.h"

#include "core/error.h"
#include "core/wait.h"
#include "scheduler/accounting.h"
#include "scheduler/caps_cache.h"
#include "scheduler/health.h"

#include <math.h>

/* Counts every waiter as ahead. False if the ledger cannot be read. */
static bool has_spare_slot(const nvt_session_limit *session_limit, const nvt_record *self)
{
    nvt_snapshot snapshot = {0};
    bool read = nvt_ledger_read(&snapshot);
    nvt_queue_state queue_state = nvt_accounting_queue_state(&snapshot, session_limit, self);
    nvt_snapshot_free(&snapshot);
    return read && !queue_state.behind && queue_state.taken + queue_state.promised < session_limit->limit;
}

static nvt_status probe_briefly(const nvt_gpu *gpu, nvt_caps_probe_fn *probe, nvt_caps *caps, nvt_error *err)
{
    nvt_session_limit session_limit;
    nvt_session_limit_read(&session_limit);
    if (session_limit.cards[gpu->index].kind == NVT_CARD_UNLIMITED)
        return probe(gpu, caps, err);
    nvt_record record = {.ticket = INT64_MAX - 1,
                         .gpu = nvt_gpu_key(gpu->uuid),
                         .since = nvt_wall_clock(),
                         .beat = nvt_wall_clock(),
                         .state = NVT_OPENING,
                         .flags = NVT_RECORD_LIMITED | NVT_RECORD_BRIEF};
    nvt_ledger_sign(&record);
    if (!has_spare_slot(&session_limit, &record))
        return NVT_ERR_SESSION_LIMIT;
    nvt_ledger_entry entry = {0};
    nvt_ledger_put(&entry, &record);
    nvt_status status = has_spare_slot(&session_limit, &record) ? probe(gpu, caps, err) : NVT_ERR_SESSION_LIMIT;
    nvt_ledger_drop(&entry);
    nvt_ledger_notify();
    return status;
}

nvt_status nvt_scheduler_caps(const nvt_gpu *gpu, int api, nvt_caps_probe_fn *probe, nvt_caps *caps, nvt_error *err)
{
    nvt_status status = nvt_caps_cache_get(gpu, api, caps, err);
    if (status != NVT_AGAIN)
        return status;
    nvt_error cause = {0};
    *caps = (nvt_caps){0};
    status = probe_briefly(gpu, probe, caps, &cause);
    if (status == NVT_OK) {
        nvt_caps_cache_store(gpu, api, caps);
        return NVT_OK;
    }
    if (status == NVT_ERR_SESSION_LIMIT)
        return nvt_fail(err, NVT_ERR_SESSION_LIMIT,
                        "GPU %d (%s) has not been asked what it can do, because that takes a session and the session "
                        "limit is reached; try again when one is free",
                        gpu->index, gpu->name);
    if (status == NVT_ERR_NO_ENCODER)
        nvt_caps_cache_store_no_encoder(gpu, &cause);
    return nvt_pass_error(err, &cause);
}

bool nvt_scheduler_contended(void)
{
    nvt_snapshot snapshot = {0};
    bool waiting = false;
    nvt_ledger_read(&snapshot);
    for (size_t i = 0; i < snapshot.count && !waiting; i++) {
        const nvt_record *record = &snapshot.rows[i].record;
        waiting = record->flags & NVT_RECORD_QUEUED && !nvt_record_stalled(record, snapshot.now);
    }
    nvt_snapshot_free(&snapshot);
    return waiting;
}

nvt_capacity nvt_scheduler_capacity(int api, const nvt_gpu *only)
{
    nvt_capacity capacity = {0};
    const nvt_gpu *gpus;
    int count;
    if (nvt_gpu_list(&gpus, &count, NULL) != NVT_OK)
        return capacity;
    nvt_session_limit session_limit;
    nvt_session_limit_read(&session_limit);
    nvt_snapshot snapshot = {0};
    nvt_ledger_read(&snapshot);
    nvt_queue_state queue_state = nvt_accounting_queue_state(&snapshot, &session_limit, NULL);
    int spare = queue_state.behind ? 0 : session_limit.limit - queue_state.taken - queue_state.promised;
    for (int i = 0; i < count; i++) {
        nvt_caps caps;
        if ((only && only->index != i) || nvt_caps_cache_get(&gpus[i], api, &caps, NULL) != NVT_OK ||
            nvt_health_of(&gpus[i]) != NVT_HEALTHY)
            continue;
        nvt_work work = nvt_accounting_work(&snapshot, session_limit.cards[i].key, NULL);
        int engines = nvt_caps_engines(&caps),
            slots = session_limit.cards[i].kind == NVT_CARD_UNLIMITED ? INT_MAX : spare;
        capacity.slots = slots > capacity.slots ? slots : capacity.slots;
        capacity.engines += engines;
        capacity.idle += fmax(0, engines - work.live_load - work.files);
    }
    nvt_snapshot_free(&snapshot);
    return capacity;
}
