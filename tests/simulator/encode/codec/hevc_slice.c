/* HEVC's coding units, each with one transform to a plane (ITU-T H.265, 7.3.8 and 8.6). */
#include "hevc_cabac.h"

#include <stdlib.h>
#include <string.h>

struct slice {
    struct cabac cabac;
    struct block block;
    int16_t basis[2][BLOCK * BLOCK], transposed[2][BLOCK * BLOCK]; /* for 8x8, then 16x16 */
    int16_t levels[3][BLOCK * BLOCK];
    bool coded[3];
    bool *skipped; /* this row's up to the current column, and the row above after it */
    int qp;
};

static void make_bases(struct slice *s)
{
    static const int cosine[17] = {64, 90, 89, 87, 83, 80, 75, 70, 64, 57, 50, 43, 36, 25, 18, 9, 0};
    for (int large = 0; large < 2; large++)
        for (int k = 0; k < 8 << large; k++)
            for (int n = 0; n < 8 << large; n++) {
                int angle = k * (2 * n + 1) * (2 - large) % 64;
                angle = min_int(angle, 64 - angle);
                s->basis[large][k * BLOCK + n] = s->transposed[large][n * BLOCK + k] =
                    angle <= 16 ? cosine[angle] : -cosine[32 - angle];
            }
}

/* Multiplies each row of @p from by the matrix, and writes it as a column; twice makes a 2D transform. */
static inline void transform_rows(const int16_t *restrict matrix, const int16_t *restrict from, int16_t *restrict to,
                                  int size, int shift)
{
    for (int y = 0; y < size; y++)
        for (int k = 0; k < size; k++) {
            int sum = 1 << (shift - 1);
#pragma GCC unroll 1
            for (int n = 0; n < size; n++)
                sum += matrix[k * BLOCK + n] * from[y * BLOCK + n];
            to[k * BLOCK + y] = clamp_int(sum >> shift, INT16_MIN, INT16_MAX);
        }
}

static void transform(const int16_t *matrix, int16_t *samples, int size, int first_shift, int second_shift)
{
    int16_t half_done[BLOCK * BLOCK];
    if (size == BLOCK) {
        transform_rows(matrix, samples, half_done, BLOCK, first_shift);
        transform_rows(matrix, half_done, samples, BLOCK, second_shift);
    } else {
        transform_rows(matrix, samples, half_done, BLOCK / 2, first_shift);
        transform_rows(matrix, half_done, samples, BLOCK / 2, second_shift);
    }
}

static int plane_qp(const struct block *b, int plane)
{
    static const uint8_t chroma[] = {29, 30, 31, 32, 33, 33, 34, 34, 35, 35, 36, 36, 37};
    const struct stream_format *format = b->frame->format;
    int offset = qp_depth_offset(format);
    if (!plane)
        return b->qp + offset;
    int qp = clamp_int(b->qp + (plane == 1 ? format->cb_offset : format->cr_offset), -offset, 57);
    if (format->full_chroma)
        return min_int(qp, 51) + offset;
    return (qp < 30 ? qp : qp > 42 ? qp - 6 : chroma[qp - 30]) + offset;
}

/* Returns whether any level is left. */
static bool quantise(struct slice *s, int plane, int size, int qp)
{
    static const int multiplier[6] = {26214, 23302, 20560, 18396, 16384, 14564};
    struct block *b = &s->block;
    int large = size == BLOCK, depth = b->frame->format->depth, any = 0;
    int shift = 26 + qp / 6 - depth - large, rounding = (1 << shift) / (b->motion->intra ? 3 : 6);
    transform(s->basis[large], b->residual[plane], size, depth - 6 + large, 9 + large);
    for (int y = 0; y < size; y++)
        for (int x = 0; x < (size & ~7); x++) {
            int value = b->residual[plane][y * BLOCK + x],
                level = (abs(value) * multiplier[qp % 6] + rounding) >> shift;
            s->levels[plane][y * BLOCK + x] = value < 0 ? -level : level;
            any |= level;
        }
    return any;
}

/* The standard transforms columns first, so the block is turned before and after. */
static void dequantise(struct slice *s, int plane, int size, int qp)
{
    static const int step[6] = {40, 45, 51, 57, 64, 72};
    int large = size == BLOCK, depth = s->block.frame->format->depth, shift = depth - 2 + large;
    int64_t scale = (int64_t)16 * step[qp % 6] << qp / 6;
    int16_t turned[BLOCK * BLOCK] = {0};
    for (int y = 0; y < size; y++)
        for (int x = 0; x < size; x++) {
            int level = s->levels[plane][y * BLOCK + x];
            if (level)
                turned[x * BLOCK + y] =
                    clamp_int((int)((level * scale + (1 << (shift - 1))) >> shift), INT16_MIN, INT16_MAX);
        }
    transform(s->transposed[large], turned, size, 7, 20 - depth);
    for (int y = 0; y < size; y++)
        for (int x = 0; x < size; x++)
            s->block.residual[plane][y * BLOCK + x] = turned[x * BLOCK + y];
}

static void code_plane(struct slice *s, int plane)
{
    struct block *b = &s->block;
    int size = b->frame->decoded->block[plane], qp = plane_qp(b, plane), magnitude = block_subtract(b, plane);
    if (b->frame->format->lossless) {
        memcpy(s->levels[plane], b->residual[plane], sizeof s->levels[plane]);
        s->coded[plane] = magnitude;
    } else {
        /* So small a residual would hardly leave a level, and most blocks have one. */
        s->coded[plane] = 2 * magnitude > size << qp / 6 && quantise(s, plane, size, qp);
        if (s->coded[plane])
            dequantise(s, plane, size, qp);
    }
    block_store(b, plane, s->coded[plane]);
}

/* The mean of both edges. A missing edge repeats the other's first sample, and luma blends into its edges. */
static void predict_intra(struct block *b, int plane)
{
    const struct picture *decoded = b->frame->decoded;
    const uint16_t *at = block_samples(decoded, plane, b->column, b->row);
    int size = decoded->block[plane], stride = decoded->stride[plane], sum = size, left[BLOCK] = {0},
        above[BLOCK] = {0};
    int missing = b->left ? at[-1] : b->above ? at[-stride] : 1 << (b->frame->format->depth - 1);
    for (int i = 0; i < size; i++) {
        left[i] = b->left ? at[i * stride - 1] : missing;
        above[i] = b->above ? at[i - stride] : missing;
        sum += left[i] + above[i];
    }
    int mean = sum / (2 * size);
    for (int i = 0; i < BLOCK * BLOCK; i++)
        b->prediction[plane][i] = mean;
    if (plane)
        return;
    for (int i = 1; i < size; i++) {
        b->prediction[0][i] = (above[i] + 3 * mean + 2) >> 2;
        b->prediction[0][i * BLOCK] = (left[i] + 3 * mean + 2) >> 2;
    }
    b->prediction[0][0] = (left[0] + above[0] + 2 * mean + 2) >> 2;
}

static const struct motion *first_inter(const struct motion *const candidates[4])
{
    for (int i = 0; i < 4; i++)
        if (is_inter(candidates[i]))
            return candidates[i];
    return NULL;
}

static void put_vector(struct slice *s)
{
    const struct block *b = &s->block;
    const struct motion *from =
        first_inter((const struct motion *[]){b->left, b->above_right, b->above, b->above_left});
    const int difference[2] = {4 * (b->motion->x - (from ? from->x : 0)), 4 * (b->motion->y - (from ? from->y : 0))};
    if (b->frame->future) {
        cabac_put(&s->cabac, BOTH_LISTS, false);
        cabac_put(&s->cabac, WHICH_LIST, false);
    }
    for (int axis = 0; axis < 2; axis++)
        cabac_put(&s->cabac, VECTOR_ABOVE_0, difference[axis]);
    for (int axis = 0; axis < 2; axis++)
        if (difference[axis])
            cabac_put(&s->cabac, VECTOR_ABOVE_1, true);
    for (int axis = 0; axis < 2; axis++)
        if (difference[axis]) {
            cabac_put_golomb(&s->cabac, abs(difference[axis]) - 2, 1);
            cabac_put_plain(&s->cabac, 1, difference[axis] < 0);
        }
    cabac_put(&s->cabac, PREDICTOR, false);
}

static void put_qp(struct slice *s)
{
    int delta = s->block.qp - s->qp, magnitude = abs(delta);
    for (int i = 0; i <= magnitude && i < 5; i++)
        cabac_put(&s->cabac, QP_DELTA + (i > 0), i < magnitude);
    if (magnitude >= 5)
        cabac_put_golomb(&s->cabac, magnitude - 5, 0);
    if (delta)
        cabac_put_plain(&s->cabac, 1, delta < 0);
    s->qp = s->block.qp;
}

static void put_unit(struct slice *s, bool merged, bool any)
{
    struct cabac *c = &s->cabac;
    bool intra = s->block.motion->intra;
    if (s->block.frame->past)
        cabac_put(c, IS_INTRA, intra);
    cabac_put(c, PART_MODE, true); /* undivided */
    if (intra) {
        cabac_put(c, PROBABLE_MODE, true);
        cabac_put_plain(c, 2, 2);         /* flat is the second of the probable modes */
        cabac_put(c, CHROMA_MODE, false); /* as luma */
    } else {
        cabac_put(c, MERGE, merged);
        if (!merged) {
            put_vector(s);
            cabac_put(c, ANY_RESIDUAL, any);
        }
    }
    if (!intra && !any)
        return;
    cabac_put(c, CHROMA_CODED, s->coded[1]);
    cabac_put(c, CHROMA_CODED, s->coded[2]);
    if (intra || s->coded[1] || s->coded[2])
        cabac_put(c, LUMA_CODED, s->coded[0]);
    if (any)
        put_qp(s);
    for (int plane = 0; plane < 3; plane++)
        if (s->coded[plane])
            hevc_put_levels(c, s->levels[plane], s->block.frame->decoded->block[plane], plane);
}

static void code_unit(struct slice *s)
{
    struct block *b = &s->block;
    const struct frame *frame = b->frame;
    const struct motion *near =
        first_inter((const struct motion *[]){b->left, b->above, b->above_right, b->above_left});
    struct motion candidate = near ? *near : (struct motion){0};
    b->qp = clamp_int(b->qp, s->qp - 25, s->qp + 25);
    block_choose(b, candidate);
    if (!b->motion->intra)
        block_predict_inter(b);
    for (int plane = 0; plane < 3; plane++) {
        if (b->motion->intra)
            predict_intra(b, plane);
        code_plane(s, plane);
    }
    /* With no neighbour, a B slice's candidate predicts from both sides. */
    bool merged = same_motion(*b->motion, candidate) && (near || !frame->future);
    bool any = s->coded[0] || s->coded[1] || s->coded[2], skip = merged && !any;
    if (frame->format->lossless)
        cabac_put(&s->cabac, BYPASS_TRANSFORM, true);
    if (frame->past)
        cabac_put(&s->cabac, SKIP + (b->left && s->skipped[b->column - 1]) + (b->above && s->skipped[b->column]), skip);
    s->skipped[b->column] = skip;
    if (!skip)
        put_unit(s, merged, any);
}

void hevc_slice_data(const struct frame *frame, int first_row, int end_row, struct bits *b)
{
    int columns = frame->decoded->columns;
    struct slice s = {.qp = frame->request.qp, .skipped = allocate(sizeof *s.skipped * columns)};
    make_bases(&s);
    cabac_start(&s.cabac, b, frame->request.type, s.qp);
    for (int row = first_row; row < end_row; row++)
        for (int column = 0; column < columns; column++) {
            block_start(&s.block, frame, column, row, first_row);
            code_unit(&s);
            cabac_end_block(&s.cabac, row == end_row - 1 && column == columns - 1);
        }
    free(s.skipped);
}
