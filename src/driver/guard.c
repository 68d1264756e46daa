#include "driver/guard.h"

#include "core/error.h"
#include "driver/lock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In seconds. */
#define LOADING_TIMEOUT 120.0
#define CANCELLED_TIMEOUT 2.0
#define LONGEST_LOOK 0.25
#define HUNG_DISPOSAL_WAIT 0.05
#define HUNG_FOR 30.0

enum { LOOKS = 8, HUNG_SHARE = 4, MAX_GPUS = 64 };

typedef struct nvt_guard_thread {
    pthread_t id;
    nvt_watch watch;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    enum { IDLE, CALLING, ENDING } state;

    /* The thread's own while it is CALLING: */
    nvt_call call;   /* its args are a copy */
    size_t capacity; /* of call.args, in bytes */
    nvt_error result;
} guard_thread;

static _Thread_local nvt_guard *current;
static _Atomic int64_t hung_until[MAX_GPUS];
static atomic_int overdue_disposals; /* that nobody waits for, and that have not ended */

bool nvt_guard_hung(int gpu)
{
    int64_t until = gpu >= 0 && gpu < MAX_GPUS ? hung_until[gpu] : 0;
    return until && nvt_now() < until;
}

static double look_interval(const nvt_guard *guard)
{
    return guard->timeout < 0 ? LONGEST_LOOK : fmin(guard->timeout / LOOKS, LONGEST_LOOK);
}

int64_t nvt_guard_next_look(const nvt_guard *guard)
{
    int64_t next = nvt_deadline(look_interval(guard));
    return guard->deadline && guard->deadline < next ? guard->deadline : next;
}

static double limit_of(const nvt_guard *guard, nvt_activity activity, int gpu)
{
    if (guard->timeout < 0)
        return INFINITY;
    if (activity == NVT_LOADING)
        return fmax(guard->timeout, LOADING_TIMEOUT);
    return nvt_guard_hung(gpu) ? guard->timeout / HUNG_SHARE : guard->timeout;
}

nvt_status nvt_guard_look(const nvt_guard *guard, const nvt_watch *watch, nvt_silence *silence, nvt_error *err)
{
    if (guard->deadline && nvt_now() >= guard->deadline)
        return nvt_fail(err, NVT_ERR_CANCELLED, "the driver did not finish in time");
    uint64_t state = watch->state;
    nvt_activity activity = (nvt_activity)(state % NVT_ACTIVITIES);
    bool silent = activity != NVT_UNTIMED && state == silence->state;
    *silence = (nvt_silence){state, silent ? silence->seconds + look_interval(guard) : 0};
    if (!silent)
        return NVT_OK;
    int gpu = watch->gpu;
    double limit = limit_of(guard, activity, gpu);
    if (silence->seconds >= limit) {
        if (gpu >= 0 && gpu < MAX_GPUS)
            hung_until[gpu] = nvt_deadline(HUNG_FOR);
        return nvt_fail(err, NVT_ERR_DEVICE,
                        "the driver has not answered for %g s (hang-timeout); look for Xid errors in the kernel's log",
                        limit);
    }
    if (nvt_cancelled(guard->cancel) && (guard->gave_up || silence->seconds >= CANCELLED_TIMEOUT))
        return nvt_fail(err, NVT_ERR_CANCELLED, "cancelled while the driver was not answering");
    return NVT_OK;
}

bool nvt_guard_abandon(nvt_watch *watch)
{
    watch->abandoned = true;
    nvt_driver_lock_revoke(watch);
    return nvt_watch_activity(watch) != NVT_UNTIMED;
}

static void free_thread(guard_thread *thread)
{
    pthread_cond_destroy(&thread->changed);
    pthread_mutex_destroy(&thread->mutex);
    free(thread->call.args);
    free(thread);
}

static void *serve(void *arg)
{
    guard_thread *thread = arg;
    nvt_watch_attach(&thread->watch);
    pthread_mutex_lock(&thread->mutex);
    while (thread->state != ENDING) {
        if (thread->state == IDLE) {
            pthread_cond_wait(&thread->changed, &thread->mutex);
            continue;
        }
        pthread_mutex_unlock(&thread->mutex);
        nvt_watch_set(NVT_IN_DRIVER);
        thread->result.status = thread->call.run(thread->call.args, &thread->result);
        nvt_watch_set(NVT_UNTIMED);
        pthread_mutex_lock(&thread->mutex);
        if (thread->watch.abandoned)
            break;
        thread->state = IDLE;
        pthread_mutex_unlock(&thread->mutex); /* first, or the caller would wake only to wait for the mutex */
        pthread_cond_signal(&thread->changed);
        pthread_mutex_lock(&thread->mutex);
    }
    pthread_mutex_unlock(&thread->mutex);
    if (thread->watch.abandoned) {
        nvt_watch_set(NVT_IN_DRIVER);
        if (thread->call.clean_up)
            thread->call.clean_up(thread->call.args);
        nvt_watch_attach(NULL);
        free_thread(thread);
    }
    return NULL;
}

static guard_thread *start_thread(void)
{
    guard_thread *thread = calloc(1, sizeof *thread);
    if (!thread)
        return NULL;
    pthread_mutex_init(&thread->mutex, NULL);
    nvt_cond_init(&thread->changed);
    if (nvt_thread_start(&thread->id, "nvt-guard", serve, thread, NULL) == NVT_OK)
        return thread;
    free_thread(thread);
    return NULL;
}

static bool post(guard_thread *thread, const nvt_call *call)
{
    void *args = call->size > thread->capacity ? realloc(thread->call.args, call->size) : thread->call.args;
    if (!args)
        return false;
    thread->capacity = call->size > thread->capacity ? call->size : thread->capacity;
    thread->call = *call;
    thread->call.args = memcpy(args, call->args, call->size);
    thread->watch.gpu = call->gpu;
    pthread_mutex_lock(&thread->mutex);
    thread->state = CALLING;
    pthread_mutex_unlock(&thread->mutex);
    pthread_cond_signal(&thread->changed);
    return true;
}

static nvt_status call_under(nvt_guard *guard, nvt_call *call, nvt_error *err)
{
    if (!guard->thread)
        guard->thread = start_thread();
    guard_thread *thread = guard->thread;
    if (!thread || !post(thread, call)) /* with no thread to be had, an unguarded call is better than none */
        return call->run(call->args, err);

    nvt_guard limits = *guard;
    limits.timeout /= call->optional ? HUNG_SHARE : 1;
    nvt_status verdict = NVT_OK;
    nvt_silence silence = {0};
    pthread_mutex_lock(&thread->mutex);
    for (int64_t look = nvt_guard_next_look(&limits); thread->state == CALLING && verdict == NVT_OK;) {
        if (nvt_cond_wait(&thread->changed, &thread->mutex, look) || thread->state != CALLING)
            continue;
        verdict = nvt_guard_look(&limits, &thread->watch, &silence, err);
        look = nvt_guard_next_look(&limits);
    }
    if (verdict != NVT_OK) {
        nvt_guard_abandon(&thread->watch);
        pthread_detach(thread->id);
        guard->thread = NULL;
        guard->gave_up |= verdict == NVT_ERR_CANCELLED && nvt_cancelled(guard->cancel);
        call->abandoned = true;
    }
    pthread_mutex_unlock(&thread->mutex);
    if (verdict != NVT_OK)
        return verdict;
    memcpy(call->args, thread->call.args, call->size);
    return thread->result.status < 0 ? nvt_pass_error(err, &thread->result) : thread->result.status;
}

nvt_status nvt_guard_call(nvt_call *call, nvt_error *err)
{
    call->abandoned = false;
    if (nvt_watch_activity(nvt_watch_own()) != NVT_UNTIMED)
        return call->run(call->args, err);
    if (current)
        return call_under(current, call, err);
    nvt_guard single = {.timeout = LOADING_TIMEOUT};
    nvt_status status = call_under(&single, call, err);
    nvt_guard_destroy(&single);
    return status;
}

void nvt_guard_enter(nvt_guard *guard)
{
    guard->outer = current;
    current = guard;
}

void nvt_guard_leave(nvt_guard *guard)
{
    current = guard->outer;
}

void nvt_guard_destroy(nvt_guard *guard)
{
    guard_thread *thread = guard->thread;
    if (!thread)
        return;
    guard->thread = NULL;
    pthread_mutex_lock(&thread->mutex);
    thread->state = ENDING;
    pthread_mutex_unlock(&thread->mutex);
    pthread_cond_signal(&thread->changed);
    pthread_join(thread->id, NULL);
    free_thread(thread);
}

typedef struct disposal {
    void (*destroy)(void *object);
    void *object;
} disposal;

static nvt_status run_disposal(void *args, nvt_error *err)
{
    (void)err;
    const disposal *d = args;
    d->destroy(d->object);
    return NVT_OK;
}

static void end_overdue_disposal(void *args)
{
    (void)args;
    overdue_disposals--;
}

void nvt_guard_dispose(int gpu, void (*destroy)(void *object), void *object)
{
    nvt_call call = {.run = run_disposal, .args = &(disposal){destroy, object}, .size = sizeof(disposal), .gpu = gpu};
    if (!nvt_guard_hung(gpu) && !(current && current->gave_up)) {
        nvt_guard_call(&call, NULL);
        return;
    }
    /* There may be dozens of objects, whose waits would add up. */
    nvt_guard brief = {.timeout = -1, .deadline = nvt_deadline(HUNG_DISPOSAL_WAIT / (1 + overdue_disposals))};
    call.clean_up = end_overdue_disposal;
    overdue_disposals++;
    nvt_guard_enter(&brief);
    nvt_guard_call(&call, NULL);
    nvt_guard_leave(&brief);
    nvt_guard_destroy(&brief);
    overdue_disposals -= !call.abandoned;
}

static nvt_status run_once(void *args, nvt_error *err)
{
    (void)err;
    nvt_guarded_once *once = *(nvt_guarded_once **)args;
    /* A thread that only waits here for another's load cannot tell how far that has come. */
    nvt_activity before = nvt_watch_set(NVT_LOADING);
    pthread_once(&once->once, once->load);
    nvt_watch_set(before);
    once->done = true;
    return NVT_OK;
}

nvt_status nvt_guard_once(nvt_guarded_once *once, nvt_error *err)
{
    if (once->done)
        return NVT_OK;
    if (current && current->gave_up && nvt_cancelled(current->cancel))
        return nvt_fail(err, NVT_ERR_CANCELLED, "cancelled while the driver was not answering");
    if (once->hung)
        return nvt_fail(err, NVT_ERR_DEVICE,
                        "the driver has not answered since it was loaded; look for Xid errors in the kernel's log");
    nvt_call call = {.run = run_once, .args = &once, .size = sizeof once, .gpu = NVT_NO_GPU};
    nvt_status status = nvt_guard_call(&call, err);
    if (status == NVT_ERR_DEVICE)
        once->hung = true;
    return status;
}
