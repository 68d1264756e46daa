/** @file
 *  Codes and reconstructs intra macroblocks, which need their neighbours' samples. A block takes a row, and waits only
 *  where the row above has intra macroblocks that touch its own. Four warps try 8x8, 4x4 and 16x16 luma and the chroma
 *  side by side, with a lane quantising for each mode. */
#ifndef NVT_BACKEND_CUDA_KERNELS_INTRA_H
#define NVT_BACKEND_CUDA_KERNELS_INTRA_H

#include "intra_prediction.h"
#include "residual.h"

enum { NVT_TRIAL_4X4, NVT_TRIAL_8X8, NVT_TRIAL_16X16, NVT_TRIAL_CHROMA, NVT_TRIALS };

/** A macroblock's samples have the line above them and the column to their left. */
enum { NVT_INTRA_PITCH = 32, NVT_INTRA_ORIGIN = NVT_INTRA_PITCH + 8, NVT_INTRA_NEVER = INT32_MAX };

/** One way to code the macroblock. Cr is 16 samples to the right of Cb. */
typedef struct __attribute__((aligned(16))) nvt_intra_trial {
    uint8_t samples[17 * NVT_INTRA_PITCH];
    int16_t levels[256];
    int16_t mode_levels[NVT_INTRA_MODES][68]; /* by mode, for the one 8x8 or two 4x4 blocks in hand */
    int mode_cost[64];
    int dc[64]; /* by mode and block */
    uint8_t mode_count[NVT_WARP];
    uint8_t edge[2][32];
    uint8_t taps[2][NVT_TAPS];
    int8_t modes[5][5]; /* with the neighbours' above and to the left; -1 outside the picture */
    int block_cost[16];
    uint32_t coded;
    int cost;
    int mode; /* of a whole macroblock */
} nvt_intra_trial;

typedef struct nvt_intra_shared {
    nvt_intra_trial trials[NVT_TRIALS];
    uint32_t __attribute__((aligned(8))) source[16][4];
    uint32_t source_chroma[2][4][4]; /* by plane, block and row */
    uint32_t taps_4x4[NVT_INTRA_MODES][5];
    uint32_t taps_8x8[NVT_INTRA_MODES][17];
    uint8_t is_intra[2][NVT_MAX_MB_COLUMNS + 2]; /* the row above and this one, from column -1 */
    nvt_prices prices;
    nvt_available has;
    int qp;
    uint32_t ticket;
} nvt_intra_shared;

NVT_FN uint8_t *nvt_trial_at(nvt_intra_trial *trial, int x, int y)
{
    return trial->samples + NVT_INTRA_ORIGIN + y * NVT_INTRA_PITCH + x;
}

/** For the block of @p size 4x4 blocks at (@p x, @p y), in 4x4 blocks. */
NVT_FN nvt_available nvt_available_at(nvt_available macroblock, int x, int y, int size)
{
    nvt_available has = {x > 0 || macroblock.left, y > 0 || macroblock.above, false};
    if (y == 0)
        has.above_right = x + size < 4 ? macroblock.above : macroblock.above_right;
    else
        has.above_right = x + size < 4 && nvt_block_index(x + size, y - 1) < nvt_block_index(x, y);
    return has;
}

NVT_FN int nvt_predicted_mode(int left, int above)
{
    return left < 0 || above < 0 ? NVT_INTRA_DC : nvt_min(left, above);
}

/** What a neighbour's 4x4 block counts as, for predicting modes. */
NVT_FN int nvt_neighbour_mode(const nvt_macroblock *macroblock, int block)
{
    return macroblock->type == NVT_MB_I4X4 || macroblock->type == NVT_MB_I8X8 ? macroblock->modes[block] : NVT_INTRA_DC;
}

NVT_FN int nvt_mode_price(const nvt_launch *launch, const nvt_intra_shared *shared, const nvt_intra_trial *trial,
                          int mode, int x, int y)
{
    bool predicted = mode == nvt_predicted_mode(trial->modes[y + 1][x], trial->modes[y][x + 1]);
    return shared->prices.lambda * (predicted ? TUNE(37) : TUNE(38)) / NVT_BIT;
}

NVT_FN int nvt_cheapest(const int *costs, int count)
{
    int best = 0, least = costs[0];
    NVT_UNROLL
    for (int i = 1; i < count; i++) {
        best = costs[i] < least ? i : best;
        least = nvt_min(costs[i], least);
    }
    return best;
}

NVT_FN void nvt_predict_8x8(const nvt_intra_shared *shared, const nvt_intra_trial *trial, int mode, nvt_8x8 *block)
{
    NVT_UNROLL
    for (int i = 0; i < 16; i++)
        block->words[i] = nvt_tapped(trial->taps[0], shared->taps_8x8[mode][i]);
}

NVT_FN void nvt_try_8x8_block(const nvt_launch *launch, nvt_intra_shared *shared, nvt_intra_trial *trial, int quadrant)
{
    int x = quadrant % 2 * 2, y = quadrant / 2 * 2;
    uint8_t *at = nvt_trial_at(trial, 4 * x, 4 * y);
    nvt_available has = nvt_available_at(shared->has, x, y, 2);
    NVT_EACH_LANE (i)
        trial->edge[0][i] = (uint8_t)nvt_smooth(nvt_edge_sample(at, NVT_INTRA_PITCH, 8, has, i - 1),
                                                nvt_edge_sample(at, NVT_INTRA_PITCH, 8, has, i),
                                                nvt_edge_sample(at, NVT_INTRA_PITCH, 8, has, i + 1));
    NVT_EACH_LANE (i)
        if (i <= 24)
            nvt_make_taps(trial->taps[0], trial->edge[0], 8, has, i);
    NVT_EACH_LANE (mode) {
        if (mode >= NVT_INTRA_MODES)
            continue;
        nvt_8x8 source, prediction;
        nvt_prices prices = shared->prices;
        nvt_load_8x8(&source, (const uint8_t *)&shared->source[4 * y][x], 16);
        nvt_predict_8x8(shared, trial, mode, &prediction);
        nvt_quantized block = nvt_quantize_8x8(&source, &prediction, shared->qp, &prices, trial->mode_levels[mode]);
        trial->mode_count[mode] = (uint8_t)block.count;
        trial->mode_cost[mode] = nvt_mode_available(mode, has)
                                     ? block.cost + nvt_mode_price(launch, shared, trial, mode, x, y)
                                     : NVT_INTRA_NEVER;
    }
    NVT_EACH_LANE (lane) {
        int mode = nvt_cheapest(trial->mode_cost, NVT_INTRA_MODES), count = trial->mode_count[mode];
        for (int i = lane; i < 64; i += NVT_WARP)
            trial->levels[64 * quadrant + i] = (int16_t)(i < count ? trial->mode_levels[mode][i] : 0);
        if (lane < 4)
            trial->modes[y + 1 + lane / 2][x + 1 + lane % 2] = (int8_t)mode;
        if (lane < 16)
            *(nvt_word *)(at + lane / 2 * NVT_INTRA_PITCH + lane % 2 * 4) =
                nvt_tapped(trial->taps[0], shared->taps_8x8[mode][lane]);
        if (lane > 0)
            continue;
        trial->cost += trial->mode_cost[mode];
        trial->coded |= count ? 15U << 4 * quadrant : 0;
    }
    if (!(trial->coded >> 4 * quadrant & 1))
        return;
    /* The inverse transform, a lane to each line. */
    NVT_EACH_LANE (lane)
        for (int i = lane; i < 64; i += NVT_WARP)
            trial->dc[nvt_zigzag8[i]] =
                ((trial->levels[64 * quadrant + i] *
                      (nvt_scale8[shared->qp % 6][nvt_class8(nvt_zigzag8[i])] << shared->qp / 6) +
                  2) >>
                 2) +
                (i == 0 ? 32 : 0);
    NVT_EACH_LANE (row)
        if (row < 8)
            nvt_inverse8(trial->dc + 8 * row, 1);
    NVT_EACH_LANE (column)
        if (column < 8)
            nvt_inverse8(trial->dc + column, 8);
    NVT_EACH_LANE (i) {
        nvt_word *word = (nvt_word *)(at + i % 16 / 2 * NVT_INTRA_PITCH + i % 2 * 4);
        if (i < 16)
            *word = nvt_add_residual(*word, trial->dc + 4 * i);
    }
}

NVT_FN void nvt_try_4x4_mode(const nvt_launch *launch, const nvt_intra_shared *shared, nvt_intra_trial *trial, int half,
                             int mode, int x, int y)
{
    uint32_t source[4], prediction[4];
    nvt_prices prices = shared->prices;
    int c[16];
    NVT_UNROLL
    for (int row = 0; row < 4; row++) {
        source[row] = shared->source[4 * y + row][x];
        prediction[row] = nvt_tapped(trial->taps[half], shared->taps_4x4[mode][row]);
    }
    nvt_transform_4x4(c, source, prediction, 1);
    nvt_quantized block = nvt_quantize_4x4(c, 0, shared->qp, &prices, trial->mode_levels[mode] + 16 * half);
    trial->mode_count[16 * half + mode] = (uint8_t)block.count;
    trial->mode_cost[16 * half + mode] = nvt_mode_available(mode, nvt_available_at(shared->has, x, y, 1))
                                             ? block.cost + nvt_mode_price(launch, shared, trial, mode, x, y)
                                             : NVT_INTRA_NEVER;
}

NVT_FN void nvt_keep_4x4_mode(const nvt_intra_shared *shared, nvt_intra_trial *trial, int half, int x, int y)
{
    int mode = nvt_cheapest(trial->mode_cost + 16 * half, NVT_INTRA_MODES), count = trial->mode_count[16 * half + mode];
    int index = nvt_block_index(x, y);
    uint32_t block[4];
    NVT_UNROLL
    for (int row = 0; row < 4; row++)
        block[row] = nvt_tapped(trial->taps[half], shared->taps_4x4[mode][row]);
    if (count) {
        nvt_reconstruct_4x4(block, 1, trial->mode_levels[mode] + 16 * half, count, shared->qp, NULL);
        nvt_store_levels(trial->levels + 16 * index, trial->mode_levels[mode] + 16 * half, count, 16);
        nvt_atomic_or(&trial->coded, 1U << index);
    }
    NVT_UNROLL
    for (int row = 0; row < 4; row++)
        *(nvt_word *)nvt_trial_at(trial, 4 * x, 4 * y + row) = block[row];
    trial->modes[y + 1][x + 1] = (int8_t)mode;
    trial->block_cost[index] = trial->mode_cost[16 * half + mode];
}

/** The blocks with x + 2y equal to @p step, of which there are one or two: each has half of the warp. */
NVT_FN void nvt_try_4x4_blocks(const nvt_launch *launch, nvt_intra_shared *shared, nvt_intra_trial *trial, int step)
{
    NVT_UNROLL
    for (int phase = 0; phase < 4; phase++)
        NVT_EACH_LANE (lane) {
            int half = lane / 16, i = lane % 16, y = step / 2 - half, x = step - 2 * y;
            if (y < 0 || y > 3)
                continue;
            nvt_available has = nvt_available_at(shared->has, x, y, 1);
            if (phase == 0)
                trial->edge[half][i] =
                    (uint8_t)nvt_edge_sample(nvt_trial_at(trial, 4 * x, 4 * y), NVT_INTRA_PITCH, 4, has, i);
            else if (phase == 1 && i <= 12)
                nvt_make_taps(trial->taps[half], trial->edge[half], 4, has, i);
            else if (phase == 2 && i < NVT_INTRA_MODES)
                nvt_try_4x4_mode(launch, shared, trial, half, i, x, y);
            else if (phase == 3 && i == 0)
                nvt_keep_4x4_mode(shared, trial, half, x, y);
        }
}

NVT_FN void nvt_try_4x4(const nvt_launch *launch, nvt_intra_shared *shared, nvt_intra_trial *trial)
{
    for (int step = 0; step < 10; step++)
        nvt_try_4x4_blocks(launch, shared, trial, step);
    NVT_EACH_LANE (lane)
        for (int i = 0; i < 16 && lane == 0; i++)
            trial->cost += trial->block_cost[i];
}

/** Transforms one block of a 16x16 prediction, which is left in @p block. */
NVT_FN void nvt_transform_16x16_block(const nvt_intra_shared *shared, nvt_intra_trial *trial, int mode, int x, int y,
                                      uint32_t block[4], int c[16])
{
    uint32_t source[4];
    NVT_UNROLL
    for (int row = 0; row < 4; row++)
        source[row] = shared->source[4 * y + row][x];
    nvt_predict_whole(block, nvt_trial_at(trial, 0, 0), NVT_INTRA_PITCH, 16, shared->has, mode, 4 * x, 4 * y);
    nvt_transform_4x4(c, source, block, 1);
}

/** Leaves the DCs' levels in mode_levels, and what a decoder makes of them in dc. */
NVT_FN nvt_quantized nvt_code_luma_dc(const nvt_intra_shared *shared, nvt_intra_trial *trial, int mode)
{
    int c[16], qp = shared->qp;
    int16_t levels[16];
    nvt_prices prices = shared->prices;
    nvt_quantized block = nvt_quantize_start(prices.block[0]);
    NVT_UNROLL
    for (int i = 0; i < 16; i++)
        c[i] = trial->dc[16 * mode + i];
    nvt_hadamard_4x4(c);
    NVT_UNROLL
    for (int i = 0; i < 16; i++)
        levels[i] =
            (int16_t)nvt_quantize_next(&block, &prices, i, c[nvt_zigzag4[i]], nvt_multiplier4[qp % 6][0], 12 + qp / 6);
    nvt_store_levels(trial->mode_levels[mode], levels, block.count, 16);
    NVT_UNROLL
    for (int i = 0; i < 16; i++)
        c[nvt_zigzag4[i]] = i < block.count ? levels[i] : 0;
    nvt_hadamard_4x4(c);
    NVT_UNROLL
    for (int i = 0; i < 16; i++)
        trial->dc[16 * mode + i] = (c[i] * (nvt_scale4[qp % 6][0] << qp / 6) + 2) >> 2;
    return block;
}

NVT_FN void nvt_try_16x16(const nvt_launch *launch, nvt_intra_shared *shared, nvt_intra_trial *trial)
{
    NVT_EACH_LANE (lane)
        for (int i = lane; i < 64; i += NVT_WARP) {
            uint32_t block[4];
            int c[16];
            nvt_prices prices = shared->prices;
            nvt_transform_16x16_block(shared, trial, i / 16, i % 4, i / 4 % 4, block, c);
            trial->dc[i] = c[0];
            trial->mode_cost[i] = nvt_quantize_4x4(c, 1, shared->qp, &prices, NULL).cost;
        }
    NVT_EACH_LANE (mode) {
        if (mode >= 4)
            continue;
        nvt_quantized dc = nvt_code_luma_dc(shared, trial, mode);
        for (int i = 0; i < 16; i++)
            dc.cost += trial->mode_cost[16 * mode + i];
        trial->mode_count[mode] = (uint8_t)dc.count;
        trial->block_cost[mode] = nvt_whole_mode_available(mode, shared->has) ? dc.cost : NVT_INTRA_NEVER;
    }
    NVT_EACH_LANE (index) {
        if (index >= 16)
            continue;
        int mode = nvt_cheapest(trial->block_cost, 4), x = nvt_block_x(index), y = nvt_block_y(index), c[16];
        uint32_t block[4];
        int16_t levels[16];
        nvt_prices prices = shared->prices;
        nvt_transform_16x16_block(shared, trial, mode, x, y, block, c);
        int count = nvt_quantize_4x4(c, 1, shared->qp, &prices, levels).count;
        levels[0] = trial->mode_levels[mode][index];
        nvt_store_levels(trial->levels + 16 * index, levels, nvt_max(count, 1), 16);
        nvt_reconstruct_4x4(block, 1, levels, count, shared->qp, &trial->dc[16 * mode + 4 * y + x]);
        NVT_UNROLL
        for (int row = 0; row < 4; row++)
            *(nvt_word *)nvt_trial_at(trial, 4 * x, 4 * y + row) = block[row];
        nvt_atomic_or(&trial->coded, (uint32_t)(count > 0) << index | (uint32_t)(levels[0] != 0) << NVT_CODED_LUMA_DC);
        if (index > 0)
            continue;
        trial->mode = mode;
        trial->cost = trial->block_cost[mode] + prices.lambda * TUNE(39) / NVT_BIT;
    }
}

/** A lane for each mode, plane and block. */
NVT_FN void nvt_try_chroma(const nvt_launch *launch, nvt_intra_shared *shared, nvt_intra_trial *trial, int16_t *levels)
{
    NVT_EACH_LANE (lane) {
        int plane = lane / 4 % 2, index = lane % 4, c[16];
        uint32_t block[4];
        nvt_prices prices = shared->prices;
        nvt_predict_whole(block, nvt_trial_at(trial, 16 * plane, 0), NVT_INTRA_PITCH, 8, shared->has, lane / 8,
                          index % 2 * 4, index / 2 * 4);
        nvt_transform_4x4(c, shared->source_chroma[plane][index], block, 1);
        trial->dc[lane] = c[0];
        trial->mode_cost[lane] =
            nvt_quantize_4x4(c, 1, nvt_chroma_qp(&launch->sequence, shared->qp, plane), &prices, NULL).cost;
    }
    NVT_EACH_LANE (mode) {
        if (mode >= 4)
            continue;
        nvt_prices prices = shared->prices;
        int cost = mode == NVT_INTRA_DC ? 0 : prices.lambda * TUNE(40) / NVT_BIT, dc_levels[4];
        for (int i = 0; i < 8; i++)
            cost += trial->mode_cost[8 * mode + i];
        for (int plane = 0; plane < 2; plane++)
            cost += nvt_quantize_chroma_dc(trial->dc + 8 * mode + 4 * plane,
                                           nvt_chroma_qp(&launch->sequence, shared->qp, plane), &prices, dc_levels)
                        .cost;
        trial->block_cost[mode] = nvt_whole_mode_available(mode, shared->has) ? cost : NVT_INTRA_NEVER;
    }
    NVT_EACH_LANE (lane) {
        if (lane >= 8)
            continue;
        int mode = nvt_cheapest(trial->block_cost, 4), plane = lane / 4, index = lane % 4;
        uint32_t block[4];
        nvt_prices prices = shared->prices;
        nvt_predict_whole(block, nvt_trial_at(trial, 16 * plane, 0), NVT_INTRA_PITCH, 8, shared->has, mode,
                          index % 2 * 4, index / 2 * 4);
        nvt_atomic_or(&trial->coded,
                      nvt_code_chroma(shared->source_chroma[plane][index], block, trial->dc + 8 * mode + 4 * plane,
                                      plane, index, nvt_chroma_qp(&launch->sequence, shared->qp, plane), &prices, true,
                                      levels));
        NVT_UNROLL
        for (int row = 0; row < 4; row++)
            *(nvt_word *)nvt_trial_at(trial, 16 * plane + index % 2 * 4, index / 2 * 4 + row) = block[row];
        if (lane == 0)
            trial->mode = mode;
    }
}

/** Item @p i of 128 in bringing the macroblock's source and surroundings into shared memory. */
NVT_FN void nvt_load_intra(const nvt_launch *launch, const nvt_task *task, nvt_intra_shared *shared, int column,
                           int row, int i)
{
    const nvt_sequence *sequence = &launch->sequence;
    const nvt_macroblock *macroblock = NVT_WORKSPACE(nvt_macroblock, macroblocks) + row * sequence->columns + column;
    int x = 16 * column, y = 16 * row;
    if (i < 64)
        shared->source[i / 4][i % 4] = *(const nvt_word *)nvt_luma_at(launch, task->source, x + i % 4 * 4, y + i / 4);
    int across = i % 16 / 2, down = i / 16;
    ((uint8_t *)shared->source_chroma[i % 2][down / 4 * 2 + across / 4])[down % 4 * 4 + across % 4] =
        nvt_chroma_at(launch, task->source, x, y + 2 * down)[i % 16];
    /* The edge as one line again: 41 luma samples, then 17 of each chroma plane. */
    int plane = i < 41 ? -1 : (i - 41) / 17, k = i < 41 ? i - 16 : (i - 41) % 17 - 8;
    int dx = nvt_max(k, 0) - 1, dy = nvt_max(-k, 0) - 1;
    if (plane < 2) {
        bool inside = x + dx >= 0 && y + dy >= 0 && x + dx < 16 * sequence->columns;
        uint8_t sample = !inside     ? 128
                         : plane < 0 ? *nvt_luma_at(launch, task->unfiltered, x + dx, y + dy)
                                     : nvt_chroma_at(launch, task->unfiltered, x + 2 * dx, y + 2 * dy)[plane];
        for (int trial = 0; trial < NVT_TRIAL_CHROMA && plane < 0; trial++)
            *nvt_trial_at(&shared->trials[trial], dx, dy) = sample;
        if (plane >= 0)
            *nvt_trial_at(&shared->trials[NVT_TRIAL_CHROMA], 16 * plane + dx, dy) = sample;
    }
    if (i >= 96 && i < 104) {
        k = i % 4;
        int mode = i < 100 ? (column ? nvt_neighbour_mode(macroblock - 1, 4 * k + 3) : -1)
                           : (row ? nvt_neighbour_mode(macroblock - sequence->columns, 12 + k) : -1);
        for (int trial = NVT_TRIAL_4X4; trial <= NVT_TRIAL_8X8; trial++)
            shared->trials[trial].modes[i < 100 ? k + 1 : 0][i < 100 ? 0 : k + 1] = (int8_t)mode;
    }
    if (i != 127)
        return;
    nvt_available has = {column > 0, row > 0, row > 0 && column + 1 < sequence->columns};
    shared->has = has;
    shared->qp = macroblock->qp;
    shared->prices = nvt_prices_for(launch, macroblock->qp, macroblock->wanted_qp, true);
    for (int trial = 0; trial < NVT_TRIALS; trial++) {
        shared->trials[trial].coded = 0;
        shared->trials[trial].cost = trial == NVT_TRIAL_4X4 ? shared->prices.lambda * TUNE(41) / NVT_BIT : 0;
    }
}

NVT_FN void nvt_store_intra(const nvt_launch *launch, const nvt_task *task, nvt_intra_shared *shared, int column,
                            int row, int i)
{
    const int costs[3] = {shared->trials[0].cost, shared->trials[1].cost, shared->trials[2].cost};
    int best = nvt_cheapest(costs, 3), mb = row * launch->sequence.columns + column, x = 16 * column, y = 16 * row;
    nvt_intra_trial *luma = &shared->trials[best], *chroma = &shared->trials[NVT_TRIAL_CHROMA];
    nvt_macroblock *macroblock = NVT_WORKSPACE(nvt_macroblock, macroblocks) + mb;
    ((nvt_word *)(NVT_WORKSPACE(int16_t, levels) + mb * NVT_MB_LEVELS))[i] = ((const nvt_word *)luma->levels)[i];
    nvt_chroma_at(launch, task->unfiltered, x, y + i / 16 * 2)[i % 16] =
        *nvt_trial_at(chroma, i % 2 * 16 + i % 16 / 2, i / 16);
    if (i < 64)
        *(nvt_word *)nvt_luma_at(launch, task->unfiltered, x + i % 4 * 4, y + i / 4) =
            *(const nvt_word *)nvt_trial_at(luma, i % 4 * 4, i / 4);
    else if (i < 80)
        macroblock->modes[i % 16] =
            (uint8_t)(best == NVT_TRIAL_16X16 ? luma->mode : luma->modes[i % 16 / 4 + 1][i % 4 + 1]);
    if (i != 127)
        return;
    int cbp = nvt_coded_block_pattern(luma->coded | chroma->coded);
    macroblock->type = (uint8_t)(NVT_MB_I4X4 + best);
    macroblock->transform8 = best == NVT_TRIAL_8X8;
    macroblock->coded = luma->coded | chroma->coded;
    macroblock->cbp = (uint8_t)(best == NVT_TRIAL_16X16 && cbp & 15 ? cbp | 15 : cbp);
    /* Chroma numbers its DC and vertical modes the other way round. */
    macroblock->chroma_mode = (uint8_t)(chroma->mode % 2 ? chroma->mode : 2 - chroma->mode);
    if (cbp || best == NVT_TRIAL_16X16)
        nvt_note_sent_qp(launch, task, mb, shared->qp);
}

NVT_FN void nvt_code_intra(const nvt_launch *launch, const nvt_task *task, nvt_intra_shared *shared, int column,
                           int row)
{
    nvt_row_state *state = NVT_WORKSPACE(nvt_row_state, rows_state) + row;
    const uint8_t *above = shared->is_intra[0] + column;
    int needed = above[2] ? column + 2 : above[1] ? column + 1 : above[0] ? column : 0;
    NVT_EACH_ITEM (i, needed > 0) {
        nvt_await(&state[-1].reconstructed, (uint64_t)needed, &NVT_AT(nvt_tickets, task->workspace)->stalled);
        nvt_acquire();
    }
    NVT_EACH_ITEM (i, 128)
        nvt_load_intra(launch, task, shared, column, row, i);
    NVT_EACH_WARP (w, NVT_TRIALS) {
        nvt_intra_trial *trial = &shared->trials[w];
        for (int quadrant = 0; quadrant < 4 && w == NVT_TRIAL_8X8; quadrant++)
            nvt_try_8x8_block(launch, shared, trial, quadrant);
        if (w == NVT_TRIAL_4X4)
            nvt_try_4x4(launch, shared, trial);
        if (w == NVT_TRIAL_16X16)
            nvt_try_16x16(launch, shared, trial);
        if (w == NVT_TRIAL_CHROMA)
            nvt_try_chroma(launch, shared, trial,
                           NVT_WORKSPACE(int16_t, levels) + (row * launch->sequence.columns + column) * NVT_MB_LEVELS);
    }
    NVT_EACH_ITEM (i, 128)
        nvt_store_intra(launch, task, shared, column, row, i);
    NVT_EACH_ITEM (i, 1)
        nvt_release(&state->reconstructed, (uint64_t)column + 1);
}

NVT_FN int nvt_row_blocks(const nvt_launch *launch)
{
    return launch->sequence.rows;
}

/** Rows go by ticket, as in the decision. */
NVT_FN void nvt_intra(const nvt_launch *launch, const nvt_task *task, int block, nvt_intra_shared *shared)
{
    const nvt_task *tasks = launch->tasks;
    int columns = launch->sequence.columns;
    (void)block;
    NVT_EACH_ITEM (i, 1)
        shared->ticket = nvt_atomic_add(&NVT_AT(nvt_tickets, tasks->workspace)->intra, 1);
    task = tasks + shared->ticket % (uint32_t)launch->count;
    int row = (int)shared->ticket / launch->count;
    if (!NVT_WORKSPACE(nvt_row_state, rows_state)[row].has_intra)
        return;
    NVT_EACH_ITEM (i, 2 * (columns + 2)) {
        int x = i / 2 - 1, y = row - 1 + i % 2;
        shared->is_intra[i % 2][i / 2] = x >= 0 && x < columns && y >= 0 &&
                                         nvt_is_intra(NVT_WORKSPACE(nvt_macroblock, macroblocks)[y * columns + x].type);
    }
    NVT_EACH_ITEM (i, NVT_INTRA_MODES * 64) {
        int mode = i / 64, at = i % 64;
        ((uint8_t *)shared->taps_8x8[mode])[at] = (uint8_t)nvt_tap_of(8, mode, at % 8, at / 8);
        if (at < 16)
            ((uint8_t *)shared->taps_4x4[mode])[at] = (uint8_t)nvt_tap_of(4, mode, at % 4, at / 4);
    }
    for (int column = 0; column < columns; column++)
        if (shared->is_intra[1][column + 1])
            nvt_code_intra(launch, task, shared, column, row);
}

#endif
