/** @file
 *  Intra prediction (clause 8.3).
 *
 *  A 4x4 or 8x8 block's edge is one line of samples: up the left side, the corner, then along the top and as far again.
 *  Every predicted sample of every mode is a sample of that line, a mean of two, a smoothing of three, or the DC. These
 *  are its taps, and a table says which tap each sample takes. */
#ifndef NVT_BACKEND_CUDA_KERNELS_INTRA_PREDICTION_H
#define NVT_BACKEND_CUDA_KERNELS_INTRA_PREDICTION_H

#include "pixels.h"

enum {
    NVT_INTRA_DOWN_LEFT = NVT_INTRA_DC + 1,
    NVT_INTRA_DOWN_RIGHT,
    NVT_INTRA_VERTICAL_RIGHT,
    NVT_INTRA_HORIZONTAL_DOWN,
    NVT_INTRA_VERTICAL_LEFT,
    NVT_INTRA_HORIZONTAL_UP,
    NVT_INTRA_MODES,
    NVT_INTRA_PLANE = 3, /* of a whole macroblock */
};

enum { NVT_TAP_MEAN = 25, NVT_TAP_SMOOTH = 50, NVT_TAP_DC = 75, NVT_TAPS };

typedef struct nvt_available {
    bool left, above, above_right;
} nvt_available;

/* The tap of sample (x, y) of a block of side n, in each mode. */
#define NVT_TAP_0(n, x, y) ((n) + 1 + (x))
#define NVT_TAP_1(n, x, y) ((n)-1 - (y))
#define NVT_TAP_2(n, x, y) NVT_TAP_DC
#define NVT_TAP_3(n, x, y) (NVT_TAP_SMOOTH + (n) + 2 + (x) + (y))
#define NVT_TAP_4(n, x, y) (NVT_TAP_SMOOTH + (n) + (x) - (y))
#define NVT_TAP_5(n, x, y)                                          \
    ((n) + (2 * (x) - (y) < -1 ? NVT_TAP_SMOOTH + 1 + 2 * (x) - (y) \
                               : ((y) % 2 ? NVT_TAP_SMOOTH : NVT_TAP_MEAN) + (x) - (y) / 2))
#define NVT_TAP_6(n, x, y)                                          \
    ((n) + (2 * (y) - (x) < -1 ? NVT_TAP_SMOOTH - 1 - 2 * (y) + (x) \
                               : ((x) % 2 ? NVT_TAP_SMOOTH : NVT_TAP_MEAN - 1) - (y) + (x) / 2))
#define NVT_TAP_7(n, x, y) (((y) % 2 ? NVT_TAP_SMOOTH + 2 : NVT_TAP_MEAN + 1) + (n) + (x) + (y) / 2)
#define NVT_TAP_8(n, x, y) \
    ((x) + 2 * (y) > 2 * (n)-3 ? 0 : ((x) % 2 ? NVT_TAP_SMOOTH : NVT_TAP_MEAN) + (n)-2 - (y) - (x) / 2)

#define NVT_TAP_WORD(tap, n, x, y) NVT_WEIGHTS(tap(n, x, y), tap(n, (x) + 1, y), tap(n, (x) + 2, y), tap(n, (x) + 3, y))
#define NVT_TAP_ROWS(tap, y)                                                                  \
    NVT_TAP_WORD(tap, 8, 0, y), NVT_TAP_WORD(tap, 8, 4, y), NVT_TAP_WORD(tap, 8, 0, (y) + 1), \
        NVT_TAP_WORD(tap, 8, 4, (y) + 1)
#define NVT_TAP_MODE(tap)                                                                       \
    {                                                                                           \
        NVT_TAP_ROWS(tap, 0), NVT_TAP_ROWS(tap, 2), NVT_TAP_ROWS(tap, 4), NVT_TAP_ROWS(tap, 6), \
            NVT_TAP_WORD(tap, 4, 0, 0), NVT_TAP_WORD(tap, 4, 0, 1), NVT_TAP_WORD(tap, 4, 0, 2), \
            NVT_TAP_WORD(tap, 4, 0, 3)                                                          \
    }

/** By mode: the words of an 8x8 block, then of a 4x4 one. */
NVT_TABLE uint32_t nvt_taps_by_mode[NVT_INTRA_MODES][20] = {
    NVT_TAP_MODE(NVT_TAP_0), NVT_TAP_MODE(NVT_TAP_1), NVT_TAP_MODE(NVT_TAP_2),
    NVT_TAP_MODE(NVT_TAP_3), NVT_TAP_MODE(NVT_TAP_4), NVT_TAP_MODE(NVT_TAP_5),
    NVT_TAP_MODE(NVT_TAP_6), NVT_TAP_MODE(NVT_TAP_7), NVT_TAP_MODE(NVT_TAP_8)};

NVT_FN bool nvt_mode_available(int mode, nvt_available has)
{
    return (has.left || !(0x172 >> mode & 1)) && (has.above || !(0xf9 >> mode & 1));
}

/** Sample @p index of the edge of the block at @p at. What is missing repeats its nearest neighbour on the line. */
NVT_FN int nvt_edge_sample(const uint8_t *at, int pitch, int side, nvt_available has, int index)
{
    index = nvt_clamp(index, has.left ? 0 : side + 1, !has.above ? side - 1 : has.above_right ? 3 * side : 2 * side);
    return index < side ? at[(side - 1 - index) * pitch - 1] : at[index - side - 1 - pitch];
}

NVT_FN int nvt_smooth(int a, int b, int c)
{
    return (a + 2 * b + c + 2) >> 2;
}

/** Of sums of @p count samples each. */
NVT_FN int nvt_mean_of_sides(int left, int above, bool has_left, bool has_above, int count)
{
    return has_left || has_above ? ((has_left ? left : above) + (has_above ? above : left) + count) / (2 * count) : 128;
}

/** Makes the taps that belong to sample @p index of an edge. */
NVT_FN void nvt_make_taps(uint8_t *taps, const uint8_t *edge, int side, nvt_available has, int index)
{
    int next = edge[nvt_min(index + 1, 3 * side)], left = 0, above = 0;
    taps[index] = edge[index];
    taps[NVT_TAP_MEAN + index] = (uint8_t)((edge[index] + next + 1) >> 1);
    taps[NVT_TAP_SMOOTH + index] = (uint8_t)nvt_smooth(edge[nvt_max(index - 1, 0)], edge[index], next);
    if (index > 0)
        return;
    NVT_UNROLL
    for (int i = 0; i < side; i++) {
        left += edge[i];
        above += edge[side + 1 + i];
    }
    taps[NVT_TAP_DC] = (uint8_t)nvt_mean_of_sides(left, above, has.left, has.above, side);
}

/** Four samples, by a word of the table of taps. */
NVT_FN uint32_t nvt_tapped(const uint8_t *taps, uint32_t which)
{
    return taps[which & 255] | taps[which >> 8 & 255] << 8 | taps[which >> 16 & 255] << 16 |
           (uint32_t)taps[which >> 24] << 24;
}

/** The 4x4 block at (@p x, @p y) of the plane prediction of a whole macroblock, of 16 luma or 8 chroma samples. */
NVT_FN void nvt_predict_plane(uint32_t block[4], const uint8_t *at, int pitch, int side, int x, int y)
{
    int half = side / 2, across = 0, down = 0, weight = side == 16 ? 5 : 34;
    NVT_UNROLL
    for (int i = 1; i <= half; i++) {
        across += i * (at[half - 1 + i - pitch] - at[half - 1 - i - pitch]);
        down += i * (at[(half - 1 + i) * pitch - 1] - at[(half - 1 - i) * pitch - 1]);
    }
    across = (weight * across + 32) >> 6;
    down = (weight * down + 32) >> 6;
    int value =
        16 * (at[(side - 1) * pitch - 1] + at[side - 1 - pitch] + 1) + across * (x - half + 1) + down * (y - half + 1);
    NVT_UNROLL
    for (int row = 0; row < 4; row++, value += down)
        block[row] = nvt_pack(value >> 5, (value + across) >> 5, (value + 2 * across) >> 5, (value + 3 * across) >> 5);
}

/** As nvt_predict_plane(), for any of the four modes of a whole macroblock, numbered as for luma. */
NVT_FN void nvt_predict_whole(uint32_t block[4], const uint8_t *at, int pitch, int side, nvt_available has, int mode,
                              int x, int y)
{
    if (mode == NVT_INTRA_PLANE) {
        nvt_predict_plane(block, at, pitch, side, x, y);
        return;
    }
    /* Chroma has a DC for each block, and those off the diagonal prefer the side that they touch. */
    int count = side == 16 ? 16 : 4, left = 0, above = 0;
    NVT_UNROLL
    for (int i = 0; i < count; i++) {
        left += at[((side == 16 ? 0 : y) + i) * pitch - 1];
        above += at[(side == 16 ? 0 : x) + i - pitch];
    }
    int dc = nvt_mean_of_sides(left, above, has.left && !(side == 8 && x > y && has.above),
                               has.above && !(side == 8 && y > x && has.left), count);
    NVT_UNROLL
    for (int row = 0; row < 4; row++)
        block[row] = mode == NVT_INTRA_VERTICAL
                         ? *(const nvt_word *)(at + x - pitch)
                         : (uint32_t)(mode == NVT_INTRA_DC ? dc : at[(y + row) * pitch - 1]) * 0x01010101;
}

NVT_FN bool nvt_whole_mode_available(int mode, nvt_available has)
{
    return nvt_mode_available(mode == NVT_INTRA_PLANE ? NVT_INTRA_DOWN_RIGHT : mode, has);
}

#endif
