/* A request looks at the ledger, writes down its choice, and looks again. Of two that chose at the same moment, at
 * least one sees the other and steps back. So the limit holds with no lock that a stopped process could keep. */
#include "scheduler/admit.h"

#include "core/error.h"
#include "core/log.h"
#include "scheduler/claim.h"
#include "scheduler/explain.h"
#include "scheduler/refusal.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

enum {
    LOOK_US = 200000,       /* between a waiter's looks: a killed process notifies no one */
    BACKOFF_US = 15000,     /* the least between them, however often the ledger changes */
    IN_FLUX_US = 2000,      /* for another request to finish choosing */
    FIRST_RETRY_US = 20000, /* after a refusal; it doubles up to LOOK_US */
    LISTENERS = 16,         /* a user has few inotify instances, so only the front of the queue takes one */
    MOST_CLASHES = 8,       /* after which any GPU with room will do */
};

typedef struct admission {
    const nvt_admission *request;
    nvt_claim **claims;
    nvt_planner *planner;
    int64_t deadline;
    int notify_fd; /* or -1 */
    int idle_wakeups;
    uint64_t last_seen; /* a digest of the slots' holders and the queue, as of the last wake-up */
    int clashes;
    bool announced;
    nvt_context *context; /* kept after a refusal, as making one for each try would cost more than the wait */
} admission;

static nvt_status cancelled(nvt_error *err)
{
    return nvt_fail(err, NVT_ERR_CANCELLED, "cancelled while waiting for a session");
}

static nvt_record *stamp(admission *self)
{
    nvt_record *record = &self->planner->self;
    if (record->ticket == INT64_MAX)
        record->ticket = self->planner->queue_state.last_ticket + 1;
    record->beat = nvt_wall_clock();
    return record;
}

/* Leaves one record, which keeps the request's place and holds nothing. */
static void stand_in_line(admission *self, int need, bool for_engines)
{
    nvt_record record = *stamp(self);
    record.state = NVT_WAITING;
    record.count = (uint8_t)self->request->count;
    record.need = for_engines ? 0 : (uint8_t)need;
    record.flags |= for_engines ? NVT_RECORD_ENGINES : 0;
    for (int i = 0; for_engines && i < self->planner->count; i++)
        if (self->planner->candidates[i].members)
            record.gpu |= nvt_gpu_bit(self->planner->candidates[i].key);
    nvt_ledger_put(&self->claims[0]->entry, &record);
    for (size_t i = 1; i < self->request->count; i++)
        if (self->claims[i]->entry.owner)
            nvt_ledger_drop(&self->claims[i]->entry);
}

static size_t sessions_of(const admission *self, const nvt_plan *plan)
{
    return plan->step == NVT_STEP_PROBE ? 1 : self->request->count;
}

static nvt_candidate *chosen(const admission *self, const nvt_plan *plan, size_t member)
{
    return &self->planner->candidates[plan->chosen[member]];
}

static int slots_of(const admission *self, const nvt_plan *plan, size_t members)
{
    int slots = 0;
    for (size_t i = 0; i < members; i++)
        slots += nvt_planner_limited(self->planner, chosen(self, plan, i));
    return slots;
}

/* The first claim, which held the place in the queue, changes last, so that the slots are never unspoken for. */
static void publish(admission *self, const nvt_plan *plan, enum nvt_record_state state)
{
    for (size_t i = sessions_of(self, plan); i-- > 0;) {
        const nvt_candidate *candidate = chosen(self, plan, i);
        nvt_claim *claim = self->claims[i];
        claim->record = *stamp(self);
        claim->record.state = state;
        claim->record.count = 1;
        claim->record.gpu = candidate->key;
        claim->record.flags |= nvt_planner_limited(self->planner, candidate) ? NVT_RECORD_LIMITED : 0;
        if (plan->step == NVT_STEP_OPEN) {
            claim->model = self->request->model;
            claim->gpu = candidate->gpu;
            claim->engines = nvt_caps_engines(&candidate->caps);
            claim->record.correction = (float)candidate->correction;
            nvt_claim_describe(claim, self->request->members[i]);
        }
        if (state == NVT_OPEN) {
            claim->record.flags &= ~NVT_RECORD_QUEUED;
            claim->record.since = claim->record.beat;
            claim->measured_at = nvt_now();
        }
        if (state == NVT_OPEN && self->request->program) {
            claim->record.state = NVT_OPENING;
            claim->record.reservation = NVT_RESERVATION_GRANTED;
        }
        nvt_ledger_put(&claim->entry, &claim->record);
    }
}

static void step_back(admission *self, const nvt_plan *plan)
{
    int slots = slots_of(self, plan, sessions_of(self, plan));
    stand_in_line(self, slots && plan->need > slots ? plan->need : slots, false);
    nvt_ledger_notify();
}

static bool still_holds(admission *self, const nvt_plan *plan)
{
    if (!nvt_planner_look(self->planner))
        return false;
    nvt_plan again = nvt_planner_plan(self->planner);
    size_t count = sessions_of(self, plan);
    if (again.step != plan->step || again.trial != plan->trial)
        return false;
    if (memcmp(again.chosen, plan->chosen, count * sizeof *plan->chosen) == 0)
        return true;
    return self->clashes >= MOST_CLASHES && self->request->members[0]->realtime != NVT_REALTIME_STRICT &&
           slots_of(self, &again, count) >= slots_of(self, plan, count);
}

static bool claim_places(admission *self, const nvt_plan *plan)
{
    publish(self, plan, NVT_CLAIMING);
    if (still_holds(self, plan)) {
        publish(self, plan, NVT_OPENING);
        return true;
    }
    step_back(self, plan);
    int64_t now = nvt_now();
    uint64_t dice = nvt_hash((uint64_t)self->planner->self.owner, &now, sizeof now);
    self->clashes += self->clashes < MOST_CLASHES;
    nvt_sleep(self->request->cancel, now + (int64_t)(dice % (uint64_t)(self->clashes * IN_FLUX_US)));
    return false;
}

static nvt_status call_driver(admission *self, const nvt_plan *plan, size_t member, nvt_error *err)
{
    const nvt_admission *request = self->request;
    nvt_candidate *candidate = chosen(self, plan, member);
    if (plan->step == NVT_STEP_OPEN)
        return request->ops->open(request->user, member, candidate->gpu, &candidate->caps, err);
    nvt_caps caps = {0};
    nvt_status status = nvt_resource_probe(request->model, candidate->gpu, &caps, err);
    if (status == NVT_OK)
        nvt_caps_cache_store(candidate->gpu, request->model->api, &caps);
    return status;
}

static void keep_context(admission *self, const nvt_gpu *gpu)
{
    if (self->context && nvt_context_gpu(self->context) == gpu)
        return;
    nvt_context_unref(&self->context);
    nvt_context_shared(gpu, &self->context, NULL);
}

/* Asks the driver until it agrees, or its refusal is explained. */
static nvt_status open_with_retries(admission *self, const nvt_plan *plan, size_t member, nvt_error *err)
{
    nvt_planner *planner = self->planner;
    const nvt_candidate *candidate = chosen(self, plan, member);
    nvt_refusals run = {.trial = plan->trial, .opened = slots_of(self, plan, member)};
    for (int64_t pause = FIRST_RETRY_US;; pause = 2 * pause < LOOK_US ? 2 * pause : LOOK_US) {
        int64_t asked_at = nvt_now();
        nvt_status status = call_driver(self, plan, member, err);
        if (status != NVT_ERR_SESSION_LIMIT)
            return status;
        planner->self.flags |= planner->may_wait ? NVT_RECORD_QUEUED : 0;
        publish(self, plan, NVT_OPENING);
        if (!nvt_planner_look(planner))
            return nvt_no_memory(err);
        nvt_verdict verdict = nvt_refusal_judge(planner, candidate, &run, asked_at);
        if (verdict == NVT_CARD_EXHAUSTED)
            return nvt_fail(err, NVT_ERR_NO_MEMORY,
                            "GPU %d (%s) refuses another NVENC session though no session limit explains it; run fewer "
                            "jobs on it, or update the driver",
                            candidate->gpu->index, candidate->gpu->name);
        if (planner->may_wait || verdict == NVT_TRY_AGAIN)
            keep_context(self, candidate->gpu);
        if (verdict == NVT_POOL_FULL || nvt_now() >= self->deadline)
            return status;
        if (!nvt_sleep(self->request->cancel, nvt_now() + pause))
            return cancelled(err);
    }
}

/* Returns NVT_AGAIN if another GPU may do better. */
static nvt_status take_failure(admission *self, nvt_candidate *candidate, uint32_t members, const nvt_error *cause)
{
    nvt_status status = cause->status;
    if (status == NVT_ERR_SESSION_LIMIT || status == NVT_ERR_CANCELLED || status == NVT_ERR_INVALID)
        return status;
    nvt_resource resource = self->request->model->resource;
    if (status == NVT_ERR_NO_ENCODER && resource == NVT_RESOURCE_NVENC)
        nvt_caps_cache_store_no_encoder(candidate->gpu, cause);
    if (status == NVT_ERR_DEVICE)
        nvt_health_suspect(resource, candidate->gpu);
    nvt_log(NVT_LOG_INFO, "not using GPU %d: %s", candidate->gpu->index, cause->message);
    nvt_planner_rule_out(self->planner, candidate, status == NVT_ERR_UNSUPPORTED ? members : UINT32_MAX, cause);
    return NVT_AGAIN;
}

/* Sessions that closed meanwhile may have made the room, so only those that are still there count. */
static void learn_from_trial(admission *self, const nvt_plan *plan)
{
    nvt_planner *planner = self->planner;
    size_t count = sessions_of(self, plan), last = count - 1;
    int before = planner->queue_state.open;
    if (!nvt_planner_look(planner))
        return;
    int sessions =
        (before < planner->queue_state.open ? before : planner->queue_state.open) + slots_of(self, plan, count);
    while (last > 0 && !nvt_planner_limited(planner, chosen(self, plan, last)))
        last--;
    if (sessions > planner->session_limit.limit)
        nvt_session_limit_exceeded(&planner->session_limit, chosen(self, plan, last)->gpu, sessions);
}

/* Returns NVT_AGAIN, with nothing held, if the request is to plan anew. */
static nvt_status carry_out(admission *self, const nvt_plan *plan, nvt_error *err)
{
    if (!claim_places(self, plan))
        return NVT_AGAIN;
    size_t count = sessions_of(self, plan), opened = 0;
    nvt_status status = NVT_OK;
    while (opened < count && (status = open_with_retries(self, plan, opened, err)) == NVT_OK)
        opened++;
    if (status == NVT_OK && plan->trial)
        learn_from_trial(self, plan);
    if (status == NVT_OK && plan->step == NVT_STEP_OPEN) {
        publish(self, plan, NVT_OPEN);
        if (self->planner->self.flags & NVT_RECORD_QUEUED)
            nvt_ledger_notify();
        return NVT_OK;
    }
    for (size_t i = opened; plan->step == NVT_STEP_OPEN && i-- > 0;)
        self->request->ops->close(self->request->user, i);
    step_back(self, plan);
    if (status == NVT_OK)
        return NVT_AGAIN;
    err->status = status;
    uint32_t members = plan->step == NVT_STEP_OPEN ? UINT32_C(1) << opened : UINT32_MAX;
    return take_failure(self, chosen(self, plan, opened), members, err);
}

static bool was_notified(int notify_fd)
{
    char events[4096];
    return notify_fd >= 0 && read(notify_fd, events, sizeof events) > 0;
}

/* The pause before the next look grows with each notification that changed nothing for this request, such as those
 * from sessions on other GPUs. */
static int64_t backoff(admission *self)
{
    const nvt_queue_state *queue_state = &self->planner->queue_state;
    uint64_t seen = queue_state->holders + (uint64_t)queue_state->position;
    self->idle_wakeups = seen == self->last_seen ? self->idle_wakeups : 0;
    self->last_seen = seen;
    return BACKOFF_US * (int64_t)(1 + queue_state->position + self->idle_wakeups);
}

static void wait_for_change(admission *self)
{
    if (self->notify_fd < 0 && self->planner->queue_state.position < LISTENERS) {
        self->notify_fd = nvt_ledger_listen();
        if (self->notify_fd >= 0)
            return; /* to look again, in case a notification came just before */
    }
    const nvt_cancel *cancel = self->request->cancel;
    int64_t start = nvt_now(), until = start + LOOK_US < self->deadline ? start + LOOK_US : self->deadline;
    struct pollfd watched[] = {{.fd = self->notify_fd, .events = POLLIN},
                               {.fd = cancel ? cancel->fd : -1, .events = POLLIN}};
    poll(watched, NVT_COUNT(watched), until > start ? (int)((until - start + 999) / 1000) : 0);
    int64_t rested = start + backoff(self);
    nvt_sleep(cancel, rested < until ? rested : until);
    self->idle_wakeups = was_notified(self->notify_fd) ? self->idle_wakeups + 1 : 0;
}

/* Returns NVT_AGAIN after a wait. */
static nvt_status wait_or_fail(admission *self, const nvt_plan *plan, nvt_error *err)
{
    nvt_planner *planner = self->planner;
    bool for_engines = plan->step == NVT_STEP_WAIT_ENGINES, full = for_engines || plan->step == NVT_STEP_WAIT_SLOTS;
    if (full && !planner->may_wait && planner->queue_state.in_flux && nvt_now() < planner->arrived + NVT_STALL_US) {
        nvt_sleep(self->request->cancel, nvt_now() + IN_FLUX_US);
        return NVT_AGAIN;
    }
    if (!full || !planner->may_wait || nvt_now() >= self->deadline)
        return nvt_explain_failure(planner, plan, err);
    planner->self.flags |= NVT_RECORD_QUEUED;
    stand_in_line(self, plan->need, for_engines);
    if (!self->announced)
        nvt_explain_wait(planner, plan);
    self->announced = true;
    wait_for_change(self);
    planner->pool_closed = false;
    return NVT_AGAIN;
}

static nvt_status take_turn(admission *self, nvt_error *err)
{
    nvt_planner *planner = self->planner;
    if (nvt_cancelled(self->request->cancel))
        return cancelled(err);
    if (!nvt_planner_look(planner))
        return nvt_no_memory(err);
    nvt_plan plan = nvt_planner_plan(planner);
    if (plan.step != NVT_STEP_OPEN && plan.step != NVT_STEP_PROBE)
        return wait_or_fail(self, &plan, err);
    nvt_status status = carry_out(self, &plan, err);
    planner->pool_closed |= status == NVT_ERR_SESSION_LIMIT; /* a GPU outside the pool may still serve */
    return status == NVT_ERR_SESSION_LIMIT ? NVT_AGAIN : status;
}

/* A request that brings a claim for every member goes to the front, and its slots stay spoken for meanwhile. */
static nvt_status prepare(admission *self, nvt_error *err)
{
    const nvt_admission *request = self->request;
    nvt_record *record = &self->planner->self;
    nvt_record_describe(record, request->members[0]);
    record->flags |= request->members[0]->realtime == NVT_REALTIME_OFF ? 0 : NVT_RECORD_LIVE;
    size_t kept = 0;
    int slots = 0;
    for (size_t i = 0; i < request->count; i++) {
        if (self->claims[i] && nvt_record_resource(&self->claims[i]->record) != request->model->resource)
            nvt_claim_release(&self->claims[i]);
        kept += self->claims[i] != NULL;
        if (!self->claims[i] && !(self->claims[i] = nvt_claim_create()))
            return nvt_no_memory(err);
        slots += (self->claims[i]->record.flags & NVT_RECORD_LIMITED) != 0;
    }
    if (kept == request->count)
        record->ticket = 0;
    else if (kept && !nvt_planner_look(self->planner))
        return nvt_no_memory(err);
    if (kept)
        stand_in_line(self, slots, false);
    return NVT_AGAIN;
}

nvt_status nvt_admit_from_queue(const nvt_admission *request, nvt_claim **claims, nvt_error *err)
{
    admission self = {.request = request, .claims = claims, .deadline = NVT_NEVER, .notify_fd = -1};
    nvt_error cause;
    nvt_status status = nvt_planner_create(request, &self.planner, &cause);
    if (status == NVT_OK) {
        if (self.planner->may_wait)
            self.deadline = nvt_deadline(request->members[0]->wait_timeout);
        status = prepare(&self, &cause);
    }
    while (status == NVT_AGAIN)
        status = take_turn(&self, &cause);
    for (size_t i = 0; status != NVT_OK && i < request->count; i++)
        nvt_claim_release(&claims[i]);
    if (self.notify_fd >= 0)
        close(self.notify_fd);
    nvt_context_unref(&self.context);
    nvt_planner_destroy(self.planner);
    return status == NVT_OK ? NVT_OK : nvt_pass_error(err, &cause);
}
