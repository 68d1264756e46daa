/** @file
 *  Motion search, for all macroblocks at once and so with guessed predictors. A warp takes eight macroblocks and a
 *  lane one quadrant. Every vector tried for a partition is also weighed for the smaller ones inside it. */
#ifndef NVT_BACKEND_CUDA_KERNELS_SEARCH_H
#define NVT_BACKEND_CUDA_KERNELS_SEARCH_H

#include "lookahead.h"
#include "transform.h"

enum { NVT_SEARCH_WARPS = NVT_BLOCK_ITEMS / NVT_WARP, NVT_SEARCH_TRIES = 8, NVT_NO_INTRA = 1 << 22 };

/** Arrays end in the lane. */
typedef struct nvt_search_warp {
    nvt_mv tried[NVT_SEARCH_TRIES][NVT_WARP];
    int distortion[NVT_SEARCH_TRIES][NVT_WARP];
    nvt_mv best[2][NVT_SHAPES][NVT_WARP]; /* by list and shape, for the partition that holds the lane's quadrant */
    int cost[2][NVT_SHAPES][NVT_WARP];
    nvt_mv predictor[2][NVT_WARP];
    int lambda[NVT_WARP];
    int intra[NVT_WARP]; /* from nvt_best_intra_guess() */
    int16_t x[NVT_WARP], y[NVT_WARP];
} nvt_search_warp;

typedef struct nvt_search_shared {
    nvt_search_warp warps[NVT_SEARCH_WARPS];
} nvt_search_shared;

/** Where a round's vectors come from. */
enum { NVT_TRY_SEEDS, NVT_TRY_AROUND, NVT_TRY_AGAIN };

typedef struct nvt_search_round {
    int kind;
    int shape;
    int count;
    int step; /* in quarter samples; SAD serves for whole ones */
} nvt_search_round;

NVT_FN nvt_mv nvt_lookahead_mv(const nvt_launch *launch, const nvt_task *task, int list, int column, int row)
{
    nvt_mv half = nvt_vector_near(&launch->sequence.small[0], nvt_macroblock_vectors(launch, task, list), column, row);
    return nvt_mv_moved(&launch->sequence, half, nvt_mv_x(half), nvt_mv_y(half));
}

NVT_FN nvt_mv nvt_vector_to_try(const nvt_launch *launch, const nvt_task *task, const nvt_search_warp *warp, int list,
                                nvt_search_round round, int lane, int index)
{
    if (round.kind == NVT_TRY_AROUND)
        return nvt_mv_moved(&launch->sequence, warp->best[list][round.shape][lane], round.step * nvt_direction_x(index),
                            round.step * nvt_direction_y(index));
    if (round.kind == NVT_TRY_AGAIN && index < 2)
        return index == 0 ? warp->best[list][round.shape][lane] : warp->predictor[list][lane];
    bool own = round.kind == NVT_TRY_AGAIN || index == 0;
    nvt_mv mv = index == 5
                    ? 0
                    : nvt_lookahead_mv(launch, task, list, warp->x[lane] / 16 + (own ? 0 : nvt_direction_x(index - 1)),
                                       warp->y[lane] / 16 + (own ? 0 : nvt_direction_y(index - 1)));
    return round.kind == NVT_TRY_SEEDS ? mv & ~0x30003U : mv;
}

NVT_FN int nvt_partition_sum(const int *by_lane, int shape, int lane)
{
    int span = nvt_shape_span(shape);
    return by_lane[lane] + (span & 1 ? by_lane[lane ^ 1] : 0) + (span & 2 ? by_lane[lane ^ 2] : 0) +
           (span == 3 ? by_lane[lane ^ 3] : 0);
}

/** Weighs the round's vectors for the first @p shapes shapes. */
NVT_FN void nvt_run_search_round(const nvt_launch *launch, const nvt_task *task, nvt_search_warp *warp, int list,
                                 nvt_search_round round, int shapes)
{
    NVT_EACH_LANE (lane) {
        int x = warp->x[lane], y = warp->y[lane];
        nvt_8x8 source, prediction;
        nvt_load_8x8(&source, nvt_luma_at(launch, task->source, x, y), launch->sequence.pitch);
        for (int i = 0; i < round.count; i++) {
            nvt_mv mv = nvt_vector_to_try(launch, task, warp, list, round, lane, i);
            nvt_predict_luma_from(launch, task->lists[list], x, y, mv, &prediction);
            warp->tried[i][lane] = mv;
            warp->distortion[i][lane] =
                round.step == 4 ? nvt_sad_8x8(&source, &prediction) : nvt_satd_8x8(&source, &prediction);
        }
    }
    NVT_EACH_LANE (lane) {
        /* Costs start afresh when the measure of distortion changes. */
        if (round.kind != NVT_TRY_AROUND)
            warp->cost[list][round.shape][lane] = INT32_MAX;
        for (int shape = 1; round.kind == NVT_TRY_SEEDS && shape < shapes; shape++)
            warp->cost[list][shape][lane] = INT32_MAX;
        for (int i = 0; i < round.count; i++) {
            nvt_mv mv = warp->tried[i][lane];
            int rate = nvt_mvd_bits(mv, warp->predictor[list][lane]) * warp->lambda[lane] >> 8;
            NVT_UNROLL
            for (int shape = 0; shape < NVT_SHAPES; shape++) {
                if (shape >= shapes || nvt_shape_span(shape) & ~nvt_shape_span(round.shape))
                    continue;
                int cost = nvt_partition_sum(warp->distortion[i], shape, lane) + rate;
                if (cost < warp->cost[list][shape][lane]) {
                    warp->cost[list][shape][lane] = cost;
                    warp->best[list][shape][lane] = mv;
                }
            }
        }
    }
}

/** Round @p index of a shape; its count is 0 where this effort leaves it out. */
NVT_FN nvt_search_round nvt_search_round_at(int shape, int index, int quarter_rounds)
{
    bool whole = shape == NVT_SHAPE_16X16;
    nvt_search_round round = {NVT_TRY_AROUND, shape, 4, index < 3 ? 4 : index < 5 ? 2 : 1};
    if (index == 0) {
        round.kind = NVT_TRY_SEEDS;
        round.count = whole ? 6 : 0;
    } else if (index == 1) {
        round.count = whole || quarter_rounds > 1 ? 8 : 4;
    } else if (index == 2) {
        round.count = whole || quarter_rounds > 1 ? 4 : 0;
    } else if (index == 3) {
        round.kind = NVT_TRY_AGAIN;
        round.count = whole ? 3 : 1;
    } else if (index > 4 + quarter_rounds) {
        round.count = 0;
    }
    return round;
}

NVT_FN void nvt_search_list(const nvt_launch *launch, const nvt_task *task, nvt_search_warp *warp, int list, int shapes)
{
    int whole = launch->tools.search_rounds, parts = launch->tools.partition_rounds;
    for (int index = whole ? 0 : 3; index < 5 + nvt_max(whole, 1); index++)
        for (int i = 0; i < shapes; i++) {
            /* A shape takes up SATD before any that is larger, whose rounds then count for it too. */
            int shape = index == 3 ? shapes - 1 - i : i;
            nvt_search_round round =
                nvt_search_round_at(shape, index, shape == NVT_SHAPE_16X16 ? nvt_max(whole, 1) : parts);
            if (round.count)
                nvt_run_search_round(launch, task, warp, list, round, shapes);
        }
}

/** Leaves in distortion[shape] the SATD of predicting from both lists' best. */
NVT_FN void nvt_try_both_lists(const nvt_launch *launch, const nvt_task *task, nvt_search_warp *warp, int shapes)
{
    NVT_EACH_LANE (lane) {
        nvt_8x8 source, prediction;
        nvt_load_8x8(&source, nvt_luma_at(launch, task->source, warp->x[lane], warp->y[lane]), launch->sequence.pitch);
        for (int shape = 0; shape < shapes; shape++) {
            nvt_predict_luma(launch, task, warp->x[lane], warp->y[lane],
                             nvt_motion_of(warp->best[0][shape][lane], warp->best[1][shape][lane]), &prediction);
            warp->distortion[shape][lane] = nvt_satd_8x8(&source, &prediction);
        }
    }
}

NVT_FN nvt_block_motion nvt_best_motion(const nvt_task *task, const nvt_search_warp *warp, int shape, int lane,
                                        int *cost)
{
    nvt_mv first = warp->best[0][shape][lane];
    *cost = warp->cost[0][shape][lane];
    if (task->type == NVT_SLICE_P)
        return nvt_motion_of(first, NVT_MV_UNUSED);
    nvt_mv second = warp->best[1][shape][lane];
    int bits = nvt_mvd_bits(first, warp->predictor[0][lane]) + nvt_mvd_bits(second, warp->predictor[1][lane]);
    int both = nvt_partition_sum(warp->distortion[shape], shape, lane) + (bits * warp->lambda[lane] >> 8);
    int forward = *cost, backward = warp->cost[1][shape][lane];
    *cost = nvt_min(nvt_min(forward, backward), both);
    return *cost == both
               ? nvt_motion_of(first, second)
               : nvt_motion_of(*cost == forward ? first : NVT_MV_UNUSED, *cost == forward ? NVT_MV_UNUSED : second);
}

NVT_FN void nvt_store_searched(const nvt_launch *launch, const nvt_task *task, const nvt_search_warp *warp, int mb,
                               int lane, int shapes)
{
    nvt_searched *searched = NVT_WORKSPACE(nvt_searched, searched) + mb;
    int quadrant = lane % 4, inter = INT32_MAX / 256;
    for (int shape = NVT_SHAPES - 1; shape >= 0 && task->type != NVT_SLICE_I; shape--)
        searched->best[shape][quadrant] = nvt_best_motion(task, warp, shape < shapes ? shape : 0, lane, &inter);
    searched->intra_modes[quadrant] = (uint8_t)(warp->intra[lane] & 3);
    NVT_WORKSPACE(uint64_t, motion)[4 * mb + quadrant] = NVT_PENDING;
    if (quadrant > 0)
        return;
    int intra = nvt_partition_sum(warp->intra, NVT_SHAPE_16X16, lane) / 4;
    for (int list = 0; list < 2 && task->lists[list]; list++)
        searched->single[list] = warp->best[list][NVT_SHAPE_16X16][lane];
    searched->still = (uint8_t)nvt_still_quadrants(launch, task, mb);
    searched->wanted_qp = (int16_t)nvt_wanted_qp(launch, task, mb);
    searched->try_intra = intra < NVT_NO_INTRA && intra * 16 < inter * NVT_TRY_INTRA_FACTOR;
    searched->least_qp = (uint8_t)nvt_max(nvt_least_qp(nvt_min(intra, inter)), 0);
    NVT_WORKSPACE(uint64_t, progress)[mb] = NVT_PENDING;
    nvt_row_state fresh = {0, 0};
    if (warp->x[lane] == 0)
        NVT_WORKSPACE(nvt_row_state, rows_state)[warp->y[lane] / 16] = fresh;
    nvt_tickets none = {0, 0, 0};
    if (mb == 0)
        *NVT_AT(nvt_tickets, task->workspace) = none;
}

NVT_FN int nvt_quadrant_blocks(const nvt_launch *launch)
{
    return nvt_divide_up(4 * launch->sequence.columns * launch->sequence.rows, NVT_BLOCK_ITEMS);
}

/** Also readies the workspace for the wavefronts. */
NVT_FN void nvt_search(const nvt_launch *launch, const nvt_task *task, int block, nvt_search_shared *shared)
{
    const nvt_sequence *sequence = &launch->sequence;
    int total = sequence->columns * sequence->rows;
    int shapes = task->type != NVT_SLICE_I && launch->tools.partition_rounds >= 0 ? NVT_SHAPES : 1;
    NVT_EACH_WARP (w, NVT_SEARCH_WARPS) {
        nvt_search_warp *warp = &shared->warps[w];
        int first = (block * NVT_SEARCH_WARPS + w) * NVT_WARP / 4;
        if (first >= total)
            continue;
        NVT_EACH_LANE (lane) {
            int mb = nvt_min(first + lane / 4, total - 1), column = mb % sequence->columns,
                row = mb / sequence->columns;
            int x = 16 * column + lane % 2 * 8, y = 16 * row + lane / 2 % 2 * 8;
            const uint8_t *at = nvt_luma_at(launch, task->source, x, y);
            nvt_8x8 source;
            nvt_load_8x8(&source, at, sequence->pitch);
            warp->x[lane] = (int16_t)x;
            warp->y[lane] = (int16_t)y;
            warp->intra[lane] =
                launch->tools.intra ? nvt_best_intra_guess(&source, at, sequence->pitch, x > 0, y > 0) : NVT_NO_INTRA;
            warp->lambda[lane] = nvt_satd_lambda(nvt_wanted_qp(launch, task, mb)) * NVT_SEARCH_LAMBDA_FACTOR >> 4;
            for (int list = 0; list < 2 && task->lists[list]; list++) {
                warp->best[list][NVT_SHAPE_16X16][lane] = 0;
                warp->predictor[list][lane] = nvt_mv_median(nvt_lookahead_mv(launch, task, list, column - 1, row),
                                                            nvt_lookahead_mv(launch, task, list, column, row - 1),
                                                            nvt_lookahead_mv(launch, task, list, column + 1, row - 1));
            }
        }
        for (int list = 0; list < 2 && task->lists[list]; list++)
            nvt_search_list(launch, task, warp, list, shapes);
        if (task->type == NVT_SLICE_B)
            nvt_try_both_lists(launch, task, warp, shapes);
        NVT_EACH_LANE (lane)
            if (first + lane / 4 < total)
                nvt_store_searched(launch, task, warp, first + lane / 4, lane, shapes);
    }
}

#endif
