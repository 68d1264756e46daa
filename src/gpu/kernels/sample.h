/** @file
 *  Reading and writing one component of a picture, whatever its layout. */
#ifndef NVT_GPU_KERNELS_SAMPLE_H
#define NVT_GPU_KERNELS_SAMPLE_H

#include "integers.h"
#include "lanes.h"

#include <stddef.h>
#include <stdint.h>

/** Cropping, mirroring and transposing only change the base and the steps. */
typedef struct nvt_channel {
    uint8_t *base;
    int step_x, step_y; /* in bytes */
    int width, height;
    int bytes; /* 1, 2, or 4 for ten bits of a word */
    int shift; /* of those ten bits; when writing, of any sample */
} nvt_channel;

/** A sample is written as value * gain + offset, rounded and held between 0 and max. */
typedef struct nvt_levels {
    float gain, offset, max;
} nvt_levels;

NVT_INLINE uint8_t *nvt_address(const nvt_channel *channel, int x, int y)
{
    return channel->base + (ptrdiff_t)y * channel->step_y + (ptrdiff_t)x * channel->step_x;
}

/** Words must be aligned. */
NVT_INLINE int nvt_load(const uint8_t *at, int bytes, int shift)
{
    if (bytes == 1)
        return *at;
    return bytes == 2 ? *(const uint16_t *)at : (int)(*(const uint32_t *)at >> shift & 1023);
}

NVT_INLINE void nvt_store(uint8_t *at, int bytes, int shift, int value)
{
    if (bytes == 1)
        *at = (uint8_t)value;
    else
        *(uint16_t *)at = (uint16_t)(value << shift);
}

/** The samples at @p at and that many bytes further. */
NVT_INLINE nvt_lanes nvt_gather(const uint8_t *at, ptrdiff_t second, ptrdiff_t third, ptrdiff_t fourth, int bytes,
                                int shift)
{
    nvt_int_lanes values = {nvt_load(at, bytes, shift), nvt_load(at + second, bytes, shift),
                            nvt_load(at + third, bytes, shift), nvt_load(at + fourth, bytes, shift)};
    return __builtin_convertvector(values, nvt_lanes);
}

NVT_INLINE void nvt_scatter(uint8_t *at, ptrdiff_t second, ptrdiff_t third, ptrdiff_t fourth, int bytes, int shift,
                            nvt_int_lanes values)
{
    /* Backwards, so that where places coincide the earliest lane stays. */
    nvt_store(at + fourth, bytes, shift, values[3]);
    nvt_store(at + third, bytes, shift, values[2]);
    nvt_store(at + second, bytes, shift, values[1]);
    nvt_store(at, bytes, shift, values[0]);
}

/** Four samples @p step apart, of which only the first @p last + 1 exist; the rest repeat the last. */
NVT_INLINE nvt_lanes nvt_load_lanes(const uint8_t *at, ptrdiff_t step, int last, int bytes, int shift)
{
    return nvt_gather(at, nvt_min(1, last) * step, nvt_min(2, last) * step, nvt_min(3, last) * step, bytes, shift);
}

/** Writes the lanes that lie inside the row. */
NVT_INLINE void nvt_store_lanes(const nvt_channel *to, const nvt_levels *levels, int x, int y, nvt_lanes values)
{
    int last = to->width - 1 - x;
    ptrdiff_t step = to->step_x;
    nvt_scatter(nvt_address(to, x, y), nvt_min(1, last) * step, nvt_min(2, last) * step, nvt_min(3, last) * step,
                to->bytes, to->shift, nvt_round(values * levels->gain + levels->offset, levels->max));
}

/* Runs part(channel, x, y) for each channel; an unused one has no size. Constant indices keep the parameters out of a
 * GPU's slow local memory. */
#define NVT_EACH_CHANNEL(part, p, x, y)    \
    do {                                   \
        part(&(p)->channels[0], (x), (y)); \
        part(&(p)->channels[1], (x), (y)); \
        part(&(p)->channels[2], (x), (y)); \
    } while (0)

#endif
