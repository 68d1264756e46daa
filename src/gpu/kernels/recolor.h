/** @file
 *  What mixes the components of a pixel: a change of matrix, RGB input and tone mapping. The lanes are a block of two
 *  by two pixels, row by row, and nothing branches on a pixel's value, so that a CPU too works on four at once. */
#ifndef NVT_GPU_KERNELS_RECOLOR_H
#define NVT_GPU_KERNELS_RECOLOR_H

#include "sample.h"

/** The columns that one thread converts. */
#define NVT_RECOLOR_RUN 8
/** Four to each step of a 10-bit signal, so that the nearest will do. */
#define NVT_CURVE_STEPS 4096

/** Samples of a function on 0 to 1. */
typedef float nvt_curve[NVT_CURVE_STEPS + 1];

/** Light is relative to the white of the output. Curves that are steep near black take a square root. */
typedef struct nvt_tone_curves {
    nvt_curve light;    /* of a signal; scene light for HLG */
    nvt_curve display;  /* HLG's gain from scene to display light, by the root of the luminance */
    nvt_curve roll_off; /* a gain, by the root of the brightest component's share of the peak */
    nvt_curve signal;   /* by the root of the light */
} nvt_tone_curves;

typedef struct nvt_block {
    nvt_lanes a, b, c;
} nvt_block;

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

NVT_INLINE nvt_block nvt_multiply(const nvt_matrix *by, nvt_block v)
{
    nvt_block out = {by->m[0][0] * v.a + by->m[0][1] * v.b + by->m[0][2] * v.c + by->m[0][3],
                     by->m[1][0] * v.a + by->m[1][1] * v.b + by->m[1][2] * v.c + by->m[1][3],
                     by->m[2][0] * v.a + by->m[2][1] * v.b + by->m[2][2] * v.c + by->m[2][3]};
    return out;
}

NVT_INLINE nvt_block nvt_amplify(nvt_block v, nvt_lanes gain)
{
    nvt_block out = {v.a * gain, v.b * gain, v.c * gain};
    return out;
}

NVT_INLINE nvt_lanes nvt_look_up(const float *curve, nvt_lanes x)
{
    nvt_int_lanes i = nvt_round(x * (float)NVT_CURVE_STEPS, NVT_CURVE_STEPS);
    nvt_lanes out = {curve[i[0]], curve[i[1]], curve[i[2]], curve[i[3]]};
    return out;
}

NVT_INLINE nvt_lanes nvt_look_up_root(const float *curve, nvt_lanes x)
{
    return nvt_look_up(curve, nvt_root(nvt_higher(x, nvt_all(0))));
}

/* A colour outside BT.709 moves towards the grey of its luminance until it fits. */
NVT_INLINE nvt_block nvt_into_gamut(nvt_block rgb)
{
    nvt_lanes lowest = nvt_lower(nvt_lower(rgb.a, rgb.b), nvt_lower(rgb.c, nvt_all(0)));
    nvt_lanes grey = nvt_higher(0.2126F * rgb.a + 0.7152F * rgb.b + 0.0722F * rgb.c, nvt_all(1e-12F));
    nvt_lanes kept = grey / (grey - lowest), added = grey * (1.0F - kept);
    nvt_block out = {rgb.a * kept + added, rgb.b * kept + added, rgb.c * kept + added};
    return out;
}

/* One gain for all three components, set by the brightest, keeps the hue and lets none of them clip. */
NVT_INLINE nvt_block nvt_tone_map(const nvt_recolor_params *p, nvt_block in)
{
    const nvt_tone_curves *curves = p->curves;
    nvt_block rgb = {nvt_look_up(curves->light, in.a), nvt_look_up(curves->light, in.b),
                     nvt_look_up(curves->light, in.c)};
    if (p->hlg)
        rgb = nvt_amplify(rgb, nvt_look_up_root(curves->display, 0.2627F * rgb.a + 0.678F * rgb.b + 0.0593F * rgb.c));
    rgb = nvt_into_gamut(nvt_multiply(&p->to_bt709, rgb));
    nvt_lanes share = nvt_higher(rgb.a, nvt_higher(rgb.b, rgb.c)) * (1 / p->peak);
    rgb = nvt_amplify(rgb, nvt_look_up_root(curves->roll_off, share) / nvt_higher(share, nvt_all(1)));
    nvt_block out = {nvt_look_up_root(curves->signal, rgb.a), nvt_look_up_root(curves->signal, rgb.b),
                     nvt_look_up_root(curves->signal, rgb.c)};
    return out;
}

/** Where a block lies. At an odd edge it covers its one column or row twice. */
typedef struct nvt_spot {
    int x, y;
    int wide, tall; /* 1, or 0 at such an edge */
} nvt_spot;

NVT_INLINE nvt_lanes nvt_read_block(const nvt_channel *from, nvt_spot spot)
{
    ptrdiff_t right = spot.wide * from->step_x, down = spot.tall * from->step_y;
    return nvt_gather(nvt_address(from, spot.x, spot.y), right, down, down + right, from->bytes, from->shift);
}

NVT_INLINE void nvt_write_block(const nvt_channel *to, nvt_spot spot, nvt_lanes values, float max)
{
    ptrdiff_t right = spot.wide * to->step_x, down = spot.tall * to->step_y;
    nvt_scatter(nvt_address(to, spot.x, spot.y), right, down, down + right, to->bytes, to->shift,
                nvt_round(values, max));
}

NVT_INLINE nvt_block nvt_recolor_block(const nvt_recolor_params *p, nvt_spot spot)
{
    nvt_block codes = {nvt_read_block(&p->from[0], spot), nvt_read_block(&p->from[1], spot),
                       nvt_read_block(&p->from[2], spot)};
    nvt_block rgb = nvt_multiply(&p->to_rgb, codes);
    return nvt_multiply(&p->to_codes, p->curves ? nvt_tone_map(p, rgb) : rgb);
}

/* Subsampled chroma lies on the even columns and between two rows, so it weighs three columns 1, 2, 1. */
NVT_INLINE void nvt_write_chroma(const nvt_channel *to, nvt_spot spot, nvt_lanes before, nvt_lanes block, float max)
{
    float mean = (before[1] + before[3] + 2 * (block[0] + block[2]) + block[1] + block[3]) / 8;
    nvt_store(nvt_address(to, spot.x / 2, spot.y / 2), to->bytes, to->shift, nvt_round(nvt_all(mean), max)[0]);
}

/** Converts the columns from @p left, which is even, up to @p end, of the rows @p y and y + 1. */
NVT_INLINE void nvt_recolor_span(const nvt_recolor_params *p, int left, int end, int y)
{
    nvt_block before = {nvt_all(0), nvt_all(0), nvt_all(0)};
    for (int x = left - 2 * p->subsampled; x < end; x += 2) {
        nvt_spot spot = {nvt_max(x, 0), y, x >= 0 && x + 1 < p->to[0].width, y + 1 < p->to[0].height};
        nvt_block codes = nvt_recolor_block(p, spot);
        if (x >= left)
            nvt_write_block(&p->to[0], spot, codes.a, p->max);
        if (!p->subsampled) {
            nvt_write_block(&p->to[1], spot, codes.b, p->max);
            nvt_write_block(&p->to[2], spot, codes.c, p->max);
        } else if (x >= left) {
            nvt_write_chroma(&p->to[1], spot, before.b, codes.b, p->max);
            nvt_write_chroma(&p->to[2], spot, before.c, codes.c, p->max);
        }
        before = codes;
    }
}

/** A thread converts NVT_RECOLOR_RUN columns of two rows. */
static inline void nvt_recolor_at(const nvt_recolor_params *p, int x, int y)
{
    x *= NVT_RECOLOR_RUN;
    if (x < p->to[0].width && 2 * y < p->to[0].height)
        nvt_recolor_span(p, x, nvt_min(x + NVT_RECOLOR_RUN, p->to[0].width), 2 * y);
}

#endif
