/** @file
 *  What it means when the driver refuses a session that the ledger had room for. A slot may be slow to come free,
 *  another program may have it, or the limit may be lower than we thought. Only the last is to be learnt. */
#ifndef NVT_SCHEDULER_REFUSAL_H
#define NVT_SCHEDULER_REFUSAL_H

#include "scheduler/plan.h"

/** A run of refusals. Start with all zeros but for the first two fields. */
typedef struct nvt_refusals {
    bool trial;
    int opened; /* slots that the request's own sessions have meanwhile */
    int64_t first_at, quiet_since;
    int sessions;
} nvt_refusals;

typedef enum nvt_verdict {
    NVT_TRY_AGAIN,
    NVT_POOL_FULL,
    NVT_CARD_EXHAUSTED, /* no limit explains it */
} nvt_verdict;

/** Call it after a fresh look. @p asked_at is when the refused call began. */
nvt_verdict nvt_refusal_judge(nvt_planner *planner, const nvt_candidate *candidate, nvt_refusals *run,
                              int64_t asked_at);

#endif
