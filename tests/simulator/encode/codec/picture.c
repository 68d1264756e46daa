/* Pictures, the search for motion, and prediction from another picture. */
#include "frame.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct picture *picture_create(int width, int height, bool full_chroma)
{
    struct picture *p = allocate(sizeof *p);
    p->columns = (width + BLOCK - 1) / BLOCK;
    p->rows = (height + BLOCK - 1) / BLOCK;
    for (int plane = 0; plane < 3; plane++) {
        p->block[plane] = plane && !full_chroma ? BLOCK / 2 : BLOCK;
        p->stride[plane] = p->columns * p->block[plane];
        p->plane[plane] = allocate(sizeof(uint16_t) * p->stride[plane] * p->rows * p->block[plane]);
    }
    p->motion = allocate(sizeof *p->motion * p->columns * p->rows);
    return p;
}

void picture_destroy(struct picture *picture)
{
    if (!picture)
        return;
    for (int plane = 0; plane < 3; plane++)
        free(picture->plane[plane]);
    free(picture->motion);
    free(picture);
}

void picture_pad(struct picture *picture, int width, int height)
{
    for (int plane = 0; plane < 3; plane++) {
        int step = BLOCK / picture->block[plane], stride = picture->stride[plane];
        int used = (width + step - 1) / step, used_rows = (height + step - 1) / step;
        for (int y = 0; y < picture->rows * picture->block[plane]; y++) {
            uint16_t *line = picture->plane[plane] + (ptrdiff_t)y * stride;
            if (y >= used_rows)
                memcpy(line, line - stride, sizeof *line * used);
            for (int x = used; x < stride; x++)
                line[x] = line[used - 1];
        }
    }
}

/* Gives up once the sum passes the limit. Sixteen 10-bit differences fit 16 bits, which keeps the vectors narrow. */
static int difference(const uint16_t *a, const uint16_t *b, int stride, int limit)
{
    int sum = 0;
    for (int y = 0; y < BLOCK && sum <= limit; y += 4) {
        uint16_t part = 0;
        for (int line = 0; line < 4; line++, a += stride, b += stride)
#pragma GCC unroll 1
            for (int x = 0; x < BLOCK; x++) {
                int16_t up = (int16_t)(a[x] - b[x]), down = (int16_t)(b[x] - a[x]);
                part += up > down ? up : down;
            }
        sum += part;
    }
    return sum;
}

static int match_cost(const struct picture *source, const struct picture *reference, int column, int row,
                      struct motion m, int limit)
{
    int stride = source->stride[0];
    return difference(block_samples(source, 0, column, row),
                      block_samples(reference, 0, column, row) + m.y * stride + m.x, stride, limit);
}

static bool inside(const struct picture *p, int column, int row, struct motion m, int margin)
{
    int x = column * BLOCK + m.x, y = row * BLOCK + m.y;
    int margin_x = m.x & 1 ? margin : 0, margin_y = m.y & 1 ? margin : 0;
    return x >= margin_x && y >= margin_y && x + margin_x <= (p->columns - 1) * BLOCK &&
           y + margin_y <= (p->rows - 1) * BLOCK;
}

struct motion search_everywhere(const struct picture *source, const struct picture *reference, int column, int row,
                                struct motion guess, int range, int *cost)
{
    struct motion best = inside(source, column, row, guess, 0) ? guess : (struct motion){0};
    *cost = match_cost(source, reference, column, row, best, INT_MAX);
    for (int y = -range; y <= range && *cost; y++)
        for (int x = -range; x <= range; x++) {
            struct motion m = {.x = x, .y = y};
            int tried =
                inside(source, column, row, m, 0) ? match_cost(source, reference, column, row, m, *cost) : *cost;
            if (tried < *cost) {
                *cost = tried;
                best = m;
            }
        }
    return best;
}

void block_start(struct block *b, const struct frame *frame, int column, int row, int first_row)
{
    int columns = frame->decoded->columns, index = row * columns + column;
    const struct picture_request *request = &frame->request;
    b->frame = frame;
    b->column = column;
    b->row = row;
    b->motion = &frame->decoded->motion[index];
    b->left = column ? b->motion - 1 : NULL;
    b->above = row > first_row ? b->motion - columns : NULL;
    b->above_left = b->above && column ? b->above - 1 : NULL;
    b->above_right = b->above && column + 1 < columns ? b->above + 1 : NULL;
    b->qp = request->qp;
    if (request->qp_map && !frame->format->lossless)
        b->qp = clamp_int(b->qp + request->qp_map[index], 0, 51);
}

bool block_may_move(const struct block *b, struct motion motion)
{
    const int filter_reach = 4; /* an odd vector falls between chroma samples */
    int refreshed = b->frame->request.refresh_from;
    int bottom = b->row * BLOCK + motion.y + (motion.y & 1 ? filter_reach : 0);
    if (b->row < refreshed && bottom > (refreshed - 1) * BLOCK)
        return false;
    return !motion.intra && abs(motion.x) < 64 && abs(motion.y) < 64 &&
           inside(b->frame->decoded, b->column, b->row, motion, filter_reach);
}

struct search {
    const struct block *block;
    struct motion cheap, best;
    int cost, bit_cost;
};

static bool try_motion(struct search *s, struct motion m)
{
    const struct block *b = s->block;
    if (!block_may_move(b, m) || (s->cost != INT_MAX && same_motion(m, s->best)))
        return false;
    int bits = same_motion(m, s->cheap) ? 0 : 12 + min_int(abs(m.x - s->cheap.x) + abs(m.y - s->cheap.y), 12);
    int cost = bits * s->bit_cost;
    if (cost < s->cost)
        cost += match_cost(b->frame->request.source, b->frame->past->picture, b->column, b->row, m, s->cost - cost);
    if (cost >= s->cost)
        return false;
    s->cost = cost;
    s->best = m;
    return true;
}

static void descend(struct search *s, int step)
{
    bool moved = true;
    for (int round = 0; round < 12 && moved; round++) {
        struct motion from = s->best;
        moved = try_motion(s, (struct motion){.x = from.x - step, .y = from.y});
        moved |= try_motion(s, (struct motion){.x = from.x + step, .y = from.y});
        moved |= try_motion(s, (struct motion){.x = from.x, .y = from.y - step});
        moved |= try_motion(s, (struct motion){.x = from.x, .y = from.y + step});
    }
}

/* How far the block is from flat, which is about what intra coding leaves to be coded. */
static int flat_cost(const struct block *b)
{
    const struct picture *source = b->frame->request.source;
    const uint16_t *samples = block_samples(source, 0, b->column, b->row);
    int sum = 0, cost = 0;
    for (int y = 0; y < BLOCK; y += 2)
        for (int x = 0; x < BLOCK; x++)
            sum += samples[y * source->stride[0] + x];
    for (int y = 0; y < BLOCK; y += 2)
        for (int x = 0; x < BLOCK; x++)
            cost += 2 * abs(samples[y * source->stride[0] + x] - sum / (BLOCK * BLOCK / 2));
    return cost;
}

void block_choose(struct block *b, struct motion cheap)
{
    const struct frame *frame = b->frame;
    *b->motion = (struct motion){.intra = true};
    if (!frame->past || (b->row >= frame->request.refresh_from && b->row < frame->request.refresh_to))
        return;
    struct search s = {.block = b, .cheap = cheap, .cost = INT_MAX};
    s.bit_cost = 1 << max_int(b->qp + qp_depth_offset(frame->format) - 12, 0) / 6;
    try_motion(&s, cheap);
    if (s.cost > 48 * s.bit_cost) {
        try_motion(&s, (struct motion){0});
        try_motion(&s, frame->past->picture->motion[b->motion - frame->decoded->motion]);
        if (b->left)
            try_motion(&s, *b->left);
        if (b->above)
            try_motion(&s, *b->above);
        if (s.cost > 200 * s.bit_cost)
            descend(&s, 3);
        descend(&s, 1);
        if (flat_cost(b) + 40 * s.bit_cost < s.cost)
            return;
    }
    *b->motion = s.best;
}

/* Chroma half-way between samples: H.264 averages two, and HEVC weighs four. */
static int between(const uint16_t *at, int step, bool hevc)
{
    if (!step)
        return 64 * at[0];
    return hevc ? 36 * (at[0] + at[step]) - 4 * (at[-step] + at[2 * step]) : 32 * (at[0] + at[step]);
}

static void interpolate_chroma(struct block *b, int plane, const uint16_t *from, int stride)
{
    const struct stream_format *format = b->frame->format;
    bool hevc = format->codec == CODEC_HEVC;
    int half_x = b->motion->x & 1, half_y = b->motion->y & 1, drop = hevc ? format->depth - 8 : 0;
    int lines[BLOCK / 2 + 3][BLOCK / 2] = {{0}};
    for (int y = -half_y; y < BLOCK / 2 + 2 * half_y; y++)
        for (int x = 0; x < BLOCK / 2; x++)
            lines[y + 1][x] = between(from + y * stride + x, half_x, hevc) >> drop;
    for (int y = 0; y < BLOCK / 2; y++)
        for (int x = 0; x < BLOCK / 2; x++) {
            int value = lines[y + 1][x];
            if (half_y && hevc)
                value = (36 * (value + lines[y + 2][x]) - 4 * (lines[y][x] + lines[y + 3][x])) >> 6;
            else if (half_y)
                value = (value + lines[y + 2][x]) >> 1;
            b->prediction[plane][y * BLOCK + x] =
                clamp_int((value + (32 >> drop)) >> (6 - drop), 0, (1 << format->depth) - 1);
        }
}

static void copy_block(uint16_t *to, int to_stride, const uint16_t *from, int from_stride, int size)
{
    for (int y = 0; y < size; y++, to += to_stride, from += from_stride) {
        if (size == BLOCK)
            memcpy(to, from, sizeof *to * BLOCK);
        else
            memcpy(to, from, sizeof *to * BLOCK / 2);
    }
}

void block_predict_inter(struct block *b)
{
    const struct picture *past = b->frame->past->picture;
    for (int plane = 0; plane < 3; plane++) {
        int size = past->block[plane], stride = past->stride[plane], halved = size < BLOCK;
        const uint16_t *from = block_samples(past, plane, b->column, b->row) + (b->motion->y >> halved) * stride +
                               (b->motion->x >> halved);
        if (halved && (b->motion->x | b->motion->y) & 1)
            interpolate_chroma(b, plane, from, stride);
        else
            copy_block(b->prediction[plane], BLOCK, from, stride, size);
    }
}

int block_subtract(struct block *b, int plane)
{
    const struct picture *source = b->frame->request.source;
    const uint16_t *restrict samples = block_samples(source, plane, b->column, b->row);
    int size = source->block[plane], stride = source->stride[plane], sum = 0;
    for (int y = 0; y < size; y++)
        for (int x = 0; x < (size & ~7); x++) {
            int16_t residual = (int16_t)(samples[y * stride + x] - b->prediction[plane][y * BLOCK + x]);
            b->residual[plane][y * BLOCK + x] = residual;
            sum += abs(residual);
        }
    return sum;
}

void block_store(struct block *b, int plane, bool with_residual)
{
    const struct picture *decoded = b->frame->decoded;
    int size = decoded->block[plane], top = (1 << b->frame->format->depth) - 1;
    for (int i = 0; with_residual && i < size * BLOCK; i++)
        b->prediction[plane][i] = clamp_int(b->prediction[plane][i] + b->residual[plane][i], 0, top);
    copy_block(block_samples(decoded, plane, b->column, b->row), decoded->stride[plane], b->prediction[plane], BLOCK,
               size);
}
