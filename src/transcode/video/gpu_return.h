/** @file
 *  Brings a live stream that fell to software back to a GPU. A thread of its own waits until one is free and well, and
 *  opens encoders there, so that the stream is not held up meanwhile. */
#ifndef NVT_TRANSCODE_VIDEO_GPU_RETURN_H
#define NVT_TRANSCODE_VIDEO_GPU_RETURN_H

#include "transcode/video/encoder_group.h"

typedef struct nvt_gpu_return nvt_gpu_return;

/** Begins to look for a successor to the group, which makes streams of the same form. NULL if it cannot. */
nvt_gpu_return *nvt_gpu_return_start(const nvt_encoder_group *group);

/** Whether the successor is open. Accepts NULL. */
bool nvt_gpu_return_ready(const nvt_gpu_return *search);

/** Ends the search, and hands over the successor, or NULL if there is none. */
nvt_encoder_group *nvt_gpu_return_end(nvt_gpu_return **search);

#endif
