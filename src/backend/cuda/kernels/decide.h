/** @file
 *  Chooses each macroblock's motion and QP. Skips and vector differences depend on the neighbours' choices, so this is
 *  a wavefront: a warp takes a row of a tile, and weighs eight candidates at a time, a lane to each quadrant. Outside
 *  its tile it takes the search's word for what the neighbours will choose. Only luma is weighed. */
#ifndef NVT_BACKEND_CUDA_KERNELS_DECIDE_H
#define NVT_BACKEND_CUDA_KERNELS_DECIDE_H

#include "candidates.h"
#include "inter.h"
#include "residual_cost.h"

typedef struct nvt_decide_shared {
    nvt_choices choices;
    nvt_cost_model model;
    nvt_residual_cost costs[NVT_WARP];
    /* Inverted, so that the greatest wins: cost << 7 | candidate << 1 | whether it has a residual. */
    uint32_t best, best_whole; /* of all candidates, and of those that are one partition */
    int skipped[2];            /* the left and the upper neighbour */
    int qp;
    uint32_t ticket;
} nvt_decide_shared;

typedef struct nvt_tile_row {
    int row;
    int top;         /* the tile's first row */
    int first, last; /* columns */
} nvt_tile_row;

NVT_FN uint64_t nvt_motion_word(nvt_block_motion motion)
{
    return motion.mv[0] | (uint64_t)motion.mv[1] << 32;
}

/** Item 6 is whether the upper neighbour is skipped. The left neighbours within the tile are there from the step
 *  before. */
NVT_FN void nvt_fetch_neighbour(const nvt_launch *launch, const nvt_task *task, nvt_decide_shared *shared,
                                nvt_tile_row tile, int column, int item)
{
    int neighbour = item < NVT_NEIGHBOURS ? item : NVT_ABOVE, quadrant = nvt_neighbour_quadrant(neighbour);
    int x = column + nvt_neighbour_dx(neighbour), y = tile.row + nvt_neighbour_dy(neighbour);
    int mb = y * launch->sequence.columns + x;
    bool guessed = x < tile.first || x > tile.last || y < tile.top;
    if (!guessed && y == tile.row)
        return;
    const void *from = guessed
                           ? (const void *)&NVT_WORKSPACE(nvt_searched, searched)[mb].best[NVT_SHAPE_16X16][quadrant]
                       : item < NVT_NEIGHBOURS ? NVT_WORKSPACE(uint64_t, motion) + 4 * mb + quadrant
                                               : NVT_WORKSPACE(uint64_t, progress) + mb;
    uint64_t word = x < 0 || y < 0 || x >= launch->sequence.columns
                        ? nvt_motion_word(nvt_motion_of(NVT_MV_OUTSIDE, NVT_MV_OUTSIDE))
                        : nvt_await((const uint64_t *)from, 0, &NVT_AT(nvt_tickets, task->workspace)->stalled);
    if (item < NVT_NEIGHBOURS) {
        shared->choices.around[neighbour] = nvt_motion_of((uint32_t)word, (uint32_t)(word >> 32));
        return;
    }
    shared->skipped[0] = column == tile.first || shared->skipped[0];
    shared->skipped[1] = guessed ? shared->skipped[0] : (int)word;
}

/** Each change of QP costs bits, so a small one is not made. */
NVT_FN int nvt_choose_qp(const nvt_launch *launch, const nvt_task *task, const nvt_searched *searched, int before)
{
    bool keep = before >= 0 && nvt_abs(searched->wanted_qp - before * NVT_QP_UNIT) <= NVT_QP_TOLERANCE &&
                (launch->sequence.aq_strength || launch->sequence.propagation_strength);
    int qp = keep ? before : (searched->wanted_qp + NVT_QP_UNIT / 2) >> 4;
    return nvt_max(nvt_clamp(qp, task->min_qp, task->max_qp), searched->least_qp);
}

NVT_FN void nvt_start_macroblock(const nvt_launch *launch, const nvt_task *task, nvt_decide_shared *shared,
                                 nvt_tile_row tile, int column)
{
    const nvt_searched *searched = NVT_WORKSPACE(nvt_searched, searched) + tile.row * launch->sequence.columns + column;
    nvt_choices *choices = &shared->choices;
    NVT_EACH_LANE (lane) {
        int index = lane % (int)(sizeof *searched / 8);
        uint64_t word = ((const nvt_long_word *)searched)[index];
        if (lane <= NVT_NEIGHBOURS && task->type != NVT_SLICE_I)
            nvt_fetch_neighbour(launch, task, shared, tile, column, lane);
        if (lane == index)
            ((nvt_long_word *)&choices->searched)[lane] = word;
    }
    NVT_EACH_LANE (lane) {
        if (lane < 2 && task->type != NVT_SLICE_I)
            choices->predictor[lane] = nvt_predict_16x16(choices->around, lane);
        if (lane > 0)
            continue;
        shared->qp = nvt_choose_qp(launch, task, &choices->searched, column > tile.first ? shared->qp : -1);
        shared->model = nvt_cost_model_for(shared->qp, choices->searched.wanted_qp);
        shared->best = shared->best_whole = 0;
    }
}

NVT_FN int nvt_candidate_of(uint32_t key)
{
    return (int)(~key >> 1 & 63);
}

NVT_FN nvt_block_motion nvt_candidate(const nvt_launch *launch, const nvt_task *task, const nvt_decide_shared *shared,
                                      int kind, int index, int quadrant)
{
    const nvt_choices *choices = &shared->choices;
    if (kind == NVT_ROUND_PREDICTED)
        return nvt_predicted_candidate(choices, index);
    if (kind == NVT_ROUND_WHOLE)
        return nvt_moved_candidate(&launch->sequence, choices->candidates[nvt_candidate_of(shared->best_whole)][0],
                                   index);
    if (kind == NVT_ROUND_PARTITIONS)
        return nvt_cheaper_candidate(choices, choices->candidates[nvt_candidate_of(shared->best)], index, quadrant);
    if (index == NVT_CANDIDATE_INFERRED)
        return nvt_inferred_motion(choices->around, task->type, choices->searched.still >> quadrant & 1);
    if (index == NVT_CANDIDATE_INTRA)
        return nvt_motion_of(NVT_MV_UNUSED, NVT_MV_UNUSED);
    return nvt_searched_candidate(choices, task->type, launch->tools.partition_rounds >= 0, index, quadrant);
}

NVT_FN nvt_residual_cost nvt_weigh_quadrant(const nvt_launch *launch, const nvt_task *task,
                                            const nvt_decide_shared *shared, int x, int y, int candidate, int quadrant)
{
    const nvt_choices *choices = &shared->choices;
    const uint8_t *at = nvt_luma_at(launch, task->source, x, y);
    nvt_8x8 source, prediction;
    int bits = 0;
    nvt_load_8x8(&source, at, launch->sequence.pitch);
    if (candidate != NVT_CANDIDATE_INTRA) {
        if (candidate != NVT_CANDIDATE_INFERRED)
            bits = nvt_motion_bits(task->type, choices, choices->candidates[candidate], quadrant);
        nvt_predict_luma(launch, task, x, y, choices->candidates[candidate][quadrant], &prediction);
    } else if (choices->searched.try_intra) {
        nvt_guess_intra(&prediction, at, launch->sequence.pitch, choices->searched.intra_modes[quadrant], x > 0, y > 0);
    } else {
        prediction = source;
    }
    nvt_residual_cost cost = nvt_estimate_residual(&source, &prediction, &shared->model);
    cost.bare += bits * shared->model.lambda / NVT_BIT;
    cost.coded += bits * shared->model.lambda / NVT_BIT;
    return cost;
}

/** Intra macroblocks that touch must be coded one after another. A grid of lines on which intra has to win by far keeps
 *  those runs short. */
NVT_FN int nvt_intra_handicap(const nvt_launch *launch, const nvt_task *task, int column, int row)
{
    int span = launch->tools.intra_span;
    return (column + 1) % span && (row + 1) % span ? (task->type == NVT_SLICE_P ? 64 : NVT_B_INTRA_HANDICAP)
                                                   : launch->tools.intra_handicap;
}

NVT_FN void nvt_rank_candidate(const nvt_launch *launch, const nvt_task *task, nvt_decide_shared *shared, int column,
                               int row, int candidate)
{
    const nvt_residual_cost *costs = shared->costs + candidate % NVT_CANDIDATES * 4;
    int bare = costs[0].bare + costs[1].bare + costs[2].bare + costs[3].bare, lambda = shared->model.lambda;
    int coded = costs[0].coded + costs[1].coded + costs[2].coded + costs[3].coded;
    /* What not being skipped costs, beyond being skipped, follows the neighbours as the flag's context does. */
    int bits = NVT_BITS_UNSKIPPED + NVT_BITS_SKIPPED_NEIGHBOUR * (shared->skipped[0] + shared->skipped[1]);
    if (candidate == NVT_CANDIDATE_INFERRED)
        bits += task->type == NVT_SLICE_P ? NVT_BITS_P_16X16 + 20 : NVT_BITS_DIRECT;
    else
        bare += (bits + NVT_BITS_NO_RESIDUAL) * lambda / NVT_BIT;
    coded += (bits + NVT_BITS_RESIDUAL) * lambda / NVT_BIT;
    if (candidate == NVT_CANDIDATE_INTRA) {
        if (!shared->choices.searched.try_intra)
            return;
        bare = coded = (nvt_min(bare, coded) + NVT_BITS_INTRA * lambda / NVT_BIT) / 64 *
                       nvt_intra_handicap(launch, task, column, row);
    }
    uint32_t key = ~((uint32_t)nvt_clamp(nvt_min(bare, coded), 0, (1 << 25) - 2) << 7 |
                     (uint32_t)(candidate << 1 | (coded < bare)));
    nvt_atomic_max(&shared->best, key);
    if (candidate != NVT_CANDIDATE_INTRA && candidate != NVT_CANDIDATE_INFERRED &&
        nvt_shape_of(shared->choices.candidates[candidate]) == NVT_SHAPE_16X16)
        nvt_atomic_max(&shared->best_whole, key);
}

/** The kind of the round after one of kind @p last, or -1 if none is worth its time. */
NVT_FN int nvt_next_round(const nvt_launch *launch, const nvt_task *task, const nvt_decide_shared *shared, int round,
                          int last)
{
    int best = nvt_candidate_of(shared->best);
    bool skipped = best == NVT_CANDIDATE_INFERRED && shared->best & 1, gained = best / NVT_CANDIDATES == round;
    if (round + 1 >= launch->tools.decision_rounds ||
        (skipped && (int)(~shared->best >> 7) < shared->model.lambda * launch->tools.sure_skip))
        return -1;
    if (best != NVT_CANDIDATE_INFERRED && gained && nvt_shape_of(shared->choices.candidates[best]) != NVT_SHAPE_16X16)
        return NVT_ROUND_PARTITIONS;
    if (last == NVT_ROUND_SEARCHED && task->type == NVT_SLICE_B)
        return NVT_ROUND_PREDICTED;
    return last != NVT_ROUND_WHOLE || gained ? NVT_ROUND_WHOLE : -1;
}

NVT_FN void nvt_choose_motion(const nvt_launch *launch, const nvt_task *task, nvt_decide_shared *shared, int column,
                              int row)
{
    for (int round = 0, kind = NVT_ROUND_SEARCHED; kind >= 0;
         kind = nvt_next_round(launch, task, shared, round++, kind)) {
        int first = round * NVT_CANDIDATES;
        NVT_EACH_LANE (lane)
            shared->choices.candidates[first + lane / 4][lane % 4] =
                nvt_candidate(launch, task, shared, kind, lane / 4, lane % 4);
        NVT_EACH_LANE (lane)
            shared->costs[lane] = nvt_weigh_quadrant(launch, task, shared, 16 * column + lane % 2 * 8,
                                                     16 * row + lane / 2 % 2 * 8, first + lane / 4, lane % 4);
        NVT_EACH_LANE (index)
            if (index < NVT_CANDIDATES)
                nvt_rank_candidate(launch, task, shared, column, row, first + index);
    }
}

/** Which kind of intra, or which inter type, is settled later. */
NVT_FN void nvt_publish_choice(const nvt_launch *launch, const nvt_task *task, nvt_decide_shared *shared, int mb,
                               int row, int quadrant)
{
    int best = task->type == NVT_SLICE_I ? NVT_CANDIDATE_INTRA : nvt_candidate_of(shared->best);
    bool intra = best == NVT_CANDIDATE_INTRA, bare = !intra && shared->best & 1;
    nvt_block_motion motion =
        intra ? nvt_motion_of(NVT_MV_UNUSED, NVT_MV_UNUSED) : shared->choices.candidates[best][quadrant];
    nvt_publish(NVT_WORKSPACE(uint64_t, motion) + 4 * mb + quadrant, nvt_motion_word(motion));
    if (quadrant % 2)
        shared->choices.around[NVT_LEFT + quadrant / 2] = motion;
    if (quadrant > 0)
        return;
    shared->skipped[0] = best == NVT_CANDIDATE_INFERRED && bare;
    nvt_publish(NVT_WORKSPACE(uint64_t, progress) + mb, (uint64_t)shared->skipped[0]);
    nvt_macroblock *macroblock = NVT_WORKSPACE(nvt_macroblock, macroblocks) + mb;
    macroblock->type = intra ? NVT_MB_I4X4 : NVT_SHAPE_16X16;
    macroblock->qp = (uint8_t)shared->qp;
    macroblock->wanted_qp = shared->choices.searched.wanted_qp;
    macroblock->no_residual = bare;
    if (intra)
        nvt_atomic_or(&NVT_WORKSPACE(nvt_row_state, rows_state)[row].has_intra, 1);
}

NVT_FN int nvt_decide_blocks(const nvt_launch *launch)
{
    const nvt_sequence *sequence = &launch->sequence;
    int tile_rows = launch->tools.tile_rows;
    return nvt_divide_up(sequence->columns, launch->tools.tile_columns) * nvt_divide_up(sequence->rows, tile_rows) *
           tile_rows;
}

/** The work goes by ticket, not by the block's place in the grid: every tile's first row, then every second one. */
NVT_FN void nvt_decide(const nvt_launch *launch, const nvt_task *task, int block, nvt_decide_shared *shared)
{
    const nvt_sequence *sequence = &launch->sequence;
    const nvt_task *tasks = launch->tasks;
    (void)block;
    NVT_EACH_LANE (lane)
        if (lane == 0)
            shared->ticket = nvt_atomic_add(&NVT_AT(nvt_tickets, tasks->workspace)->decide, 1);
    task = tasks + shared->ticket % (uint32_t)launch->count;
    int width = launch->tools.tile_columns, height = launch->tools.tile_rows;
    int across = nvt_divide_up(sequence->columns, width), tiles = across * nvt_divide_up(sequence->rows, height);
    int unit = (int)shared->ticket / launch->count, top = unit % tiles / across * height, first = unit % across * width;
    nvt_tile_row tile = {top + unit / tiles, top, first, nvt_min(first + width, sequence->columns) - 1};
    for (int column = tile.first; column <= tile.last && tile.row < sequence->rows; column++) {
        nvt_start_macroblock(launch, task, shared, tile, column);
        if (task->type != NVT_SLICE_I)
            nvt_choose_motion(launch, task, shared, column, tile.row);
        NVT_EACH_LANE (quadrant)
            if (quadrant < 4)
                nvt_publish_choice(launch, task, shared, tile.row * sequence->columns + column, tile.row, quadrant);
    }
}

#endif
