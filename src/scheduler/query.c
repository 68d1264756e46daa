#include "scheduler/query.h"

#include "core/error.h"
#include "core/wait.h"
#include "scheduler/accounting.h"
#include "scheduler/caps_cache.h"
#include "scheduler/health.h"
#include "scheduler/reserved.h"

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

static nvt_status probe_briefly(const nvt_resource_model *model, const nvt_gpu *gpu, nvt_caps *caps, nvt_error *err)
{
    nvt_session_limit session_limit;
    nvt_session_limit_read(&session_limit);
    if (session_limit.cards[gpu->index].kind == NVT_CARD_UNLIMITED || nvt_reserved_unused(gpu))
        return nvt_resource_probe(model, gpu, caps, err);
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
    nvt_status status =
        has_spare_slot(&session_limit, &record) ? nvt_resource_probe(model, gpu, caps, err) : NVT_ERR_SESSION_LIMIT;
    nvt_ledger_drop(&entry);
    nvt_ledger_notify();
    return status;
}

nvt_status nvt_scheduler_caps(const nvt_resource_model *model, const nvt_gpu *gpu, nvt_caps *caps, nvt_error *err)
{
    nvt_status status = nvt_caps_cache_get(model, gpu, caps, err);
    if (status != NVT_AGAIN)
        return status;
    nvt_error cause = {0};
    *caps = (nvt_caps){0};
    status = probe_briefly(model, gpu, caps, &cause);
    if (status == NVT_OK) {
        nvt_caps_cache_store(gpu, model->api, caps);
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

bool nvt_scheduler_contended(nvt_resource resource)
{
    nvt_snapshot snapshot = {0};
    bool waiting = false;
    nvt_ledger_read(&snapshot);
    for (size_t i = 0; i < snapshot.count && !waiting; i++) {
        const nvt_record *record = &snapshot.rows[i].record;
        waiting = record->flags & NVT_RECORD_QUEUED && nvt_record_resource(record) == resource &&
                  !nvt_record_stalled(record, snapshot.now);
    }
    nvt_snapshot_free(&snapshot);
    return waiting;
}

nvt_free_share nvt_scheduler_free_share(const nvt_resource_model *model, const nvt_gpu *gpu)
{
    nvt_caps caps;
    if (nvt_caps_cache_get(model, gpu, &caps, NULL) != NVT_OK || nvt_health_of(model->resource, gpu) != NVT_HEALTHY)
        return (nvt_free_share){0};
    nvt_free_share share = {.slots = INT_MAX, .engines = nvt_caps_engines(&caps)};
    nvt_session_limit session_limit;
    nvt_session_limit_read(&session_limit);
    nvt_snapshot snapshot = {0};
    nvt_ledger_read(&snapshot);
    if (model->resource == NVT_RESOURCE_NVENC && session_limit.cards[gpu->index].kind != NVT_CARD_UNLIMITED) {
        nvt_queue_state queue_state = nvt_accounting_queue_state(&snapshot, &session_limit, NULL);
        int spare = session_limit.limit - queue_state.taken - queue_state.promised;
        share.slots = nvt_reserved_unused(gpu) + (queue_state.behind || spare < 0 ? 0 : spare);
    }
    nvt_work work = nvt_accounting_work(&snapshot, model->resource, nvt_resource_key(model->resource, gpu->uuid), NULL);
    share.idle = fmax(0, share.engines - work.live_load - work.files +
                             (model->resource == NVT_RESOURCE_NVENC ? nvt_reserved_unused(gpu) : 0));
    nvt_snapshot_free(&snapshot);
    return share;
}
