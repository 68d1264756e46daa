/** @file
 *  The driver's limit on sessions, and the GPUs that it covers. No call tells either, so both start as guesses, and
 *  what the driver then grants and refuses is noted in the ledger for all. */
#ifndef NVT_SCHEDULER_POOL_H
#define NVT_SCHEDULER_POOL_H

#include "driver/nvml.h"
#include "gpu/device.h"
#include "scheduler/record.h"

typedef enum nvt_card_kind { NVT_CARD_UNLIMITED = 1, NVT_CARD_MAYBE_LIMITED, NVT_CARD_LIMITED } nvt_card_kind;

typedef struct nvt_pool_card {
    uint64_t key;
    nvt_card_kind kind;
    const nvt_nvml_gpu *nvml; /* or NULL */
} nvt_pool_card;

typedef struct nvt_slot_pool {
    int limit;
    int expected;       /* by NVT_SESSION_LIMIT, or else the driver's version */
    bool imposed;       /* by NVT_SESSION_LIMIT, and so never exceeded */
    bool counted;       /* the limit was learnt with other programs' sessions in sight */
    bool rising;        /* the driver's last answer was to grant more than we thought it would */
    int64_t refused_at; /* when the driver last bore the limit out, or 0 */
    int card_count;
    nvt_pool_card cards[2 * NVT_MAX_GPUS]; /* CUDA's, in its order; then those that only NVML shows */
} nvt_slot_pool;

/** The limit that a driver of this version, such as "580.178.04", is believed to have. */
int nvt_limit_by_driver(const char *version);

/** A first guess; the name is only asked where the brand does not settle it. */
nvt_card_kind nvt_card_kind_of(nvt_brand brand, const char *name);

void nvt_slot_pool_read(nvt_slot_pool *pool);

/** Whether a session with this record draws on the pool. */
bool nvt_slot_pool_covers(const nvt_slot_pool *pool, const nvt_record *record);

/** The sessions of all programs on the pool's cards, as far as NVML shows them; -1 if it does not say. */
int nvt_slot_pool_sessions(const nvt_slot_pool *pool);

/** The driver will not go beyond this many sessions. */
void nvt_slot_pool_refused(int sessions, bool counted);

/** The driver granted a session on this GPU that made this many, which is over pool->limit. */
void nvt_slot_pool_exceeded(const nvt_slot_pool *pool, const nvt_gpu *gpu, int sessions);

/** A GPU that was thought to be unlimited is not. */
void nvt_slot_pool_join(const nvt_gpu *gpu);

#endif
