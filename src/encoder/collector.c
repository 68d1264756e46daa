/* A runner's collector: takes the back end's outputs, and delivers them as packets. */
#include "encoder/runner.h"

#include "core/error.h"

#include <stdlib.h>

enum { MEASURE_EVERY_US = 1000000 };

typedef struct collection {
    nvt_runner *runner;
    nvt_collected result;
    nvt_error error;
} collection;

static void take_output(void *user, const nvt_coded_picture *output)
{
    collection *job = user;
    nvt_runner *runner = job->runner;
    nvt_instance *instance = runner->instance;
    nvt_inflight *inflight = nvt_runner_inflight(runner, output->id);
    const nvt_parameter_sets *sent = &runner->packetizer.sent;
    nvt_parameter_sets sets;

    nvt_instance_lock(instance);
    bool known = inflight->pending && inflight->id == output->id;
    /* New parameter sets take effect at a key frame. */
    bool renewed = sent->size == 0 || (output->key && output->id >= runner->headers_from);
    const nvt_parameter_sets *from = renewed ? &instance->headers : sent;
    memcpy(sets.data, from->data, sets.size = from->size);
    nvt_instance_unlock(instance);

    if (!known || output->size == 0) {
        nvt_set_error(&job->error, NVT_ERR_DEVICE, "the encoder gave %s; update the driver",
                      known ? "an empty picture" : "a picture that it was not sent");
        return;
    }
    const nvt_hdr *hdr = output->key || inflight->hdr_changed ? &inflight->hdr : NULL;
    job->result = (nvt_collected){
        nvt_packetize(&runner->packetizer, &instance->packing, output, &inflight->props, hdr, &sets), inflight};
    if (!job->result.node)
        job->error.status = nvt_no_memory(&job->error);
}

static NVT_LOCKED void deliver_locked(nvt_instance *instance, const nvt_collected *collected, int64_t now)
{
    nvt_packet *packet = &collected->node->packet;
    packet->dts = nvt_dts_take(&instance->dts_generator);
    packet->width = instance->settings.size.width;
    packet->height = instance->settings.size.height;
    if (packet->pts > instance->delivered_pts)
        instance->delivered_pts = packet->pts;
    instance->fruitless_failovers = 0;
    nvt_vbv_model_add(&instance->vbv, &instance->settings, packet);
    nvt_stats_count_packet(&instance->counters, packet, now - collected->inflight->sent_at);
    nvt_instance_deliver_locked(instance, collected->node);
}

/* A caller that replays needs a stream with no holes, so the anchor of B-frames waits for them. */
static NVT_LOCKED void add_collected_locked(nvt_runner *runner, const nvt_collected *collected, int64_t now)
{
    nvt_instance *instance = runner->instance;
    collected->inflight->pending = false;
    nvt_side_data_unref(&collected->inflight->props.side_data);
    if (collected->inflight->id >= runner->reach)
        runner->reach = collected->inflight->id + 1;
    runner->waiting[runner->collected++ - runner->delivered] = *collected;
    uint64_t count = runner->collected - runner->delivered;
    if (!instance->replay || runner->collected == runner->reach || count == NVT_MAX_REORDERED) {
        for (uint64_t i = 0; i < count; i++)
            deliver_locked(instance, &runner->waiting[i], now);
        runner->delivered = runner->collected;
    }
    if (instance->queue_count > 0 || runner->collected == runner->ready)
        pthread_cond_signal(&runner->work);
}

/* Tells the scheduler how long the engine really takes. Times are in microseconds. */
typedef struct meter {
    int64_t since, busy;
    int frames;
} meter;

static void measure(meter *engine, nvt_claim *claim, int64_t start, int64_t end)
{
    engine->busy += end - start;
    engine->frames++;
    if (claim && end - engine->since >= MEASURE_EVERY_US) {
        nvt_watch_set(NVT_UNTIMED);
        nvt_claim_measure(claim, engine->frames, (double)engine->busy / 1e6);
        *engine = (meter){.since = end};
    }
}

void *nvt_collector_run(void *arg)
{
    nvt_runner *runner = arg;
    meter engine = {.since = nvt_now()};
    nvt_watch_attach(&runner->collector_watch);
    nvt_instance_lock(runner->instance);
    while (nvt_runner_is_running_locked(runner)) {
        if (runner->collected == runner->ready) {
            pthread_cond_wait(&runner->collectable, &runner->instance->lock);
            continue;
        }
        collection job = {.runner = runner};
        nvt_runner_unlock_for_call(runner);
        int64_t start = nvt_now();
        nvt_status status = runner->limits.backend->collect(runner->lease.session, take_output, &job, &job.error);
        int64_t end = nvt_now();
        measure(&engine, runner->lease.claim, start, end);
        if (nvt_runner_lock_after_call(runner, status == NVT_OK ? job.error.status : status, &job.error) &&
            job.result.node)
            add_collected_locked(runner, &job.result, end);
        else
            free(job.result.node);
    }
    runner->collector_done = true;
    pthread_cond_signal(&runner->work);
    nvt_instance_unlock(runner->instance);
    return NULL;
}
