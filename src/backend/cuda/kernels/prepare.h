/** @file
 *  What is made of a source picture alone: whole macroblocks, smaller sizes, and each macroblock's energy. */
#ifndef NVT_BACKEND_CUDA_KERNELS_PREPARE_H
#define NVT_BACKEND_CUDA_KERNELS_PREPARE_H

#include "inter.h"

/** For the kernels that share nothing between threads. */
typedef struct nvt_no_shared {
    int unused;
} nvt_no_shared;

NVT_FN int nvt_extend_blocks(const nvt_launch *launch)
{
    return launch->sequence.rows;
}

/** Repeats the last column and row out to whole macroblocks. A block takes a row of them. */
NVT_FN void nvt_extend(const nvt_launch *launch, const nvt_task *task, int block, nvt_no_shared *shared)
{
    const nvt_sequence *sequence = &launch->sequence;
    int first = 16 * block + 16 > sequence->height ? 0 : sequence->width / 2, pairs = 8 * sequence->columns - first;
    (void)shared;
    NVT_EACH_ITEM (i, 8 * pairs) {
        int x = 2 * (first + i % pairs), y = 16 * block + 2 * (i / pairs);
        if (x < sequence->width && y < sequence->height)
            continue;
        for (int k = 0; k < 4; k++)
            *nvt_luma_at(launch, task->source, x + k % 2, y + k / 2) =
                *nvt_luma_at(launch, task->source, nvt_min(x + k % 2, sequence->width - 1),
                             nvt_min(y + k / 2, sequence->height - 1));
        for (int plane = 0; plane < 2; plane++)
            nvt_chroma_at(launch, task->source, x, y)[plane] = nvt_chroma_at(
                launch, task->source, nvt_min(x, sequence->width - 2), nvt_min(y, sequence->height - 2))[plane];
    }
}

/** Writes word @p item of a downscaled picture and its border. */
NVT_FN void nvt_downscale_word(const nvt_launch *launch, const nvt_task *task, int scale, int item)
{
    const nvt_sequence *sequence = &launch->sequence;
    const nvt_small_plane *plane = &sequence->small[scale];
    int side = 2 << scale, words = plane->pitch / 4;
    int x = item % words * 4 - NVT_SMALL_BORDER, y = item / words - NVT_SMALL_BORDER;
    int top = nvt_clamp(y * side, 0, 16 * sequence->rows - side);
    uint32_t word = 0;
    NVT_UNROLL
    for (int i = 0; i < 4; i++) {
        int left = nvt_clamp((x + i) * side, 0, 16 * sequence->columns - side), sum = side * side / 2;
        uint32_t weights = scale > 0 ? 0x01010101 : 0x0101U << left % 4 * 8;
        NVT_UNROLL
        for (int row = 0; row < side; row++) {
            const nvt_word *from = (const nvt_word *)nvt_luma_at(launch, task->source, left & ~3, top + row);
            sum = nvt_dot(from[0], weights, scale == 2 ? nvt_dot(from[1], weights, sum) : sum);
        }
        word |= (uint32_t)(sum >> (2 * scale + 2)) << 8 * i;
    }
    *(nvt_word *)(NVT_AT(uint8_t, task->analysis + plane->origin) + y * plane->pitch + x) = word;
}

/** The eye forgives errors in busy blocks, so a macroblock's QP rises with the logarithm of its variance. */
NVT_FN void nvt_measure_energy(const nvt_launch *launch, const nvt_task *task, int mb)
{
    const nvt_sequence *sequence = &launch->sequence;
    int x = mb % sequence->columns * 16, y = mb / sequence->columns * 16;
    uint32_t sum = 0, squares = 0;
    for (int i = 0; sequence->aq_strength && i < 64; i++) {
        uint32_t word = *(const nvt_word *)nvt_luma_at(launch, task->source, x + i % 4 * 4, y + i / 4);
        for (int k = 0; k < 4; k++) {
            sum += (uint32_t)nvt_byte(word, k);
            squares += (uint32_t)(nvt_byte(word, k) * nvt_byte(word, k));
        }
    }

    int doublings = nvt_log2_fixed(squares - (sum * sum >> 8) + NVT_LEAST_ENERGY) - NVT_USUAL_ENERGY;
    NVT_AT(int16_t, task->analysis + sequence->aq)[mb] = (int16_t)(doublings * sequence->aq_strength >> 12);
}

NVT_FN int nvt_small_words(const nvt_sequence *sequence, int scale)
{
    return sequence->small[scale].pitch / 4 * (8 * sequence->small[scale].rows + 2 * NVT_SMALL_BORDER);
}

NVT_FN int nvt_downscale_blocks(const nvt_launch *launch)
{
    const nvt_sequence *sequence = &launch->sequence;
    return nvt_divide_up(nvt_small_words(sequence, 0), NVT_BLOCK_ITEMS);
}

NVT_FN void nvt_downscale(const nvt_launch *launch, const nvt_task *task, int block, nvt_no_shared *shared)
{
    const nvt_sequence *sequence = &launch->sequence;
    (void)shared;
    NVT_EACH_ITEM (i, NVT_BLOCK_ITEMS) {
        int item = block * NVT_BLOCK_ITEMS + i;
        NVT_UNROLL
        for (int scale = 0; scale < NVT_SCALES; scale++)
            if (item < nvt_small_words(sequence, scale))
                nvt_downscale_word(launch, task, scale, item);
        if (item < sequence->columns * sequence->rows)
            nvt_measure_energy(launch, task, item);
        if (item == 0)
            *NVT_AT(nvt_long_word, task->cost) = 0;
    }
}

#endif
