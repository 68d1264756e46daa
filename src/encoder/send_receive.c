/* Frames in and packets out, on the caller's threads. */
#include "encoder/encoder.h"

#include "core/error.h"
#include "encoder/internal.h"
#include "encoder/runner.h"

#include <libavutil/mathematics.h>

#include <inttypes.h>

/* Leaves room for the arithmetic on timestamps. */
#define MAX_TIME (INT64_C(1) << 61)
#define MAX_DURATION (INT64_C(1) << 52)

static int64_t deadline_in(int timeout_ms)
{
    return timeout_ms == 0 ? 0 : nvt_deadline(timeout_ms / 1000.0);
}

static nvt_status cancelled(nvt_error *err)
{
    return nvt_fail(err, NVT_ERR_CANCELLED, "the encoder was cancelled; reset or close it");
}

static NVT_LOCKED nvt_status check_alive_locked(const nvt_instance *instance, nvt_error *err)
{
    if (instance->cancelled)
        return cancelled(err);
    if (instance->error.status != NVT_OK)
        return nvt_pass_error(err, &instance->error);
    return instance->replay_due ? NVT_REPLAY : NVT_OK;
}

static NVT_LOCKED void wake_feeder_locked(nvt_instance *instance)
{
    if (instance->runner)
        pthread_cond_signal(&instance->runner->work);
}

static nvt_status check_side_entry(const nvt_settings *settings, const nvt_side_data *entry, nvt_error *err)
{
    if (entry->type == NVT_SIDE_USER_SEI && settings->codec == NVT_AV1)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED, "AV1 has no SEI; leave the user data out, or use h264 or hevc");
    if ((entry->type == NVT_SIDE_REGIONS || entry->type == NVT_SIDE_QP_MAP) && !settings->qp_map)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED, "the frame has regions or a QP map; open the encoder with qp-map=on");
    int columns = (settings->size.width + 15) / 16, rows = (settings->size.height + 15) / 16;
    if (entry->type == NVT_SIDE_QP_MAP && entry->size != (size_t)columns * (size_t)rows)
        return nvt_fail(err, NVT_ERR_INVALID, "the QP map has %zu values; give %d rows of %d", entry->size, rows,
                        columns);
    if (entry->type != NVT_SIDE_LTR_MARK && entry->type != NVT_SIDE_LTR_USE)
        return NVT_OK;
    if (settings->ltr_frames == 0)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                        "the frame names a long-term reference; open the encoder with ltr-frames");
    uint32_t value = *(const uint32_t *)entry->data;
    if (entry->type == NVT_SIDE_LTR_MARK ? value >= (uint32_t)settings->ltr_frames
                                         : value == 0 || value >> settings->ltr_frames)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "the frame names a long-term reference that is not among the %d of "
                        "ltr-frames; count them from 0",
                        settings->ltr_frames);
    return NVT_OK;
}

static NVT_LOCKED nvt_status check_frame_locked(const nvt_instance *instance, const nvt_frame *frame, nvt_error *err)
{
    bool bare_rgb = nvt_format_describe(frame->image.format)->rgb && frame->color.matrix == NVT_COLOR_UNSPECIFIED;
    if (bare_rgb && instance->settings.color_matrix == NVT_COLOR_UNSPECIFIED)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "the frame is RGB, but the stream names no matrix to convert it with; open "
                        "the encoder with its input-format, or with a color-matrix");
    nvt_status status = nvt_instance_check_flags_locked(instance, frame->props.flags, err);
    for (const nvt_side_data *entry = frame->props.side_data; entry && status == NVT_OK; entry = entry->next)
        status = check_side_entry(&instance->settings, entry, err);
    return status;
}

static NVT_LOCKED nvt_status resolve_time_locked(const nvt_instance *instance, nvt_frame_props *props, nvt_error *err)
{
    nvt_ratio rate = instance->settings.frame_rate, base = instance->settings.time_base;
    if (props->pts == NVT_NO_PTS)
        props->pts = instance->next_pts;
    if (props->duration == 0) {
        int64_t ticks = av_rescale_q(1, (AVRational){rate.den, rate.num}, (AVRational){base.num, base.den});
        props->duration = ticks > 0 ? ticks : 1;
    }
    if (props->pts < -MAX_TIME || props->pts > MAX_TIME || props->duration < 0 || props->duration > MAX_DURATION)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "PTS %" PRId64 " with duration %" PRId64 " is out of range; keep the PTS within "
                        "2^61 of zero, and the duration from 0 to 2^52",
                        props->pts, props->duration);
    if (props->pts <= instance->last_sent_pts)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "PTS %" PRId64 " follows %" PRId64 "; send frames in display order, and drain "
                        "or reset before going back in time",
                        props->pts, instance->last_sent_pts);
    return NVT_OK;
}

static NVT_LOCKED nvt_status wait_for_room_locked(nvt_instance *instance, int timeout_ms, nvt_error *err)
{
    int64_t deadline = deadline_in(timeout_ms);
    nvt_status status;
    for (bool waiting = true; (status = check_alive_locked(instance, err)) == NVT_OK;) {
        if (instance->queue_count < instance->capacity || instance->settings.drop_oldest)
            return NVT_OK;
        if (!waiting) {
            instance->send_refused = true;
            return NVT_AGAIN;
        }
        waiting = nvt_cond_wait(&instance->room, &instance->lock, deadline);
    }
    return status;
}

/* Leaves in @p dropped the frame that had to make room, if one did. */
static NVT_LOCKED void enqueue_locked(nvt_instance *instance, nvt_frame *frame, const nvt_frame_props *props,
                                      int64_t sent_at, nvt_queued_frame *dropped)
{
    nvt_queued_frame *slot = &instance->queue[(instance->queue_first + instance->queue_count) % instance->capacity];
    if (instance->queue_count == instance->capacity) {
        nvt_instance_dequeue_locked(instance, dropped);
        slot->fence = dropped->fence;
        instance->dropped_flags |= dropped->props.flags;
        instance->forces_gop = true;
        instance->counters.stats.dropped++;
    }
    nvt_fence *spare = slot->fence;
    *slot = (nvt_queued_frame){nvt_frame_ref(frame), *props, instance->spare_fence, sent_at};
    nvt_side_data_ref(props->side_data);
    instance->spare_fence = spare;
    instance->queue_count++;
    instance->last_sent_pts = props->pts;
    instance->next_pts = props->pts + props->duration;
    instance->counters.stats.frames++;
    wake_feeder_locked(instance);
}

nvt_status nvt_encoder_send(nvt_encoder *encoder, nvt_frame *frame, int timeout_ms, nvt_error *err)
{
    nvt_status status;
    nvt_instance *instance = nvt_encoder_instance(encoder, &status, err);
    if (!instance || !frame)
        return instance ? nvt_null_argument(err) : status;
    nvt_frame_props props = frame->props;
    nvt_queued_frame dropped = {0};

    nvt_instance_lock(instance);
    instance->send_refused = instance->room_to_report = false;
    nvt_instance_signal_locked(instance);
    status = check_frame_locked(instance, frame, err);
    if (status == NVT_OK)
        status = resolve_time_locked(instance, &props, err);
    if (status == NVT_OK)
        status = wait_for_room_locked(instance, timeout_ms, err);
    int64_t sent_at = nvt_now();
    /* On this thread, since a stream's handle may mean another stream on ours. A job's frames are left to the feeder.
     */
    if (status == NVT_OK && frame->memory == NVT_MEMORY_CUDA && !frame->internal) {
        nvt_instance_unlock(instance);
        status = nvt_fence_mark(&instance->spare_fence, frame, err);
        nvt_instance_lock(instance);
        if (status == NVT_OK)
            status = check_alive_locked(instance, err);
    }
    if (status == NVT_OK)
        enqueue_locked(instance, frame, &props, sent_at, &dropped);
    nvt_instance_unlock(instance);
    nvt_queued_frame_release(&dropped);
    return status;
}

nvt_status nvt_encoder_drain(nvt_encoder *encoder, nvt_error *err)
{
    return nvt_encoder_drain_until(encoder, NVT_NO_PTS, err);
}

nvt_status nvt_encoder_drain_until(nvt_encoder *encoder, int64_t end, nvt_error *err)
{
    nvt_status status;
    nvt_instance *instance = nvt_encoder_instance(encoder, &status, err);
    if (!instance)
        return status;
    nvt_instance_lock(instance);
    status = check_alive_locked(instance, err);
    if (status == NVT_OK && instance->draining)
        status = NVT_AGAIN;
    if (status == NVT_OK) {
        instance->draining = true;
        instance->drain_after = instance->queue_count;
        instance->drain_end = end;
        instance->last_sent_pts = NVT_NO_PTS;
        wake_feeder_locked(instance);
    }
    nvt_instance_unlock(instance);
    return status;
}

static NVT_LOCKED nvt_status take_next_locked(nvt_instance *instance, const nvt_packet **packet, nvt_error *err)
{
    if (instance->cancelled)
        return cancelled(err);
    if (instance->end_after == 0) {
        instance->end_after = NVT_NO_DRAIN;
        instance->draining = false;
        return NVT_END;
    }
    if (!instance->packets) {
        nvt_status status = check_alive_locked(instance, err);
        return status == NVT_OK ? NVT_AGAIN : status;
    }
    *packet = &instance->packets->packet;
    instance->packets = instance->packets->next;
    instance->packet_count--;
    if (instance->end_after > 0)
        instance->end_after--;
    if (instance->queue_count > 0)
        wake_feeder_locked(instance);
    return NVT_OK;
}

nvt_status nvt_encoder_receive(nvt_encoder *encoder, const nvt_packet **packet, int timeout_ms, nvt_error *err)
{
    if (!packet)
        return nvt_null_argument(err);
    *packet = NULL;
    nvt_status status;
    nvt_instance *instance = nvt_encoder_instance(encoder, &status, err);
    if (!instance)
        return status;
    int64_t deadline = deadline_in(timeout_ms);
    nvt_instance_lock(instance);
    for (bool waiting = true; (status = take_next_locked(instance, packet, err)) == NVT_AGAIN && waiting;)
        waiting = nvt_cond_wait(&instance->arrived, &instance->lock, deadline);
    nvt_instance_signal_locked(instance);
    nvt_instance_unlock(instance);
    return status;
}

nvt_status nvt_encoder_resume(nvt_encoder *encoder, nvt_resumption *resumption, nvt_error *err)
{
    nvt_instance *instance = encoder->instance;
    nvt_instance_lock(instance);
    nvt_status status = nvt_instance_await_runner_locked(instance, err);
    *resumption = (nvt_resumption){instance->delivered_pts, instance->replay_cause};
    instance->replay_due = false;
    nvt_instance_signal_locked(instance);
    nvt_instance_unlock(instance);
    return status;
}
