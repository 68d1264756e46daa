#include "encoder/runner.h"

#include "backend/fit.h"
#include "core/error.h"
#include "core/log.h"
#include "core/resolve.h"

#include <stdio.h>
#include <stdlib.h>

bool nvt_runner_is_running_locked(const nvt_runner *runner)
{
    return !runner->stopping && runner->failure.status == NVT_OK;
}

static NVT_LOCKED void fail_locked(nvt_runner *runner, const nvt_error *failure)
{
    if (runner->failure.status == NVT_OK)
        runner->failure = *failure;
    pthread_cond_signal(&runner->instance->alarm);
    pthread_cond_signal(&runner->work);
    pthread_cond_signal(&runner->collectable);
}

/* A software encoder may take as long as it likes, but for its reads of CUDA frames. */
void nvt_runner_unlock_for_call(nvt_runner *runner)
{
    nvt_instance *instance = runner->instance;
    runner->calls++;
    if (instance->watchdog_asleep) {
        instance->watchdog_asleep = false;
        pthread_cond_signal(&instance->alarm);
    }
    nvt_instance_unlock(instance);
    if (runner->gpu)
        nvt_watch_set(NVT_IN_DRIVER);
}

bool nvt_runner_lock_after_call(nvt_runner *runner, nvt_status status, const nvt_error *error)
{
    nvt_watch_set(NVT_UNTIMED);
    nvt_instance_lock(runner->instance);
    runner->calls--;
    if (status < 0)
        fail_locked(runner, error);
    return nvt_runner_is_running_locked(runner);
}

/* The feeder. Its functions let go of the lock for their calls, and return false once the runner is to stop. */

static NVT_LOCKED bool fetch_headers_locked(nvt_runner *runner)
{
    nvt_instance *instance = runner->instance;
    uint8_t data[NVT_MAX_HEADERS];
    size_t size = 0;
    nvt_parameter_sets sets;
    nvt_error error;
    nvt_runner_unlock_for_call(runner);
    nvt_status status = runner->limits.backend->headers(runner->lease.session, data, &size, &error);
    if (status == NVT_OK && !nvt_parameter_sets_find(instance->packing.codec, data, size, &sets))
        status = nvt_fail(&error, NVT_ERR_DEVICE, "the encoder gave incomplete parameter sets; update the driver");
    if (!nvt_runner_lock_after_call(runner, status, &error) || status != NVT_OK)
        return false;
    if (!nvt_parameter_sets_equal(&sets, &instance->headers))
        runner->headers_from = runner->staged_count;
    instance->headers = sets;
    runner->has_headers = true;
    pthread_cond_broadcast(&instance->ready);
    return true;
}

static void lend(const nvt_runner *runner, nvt_staged *staged, nvt_frame *frame)
{
    staged->frame = staged->picture.frame = frame;
    if (!runner->gpu && frame->memory != NVT_MEMORY_CUDA) /* libavcodec may keep a reference to it */
        return;
    nvt_frame *stand_in = staged->picture.frame = &staged->stand_in;
    nvt_frame_init(stand_in, &frame->image, frame->memory, frame->release, frame->user);
    stand_in->color = frame->color;
    stand_in->cuda_context = frame->cuda_context;
    stand_in->cuda_stream = frame->cuda_stream;
    stand_in->complete = frame->complete;
    stand_in->internal = frame->internal;
}

/* Giving a surface back to NVDEC is a driver call. A caller's release function stops the clock by itself. */
static void release_frame(nvt_staged *staged)
{
    nvt_frame *frame = atomic_exchange(&staged->frame, NULL);
    nvt_watch_set(frame && frame->memory == NVT_MEMORY_CUDA ? NVT_IN_DRIVER : NVT_UNTIMED);
    nvt_frame_unref(&frame);
    nvt_watch_set(NVT_UNTIMED);
}

static NVT_LOCKED void stage_locked(nvt_runner *runner)
{
    nvt_instance *instance = runner->instance;
    uint64_t id = runner->staged_count++;
    nvt_staged *staged = &runner->staged[id % NVT_MAX_STAGED];
    nvt_queued_frame queued = {.fence = staged->fence};
    int gop_position = instance->gop_position;
    nvt_instance_dequeue_locked(instance, &queued);
    queued.props.flags |= instance->dropped_flags;
    instance->dropped_flags = 0;
    double buffer_held = 0;
    if (id == runner->segment_start) {
        buffer_held = nvt_vbv_model_begin(&instance->vbv, &instance->settings, queued.props.pts);
        queued.props.flags = (queued.props.flags | NVT_FRAME_IDR) & ~(unsigned)NVT_FRAME_REFRESH;
        nvt_dts_begin(&instance->dts_generator, queued.props.pts, queued.props.duration, runner->limits.reorder);
    }
    nvt_dts_add(&instance->dts_generator, queued.props.pts);

    *nvt_runner_inflight(runner, id) =
        (nvt_inflight){id, true, queued.props, queued.sent_at, instance->hdr, instance->hdr_changed, gop_position};
    nvt_added_bytes added = nvt_packet_added_bytes(&instance->packing, &queued.props, &instance->hdr,
                                                   instance->hdr_changed, instance->headers.size);
    instance->hdr_changed = false;
    staged->fence = queued.fence;
    staged->picture = (nvt_picture){.id = id,
                                    .pts = queued.props.pts,
                                    .fence = queued.frame->internal ? NULL : queued.fence,
                                    .flags = queued.props.flags & ~(unsigned)NVT_FRAME_HEADERS,
                                    .side_data = queued.props.side_data,
                                    .added = added,
                                    .buffer_held = buffer_held};
    lend(runner, staged, queued.frame);

    nvt_error error;
    nvt_runner_unlock_for_call(runner);
    nvt_runner_lock_after_call(runner, runner->limits.backend->stage(runner->lease.session, &staged->picture, &error),
                               &error);
}

static NVT_LOCKED bool add_ready_locked(nvt_runner *runner, int ready)
{
    runner->ready += (uint64_t)ready;
    if (ready > 0)
        pthread_cond_signal(&runner->collectable);
    return nvt_runner_is_running_locked(runner);
}

static NVT_LOCKED void submit_locked(nvt_runner *runner)
{
    nvt_staged *staged = &runner->staged[runner->submitted % NVT_MAX_STAGED];
    int ready = 0;
    nvt_error error;
    nvt_runner_unlock_for_call(runner);
    nvt_status status = runner->limits.backend->submit(runner->lease.session, &staged->picture, &ready, &error);
    /* After a failure a copy may still be reading the frame, until the session is closed. */
    if (status == NVT_OK)
        release_frame(staged);
    nvt_runner_lock_after_call(runner, status, &error);
    if (status == NVT_OK) {
        runner->submitted++;
        add_ready_locked(runner, ready);
    }
}

/* Empties the back end, and waits until every packet has been delivered. */
static NVT_LOCKED bool end_segment_locked(nvt_runner *runner, int64_t end)
{
    if (runner->segment_start < runner->staged_count) {
        uint64_t due = runner->submitted - runner->ready;
        int ready = 0;
        nvt_error error;
        nvt_runner_unlock_for_call(runner);
        nvt_status status = runner->limits.backend->drain(runner->lease.session, end, &ready, &error);
        if (status == NVT_OK && (uint64_t)ready != due)
            status = nvt_fail(&error, NVT_ERR_CODEC, "the encoder did not give one packet for each frame; report this");
        if (!nvt_runner_lock_after_call(runner, status, &error) || !add_ready_locked(runner, ready))
            return false;
    }
    while (runner->collected < runner->ready && nvt_runner_is_running_locked(runner))
        pthread_cond_wait(&runner->work, &runner->instance->lock);
    if (!nvt_runner_is_running_locked(runner))
        return false;
    runner->segment_start = runner->staged_count;
    runner->instance->gop_position = 0;
    /* A back end that starts each segment anew does so at the new rate, which may mean another level. */
    bool renew = runner->updated;
    runner->updated = false;
    return !renew || fetch_headers_locked(runner);
}

static NVT_LOCKED void drain_locked(nvt_runner *runner)
{
    nvt_instance *instance = runner->instance;
    if (!end_segment_locked(runner, instance->drain_end) || instance->drain_after != 0) /* a reset may call it off */
        return;
    instance->drain_after = NVT_NO_DRAIN;
    instance->end_after = instance->packet_count;
    instance->delivered_pts = NVT_NO_PTS;
    pthread_cond_signal(&instance->arrived);
    nvt_instance_signal_locked(instance);
}

static NVT_LOCKED void note_depth_locked(nvt_runner *runner)
{
    const nvt_session *session = runner->lease.session;
    if (session->depth > runner->greatest_depth)
        runner->greatest_depth = session->depth;
    runner->instance->counters.stats.delay = session->delay;
}

static NVT_LOCKED nvt_status update_locked(nvt_runner *runner, nvt_error *error)
{
    nvt_instance *instance = runner->instance;
    nvt_settings settings = instance->control.settings;
    nvt_card card = nvt_lease_card(&runner->lease);
    nvt_status status = nvt_backend_fit(runner->limits.backend, &card, &settings, true, error);
    if (status != NVT_OK)
        return status;
    if (nvt_settings_reshaped(&instance->settings, &settings) && !end_segment_locked(runner, NVT_NO_PTS))
        return NVT_AGAIN;
    nvt_runner_unlock_for_call(runner);
    status = runner->limits.backend->update(runner->lease.session, &settings, error);
    nvt_watch_set(NVT_UNTIMED);
    if (status == NVT_OK && runner->lease.claim)
        nvt_claim_update(runner->lease.claim, &settings);
    if (!nvt_runner_lock_after_call(runner, status == NVT_ERR_UNSUPPORTED ? NVT_OK : status, error))
        return NVT_AGAIN;
    note_depth_locked(runner);
    if (status == NVT_OK && fetch_headers_locked(runner))
        instance->settings = settings;
    runner->updated |= status == NVT_OK && runner->segment_start < runner->staged_count;
    return status;
}

static NVT_LOCKED nvt_status invalidate_locked(nvt_runner *runner, nvt_error *error)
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
    nvt_runner_unlock_for_call(runner);
    nvt_status status = runner->limits.backend->invalidate(runner->lease.session, first, last, error);
    if (nvt_runner_lock_after_call(runner, status == NVT_ERR_UNSUPPORTED ? NVT_OK : status, error) &&
        status == NVT_AGAIN)
        instance->requested_flags |= NVT_FRAME_IDR;
    return status == NVT_AGAIN ? NVT_OK : status;
}

static NVT_LOCKED void control_locked(nvt_runner *runner)
{
    nvt_instance *instance = runner->instance;
    nvt_error result = {0};
    if (instance->control.kind == NVT_CONTROL_UPDATE)
        result.status = update_locked(runner, &result);
    else if (instance->control.kind == NVT_CONTROL_INVALIDATE)
        result.status = invalidate_locked(runner, &result);
    else if (end_segment_locked(runner, NVT_NO_PTS))
        runner->packetizer.sent.size = 0;
    if (!nvt_runner_is_running_locked(runner))
        return;
    instance->control.result = result;
    instance->control.kind = NVT_CONTROL_NONE;
    pthread_cond_signal(&instance->answered);
}

/* As many packets may wait as the back end and the queue hold frames. So a caller that receives all there is before
 * each send can block in send for ever without a deadlock. */
static NVT_LOCKED bool can_stage_locked(const nvt_runner *runner)
{
    const nvt_instance *instance = runner->instance;
    return instance->queue_count > 0 && instance->drain_after != 0 && instance->control.kind == NVT_CONTROL_NONE &&
           runner->staged_count - runner->submitted < NVT_MAX_STAGED &&
           runner->staged_count - runner->collected < (uint64_t)runner->lease.session->depth &&
           instance->packet_count < runner->greatest_depth + instance->capacity;
}

/* The back end is full and has nothing to give: it waits for more pictures than it declared. */
static NVT_LOCKED bool is_starved_locked(const nvt_runner *runner)
{
    return runner->instance->queue_count > 0 && runner->ready == runner->collected &&
           runner->staged_count - runner->collected >= (uint64_t)runner->lease.session->depth;
}

static NVT_LOCKED void flush_starved_locked(nvt_runner *runner)
{
    if (!end_segment_locked(runner, NVT_NO_PTS) || runner->has_starved)
        return;
    runner->has_starved = true;
    nvt_instance_unlock(runner->instance);
    nvt_log(NVT_LOG_WARNING,
            "the encoder holds back %d frames or more, beyond what its settings call for; flushing it, which costs a "
            "key frame each time. Set lookahead higher, and report this",
            runner->lease.session->depth);
    nvt_instance_lock(runner->instance);
}

static NVT_LOCKED void feed_locked(nvt_runner *runner)
{
    nvt_instance *instance = runner->instance;
    fetch_headers_locked(runner);
    while (nvt_runner_is_running_locked(runner)) {
        if (can_stage_locked(runner))
            stage_locked(runner);
        else if (runner->submitted < runner->staged_count)
            submit_locked(runner);
        else if (instance->control.kind != NVT_CONTROL_NONE)
            control_locked(runner);
        else if (instance->drain_after == 0)
            drain_locked(runner);
        else if (is_starved_locked(runner))
            flush_starved_locked(runner);
        else
            pthread_cond_wait(&runner->work, &instance->lock);
    }
}

/* Start and end. */

static NVT_UNCHECKED_LOCKING void destroy(nvt_runner *runner)
{
    nvt_lease_leave(&runner->lease);
    for (size_t i = 0; i < NVT_COUNT(runner->inflight); i++)
        nvt_side_data_unref(&runner->inflight[i].props.side_data);
    for (uint64_t i = 0; i < runner->collected - runner->delivered; i++)
        free(runner->waiting[i].node);
    pthread_cond_destroy(&runner->work);
    pthread_cond_destroy(&runner->collectable);
    free(runner);
}

static void release_frames(nvt_runner *runner)
{
    for (int i = 0; i < NVT_MAX_STAGED; i++)
        release_frame(&runner->staged[i]);
}

/* Returns whether the collector is still to be joined. */
static NVT_LOCKED bool await_collector_locked(nvt_runner *runner)
{
    nvt_instance *instance = runner->instance;
    while (!runner->stopping || (!runner->collector_done && !runner->abandoned))
        pthread_cond_wait(&runner->work, &instance->lock);
    if (runner->abandoned) { /* the session may never close */
        nvt_instance_unlock(instance);
        release_frames(runner);
        nvt_instance_lock(instance);
    }
    while (!runner->collector_done)
        pthread_cond_wait(&runner->work, &instance->lock);
    bool join = runner->collector_joinable;
    runner->collector_joinable = false;
    return join;
}

static void *run_feeder(void *arg)
{
    nvt_runner *runner = arg;
    nvt_instance *instance = runner->instance;
    nvt_error error;
    nvt_watch_attach(&runner->feeder_watch);
    nvt_instance_lock(instance);
    bool paired = nvt_thread_start(&runner->collector, "nvt-collector", nvt_collector_run, runner, &error) == NVT_OK;
    runner->collector_joinable = paired;
    runner->collector_done = !paired;
    if (paired)
        feed_locked(runner);
    else
        fail_locked(runner, &error);
    bool join = await_collector_locked(runner);
    nvt_instance_unlock(instance);

    if (join)
        pthread_join(runner->collector, NULL);
    nvt_watch_set(runner->gpu ? NVT_IN_DRIVER : NVT_UNTIMED);
    nvt_lease_close(&runner->lease);
    release_frames(runner);
    nvt_watch_set(NVT_IN_DRIVER);
    for (int i = 0; i < NVT_MAX_STAGED; i++)
        nvt_fence_destroy(&runner->staged[i].fence);
    nvt_watch_set(NVT_UNTIMED);
    nvt_watch_attach(NULL);

    nvt_instance_lock(instance);
    runner->finished = true;
    bool abandoned = runner->abandoned;
    pthread_cond_broadcast(&instance->ended);
    nvt_instance_unlock(instance);
    if (abandoned)
        destroy(runner);
    nvt_instance_unref(instance);
    return NULL;
}

static NVT_LOCKED void describe_locked(nvt_instance *instance, const nvt_lease *lease)
{
    nvt_stats *stats = &instance->counters.stats;
    instance->settings = lease->settings;
    instance->backend = lease->session->backend;
    instance->ignores_refresh = lease->session->ignores_refresh;
    stats->backend = instance->backend->name;
    stats->gpu = lease->context ? nvt_context_gpu(lease->context)->index : -1;
    stats->max_held = instance->capacity + NVT_MAX_STAGED;
    stats->reorder = lease->session->reorder;
    if (lease->fallback.status != NVT_OK) {
        stats->fallbacks++;
        snprintf(stats->reason, sizeof stats->reason, "%.*s", (int)sizeof stats->reason - 1, lease->fallback.message);
    }
}

nvt_status nvt_runner_start_locked(nvt_instance *instance, const nvt_lease *lease, nvt_error *err)
{
    nvt_runner *runner = calloc(1, sizeof *runner);
    if (!runner)
        return nvt_no_memory(err);
    runner->instance = instance;
    runner->limits = *lease->session;
    runner->gpu = nvt_lease_card(lease).gpu;
    runner->feeder_watch.gpu = runner->collector_watch.gpu = runner->gpu ? runner->gpu->index : NVT_NO_GPU;
    nvt_cond_init(&runner->work);
    nvt_cond_init(&runner->collectable);
    nvt_status status = nvt_thread_start(&runner->feeder, "nvt-feeder", run_feeder, runner, err);
    if (status != NVT_OK) {
        destroy(runner);
        return status;
    }
    runner->lease = *lease;
    instance->refs++;
    instance->runner = runner;
    describe_locked(instance, lease);
    note_depth_locked(runner);
    return NVT_OK;
}

nvt_status nvt_runner_look(const nvt_runner *runner, const nvt_guard *guard, nvt_runner_silence *silence,
                           nvt_error *err)
{
    nvt_status status = nvt_guard_look(guard, &runner->collector_watch, &silence->collector, err);
    return status == NVT_OK ? nvt_guard_look(guard, &runner->feeder_watch, &silence->feeder, err) : status;
}

/* Gives the caller back the frames that a hung feeder holds. Any other feeder does that itself. */
static NVT_LOCKED void abandon_locked(nvt_runner *runner)
{
    nvt_instance *instance = runner->instance;
    nvt_frame *frames[NVT_MAX_STAGED] = {0};
    runner->abandoned = true;
    nvt_guard_abandon(&runner->collector_watch);
    bool in_driver = nvt_guard_abandon(&runner->feeder_watch);
    for (int i = 0; in_driver && i < NVT_MAX_STAGED; i++)
        frames[i] = atomic_exchange(&runner->staged[i].frame, NULL);
    pthread_cond_signal(&runner->work);
    pthread_detach(runner->feeder);
    if (runner->collector_joinable)
        pthread_detach(runner->collector);
    runner->collector_joinable = false;
    nvt_instance_unlock(instance);
    for (int i = 0; i < NVT_MAX_STAGED; i++)
        nvt_frame_unref(&frames[i]);
    nvt_instance_lock(instance);
}

nvt_claim *nvt_runner_retire_locked(nvt_instance *instance, const nvt_guard *guard)
{
    nvt_runner *runner = instance->runner;
    instance->runner = NULL;
    runner->stopping = true;
    if (instance->control.kind != NVT_CONTROL_NONE)
        instance->control.result.status = NVT_AGAIN;
    instance->control.kind = NVT_CONTROL_NONE;
    pthread_cond_signal(&runner->work);
    pthread_cond_signal(&runner->collectable);
    pthread_cond_signal(&instance->answered);
    nvt_runner_silence silence = {0};
    while (guard && !runner->finished &&
           (nvt_cond_wait(&instance->ended, &instance->lock, nvt_guard_next_look(guard)) || runner->finished ||
            nvt_runner_look(runner, guard, &silence, NULL) == NVT_OK))
        continue;
    if (!runner->finished) {
        abandon_locked(runner);
        return NULL;
    }
    nvt_instance_unlock(instance);
    pthread_join(runner->feeder, NULL);
    nvt_claim *claim = runner->lease.claim;
    runner->lease.claim = NULL;
    destroy(runner);
    nvt_instance_lock(instance);
    return claim;
}
