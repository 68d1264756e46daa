#include "scheduler/refusal.h"

#include "core/log.h"

#include <stdlib.h>

enum {
    GRACE_US = 1200000, /* the longest that a closed session is thought to keep its slot */
    RUN_US = 3 * GRACE_US,
    HOPELESS_US = 30000000,
};

/* Before 530 a refusal shares its code with other failures, and some kernel modules gave it to every caller. */
static bool hopeless(const nvt_planner *planner, int seen)
{
    long branch = strtol(nvt_nvml_driver_version(), NULL, 10);
    return seen == 0 && branch > 0 && branch < 530 && nvt_now() > planner->moved_at + HOPELESS_US;
}

/* A card that we took for unlimited may be limited after all, unless it already has more than any limit allows. */
static nvt_verdict judge_unlimited(const nvt_planner *planner, const nvt_candidate *candidate)
{
    nvt_work work = nvt_accounting_work(&planner->snapshot, NVT_RESOURCE_NVENC, candidate->key, &planner->self);
    if (work.sessions > planner->session_limit.limit)
        return NVT_CARD_EXHAUSTED;
    nvt_session_limit_join(candidate->gpu);
    return NVT_TRY_AGAIN;
}

nvt_verdict nvt_refusal_judge(nvt_planner *planner, const nvt_candidate *candidate, nvt_refusals *run, int64_t asked_at)
{
    const nvt_session_limit *session_limit = &planner->session_limit;
    int64_t now = nvt_now();
    planner->refused_at = now;
    run->first_at = run->first_at ? run->first_at : now;
    if (!nvt_planner_limited(planner, candidate))
        return now < run->first_at + RUN_US ? judge_unlimited(planner, candidate) : NVT_CARD_EXHAUSTED;
    int seen = nvt_session_limit_sessions(session_limit), sessions = planner->queue_state.open + run->opened;
    sessions = seen > sessions ? seen : sessions;
    if (run->trial && (sessions >= session_limit->limit || session_limit->limit < session_limit->expected))
        nvt_session_limit_refused(session_limit->limit, session_limit->counted);
    if (sessions >= session_limit->limit || (run->trial && session_limit->limit < session_limit->expected))
        return NVT_POOL_FULL;

    if (!run->quiet_since || sessions != run->sessions || planner->moved_at > run->quiet_since)
        run->quiet_since = now;
    run->sessions = sessions;
    if (asked_at < run->quiet_since + GRACE_US)
        return now < run->first_at + RUN_US ? NVT_TRY_AGAIN : NVT_POOL_FULL;
    if (sessions == 0)
        return hopeless(planner, seen) ? NVT_CARD_EXHAUSTED : NVT_POOL_FULL;
    if (planner->queue_state.taken ==
        planner->queue_state.open) { /* else a session that is just opening may be uncounted */
        nvt_log(NVT_LOG_INFO, "the driver refuses to go beyond %d NVENC sessions", sessions);
        nvt_session_limit_refused(sessions, seen >= 0);
    }
    return NVT_POOL_FULL;
}
