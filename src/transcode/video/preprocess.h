/** @file
 *  Does once to each picture what all rungs need: deinterlacing, cropping, turning, tone mapping, one upload. */
#ifndef NVT_TRANSCODE_VIDEO_PREPROCESS_H
#define NVT_TRANSCODE_VIDEO_PREPROCESS_H

#include "gpu/frame_pool.h"
#include "transcode/video/video_params.h"

/** What the encoders would like to be given. */
typedef struct nvt_preprocess_target {
    nvt_format surface;
    int width, height;
    int held;    /* frames that they refer to at once */
    bool shared; /* there are several */
} nvt_preprocess_target;

/** Start it zeroed but for the parameters and the target. */
typedef struct nvt_preprocessor {
    const nvt_video_params *video_params;
    nvt_preprocess_target target;
    nvt_context *context;
    nvt_converter *converter;
    nvt_frame_pool *pool;
} nvt_preprocessor;

/** Gives a reference to the frame to encode, which is the source itself where the encoders can do the rest.
 *  @param step names the source, its field order and its neighbours.
 *  @param context where to work; NULL for the CPU. */
nvt_status nvt_preprocessor_run(nvt_preprocessor *preprocessor, nvt_conversion step, nvt_context *context,
                                nvt_frame **frame, nvt_error *err);

/** It can be used again afterwards. */
void nvt_preprocessor_clear(nvt_preprocessor *preprocessor);

#endif
