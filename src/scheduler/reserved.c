#include "scheduler/reserved.h"

#include "core/error.h"
#include "core/log.h"
#include "scheduler/admit.h"
#include "scheduler/claim.h"
#include "scheduler/health.h"
#include "scheduler/query.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    RETRY_US = 50000,
    REFUSALS_US = 3600000, /* a session that has just been closed may keep its slot for a moment */
};

typedef struct inherited_claim {
    int64_t byte;
    int sessions;
    const nvt_gpu *gpu;
} inherited_claim;

void nvt_claim_variable(const nvt_claim *first, int sessions, char text[NVT_CLAIM_VARIABLE_SIZE])
{
    snprintf(text, NVT_CLAIM_VARIABLE_SIZE, "NVT_CLAIM=%" PRIx64 ":%d:%s",
             first->reserved_byte ? first->reserved_byte : first->record.owner, sessions, first->gpu->uuid);
}

/* False also where the variable has outlived its reservation, as in a daemon that the command left behind. */
static bool inherit(inherited_claim *outer)
{
    const char *text = secure_getenv("NVT_CLAIM");
    if (!text)
        return false;
    char *end;
    outer->byte = strtoll(text, &end, 16);
    long sessions = *end == ':' ? strtol(end + 1, &end, 10) : 0;
    outer->sessions = (int)sessions;
    return sessions >= 1 && sessions <= NVT_MAX_GROUP && *end == ':' && outer->byte >= NVT_FIRST_OWNER &&
           nvt_gpu_find(end + 1, &outer->gpu, NULL) == NVT_OK && nvt_ledger_locked(outer->byte);
}

static int64_t session_byte(const inherited_claim *outer, int session)
{
    return NVT_FIRST_OWNER + (int64_t)(nvt_hash((uint64_t)outer->byte, &session, sizeof session) % NVT_FIRST_OWNER);
}

int nvt_reserved_sessions(void)
{
    inherited_claim outer;
    return inherit(&outer) ? outer.sessions : 0;
}

int nvt_reserved_unused(const nvt_gpu *gpu)
{
    inherited_claim outer;
    if (!inherit(&outer) || outer.gpu != gpu)
        return 0;
    int unused = 0;
    for (int i = 0; i < outer.sessions; i++)
        unused += !nvt_ledger_locked(session_byte(&outer, i));
    return unused;
}

static void release_all(nvt_claim **claims, size_t count)
{
    for (size_t i = 0; i < count; i++)
        nvt_claim_release(&claims[i]);
}

/* Gives the first members reserved sessions, and returns how many have one. */
static size_t take_unused(const inherited_claim *outer, nvt_claim **claims, size_t count)
{
    size_t taken = 0;
    for (int i = 0; i < outer->sessions && taken < count; i++) {
        nvt_claim *claim = nvt_claim_create();
        if (!claim || !nvt_ledger_lock(session_byte(outer, i))) {
            nvt_claim_destroy(claim);
            continue;
        }
        claim->reserved_byte = session_byte(outer, i);
        claim->gpu = outer->gpu;
        claims[taken++] = claim;
    }
    return taken;
}

/* The members of a request from `first` on, as a request of their own. */
typedef struct later_members {
    const nvt_admission *whole;
    size_t first;
} later_members;

static nvt_status later_fits(void *user, size_t member, const nvt_gpu *gpu, const nvt_caps *caps, nvt_error *err)
{
    const later_members *later = user;
    return later->whole->ops->fits(later->whole->user, later->first + member, gpu, caps, err);
}

static nvt_status later_open(void *user, size_t member, const nvt_gpu *gpu, const nvt_caps *caps, nvt_error *err)
{
    const later_members *later = user;
    return later->whole->ops->open(later->whole->user, later->first + member, gpu, caps, err);
}

static void later_close(void *user, size_t member)
{
    const later_members *later = user;
    later->whole->ops->close(later->whole->user, later->first + member);
}

/* Commands that each held some sessions and queued for more could wait for each other for ever, so these never do. */
static nvt_status admit_beyond(const nvt_admission *request, const nvt_gpu *gpu, size_t first, nvt_claim **claims,
                               nvt_error *err)
{
    static const nvt_admission_ops ops = {later_fits, later_open, later_close};
    nvt_admission rest = *request;
    rest.members += first;
    rest.count -= first;
    rest.when_full = NVT_FULL_SOFTWARE; /* fails at once, and leaves the remedy to the caller */
    rest.only = gpu;
    rest.ops = &ops;
    rest.user = &(later_members){request, first};
    return rest.count ? nvt_admit_from_queue(&rest, claims + first, err) : NVT_OK;
}

static nvt_status open_reserved(const nvt_admission *request, size_t member, const nvt_gpu *gpu, const nvt_caps *caps,
                                nvt_error *err)
{
    int64_t deadline = nvt_now() + REFUSALS_US;
    nvt_status status;
    while ((status = request->ops->open(request->user, member, gpu, caps, err)) == NVT_ERR_SESSION_LIMIT &&
           nvt_now() < deadline && nvt_sleep(request->cancel, nvt_now() + RETRY_US))
        continue;
    return status;
}

/* All members or none. */
static nvt_status try_within(const nvt_admission *request, const inherited_claim *outer, const nvt_caps *caps,
                             nvt_claim **claims, nvt_error *err)
{
    size_t reserved = take_unused(outer, claims, request->count), opened = 0;
    nvt_status status = admit_beyond(request, outer->gpu, reserved, claims, err);
    bool rest_open = status == NVT_OK;
    while (status == NVT_OK && opened < reserved)
        opened += (status = open_reserved(request, opened, outer->gpu, caps, err)) == NVT_OK;
    if (status == NVT_OK)
        return NVT_OK;
    for (size_t i = 0; i < request->count; i++)
        if (i < opened || (i >= reserved && rest_open))
            request->ops->close(request->user, i);
    release_all(claims, request->count);
    return status;
}

static nvt_status admit_within(const nvt_admission *request, const inherited_claim *outer, const nvt_caps *caps,
                               nvt_claim **claims, nvt_error *err)
{
    bool may_wait = request->when_full == NVT_FULL_WAIT && request->count <= (size_t)outer->sessions;
    int64_t deadline = may_wait ? nvt_deadline(request->members[0]->wait_timeout) : 0;
    release_all(claims, request->count);
    for (bool announced = false;; announced = true) {
        nvt_error cause;
        nvt_status status = try_within(request, outer, caps, claims, &cause);
        if (status != NVT_ERR_SESSION_LIMIT)
            return status == NVT_OK ? NVT_OK : nvt_pass_error(err, &cause);
        if (nvt_now() >= deadline)
            return nvt_fail(err, status,
                            "%s, and the %d reserved by nvtranscode run %s not enough; raise its --sessions",
                            cause.message, outer->sessions, outer->sessions == 1 ? "is" : "are");
        if (!announced)
            nvt_log(NVT_LOG_NOTICE, "waiting for a session: those reserved by nvtranscode run are in use");
        if (!nvt_sleep(request->cancel, nvt_now() + RETRY_US))
            return nvt_fail(err, NVT_ERR_CANCELLED, "cancelled while waiting for a session");
    }
}

static bool suits(const nvt_admission *request, const nvt_gpu *gpu, nvt_caps *caps)
{
    bool usable = (!request->only || request->only == gpu) && nvt_health_of(NVT_RESOURCE_NVENC, gpu) != NVT_FAILED &&
                  nvt_scheduler_caps(request->model, gpu, caps, NULL) == NVT_OK;
    for (size_t i = 0; i < request->count && usable; i++)
        usable = request->ops->fits(request->user, i, gpu, caps, NULL) == NVT_OK;
    return usable;
}

nvt_status nvt_scheduler_admit(const nvt_admission *request, nvt_claim **claims, nvt_error *err)
{
    inherited_claim outer;
    nvt_caps caps;
    nvt_admission ordinary = *request;
    if (request->model->resource == NVT_RESOURCE_NVENC && inherit(&outer)) {
        if (suits(request, outer.gpu, &caps))
            return admit_within(request, &outer, &caps, claims, err);
        if (ordinary.when_full == NVT_FULL_WAIT) /* it could be waiting for itself */
            ordinary.when_full = NVT_FULL_FAIL;
    }
    for (size_t i = 0; i < request->count; i++)
        if (claims[i] && claims[i]->reserved_byte)
            nvt_claim_release(&claims[i]);
    return nvt_admit_from_queue(&ordinary, claims, err);
}

nvt_status nvt_scheduler_reserve(const nvt_admission *request, nvt_claim **claims, nvt_error *err)
{
    /* Moving the descriptor drops this process's locks, which may be those of a reservation from before an exec. */
    if (!nvt_reserved_sessions())
        nvt_ledger_move_descriptor();
    nvt_status status = nvt_scheduler_admit(request, claims, err);
    if (status == NVT_OK)
        nvt_ledger_keep_over_exec();
    return status;
}
