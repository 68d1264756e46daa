/* The thread that moves frames from the queue into the back end, and carries out controls between them. Each function
 * holds the lock but for its calls into the back end, and returns false once the runner is to stop. */
#include "encoder/runner.h"

#include "backend/fit.h"
#include "core/error.h"
#include "core/log.h"
#include "core/resolve.h"

static bool leave(nvt_runner *runner, nvt_status status, const nvt_error *error)
{
    return nvt_runner_leave(runner, &runner->feeder_calls, status < 0 ? error : NULL);
}

static bool fetch_headers(nvt_runner *runner)
{
    nvt_instance *instance = runner->instance;
    uint8_t data[NVT_MAX_HEADERS];
    size_t size = 0;
    nvt_parameter_sets sets;
    nvt_error error;
    nvt_runner_enter(runner, &runner->feeder_calls);
    nvt_status status = runner->limits.backend->headers(runner->lease.session, data, &size, &error);
    if (status == NVT_OK && !nvt_parameter_sets_find(instance->packing.codec, data, size, &sets))
        status = nvt_fail(&error, NVT_ERR_DEVICE, "the encoder gave incomplete parameter sets; update the driver");
    if (!leave(runner, status, &error) || status != NVT_OK)
        return false;
    if (!nvt_parameter_sets_equal(&sets, &instance->headers))
        runner->headers_from = runner->staged_count;
    instance->headers = sets;
    pthread_cond_broadcast(&instance->changed);
    return true;
}

static bool stage(nvt_runner *runner)
{
    nvt_instance *instance = runner->instance;
    uint64_t id = runner->staged_count++;
    nvt_queued_frame *queued = &runner->staged[id % NVT_MAX_STAGED];
    nvt_instance_dequeue(instance, queued);
    queued->props.flags |= instance->requested_flags;
    instance->requested_flags = 0;
    if (id == runner->segment_start) {
        queued->props.flags = (queued->props.flags | NVT_FRAME_IDR) & ~(unsigned)NVT_FRAME_REFRESH;
        nvt_dts_begin(&instance->dts_generator, queued->props.pts, queued->props.duration, runner->limits.reorder);
    }
    nvt_dts_add(&instance->dts_generator, queued->props.pts);

    nvt_inflight *inflight = nvt_runner_inflight(runner, id);
    *inflight = (nvt_inflight){id, true, queued->props, queued->sent_at, instance->hdr, instance->hdr_changed};
    nvt_side_data_ref(queued->props.side_data);
    instance->hdr_changed = false;
    nvt_picture *picture = &runner->pictures[id % NVT_MAX_STAGED];
    *picture = (nvt_picture){.id = id,
                             .frame = queued->frame,
                             .fence = queued->fence,
                             .flags = queued->props.flags & ~(unsigned)NVT_FRAME_HEADERS,
                             .side_data = queued->props.side_data};

    nvt_error error;
    nvt_runner_enter(runner, &runner->feeder_calls);
    return leave(runner, runner->limits.backend->stage(runner->lease.session, picture, &error), &error);
}

static bool add_ready(nvt_runner *runner, int ready)
{
    runner->ready += (uint64_t)ready;
    if (ready > 0)
        pthread_cond_signal(&runner->collectable);
    return nvt_runner_running(runner);
}

static bool submit(nvt_runner *runner)
{
    size_t slot = runner->submitted % NVT_MAX_STAGED;
    int ready = 0;
    nvt_error error;
    nvt_runner_enter(runner, &runner->feeder_calls);
    nvt_status status = runner->limits.backend->submit(runner->lease.session, &runner->pictures[slot], &ready, &error);
    /* After a failure a copy may still be reading the frame, until the session is closed. */
    if (status == NVT_OK)
        nvt_queued_frame_release(&runner->staged[slot]);
    leave(runner, status, &error);
    runner->submitted++;
    return add_ready(runner, status == NVT_OK ? ready : 0);
}

/* Empties the back end, and waits until every packet has been made. */
static bool end_segment(nvt_runner *runner)
{
    if (runner->segment_start == runner->staged_count)
        return true;
    int ready = 0;
    nvt_error error;
    nvt_runner_enter(runner, &runner->feeder_calls);
    nvt_status status = runner->limits.backend->drain(runner->lease.session, &ready, &error);
    if (status == NVT_OK && runner->ready + (uint64_t)ready != runner->submitted)
        status = nvt_fail(&error, NVT_ERR_CODEC, "the encoder did not give one packet for each frame; report this");
    if (!leave(runner, status, &error) || !add_ready(runner, ready))
        return false;
    while (runner->collected < runner->ready && nvt_runner_running(runner))
        pthread_cond_wait(&runner->work, &runner->instance->lock);
    runner->segment_start = runner->staged_count;
    /* A back end that starts each segment anew does so at the new rate, which may mean another level. */
    bool renew = runner->updated;
    runner->updated = false;
    return nvt_runner_running(runner) && (!renew || fetch_headers(runner));
}

static void drain(nvt_runner *runner)
{
    nvt_instance *instance = runner->instance;
    if (!end_segment(runner) || instance->drain_after != 0) /* a reset may have called it off */
        return;
    instance->drain_after = NVT_NO_DRAIN;
    instance->end_after = instance->packet_count;
    pthread_cond_signal(&instance->arrived);
    nvt_instance_signal(instance);
}

static nvt_status update(nvt_runner *runner, nvt_error *error)
{
    nvt_instance *instance = runner->instance;
    nvt_settings settings = instance->control.settings;
    nvt_card card = nvt_lease_card(&runner->lease);
    nvt_status status = nvt_backend_fit(runner->limits.backend, &card, &settings, true, error);
    if (status != NVT_OK)
        return status;
    if (nvt_settings_reshaped(&instance->settings, &settings) && !end_segment(runner))
        return NVT_AGAIN;
    nvt_runner_enter(runner, &runner->feeder_calls);
    status = runner->limits.backend->update(runner->lease.session, &settings, error);
    if (status == NVT_OK && runner->lease.claim)
        nvt_claim_update(runner->lease.claim, &settings);
    if (!leave(runner, status == NVT_ERR_UNSUPPORTED ? NVT_OK : status, error))
        return NVT_AGAIN;
    if (status == NVT_OK && fetch_headers(runner))
        instance->settings = settings;
    runner->updated |= status == NVT_OK && runner->segment_start < runner->staged_count;
    return status;
}

static nvt_status invalidate(nvt_runner *runner, nvt_error *error)
{
    nvt_instance *instance = runner->instance;
    if (runner->segment_start == runner->staged_count)
        return NVT_OK; /* the next picture is an IDR anyway */
    uint64_t last = runner->staged_count - 1, first = last;
    if (instance->control.pts > nvt_runner_inflight(runner, last)->props.pts)
        return nvt_fail(error, NVT_ERR_INVALID, "no frame with that PTS has been encoded yet; pass a packet's PTS");
    while (first > runner->segment_start && last - first < NVT_MAX_DEPTH &&
           nvt_runner_inflight(runner, first - 1)->props.pts >= instance->control.pts)
        first--;
    nvt_runner_enter(runner, &runner->feeder_calls);
    nvt_status status = runner->limits.backend->invalidate(runner->lease.session, first, last, error);
    if (leave(runner, status == NVT_ERR_UNSUPPORTED ? NVT_OK : status, error) && status == NVT_AGAIN)
        instance->requested_flags |= NVT_FRAME_IDR;
    return status == NVT_AGAIN ? NVT_OK : status;
}

static void control(nvt_runner *runner)
{
    nvt_instance *instance = runner->instance;
    nvt_error result = {0};
    if (instance->control.kind == NVT_CONTROL_UPDATE)
        result.status = update(runner, &result);
    else if (instance->control.kind == NVT_CONTROL_INVALIDATE)
        result.status = invalidate(runner, &result);
    else if (end_segment(runner))
        runner->sent.size = 0;
    if (!nvt_runner_running(runner))
        return;
    instance->control.result = result;
    instance->control.kind = NVT_CONTROL_NONE;
    pthread_cond_broadcast(&instance->changed);
}

/* As many packets may wait as the back end and the queue hold frames. So a caller that receives all there is before
 * each send can block in send for ever without a deadlock. */
static bool can_stage(const nvt_runner *runner)
{
    const nvt_instance *instance = runner->instance;
    return instance->queue_count > 0 && instance->drain_after != 0 && instance->control.kind == NVT_CONTROL_NONE &&
           runner->staged_count - runner->submitted < NVT_MAX_STAGED &&
           runner->staged_count - runner->collected < (uint64_t)runner->limits.depth &&
           instance->packet_count < runner->limits.depth + instance->capacity;
}

/* The back end is full and has nothing to give: it waits for more pictures than it declared. */
static bool is_starved(const nvt_runner *runner)
{
    return runner->instance->queue_count > 0 && runner->ready == runner->collected &&
           runner->staged_count - runner->collected >= (uint64_t)runner->limits.depth;
}

static void flush_starved(nvt_runner *runner)
{
    if (!end_segment(runner) || runner->has_starved)
        return;
    runner->has_starved = true;
    pthread_mutex_unlock(&runner->instance->lock);
    nvt_log(NVT_LOG_WARNING,
            "the encoder holds back %d frames or more, beyond what its settings call for; flushing it, which costs a "
            "key frame each time. Set lookahead higher, and report this",
            runner->limits.depth);
    pthread_mutex_lock(&runner->instance->lock);
}

void nvt_runner_feed(nvt_runner *runner)
{
    nvt_instance *instance = runner->instance;
    fetch_headers(runner);
    while (nvt_runner_running(runner)) {
        if (can_stage(runner))
            stage(runner);
        else if (runner->submitted < runner->staged_count)
            submit(runner);
        else if (instance->control.kind != NVT_CONTROL_NONE)
            control(runner);
        else if (instance->drain_after == 0)
            drain(runner);
        else if (is_starved(runner))
            flush_starved(runner);
        else
            pthread_cond_wait(&runner->work, &instance->lock);
    }
    /* Gives the caller its frames back, even if the collector never returns and the session cannot be closed. */
    while (runner->failure.status == NVT_OK && runner->submitted < runner->staged_count)
        submit(runner);
}
