/** @file
 *  Packets in the order they came. Start it zeroed; its user bounds it with nvt_backlog_full(). */
#ifndef NVT_TRANSCODE_BACKLOG_H
#define NVT_TRANSCODE_BACKLOG_H

#include <libavcodec/packet.h>
#include <libavutil/avutil.h>

#include <stdbool.h>

typedef struct nvt_backlog_entry {
    AVPacket *packet;
    int64_t time; /* for the user; starts as AV_NOPTS_VALUE */
} nvt_backlog_entry;

typedef struct nvt_backlog {
    nvt_backlog_entry *room;
    size_t first, count, capacity;
    size_t bytes;
} nvt_backlog;

/** Takes the packet's contents and leaves it blank. False if memory ran out. */
bool nvt_backlog_add(nvt_backlog *backlog, AVPacket *packet);

static inline nvt_backlog_entry *nvt_backlog_at(const nvt_backlog *backlog, size_t index)
{
    return &backlog->room[backlog->first + index];
}

/** Moves the oldest packet into a blank one. */
void nvt_backlog_take(nvt_backlog *backlog, AVPacket *packet);

/** Frees the @p count oldest packets. */
void nvt_backlog_drop(nvt_backlog *backlog, size_t count);

/** Of the @p count oldest packets, frees those that are not @p wanted. Returns how many that were. */
size_t nvt_backlog_sift(nvt_backlog *backlog, size_t count, bool (*wanted)(void *user, const AVPacket *), void *user);

/** Whether it holds 256 MiB. */
bool nvt_backlog_full(const nvt_backlog *backlog);

void nvt_backlog_free(nvt_backlog *backlog);

#endif
