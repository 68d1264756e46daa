/* Frames in and packets out, on the caller's threads. */
#include "encoder/encoder.h"

#include "core/error.h"
#include "encoder/lane.h"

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

static nvt_status check_alive(const nvt_stream *stream, nvt_error *err)
{
    if (stream->cancelled)
        return cancelled(err);
    return stream->error.status == NVT_OK ? NVT_OK : nvt_pass_error(err, &stream->error);
}

static void wake_feeder(nvt_stream *stream)
{
    if (stream->lane)
        pthread_cond_signal(&stream->lane->work);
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

static nvt_status check_frame(const nvt_stream *stream, const nvt_frame *frame, nvt_error *err)
{
    bool bare_rgb = nvt_format_describe(frame->image.format)->rgb && frame->color.matrix == NVT_COLOR_UNSPECIFIED;
    if (bare_rgb && stream->settings.color_matrix == NVT_COLOR_UNSPECIFIED)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "the frame is RGB, but the stream names no matrix to convert it with; open "
                        "the encoder with its input-format, or with a color-matrix");
    nvt_status status = nvt_stream_check_flags(stream, frame->notes.flags, err);
    for (const nvt_side_data *entry = frame->notes.side_data; entry && status == NVT_OK; entry = entry->next)
        status = check_side_entry(&stream->settings, entry, err);
    return status;
}

static nvt_status settle_time(const nvt_stream *stream, nvt_frame_notes *notes, nvt_error *err)
{
    nvt_ratio rate = stream->settings.frame_rate, base = stream->settings.time_base;
    if (notes->pts == NVT_NO_PTS)
        notes->pts = stream->next_pts;
    if (notes->duration == 0) {
        int64_t ticks = av_rescale_q(1, (AVRational){rate.den, rate.num}, (AVRational){base.num, base.den});
        notes->duration = ticks > 0 ? ticks : 1;
    }
    if (notes->pts < -MAX_TIME || notes->pts > MAX_TIME || notes->duration < 0 || notes->duration > MAX_DURATION)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "PTS %" PRId64 " with duration %" PRId64 " is out of range; keep the PTS within "
                        "2^61 of zero, and the duration from 0 to 2^52",
                        notes->pts, notes->duration);
    if (notes->pts <= stream->last_sent_pts)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "PTS %" PRId64 " follows %" PRId64 "; send frames in display order, and drain "
                        "or reset before going back in time",
                        notes->pts, stream->last_sent_pts);
    return NVT_OK;
}

static nvt_status wait_for_room(nvt_stream *stream, int timeout_ms, nvt_error *err)
{
    int64_t deadline = deadline_in(timeout_ms);
    nvt_status status;
    for (bool waiting = true; (status = check_alive(stream, err)) == NVT_OK;) {
        if (stream->queue_count < stream->capacity || stream->settings.drop_oldest)
            return NVT_OK;
        if (!waiting) {
            stream->send_refused = true;
            return NVT_AGAIN;
        }
        waiting = nvt_cond_wait(&stream->room, &stream->lock, deadline);
    }
    return status;
}

/* Leaves in @p dropped the frame that had to make room, if one did. */
static void enqueue(nvt_stream *stream, nvt_frame *frame, const nvt_frame_notes *notes, int64_t sent_at,
                    nvt_entry *dropped)
{
    nvt_entry *slot = &stream->queue[(stream->queue_first + stream->queue_count) % stream->capacity];
    if (stream->queue_count == stream->capacity) {
        nvt_stream_dequeue(stream, dropped);
        slot->fence = dropped->fence;
        stream->requested_flags |= dropped->notes.flags;
        stream->tally.stats.dropped++;
    }
    nvt_fence *spare = slot->fence;
    *slot = (nvt_entry){nvt_frame_ref(frame), *notes, stream->spare_fence, sent_at};
    nvt_side_data_ref(notes->side_data);
    stream->spare_fence = spare;
    stream->queue_count++;
    stream->last_sent_pts = notes->pts;
    stream->next_pts = notes->pts + notes->duration;
    stream->tally.stats.frames++;
    wake_feeder(stream);
}

nvt_status nvt_encoder_send(nvt_encoder *encoder, nvt_frame *frame, int timeout_ms, nvt_error *err)
{
    nvt_status status;
    nvt_stream *stream = nvt_encoder_stream(encoder, &status, err);
    if (!stream || !frame)
        return stream ? nvt_null_argument(err) : status;
    nvt_frame_notes notes = frame->notes;
    nvt_entry dropped = {0};

    pthread_mutex_lock(&stream->lock);
    stream->send_refused = stream->room_to_report = false;
    nvt_stream_signal(stream);
    status = check_frame(stream, frame, err);
    if (status == NVT_OK)
        status = settle_time(stream, &notes, err);
    if (status == NVT_OK)
        status = wait_for_room(stream, timeout_ms, err);
    int64_t sent_at = nvt_now();
    if (status == NVT_OK && frame->memory == NVT_MEMORY_CUDA && !frame->complete) {
        pthread_mutex_unlock(&stream->lock);
        status = nvt_fence_mark(&stream->spare_fence, frame, err);
        pthread_mutex_lock(&stream->lock);
        if (status == NVT_OK)
            status = check_alive(stream, err);
    }
    if (status == NVT_OK)
        enqueue(stream, frame, &notes, sent_at, &dropped);
    pthread_mutex_unlock(&stream->lock);
    nvt_entry_release(&dropped);
    return status;
}

nvt_status nvt_encoder_drain(nvt_encoder *encoder, nvt_error *err)
{
    nvt_status status;
    nvt_stream *stream = nvt_encoder_stream(encoder, &status, err);
    if (!stream)
        return status;
    pthread_mutex_lock(&stream->lock);
    status = check_alive(stream, err);
    if (status == NVT_OK && stream->draining)
        status = NVT_AGAIN;
    if (status == NVT_OK) {
        stream->draining = true;
        stream->drain_after = stream->queue_count;
        stream->last_sent_pts = NVT_NO_PTS;
        wake_feeder(stream);
    }
    pthread_mutex_unlock(&stream->lock);
    return status;
}

static nvt_status take_next(nvt_stream *stream, const nvt_packet **packet, nvt_error *err)
{
    if (stream->cancelled)
        return cancelled(err);
    if (stream->end_after == 0) {
        stream->end_after = NVT_NO_DRAIN;
        stream->draining = false;
        return NVT_END;
    }
    if (!stream->packets)
        return stream->error.status == NVT_OK ? NVT_AGAIN : nvt_pass_error(err, &stream->error);
    *packet = &stream->packets->packet;
    stream->packets = stream->packets->next;
    stream->packet_count--;
    if (stream->end_after > 0)
        stream->end_after--;
    if (stream->queue_count > 0)
        wake_feeder(stream);
    return NVT_OK;
}

nvt_status nvt_encoder_receive(nvt_encoder *encoder, const nvt_packet **packet, int timeout_ms, nvt_error *err)
{
    if (!packet)
        return nvt_null_argument(err);
    *packet = NULL;
    nvt_status status;
    nvt_stream *stream = nvt_encoder_stream(encoder, &status, err);
    if (!stream)
        return status;
    int64_t deadline = deadline_in(timeout_ms);
    pthread_mutex_lock(&stream->lock);
    for (bool waiting = true; (status = take_next(stream, packet, err)) == NVT_AGAIN && waiting;)
        waiting = nvt_cond_wait(&stream->arrived, &stream->lock, deadline);
    nvt_stream_signal(stream);
    pthread_mutex_unlock(&stream->lock);
    return status;
}
