/* A runner's start and end. */
#include "encoder/runner.h"

#include "core/error.h"

#include <stdio.h>
#include <stdlib.h>

void nvt_runner_fail(nvt_runner *runner, const nvt_error *failure)
{
    if (runner->failure.status == NVT_OK)
        runner->failure = *failure;
    pthread_cond_signal(&runner->instance->alarm);
    pthread_cond_signal(&runner->work);
    pthread_cond_signal(&runner->collectable);
}

void nvt_runner_enter(nvt_runner *runner, nvt_call_count *calls)
{
    nvt_instance *instance = runner->instance;
    ++*calls;
    if (instance->watchdog_asleep) {
        instance->watchdog_asleep = false;
        pthread_cond_signal(&instance->alarm);
    }
    pthread_mutex_unlock(&instance->lock);
}

bool nvt_runner_leave(nvt_runner *runner, nvt_call_count *calls, const nvt_error *failure)
{
    pthread_mutex_lock(&runner->instance->lock);
    ++*calls;
    if (failure)
        nvt_runner_fail(runner, failure);
    return nvt_runner_running(runner);
}

static void destroy(nvt_runner *runner)
{
    nvt_lease_leave(&runner->lease);
    for (size_t i = 0; i < NVT_COUNT(runner->inflight); i++)
        nvt_side_data_unref(&runner->inflight[i].props.side_data);
    pthread_cond_destroy(&runner->work);
    pthread_cond_destroy(&runner->collectable);
    free(runner);
}

static void *run_collector(void *arg)
{
    nvt_runner *runner = arg;
    pthread_mutex_lock(&runner->instance->lock);
    nvt_runner_collect(runner);
    runner->collector_done = true;
    pthread_cond_signal(&runner->work);
    pthread_mutex_unlock(&runner->instance->lock);
    return NULL;
}

/* The feeder also closes the session, since that too may hang. */
static void *run_feeder(void *arg)
{
    nvt_runner *runner = arg;
    nvt_instance *instance = runner->instance;
    nvt_error error;
    bool paired = nvt_thread_start(&runner->collector, "nvt-collector", run_collector, runner, &error) == NVT_OK;
    pthread_mutex_lock(&instance->lock);
    runner->collector_joinable = paired;
    if (paired)
        nvt_runner_feed(runner);
    else
        nvt_runner_fail(runner, &error);
    while (!runner->stopping || (paired && !runner->collector_done))
        pthread_cond_wait(&runner->work, &instance->lock);
    bool join = runner->collector_joinable;
    runner->collector_joinable = false;
    pthread_mutex_unlock(&instance->lock);

    if (join)
        pthread_join(runner->collector, NULL);
    nvt_lease_close(&runner->lease);
    for (int i = 0; i < NVT_MAX_STAGED; i++) {
        nvt_queued_frame_release(&runner->staged[i]);
        nvt_fence_destroy(&runner->staged[i].fence);
    }

    pthread_mutex_lock(&instance->lock);
    runner->finished = true;
    bool abandoned = runner->abandoned;
    pthread_cond_broadcast(&instance->changed);
    pthread_mutex_unlock(&instance->lock);
    if (abandoned)
        destroy(runner);
    nvt_instance_unref(instance);
    return NULL;
}

static void describe(nvt_instance *instance, const nvt_lease *lease)
{
    nvt_stats *stats = &instance->counters.stats;
    instance->settings = lease->settings;
    instance->backend = lease->session->backend;
    instance->ignores_refresh = lease->session->ignores_refresh;
    stats->backend = instance->backend->name;
    stats->gpu = lease->context ? nvt_context_gpu(lease->context)->index : -1;
    stats->max_held = instance->capacity + NVT_MAX_STAGED;
    stats->delay = lease->session->delay;
    stats->reorder = lease->session->reorder;
    if (lease->fallback.status != NVT_OK) {
        stats->fallbacks++;
        snprintf(stats->reason, sizeof stats->reason, "%.*s", (int)sizeof stats->reason - 1, lease->fallback.message);
    }
}

nvt_status nvt_runner_start(nvt_instance *instance, nvt_lease *lease, nvt_error *err)
{
    nvt_runner *runner = calloc(1, sizeof *runner);
    if (!runner) {
        nvt_lease_leave(lease);
        return nvt_no_memory(err);
    }
    runner->instance = instance;
    runner->lease = *lease;
    runner->limits = *lease->session;
    nvt_cond_init(&runner->work);
    nvt_cond_init(&runner->collectable);
    nvt_status status = nvt_thread_start(&runner->feeder, "nvt-feeder", run_feeder, runner, err);
    if (status != NVT_OK) {
        destroy(runner);
        return status;
    }
    instance->refs++;
    instance->runner = runner;
    describe(instance, lease);
    return NVT_OK;
}

static void report_lost(nvt_runner *runner)
{
    uint64_t first =
        runner->staged_count > NVT_COUNT(runner->inflight) ? runner->staged_count - NVT_COUNT(runner->inflight) : 0;
    for (uint64_t id = first; id < runner->staged_count; id++) {
        const nvt_inflight *inflight = nvt_runner_inflight(runner, id);
        if (!inflight->pending)
            continue;
        runner->instance->counters.stats.lost++;
        nvt_packet_node *node = nvt_packet_node_empty();
        if (!node)
            continue;
        node->packet.pts = node->packet.dts = inflight->props.pts;
        node->packet.duration = inflight->props.duration;
        node->packet.opaque = inflight->props.opaque;
        node->packet.flags = NVT_PACKET_LOST;
        nvt_instance_deliver(runner->instance, node);
    }
}

nvt_claim *nvt_runner_retire(nvt_instance *instance, int64_t deadline, bool with_lost)
{
    nvt_runner *runner = instance->runner;
    instance->runner = NULL;
    runner->stopping = true;
    if (instance->control.kind != NVT_CONTROL_NONE)
        instance->control.result.status = NVT_AGAIN;
    instance->control.kind = NVT_CONTROL_NONE;
    pthread_cond_signal(&runner->work);
    pthread_cond_signal(&runner->collectable);
    pthread_cond_broadcast(&instance->changed);
    if (with_lost)
        report_lost(runner);
    while (!runner->finished && nvt_cond_wait(&instance->changed, &instance->lock, deadline))
        continue;
    if (!runner->finished) {
        runner->abandoned = true;
        pthread_detach(runner->feeder);
        if (runner->collector_joinable) /* a feeder that hangs would never free it */
            pthread_detach(runner->collector);
        runner->collector_joinable = false;
        return NULL;
    }
    pthread_mutex_unlock(&instance->lock);
    pthread_join(runner->feeder, NULL);
    nvt_claim *claim = runner->lease.claim;
    runner->lease.claim = NULL;
    destroy(runner);
    pthread_mutex_lock(&instance->lock);
    return claim;
}
