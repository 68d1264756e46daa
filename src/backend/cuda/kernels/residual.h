/** @file
 *  Codes the residual of every inter macroblock at once, a thread to each quadrant, and reconstructs it.
 *
 *  A macroblock's levels are kept in scan order: 64 for each luma quadrant, then 16 for each chroma block. A DC that is
 *  coded apart has the first place of the block whose number is its own place in the scan. Only the levels of blocks
 *  that nvt_macroblock.coded names are valid. */
#ifndef NVT_BACKEND_CUDA_KERNELS_RESIDUAL_H
#define NVT_BACKEND_CUDA_KERNELS_RESIDUAL_H

#include "search.h"

/** Arrays end in the thread. */
typedef struct nvt_residual_shared {
    uint32_t samples[24][NVT_BLOCK_ITEMS]; /* the prediction: an nvt_8x8, then an nvt_chroma */
    uint8_t count[NVT_BLOCK_ITEMS];        /* of the 8x8 transform's levels that pay */
    int gain[2][NVT_BLOCK_ITEMS];          /* what levels save, with the 4x4 and the 8x8 transform */
    int chroma_gain[NVT_BLOCK_ITEMS];
    int chroma_dc[2][NVT_BLOCK_ITEMS];
    uint32_t coded[NVT_BLOCK_ITEMS];
} nvt_residual_shared;

/** Stores the first @p count of @p size levels, and zeros after them. */
NVT_FN void nvt_store_levels(int16_t *to, const int16_t *levels, int count, int size)
{
    NVT_UNROLL
    for (int i = 0; i < size; i += 4) {
        uint64_t word = 0;
        NVT_UNROLL
        for (int k = 0; k < 4; k++)
            word |= (uint64_t)(uint16_t)(i + k < count ? levels[i + k] : 0) << 16 * k;
        *(nvt_long_word *)(to + i) = word;
    }
}

NVT_FN int nvt_coded_block_pattern(uint32_t coded)
{
    int cbp = coded >> NVT_CODED_CHROMA_AC & 255 ? 32 : coded >> NVT_CODED_CHROMA_DC ? 16 : 0;
    for (int quadrant = 0; quadrant < 4; quadrant++)
        cbp |= coded >> 4 * quadrant & 15 ? 1 << quadrant : 0;
    return cbp;
}

NVT_FN void nvt_note_sent_qp(const nvt_launch *launch, const nvt_task *task, int mb, int qp)
{
    nvt_atomic_max(&NVT_WORKSPACE(nvt_row_state, rows_state)[mb / launch->sequence.columns].last_qp,
                   (uint32_t)((mb % launch->sequence.columns + 1) << 8 | qp));
}

typedef struct nvt_quadrant {
    nvt_macroblock *macroblock;
    int16_t *levels; /* the macroblock's */
    int index;
    int x, y;
} nvt_quadrant;

NVT_FN nvt_quadrant nvt_quadrant_at(const nvt_launch *launch, const nvt_task *task, int item)
{
    int mb = item / 4, columns = launch->sequence.columns;
    nvt_quadrant quadrant = {NVT_WORKSPACE(nvt_macroblock, macroblocks) + mb,
                             NVT_WORKSPACE(int16_t, levels) + mb * NVT_MB_LEVELS, item % 4,
                             mb % columns * 16 + item % 2 * 8, mb / columns * 16 + item / 2 % 2 * 8};
    return quadrant;
}

/** Whether any later picture or macroblock predicts from the reconstruction. */
NVT_FN bool nvt_needs_samples(const nvt_launch *launch, const nvt_task *task)
{
    return task->reference || launch->tools.intra;
}

/** Row @p row of the quadrant's 4x4 block @p block: four of luma, then Cb and Cr. */
NVT_FN uint32_t *nvt_predicted_row(nvt_residual_shared *shared, int thread, int block, int row)
{
    return &shared->samples[block < 4 ? nvt_block_word(block) + 2 * row : 4 * block + row][thread];
}

NVT_FN void nvt_load_4x4(const nvt_launch *launch, const nvt_task *task, nvt_residual_shared *shared, nvt_quadrant at,
                         int thread, int block, uint32_t source[4], uint32_t prediction[4])
{
    const uint8_t *from = block < 4 ? nvt_luma_at(launch, task->source, at.x, at.y + block / 2 * 4)
                                    : nvt_chroma_at(launch, task->source, at.x, at.y);
    NVT_UNROLL
    for (int row = 0; row < 4; row++) {
        uint64_t both = *(const nvt_long_word *)(from + row * launch->sequence.pitch);
        uint32_t low = (uint32_t)both, high = (uint32_t)(both >> 32);
        source[row] =
            block < 4 ? (block % 2 ? high : low) : nvt_even_bytes(low >> block % 2 * 8, high >> block % 2 * 8);
        prediction[row] = *nvt_predicted_row(shared, thread, block, row);
    }
}

/** Leaves the 8x8 transform's levels in their place, uncut. */
NVT_FN void nvt_weigh_transforms(const nvt_launch *launch, const nvt_task *task, nvt_residual_shared *shared, int item,
                                 int thread)
{
    const nvt_sequence *sequence = &launch->sequence;
    nvt_quadrant at = nvt_quadrant_at(launch, task, item);
    nvt_block_motion motion = NVT_WORKSPACE(nvt_block_motion, motion)[item];
    nvt_8x8 source, prediction;
    nvt_chroma chroma;
    nvt_predict_chroma(launch, task, at.x, at.y, motion, &chroma);
    NVT_UNROLL
    for (int i = 0; i < 8; i++)
        shared->samples[16 + i][thread] = chroma.words[i];
    bool bare = at.macroblock->no_residual;
    if (!bare || nvt_needs_samples(launch, task)) {
        nvt_predict_luma(launch, task, at.x, at.y, motion, &prediction);
        NVT_UNROLL
        for (int i = 0; i < 16; i++)
            shared->samples[i][thread] = prediction.words[i];
    }
    int qp = at.macroblock->qp, gains[2] = {0, 0};
    nvt_prices prices = nvt_prices_for(qp, at.macroblock->wanted_qp, false);
    shared->gain[1][thread] = 0;
    if (!bare) {
        nvt_load_8x8(&source, nvt_luma_at(launch, task->source, at.x, at.y), sequence->pitch);
        nvt_quantized large = nvt_quantize_8x8(&source, &prediction, qp, &prices, at.levels + 64 * at.index);
        shared->gain[1][thread] = large.all_zero - large.cost;
        shared->count[thread] = (uint8_t)large.count;
    }
    for (int block = launch->tools.small_transform && !bare ? 0 : 4; block < 6; block++) {
        uint32_t small_source[4], small_prediction[4];
        int c[16];
        nvt_load_4x4(launch, task, shared, at, thread, block, small_source, small_prediction);
        nvt_transform_4x4(c, small_source, small_prediction, 1);
        if (block >= 4) {
            shared->chroma_dc[block - 4][thread] = c[0];
            c[0] = 0;
        }
        nvt_quantized small =
            nvt_quantize_4x4(c, 0, block < 4 ? qp : nvt_chroma_qp(sequence, qp, block - 4), &prices, NULL);
        gains[0] += block < 4 ? small.all_zero - small.cost : 0;
        gains[1] += block < 4 ? 0 : small.all_zero - small.cost;
    }
    shared->gain[0][thread] = nvt_max(gains[0] - prices.quadrant, 0);
    shared->chroma_gain[thread] = gains[1];
}

NVT_FN bool nvt_prefers_8x8(const nvt_residual_shared *shared, int thread)
{
    return nvt_partition_sum(shared->gain[1], NVT_SHAPE_16X16, thread) >=
           nvt_partition_sum(shared->gain[0], NVT_SHAPE_16X16, thread);
}

/** Adds the coded residual to @p block, and gives the bits of nvt_macroblock.coded. */
NVT_FN uint32_t nvt_code_4x4(const uint32_t *source, uint32_t *block, nvt_quadrant at, int index,
                             const nvt_prices *prices)
{
    int16_t levels[16];
    int c[16];
    nvt_transform_4x4(c, source, block, 1);
    int count = nvt_quantize_4x4(c, 0, at.macroblock->qp, prices, levels).count;
    if (count == 0)
        return 0;
    nvt_store_levels(at.levels + 64 * at.index + 16 * index, levels, count, 16);
    nvt_reconstruct_4x4(block, 1, levels, count, at.macroblock->qp, NULL);
    return 1U << (4 * at.index + index);
}

/** Codes one chroma block, given the DCs of its plane's four, and adds the residual to @p block. Gives the bits of
 *  nvt_macroblock.coded. */
NVT_FN uint32_t nvt_code_chroma(const uint32_t *source, uint32_t *block, const int dc[4], int plane, int index, int qp,
                                const nvt_prices *prices, bool with_ac, int16_t *macroblock_levels)
{
    int16_t levels[16] = {0};
    int dc_levels[4], c[16], count = 0;
    bool has_dc = nvt_quantize_chroma_dc(dc, qp, prices, dc_levels).count;
    if (with_ac) {
        nvt_transform_4x4(c, source, block, 1);
        count = nvt_quantize_4x4(c, 1, qp, prices, levels).count;
    }
    if (!has_dc && count == 0)
        return 0;
    int scaled = nvt_scale_chroma_dc(dc_levels, index, qp);
    levels[0] = (int16_t)(index < 2 ? (index ? dc_levels[1] : dc_levels[0]) : index == 2 ? dc_levels[2] : dc_levels[3]);
    nvt_store_levels(macroblock_levels + 256 + 64 * plane + 16 * index, levels, nvt_max(count, 1), 16);
    nvt_reconstruct_4x4(block, 1, levels, count, qp, &scaled);
    return (uint32_t)has_dc << (NVT_CODED_CHROMA_DC + plane) | (uint32_t)(count > 0)
                                                                   << (NVT_CODED_CHROMA_AC + 4 * plane + index);
}

/** What the macroblock's chroma levels save, and whether those include any but the DCs. */
NVT_FN int nvt_chroma_gain(const nvt_launch *launch, const nvt_residual_shared *shared, nvt_quadrant at, int thread,
                           const nvt_prices *prices, bool *with_ac)
{
    int gain = nvt_max(nvt_partition_sum(shared->chroma_gain, NVT_SHAPE_16X16, thread) - prices->chroma_ac, 0),
        levels[4];
    *with_ac = gain > 0;
    for (int plane = 0; plane < 2; plane++) {
        nvt_quantized dc =
            nvt_quantize_chroma_dc(shared->chroma_dc[plane] + thread - at.index,
                                   nvt_chroma_qp(&launch->sequence, at.macroblock->qp, plane), prices, levels);
        gain += dc.all_zero - dc.cost;
    }
    return gain;
}

NVT_FN void nvt_store_quadrant(const nvt_launch *launch, const nvt_task *task, const nvt_residual_shared *shared,
                               nvt_quadrant at, int thread, int count)
{
    nvt_8x8 luma;
    nvt_chroma chroma;
    NVT_UNROLL
    for (int i = 0; i < 16; i++)
        luma.words[i] = shared->samples[i][thread];
    NVT_UNROLL
    for (int i = 0; i < 8; i++)
        chroma.words[i] = shared->samples[16 + i][thread];
    if (count)
        nvt_reconstruct_8x8(&luma, at.levels + 64 * at.index, at.macroblock->qp);
    nvt_store_8x8(&luma, nvt_luma_at(launch, task->unfiltered, at.x, at.y), launch->sequence.pitch);
    nvt_store_chroma(&chroma, nvt_chroma_at(launch, task->unfiltered, at.x, at.y), launch->sequence.pitch);
}

NVT_FN uint32_t nvt_code_quadrant(const nvt_launch *launch, const nvt_task *task, nvt_residual_shared *shared,
                                  nvt_quadrant at, int thread)
{
    int qp = at.macroblock->qp;
    nvt_prices prices = nvt_prices_for(qp, at.macroblock->wanted_qp, false);
    bool large = nvt_prefers_8x8(shared, thread), with_luma = shared->gain[large][thread] > 0, with_ac;
    /* Where luma has no levels, chroma's must also pay for the macroblock having any. */
    bool with_chroma = nvt_chroma_gain(launch, shared, at, thread, &prices, &with_ac) >
                       (nvt_partition_sum(shared->gain[large], NVT_SHAPE_16X16, thread)
                            ? 0
                            : prices.lambda * NVT_BITS_CHROMA_ALONE / NVT_BIT);
    int count = large && with_luma ? shared->count[thread] : 0;
    uint32_t coded = count ? 15U << 4 * at.index : 0;
    for (int i = count & ~3; count && i < 64; i += 4) {
        nvt_long_word *word = (nvt_long_word *)(at.levels + 64 * at.index + i);
        *word = i < count ? *word & ((1ULL << 16 * (count - i)) - 1) : 0;
    }
    for (int block = with_luma && !large ? 0 : 4; block < (with_chroma ? 6 : 4); block++) {
        uint32_t source[4], samples[4];
        nvt_load_4x4(launch, task, shared, at, thread, block, source, samples);
        coded |= block < 4 ? nvt_code_4x4(source, samples, at, block, &prices)
                           : nvt_code_chroma(source, samples, shared->chroma_dc[block - 4] + thread - at.index,
                                             block - 4, at.index, nvt_chroma_qp(&launch->sequence, qp, block - 4),
                                             &prices, with_ac, at.levels);
        NVT_UNROLL
        for (int row = 0; row < 4; row++)
            *nvt_predicted_row(shared, thread, block, row) = samples[row];
    }
    if (nvt_needs_samples(launch, task))
        nvt_store_quadrant(launch, task, shared, at, thread, count);
    return coded;
}

NVT_FN void nvt_residual(const nvt_launch *launch, const nvt_task *task, int block, nvt_residual_shared *shared)
{
    int first = block * NVT_BLOCK_ITEMS;
    int count = nvt_min(4 * launch->sequence.columns * launch->sequence.rows - first, NVT_BLOCK_ITEMS);
    nvt_macroblock *macroblocks = NVT_WORKSPACE(nvt_macroblock, macroblocks) + first / 4;
    NVT_EACH_ITEM (i, count)
        if (!nvt_is_intra(macroblocks[i / 4].type))
            nvt_weigh_transforms(launch, task, shared, first + i, i);
    NVT_EACH_ITEM (i, count)
        if (!nvt_is_intra(macroblocks[i / 4].type))
            shared->coded[i] = nvt_code_quadrant(launch, task, shared, nvt_quadrant_at(launch, task, first + i), i);
    NVT_EACH_ITEM (i, count / 4) {
        nvt_macroblock *macroblock = macroblocks + i;
        if (nvt_is_intra(macroblock->type))
            continue;
        uint32_t coded =
            shared->coded[4 * i] | shared->coded[4 * i + 1] | shared->coded[4 * i + 2] | shared->coded[4 * i + 3];
        macroblock->coded = coded;
        macroblock->cbp = (uint8_t)nvt_coded_block_pattern(coded);
        macroblock->transform8 = coded & 0xffff && nvt_prefers_8x8(shared, 4 * i);
        macroblock->chroma_mode = 0;
        if (coded)
            nvt_note_sent_qp(launch, task, first / 4 + i, macroblock->qp);
    }
}

#endif
