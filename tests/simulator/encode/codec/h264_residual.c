#include "h264_residual.h"

#include <stdlib.h>
#include <string.h>

static const uint8_t scan[16] = {0, 1, 4, 8, 5, 2, 3, 6, 9, 12, 13, 10, 7, 11, 14, 15};
static const uint8_t position_class[16] = {0, 2, 0, 2, 2, 1, 2, 1, 0, 2, 0, 2, 2, 1, 2, 1};
static const int multiplier[6][3] = {{13107, 5243, 8066}, {11916, 4660, 7490}, {10082, 4194, 6554},
                                     {9362, 3647, 5825},  {8192, 3355, 5243},  {7282, 2893, 4559}};
static const int step[6][3] = {{10, 16, 13}, {11, 18, 14}, {13, 20, 16}, {14, 23, 18}, {16, 25, 20}, {18, 29, 23}};

struct quantiser {
    int multiplier[16], step[16];
    int qp, rounding, shift; /* the QP includes the depth's offset */
    bool lossless, dc_apart;
    int side; /* in 4x4 blocks */
};

static int plane_qp(const struct block *b, int plane)
{
    static const uint8_t chroma[] = {29, 30, 31, 32, 32, 33, 34, 34, 35, 35, 36,
                                     36, 37, 37, 37, 38, 38, 38, 39, 39, 39, 39};
    const struct stream_format *format = b->frame->format;
    int offset = qp_depth_offset(format);
    if (!plane)
        return b->qp + offset;
    int qp = clamp_int(b->qp + (plane == 1 ? format->cb_offset : format->cr_offset), -offset, 51);
    return (qp < 30 ? qp : chroma[qp - 30]) + offset;
}

static void forward_line(int *v, ptrdiff_t gap)
{
    int outer = v[0] + v[3 * gap], inner = v[gap] + v[2 * gap], wide = v[0] - v[3 * gap], narrow = v[gap] - v[2 * gap];
    v[0] = outer + inner;
    v[gap] = 2 * wide + narrow;
    v[2 * gap] = outer - inner;
    v[3 * gap] = wide - 2 * narrow;
}

static void inverse_line(int *v, ptrdiff_t gap)
{
    int sum = v[0] + v[2 * gap], rest = v[0] - v[2 * gap];
    int narrow = (v[gap] >> 1) - v[3 * gap], wide = v[gap] + (v[3 * gap] >> 1);
    v[0] = sum + wide;
    v[gap] = rest + narrow;
    v[2 * gap] = rest - narrow;
    v[3 * gap] = sum - wide;
}

static void hadamard_line(int *v, ptrdiff_t gap)
{
    int outer = v[0] + v[3 * gap], inner = v[gap] + v[2 * gap], wide = v[0] - v[3 * gap], narrow = v[gap] - v[2 * gap];
    v[0] = outer + inner;
    v[gap] = wide + narrow;
    v[2 * gap] = outer - inner;
    v[3 * gap] = wide - narrow;
}

static inline void transform(int *v, void (*line)(int *, ptrdiff_t))
{
    for (int i = 0; i < 4; i++)
        line(v + 4 * i, 1);
    for (int i = 0; i < 4; i++)
        line(v + i, 4);
}

static void transform_dc(int *v, int side)
{
    if (side == 4) {
        transform(v, hadamard_line);
        return;
    }
    int top = v[0] + v[1], top_rest = v[0] - v[1], bottom = v[2] + v[3], bottom_rest = v[2] - v[3];
    v[0] = top + bottom;
    v[1] = top_rest + bottom_rest;
    v[2] = top - bottom;
    v[3] = top_rest - bottom_rest;
}

static int quantise_dc(const struct quantiser *q, int value, int extra_shift)
{
    int64_t scaled = (int64_t)abs(value) * q->multiplier[0];
    int level = (int)((scaled + ((int64_t)q->rounding << extra_shift)) >> (q->shift + extra_shift));
    return value < 0 ? -level : level;
}

/* Fills in the levels, and turns @p dc into what the decoder puts in each 4x4 block. */
static void code_dc(const struct quantiser *q, int *dc, struct h264_levels *levels)
{
    int count = q->side * q->side;
    if (!q->lossless) {
        transform_dc(dc, q->side);
        for (int i = 0; i < count; i++)
            dc[i] = quantise_dc(q, dc[i], q->side / 2);
    }
    for (int i = 0; i < count; i++) {
        levels->dc[i] = dc[q->side == 4 ? scan[i] : i];
        levels->has_dc |= levels->dc[i] != 0;
    }
    transform_dc(dc, q->side);
    for (int i = 0; i < count; i++) {
        int scaled = dc[i] * q->step[0];
        dc[i] = q->side == 4 ? (scaled + 2) >> 2 : scaled >> 1;
    }
}

/* Returns whether any level is left, and the DC coefficient in @p dc. */
static bool code_4x4(const struct quantiser *q, const int16_t *residual, int16_t *levels, int *dc)
{
    int v[16], magnitude = 0, sum = 0, any = 0;
    int16_t packed[16];
    for (int y = 0; y < 4; y++)
        memcpy(packed + 4 * y, residual + y * BLOCK, 4 * sizeof *packed);
#pragma GCC unroll 1
    for (int i = 0; i < 16; i++) {
        v[i] = packed[i];
        magnitude += abs(v[i]);
        sum += v[i];
    }
    *dc = sum;
    if (q->lossless)
        *dc = v[0];
    else if (!quantise_dc(q, magnitude, 0))
        return false;
    else
        transform(v, forward_line);
#pragma GCC unroll 1
    for (int i = 0; i < 16; i++) {
        int level = (abs(v[i]) * q->multiplier[i] + q->rounding) >> q->shift;
        v[i] = q->lossless ? v[i] : v[i] < 0 ? -level : level;
    }
    if (q->dc_apart)
        v[0] = 0;
    for (int i = 0; i < 16; i++)
        any |= v[i];
    for (int i = 0; any && i < 16; i++)
        levels[i] = v[scan[i]];
    return any;
}

static void decode_4x4(const struct quantiser *q, const int16_t *levels, bool coded, int dc, int16_t *residual)
{
    int v[16] = {0};
    for (int i = 0; i < 16; i++)
        v[scan[i]] = coded ? levels[i] * q->step[scan[i]] : dc;
    if (coded && q->dc_apart)
        v[0] = dc;
    if (coded)
        transform(v, inverse_line);
    for (int i = 0; i < 16; i++)
        residual[i / 4 * BLOCK + i % 4] = (v[i] + 32) >> 6;
}

void h264_code_plane(struct block *b, int plane, struct h264_levels *levels)
{
    struct quantiser q = {.qp = plane_qp(b, plane), .lossless = b->frame->format->lossless};
    q.side = b->frame->decoded->block[plane] / 4;
    q.dc_apart = b->motion->intra || q.side == 2;
    for (int i = 0; i < 16; i++) {
        q.multiplier[i] = multiplier[q.qp % 6][position_class[i]];
        q.step[i] = step[q.qp % 6][position_class[i]] << q.qp / 6;
    }
    q.shift = 15 + q.qp / 6;
    q.rounding = (1 << q.shift) / (b->motion->intra ? 3 : 6);
    int dc[16] = {0}, count = q.side * q.side;
    memset(levels, 0, sizeof *levels);
    if (block_subtract(b, plane)) {
        for (int i = 0; i < count; i++)
            levels->coded |=
                code_4x4(&q, &b->residual[plane][4 * (i / q.side * BLOCK + i % q.side)], levels->ac[i], &dc[i]) << i;
        if (q.dc_apart)
            code_dc(&q, dc, levels);
    }
    bool any = levels->coded || levels->has_dc;
    for (int i = 0; any && !q.lossless && i < count; i++)
        decode_4x4(&q, levels->ac[i], levels->coded >> i & 1, q.dc_apart ? dc[i] : 0,
                   &b->residual[plane][4 * (i / q.side * BLOCK + i % q.side)]);
    block_store(b, plane, any);
}
