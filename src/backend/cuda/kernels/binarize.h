/** @file
 *  Turns a macroblock's syntax into CABAC's bins and their contexts (clauses 7.3.5, 9.3.2 and 9.3.3.1). That needs no
 *  state of the coder, so every macroblock can be done at once. */
#ifndef NVT_BACKEND_CUDA_KERNELS_BINARIZE_H
#define NVT_BACKEND_CUDA_KERNELS_BINARIZE_H

#include "cabac_tables.h"
#include "intra_trials.h"
#include "syntax.h"

/** A bin is twice its context, plus its value. With no array they are only counted. */
typedef struct nvt_bins {
    uint16_t *array;
    int count;
} nvt_bins;

/** A macroblock, and its neighbours where it has them. */
typedef struct nvt_binarized {
    const nvt_macroblock *own, *left, *above;
    const nvt_block_motion *motion;
    const int16_t *levels;
    int slice_type;
} nvt_binarized;

/** ctxBlockCat */
enum { NVT_LUMA_DC, NVT_LUMA_AC, NVT_LUMA_4X4, NVT_CHROMA_DC, NVT_CHROMA_AC, NVT_LUMA_8X8 };

/** By ctxBlockCat: the first context of the significance map, of the last flags, and of the levels. */
NVT_TABLE uint16_t nvt_block_contexts[6][3] = {
    {105, 166, 227}, {120, 181, 237}, {134, 195, 247},
    {149, 210, 257}, {152, 213, 266}, {402 - NVT_FIELD_CONTEXTS, 417 - NVT_FIELD_CONTEXTS, 426 - NVT_FIELD_CONTEXTS}};
NVT_TABLE uint8_t nvt_significance_8x8[63] = {
    0, 1, 2,  3,  4,  5,  5, 4, 4, 3, 3,  4,  4, 4, 5, 5,  4,  4,  4,  4, 3, 3,  6,  7, 7,  7,  8,  9,  10, 9,  8, 7,
    7, 6, 11, 12, 13, 11, 6, 7, 8, 9, 14, 10, 9, 8, 6, 11, 12, 13, 11, 6, 9, 14, 10, 9, 11, 12, 13, 11, 14, 10, 12};

NVT_FN int nvt_last_8x8(int index)
{
    return index == 0 ? 0 : index < 32 ? 1 + index / 16 : index < 48 ? index / 8 - 1 : index / 4 - 7;
}

/** Gives @p value back. */
NVT_FN bool nvt_put_bin(nvt_bins *bins, int context, bool value)
{
    if (bins->array)
        bins->array[bins->count] = (uint16_t)(2 * context + value);
    bins->count++;
    return value;
}

NVT_FN void nvt_put_golomb(nvt_bins *bins, int value, int order)
{
    while (nvt_put_bin(bins, NVT_CONTEXT_BYPASS, value >= 1 << order))
        value -= 1 << order++;
    while (order--)
        nvt_put_bin(bins, NVT_CONTEXT_BYPASS, value >> order & 1);
}

NVT_FN void nvt_put_intra_type(nvt_bins *bins, const nvt_binarized *mb)
{
    bool alone = mb->slice_type == NVT_SLICE_I;
    int base = alone ? 3 : mb->slice_type == NVT_SLICE_P ? 17 : 32, chroma = mb->own->cbp >> 4;
    int around = (mb->left && mb->left->type == NVT_MB_I16X16) + (mb->above && mb->above->type == NVT_MB_I16X16);
    if (!nvt_put_bin(bins, base + (alone ? around : 0), mb->own->type == NVT_MB_I16X16))
        return;
    nvt_put_bin(bins, NVT_CONTEXT_END, false);
    nvt_put_bin(bins, base + (alone ? 3 : 1), mb->own->cbp & 15);
    if (nvt_put_bin(bins, base + (alone ? 4 : 2), chroma))
        nvt_put_bin(bins, base + (alone ? 5 : 2), chroma == 2);
    nvt_put_bin(bins, base + (alone ? 6 : 3), mb->own->modes[0] & 2);
    nvt_put_bin(bins, base + (alone ? 7 : 3), mb->own->modes[0] & 1);
}

NVT_FN void nvt_put_p_type(nvt_bins *bins, int type)
{
    if (nvt_put_bin(bins, 14, nvt_is_intra(type)))
        return;
    bool halves = nvt_put_bin(bins, 15, type == NVT_SHAPE_16X8 || type == NVT_SHAPE_8X16);
    nvt_put_bin(bins, 16 + halves, type == NVT_SHAPE_16X8 || type == NVT_SHAPE_8X8);
    for (int i = 0; i < 4 && type == NVT_SHAPE_8X8; i++)
        nvt_put_bin(bins, 21, true);
}

NVT_FN bool nvt_has_b_type(const nvt_macroblock *macroblock)
{
    return macroblock && macroblock->type != NVT_MB_SKIP && macroblock->type != NVT_MB_DIRECT;
}

NVT_FN void nvt_put_b_type(nvt_bins *bins, const nvt_binarized *mb)
{
    int type = mb->own->type, first = nvt_lists_of(mb->motion[0]), second = nvt_lists_of(mb->motion[3]);
    if (!nvt_put_bin(bins, 27 + nvt_has_b_type(mb->left) + nvt_has_b_type(mb->above), type != NVT_MB_DIRECT))
        return;
    if (!nvt_put_bin(bins, 30, type != NVT_SHAPE_16X16 || first == 2)) {
        nvt_put_bin(bins, 32, first);
        return;
    }
    /* Table 7-14's number for two partitions, halved, by their lists. */
    int halves = 2 * (int)(0xa98735642ULL >> 4 * (3 * first + second) & 15) + (type == NVT_SHAPE_8X16);
    int code = nvt_is_intra(type)        ? 13
               : type == NVT_SHAPE_8X8   ? 15
               : type == NVT_SHAPE_16X16 ? 0
               : halves < 11             ? halves - 3
               : halves == 11            ? 14
                                         : halves + 4;
    int length = code < 16 ? 4 : 5;
    for (int i = 0; i < length; i++)
        nvt_put_bin(bins, i ? 32 : 31, code >> (length - 1 - i) & 1);
    for (int quadrant = 0; quadrant < 4 && type == NVT_SHAPE_8X8; quadrant++) {
        int lists = nvt_lists_of(mb->motion[quadrant]);
        if (!nvt_put_bin(bins, 36, !(mb->own->direct >> quadrant & 1)))
            continue;
        if (nvt_put_bin(bins, 37, lists == 2)) {
            nvt_put_bin(bins, 38, false);
            nvt_put_bin(bins, 39, false);
        }
        nvt_put_bin(bins, 39, lists == 1);
    }
}

NVT_FN void nvt_put_mvd_part(nvt_bins *bins, int base, int value, int around)
{
    int size = nvt_abs(value);
    if (!nvt_put_bin(bins, base + (around > 2) + (around > 32), size))
        return;
    for (int i = 1; i < 9 && nvt_put_bin(bins, base + nvt_min(i + 2, 6), size > i); i++)
        ;
    if (size >= 9)
        nvt_put_golomb(bins, size - 9, 3);
    nvt_put_bin(bins, NVT_CONTEXT_BYPASS, value < 0);
}

NVT_FN void nvt_put_vectors(nvt_bins *bins, const nvt_binarized *mb)
{
    for (int i = 0; i < 8; i++) {
        int list = i / 4, quadrant = i % 4;
        if (quadrant & nvt_shape_span(mb->own->type) || mb->own->direct >> quadrant & 1 ||
            mb->motion[quadrant].mv[list] == NVT_MV_UNUSED)
            continue;
        const nvt_macroblock *left = quadrant & 1 ? mb->own : mb->left, *above = quadrant & 2 ? mb->own : mb->above;
        nvt_mv a = left ? left->mvd[quadrant ^ 1][list] : 0, b = above ? above->mvd[quadrant ^ 2][list] : 0;
        nvt_mv mvd = mb->own->mvd[quadrant][list];
        for (int axis = 0; axis < 2; axis++, a >>= 16, b >>= 16, mvd >>= 16)
            nvt_put_mvd_part(bins, 40 + 7 * axis, nvt_mv_x(mvd), nvt_abs(nvt_mv_x(a)) + nvt_abs(nvt_mv_x(b)));
    }
}

NVT_FN void nvt_put_transform_size(nvt_bins *bins, const nvt_binarized *mb)
{
    nvt_put_bin(bins,
                399 - NVT_FIELD_CONTEXTS + (mb->left && mb->left->transform8) + (mb->above && mb->above->transform8),
                mb->own->transform8);
}

NVT_FN void nvt_put_intra_modes(nvt_bins *bins, const nvt_binarized *mb)
{
    if (mb->own->type != NVT_MB_I16X16)
        nvt_put_transform_size(bins, mb);
    for (int index = 0; index < 16 && mb->own->type != NVT_MB_I16X16; index += mb->own->transform8 ? 4 : 1) {
        int x = nvt_block_x(index), y = nvt_block_y(index), mode = mb->own->modes[4 * y + x];
        const nvt_macroblock *left = x ? mb->own : mb->left, *above = y ? mb->own : mb->above;
        int predicted = nvt_predicted_mode(left ? nvt_neighbour_mode(left, 4 * y + (x + 3) % 4) : -1,
                                           above ? nvt_neighbour_mode(above, (y + 3) % 4 * 4 + x) : -1);
        if (nvt_put_bin(bins, 68, mode == predicted))
            continue;
        for (int bit = 0; bit < 3; bit++)
            nvt_put_bin(bins, 69, (mode - (mode > predicted)) >> bit & 1);
    }
    int mode = mb->own->chroma_mode;
    if (nvt_put_bin(bins, 64 + (mb->left && mb->left->chroma_mode) + (mb->above && mb->above->chroma_mode), mode) &&
        nvt_put_bin(bins, 67, mode > 1))
        nvt_put_bin(bins, 67, mode > 2);
}

NVT_FN void nvt_put_block_pattern(nvt_bins *bins, const nvt_binarized *mb)
{
    int own = mb->own->cbp, left = mb->left ? mb->left->cbp : 15, above = mb->above ? mb->above->cbp : 15;
    for (int i = 0; i < 4; i++)
        nvt_put_bin(bins, 76 - ((i & 1 ? own : left) >> (i ^ 1) & 1) - 2 * ((i & 2 ? own : above) >> (i ^ 2) & 1),
                    own >> i & 1);
    if (nvt_put_bin(bins, 77 + (left >= 16) + 2 * (above >= 16), own >= 16))
        nvt_put_bin(bins, 81 + (left >= 32) + 2 * (above >= 32), own >= 32);
}

/** Of a block that has some. They lie @p step apart. */
NVT_FN void nvt_put_levels(nvt_bins *bins, int category, const int16_t *levels, int size, int step)
{
    uint64_t significant = 0;
    for (int i = 0; i < size; i += 4) {
        NVT_UNROLL
        for (int k = 0; k < 4; k++)
            significant |= (uint64_t)(i + k < size && levels[(i + k) * step]) << (i + k);
    }
    int last = 63 - __builtin_clzll(significant), ones = 0, greater = 0;
    int map = nvt_block_contexts[category][0], end = nvt_block_contexts[category][1],
        base = nvt_block_contexts[category][2];
    for (int i = 0; i <= nvt_min(last, size - 2); i++)
        if (nvt_put_bin(bins, map + (category == NVT_LUMA_8X8 ? nvt_significance_8x8[i] : i), significant >> i & 1))
            nvt_put_bin(bins, end + (category == NVT_LUMA_8X8 ? nvt_last_8x8(i) : i), i == last);
    while (significant) {
        int i = 63 - __builtin_clzll(significant), level = levels[i * step], magnitude = nvt_abs(level);
        significant ^= 1ULL << i;
        if (nvt_put_bin(bins, base + (greater ? 0 : nvt_min(1 + ones++, 4)), magnitude > 1)) {
            int context = base + 5 + nvt_min(greater++, category == NVT_CHROMA_DC ? 3 : 4);
            for (int k = 2; k < 15 && nvt_put_bin(bins, context, magnitude > k); k++)
                ;
            if (magnitude >= 15)
                nvt_put_golomb(bins, magnitude - 15, 0);
        }
        nvt_put_bin(bins, NVT_CONTEXT_BYPASS, level < 0);
    }
}

/** The bits of nvt_macroblock.coded whose blocks the stream mentions. */
NVT_FN uint32_t nvt_sent_blocks(const nvt_macroblock *macroblock)
{
    uint32_t sent = (uint32_t)(macroblock->type == NVT_MB_I16X16) << NVT_CODED_LUMA_DC;
    for (int quadrant = 0; quadrant < 4; quadrant++)
        sent |= macroblock->cbp >> quadrant & 1 ? (macroblock->transform8 ? 1U : 15U) << 4 * quadrant : 0;
    return sent | (macroblock->cbp >= 16 ? 3U << NVT_CODED_CHROMA_DC : 0) |
           (macroblock->cbp >= 32 ? 255U << NVT_CODED_CHROMA_AC : 0);
}

/** The context increment of coded_block_flag, for the block at that bit of nvt_macroblock.coded. */
NVT_FN int nvt_coded_around(const nvt_binarized *mb, int bit)
{
    uint32_t missing = nvt_is_intra(mb->own->type) ? ~0U : 0, own = mb->own->coded;
    uint32_t left = mb->left ? mb->left->coded : missing, above = mb->above ? mb->above->coded : missing;
    if (bit >= NVT_CODED_LUMA_DC)
        return (int)((left >> bit & 1) + 2 * (above >> bit & 1));
    if (bit >= NVT_CODED_CHROMA_AC)
        return (int)(((bit & 1 ? own : left) >> (bit ^ 1) & 1) + 2 * ((bit & 2 ? own : above) >> (bit ^ 2) & 1));
    int x = nvt_block_x(bit), y = nvt_block_y(bit);
    return (int)(((x ? own : left) >> nvt_block_index((x + 3) % 4, y) & 1) +
                 2 * ((y ? own : above) >> nvt_block_index(x, (y + 3) % 4) & 1));
}

NVT_FN void nvt_put_residual(nvt_bins *bins, const nvt_binarized *mb)
{
    uint32_t sent = nvt_sent_blocks(mb->own);
    /* In the stream's order: the luma DCs, luma, the chroma DCs, chroma. */
    for (uint32_t left = (sent >> 24 & 1) | (sent & 0xffff) << 1 | (sent >> 25) << 17 | (sent >> 16 & 255) << 19; left;
         left &= left - 1) {
        int place = __builtin_ctz(left), bit = place == 0    ? 24
                                               : place <= 16 ? place - 1
                                               : place <= 18 ? place + 8
                                                             : place - 3;
        int luma = mb->own->type == NVT_MB_I16X16 ? NVT_LUMA_AC : mb->own->transform8 ? NVT_LUMA_8X8 : NVT_LUMA_4X4;
        int category = place == 0 ? NVT_LUMA_DC : place <= 16 ? luma : place <= 18 ? NVT_CHROMA_DC : NVT_CHROMA_AC;
        if (category != NVT_LUMA_8X8 &&
            !nvt_put_bin(bins, 85 + 4 * category + nvt_coded_around(mb, bit), mb->own->coded >> bit & 1))
            continue;
        bool ac = category == NVT_LUMA_AC || category == NVT_CHROMA_AC, dc = bit >= NVT_CODED_LUMA_DC;
        int first = !dc ? 16 * bit + ac : category == NVT_LUMA_DC ? 0 : 256 + 64 * (bit - NVT_CODED_CHROMA_DC);
        nvt_put_levels(bins, category, mb->levels + first,
                       category == NVT_LUMA_8X8    ? 64
                       : category == NVT_CHROMA_DC ? 4
                                                   : 16 - ac,
                       dc ? 16 : 1);
    }
}

NVT_FN void nvt_put_macroblock(nvt_bins *bins, const nvt_binarized *mb, bool after_change_of_qp)
{
    int type = mb->own->type;
    if (mb->slice_type == NVT_SLICE_P)
        nvt_put_p_type(bins, type);
    if (mb->slice_type == NVT_SLICE_B)
        nvt_put_b_type(bins, mb);
    if (nvt_is_intra(type)) {
        nvt_put_intra_type(bins, mb);
        nvt_put_intra_modes(bins, mb);
    } else if (type != NVT_MB_DIRECT) {
        nvt_put_vectors(bins, mb);
    }
    if (type != NVT_MB_I16X16)
        nvt_put_block_pattern(bins, mb);
    if (!nvt_is_intra(type) && mb->own->cbp & 15)
        nvt_put_transform_size(bins, mb);
    if (!nvt_sends_qp(mb->own))
        return;
    int delta = 2 * nvt_abs(mb->own->qp_delta) - (mb->own->qp_delta > 0);
    for (int i = 0; nvt_put_bin(bins, i ? 61 + nvt_min(i, 2) : 60 + after_change_of_qp, delta > i); i++)
        ;
    nvt_put_residual(bins, mb);
}

/** Gives the number of bins. */
NVT_FN int nvt_binarize(const nvt_launch *launch, const nvt_task *task, int index, uint16_t *array)
{
    int columns = launch->sequence.columns;
    const nvt_macroblock *own = NVT_WORKSPACE(nvt_macroblock, macroblocks) + index;
    nvt_binarized mb = {own,
                        index % columns ? own - 1 : NULL,
                        index >= columns ? own - columns : NULL,
                        NVT_WORKSPACE(nvt_block_motion, motion) + 4 * index,
                        NVT_WORKSPACE(int16_t, levels) + index * NVT_MB_LEVELS,
                        task->type};
    nvt_bins bins = {array, 0};
    int unskipped = (mb.left && mb.left->type != NVT_MB_SKIP) + (mb.above && mb.above->type != NVT_MB_SKIP);
    if (task->type == NVT_SLICE_I ||
        !nvt_put_bin(&bins, (task->type == NVT_SLICE_P ? 11 : 24) + unskipped, own->type == NVT_MB_SKIP))
        nvt_put_macroblock(&bins, &mb, index > 0 && own[-1].qp_delta);
    nvt_put_bin(&bins, NVT_CONTEXT_END, index == columns * launch->sequence.rows - 1);
    return bins.count;
}

typedef struct nvt_bins_shared {
    uint32_t counts[NVT_BLOCK_ITEMS];
    uint32_t sum;
} nvt_bins_shared;

/** Leaves each macroblock's count in bin_ends, and each block's in bin_sums. */
NVT_FN void nvt_count_bins(const nvt_launch *launch, const nvt_task *task, int block, nvt_bins_shared *shared)
{
    NVT_EACH_ITEM (i, 1)
        shared->sum = 0;
    NVT_EACH_ITEM (i, nvt_macroblocks_in(launch, block)) {
        uint32_t count = (uint32_t)nvt_binarize(launch, task, block * NVT_BLOCK_ITEMS + i, NULL);
        NVT_WORKSPACE(uint32_t, bin_ends)[block * NVT_BLOCK_ITEMS + i] = count;
        nvt_atomic_add(&shared->sum, count);
    }
    NVT_EACH_ITEM (i, 1)
        NVT_WORKSPACE(uint32_t, bin_sums)[block] = shared->sum;
}

/** Turns the counts into ends, and writes the bins of as many macroblocks as there is room for: as a rule, all. */
NVT_FN void nvt_write_bins(const nvt_launch *launch, const nvt_task *task, int block, nvt_bins_shared *shared)
{
    uint32_t *ends = NVT_WORKSPACE(uint32_t, bin_ends) + block * NVT_BLOCK_ITEMS;
    NVT_EACH_ITEM (i, nvt_macroblocks_in(launch, block)) {
        shared->counts[i] = ends[i];
        if (i == 0)
            shared->sum = 0;
    }
    NVT_EACH_ITEM (i, block)
        nvt_atomic_add(&shared->sum, NVT_WORKSPACE(uint32_t, bin_sums)[i]);
    NVT_EACH_ITEM (i, nvt_macroblocks_in(launch, block)) {
        uint32_t start = shared->sum;
        NVT_UNROLL_BY(4)
        for (int k = 0; k < i; k++)
            start += shared->counts[k];
        ends[i] = start + shared->counts[i];
        if (ends[i] <= task->bin_capacity)
            nvt_binarize(launch, task, block * NVT_BLOCK_ITEMS + i, NVT_WORKSPACE(uint16_t, bins) + start);
    }
}

#endif
