/** @file
 *  What mixes the components of a pixel: a change of matrix, RGB input and tone mapping. */
#ifndef NVT_GPU_KERNELS_RECOLOR_H
#define NVT_GPU_KERNELS_RECOLOR_H

#include "sample.h"

/** The columns that one thread converts. */
#define NVT_RECOLOR_RUN 8
#define NVT_CURVE_STEPS 1024

/** Samples of a function on 0 to 1, with one to spare for interpolating at 1. */
typedef float nvt_curve[NVT_CURVE_STEPS + 2];

/** Light is relative to the white of the output. Curves that are steep near black take a square root. */
typedef struct nvt_tone_curves {
    nvt_curve light;    /* of a signal; scene light for HLG */
    nvt_curve display;  /* HLG's gain from scene to display light, by the root of the luminance */
    nvt_curve roll_off; /* a gain, by the root of the brightest component's share of the peak */
    nvt_curve signal;   /* by the root of the light */
} nvt_tone_curves;

typedef struct nvt_triple {
    float a, b, c;
} nvt_triple;

/** The fourth column is added. */
typedef struct nvt_matrix {
    float m[3][4];
} nvt_matrix;

typedef struct nvt_recolor_params {
    nvt_channel from[3]; /* all of the size of to[0] */
    nvt_channel to[3];
    const nvt_tone_curves *curves; /* NULL for no tone mapping */
    nvt_matrix to_rgb, to_bt709, to_codes;
    float max, peak;
    int hlg;
    int subsampled; /* 1 for a 4:2:0 target, 0 for 4:4:4 */
} nvt_recolor_params;

NVT_INLINE nvt_triple nvt_multiply(const nvt_matrix *by, nvt_triple v)
{
    nvt_triple out = {by->m[0][0] * v.a + by->m[0][1] * v.b + by->m[0][2] * v.c + by->m[0][3],
                      by->m[1][0] * v.a + by->m[1][1] * v.b + by->m[1][2] * v.c + by->m[1][3],
                      by->m[2][0] * v.a + by->m[2][1] * v.b + by->m[2][2] * v.c + by->m[2][3]};
    return out;
}

NVT_INLINE nvt_triple nvt_stretch(nvt_triple v, float gain, float offset)
{
    nvt_triple out = {v.a * gain + offset, v.b * gain + offset, v.c * gain + offset};
    return out;
}

NVT_INLINE float nvt_look_up(const float *curve, float x)
{
    float position = nvt_minf(nvt_maxf(x, 0), 1) * NVT_CURVE_STEPS;
    int i = (int)position;
    return curve[i] + (curve[i + 1] - curve[i]) * (position - (float)i);
}

NVT_INLINE float nvt_look_up_root(const float *curve, float x)
{
    return nvt_look_up(curve, __builtin_sqrtf(__builtin_fabsf(x)));
}

/* A colour outside BT.709 moves towards the grey of its luminance until it fits. */
NVT_INLINE nvt_triple nvt_into_gamut(nvt_triple rgb)
{
    float lowest = nvt_minf(rgb.a, nvt_minf(rgb.b, rgb.c));
    if (lowest >= 0)
        return rgb;
    float grey = nvt_maxf(0.2126F * rgb.a + 0.7152F * rgb.b + 0.0722F * rgb.c, 0);
    float kept = grey / (grey - lowest);
    return nvt_stretch(rgb, kept, grey * (1 - kept));
}

/* One gain for all three components, set by the brightest, keeps the hue and lets none of them clip. */
NVT_INLINE nvt_triple nvt_tone_map(const nvt_recolor_params *p, nvt_triple in)
{
    const nvt_tone_curves *curves = p->curves;
    nvt_triple rgb = {nvt_look_up(curves->light, in.a), nvt_look_up(curves->light, in.b),
                      nvt_look_up(curves->light, in.c)};
    if (p->hlg)
        rgb =
            nvt_stretch(rgb, nvt_look_up_root(curves->display, 0.2627F * rgb.a + 0.678F * rgb.b + 0.0593F * rgb.c), 0);
    rgb = nvt_into_gamut(nvt_multiply(&p->to_bt709, rgb));
    float top = nvt_maxf(rgb.a, nvt_maxf(rgb.b, rgb.c));
    rgb = nvt_stretch(rgb, top > p->peak ? 1 / top : nvt_look_up_root(curves->roll_off, top / p->peak), 0);
    nvt_triple out = {nvt_look_up_root(curves->signal, rgb.a), nvt_look_up_root(curves->signal, rgb.b),
                      nvt_look_up_root(curves->signal, rgb.c)};
    return out;
}

NVT_INLINE float nvt_read(const nvt_channel *from, int x, int y)
{
    return (float)nvt_load(nvt_address(from, x, y), from->bytes, from->shift);
}

NVT_INLINE void nvt_write(const nvt_channel *to, int x, int y, float value, float max)
{
    nvt_store(nvt_address(to, x, y), to->bytes, to->shift, nvt_round(value, max));
}

NVT_INLINE nvt_triple nvt_recolor_pixel(const nvt_recolor_params *p, int x, int y)
{
    nvt_triple codes = {nvt_read(&p->from[0], x, y), nvt_read(&p->from[1], x, y), nvt_read(&p->from[2], x, y)};
    nvt_triple rgb = nvt_multiply(&p->to_rgb, codes);
    return nvt_multiply(&p->to_codes, p->curves ? nvt_tone_map(p, rgb) : rgb);
}

/** A thread converts NVT_RECOLOR_RUN columns of one row of chroma. Subsampled chroma lies on the even columns and
 *  between two rows, so it weighs three columns 1, 2, 1, and the thread starts one column early. */
static inline void nvt_recolor_at(const nvt_recolor_params *p, int x, int y)
{
    int half = p->subsampled, left = x * NVT_RECOLOR_RUN, width = p->to[0].width, height = p->to[0].height;
    if (left >= width || y >= p->to[1].height)
        return;
    int end = nvt_min(left + NVT_RECOLOR_RUN, p->to[1].width << half);
    float sum_u = 0, sum_v = 0;
    for (int i = left - half; i < end; i++) {
        int column = nvt_min(nvt_max(i, 0), width - 1);
        float u = 0, v = 0;
        for (int j = 0; j <= half; j++) {
            int row = nvt_min((y << half) + j, height - 1);
            nvt_triple codes = nvt_recolor_pixel(p, column, row);
            if (i >= left)
                nvt_write(&p->to[0], column, row, codes.a, p->max);
            u += codes.b;
            v += codes.c;
        }
        if (half && i % 2 == 0) {
            sum_u += 2 * u;
            sum_v += 2 * v;
            continue;
        }
        if (i >= left) {
            nvt_write(&p->to[1], i >> half, y, half ? (sum_u + u) / 8 : u, p->max);
            nvt_write(&p->to[2], i >> half, y, half ? (sum_v + v) / 8 : v, p->max);
        }
        sum_u = u;
        sum_v = v;
    }
}

#endif
