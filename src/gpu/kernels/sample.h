/** @file
 *  Reading and writing one component of a picture, whatever its layout. */
#ifndef NVT_GPU_KERNELS_SAMPLE_H
#define NVT_GPU_KERNELS_SAMPLE_H

#include <stddef.h>
#include <stdint.h>

#define NVT_INLINE static inline __attribute__((always_inline))

/** Most threads work on this many samples, which then share their weights and addresses. */
#define NVT_LANES 4
typedef float nvt_lanes __attribute__((vector_size(NVT_LANES * sizeof(float))));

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

NVT_INLINE int nvt_min(int a, int b)
{
    return a < b ? a : b;
}

NVT_INLINE int nvt_max(int a, int b)
{
    return a > b ? a : b;
}

NVT_INLINE float nvt_minf(float a, float b)
{
    return a < b ? a : b;
}

NVT_INLINE float nvt_maxf(float a, float b)
{
    return a > b ? a : b;
}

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

NVT_INLINE int nvt_round(float value, float max)
{
    return (int)nvt_minf(nvt_maxf(value + 0.5F, 0), max);
}

NVT_INLINE void nvt_store(uint8_t *at, int bytes, int shift, int value)
{
    if (bytes == 1)
        *at = (uint8_t)value;
    else
        *(uint16_t *)at = (uint16_t)(value << shift);
}

/** Writes the lanes that lie inside the row. The channel is a copy, since a write might alias the original. */
NVT_INLINE void nvt_store_lanes(nvt_channel to, nvt_levels levels, int x, int y, nvt_lanes values)
{
    values = values * levels.gain + levels.offset;
    uint8_t *at = nvt_address(&to, x, y);
    nvt_store(at, to.bytes, to.shift, nvt_round(values[0], levels.max));
    if (x + 1 < to.width)
        nvt_store(at + to.step_x, to.bytes, to.shift, nvt_round(values[1], levels.max));
    if (x + 2 < to.width)
        nvt_store(at + 2 * to.step_x, to.bytes, to.shift, nvt_round(values[2], levels.max));
    if (x + 3 < to.width)
        nvt_store(at + 3 * to.step_x, to.bytes, to.shift, nvt_round(values[3], levels.max));
}

/** Four samples @p step apart, of which only the first @p last + 1 exist; the rest repeat the last. */
NVT_INLINE nvt_lanes nvt_load_lanes(const uint8_t *at, ptrdiff_t step, int last, int bytes, int shift)
{
    nvt_lanes values = {(float)nvt_load(at, bytes, shift), (float)nvt_load(at + nvt_min(1, last) * step, bytes, shift),
                        (float)nvt_load(at + nvt_min(2, last) * step, bytes, shift),
                        (float)nvt_load(at + nvt_min(3, last) * step, bytes, shift)};
    return values;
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
