/** @file
 *  The inside of a claim. */
#ifndef NVT_SCHEDULER_CLAIM_H
#define NVT_SCHEDULER_CLAIM_H

#include "scheduler/ledger/ledger.h"
#include "scheduler/scheduler.h"

struct nvt_claim {
    pthread_mutex_t mutex; /* for updates and measurements; admission has the claim to itself */
    nvt_ledger_entry entry;
    nvt_record record;
    const nvt_resource_model *model;
    const nvt_gpu *gpu;
    int engines;
    double model_fps;
    int64_t measured_at;
    int64_t reserved_byte; /* locked in place of a record, for a session that was reserved for this process; else 0 */
};

/** NULL if memory ran out. */
nvt_claim *nvt_claim_create(void);

/** For one that holds nothing, or NULL. */
void nvt_claim_destroy(nvt_claim *claim);

/** Writes a stream's codec, size and rate into a record. */
void nvt_record_describe(nvt_record *record, const nvt_settings *settings);

/** The same, with its cost on claim->gpu. It publishes nothing. */
void nvt_claim_describe(nvt_claim *claim, const nvt_settings *settings);

#endif
