/* A lane's start and end. */
#include "encoder/lane.h"

#include "core/error.h"

#include <stdio.h>
#include <stdlib.h>

void nvt_lane_fail(nvt_lane *lane, const nvt_error *failure)
{
    if (lane->failure.status == NVT_OK)
        lane->failure = *failure;
    pthread_cond_signal(&lane->stream->alarm);
    pthread_cond_signal(&lane->work);
    pthread_cond_signal(&lane->collectable);
}

void nvt_lane_enter(nvt_lane *lane, nvt_call_count *calls)
{
    nvt_stream *stream = lane->stream;
    ++*calls;
    if (stream->supervisor_asleep) {
        stream->supervisor_asleep = false;
        pthread_cond_signal(&stream->alarm);
    }
    pthread_mutex_unlock(&stream->lock);
}

bool nvt_lane_leave(nvt_lane *lane, nvt_call_count *calls, const nvt_error *failure)
{
    pthread_mutex_lock(&lane->stream->lock);
    ++*calls;
    if (failure)
        nvt_lane_fail(lane, failure);
    return nvt_lane_running(lane);
}

static void destroy(nvt_lane *lane)
{
    nvt_seat_leave(&lane->seat);
    for (size_t i = 0; i < NVT_COUNT(lane->records); i++)
        nvt_side_data_unref(&lane->records[i].notes.side_data);
    pthread_cond_destroy(&lane->work);
    pthread_cond_destroy(&lane->collectable);
    free(lane);
}

static void *run_collector(void *arg)
{
    nvt_lane *lane = arg;
    pthread_mutex_lock(&lane->stream->lock);
    nvt_lane_collect(lane);
    lane->collector_done = true;
    pthread_cond_signal(&lane->work);
    pthread_mutex_unlock(&lane->stream->lock);
    return NULL;
}

/* The feeder also closes the session, since that too may hang. */
static void *run_feeder(void *arg)
{
    nvt_lane *lane = arg;
    nvt_stream *stream = lane->stream;
    nvt_error error;
    bool paired = nvt_thread_start(&lane->collector, "nvt-collector", run_collector, lane, &error) == NVT_OK;
    pthread_mutex_lock(&stream->lock);
    lane->collector_joinable = paired;
    if (paired)
        nvt_lane_feed(lane);
    else
        nvt_lane_fail(lane, &error);
    while (!lane->stopping || (paired && !lane->collector_done))
        pthread_cond_wait(&lane->work, &stream->lock);
    bool join = lane->collector_joinable;
    lane->collector_joinable = false;
    pthread_mutex_unlock(&stream->lock);

    if (join)
        pthread_join(lane->collector, NULL);
    nvt_seat_close(&lane->seat);
    for (int i = 0; i < NVT_MAX_STAGED; i++) {
        nvt_entry_release(&lane->staged[i]);
        nvt_fence_destroy(&lane->staged[i].fence);
    }

    pthread_mutex_lock(&stream->lock);
    lane->finished = true;
    bool abandoned = lane->abandoned;
    pthread_cond_broadcast(&stream->settled);
    pthread_mutex_unlock(&stream->lock);
    if (abandoned)
        destroy(lane);
    nvt_stream_unref(stream);
    return NULL;
}

static void describe(nvt_stream *stream, const nvt_seat *seat)
{
    nvt_stats *stats = &stream->tally.stats;
    stream->settings = seat->settings;
    stream->backend = seat->session->backend;
    stream->ignores_refresh = seat->session->ignores_refresh;
    stats->backend = stream->backend->name;
    stats->gpu = seat->context ? nvt_context_gpu(seat->context)->index : -1;
    stats->max_held = stream->capacity + NVT_MAX_STAGED;
    stats->delay = seat->session->delay;
    stats->reorder = seat->session->reorder;
    if (seat->fallback.status != NVT_OK) {
        stats->fallbacks++;
        snprintf(stats->reason, sizeof stats->reason, "%.*s", (int)sizeof stats->reason - 1, seat->fallback.message);
    }
}

nvt_status nvt_lane_start(nvt_stream *stream, nvt_seat *seat, nvt_error *err)
{
    nvt_lane *lane = calloc(1, sizeof *lane);
    if (!lane) {
        nvt_seat_leave(seat);
        return nvt_no_memory(err);
    }
    lane->stream = stream;
    lane->seat = *seat;
    lane->shape = *seat->session;
    nvt_cond_init(&lane->work);
    nvt_cond_init(&lane->collectable);
    nvt_status status = nvt_thread_start(&lane->feeder, "nvt-feeder", run_feeder, lane, err);
    if (status != NVT_OK) {
        destroy(lane);
        return status;
    }
    stream->refs++;
    stream->lane = lane;
    describe(stream, seat);
    return NVT_OK;
}

static void report_lost(nvt_lane *lane)
{
    uint64_t first = lane->staged_count > NVT_COUNT(lane->records) ? lane->staged_count - NVT_COUNT(lane->records) : 0;
    for (uint64_t id = first; id < lane->staged_count; id++) {
        const nvt_record *record = nvt_lane_record(lane, id);
        if (!record->pending)
            continue;
        lane->stream->tally.stats.lost++;
        nvt_parcel *parcel = nvt_parcel_empty();
        if (!parcel)
            continue;
        parcel->packet.pts = parcel->packet.dts = record->notes.pts;
        parcel->packet.duration = record->notes.duration;
        parcel->packet.opaque = record->notes.opaque;
        parcel->packet.flags = NVT_PACKET_LOST;
        nvt_stream_deliver(lane->stream, parcel);
    }
}

nvt_claim *nvt_lane_retire(nvt_stream *stream, int64_t deadline, bool with_lost)
{
    nvt_lane *lane = stream->lane;
    stream->lane = NULL;
    lane->stopping = true;
    if (stream->control.kind != NVT_CONTROL_NONE)
        stream->control.result.status = NVT_AGAIN;
    stream->control.kind = NVT_CONTROL_NONE;
    pthread_cond_signal(&lane->work);
    pthread_cond_signal(&lane->collectable);
    pthread_cond_broadcast(&stream->settled);
    if (with_lost)
        report_lost(lane);
    while (!lane->finished && nvt_cond_wait(&stream->settled, &stream->lock, deadline))
        continue;
    if (!lane->finished) {
        lane->abandoned = true;
        pthread_detach(lane->feeder);
        if (lane->collector_joinable) /* a feeder that hangs would never free it */
            pthread_detach(lane->collector);
        lane->collector_joinable = false;
        return NULL;
    }
    pthread_mutex_unlock(&stream->lock);
    pthread_join(lane->feeder, NULL);
    nvt_claim *claim = lane->seat.claim;
    lane->seat.claim = NULL;
    destroy(lane);
    pthread_mutex_lock(&stream->lock);
    return claim;
}
