/* H.264's variable-length code for transform levels (ITU-T H.264, 9.2). */
#include "frame.h"

#include <stdlib.h>

/* By context (chroma DC last), then by 4 * levels + trailing ones. */
static const uint8_t token_length[4][68] = {
    {1,  0,  0,  0,  6,  2,  0,  0,  8,  6,  3,  0,  9,  8,  7,  5,  10, 9,  8,  6,  11, 10, 9,
     7,  13, 11, 10, 8,  13, 13, 11, 9,  13, 13, 13, 10, 14, 14, 13, 11, 14, 14, 14, 13, 15, 15,
     14, 14, 15, 15, 15, 14, 16, 15, 15, 15, 16, 16, 16, 15, 16, 16, 16, 16, 16, 16, 16, 16},
    {2,  0,  0,  0,  6,  2,  0,  0,  6,  5,  3,  0,  7,  6,  6,  4,  8,  6,  6,  4,  8,  7,  7,
     5,  9,  8,  8,  6,  11, 9,  9,  6,  11, 11, 11, 7,  12, 11, 11, 9,  12, 12, 12, 11, 12, 12,
     12, 11, 13, 13, 13, 12, 13, 13, 13, 13, 13, 14, 13, 13, 14, 14, 14, 13, 14, 14, 14, 14},
    {4, 0, 0, 0, 6, 4, 0, 0, 6, 5, 4, 0, 6, 5, 5, 4, 7, 5, 5,  4, 7, 5, 5,  4,  7,  6,  6,  4,  7,  6,  6,  4,  8,  7,
     7, 5, 8, 8, 7, 6, 9, 8, 8, 7, 9, 9, 8, 8, 9, 9, 9, 8, 10, 9, 9, 9, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10},
    {2, 0, 0, 0, 6, 1, 0, 0, 6, 6, 3, 0, 6, 7, 7, 6, 6, 8, 8, 7}};
static const uint8_t token_code[4][68] = {
    {1, 0,  0,  0,  5,  1,  0,  0, 7, 4,  1,  0,  7,  6,  5,  3,  7, 6,  5,  3,  7,  6,  5,
     4, 15, 6,  5,  4,  11, 14, 5, 4, 8,  10, 13, 4,  15, 14, 9,  4, 11, 10, 13, 12, 15, 14,
     9, 12, 11, 10, 13, 8,  15, 1, 9, 12, 11, 14, 13, 8,  7,  10, 9, 12, 4,  6,  5,  8},
    {3, 0, 0,  0,  11, 2,  0,  0,  7, 7,  3,  0,  7, 10, 9,  5, 7,  6,  5,  4,  4,  6, 5,
     6, 7, 6,  5,  8,  15, 6,  5,  4, 11, 14, 13, 4, 15, 10, 9, 4,  11, 14, 13, 12, 8, 10,
     9, 8, 15, 14, 13, 12, 11, 10, 9, 12, 7,  11, 6, 8,  9,  8, 10, 1,  7,  6,  5,  4},
    {15, 0,  0,  0,  15, 14, 0,  0, 11, 15, 13, 0,  8,  12, 14, 12, 15, 10, 11, 11, 11, 8,  9,
     10, 9,  14, 13, 9,  8,  10, 9, 8,  15, 14, 13, 13, 11, 14, 10, 12, 15, 10, 13, 12, 11, 14,
     9,  12, 8,  10, 13, 8,  13, 7, 9,  12, 9,  12, 11, 10, 5,  8,  7,  6,  1,  4,  3,  2},
    {1, 0, 0, 0, 7, 1, 0, 0, 4, 6, 1, 0, 3, 3, 2, 5, 2, 3, 2, 0}};

/* By levels - 1 (from 15 on, for chroma DC), then by the zeros before the last level. */
static const uint8_t zeros_length[18][16] = {{1, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 8, 9, 9, 9},
                                             {3, 3, 3, 3, 3, 4, 4, 4, 4, 5, 5, 6, 6, 6, 6},
                                             {4, 3, 3, 3, 4, 4, 3, 3, 4, 5, 5, 6, 5, 6},
                                             {5, 3, 4, 4, 3, 3, 3, 4, 3, 4, 5, 5, 5},
                                             {4, 4, 4, 3, 3, 3, 3, 3, 4, 5, 4, 5},
                                             {6, 5, 3, 3, 3, 3, 3, 3, 4, 3, 6},
                                             {6, 5, 3, 3, 3, 2, 3, 4, 3, 6},
                                             {6, 4, 5, 3, 2, 2, 3, 3, 6},
                                             {6, 6, 4, 2, 2, 3, 2, 5},
                                             {5, 5, 3, 2, 2, 2, 4},
                                             {4, 4, 3, 3, 1, 3},
                                             {4, 4, 2, 1, 3},
                                             {3, 3, 1, 2},
                                             {2, 2, 1},
                                             {1, 1},
                                             {1, 2, 3, 3},
                                             {1, 2, 2},
                                             {1, 1}};
static const uint8_t zeros_code[18][16] = {{1, 3, 2, 3, 2, 3, 2, 3, 2, 3, 2, 3, 2, 3, 2, 1},
                                           {7, 6, 5, 4, 3, 5, 4, 3, 2, 3, 2, 3, 2, 1, 0},
                                           {5, 7, 6, 5, 4, 3, 4, 3, 2, 3, 2, 1, 1, 0},
                                           {3, 7, 5, 4, 6, 5, 4, 3, 3, 2, 2, 1, 0},
                                           {5, 4, 3, 7, 6, 5, 4, 3, 2, 1, 1, 0},
                                           {1, 1, 7, 6, 5, 4, 3, 2, 1, 1, 0},
                                           {1, 1, 5, 4, 3, 3, 2, 1, 1, 0},
                                           {1, 1, 1, 3, 3, 2, 2, 1, 0},
                                           {1, 0, 1, 3, 2, 1, 1, 1},
                                           {1, 0, 1, 3, 2, 1, 1},
                                           {0, 1, 1, 2, 1, 3},
                                           {0, 1, 1, 1, 1},
                                           {0, 1, 1, 1},
                                           {0, 1, 1},
                                           {0, 1},
                                           {1, 1, 1, 0},
                                           {1, 1, 0},
                                           {1, 0}};

/* By the zeros left - 1, then by the run. */
static const uint8_t run_length[7][15] = {{1, 1},
                                          {1, 2, 2},
                                          {2, 2, 2, 2},
                                          {2, 2, 2, 3, 3},
                                          {2, 2, 3, 3, 3, 3},
                                          {2, 3, 3, 3, 3, 3, 3},
                                          {3, 3, 3, 3, 3, 3, 3, 4, 5, 6, 7, 8, 9, 10, 11}};
static const uint8_t run_code[7][15] = {{1, 0},
                                        {1, 1, 0},
                                        {3, 2, 1, 0},
                                        {3, 2, 1, 1, 0},
                                        {3, 2, 3, 2, 1, 0},
                                        {3, 0, 1, 3, 2, 5, 4},
                                        {7, 6, 5, 4, 3, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1}};

static void put_token(struct bits *b, int total, int ones, int context)
{
    int table = context < 0 ? 3 : context < 2 ? 0 : context < 4 ? 1 : 2;
    if (context >= 8)
        put_bits(b, 6, total ? (total - 1) << 2 | ones : 3);
    else
        put_bits(b, token_length[table][4 * total + ones], token_code[table][4 * total + ones]);
}

static void put_level(struct bits *b, int code, int suffix)
{
    int escape = suffix ? 15 << suffix : 30;
    if (code >= escape) {
        int rest = code - escape + 4096, width = 31 - __builtin_clz(rest);
        put_bits(b, width + 4, 1);
        put_bits(b, width, rest);
    } else if (!suffix && code >= 14) {
        put_bits(b, 19, 16 | (code - 14));
    } else {
        put_bits(b, (code >> suffix) + 1, 1);
        put_bits(b, suffix, code);
    }
}

int h264_put_levels(struct bits *b, const int16_t *levels, int count, int context)
{
    int place[16], total = 0, ones = 0;
    for (int i = count - 1; i >= 0; i--)
        if (levels[i])
            place[total++] = i;
    while (ones < min_int(total, 3) && abs(levels[place[ones]]) == 1)
        ones++;
    put_token(b, total, ones, context);
    if (!total)
        return 0;

    int suffix = total > 10 && ones < 3;
    for (int i = 0; i < total; i++) {
        int level = levels[place[i]];
        if (i < ones) {
            put_flag(b, level < 0);
            continue;
        }
        put_level(b, 2 * abs(level) - 2 + (level < 0) - (i == ones && ones < 3 ? 2 : 0), suffix);
        suffix = max_int(suffix, 1);
        suffix += suffix < 6 && abs(level) > 3 << (suffix - 1);
    }

    int zeros = place[0] + 1 - total, row = total - 1 + (context < 0 ? 15 : 0);
    if (total < count)
        put_bits(b, zeros_length[row][zeros], zeros_code[row][zeros]);
    for (int i = 0; i + 1 < total && zeros > 0; i++) {
        int run = place[i] - place[i + 1] - 1, table = min_int(zeros, 7) - 1;
        put_bits(b, run_length[table][run], run_code[table][run]);
        zeros -= run;
    }
    return total;
}
