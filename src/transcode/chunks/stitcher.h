/** @file
 *  Hands on the queue's chunks as one stream for each rung, with the times that one encoder would have given. */
#ifndef NVT_TRANSCODE_CHUNKS_STITCHER_H
#define NVT_TRANSCODE_CHUNKS_STITCHER_H

#include "transcode/chunks/chunk_queue.h"
#include "transcode/video/restamp.h"

typedef struct nvt_rung_state {
    AVPacket *next; /* blank unless loaded */
    bool loaded;
    int64_t latest_pts; /* of the packets that have been handed on */
    nvt_restamper restamper;
} nvt_rung_state;

typedef struct nvt_stitcher {
    nvt_chunk_queue *queue;
    nvt_rung_state rungs[NVT_MAX_RUNGS];
    int chunks;             /* that have been handed on */
    nvt_chunk_trailer sums; /* their faults and flags */
} nvt_stitcher;

nvt_status nvt_stitcher_init(nvt_stitcher *stitcher, nvt_chunk_queue *queue, nvt_error *err);

/** Waits for the packets up to that DTS, and gives them to the serial run's taker. Once the job is cancelled it stops
 *  at the next place where no picture is missing.
 *  @return NVT_END after the last, or the queue's error. */
nvt_status nvt_stitcher_advance(nvt_stitcher *stitcher, int64_t until, nvt_error *err);

void nvt_stitcher_free(nvt_stitcher *stitcher);

#endif
