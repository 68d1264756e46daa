/** @file
 *  How long chunks are, and what their encoders must be told so that they join well. Times here are seconds. */
#ifndef NVT_TRANSCODE_CHUNKS_PLAN_H
#define NVT_TRANSCODE_CHUNKS_PLAN_H

#include "transcode/pipeline.h"

typedef struct nvt_chunk_plan {
    double total;         /* or 0 if unknown */
    double length, least; /* only the last chunk may be shorter than the latter */
    bool tapers;          /* chunks shrink towards the end, so that all sessions finish together */
    double grid, early;   /* seams lie on the first picture of a cell, whose lines are this much early; or 0 */
    double run_up;        /* what a new encoder is given before its chunk, for its rate control to settle; or 0 */
} nvt_chunk_plan;

typedef struct nvt_shard {
    int index, count; /* 0 and 0 for none */
} nvt_shard;

nvt_status nvt_shard_parse(const char *text, nvt_shard *shard, nvt_error *err);

/** Plans for a work folder alike on every machine. Otherwise false if chunks are not wanted, or not worth their key
 *  frames. @p bytes is the input's size. */
bool nvt_chunk_plan_make(const nvt_pipeline_params *serial, double total, int64_t bytes, nvt_chunk_plan *plan);

/** The time at which the chunk that starts at @p from should end. */
double nvt_chunk_plan_target(const nvt_chunk_plan *plan, double from, int workers);

/** Lowers a rung's peak rate and buffer, if it has them, so that the joined stream stays within those it was given.
 *  Sets @p changed if so. */
nvt_status nvt_chunk_plan_tighten(const nvt_chunk_plan *plan, nvt_config *rung, bool *changed, nvt_error *err);

#endif
