/* ITU-T H.265, 7.3.8.11 and 9.3. */
#include "hevc_cabac.h"

#include <stdlib.h>

#define LAST_I 110, 110, 124, 125, 140, 153, 125, 127, 140, 109, 111, 143, 127, 111, 79, 108, 123, 63
#define LAST_P 125, 110, 94, 110, 95, 79, 125, 111, 110, 78, 110, 111, 111, 95, 94, 108, 123, 108
#define LAST_B 125, 110, 124, 110, 95, 94, 125, 111, 111, 79, 125, 126, 111, 111, 79, 108, 123, 93

static const uint8_t initial[3][CONTEXT_COUNT] = {
    [PICTURE_P] = {154, 197, 185,    201,    154, 154, 149, 154, 154, 152, 110, 95,  31,  140, 198, 168, 79,
                   111, 149, LAST_P, LAST_P, 121, 140, 61,  154, 155, 154, 139, 153, 139, 123, 123, 63,  153,
                   166, 183, 140,    136,    153, 154, 166, 183, 140, 136, 153, 154, 166, 183, 140, 136, 153,
                   154, 170, 153,    123,    123, 107, 121, 107, 121, 167, 151, 183, 140, 151, 183, 140, 154,
                   196, 196, 167,    154,    152, 167, 182, 182, 134, 149, 136, 153, 121, 136, 137, 169, 194,
                   166, 167, 154,    167,    137, 182, 107, 167, 91,  122, 107, 167},
    [PICTURE_B] = {154, 197, 185,    201,    154, 154, 134, 154, 183, 152, 154, 95,  31,  169, 198, 168, 79,
                   111, 149, LAST_B, LAST_B, 121, 140, 61,  154, 170, 154, 139, 153, 139, 123, 123, 63,  124,
                   166, 183, 140,    136,    153, 154, 166, 183, 140, 136, 153, 154, 166, 183, 140, 136, 153,
                   154, 170, 153,    138,    138, 122, 121, 122, 121, 167, 151, 183, 140, 151, 183, 140, 154,
                   196, 167, 167,    154,    152, 167, 182, 182, 134, 149, 136, 153, 121, 136, 122, 169, 208,
                   166, 167, 154,    152,    167, 182, 107, 167, 91,  107, 107, 167},
    [PICTURE_I] = {154, 154, 154,    154,    154, 154, 154, 184, 184, 63,  154, 154, 154, 154, 154, 154, 154,
                   141, 94,  LAST_I, LAST_I, 91,  171, 134, 141, 111, 111, 125, 110, 110, 94,  124, 108, 124,
                   107, 125, 141,    179,    153, 125, 107, 125, 141, 179, 153, 125, 107, 125, 141, 179, 153,
                   125, 140, 139,    182,    182, 152, 136, 152, 136, 153, 136, 139, 111, 136, 139, 111, 140,
                   92,  137, 138,    140,    152, 138, 139, 153, 74,  149, 92,  139, 107, 122, 152, 140, 179,
                   166, 182, 140,    227,    122, 197, 138, 153, 136, 167, 152, 152}};

/* Four to each probability, by the range's size. */
static const uint8_t unlikely_range[63 * 4] = {
    128, 176, 208, 240, 128, 167, 197, 227, 128, 158, 187, 216, 123, 150, 178, 205, 116, 142, 169, 195, 111, 135, 160,
    185, 105, 128, 152, 175, 100, 122, 144, 166, 95,  116, 137, 158, 90,  110, 130, 150, 85,  104, 123, 142, 81,  99,
    117, 135, 77,  94,  111, 128, 73,  89,  105, 122, 69,  85,  100, 116, 66,  80,  95,  110, 62,  76,  90,  104, 59,
    72,  86,  99,  56,  69,  81,  94,  53,  65,  77,  89,  51,  62,  73,  85,  48,  59,  69,  80,  46,  56,  66,  76,
    43,  53,  63,  72,  41,  50,  59,  69,  39,  48,  56,  65,  37,  45,  54,  62,  35,  43,  51,  59,  33,  41,  48,
    56,  32,  39,  46,  53,  30,  37,  43,  50,  29,  35,  41,  48,  27,  33,  39,  45,  26,  31,  37,  43,  24,  30,
    35,  41,  23,  28,  33,  39,  22,  27,  32,  37,  21,  26,  30,  35,  20,  24,  29,  33,  19,  23,  27,  31,  18,
    22,  26,  30,  17,  21,  25,  28,  16,  20,  23,  27,  15,  19,  22,  25,  14,  18,  21,  24,  14,  17,  20,  23,
    13,  16,  19,  22,  12,  15,  18,  21,  12,  14,  17,  20,  11,  14,  16,  19,  11,  13,  15,  18,  10,  12,  15,
    17,  10,  12,  14,  16,  9,   11,  13,  15,  9,   11,  12,  14,  8,   10,  12,  14,  8,   9,   11,  13,  7,   9,
    11,  12,  7,   9,   10,  12,  7,   8,   10,  11,  6,   8,   9,   11,  6,   7,   9,   10,  6,   7,   8,   9};
static const uint8_t after_unlikely[63] = {0,  0,  1,  2,  2,  4,  4,  5,  6,  7,  8,  9,  9,  11, 11, 12,
                                           13, 13, 15, 15, 16, 16, 18, 18, 19, 19, 21, 21, 22, 22, 23, 24,
                                           24, 25, 26, 26, 27, 27, 28, 29, 29, 30, 30, 30, 31, 32, 32, 33,
                                           33, 33, 34, 34, 35, 35, 35, 36, 36, 36, 37, 37, 37, 38, 38};

/* The diagonal scans, as 4 * y + x. */
static const uint8_t scan_4x4[16] = {0, 4, 1, 8, 5, 2, 12, 9, 6, 3, 13, 10, 7, 14, 11, 15};
static const uint8_t scan_2x2[16] = {0, 4, 1, 5};

void cabac_start(struct cabac *c, struct bits *bits, enum picture_type type, int qp)
{
    *c = (struct cabac){.bits = bits, .range = 510};
    for (int i = 0; i < CONTEXT_COUNT; i++) {
        int value = initial[min_int(type, PICTURE_I)][i];
        int state = clamp_int((((value >> 4) * 5 - 45) * qp >> 4) + (value & 15) * 8 - 16, 1, 126);
        c->state[i] = state < 64 ? 2 * (63 - state) : 2 * (state - 64) + 1;
    }
}

static void emit(struct cabac *c, bool bit)
{
    if (c->started)
        put_flag(c->bits, bit);
    c->started = true;
    for (; c->outstanding; c->outstanding--)
        put_flag(c->bits, !bit);
}

/* Moves the top bit of low out; @p half is what that bit is worth. */
static void shift_out(struct cabac *c, uint32_t half)
{
    if (c->low >= half) {
        c->low -= half;
        emit(c, true);
    } else if (c->low < half / 2) {
        emit(c, false);
    } else {
        c->low -= half / 2;
        c->outstanding++;
    }
}

static void renormalise(struct cabac *c)
{
    for (; c->range < 256; c->range *= 2) {
        shift_out(c, 512);
        c->low *= 2;
    }
}

void cabac_put(struct cabac *c, int context, bool bin)
{
    int index = c->state[context] / 2, likely = c->state[context] & 1;
    uint32_t part = unlikely_range[4 * index + (c->range >> 6 & 3)];
    c->range -= part;
    if (bin == likely) {
        c->state[context] += index < 62 ? 2 : 0;
    } else {
        c->low += c->range;
        c->range = part;
        c->state[context] = 2 * after_unlikely[index] + (index ? likely : !likely);
    }
    renormalise(c);
}

void cabac_put_plain(struct cabac *c, int count, uint32_t value)
{
    while (count--) {
        c->low = 2 * c->low + (value >> count & 1 ? c->range : 0);
        shift_out(c, 1024);
    }
}

void cabac_put_golomb(struct cabac *c, uint32_t value, int order)
{
    for (; value >> order; order++) {
        cabac_put_plain(c, 1, 1);
        value -= 1U << order;
    }
    cabac_put_plain(c, order + 1, value);
}

void cabac_end_block(struct cabac *c, bool last)
{
    c->range -= 2;
    if (last) {
        c->low += c->range;
        c->range = 2;
    }
    renormalise(c);
    if (last) {
        emit(c, c->low >> 9 & 1);
        put_flag(c->bits, c->low >> 8 & 1);
    }
}

static void put_last_position(struct cabac *c, int x, int y, int size, bool chroma)
{
    static const uint8_t prefix_of[16] = {0, 1, 2, 3, 4, 4, 5, 5, 6, 6, 6, 6, 7, 7, 7, 7};
    const int position[2] = {x, y};
    int offset = chroma ? 15 : 6, shift = chroma ? size / 8 : 1;
    for (int axis = 0; axis < 2; axis++) {
        int prefix = prefix_of[position[axis]];
        for (int i = 0; i <= prefix && i < prefix_of[size - 1]; i++)
            cabac_put(c, (axis ? LAST_Y : LAST_X) + offset + (i >> shift), i < prefix);
    }
    for (int axis = 0; axis < 2; axis++)
        if (position[axis] > 3)
            cabac_put_plain(c, position[axis] / 8 + 1, position[axis]);
}

/* @p neighbours has bit 0 for a coded group to the right, and bit 1 for one below. */
static int significance_context(int group, int place, int neighbours, int size, bool chroma)
{
    int x = place & 3, y = place >> 2, base = SIGNIFICANT + (chroma ? 27 : 0);
    if (!group && !place)
        return base;
    int nearness = neighbours == 0   ? (x + y == 0) + (x + y < 3)
                   : neighbours == 1 ? max_int(2 - y, 0)
                   : neighbours == 2 ? max_int(2 - x, 0)
                                     : 2;
    return base + nearness + (chroma ? (size == 8 ? 9 : 12) : group ? 24 : 21);
}

static void put_remainder(struct cabac *c, uint32_t value, int rice)
{
    uint32_t prefix = value >> rice;
    if (prefix < 4) {
        cabac_put_plain(c, (int)prefix + 1, ~1U);
        cabac_put_plain(c, rice, value);
    } else {
        cabac_put_plain(c, 4, 15);
        cabac_put_golomb(c, value - (4U << rice), rice + 1);
    }
}

/* A group's levels that are not zero, last first. Returns whether a flag told of one above 1. */
static bool put_magnitudes(struct cabac *c, const int *levels, int count, int set, bool chroma)
{
    int first_large = -1, run = 1, rice = 0;
    for (int i = 0; i < min_int(count, 8); i++) {
        bool large = abs(levels[i]) > 1;
        cabac_put(c, ABOVE_1 + (chroma ? 16 : 0) + 4 * set + run, large);
        run = large ? 0 : run ? min_int(run + 1, 3) : 0;
        if (large && first_large < 0)
            first_large = i;
    }
    if (first_large >= 0)
        cabac_put(c, ABOVE_2 + (chroma ? 4 : 0) + set, abs(levels[first_large]) > 2);
    for (int i = 0; i < count; i++)
        cabac_put_plain(c, 1, levels[i] < 0);
    for (int i = 0; i < count; i++) {
        int magnitude = abs(levels[i]), told = i >= 8 ? 1 : i == first_large ? 3 : 2;
        if (magnitude < told)
            continue;
        put_remainder(c, magnitude - told, rice);
        rice += rice < 4 && magnitude > 3 << rice;
    }
    return first_large >= 0;
}

static int position_of(int group, int place)
{
    return ((group & 12) + (place >> 2)) * BLOCK + (group & 3) * 4 + (place & 3);
}

void hevc_put_levels(struct cabac *c, const int16_t *levels, int size, bool chroma)
{
    const uint8_t *groups = size == BLOCK ? scan_4x4 : scan_2x2;
    int last = size * size - 1;
    while (last && !levels[position_of(groups[last / 16], scan_4x4[last % 16])])
        last--;
    int position = position_of(groups[last / 16], scan_4x4[last % 16]);
    put_last_position(c, position % BLOCK, position / BLOCK, size, chroma);

    unsigned coded = 0;
    bool had_large = false;
    for (int g = last / 16; g >= 0; g--) {
        int group = groups[g], found[16], count = 0;
        for (int i = 15; i >= 0; i--)
            if (levels[position_of(group, scan_4x4[i])])
                found[count++] = levels[position_of(group, scan_4x4[i])];
        int neighbours = ((group & 3) < 3 && coded >> (group + 1) & 1) | (coded >> (group + 4) & 1) << 1;
        bool flagged = g && g < last / 16, first_is_implied = flagged;
        if (flagged)
            cabac_put(c, GROUP_CODED + (neighbours != 0) + 2 * chroma, count);
        if (flagged && !count)
            continue;
        coded |= 1U << group;
        for (int i = g == last / 16 ? last % 16 - 1 : 15; i >= first_is_implied; i--) {
            bool significant = levels[position_of(group, scan_4x4[i])];
            cabac_put(c, significance_context(group, scan_4x4[i], neighbours, size, chroma), significant);
            first_is_implied &= !significant;
        }
        if (count)
            had_large = put_magnitudes(c, found, count, (g && !chroma ? 2 : 0) + had_large, chroma);
    }
}
