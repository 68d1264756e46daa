/** @file
 *  Hands on the queue's chunks as one stream for each rung, with the times that one encoder would have given. */
#ifndef NVT_TRANSCODE_CHUNKS_STITCHER_H
#define NVT_TRANSCODE_CHUNKS_STITCHER_H

#include "transcode/chunks/chunk_queue.h"

typedef struct nvt_rung_state {
    AVPacket *next; /* blank unless loaded */
    bool loaded;
    int64_t count;       /* packets that have been loaded */
    int64_t last_dts;    /* of the last of those */
    int64_t latest_pts;  /* of those that have been handed on */
    int64_t chunk_start; /* the present chunk's first PTS, or INT64_MIN */
    int64_t recent[64];  /* the PTS of each, at its count modulo the size */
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
