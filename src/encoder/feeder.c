/* The thread that moves frames from the queue into the back end, and carries out controls between them. Each function
 * holds the lock but for its calls into the back end, and returns false once the lane is to stop. */
#include "encoder/lane.h"

#include "core/error.h"
#include "core/log.h"
#include "core/resolve.h"

static bool leave(nvt_lane *lane, nvt_status status, const nvt_error *error)
{
    return nvt_lane_leave(lane, &lane->feeder_calls, status < 0 ? error : NULL);
}

static bool fetch_headers(nvt_lane *lane)
{
    nvt_stream *stream = lane->stream;
    uint8_t data[NVT_MAX_HEADERS];
    size_t size = 0;
    nvt_parameter_sets sets;
    nvt_error error;
    nvt_lane_enter(lane, &lane->feeder_calls);
    nvt_status status = lane->shape.backend->headers(lane->seat.session, data, &size, &error);
    if (status == NVT_OK && !nvt_parameter_sets_find(stream->packing.codec, data, size, &sets))
        status = nvt_fail(&error, NVT_ERR_DEVICE, "the encoder gave incomplete parameter sets; update the driver");
    if (!leave(lane, status, &error) || status != NVT_OK)
        return false;
    if (!nvt_parameter_sets_equal(&sets, &stream->headers))
        lane->headers_from = lane->staged_count;
    stream->headers = sets;
    pthread_cond_broadcast(&stream->settled);
    return true;
}

static bool stage(nvt_lane *lane)
{
    nvt_stream *stream = lane->stream;
    uint64_t id = lane->staged_count++;
    nvt_entry *entry = &lane->staged[id % NVT_MAX_STAGED];
    nvt_stream_dequeue(stream, entry);
    entry->notes.flags |= stream->requested_flags;
    stream->requested_flags = 0;
    if (id == lane->segment_start) {
        entry->notes.flags = (entry->notes.flags | NVT_FRAME_IDR) & ~(unsigned)NVT_FRAME_REFRESH;
        nvt_timeline_begin(&stream->timeline, entry->notes.pts, entry->notes.duration, lane->shape.reorder);
    }
    nvt_timeline_add(&stream->timeline, entry->notes.pts);

    nvt_record *record = nvt_lane_record(lane, id);
    *record = (nvt_record){id, true, entry->notes, entry->sent_at, stream->hdr, stream->hdr_changed};
    nvt_side_data_ref(entry->notes.side_data);
    stream->hdr_changed = false;
    nvt_picture *picture = &lane->pictures[id % NVT_MAX_STAGED];
    *picture = (nvt_picture){.id = id,
                             .frame = entry->frame,
                             .fence = entry->fence,
                             .flags = entry->notes.flags & ~(unsigned)NVT_FRAME_HEADERS,
                             .side_data = entry->notes.side_data};

    nvt_error error;
    nvt_lane_enter(lane, &lane->feeder_calls);
    return leave(lane, lane->shape.backend->stage(lane->seat.session, picture, &error), &error);
}

static bool add_ready(nvt_lane *lane, int ready)
{
    lane->ready += (uint64_t)ready;
    if (ready > 0)
        pthread_cond_signal(&lane->collectable);
    return nvt_lane_running(lane);
}

static bool submit(nvt_lane *lane)
{
    size_t slot = lane->submitted % NVT_MAX_STAGED;
    int ready = 0;
    nvt_error error;
    nvt_lane_enter(lane, &lane->feeder_calls);
    nvt_status status = lane->shape.backend->submit(lane->seat.session, &lane->pictures[slot], &ready, &error);
    /* After a failure a copy may still be reading the frame, until the session is closed. */
    if (status == NVT_OK)
        nvt_entry_release(&lane->staged[slot]);
    leave(lane, status, &error);
    lane->submitted++;
    return add_ready(lane, status == NVT_OK ? ready : 0);
}

/* Empties the back end, and waits until every packet has been made. */
static bool end_segment(nvt_lane *lane)
{
    if (lane->segment_start == lane->staged_count)
        return true;
    int ready = 0;
    nvt_error error;
    nvt_lane_enter(lane, &lane->feeder_calls);
    nvt_status status = lane->shape.backend->drain(lane->seat.session, &ready, &error);
    if (status == NVT_OK && lane->ready + (uint64_t)ready != lane->submitted)
        status = nvt_fail(&error, NVT_ERR_CODEC, "the encoder did not give one packet for each frame; report this");
    if (!leave(lane, status, &error) || !add_ready(lane, ready))
        return false;
    while (lane->collected < lane->ready && nvt_lane_running(lane))
        pthread_cond_wait(&lane->work, &lane->stream->lock);
    lane->segment_start = lane->staged_count;
    /* A back end that starts each segment anew does so at the new rate, which may mean another level. */
    bool renew = lane->updated;
    lane->updated = false;
    return nvt_lane_running(lane) && (!renew || fetch_headers(lane));
}

static void drain(nvt_lane *lane)
{
    nvt_stream *stream = lane->stream;
    if (!end_segment(lane) || stream->drain_after != 0) /* a reset may have called it off */
        return;
    stream->drain_after = NVT_NO_DRAIN;
    stream->end_after = stream->packet_count;
    pthread_cond_signal(&stream->arrived);
    nvt_stream_signal(stream);
}

static nvt_status update(nvt_lane *lane, nvt_error *error)
{
    nvt_stream *stream = lane->stream;
    nvt_settings settings = stream->control.settings;
    nvt_card card = nvt_seat_card(&lane->seat);
    nvt_status status = lane->shape.backend->fit(&card, &settings, true, error);
    if (status != NVT_OK)
        return status;
    if (nvt_settings_reshaped(&stream->settings, &settings) && !end_segment(lane))
        return NVT_AGAIN;
    nvt_lane_enter(lane, &lane->feeder_calls);
    status = lane->shape.backend->update(lane->seat.session, &settings, error);
    if (status == NVT_OK && lane->seat.claim)
        nvt_claim_update(lane->seat.claim, &settings);
    if (!leave(lane, status == NVT_ERR_UNSUPPORTED ? NVT_OK : status, error))
        return NVT_AGAIN;
    if (status == NVT_OK && fetch_headers(lane))
        stream->settings = settings;
    lane->updated |= status == NVT_OK && lane->segment_start < lane->staged_count;
    return status;
}

static nvt_status invalidate(nvt_lane *lane, nvt_error *error)
{
    nvt_stream *stream = lane->stream;
    if (lane->segment_start == lane->staged_count)
        return NVT_OK; /* the next picture is an IDR anyway */
    uint64_t last = lane->staged_count - 1, first = last;
    if (stream->control.pts > nvt_lane_record(lane, last)->notes.pts)
        return nvt_fail(error, NVT_ERR_INVALID, "no frame with that PTS has been encoded yet; pass a packet's PTS");
    while (first > lane->segment_start && last - first < NVT_MAX_DEPTH &&
           nvt_lane_record(lane, first - 1)->notes.pts >= stream->control.pts)
        first--;
    nvt_lane_enter(lane, &lane->feeder_calls);
    nvt_status status = lane->shape.backend->invalidate(lane->seat.session, first, last, error);
    if (leave(lane, status == NVT_ERR_UNSUPPORTED ? NVT_OK : status, error) && status == NVT_AGAIN)
        stream->requested_flags |= NVT_FRAME_IDR;
    return status == NVT_AGAIN ? NVT_OK : status;
}

static void control(nvt_lane *lane)
{
    nvt_stream *stream = lane->stream;
    nvt_error result = {0};
    if (stream->control.kind == NVT_CONTROL_UPDATE)
        result.status = update(lane, &result);
    else if (stream->control.kind == NVT_CONTROL_INVALIDATE)
        result.status = invalidate(lane, &result);
    else if (end_segment(lane))
        lane->sent.size = 0;
    if (!nvt_lane_running(lane))
        return;
    stream->control.result = result;
    stream->control.kind = NVT_CONTROL_NONE;
    pthread_cond_broadcast(&stream->settled);
}

/* As many packets may wait as the back end and the queue hold frames. So a caller that receives all there is before
 * each send can block in send for ever without a deadlock. */
static bool can_stage(const nvt_lane *lane)
{
    const nvt_stream *stream = lane->stream;
    return stream->queue_count > 0 && stream->drain_after != 0 && stream->control.kind == NVT_CONTROL_NONE &&
           lane->staged_count - lane->submitted < NVT_MAX_STAGED &&
           lane->staged_count - lane->collected < (uint64_t)lane->shape.depth &&
           stream->packet_count < lane->shape.depth + stream->capacity;
}

/* The back end is full and has nothing to give: it waits for more pictures than it declared. */
static bool is_starved(const nvt_lane *lane)
{
    return lane->stream->queue_count > 0 && lane->ready == lane->collected &&
           lane->staged_count - lane->collected >= (uint64_t)lane->shape.depth;
}

static void flush_starved(nvt_lane *lane)
{
    if (!end_segment(lane) || lane->has_starved)
        return;
    lane->has_starved = true;
    pthread_mutex_unlock(&lane->stream->lock);
    nvt_log(NVT_LOG_WARNING,
            "the encoder holds back %d frames or more, beyond what its settings call for; flushing it, which costs a "
            "key frame each time. Set lookahead higher, and report this",
            lane->shape.depth);
    pthread_mutex_lock(&lane->stream->lock);
}

void nvt_lane_feed(nvt_lane *lane)
{
    nvt_stream *stream = lane->stream;
    fetch_headers(lane);
    while (nvt_lane_running(lane)) {
        if (can_stage(lane))
            stage(lane);
        else if (lane->submitted < lane->staged_count)
            submit(lane);
        else if (stream->control.kind != NVT_CONTROL_NONE)
            control(lane);
        else if (stream->drain_after == 0)
            drain(lane);
        else if (is_starved(lane))
            flush_starved(lane);
        else
            pthread_cond_wait(&lane->work, &stream->lock);
    }
    /* Gives the caller its frames back, even if the collector never returns and the session cannot be closed. */
    while (lane->failure.status == NVT_OK && lane->submitted < lane->staged_count)
        submit(lane);
}
