/* H.264's macroblocks (ITU-T H.264, 7.3.4 and 7.3.5). */
#include "h264_residual.h"

#include <stdlib.h>
#include <string.h>

/** How many levels each 4x4 block of a macroblock has, which picks its neighbours' code tables. */
struct level_counts {
    uint8_t count[3][4][4];
};

struct slice {
    struct bits *bits;
    struct block block;
    struct h264_levels levels[3];
    struct level_counts now, *row; /* the row holds this row's up to the current column, and the row above after it */
    int qp, skipped;
};

static int median(int a, int b, int c)
{
    return max_int(min_int(a, b), min_int(max_int(a, b), c));
}

/* Marked intra when no neighbour has a vector. */
static struct motion predicted_motion(const struct block *b)
{
    const struct motion *near[3] = {b->left, b->above, b->above_right ? b->above_right : b->above_left};
    struct motion m[3] = {{0}}, only = {.intra = true};
    int count = 0;
    for (int i = 0; i < 3; i++)
        if (is_inter(near[i])) {
            only = m[i] = *near[i];
            count++;
        }
    return count < 2 ? only : (struct motion){.x = median(m[0].x, m[1].x, m[2].x), .y = median(m[0].y, m[1].y, m[2].y)};
}

/* What a skipped macroblock means here; marked intra when it would predict from both sides. */
static struct motion skipped_motion(const struct block *b, struct motion predicted)
{
    const struct motion still = {0};
    const struct frame *frame = b->frame;
    if (frame->future) {
        bool future_is_still = same_motion(frame->future->picture->motion[b->motion - frame->decoded->motion], still);
        return future_is_still && !predicted.intra ? still : predicted;
    }
    if (!b->left || !b->above || same_motion(*b->left, still) || same_motion(*b->above, still))
        return still;
    return (struct motion){.x = predicted.x, .y = predicted.y};
}

/* Fills a square of the prediction with the mean of the chosen edges of the macroblock. */
static void predict_mean(struct block *b, int plane, int x, int y, int size, bool left, bool above)
{
    const struct picture *decoded = b->frame->decoded;
    const uint16_t *at = block_samples(decoded, plane, b->column, b->row);
    int stride = decoded->stride[plane], count = size * (left + above), sum = count / 2;
    for (int i = 0; i < size; i++)
        sum += (left ? at[(y + i) * stride - 1] : 0) + (above ? at[x + i - stride] : 0);
    int mean = count ? sum / count : 1 << (b->frame->format->depth - 1);
    for (int row = y; row < y + size; row++)
        for (int column = x; column < x + size; column++)
            b->prediction[plane][row * BLOCK + column] = mean;
}

static void predict_intra(struct block *b)
{
    bool left = b->left, above = b->above;
    for (int plane = 0; plane < 3; plane++) {
        if (b->frame->decoded->block[plane] == BLOCK) {
            predict_mean(b, plane, 0, 0, BLOCK, left, above);
            continue;
        }
        predict_mean(b, plane, 0, 0, 4, left, above);
        predict_mean(b, plane, 4, 0, 4, left && !above, above);
        predict_mean(b, plane, 0, 4, 4, left, above && !left);
        predict_mean(b, plane, 4, 4, 4, left, above);
    }
}

static int level_context(const struct slice *s, int plane, int x, int y)
{
    const struct block *b = &s->block;
    int last = b->frame->decoded->block[plane] / 4 - 1;
    int left = x ? s->now.count[plane][y][x - 1] : b->left ? s->row[b->column - 1].count[plane][y][last] : -1;
    int above = y ? s->now.count[plane][y - 1][x] : b->above ? s->row[b->column].count[plane][last][x] : -1;
    return left >= 0 && above >= 0 ? (left + above + 1) / 2 : max_int(max_int(left, above), 0);
}

static void put_4x4(struct slice *s, int plane, int x, int y, int side, int first)
{
    const int16_t *levels = s->levels[plane].ac[y * side + x] + first;
    s->now.count[plane][y][x] = h264_put_levels(s->bits, levels, 16 - first, level_context(s, plane, x, y));
}

static void put_residual(struct slice *s, int pattern)
{
    bool intra = s->block.motion->intra;
    for (int plane = 0; plane < (s->block.frame->format->full_chroma ? 3 : 1); plane++) {
        if (intra)
            h264_put_levels(s->bits, s->levels[plane].dc, 16, level_context(s, plane, 0, 0));
        for (int i = 0; i < 16; i++)
            if (pattern >> i / 4 & 1)
                put_4x4(s, plane, (i & 1) | (i >> 1 & 2), (i >> 1 & 1) | (i >> 2 & 2), 4, intra);
    }
    for (int plane = 1; pattern >= 16 && plane < 3; plane++)
        h264_put_levels(s->bits, s->levels[plane].dc, 4, -1);
    for (int i = 0; pattern >= 32 && i < 8; i++)
        put_4x4(s, 1 + i / 4, i & 1, i >> 1 & 1, 2, 1);
}

/* A bit for each coded 8x8 quarter, then 16 for chroma DC alone or 32 for all of chroma. */
static int coded_pattern(const struct slice *s)
{
    static const unsigned quarter[4] = {0x0033, 0x00cc, 0x3300, 0xcc00};
    const struct h264_levels *levels = s->levels;
    bool full_chroma = s->block.frame->format->full_chroma;
    unsigned chroma = levels[1].coded | levels[2].coded, luma = levels[0].coded | (full_chroma ? chroma : 0);
    int pattern = 0;
    for (int i = 0; i < 4; i++)
        pattern |= (luma & (s->block.motion->intra ? 0xffff : quarter[i]) ? 1 : 0) << i;
    if (full_chroma)
        return pattern;
    return pattern | (chroma ? 32 : levels[1].has_dc || levels[2].has_dc ? 16 : 0);
}

static int pattern_code(int pattern, bool full_chroma)
{
    static const uint8_t with_chroma[48] = {0,  16, 1,  2,  4,  8,  32, 3,  5,  10, 12, 15, 47, 7,  11, 13,
                                            14, 6,  9,  31, 35, 37, 42, 44, 33, 34, 36, 40, 39, 43, 45, 46,
                                            17, 18, 20, 24, 19, 21, 26, 28, 23, 27, 29, 30, 22, 25, 38, 41};
    static const uint8_t luma_only[16] = {0, 1, 2, 4, 8, 3, 5, 10, 12, 15, 7, 11, 13, 14, 6, 9};
    const uint8_t *patterns = full_chroma ? luma_only : with_chroma;
    int code = 0;
    while (patterns[code] != pattern)
        code++;
    return code;
}

static void put_macroblock(struct slice *s, int pattern, struct motion predicted)
{
    const struct block *b = &s->block;
    const struct frame *frame = b->frame;
    if (frame->past)
        put_ue(s->bits, s->skipped);
    s->skipped = 0;
    if (b->motion->intra) {
        int first_intra_type = frame->future ? 23 : frame->past ? 5 : 0;
        put_ue(s->bits, first_intra_type + 3 + 4 * (pattern / 16) + (pattern & 15 ? 12 : 0));
        if (!frame->format->full_chroma)
            put_ue(s->bits, 0); /* flat chroma */
    } else {
        put_ue(s->bits, frame->future ? 1 : 0); /* 16x16, from list 0 */
        put_se(s->bits, 4 * (b->motion->x - predicted.x));
        put_se(s->bits, 4 * (b->motion->y - predicted.y));
        put_ue(s->bits, pattern_code(pattern, frame->format->full_chroma));
    }
    if (pattern || b->motion->intra) {
        put_se(s->bits, b->qp - s->qp);
        s->qp = b->qp;
        put_residual(s, pattern);
    }
}

static void code_macroblock(struct slice *s)
{
    struct block *b = &s->block;
    struct motion predicted = predicted_motion(b), skipped = skipped_motion(b, predicted);
    b->qp = clamp_int(b->qp, s->qp - 25, s->qp + 25);
    block_choose(b, skipped.intra ? (struct motion){0} : skipped);
    if (b->motion->intra)
        predict_intra(b);
    else
        block_predict_inter(b);
    for (int plane = 0; plane < 3; plane++)
        h264_code_plane(b, plane, &s->levels[plane]);
    int pattern = coded_pattern(s);
    memset(&s->now, 0, sizeof s->now);
    if (!pattern && !b->motion->intra && same_motion(*b->motion, skipped))
        s->skipped++;
    else
        put_macroblock(s, pattern, predicted);
    s->row[b->column] = s->now;
}

void h264_slice_data(const struct frame *frame, int first_row, int end_row, struct bits *b)
{
    int columns = frame->decoded->columns;
    struct slice s = {.bits = b, .qp = frame->request.qp, .row = allocate(sizeof *s.row * columns)};
    for (int row = first_row; row < end_row; row++)
        for (int column = 0; column < columns; column++) {
            block_start(&s.block, frame, column, row, first_row);
            code_macroblock(&s);
        }
    if (s.skipped)
        put_ue(b, s.skipped);
    free(s.row);
}
