/** @file
 *  Completes a reference picture: its border, and the three planes of half samples (clause 8.4.2.2.1). */
#ifndef NVT_BACKEND_CUDA_KERNELS_INTERPOLATE_H
#define NVT_BACKEND_CUDA_KERNELS_INTERPOLATE_H

#include "prepare.h"

/** The word at @p x of a line of @p width bytes, which goes on outwards by repeating its first or last @p unit bytes.
 */
NVT_FN uint32_t nvt_extended_word(const uint8_t *line, int x, int width, int unit)
{
    uint32_t word = *(const nvt_word *)(line + nvt_clamp(x, 0, width - 4));
    uint32_t end = x < 0 ? word & (unit == 1 ? 255 : 65535) : word >> (32 - 8 * unit);
    return x >= 0 && x < width ? word : end * (unit == 1 ? 0x01010101 : 0x00010001);
}

NVT_FN int nvt_six_taps(int a, int b, int c, int d, int e, int f)
{
    return a + f - 5 * (b + e) + 20 * (c + d);
}

/** Four columns of eight lines, from (@p x, @p y). */
NVT_FN void nvt_interpolate_luma(const nvt_launch *launch, const nvt_task *task, int x, int y)
{
    const nvt_sequence *sequence = &launch->sequence;
    uint8_t *plane = NVT_AT(uint8_t, task->reference + sequence->luma);
    int width = 16 * sequence->columns, height = 16 * sequence->rows, across[13][4];
    uint32_t whole[13];
    NVT_UNROLL
    for (int i = 0; i < 13; i++) {
        const uint8_t *line = plane + nvt_clamp(y + i - 2, 0, height - 1) * sequence->reference_pitch;
        uint32_t before = nvt_extended_word(line, x - 4, width, 1), after = nvt_extended_word(line, x + 4, width, 1);
        uint32_t word = whole[i] = nvt_extended_word(line, x, width, 1);
        const uint32_t left[4] = {nvt_funnel(before, word, 16), nvt_funnel(before, word, 24), word,
                                  nvt_funnel(word, after, 8)};
        const uint32_t right[4] = {word >> 16, nvt_funnel(word, after, 24), after, after >> 8};
        NVT_UNROLL
        for (int k = 0; k < 4; k++)
            across[i][k] =
                nvt_dot(left[k], NVT_WEIGHTS(1, -5, 20, 20), nvt_dot(right[k], NVT_WEIGHTS(-5, 1, 0, 0), 16));
    }
    NVT_UNROLL
    for (int i = 0; i < 8; i++) {
        uint8_t *to = plane + (y + i) * sequence->reference_pitch + x;
        int down[4], both[4];
        NVT_UNROLL
        for (int k = 0; k < 4; k++) {
            down[k] = (nvt_six_taps(nvt_byte(whole[i], k), nvt_byte(whole[i + 1], k), nvt_byte(whole[i + 2], k),
                                    nvt_byte(whole[i + 3], k), nvt_byte(whole[i + 4], k), nvt_byte(whole[i + 5], k)) +
                       16) >>
                      5;
            /* The taps add up to 32, so the 16 in each sum has become this one's rounding. */
            both[k] = nvt_six_taps(across[i][k], across[i + 1][k], across[i + 2][k], across[i + 3][k], across[i + 4][k],
                                   across[i + 5][k]) >>
                      10;
        }
        if (x < 0 || y < 0 || x >= width || y >= height)
            *(nvt_word *)to = whole[i + 2];
        const int *right = across[i + 2];
        *(nvt_word *)(to + sequence->plane_size) = nvt_pack(right[0] >> 5, right[1] >> 5, right[2] >> 5, right[3] >> 5);
        *(nvt_word *)(to + 2 * sequence->plane_size) = nvt_pack(down[0], down[1], down[2], down[3]);
        *(nvt_word *)(to + 3 * sequence->plane_size) = nvt_pack(both[0], both[1], both[2], both[3]);
    }
}

NVT_FN int nvt_interpolate_items(const nvt_sequence *sequence)
{
    return (4 * sequence->columns + NVT_BORDER / 2) * (2 * sequence->rows + NVT_BORDER / 4);
}

NVT_FN int nvt_interpolate_blocks(const nvt_launch *launch)
{
    return nvt_divide_up(nvt_interpolate_items(&launch->sequence), NVT_BLOCK_ITEMS);
}

NVT_FN void nvt_interpolate(const nvt_launch *launch, const nvt_task *task, int block, nvt_no_shared *shared)
{
    const nvt_sequence *sequence = &launch->sequence;
    int words = 4 * sequence->columns + NVT_BORDER / 2, first = block * NVT_BLOCK_ITEMS;
    (void)shared;
    NVT_EACH_ITEM (i, nvt_min(nvt_interpolate_items(sequence) - first, NVT_BLOCK_ITEMS)) {
        int x = (first + i) % words * 4 - NVT_BORDER, y = (first + i) / words * 8 - NVT_BORDER;
        uint8_t *chroma = NVT_AT(uint8_t, task->reference + sequence->chroma);
        nvt_interpolate_luma(launch, task, x, y);
        if (x >= 0 && y >= 0 && x < 16 * sequence->columns && y < 16 * sequence->rows)
            continue;
        for (int line = y / 2; line < y / 2 + 4; line++)
            *(nvt_word *)(chroma + line * sequence->reference_pitch + x) =
                nvt_extended_word(chroma + nvt_clamp(line, 0, 8 * sequence->rows - 1) * sequence->reference_pitch, x,
                                  16 * sequence->columns, 2);
    }
}

#endif
