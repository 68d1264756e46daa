/** @file
 *  Does once to each picture what all rungs need: deinterlacing, cropping, turning, tone mapping, one upload. */
#ifndef NVT_TRANSCODE_SHAPER_H
#define NVT_TRANSCODE_SHAPER_H

#include "gpu/pool.h"
#include "transcode/recipe.h"

/** What the encoders would like to be given. */
typedef struct nvt_wish {
    nvt_format surface;
    int width, height;
    int held;    /* frames that they refer to at once */
    bool shared; /* there are several */
} nvt_wish;

/** Start it zeroed but for the recipe and the wish. */
typedef struct nvt_shaper {
    const nvt_recipe *recipe;
    nvt_wish wish;
    nvt_context *context;
    nvt_converter *converter;
    nvt_pool *pool;
} nvt_shaper;

/** Gives a reference to the frame to encode, which is the source itself where the encoders can do the rest.
 *  @param step names the source, its field order and its neighbours.
 *  @param context where to work; NULL for the CPU. */
nvt_status nvt_shaper_run(nvt_shaper *shaper, nvt_conversion step, nvt_context *context, nvt_frame **frame,
                          nvt_error *err);

/** It can be used again afterwards. */
void nvt_shaper_clear(nvt_shaper *shaper);

#endif
