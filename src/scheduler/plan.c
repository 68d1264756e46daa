#include "scheduler/plan.h"

#include "core/error.h"
#include "scheduler/foreign.h"

#include <math.h>
#include <stdlib.h>

enum {
    SAMPLE_US = 500000,      /* how long NVML's figures are used */
    RECHECK_US = 2000000,    /* between tries beyond a limit that is lower than expected */
    STANDSTILL_US = 5000000, /* a queue that has not moved for so long tries beyond the expected limit, */
    LONG_WAIT_US = 30000000, /* as does a request that has waited so long */
};

static uint32_t all_members(const nvt_planner *planner)
{
    return (uint32_t)((UINT64_C(1) << planner->request->count) - 1);
}

int nvt_reason_rank(nvt_status status)
{
    switch (status) {
    case NVT_OK:
        return 0;
    case NVT_ERR_NO_ENCODER:
        return 1;
    case NVT_ERR_UNSUPPORTED:
        return 2;
    default: /* a GPU that could have done it has failed */
        return 3;
    }
}

void nvt_planner_rule_out(nvt_planner *planner, nvt_candidate *candidate, uint32_t members, const nvt_error *cause)
{
    candidate->members &= ~members;
    if (nvt_reason_rank(cause->status) > nvt_reason_rank(planner->reason.status))
        planner->reason = *cause;
}

/* The A100, H100 and B200 and their kin have no NVENC, and asking one costs each process a CUDA context. */
static bool is_compute_chip(const nvt_gpu *gpu)
{
    return gpu->compute_major == 9 || gpu->compute_major == 10 || (gpu->compute_major == 8 && gpu->compute_minor == 0);
}

static void add_candidate(nvt_planner *planner, const nvt_gpu *gpu)
{
    nvt_resource resource = planner->request->model->resource;
    nvt_candidate *candidate = &planner->candidates[planner->count++];
    *candidate = (nvt_candidate){.gpu = gpu,
                                 .key = nvt_resource_key(resource, gpu->uuid),
                                 .health = nvt_health_of(resource, gpu),
                                 .members = all_members(planner),
                                 .seen = nvt_nvml_read_load(NULL)};
    nvt_error cause;
    if (planner->request->skips_compute_chips && is_compute_chip(gpu)) {
        nvt_set_error(&cause, NVT_ERR_NO_ENCODER, "GPU %d (%s) has no NVENC", gpu->index, gpu->name);
        nvt_planner_rule_out(planner, candidate, UINT32_MAX, &cause);
    } else if (candidate->health == NVT_FAILED) {
        nvt_set_error(&cause, NVT_ERR_DEVICE,
                      "GPU %d (%s) failed a moment ago and is being avoided; look for Xid errors in the kernel's log, "
                      "or try again in a minute",
                      gpu->index, gpu->name);
        nvt_planner_rule_out(planner, candidate, UINT32_MAX, &cause);
    }
}

nvt_status nvt_planner_create(const nvt_admission *request, nvt_planner **planner, nvt_error *err)
{
    const nvt_gpu *gpus;
    int count;
    nvt_status status = nvt_gpu_list(&gpus, &count, err);
    if (status != NVT_OK)
        return status;
    if (nvt_gpu_poisoned()) /* no wait would help */
        return nvt_fail(err, NVT_ERR_DEVICE, "CUDA has had an error that lasts until this process ends; restart it");
    nvt_planner *fresh = calloc(1, sizeof *fresh + (size_t)count * sizeof *fresh->candidates);
    if (!fresh)
        return nvt_no_memory(err);
    fresh->request = request;
    fresh->may_wait = request->when_full == NVT_FULL_WAIT;
    fresh->arrived = fresh->moved_at = nvt_now();
    fresh->self = (nvt_record){.ticket = INT64_MAX, .since = nvt_wall_clock(), .correction = 1};
    fresh->self.flags = request->model->resource == NVT_RESOURCE_COMPUTE ? NVT_RECORD_COMPUTE : 0;
    nvt_ledger_sign(&fresh->self);
    if (request->program) {
        fresh->self.reservation = NVT_RESERVATION_WANTED;
        nvt_record_name(&fresh->self, request->program);
    }
    for (int i = 0; i < count; i++)
        if (!request->only || request->only->index == i)
            add_candidate(fresh, &gpus[i]);
    *planner = fresh;
    return NVT_OK;
}

void nvt_planner_destroy(nvt_planner *planner)
{
    if (planner)
        nvt_snapshot_free(&planner->snapshot);
    free(planner);
}

/* NVML is slow, and only matters where there is a choice to make. */
static void sample(nvt_planner *planner)
{
    bool matters = planner->count > 1 || planner->request->members[0]->realtime == NVT_REALTIME_STRICT;
    if (!matters ||
        (planner->sampled_at && (planner->queue_state.behind || nvt_now() < planner->sampled_at + SAMPLE_US)))
        return;
    for (int i = 0; i < planner->count; i++)
        if (planner->candidates[i].members)
            planner->candidates[i].seen = nvt_nvml_read_load(nvt_nvml_find(planner->candidates[i].gpu->uuid));
    planner->sampled_at = nvt_now();
}

/* Where sessions are reserved, it would be the other program that the driver refuses. */
static int count_foreign(const nvt_planner *planner)
{
    if (!planner->request->program && !planner->queue_state.reserved)
        return 0;
    int beyond_ledger = nvt_session_limit_sessions(&planner->session_limit) - planner->queue_state.taken;
    int by_process = nvt_foreign_sessions(&planner->session_limit, &planner->snapshot);
    return beyond_ledger > by_process ? beyond_ledger : by_process;
}

bool nvt_planner_look(nvt_planner *planner)
{
    sample(planner);
    nvt_session_limit_read(&planner->session_limit);
    if (!nvt_ledger_read(&planner->snapshot))
        return false;
    uint64_t holders = planner->queue_state.holders;
    planner->queue_state = nvt_accounting_queue_state(&planner->snapshot, &planner->session_limit, &planner->self);
    if (planner->queue_state.holders != holders)
        planner->moved_at = nvt_now();
    planner->foreign = count_foreign(planner);
    return true;
}

bool nvt_planner_limited(const nvt_planner *planner, const nvt_candidate *candidate)
{
    return planner->request->model->resource == NVT_RESOURCE_NVENC &&
           planner->session_limit.cards[candidate->gpu->index].kind != NVT_CARD_UNLIMITED;
}

/* Some other process may have asked the card since the last time. */
static void learn_caps(nvt_planner *planner, nvt_candidate *candidate)
{
    const nvt_admission *request = planner->request;
    nvt_error cause;
    nvt_status status = nvt_caps_cache_get(request->model, candidate->gpu, &candidate->caps, &cause);
    if (status < 0)
        nvt_planner_rule_out(planner, candidate, UINT32_MAX, &cause);
    candidate->known = status == NVT_OK;
    for (size_t i = 0; candidate->known && i < request->count; i++)
        if (request->ops->fits(request->user, i, candidate->gpu, &candidate->caps, &cause) != NVT_OK)
            nvt_planner_rule_out(planner, candidate, UINT32_C(1) << i, &cause);
}

static bool last_resort(const nvt_candidate *candidate)
{
    return candidate->health != NVT_HEALTHY || candidate->seen.lost ||
           (!candidate->known && is_compute_chip(candidate->gpu));
}

/* Fills in the members that each candidate is considered for, and returns those that have one. */
static uint32_t shortlist(nvt_planner *planner, uint32_t *offers)
{
    uint32_t healthy = 0, any = 0;
    for (int i = 0; i < planner->count; i++) {
        nvt_candidate *candidate = &planner->candidates[i];
        if (candidate->members && !candidate->known)
            learn_caps(planner, candidate);
        any |= candidate->members;
        healthy |= last_resort(candidate) ? 0 : candidate->members;
    }
    for (int i = 0; i < planner->count; i++)
        offers[i] = planner->candidates[i].members & (last_resort(&planner->candidates[i]) ? ~healthy : UINT32_MAX);
    return any;
}

/* Without split-frame encoding, one session is no faster than one engine. */
static bool too_fast(const nvt_candidate *candidate, const nvt_settings *settings, double cost)
{
    bool splits = candidate->caps.of[settings->codec][NVT_CAP_SPLIT_FRAME] && settings->split_frame != NVT_SPLIT_OFF;
    return cost > 1 && !splits;
}

/* Poses the problem on a machine with nothing else running. */
static void pose_idle(nvt_planner *planner, const uint32_t *offers)
{
    const nvt_admission *request = planner->request;
    nvt_place_problem *problem = &planner->problem;
    problem->gpu_count = planner->count;
    problem->session_count = (int)request->count;
    problem->slots = INT_MAX;
    problem->realtime = request->members[0]->realtime;
    problem->near = -1;
    problem->one_gpu = request->program != NULL;
    for (int i = 0; i < planner->count; i++) {
        const nvt_candidate *candidate = &planner->candidates[i];
        problem->gpus[i] = (nvt_place_gpu){.engines = candidate->known ? nvt_caps_engines(&candidate->caps) : 1,
                                           .limited = nvt_planner_limited(planner, candidate),
                                           .free_memory = -1};
        if (request->near && request->near->index == candidate->gpu->index)
            problem->near = i;
        for (size_t member = 0; member < request->count; member++) {
            const nvt_settings *settings = request->members[member];
            double cost = candidate->known ? nvt_cost(request->model, candidate->gpu, settings) : 0;
            bool can = offers[i] >> member & 1 &&
                       !(problem->realtime == NVT_REALTIME_STRICT && too_fast(candidate, settings, cost));
            problem->sessions[member].cost[i] = can ? cost : NVT_CANNOT;
            problem->sessions[member].memory = request->model->memory(settings);
        }
    }
}

static void add_work(nvt_planner *planner, int index)
{
    nvt_place_problem *problem = &planner->problem;
    nvt_candidate *candidate = &planner->candidates[index];
    nvt_place_gpu *gpu = &problem->gpus[index];
    nvt_resource resource = planner->request->model->resource;
    nvt_work work = nvt_accounting_work(&planner->snapshot, resource, candidate->key, &planner->self);
    if (planner->request->program)
        work.correction = 1;
    candidate->correction = work.correction;
    gpu->load = work.load + nvt_other_load(resource, &candidate->seen, gpu->engines, work.load);
    gpu->live_load = work.live_load;
    /* NVML's figure lags, so it only bars a stream while another program has a session there. */
    if (resource == NVT_RESOURCE_NVENC && candidate->seen.sessions > work.sessions)
        gpu->live_load += nvt_other_load(resource, &candidate->seen, gpu->engines, work.live_load + work.files);
    gpu->decoder_load = fmax(0, candidate->seen.decoder_percent / 100.0);
    gpu->free_memory = candidate->seen.memory_free;
    bool spoken_for =
        problem->realtime == NVT_REALTIME_STRICT && planner->queue_state.engine_gpus & nvt_gpu_bit(candidate->key);
    for (int member = 0; member < problem->session_count; member++) {
        double *cost = &problem->sessions[member].cost[index];
        if (*cost < 0 || !candidate->known || spoken_for)
            *cost = NVT_CANNOT;
        else
            *cost = fmax(*cost * work.correction, problem->realtime == NVT_REALTIME_OFF ? work.file_load : 0);
    }
}

/* A lower limit than expected may be owed to hidden sessions that have ended since, so an idle pool is asked first. */
static bool beyond_limit(const nvt_planner *planner, int need)
{
    const nvt_session_limit *session_limit = &planner->session_limit;
    bool proven = session_limit->counted && (planner->refused_at || planner->queue_state.taken > 0);
    return need > session_limit->limit && (need > session_limit->expected || proven);
}

static int free_slots(const nvt_planner *planner)
{
    const nvt_queue_state *queue_state = &planner->queue_state;
    if (planner->pool_closed || (planner->may_wait && queue_state->behind))
        return 0;
    int slots = planner->session_limit.limit - queue_state->taken - queue_state->promised;
    if (slots > 0 && planner->refused_at) { /* so other programs have sessions too */
        int others = nvt_session_limit_sessions(&planner->session_limit) - queue_state->taken;
        return slots - (others > planner->foreign ? others : planner->foreign);
    }
    return slots - planner->foreign;
}

/* The slots to ask the driver for although the pool looks full, so that a wrong belief strands none for good. */
static int trial_slots(const nvt_planner *planner)
{
    const nvt_session_limit *session_limit = &planner->session_limit;
    const nvt_queue_state *queue_state = &planner->queue_state;
    if (planner->request->program || planner->pool_closed || queue_state->behind || queue_state->promised ||
        queue_state->taken != queue_state->open)
        return 0;
    int64_t now = nvt_now();
    if (session_limit->limit < session_limit->expected) {
        bool due = !planner->may_wait || !nvt_recent(session_limit->refused_at, planner->snapshot.now, RECHECK_US);
        return due ? session_limit->expected - queue_state->taken : 0;
    }
    if (planner->refused_at && now < planner->refused_at + STANDSTILL_US)
        return 0;
    bool overdue = now > planner->moved_at + STANDSTILL_US || now > planner->arrived + LONG_WAIT_US;
    bool higher = !session_limit->imposed && !session_limit->refused_at &&
                  (session_limit->rising || !planner->may_wait || overdue);
    return session_limit->limit + higher - queue_state->taken;
}

/* Returns whether there is a step to take with that many slots. */
static bool step_with(nvt_planner *planner, const uint32_t *offers, int slots, nvt_plan *plan)
{
    for (int i = 0; i < planner->count; i++) {
        if (offers[i] && !planner->candidates[i].known && (slots > 0 || !planner->problem.gpus[i].limited)) {
            plan->step = NVT_STEP_PROBE;
            plan->chosen[0] = i;
            return true;
        }
    }
    plan->step = NVT_STEP_OPEN;
    planner->problem.slots = slots;
    return nvt_place(&planner->problem, plan->chosen);
}

nvt_plan nvt_planner_plan(nvt_planner *planner)
{
    nvt_plan plan = {.step = NVT_STEP_NO_GPU};
    uint32_t offers[NVT_MAX_GPUS] = {0};
    if (shortlist(planner, offers) != all_members(planner))
        return plan;
    pose_idle(planner, offers);
    plan.need = nvt_place_slots_needed(&planner->problem);
    plan.step = nvt_place(&planner->problem, plan.chosen) ? NVT_STEP_TOO_MANY : NVT_STEP_TOO_HEAVY;
    if (plan.step == NVT_STEP_TOO_HEAVY || beyond_limit(planner, plan.need))
        return plan;
    for (int i = 0; i < planner->count; i++)
        add_work(planner, i);
    int slots = free_slots(planner);
    if (step_with(planner, offers, slots, &plan))
        return plan;
    int more = trial_slots(planner);
    plan.trial = more > slots && step_with(planner, offers, more, &plan);
    if (!plan.trial)
        plan.step = step_with(planner, offers, INT_MAX, &plan) ? NVT_STEP_WAIT_SLOTS : NVT_STEP_WAIT_ENGINES;
    plan.need = plan.need ? plan.need : 1;
    return plan;
}
