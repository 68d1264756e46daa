/* The thread that notices a runner which has failed or hangs. It sleeps while no call into the back end is under way.
 */
#include "encoder/runner.h"

/* Returns when the runner has failed or the instance stops; true if the runner hung. */
static NVT_LOCKED bool watch_locked(nvt_instance *instance, const nvt_guard *guard)
{
    nvt_runner_silence silence = {0};
    int64_t look = nvt_guard_next_look(guard);
    while (!instance->stopping && instance->runner->failure.status == NVT_OK) {
        if (instance->watchdog_asleep) {
            pthread_cond_wait(&instance->alarm, &instance->lock);
            look = nvt_guard_next_look(guard);
        } else if (nvt_now() < look) {
            nvt_cond_wait(&instance->alarm, &instance->lock, look);
        } else if (nvt_runner_look(instance->runner, guard, &silence, &instance->runner->failure) != NVT_OK) {
            return true;
        } else {
            instance->watchdog_asleep = instance->runner->calls == 0;
            look = nvt_guard_next_look(guard);
        }
    }
    return false;
}

void *nvt_watchdog_run(void *arg)
{
    nvt_instance *instance = arg;
    nvt_guard guard = {.timeout = instance->hang_timeout, .cancel = &instance->stop};
    nvt_guard_enter(&guard);
    nvt_instance_lock(instance);
    for (bool going = true; going;) {
        bool hung = watch_locked(instance, &guard);
        going = !instance->stopping && nvt_failover_locked(instance, &guard, hung);
    }
    instance->watchdog_done = true;
    pthread_cond_broadcast(&instance->ended);
    nvt_instance_unlock(instance);
    nvt_instance_unref(instance);
    nvt_guard_leave(&guard);
    nvt_guard_destroy(&guard);
    return NULL;
}
