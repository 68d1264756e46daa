/** @file
 *  A picture as the kernels see it: three components, each with its layout and coding. */
#ifndef NVT_CONVERT_VIEW_H
#define NVT_CONVERT_VIEW_H

#include "convert/color.h"
#include "convert/convert_plan.h"

typedef struct nvt_component {
    nvt_channel channel;
    nvt_coding coding;
    int max;              /* the highest code */
    int shift_x, shift_y; /* 1 where it is subsampled */
    int lead_x, lead_y;   /* 1 where the picture starts half way into its first sample */
} nvt_component;

typedef struct nvt_view {
    int width, height;
    nvt_component components[3];
} nvt_view;

/** @p depth: 10 to write a 16-bit format's top ten bits alone; else 0. */
nvt_view nvt_view_of(const nvt_image *image, const nvt_color *color, int depth);

/** A source, cropped and turned. Turning moves chroma samples as they are. */
nvt_view nvt_view_source(const nvt_image *image, const nvt_convert_plan *plan);

#endif
