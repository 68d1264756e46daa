/** @file
 *  Packets in the order they came. Start it zeroed; its user bounds it with nvt_packet_queue_full(). */
#ifndef NVT_TRANSCODE_COMMON_PACKET_QUEUE_H
#define NVT_TRANSCODE_COMMON_PACKET_QUEUE_H

#include "core/av_packet.h"

#include <stdbool.h>

typedef struct nvt_packet_queue_entry {
    AVPacket *packet;
    int64_t time; /* for the user; starts as AV_NOPTS_VALUE */
} nvt_packet_queue_entry;

typedef struct nvt_packet_queue {
    nvt_packet_queue_entry *room;
    size_t first, count, capacity;
    size_t bytes;
} nvt_packet_queue;

/** Takes the packet's contents and leaves it blank. False if memory ran out. */
bool nvt_packet_queue_add(nvt_packet_queue *queue, AVPacket *packet);

static inline nvt_packet_queue_entry *nvt_packet_queue_at(const nvt_packet_queue *queue, size_t index)
{
    return &queue->room[queue->first + index];
}

/** Moves the oldest packet into a blank one. */
void nvt_packet_queue_take(nvt_packet_queue *queue, AVPacket *packet);

/** Frees the @p count oldest packets. */
void nvt_packet_queue_drop(nvt_packet_queue *queue, size_t count);

/** Of the @p count oldest packets, frees those that are not @p wanted. Returns how many that were. */
size_t nvt_packet_queue_sift(nvt_packet_queue *queue, size_t count, bool (*wanted)(void *user, const AVPacket *),
                             void *user);

/** Whether it holds 256 MiB. */
bool nvt_packet_queue_full(const nvt_packet_queue *queue);

void nvt_packet_queue_free(nvt_packet_queue *queue);

#endif
