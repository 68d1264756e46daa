/** @file
 *  The driver's limit on sessions, and the GPUs that it covers. No call tells either, so both start as guesses, and
 *  what the driver then grants and refuses is noted in the ledger for all. */
#ifndef NVT_SCHEDULER_SESSION_LIMIT_H
#define NVT_SCHEDULER_SESSION_LIMIT_H

#include "driver/nvml.h"
#include "gpu/device.h"
#include "scheduler/ledger/record.h"

typedef enum nvt_limit_kind { NVT_CARD_UNLIMITED = 1, NVT_CARD_MAYBE_LIMITED, NVT_CARD_LIMITED } nvt_limit_kind;

typedef struct nvt_limit_card {
    uint64_t key;
    nvt_limit_kind kind;
    const nvt_nvml_gpu *nvml; /* or NULL */
    const char *uuid;
} nvt_limit_card;

typedef struct nvt_session_limit {
    int limit;
    int expected;       /* by NVT_SESSION_LIMIT, or else the driver's version */
    bool imposed;       /* by NVT_SESSION_LIMIT, and so never exceeded */
    bool counted;       /* the limit was learnt with other programs' sessions in sight */
    bool rising;        /* the driver's last answer was to grant more than we thought it would */
    int64_t refused_at; /* when the driver last bore the limit out, or 0 */
    int card_count;
    nvt_limit_card cards[2 * NVT_MAX_GPUS]; /* CUDA's, in its order; then those that only NVML shows */
} nvt_session_limit;

/** The limit that a driver of this version, such as "580.178.04", is believed to have. */
int nvt_limit_by_driver(const char *version);

/** A first guess; the name is only asked where the brand does not settle it. */
nvt_limit_kind nvt_limit_kind_of(nvt_brand brand, const char *name);

void nvt_session_limit_read(nvt_session_limit *session_limit);

/** Whether a session with this record draws on the pool. */
bool nvt_session_limit_covers(const nvt_session_limit *session_limit, const nvt_record *record);

/** The sessions of all programs on the pool's cards, as far as NVML shows them; -1 if it does not say. */
int nvt_session_limit_sessions(const nvt_session_limit *session_limit);

/** The driver will not go beyond this many sessions. */
void nvt_session_limit_refused(int sessions, bool counted);

/** The driver granted a session on this GPU that made this many, which is over pool->limit. */
void nvt_session_limit_exceeded(const nvt_session_limit *session_limit, const nvt_gpu *gpu, int sessions);

/** A GPU that was thought to be unlimited is not. */
void nvt_session_limit_join(const nvt_gpu *gpu);

#endif
