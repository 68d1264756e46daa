#include "scheduler/explain.h"

#include "core/error.h"
#include "core/log.h"

#include <stdio.h>

enum { NAMES_SIZE = 480, CAUSE_SIZE = 760 };

static void describe_slots(const nvt_planner *planner, const nvt_plan *plan, char *text, size_t size)
{
    char names[NAMES_SIZE], others[64] = "", queue[64] = "", limit[96];
    int ours = nvt_accounting_holders(&planner->snapshot, &planner->session_limit, &planner->self, names, sizeof names);
    int all = nvt_session_limit_sessions(&planner->session_limit);
    all = all > ours + planner->foreign ? all : ours + planner->foreign;
    const char *comma = ours ? ", " : "";
    bool hidden =
        all + planner->queue_state.promised + plan->need <= planner->session_limit.limit && planner->refused_at;
    if (all > ours)
        snprintf(others, sizeof others, "%s%d by other programs", comma, all - ours);
    else if (hidden)
        snprintf(others, sizeof others, "%s%s by programs out of sight", comma, ours ? "the rest" : "all");
    if (planner->queue_state.position)
        snprintf(queue, sizeof queue, "; %d waiting ahead", planner->queue_state.position);
    if (hidden)
        snprintf(limit, sizeof limit, "the driver's NVENC session limit is reached");
    else if (plan->need > 1)
        snprintf(limit, sizeof limit, "the NVENC session limit of %d leaves no room for %d more",
                 planner->session_limit.limit, plan->need);
    else
        snprintf(limit, sizeof limit, "the NVENC session limit of %d is reached", planner->session_limit.limit);
    snprintf(text, size, "%s (held: %s%s%s)", limit, *names || *others ? names : "none", others, queue);
}

static const char *engines_name(const nvt_planner *planner)
{
    return planner->request->model->resource == NVT_RESOURCE_NVENC ? "NVENC engines" : "CUDA cores";
}

static void describe_engines(const nvt_planner *planner, char *text, size_t size)
{
    char names[NAMES_SIZE];
    int streams = nvt_accounting_holders(&planner->snapshot, NULL, &planner->self, names, sizeof names);
    snprintf(text, size, "the %s cannot carry this stream in real time beside %s%s%s", engines_name(planner),
             streams ? "those running (" : "other programs' work", names, streams ? ")" : "");
}

static void describe(const nvt_planner *planner, const nvt_plan *plan, char *text, size_t size)
{
    if (plan->step == NVT_STEP_WAIT_ENGINES)
        describe_engines(planner, text, size);
    else
        describe_slots(planner, plan, text, size);
}

static nvt_status explain_full(const nvt_planner *planner, const nvt_plan *plan, nvt_error *err)
{
    char cause[CAUSE_SIZE];
    describe(planner, plan, cause, sizeof cause);
    nvt_status status = plan->step == NVT_STEP_WAIT_ENGINES ? NVT_ERR_OVERLOADED : NVT_ERR_SESSION_LIMIT;
    if (planner->may_wait)
        return nvt_fail(err, status, "wait-timeout ran out: %s; try again later, or wait longer", cause);
    if (planner->request->when_full != NVT_FULL_FAIL)
        return nvt_fail(err, status, "%s", cause);
    return nvt_fail(err, status, "%s; try again later, or set when-full to wait%s", cause,
                    planner->request->program ? "" : " or software");
}

nvt_status nvt_explain_failure(const nvt_planner *planner, const nvt_plan *plan, nvt_error *err)
{
    switch (plan->step) {
    case NVT_STEP_NO_GPU:
        return nvt_pass_error(err, &planner->reason);
    case NVT_STEP_TOO_MANY:
        return nvt_fail(err, NVT_ERR_SESSION_LIMIT,
                        "%d sessions at once can never fit under the NVENC session limit of %d; ask for fewer, or set "
                        "NVT_SESSION_LIMIT if the driver allows more",
                        plan->need, planner->session_limit.limit);
    case NVT_STEP_TOO_HEAVY:
        return nvt_fail(err, NVT_ERR_OVERLOADED,
                        "even idle %s could not carry this in real time; lower the size, the frame rate or "
                        "the effort, or set realtime to on",
                        engines_name(planner));
    default:
        return explain_full(planner, plan, err);
    }
}

void nvt_explain_wait(const nvt_planner *planner, const nvt_plan *plan)
{
    char cause[CAUSE_SIZE];
    describe(planner, plan, cause, sizeof cause);
    nvt_log(NVT_LOG_NOTICE, "waiting for %s: %s", plan->step == NVT_STEP_WAIT_ENGINES ? "an engine" : "a session",
            cause);
}
