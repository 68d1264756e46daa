#include "transcode/common/packet_queue.h"

#include <stdlib.h>
#include <string.h>

enum { LIMIT = 256 << 20, OVERHEAD = 512 /* of a packet's structs, so that empty ones count too */ };

static bool make_room(nvt_packet_queue *b)
{
    if (b->first + b->count < b->capacity)
        return true;
    if (b->first > b->count) {
        memmove(b->room, b->room + b->first, b->count * sizeof *b->room);
        b->first = 0;
        return true;
    }
    size_t capacity = 2 * b->capacity + 64;
    nvt_packet_queue_entry *room = realloc(b->room, capacity * sizeof *room);
    if (!room)
        return false;
    b->room = room;
    b->capacity = capacity;
    return true;
}

bool nvt_packet_queue_add(nvt_packet_queue *queue, AVPacket *packet)
{
    AVPacket *kept = make_room(queue) ? av_packet_alloc() : NULL;
    if (!kept) {
        av_packet_unref(packet);
        return false;
    }
    av_packet_move_ref(kept, packet);
    *nvt_packet_queue_at(queue, queue->count++) = (nvt_packet_queue_entry){kept, AV_NOPTS_VALUE};
    queue->bytes += (size_t)kept->size + OVERHEAD;
    return true;
}

static void release(nvt_packet_queue *queue, nvt_packet_queue_entry *entry)
{
    queue->bytes -= (size_t)entry->packet->size + OVERHEAD;
    av_packet_free(&entry->packet);
}

void nvt_packet_queue_take(nvt_packet_queue *queue, AVPacket *packet)
{
    av_packet_move_ref(packet, nvt_packet_queue_at(queue, 0)->packet);
    queue->bytes -= (size_t)packet->size;
    nvt_packet_queue_drop(queue, 1);
}

void nvt_packet_queue_drop(nvt_packet_queue *queue, size_t count)
{
    for (size_t i = 0; i < count; i++)
        release(queue, nvt_packet_queue_at(queue, i));
    queue->first += count;
    queue->count -= count;
}

size_t nvt_packet_queue_sift(nvt_packet_queue *queue, size_t count, bool (*wanted)(void *user, const AVPacket *),
                             void *user)
{
    size_t gone = count;
    for (size_t i = count; i-- > 0;) {
        nvt_packet_queue_entry *entry = nvt_packet_queue_at(queue, i);
        if (wanted(user, entry->packet))
            *nvt_packet_queue_at(queue, --gone) = *entry;
        else
            release(queue, entry);
    }
    queue->first += gone;
    queue->count -= gone;
    return gone;
}

bool nvt_packet_queue_full(const nvt_packet_queue *queue)
{
    return queue->bytes >= LIMIT;
}

void nvt_packet_queue_free(nvt_packet_queue *queue)
{
    nvt_packet_queue_drop(queue, queue->count);
    free(queue->room);
    *queue = (nvt_packet_queue){0};
}
