/* The thread that turns the back end's outputs into packets. */
#include "encoder/lane.h"

#include "core/error.h"

#include <stdlib.h>

enum { MEASURE_EVERY_US = 1000000 };

typedef struct collection {
    nvt_lane *lane;
    nvt_record *record;
    nvt_parcel *parcel;
    nvt_error error;
} collection;

/* Finds the output's record, and the parameter sets that the back end has said a key frame will use. */
static nvt_record *look_up(nvt_lane *lane, const nvt_output *output, nvt_parameter_sets *sets)
{
    pthread_mutex_lock(&lane->stream->lock);
    nvt_record *record = nvt_lane_record(lane, output->id);
    bool known = record->pending && record->id == output->id;
    bool renewed = lane->sent.size == 0 || (output->key && output->id >= lane->headers_from);
    const nvt_parameter_sets *from = renewed ? &lane->stream->headers : &lane->sent;
    memcpy(sets->data, from->data, sets->size = from->size);
    pthread_mutex_unlock(&lane->stream->lock);
    return known ? record : NULL;
}

/* Whether a receiver can join here. Under intra refresh there may never be another key frame. */
static bool is_entry_point(nvt_lane *lane, const nvt_output *output, const nvt_record *record)
{
    int period = lane->stream->packing.refresh_period;
    bool wave =
        record->notes.flags & NVT_FRAME_REFRESH || (period > 0 && output->id - lane->wave_start >= (uint64_t)period);
    if (output->key || wave)
        lane->wave_start = output->id;
    return output->key || wave;
}

static void take(void *user, const nvt_output *output)
{
    collection *job = user;
    nvt_lane *lane = job->lane;
    const nvt_packing *packing = &lane->stream->packing;
    nvt_parameter_sets sets;
    const nvt_record *record = job->record = look_up(lane, output, &sets);
    if (!record || output->size == 0) {
        nvt_set_error(&job->error, NVT_ERR_DEVICE, "the encoder gave %s; update the driver",
                      record ? "an empty picture" : "a picture that it was not sent");
        return;
    }
    bool own = nvt_parameter_sets_find(packing->codec, output->data, output->size, &sets);
    bool changed = !nvt_parameter_sets_equal(&sets, &lane->sent);
    if (changed)
        lane->sent = sets;
    bool due = packing->headers == NVT_HEADERS_REPEAT ? is_entry_point(lane, output, record) || changed
                                                      : packing->headers == NVT_HEADERS_FIRST && changed;
    job->parcel = nvt_parcel_build(&(nvt_packet_parts){.packing = packing,
                                                       .data = output->data,
                                                       .size = output->size,
                                                       .sets = &sets,
                                                       .drop_own_sets = own,
                                                       .with_sets = due || record->notes.flags & NVT_FRAME_HEADERS,
                                                       .announce_sets = changed,
                                                       .hdr = output->key || record->hdr_changed ? &record->hdr : NULL,
                                                       .side_data = record->notes.side_data});
    if (!job->parcel) {
        job->error.status = nvt_no_memory(&job->error);
        return;
    }
    nvt_packet *packet = &job->parcel->packet;
    packet->pts = record->notes.pts;
    packet->duration = record->notes.duration;
    packet->opaque = record->notes.opaque;
    packet->flags = output->key ? NVT_PACKET_KEY : 0;
    packet->type = output->type;
    packet->qp = output->qp;
    packet->temporal_layer = output->temporal_layer;
}

static void deliver(nvt_lane *lane, nvt_record *record, nvt_parcel *parcel, int64_t now)
{
    nvt_stream *stream = lane->stream;
    parcel->packet.dts = nvt_timeline_take(&stream->timeline);
    parcel->packet.width = stream->settings.size.width;
    parcel->packet.height = stream->settings.size.height;
    record->pending = false;
    nvt_side_data_unref(&record->notes.side_data);
    lane->collected++;
    nvt_tally_packet(&stream->tally, &parcel->packet, now - record->sent_at);
    nvt_stream_deliver(stream, parcel);
    if (stream->queue_count > 0 || lane->collected == lane->ready)
        pthread_cond_signal(&lane->work);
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

void nvt_lane_collect(nvt_lane *lane)
{
    meter engine = {.since = nvt_now()};
    while (nvt_lane_running(lane)) {
        if (lane->collected == lane->ready) {
            pthread_cond_wait(&lane->collectable, &lane->stream->lock);
            continue;
        }
        collection job = {.lane = lane};
        nvt_lane_enter(lane, &lane->collector_calls);
        int64_t start = nvt_now();
        nvt_status status = lane->shape.backend->collect(lane->seat.session, take, &job, &job.error);
        int64_t end = nvt_now();
        measure(&engine, lane->seat.claim, start, end);
        if (nvt_lane_leave(lane, &lane->collector_calls, status == NVT_OK && job.parcel ? NULL : &job.error) &&
            job.parcel)
            deliver(lane, job.record, job.parcel, end);
        else
            free(job.parcel);
    }
}
