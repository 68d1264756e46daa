/** @file
 *  Inter prediction of a quadrant's samples (clause 8.4.2). A block that lies far outside the picture is moved in to
 *  the border, which holds the same samples, so any vector is safe. */
#ifndef NVT_BACKEND_CUDA_KERNELS_INTER_H
#define NVT_BACKEND_CUDA_KERNELS_INTER_H

#include "layout.h"
#include "pixels.h"

/** A quadrant's chroma: a word for each row of Cb, then of Cr. */
typedef struct nvt_chroma {
    uint32_t words[8];
} nvt_chroma;

/** The offset in a reference's luma planes of a position in half samples. */
NVT_FN int nvt_half_sample(const nvt_sequence *sequence, int x, int y)
{
    return ((x & 1) + 2 * (y & 1)) * (int)sequence->plane_size + (y >> 1) * sequence->reference_pitch + (x >> 1);
}

NVT_FN void nvt_predict_luma_from(const nvt_launch *launch, nvt_offset reference, int x, int y, nvt_mv mv,
                                  nvt_8x8 *block)
{
    const nvt_sequence *sequence = &launch->sequence;
    const uint8_t *planes = NVT_AT(uint8_t, reference + sequence->luma);
    x = nvt_clamp(4 * x + nvt_mv_x(mv), -64, 64 * sequence->columns + 32);
    y = nvt_clamp(4 * y + nvt_mv_y(mv), -64, 64 * sequence->rows + 32);
    /* A quarter sample is the mean of the two nearest half samples; on a diagonal, of the two that lie between two
     * whole ones. */
    int swap = x & y & 1 & ~((x ^ y) >> 1);
    nvt_gather_8x8(block, planes, nvt_half_sample(sequence, x >> 1, (y >> 1) + swap), sequence->reference_pitch);
    if ((x | y) & 1) {
        nvt_8x8 other;
        nvt_gather_8x8(&other, planes, nvt_half_sample(sequence, (x + 1) >> 1, ((y + 1) >> 1) - swap),
                       sequence->reference_pitch);
        nvt_average_8x8(block, &other);
    }
}

/** (@p x, @p y) is the quadrant's first luma sample. */
NVT_FN void nvt_predict_luma(const nvt_launch *launch, const nvt_task *task, int x, int y, nvt_block_motion motion,
                             nvt_8x8 *block)
{
    int first = motion.mv[0] == NVT_MV_UNUSED, last = motion.mv[1] != NVT_MV_UNUSED, list = first;
    do {
        nvt_8x8 one;
        nvt_predict_luma_from(launch, task->lists[list], x, y, list ? motion.mv[1] : motion.mv[0], &one);
        if (list > first)
            nvt_average_8x8(&one, block);
        *block = one;
    } while (list++ < last);
}

/** Parts four pairs of Cb and Cr. */
NVT_FN uint32_t nvt_even_bytes(uint32_t low, uint32_t high)
{
#ifdef __CUDA__
    return __nvvm_prmt(low, high, 0x6420);
#else
    return (low & 255) | (low >> 8 & 0xff00) | (high & 255) << 16 | (high << 8 & 0xff000000);
#endif
}

NVT_FN void nvt_predict_chroma_from(const nvt_launch *launch, nvt_offset reference, int x, int y, nvt_mv mv,
                                    nvt_chroma *block)
{
    const nvt_sequence *sequence = &launch->sequence;
    x = nvt_clamp(4 * x + nvt_mv_x(mv), -64, 64 * sequence->columns + 32);
    y = nvt_clamp(4 * y + nvt_mv_y(mv), -64, 64 * sequence->rows + 32);
    const uint8_t *from =
        NVT_AT(uint8_t, reference + sequence->chroma) + (y >> 3) * sequence->reference_pitch + (x >> 4) * 4;
    uint32_t right = x & 7, left = 8 - right, down = y & 7, up = 8 - down, above[4] = {0};
    NVT_UNROLL
    for (int row = 0; row < 5; row++, from += sequence->reference_pitch) {
        const nvt_word *words = (const nvt_word *)from;
        /* Each word holds two neighbours of one plane, in 16 bits each. */
        uint32_t a = nvt_funnel(words[0], words[1], x * 2 & 16), b = nvt_funnel(words[1], words[2], x * 2 & 16);
        uint32_t c = words[2] >> (x * 2 & 16), sums[4];
        const uint32_t pairs[2][2] = {{a, nvt_funnel(a, b, 16)}, {b, nvt_funnel(b, c, 16)}};
        NVT_UNROLL
        for (int i = 0; i < 4; i++) {
            uint32_t across =
                (pairs[i % 2][0] >> i / 2 * 8 & 0xff00ff) * left + (pairs[i % 2][1] >> i / 2 * 8 & 0xff00ff) * right;
            sums[i] = (above[i] * up + across * down + 0x200020) >> 6;
            above[i] = across;
        }
        if (row > 0) {
            block->words[row - 1] = nvt_even_bytes(sums[0], sums[1]);
            block->words[row + 3] = nvt_even_bytes(sums[2], sums[3]);
        }
    }
}

NVT_FN void nvt_predict_chroma(const nvt_launch *launch, const nvt_task *task, int x, int y, nvt_block_motion motion,
                               nvt_chroma *block)
{
    bool first = motion.mv[0] != NVT_MV_UNUSED;
    nvt_predict_chroma_from(launch, task->lists[!first], x, y, first ? motion.mv[0] : motion.mv[1], block);
    if (first && motion.mv[1] != NVT_MV_UNUSED) {
        nvt_chroma other;
        nvt_predict_chroma_from(launch, task->lists[1], x, y, motion.mv[1], &other);
        NVT_UNROLL
        for (int i = 0; i < 8; i++)
            block->words[i] = nvt_average(block->words[i], other.words[i]);
    }
}

/** In a picture that is laid out as a source, the chroma under luma sample (@p x, @p y). */
NVT_FN uint8_t *nvt_chroma_at(const nvt_launch *launch, nvt_offset picture, int x, int y)
{
    return NVT_AT(uint8_t, picture) + (16 * launch->sequence.rows + y / 2) * launch->sequence.pitch + x;
}

NVT_FN uint8_t *nvt_luma_at(const nvt_launch *launch, nvt_offset picture, int x, int y)
{
    return NVT_AT(uint8_t, picture) + y * launch->sequence.pitch + x;
}

NVT_FN void nvt_load_chroma(nvt_chroma *block, const uint8_t *from, int pitch)
{
    NVT_UNROLL
    for (int y = 0; y < 4; y++) {
        uint64_t row = *(const nvt_long_word *)(from + y * pitch);
        uint32_t low = (uint32_t)row, high = (uint32_t)(row >> 32);
        block->words[y] = nvt_even_bytes(low, high);
        block->words[y + 4] = nvt_even_bytes(low >> 8, high >> 8);
    }
}

NVT_FN void nvt_store_chroma(const nvt_chroma *block, uint8_t *to, int pitch)
{
    NVT_UNROLL
    for (int y = 0; y < 4; y++) {
        uint32_t cb = block->words[y], cr = block->words[y + 4];
        uint32_t low = (cb & 255) | (cr & 255) << 8 | (cb & 0xff00) << 8 | (cr & 0xff00) << 16;
        uint32_t high = (cb >> 16 & 255) | (cr >> 8 & 0xff00) | (cb >> 8 & 0xff0000) | (cr & 0xff000000);
        *(nvt_long_word *)(to + y * pitch) = low | (uint64_t)high << 32;
    }
}

#endif
