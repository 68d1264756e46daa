/** @file
 *  What a conversion comes to, wherever it runs. */
#ifndef NVT_CONVERT_CONVERT_PLAN_H
#define NVT_CONVERT_CONVERT_PLAN_H

#include "convert/converter.h"

/** The source, and its neighbours in time. */
enum { NVT_SOURCE, NVT_PREVIOUS, NVT_NEXT, NVT_INPUTS };

typedef struct nvt_convert_plan {
    const nvt_frame *inputs[NVT_INPUTS]; /* a neighbour is NULL unless it is of use */
    nvt_field field;
    nvt_rect crop;
    bool transpose, flip_x, flip_y;
    nvt_color from, to; /* with the ranges settled, and the matrices too where they matter */
    int target_depth;
    float peak;

    bool on_grid; /* the crop, even when mirrored, starts on a chroma sample */
    bool tone_maps;
    bool mixes;      /* a component of the target depends on several of the source */
    bool only_moves; /* once deinterlaced, cropped and turned, the samples are the target's */
    bool plain;      /* and a copy of the crop is all it takes */
} nvt_convert_plan;

nvt_status nvt_convert_plan_make(const nvt_conversion *conversion, nvt_convert_plan *plan, nvt_error *err);

bool nvt_convert_plan_turns(const nvt_convert_plan *plan);

/** The cropped part of a source, for a plan that is on the grid. */
nvt_image nvt_convert_plan_crop(const nvt_convert_plan *plan, const nvt_image *source);

#endif
