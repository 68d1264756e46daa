/** @file
 *  Hands on the board's chunks as one stream for each rung, with the times that one encoder would have given. */
#ifndef NVT_TRANSCODE_CHUNKS_JOINER_H
#define NVT_TRANSCODE_CHUNKS_JOINER_H

#include "transcode/chunks/board.h"
#include "transcode/io/sink.h"

typedef struct nvt_strand {
    AVPacket *next; /* blank unless loaded */
    bool loaded;
    int64_t count, last_dts, latest_pts;
    int64_t chunk_start; /* the present chunk's first PTS, or INT64_MIN */
    int64_t recent[64];  /* PTS values, by count */
} nvt_strand;

typedef struct nvt_joiner {
    nvt_board *board;
    nvt_strand strands[NVT_MAX_RUNGS];
    int chunks;     /* that have been handed on, */
    nvt_label sums; /* and what their decoders said */
} nvt_joiner;

nvt_status nvt_joiner_init(nvt_joiner *joiner, nvt_board *board, nvt_error *err);

/** Waits for the packets up to that DTS, and gives them to the serial run's taker. Once the job is cancelled it stops
 *  at the next place where no picture is missing.
 *  @return NVT_END after the last, or the board's error. */
nvt_status nvt_joiner_advance(nvt_joiner *joiner, int64_t until, nvt_error *err);

void nvt_joiner_free(nvt_joiner *joiner);

#endif
