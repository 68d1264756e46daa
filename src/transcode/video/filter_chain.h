/** @file
 *  The second stage of a pipeline: each picture passes the untimed filters, frame-rate conversion and the timed
 * filters, and comes out as any number of frames. One thread at a time. */
#ifndef NVT_TRANSCODE_VIDEO_FILTER_CHAIN_H
#define NVT_TRANSCODE_VIDEO_FILTER_CHAIN_H

#include "transcode/video/filter.h"

typedef struct nvt_filter_chain nvt_filter_chain;

/** A job's filters in their order, then NULL. */
extern const nvt_filter *const nvt_filters[];

/** The third stage. Borrows a frame whose time and duration are set. Any result but NVT_OK ends the picture's frames.
 */
typedef nvt_status nvt_frame_consumer(void *user, nvt_frame *frame, nvt_error *err);

nvt_status nvt_filter_chain_create(const nvt_filter *const *filters, nvt_frame_consumer *consumer, void *user,
                                   nvt_filter_chain **chain, nvt_error *err);

/** Hands the picture's frames to the consumer.
 *  @param at_least_one even if the picture is too short for a frame at the constant rate. */
nvt_status nvt_filter_chain_run(nvt_filter_chain *chain, const nvt_filter_setup *setup,
                                const nvt_source_picture *picture, bool at_least_one, nvt_error *err);

/** Frees the filters' buffers, before the target or the GPU changes. */
void nvt_filter_chain_clear(nvt_filter_chain *chain);

void nvt_filter_chain_destroy(nvt_filter_chain **chain);

#endif
