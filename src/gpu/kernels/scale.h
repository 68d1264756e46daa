/** @file
 *  Changing layout, depth and range, with or without a separable filter. */
#ifndef NVT_GPU_KERNELS_SCALE_H
#define NVT_GPU_KERNELS_SCALE_H

#include "sample.h"

typedef struct nvt_repack_channel {
    nvt_channel from, to;
    nvt_levels levels;
} nvt_repack_channel;

typedef struct nvt_repack_params {
    nvt_repack_channel channels[3];
} nvt_repack_params;

/** One direction's filter. Output i is the sum over k of weights[k * outputs + i] * input[first[i] + k]. */
typedef struct nvt_taps {
    const int *first;
    const float *weights;
    ptrdiff_t count;
} nvt_taps;

typedef struct nvt_scale_channel {
    nvt_channel from, to;
    nvt_taps across, down;
    float *middle; /* to.width by from.height, between the two passes */
    int middle_stride;
    nvt_levels levels;
} nvt_scale_channel;

typedef struct nvt_scale_params {
    nvt_scale_channel channels[3];
} nvt_scale_params;

NVT_INLINE void nvt_repack_part(const nvt_repack_channel *c, int x, int y)
{
    if (x >= c->to.width || y >= c->to.height)
        return;
    nvt_store_lanes(
        &c->to, &c->levels, x, y,
        nvt_load_lanes(nvt_address(&c->from, x, y), c->from.step_x, c->to.width - 1 - x, c->from.bytes, c->from.shift));
}

/** A thread moves NVT_LANES samples of a row. */
static inline void nvt_repack_at(const nvt_repack_params *p, int x, int y)
{
    NVT_EACH_CHANNEL(nvt_repack_part, p, x * NVT_LANES, y);
}

NVT_INLINE nvt_lanes nvt_filter_rows(const nvt_scale_channel *c, int x, int y, int last, int bytes)
{
    const uint8_t *at = nvt_address(&c->from, c->across.first[x], y);
    const float *weight = c->across.weights + x;
    nvt_lanes sum = {0, 0, 0, 0};
    for (ptrdiff_t k = 0; k < c->across.count; k++)
        sum += nvt_load_lanes(at + k * c->from.step_x, c->from.step_y, last, bytes, c->from.shift) *
               weight[k * c->to.width];
    return sum;
}

NVT_INLINE void nvt_scale_rows_part(const nvt_scale_channel *c, int x, int y)
{
    if (x >= c->to.width || y >= c->from.height)
        return;
    int last = c->from.height - 1 - y;
    nvt_lanes sum = c->from.bytes == 1   ? nvt_filter_rows(c, x, y, last, 1)
                    : c->from.bytes == 2 ? nvt_filter_rows(c, x, y, last, 2)
                                         : nvt_filter_rows(c, x, y, last, 4);
    /* The middle has room for whole groups of lanes in both directions. */
    ptrdiff_t stride = c->middle_stride;
    float *out = c->middle + y * stride + x;
    out[0] = sum[0];
    out[stride] = sum[1];
    out[2 * stride] = sum[2];
    out[3 * stride] = sum[3];
}

/** A thread filters one column of NVT_LANES rows. */
static inline void nvt_scale_rows_at(const nvt_scale_params *p, int x, int y)
{
    NVT_EACH_CHANNEL(nvt_scale_rows_part, p, x, y * NVT_LANES);
}

NVT_INLINE void nvt_scale_columns_part(const nvt_scale_channel *c, int x, int y)
{
    if (x >= c->to.width || y >= c->to.height)
        return;
    const float *at = c->middle + (ptrdiff_t)c->down.first[y] * c->middle_stride + x;
    const float *weight = c->down.weights + y;
    nvt_lanes sum = {0, 0, 0, 0};
    for (ptrdiff_t k = 0; k < c->down.count; k++)
        sum += *(const nvt_lanes *)(at + k * c->middle_stride) * weight[k * c->to.height];
    nvt_store_lanes(&c->to, &c->levels, x, y, sum);
}

/** A thread filters NVT_LANES samples of a row. */
static inline void nvt_scale_columns_at(const nvt_scale_params *p, int x, int y)
{
    NVT_EACH_CHANNEL(nvt_scale_columns_part, p, x * NVT_LANES, y);
}

#endif
