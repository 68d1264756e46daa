/* The thread that turns the back end's outputs into packets. */
#include "encoder/runner.h"

#include "core/error.h"

#include <stdlib.h>

enum { MEASURE_EVERY_US = 1000000 };

typedef struct collection {
    nvt_runner *runner;
    nvt_inflight *inflight;
    nvt_packet_node *node;
    nvt_error error;
} collection;

/* Finds the output's record, and the parameter sets that the back end has said a key frame will use. */
static nvt_inflight *look_up(nvt_runner *runner, const nvt_coded_picture *output, nvt_parameter_sets *sets)
{
    pthread_mutex_lock(&runner->instance->lock);
    nvt_inflight *inflight = nvt_runner_inflight(runner, output->id);
    bool known = inflight->pending && inflight->id == output->id;
    bool renewed = runner->sent.size == 0 || (output->key && output->id >= runner->headers_from);
    const nvt_parameter_sets *from = renewed ? &runner->instance->headers : &runner->sent;
    memcpy(sets->data, from->data, sets->size = from->size);
    pthread_mutex_unlock(&runner->instance->lock);
    return known ? inflight : NULL;
}

/* Whether a receiver can join here. Under intra refresh there may never be another key frame. */
static bool is_entry_point(nvt_runner *runner, const nvt_coded_picture *output, const nvt_inflight *inflight)
{
    int period = runner->instance->packing.refresh_period;
    bool wave = inflight->props.flags & NVT_FRAME_REFRESH ||
                (period > 0 && output->id - runner->wave_start >= (uint64_t)period);
    if (output->key || wave)
        runner->wave_start = output->id;
    return output->key || wave;
}

static void take(void *user, const nvt_coded_picture *output)
{
    collection *job = user;
    nvt_runner *runner = job->runner;
    const nvt_packing *packing = &runner->instance->packing;
    nvt_parameter_sets sets;
    const nvt_inflight *inflight = job->inflight = look_up(runner, output, &sets);
    if (!inflight || output->size == 0) {
        nvt_set_error(&job->error, NVT_ERR_DEVICE, "the encoder gave %s; update the driver",
                      inflight ? "an empty picture" : "a picture that it was not sent");
        return;
    }
    bool own = nvt_parameter_sets_find(packing->codec, output->data, output->size, &sets);
    bool changed = !nvt_parameter_sets_equal(&sets, &runner->sent);
    if (changed)
        runner->sent = sets;
    bool due = packing->headers == NVT_HEADERS_REPEAT ? is_entry_point(runner, output, inflight) || changed
                                                      : packing->headers == NVT_HEADERS_FIRST && changed;
    job->node =
        nvt_packet_node_build(&(nvt_packet_parts){.packing = packing,
                                                  .data = output->data,
                                                  .size = output->size,
                                                  .sets = &sets,
                                                  .drop_own_sets = own,
                                                  .with_sets = due || inflight->props.flags & NVT_FRAME_HEADERS,
                                                  .announce_sets = changed,
                                                  .hdr = output->key || inflight->hdr_changed ? &inflight->hdr : NULL,
                                                  .side_data = inflight->props.side_data});
    if (!job->node) {
        job->error.status = nvt_no_memory(&job->error);
        return;
    }
    nvt_packet *packet = &job->node->packet;
    packet->pts = inflight->props.pts;
    packet->duration = inflight->props.duration;
    packet->opaque = inflight->props.opaque;
    packet->flags = output->key ? NVT_PACKET_KEY : 0;
    packet->type = output->type;
    packet->qp = output->qp;
    packet->temporal_layer = output->temporal_layer;
}

static void deliver(nvt_runner *runner, nvt_inflight *inflight, nvt_packet_node *node, int64_t now)
{
    nvt_instance *instance = runner->instance;
    node->packet.dts = nvt_dts_take(&instance->dts_generator);
    node->packet.width = instance->settings.size.width;
    node->packet.height = instance->settings.size.height;
    inflight->pending = false;
    nvt_side_data_unref(&inflight->props.side_data);
    runner->collected++;
    nvt_stats_count_packet(&instance->counters, &node->packet, now - inflight->sent_at);
    nvt_instance_deliver(instance, node);
    if (instance->queue_count > 0 || runner->collected == runner->ready)
        pthread_cond_signal(&runner->work);
}

/* Tells the scheduler how long the engine really takes. */
typedef struct meter {
    int64_t since, busy;
    int frames;
} meter;

static void measure(meter *engine, nvt_claim *claim, int64_t start, int64_t end)
{
    engine->busy += end - start;
    engine->frames++;
    if (claim && end - engine->since >= MEASURE_EVERY_US) {
        nvt_claim_measure(claim, engine->frames, (double)engine->busy / 1e6);
        *engine = (meter){.since = end};
    }
}

void nvt_runner_collect(nvt_runner *runner)
{
    meter engine = {.since = nvt_now()};
    while (nvt_runner_running(runner)) {
        if (runner->collected == runner->ready) {
            pthread_cond_wait(&runner->collectable, &runner->instance->lock);
            continue;
        }
        collection job = {.runner = runner};
        nvt_runner_enter(runner, &runner->collector_calls);
        int64_t start = nvt_now();
        nvt_status status = runner->limits.backend->collect(runner->lease.session, take, &job, &job.error);
        int64_t end = nvt_now();
        measure(&engine, runner->lease.claim, start, end);
        if (nvt_runner_leave(runner, &runner->collector_calls, status == NVT_OK && job.node ? NULL : &job.error) &&
            job.node)
            deliver(runner, job.inflight, job.node, end);
        else
            free(job.node);
    }
}
