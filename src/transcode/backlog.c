#include "transcode/backlog.h"

#include <stdlib.h>
#include <string.h>

enum { LIMIT = 256 << 20, OVERHEAD = 512 /* of a packet's structs, so that empty ones count too */ };

static bool make_room(nvt_backlog *b)
{
    if (b->first + b->count < b->capacity)
        return true;
    if (b->first > b->count) {
        memmove(b->room, b->room + b->first, b->count * sizeof *b->room);
        b->first = 0;
        return true;
    }
    size_t capacity = 2 * b->capacity + 64;
    nvt_backlog_entry *room = realloc(b->room, capacity * sizeof *room);
    if (!room)
        return false;
    b->room = room;
    b->capacity = capacity;
    return true;
}

bool nvt_backlog_add(nvt_backlog *backlog, AVPacket *packet)
{
    AVPacket *kept = make_room(backlog) ? av_packet_alloc() : NULL;
    if (!kept) {
        av_packet_unref(packet);
        return false;
    }
    av_packet_move_ref(kept, packet);
    *nvt_backlog_at(backlog, backlog->count++) = (nvt_backlog_entry){kept, AV_NOPTS_VALUE};
    backlog->bytes += (size_t)kept->size + OVERHEAD;
    return true;
}

static void release(nvt_backlog *backlog, nvt_backlog_entry *entry)
{
    backlog->bytes -= (size_t)entry->packet->size + OVERHEAD;
    av_packet_free(&entry->packet);
}

void nvt_backlog_take(nvt_backlog *backlog, AVPacket *packet)
{
    av_packet_move_ref(packet, nvt_backlog_at(backlog, 0)->packet);
    backlog->bytes -= (size_t)packet->size;
    nvt_backlog_drop(backlog, 1);
}

void nvt_backlog_drop(nvt_backlog *backlog, size_t count)
{
    for (size_t i = 0; i < count; i++)
        release(backlog, nvt_backlog_at(backlog, i));
    backlog->first += count;
    backlog->count -= count;
}

size_t nvt_backlog_sift(nvt_backlog *backlog, size_t count, bool (*wanted)(void *user, const AVPacket *), void *user)
{
    size_t gone = count;
    for (size_t i = count; i-- > 0;) {
        nvt_backlog_entry *entry = nvt_backlog_at(backlog, i);
        if (wanted(user, entry->packet))
            *nvt_backlog_at(backlog, --gone) = *entry;
        else
            release(backlog, entry);
    }
    backlog->first += gone;
    backlog->count -= gone;
    return gone;
}

bool nvt_backlog_full(const nvt_backlog *backlog)
{
    return backlog->bytes >= LIMIT;
}

void nvt_backlog_free(nvt_backlog *backlog)
{
    nvt_backlog_drop(backlog, backlog->count);
    free(backlog->room);
    *backlog = (nvt_backlog){0};
}
