/* The thread that notices a failed or silent GPU, and moves the instance off it. */
#include "encoder/runner.h"

#include "core/error.h"
#include "core/log.h"

#include <stdio.h>

/* A hang is one call seen at several looks in a row. Counting looks instead of time means that a process that was
 * stopped, or a machine that slept, does not wake to a false alarm. */
enum { LOOKS = 4, MAX_FRUITLESS_FAILOVERS = 3 };

typedef struct call_watch {
    nvt_call_count seen;
    int looks;
} call_watch;

static bool is_stuck(call_watch *thread, nvt_call_count calls)
{
    thread->looks = calls % 2 == 1 && calls == thread->seen ? thread->looks + 1 : 0;
    thread->seen = calls;
    return thread->looks >= LOOKS;
}

/* Returns when the runner has failed or the instance stops; true if the runner hung. */
static bool watch_runner(nvt_instance *instance)
{
    call_watch feeder = {0}, collector = {0};
    int64_t next_look = 0;
    for (nvt_runner *runner;
         !nvt_cancelled(&instance->stop) && (runner = instance->runner)->failure.status == NVT_OK;) {
        /* A software encoder may take as long as it likes. */
        bool timed = instance->counters.stats.gpu >= 0 && instance->hang_timeout >= 0;
        if (timed && nvt_now() >= next_look) {
            bool idle = runner->feeder_calls == feeder.seen && runner->collector_calls == collector.seen &&
                        feeder.seen % 2 == 0 && collector.seen % 2 == 0;
            bool stuck = is_stuck(&feeder, runner->feeder_calls);
            if (is_stuck(&collector, runner->collector_calls) || stuck) {
                nvt_set_error(&runner->failure, NVT_ERR_DEVICE,
                              "the driver has not answered for %g s; look for Xid errors "
                              "in the kernel's log",
                              instance->hang_timeout);
                return true;
            }
            instance->watchdog_asleep = idle;
            next_look = idle ? 0 : nvt_deadline(instance->hang_timeout / LOOKS);
        }
        nvt_cond_wait(&instance->alarm, &instance->lock, next_look ? next_look : NVT_NEVER);
    }
    return false;
}

/* Lets go of the lock meanwhile. */
static nvt_status move(nvt_instance *instance, nvt_claim *claim, nvt_error *err)
{
    nvt_lease lease = {.wanted = instance->wanted, .given_context = instance->given_context, .claim = claim};
    /* An instance that is under way should not end for want of a slot, nor change its format. More B-frames would
     * take DTS back to times that have been given out. */
    if (lease.wanted.when_full == NVT_FULL_FAIL && lease.wanted.backend == NVT_BACKEND_AUTO)
        lease.wanted.when_full = NVT_FULL_SOFTWARE;
    lease.wanted.size = instance->settings.size;
    lease.wanted.max_size = instance->settings.max_size;
    lease.wanted.fit_size = false;
    lease.wanted.bit_depth = instance->settings.bit_depth;
    lease.wanted.chroma = instance->settings.chroma;
    lease.wanted.origin[NVT_OPT_bit_depth] = lease.wanted.origin[NVT_OPT_chroma] = NVT_FROM_USER;
    lease.wanted.bframes = instance->settings.bframes;
    pthread_mutex_unlock(&instance->lock);
    nvt_status status = nvt_leases_take(&(nvt_lease *){&lease}, 1, &instance->stop, err);
    pthread_mutex_lock(&instance->lock);
    if (status != NVT_OK)
        return status;
    if (!nvt_cancelled(&instance->stop))
        return nvt_runner_start(instance, &lease, err);
    pthread_mutex_unlock(&instance->lock);
    nvt_lease_leave(&lease);
    pthread_mutex_lock(&instance->lock);
    return nvt_fail(err, NVT_ERR_CANCELLED, "the encoder was closed");
}

static void without_lock(nvt_instance *instance, const nvt_gpu *avoid, nvt_claim *release)
{
    pthread_mutex_unlock(&instance->lock);
    if (avoid)
        nvt_scheduler_avoid(avoid);
    if (release)
        nvt_claim_release(&release);
    pthread_mutex_lock(&instance->lock);
}

/* False if the instance is at its end. */
static bool recover(nvt_instance *instance, bool hung, int *fruitless)
{
    nvt_stats *stats = &instance->counters.stats;
    const nvt_gpu *gpu = nvt_lease_card(&instance->runner->lease).gpu;
    nvt_error cause = instance->runner->failure, refusal;
    bool gpu_failed = gpu && cause.status == NVT_ERR_DEVICE;
    if (gpu_failed)
        nvt_set_error(&cause, NVT_ERR_DEVICE, "GPU %d (%s) failed: %s", gpu->index, gpu->name, cause.message);
    *fruitless = instance->runner->collected > 0 ? 1 : *fruitless + 1;
    bool moving = gpu_failed && instance->wanted.failover && *fruitless <= MAX_FRUITLESS_FAILOVERS;

    nvt_claim *claim = nvt_runner_retire(instance, hung ? 0 : nvt_deadline(instance->hang_timeout), moving);
    without_lock(instance, gpu_failed ? gpu : NULL, moving ? NULL : claim);
    if (moving && move(instance, claim, &refusal) == NVT_OK) {
        stats->failovers++;
        snprintf(stats->reason, sizeof stats->reason, "%.*s", (int)sizeof stats->reason - 1, cause.message);
        int now_on = stats->gpu;
        pthread_mutex_unlock(&instance->lock);
        if (now_on >= 0)
            nvt_log(NVT_LOG_WARNING, "%s. Going on with GPU %d", cause.message, now_on);
        else
            nvt_log(NVT_LOG_WARNING, "%s. Going on in software", cause.message);
        pthread_mutex_lock(&instance->lock);
        return true;
    }
    if (moving)
        nvt_set_error(&cause, NVT_ERR_DEVICE, "%s. Nothing can take over: %s", cause.message, refusal.message);
    nvt_instance_fail(instance, &cause);
    return false;
}

void *nvt_watchdog_run(void *arg)
{
    nvt_instance *instance = arg;
    int fruitless = 0;
    pthread_mutex_lock(&instance->lock);
    for (bool going = true; going;) {
        bool hung = watch_runner(instance);
        going = !nvt_cancelled(&instance->stop) && recover(instance, hung, &fruitless);
    }
    instance->watchdog_done = true;
    pthread_cond_broadcast(&instance->changed);
    pthread_mutex_unlock(&instance->lock);
    nvt_instance_unref(instance);
    return NULL;
}
