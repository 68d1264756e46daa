/** @file
 *  An array of any sample type and strides into three planes of 8 or 16 bits. */
#ifndef NVT_GPU_KERNELS_IMPORT_H
#define NVT_GPU_KERNELS_IMPORT_H

#include "sample.h"

/* As nvt_sample_type, whose header a GPU compiler does not see. */
enum { NVT_U8, NVT_U16, NVT_I16, NVT_I32, NVT_I64, NVT_F16, NVT_BF16, NVT_F32, NVT_F64, NVT_SAMPLE_TYPES };

/** Pixels of each row that are looked at for values far out of range. */
#define NVT_IMPORT_PROBES 16

typedef struct nvt_import_channel {
    const uint8_t *from;
    int64_t step_x, step_y; /* in bytes */
    nvt_channel to;
} nvt_import_channel;

typedef struct nvt_import_params {
    nvt_import_channel channels[3];
    uint8_t *outliers; /* for each row: how many probed samples are far below black, and how many far above white */
    nvt_levels levels;
    int type;
} nvt_import_params;

NVT_INLINE float nvt_float_of(uint32_t bits)
{
    float value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

NVT_INLINE float nvt_load_half(uint32_t half)
{
    uint32_t sign = (half & 0x8000) << 16, rest = (half & 0x7fff) << 13;
    /* Scaling moves the exponent's bias, and serves subnormal numbers too. */
    return rest >= 0x7c00 << 13 ? nvt_float_of(sign | rest | 0x7f800000) : nvt_float_of(sign | rest) * 0x1p112F;
}

NVT_INLINE float nvt_load_sample(const uint8_t *at, int type)
{
    switch (type) {
    case NVT_U8:
        return (float)*at;
    case NVT_U16:
        return (float)*(const uint16_t *)at;
    case NVT_I16:
        return (float)*(const int16_t *)at;
    case NVT_I32:
        return (float)*(const int32_t *)at;
    case NVT_I64:
        return (float)*(const int64_t *)at;
    case NVT_F16:
        return nvt_load_half(*(const uint16_t *)at);
    case NVT_BF16:
        return nvt_float_of((uint32_t) * (const uint16_t *)at << 16);
    case NVT_F32:
        return *(const float *)at;
    default:
        return (float)*(const double *)at;
    }
}

NVT_INLINE float nvt_import_level(const nvt_import_params *p, const nvt_import_channel *c, int type, int x, int y)
{
    return nvt_load_sample(c->from + y * c->step_y + x * c->step_x, type) * p->levels.gain + p->levels.offset;
}

/** The pixels from @p first to before @p end. */
NVT_INLINE void nvt_import_span(const nvt_import_params *p, const nvt_import_channel *c, int type, int first, int end,
                                int y)
{
    for (int x = first; x < nvt_min(end, c->to.width); x++) {
        float level = nvt_import_level(p, c, type, x, y) + 0.5F;
        level = level > 0 ? level : 0; /* which NaN is not */
        nvt_store(nvt_address(&c->to, x, y), c->to.bytes, 0, (int)(level < p->levels.max ? level : p->levels.max));
    }
}

/* Models overshoot their range by tenths, and lights go further. Infinity says nothing of it. */
NVT_INLINE int nvt_import_outlier(const nvt_import_params *p, const nvt_import_channel *c, int x, int y)
{
    float share = nvt_import_level(p, c, p->type, nvt_min(x, c->to.width - 1), y) / p->levels.max;
    float most = p->type < NVT_F16 ? 1.4F : 4; /* ten bits reach 4 */
    return share < -0.4F && share > -1e30F ? 1 : share > most && share < 1e30F ? 256 : 0;
}

NVT_INLINE void nvt_import_probe(const nvt_import_params *p, int y)
{
    int counts = 0;
    for (int i = 0; i < NVT_IMPORT_PROBES; i++) {
        int x = (2 * i + 1) * p->channels[0].to.width / (2 * NVT_IMPORT_PROBES);
        counts += nvt_import_outlier(p, &p->channels[0], x, y) + nvt_import_outlier(p, &p->channels[1], x, y) +
                  nvt_import_outlier(p, &p->channels[2], x, y);
    }
    p->outliers[2 * y] = (uint8_t)counts;
    p->outliers[2 * y + 1] = (uint8_t)(counts >> 8);
}

NVT_INLINE void nvt_import_at(const nvt_import_params *p, int x, int y)
{
    if (y >= p->channels[0].to.height)
        return;
    nvt_import_span(p, &p->channels[0], p->type, x, x + 1, y);
    nvt_import_span(p, &p->channels[1], p->type, x, x + 1, y);
    nvt_import_span(p, &p->channels[2], p->type, x, x + 1, y);
    if (x == 0 && p->outliers)
        nvt_import_probe(p, y);
}

#endif
