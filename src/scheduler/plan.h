/** @file
 *  What a request should do next, given the ledger as it stands. Planning takes no session and writes nothing. */
#ifndef NVT_SCHEDULER_PLAN_H
#define NVT_SCHEDULER_PLAN_H

#include "scheduler/accounting.h"
#include "scheduler/caps_cache.h"
#include "scheduler/health.h"
#include "scheduler/placement.h"

/** A GPU that the request may use. */
typedef struct nvt_candidate {
    const nvt_gpu *gpu;
    uint64_t key; /* nvt_resource_key() */
    nvt_health health;
    bool known; /* its caps are */
    nvt_caps caps;
    uint32_t members; /* a bit for each that it can take, or may until it is known */
    nvt_nvml_load seen;
    double correction;
} nvt_candidate;

typedef enum nvt_step {
    NVT_STEP_OPEN,         /* each member on its chosen candidate */
    NVT_STEP_PROBE,        /* the first chosen candidate */
    NVT_STEP_WAIT_SLOTS,   /* the pool is full */
    NVT_STEP_WAIT_ENGINES, /* the engines are */
    NVT_STEP_TOO_MANY,     /* more sessions than the limit */
    NVT_STEP_TOO_HEAVY,    /* more than idle engines could carry */
    NVT_STEP_NO_GPU,       /* for the reason in the planner */
} nvt_step;

typedef struct nvt_plan {
    nvt_step step;
    int chosen[NVT_MAX_GROUP];
    int need;   /* slots that it cannot do without */
    bool trial; /* it goes beyond the limit that we believe in, to ask the driver */
} nvt_plan;

typedef struct nvt_planner {
    const nvt_admission *request;
    bool may_wait;      /* it may wait */
    nvt_record self;    /* the request; its ticket is INT64_MAX until it has one */
    int64_t arrived;    /* these three by nvt_now() */
    int64_t moved_at;   /* when the pool's holders last changed */
    int64_t refused_at; /* when the driver last refused this request, or 0 */
    bool pool_closed;   /* by that refusal, until the request has waited */
    nvt_error reason;   /* the most telling one why a GPU was ruled out */

    /* As of the last look: */
    nvt_snapshot snapshot;
    nvt_session_limit session_limit;
    nvt_queue_state queue_state;
    int foreign; /* slots of programs outside the ledger; only counted where no refusal would tell of them in time */

    int64_t sampled_at;
    nvt_place_problem problem;
    int count;
    nvt_candidate candidates[];
} nvt_planner;

nvt_status nvt_planner_create(const nvt_admission *request, nvt_planner **planner, nvt_error *err);
void nvt_planner_destroy(nvt_planner *planner);

/** Reads the ledger; false if memory ran out. */
bool nvt_planner_look(nvt_planner *planner);

nvt_plan nvt_planner_plan(nvt_planner *planner);

/** The candidate cannot take these members, given as bits. */
void nvt_planner_rule_out(nvt_planner *planner, nvt_candidate *candidate, uint32_t members, const nvt_error *cause);

bool nvt_planner_limited(const nvt_planner *planner, const nvt_candidate *candidate);

/** How much a reason for not encoding tells the user; the highest is the one to show. */
int nvt_reason_rank(nvt_status status);

#endif
