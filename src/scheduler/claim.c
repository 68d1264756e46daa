#include "scheduler/claim.h"

#include "scheduler/accounting.h"

#include <math.h>
#include <stdlib.h>

/* How far measurements may move the model, and how fast. They include waits that are no engine time. */
#define LEAST_CORRECTION 0.5
#define MOST_CORRECTION 2.0
#define NEW_WEIGHT 0.3

nvt_claim *nvt_claim_create(void)
{
    nvt_claim *claim = calloc(1, sizeof *claim);
    if (claim)
        pthread_mutex_init(&claim->mutex, NULL);
    return claim;
}

void nvt_claim_destroy(nvt_claim *claim)
{
    if (claim)
        pthread_mutex_destroy(&claim->mutex);
    free(claim);
}

void nvt_claim_release(nvt_claim **claim)
{
    nvt_claim *old = *claim;
    if (!old)
        return;
    if (old->reserved_byte)
        nvt_ledger_unlock(old->reserved_byte);
    nvt_ledger_drop(&old->entry);
    nvt_ledger_notify();
    nvt_claim_destroy(old);
    *claim = NULL;
}

static float clamp(double value, double least, double most)
{
    return (float)fmin(fmax(value, least), most);
}

void nvt_record_describe(nvt_record *record, const nvt_settings *settings)
{
    record->codec = (uint8_t)settings->codec;
    record->width = (uint32_t)settings->size.width;
    record->height = (uint32_t)settings->size.height;
    record->frame_rate = record->reservation ? 0 : clamp(nvt_fps(settings), 0, 1e6);
}

void nvt_claim_describe(nvt_claim *claim, const nvt_settings *settings)
{
    nvt_record_describe(&claim->record, settings);
    claim->record.cost = clamp(nvt_cost(claim->model, claim->gpu, settings), 0, 1e3);
    claim->model_fps = claim->model->speed(claim->gpu, settings);
}

void nvt_claim_update(nvt_claim *claim, const nvt_settings *settings)
{
    if (!claim || claim->reserved_byte)
        return;
    pthread_mutex_lock(&claim->mutex);
    nvt_claim_describe(claim, settings);
    nvt_ledger_put(&claim->entry, &claim->record);
    pthread_mutex_unlock(&claim->mutex);
}

/* A session that shares its engine also waits for the others' frames, which says nothing of its own cost. */
static bool has_engine_to_itself(const nvt_claim *claim)
{
    nvt_snapshot snapshot = {0};
    bool alone =
        nvt_ledger_read(&snapshot) &&
        nvt_accounting_work(&snapshot, claim->model->resource, claim->record.gpu, NULL).sessions <= claim->engines;
    nvt_snapshot_free(&snapshot);
    return alone;
}

void nvt_claim_measure(nvt_claim *claim, int frames, double busy_seconds)
{
    if (!claim || claim->reserved_byte)
        return;
    pthread_mutex_lock(&claim->mutex);
    nvt_record *record = &claim->record;
    int64_t now = nvt_now();
    double seconds = fmax((double)(now - claim->measured_at) / 1e6, fmax(busy_seconds, 1e-6));
    claim->measured_at = now;
    record->fps = clamp(frames / seconds, 0, 1e6);
    record->busy = clamp(busy_seconds / seconds, 0, 1);
    record->flags |= record->flags & NVT_RECORD_COMPUTE ? NVT_RECORD_COMPUTE_MEASURED : NVT_RECORD_MEASURED;
    if (frames > 0 && busy_seconds > 0 && has_engine_to_itself(claim)) {
        double ratio = clamp(busy_seconds / frames * claim->model_fps, LEAST_CORRECTION, MOST_CORRECTION);
        record->correction += (float)(NEW_WEIGHT * (ratio - record->correction));
    }
    nvt_ledger_put(&claim->entry, record);
    pthread_mutex_unlock(&claim->mutex);
}
