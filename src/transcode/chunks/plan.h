/** @file
 *  How long chunks are, and what their encoders must be told so that they join well. Times here are seconds. */
#ifndef NVT_TRANSCODE_CHUNKS_PLAN_H
#define NVT_TRANSCODE_CHUNKS_PLAN_H

#include "transcode/common/chunk_plan.h"
#include "transcode/video/pipeline.h"

/** A work folder may replace it with its own. Without one, false if chunks are not wanted, or not worth their key
 *  frames. @p bytes is the input's size; @p corrected, whether an earlier pass has missed a bitrate. */
bool nvt_chunk_plan_make(const nvt_pipeline_params *serial, double total, int64_t bytes, int backend, bool corrected,
                         nvt_chunk_plan *plan);

/** Whether a work folder's pass keeps all in one chunk, which has no boundary to hold bits back for. */
bool nvt_chunk_plan_is_single(const nvt_chunk_plan *plan);

/** The time at which the chunk that starts at @p from should end. */
double nvt_chunk_plan_target(const nvt_chunk_plan *plan, double from, int workers);

/** Lowers a rung's peak rate and buffer, if it has them, so that the joined stream stays within those it was given.
 *  Returns whether it has. */
bool nvt_chunk_plan_tighten(const nvt_chunk_plan *plan, nvt_settings *rung);

#endif
