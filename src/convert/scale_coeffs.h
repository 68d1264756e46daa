/** @file
 *  The weights of the scaling filter: swscale's bicubic, widened when shrinking so that nothing aliases. */
#ifndef NVT_CONVERT_SCALE_COEFFS_H
#define NVT_CONVERT_SCALE_COEFFS_H

#include "gpu/kernels/scale.h"

#include <stdbool.h>

/** One component along one direction. */
typedef struct nvt_axis {
    int from_length, to_length; /* of the picture, in luma samples */
    int from_shift, to_shift;   /* 1 where the component is subsampled */
    int lead;                   /* 1 if the picture starts half way into its first subsampled sample */
    int between;                /* 1 if such samples lie between two luma samples, 0 if on the first */
} nvt_axis;

bool nvt_axis_unchanged(const nvt_axis *axis);

size_t nvt_scale_coeffs_size(const nvt_axis *axis);

/** Fills a table of that size from an nvt_axis. */
void nvt_scale_coeffs_fill(const void *axis, void *table);

/** Points into such a table, which may be on the GPU. */
nvt_taps nvt_scale_coeffs_taps(const nvt_axis *axis, const void *table);

#endif
