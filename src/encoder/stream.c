#include "encoder/stream.h"

#include "core/error.h"
#include "core/resolve.h"
#include "encoder/lane.h"

#include <stdlib.h>
#include <sys/eventfd.h>

void nvt_entry_release(nvt_entry *entry)
{
    nvt_frame_unref(&entry->frame);
    nvt_side_data_unref(&entry->notes.side_data);
}

static void destroy(nvt_stream *stream)
{
    for (int i = 0; stream->queue && i < stream->capacity; i++)
        nvt_fence_destroy(&stream->queue[i].fence);
    free(stream->queue);
    nvt_fence_destroy(&stream->spare_fence);
    nvt_pool_destroy(&stream->pool);
    nvt_context_unref(&stream->given_context);
    nvt_config_destroy(&stream->config);
    nvt_config_destroy(&stream->updated_config);
    nvt_cancel_destroy(&stream->stop);
    pthread_cond_t *conds[] = {&stream->room, &stream->arrived, &stream->settled, &stream->alarm};
    for (size_t i = 0; i < NVT_COUNT(conds); i++)
        pthread_cond_destroy(conds[i]);
    pthread_mutex_destroy(&stream->lock);
    pthread_mutex_destroy(&stream->control_lock);
    pthread_mutex_destroy(&stream->pool_lock);
    free(stream);
}

void nvt_stream_unref(nvt_stream *stream)
{
    pthread_mutex_lock(&stream->lock);
    bool last = --stream->refs == 0;
    pthread_mutex_unlock(&stream->lock);
    if (last)
        destroy(stream);
}

nvt_status nvt_stream_create(nvt_config *config, nvt_context *context, nvt_stream **out, nvt_error *err)
{
    nvt_stream *stream = config ? calloc(1, sizeof *stream) : NULL;
    if (!stream) {
        nvt_config_destroy(&config);
        return nvt_no_memory(err);
    }
    stream->refs = 1;
    stream->config = config;
    stream->given_context = nvt_context_ref(context);
    stream->wanted = *nvt_config_settings(config);
    stream->capacity = stream->wanted.queue;
    stream->hang_timeout = stream->wanted.hang_timeout;
    stream->fd = -1;
    stream->last_sent_pts = NVT_NO_PTS;
    stream->drain_after = stream->end_after = NVT_NO_DRAIN;
    pthread_cond_t *conds[] = {&stream->room, &stream->arrived, &stream->settled, &stream->alarm};
    for (size_t i = 0; i < NVT_COUNT(conds); i++)
        nvt_cond_init(conds[i]);
    pthread_mutex_init(&stream->lock, NULL);
    pthread_mutex_init(&stream->control_lock, NULL);
    pthread_mutex_init(&stream->pool_lock, NULL);

    nvt_status status = nvt_cancel_init(&stream->stop, err);
    if (status == NVT_OK)
        status = nvt_settings_resolve(&stream->wanted, err);
    if (status == NVT_OK && !(stream->queue = calloc((size_t)stream->capacity, sizeof *stream->queue)))
        status = nvt_no_memory(err);
    if (status != NVT_OK) {
        destroy(stream);
        return status;
    }
    *out = stream;
    return NVT_OK;
}

nvt_status nvt_stream_start(nvt_stream *stream, nvt_seat *seat, int fd, nvt_error *err)
{
    stream->packing = nvt_packing_of(&seat->settings);
    pthread_mutex_lock(&stream->lock);
    stream->fd = fd;
    nvt_status status = nvt_lane_start(stream, seat, err);
    if (status == NVT_OK)
        status = nvt_thread_start(&stream->supervisor, "nvt-supervisor", nvt_supervise, stream, err);
    stream->supervised = status == NVT_OK;
    stream->refs += stream->supervised;
    /* The feeder starts by fetching the parameter sets. */
    while (status == NVT_OK && stream->headers.size == 0 && stream->error.status == NVT_OK)
        pthread_cond_wait(&stream->settled, &stream->lock);
    if (status == NVT_OK && stream->error.status != NVT_OK)
        status = nvt_pass_error(err, &stream->error);
    pthread_mutex_unlock(&stream->lock);
    return status;
}

nvt_claim *nvt_stream_stop(nvt_stream **pointer)
{
    nvt_stream *stream = *pointer;
    if (!stream)
        return NULL;
    *pointer = NULL;
    int64_t deadline = nvt_deadline(stream->hang_timeout);
    nvt_cancel_set(&stream->stop);
    pthread_mutex_lock(&stream->lock);
    pthread_cond_signal(&stream->alarm);
    nvt_claim *claim = stream->lane ? nvt_lane_retire(stream, deadline, false) : NULL;
    while (stream->supervised && !stream->supervisor_done && nvt_cond_wait(&stream->settled, &stream->lock, deadline))
        continue;
    bool done = stream->supervisor_done;
    nvt_stream_drop_frames(stream);
    nvt_stream_drop_packets(stream);
    if (stream->fd_readable)
        eventfd_read(stream->fd, &(eventfd_t){0});
    stream->fd = -1;
    pthread_mutex_unlock(&stream->lock);
    if (stream->supervised && done)
        pthread_join(stream->supervisor, NULL);
    else if (stream->supervised)
        pthread_detach(stream->supervisor);
    nvt_stream_unref(stream);
    return claim;
}

void nvt_stream_signal(nvt_stream *stream)
{
    bool readable = stream->packets || stream->end_after == 0 || stream->error.status != NVT_OK || stream->cancelled ||
                    stream->room_to_report;
    if (stream->fd < 0 || readable == stream->fd_readable)
        return;
    stream->fd_readable = readable;
    if (readable)
        eventfd_write(stream->fd, 1);
    else
        eventfd_read(stream->fd, &(eventfd_t){0});
}

void nvt_stream_deliver(nvt_stream *stream, nvt_parcel *parcel)
{
    *(stream->packets ? &stream->last_packet->next : &stream->packets) = parcel;
    stream->last_packet = parcel;
    stream->packet_count++;
    pthread_cond_signal(&stream->arrived);
    nvt_stream_signal(stream);
}

void nvt_stream_drop_packets(nvt_stream *stream)
{
    while (stream->packets) {
        nvt_parcel *next = stream->packets->next;
        free(stream->packets);
        stream->packets = next;
    }
    stream->packet_count = 0;
    stream->end_after = NVT_NO_DRAIN;
}

void nvt_stream_dequeue(nvt_stream *stream, nvt_entry *entry)
{
    nvt_entry *oldest = &stream->queue[stream->queue_first];
    nvt_fence *spare = entry->fence;
    *entry = *oldest;
    *oldest = (nvt_entry){.fence = spare};
    stream->queue_first = (stream->queue_first + 1) % stream->capacity;
    stream->queue_count--;
    if (stream->drain_after > 0)
        stream->drain_after--;
    if (entry->notes.side_data && nvt_hdr_note(&stream->hdr, entry->notes.side_data))
        stream->hdr_changed = true;
    pthread_cond_signal(&stream->room);
    if (stream->send_refused) {
        stream->room_to_report = true;
        nvt_stream_signal(stream);
    }
}

void nvt_stream_drop_frames(nvt_stream *stream)
{
    stream->drain_after = NVT_NO_DRAIN;
    while (stream->queue_count > 0) {
        nvt_entry entry = {0};
        nvt_entry *slot = &stream->queue[stream->queue_first];
        nvt_stream_dequeue(stream, &entry);
        slot->fence = entry.fence;
        pthread_mutex_unlock(&stream->lock);
        nvt_entry_release(&entry);
        pthread_mutex_lock(&stream->lock);
    }
}

void nvt_stream_fail(nvt_stream *stream, const nvt_error *error)
{
    stream->error = *error;
    pthread_cond_broadcast(&stream->room);
    pthread_cond_broadcast(&stream->arrived);
    pthread_cond_broadcast(&stream->settled);
    nvt_stream_signal(stream);
    /* The caller may be waiting for these frames to come back to its pool. */
    nvt_stream_drop_frames(stream);
}
