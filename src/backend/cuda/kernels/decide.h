/** @file
 *  Chooses each macroblock's motion and QP. Skips and vector differences depend on the neighbours' choices, so this is
 *  a wavefront: a warp takes a row of a tile, and weighs eight candidates at a time, a lane to each quadrant. Outside
 *  its tile it takes the search's word for what the neighbours will choose. */
#ifndef NVT_BACKEND_CUDA_KERNELS_DECIDE_H
#define NVT_BACKEND_CUDA_KERNELS_DECIDE_H

#include "inter.h"
#include "transform.h"
#include "vectors.h"

enum {
    NVT_CANDIDATES = 8,
    /* Of the last round: the inferred motion, the leaders, the three smaller shapes, and intra. */
    NVT_LEADERS = 3,
    NVT_CANDIDATE_INTRA = 7,
    NVT_COST_NEVER = 1 << 28,
};

typedef struct nvt_decide_shared {
    nvt_searched searched;
    nvt_block_motion around[NVT_NEIGHBOURS];
    nvt_block_motion candidates[NVT_CANDIDATES][4];
    nvt_block_motion inferred[4];
    /* The best 16x16 motions so far, by round: in a B picture one for each list and for both, else the three best. */
    nvt_block_motion leaders[2][NVT_LEADERS];
    int leader_cost[2][NVT_LEADERS];
    nvt_mv predictor[2];
    int skipped[2]; /* the left and the upper neighbour */
    int qp;
    /* By lane. */
    int bare[NVT_WARP];  /* the cost with no residual; in a round of SATD, the only one */
    int coded[NVT_WARP]; /* the cost with the levels that pay */
    int chroma_dc[2][NVT_WARP];
    /* By candidate. */
    int total[NVT_CANDIDATES]; /* twice the cost, plus 1 with a residual */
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

/** The left neighbours within the tile are there from the step before. */
NVT_FN void nvt_fetch_neighbour(const nvt_launch *launch, const nvt_task *task, nvt_decide_shared *shared,
                                nvt_tile_row tile, int column, int neighbour)
{
    int x = column + nvt_neighbour_dx(neighbour), y = tile.row + nvt_neighbour_dy(neighbour);
    int mb = y * launch->sequence.columns + x, quadrant = nvt_neighbour_quadrant(neighbour);
    if (x < 0 || y < 0 || x >= launch->sequence.columns) {
        shared->around[neighbour] = nvt_motion_of(NVT_MV_OUTSIDE, NVT_MV_OUTSIDE);
    } else if (x < tile.first || x > tile.last || y < tile.top) {
        shared->around[neighbour] = NVT_WORKSPACE(nvt_searched, searched)[mb].best[NVT_SHAPE_16X16][quadrant];
    } else if (y < tile.row) {
        uint64_t word = nvt_await(NVT_WORKSPACE(uint64_t, motion) + 4 * mb + quadrant, 0,
                                  &NVT_AT(nvt_tickets, task->workspace)->stalled);
        shared->around[neighbour] = nvt_motion_of((uint32_t)word, (uint32_t)(word >> 32));
    }
}

/** Each change of QP costs bits, so a small one is not made. */
NVT_FN int nvt_choose_qp(const nvt_launch *launch, const nvt_task *task, const nvt_searched *searched, int before)
{
    bool keep = before >= 0 && nvt_abs(searched->wanted_qp - before * NVT_QP_UNIT) <= TUNE(18) &&
                (launch->sequence.aq_strength || launch->sequence.propagation_strength);
    int qp = keep ? before : (searched->wanted_qp + NVT_QP_UNIT / 2) >> 4;
    return nvt_max(nvt_clamp(qp, task->min_qp, task->max_qp), searched->least_qp);
}

NVT_FN void nvt_start_macroblock(const nvt_launch *launch, const nvt_task *task, nvt_decide_shared *shared,
                                 nvt_tile_row tile, int column)
{
    int mb = tile.row * launch->sequence.columns + column;
    const nvt_searched *searched = NVT_WORKSPACE(nvt_searched, searched) + mb;
    NVT_EACH_LANE (lane) {
        if (lane < (int)sizeof *searched / 8)
            ((nvt_long_word *)&shared->searched)[lane] = ((const nvt_long_word *)searched)[lane];
        if (lane == 0)
            shared->qp = nvt_choose_qp(launch, task, searched, column > tile.first ? shared->qp : -1);
        if (task->type == NVT_SLICE_I)
            continue;
        if (lane < NVT_NEIGHBOURS)
            nvt_fetch_neighbour(launch, task, shared, tile, column, lane);
        if (lane == 0 && column == tile.first)
            shared->skipped[0] = 1;
        if (lane == 0)
            shared->skipped[1] = tile.row == tile.top
                                     ? shared->skipped[0]
                                     : (int)nvt_await(NVT_WORKSPACE(uint64_t, skipped) + mb - launch->sequence.columns,
                                                      0, &NVT_AT(nvt_tickets, task->workspace)->stalled);
    }
    if (task->type == NVT_SLICE_I)
        return;
    NVT_EACH_LANE (lane) {
        if (lane >= 4)
            continue;
        shared->inferred[lane] =
            nvt_inferred_motion(shared->around, task->type, nvt_still_quadrants(launch, task, mb) >> lane & 1);
        nvt_mv predictor = nvt_predict_16x16(shared->around, lane % 2);
        if (lane < 2)
            shared->predictor[lane] = predictor;
        if (lane == NVT_LEADERS)
            continue;
        const nvt_mv *single = shared->searched.single;
        shared->leader_cost[0][lane] = NVT_COST_NEVER;
        shared->leaders[0][lane] =
            task->type == NVT_SLICE_P
                ? nvt_motion_of(lane == 2 ? predictor : single[0], NVT_MV_UNUSED)
                : nvt_motion_of(lane == 1 ? NVT_MV_UNUSED : single[0], lane ? single[1] : NVT_MV_UNUSED);
    }
}

/** The first round mixes searched and predicted vectors; the others move the best so far by a quarter sample. */
NVT_FN nvt_block_motion nvt_motion_to_try(const nvt_launch *launch, const nvt_task *task,
                                          const nvt_decide_shared *shared, int round, int index)
{
    const nvt_mv *single = shared->searched.single;
    if (round == 0 && task->type == NVT_SLICE_P) {
        nvt_mv mv = index < 2    ? (index ? shared->predictor[0] : single[0])
                    : index == 2 ? 0
                                 : shared->around[index - 2].mv[0];
        return nvt_motion_of(nvt_mv_used(mv) ? mv : 0, NVT_MV_UNUSED);
    }
    if (round == 0) {
        nvt_mv first = index & 1 ? shared->predictor[0] : single[0];
        nvt_mv second = index & (index < 4 ? 1 : 2) ? shared->predictor[1] : single[1];
        return nvt_motion_of(index / 2 == 1 ? NVT_MV_UNUSED : first, index / 2 == 0 ? NVT_MV_UNUSED : second);
    }
    const int *cost = shared->leader_cost[round % 2];
    int best = cost[2] < nvt_min(cost[0], cost[1]) ? 2 : cost[1] < cost[0];
    nvt_block_motion motion = shared->leaders[round % 2][best];
    int lists = nvt_lists_of(motion), direction = lists == 2 ? index % 4 : index;
    bool second = lists == 2 ? index >= 4 : lists;
    nvt_mv moved = nvt_mv_moved(&launch->sequence, second ? motion.mv[1] : motion.mv[0], nvt_direction_x(direction),
                                nvt_direction_y(direction));
    return nvt_motion_of(second ? motion.mv[0] : moved, second ? moved : motion.mv[1]);
}

/** Candidates that are level in cost, as equal ones are, count once. */
NVT_FN void nvt_update_leader(const nvt_task *task, nvt_decide_shared *shared, int round, int leader)
{
    int floor = -1, least = NVT_COST_NEVER;
    nvt_block_motion best = shared->leaders[round % 2][leader];
    for (int rank = task->type == NVT_SLICE_P ? 0 : leader; rank <= leader; rank++, floor = least) {
        least = NVT_COST_NEVER;
        NVT_UNROLL
        for (int i = 0; i < NVT_CANDIDATES + NVT_LEADERS; i++) {
            bool fresh = i < NVT_CANDIDATES;
            nvt_block_motion motion = fresh ? shared->candidates[i][0] : shared->leaders[round % 2][i - NVT_CANDIDATES];
            int cost = fresh ? shared->total[i] : shared->leader_cost[round % 2][i - NVT_CANDIDATES];
            if (cost > floor && cost < least && (task->type == NVT_SLICE_P || nvt_lists_of(motion) == leader)) {
                least = cost;
                best = motion;
            }
        }
    }
    shared->leaders[(round + 1) % 2][leader] = best;
    shared->leader_cost[(round + 1) % 2][leader] = least;
}

NVT_FN void nvt_run_satd_round(const nvt_launch *launch, const nvt_task *task, nvt_decide_shared *shared, int column,
                               int row, int round)
{
    NVT_EACH_LANE (lane) {
        int x = 16 * column + lane % 2 * 8, y = 16 * row + lane / 2 % 2 * 8;
        nvt_block_motion motion = nvt_motion_to_try(launch, task, shared, round, lane / 4);
        nvt_8x8 source, prediction;
        nvt_load_8x8(&source, nvt_luma_at(launch, task->source, x, y), launch->sequence.pitch);
        nvt_predict_luma(launch, task, x, y, motion, &prediction);
        nvt_mv mv = lane % 2 ? motion.mv[1] : motion.mv[0];
        int bits = lane % 4 < 2 && mv != NVT_MV_UNUSED ? nvt_mvd_bits(mv, shared->predictor[lane % 2]) : 0;
        shared->candidates[lane / 4][lane % 4] = motion;
        shared->bare[lane] =
            nvt_satd_8x8(&source, &prediction) + (bits * nvt_satd_lambda(shared->searched.wanted_qp) * TUNE(19) >> 12);
    }
    NVT_EACH_LANE (i)
        if (i < NVT_CANDIDATES)
            shared->total[i] =
                shared->bare[4 * i] + shared->bare[4 * i + 1] + shared->bare[4 * i + 2] + shared->bare[4 * i + 3];
    NVT_EACH_LANE (leader)
        if (leader < NVT_LEADERS)
            nvt_update_leader(task, shared, round, leader);
}

/** The quadrant's share of the bits of a macroblock's type and vectors. */
NVT_FN int nvt_motion_bits(const nvt_launch *launch, const nvt_task *task, const nvt_decide_shared *shared,
                           const nvt_block_motion *own, int quadrant)
{
    int shape = nvt_shape_of(own), lists = nvt_lists_of(own[quadrant]);
    if (quadrant & nvt_shape_span(shape))
        return 0;
    int bits = shape == NVT_SHAPE_16X16 ? TUNE(20) : shape == NVT_SHAPE_8X8 ? TUNE(22) : TUNE(21);
    if (task->type == NVT_SLICE_B) {
        bits = shape == NVT_SHAPE_16X16 ? TUNE(23) : shape == NVT_SHAPE_8X8 ? TUNE(25) : TUNE(24);
        if (shape == NVT_SHAPE_8X8 && nvt_motion_equal(own[quadrant], shared->inferred[quadrant]))
            return bits - NVT_BIT;
        bits += lists == 2 ? TUNE(26) : 0;
    }
    for (int list = 0; list < 2; list++)
        if (lists != 1 - list)
            bits += nvt_mvd_bits(own[quadrant].mv[list], nvt_predict_mv(shared->around, own, list, shape, quadrant)) *
                        TUNE(27) >>
                    4;
    return bits;
}

NVT_FN void nvt_weigh_quadrant(const nvt_launch *launch, const nvt_task *task, nvt_decide_shared *shared, int x, int y,
                               int lane)
{
    const nvt_sequence *sequence = &launch->sequence;
    int candidate = lane / 4, quadrant = lane % 4, bits = 0;
    const uint8_t *at = nvt_luma_at(launch, task->source, x, y);
    nvt_block_motion motion = shared->candidates[candidate][quadrant];
    nvt_prices prices = nvt_prices_for(launch, shared->qp, shared->searched.wanted_qp, false);
    nvt_8x8 source, prediction;
    nvt_chroma source_chroma, chroma;
    nvt_load_8x8(&source, at, sequence->pitch);
    nvt_load_chroma(&source_chroma, nvt_chroma_at(launch, task->source, x, y), sequence->pitch);
    if (candidate != NVT_CANDIDATE_INTRA) {
        nvt_predict_luma(launch, task, x, y, motion, &prediction);
        nvt_predict_chroma(launch, task, x, y, motion, &chroma);
        bits = candidate ? nvt_motion_bits(launch, task, shared, shared->candidates[candidate], quadrant) : 0;
    } else if (shared->searched.try_intra) {
        nvt_guess_intra(&prediction, at, sequence->pitch, shared->searched.intra_modes[quadrant], x > 0, y > 0);
        /* The row above the macroblock, or failing that its own first. */
        nvt_load_chroma(&chroma, nvt_chroma_at(launch, task->source, x, nvt_max((y & ~15) - 2, 0)), 0);
    } else {
        prediction = source;
        chroma = source_chroma;
    }
    nvt_quantized luma = nvt_quantize_8x8(&source, &prediction, shared->qp, &prices, NULL);
    if (sequence->tools.decide_transform)
        luma.cost = nvt_min(luma.cost, luma.all_zero - nvt_gain_as_4x4(&source, &prediction, shared->qp, &prices));
    int bare = luma.all_zero, coded = luma.cost;
    NVT_UNROLL
    for (int plane = 0; plane < 2; plane++) {
        int c[16];
        nvt_transform_4x4(c, source_chroma.words + 4 * plane, chroma.words + 4 * plane, 1);
        nvt_quantized ac = nvt_quantize_4x4(c, 1, nvt_chroma_qp(sequence, shared->qp, plane), &prices, NULL);
        shared->chroma_dc[plane][lane] = c[0];
        bare += ac.all_zero * TUNE(28) >> 4;
        coded += ac.cost * TUNE(28) >> 4;
    }
    shared->bare[lane] = bare + bits * prices.lambda / NVT_BIT;
    shared->coded[lane] = coded + bits * prices.lambda / NVT_BIT;
}

NVT_FN int nvt_weigh_candidate(const nvt_launch *launch, const nvt_task *task, const nvt_decide_shared *shared,
                               int candidate)
{
    nvt_prices prices = nvt_prices_for(launch, shared->qp, shared->searched.wanted_qp, false);
    int bare = 0, coded = 0, levels[4];
    NVT_UNROLL
    for (int lane = 4 * candidate; lane < 4 * candidate + 4; lane++) {
        bare += shared->bare[lane];
        coded += shared->coded[lane];
    }
    NVT_UNROLL
    for (int plane = 0; plane < 2; plane++) {
        nvt_quantized dc = nvt_quantize_chroma_dc(shared->chroma_dc[plane] + 4 * candidate,
                                                  nvt_chroma_qp(&launch->sequence, shared->qp, plane), &prices, levels);
        bare += dc.all_zero * TUNE(28) >> 4;
        coded += dc.cost * TUNE(28) >> 4;
    }
    /* What not being skipped costs, beyond being skipped, follows the neighbours as the flag's context does. */
    int unskipped = TUNE(29) + TUNE(30) * (shared->skipped[0] + shared->skipped[1]);
    int type = candidate == NVT_CANDIDATE_INTRA ? TUNE(31)
               : candidate                      ? 0
               : task->type == NVT_SLICE_P      ? TUNE(20) + 20
                                                : TUNE(32);
    if (candidate > 0)
        bare += (unskipped + type + TUNE(33)) * prices.lambda / NVT_BIT;
    coded += (unskipped + type + TUNE(34)) * prices.lambda / NVT_BIT;
    if (candidate == NVT_CANDIDATE_INTRA)
        return shared->searched.try_intra ? 2 * (nvt_min(bare, coded) / 64 * TUNE(35)) + 1 : INT32_MAX;
    return nvt_min(2 * bare, 2 * coded + 1);
}

NVT_FN void nvt_run_rate_distortion_round(const nvt_launch *launch, const nvt_task *task, nvt_decide_shared *shared,
                                          int column, int row)
{
    NVT_EACH_LANE (lane) {
        int candidate = lane / 4, quadrant = lane % 4;
        shared->candidates[candidate][quadrant] =
            candidate == 0             ? shared->inferred[quadrant]
            : candidate <= NVT_LEADERS ? shared->leaders[launch->sequence.tools.decision_rounds % 2][candidate - 1]
            : candidate == NVT_CANDIDATE_INTRA ? nvt_motion_of(NVT_MV_UNUSED, NVT_MV_UNUSED)
                                               : shared->searched.best[candidate - NVT_LEADERS][quadrant];
    }
    NVT_EACH_LANE (lane)
        nvt_weigh_quadrant(launch, task, shared, 16 * column + lane % 2 * 8, 16 * row + lane / 2 % 2 * 8, lane);
    NVT_EACH_LANE (candidate)
        if (candidate < NVT_CANDIDATES)
            shared->total[candidate] = nvt_weigh_candidate(launch, task, shared, candidate);
}

/** Which kind of intra, or which inter type, is settled later. */
NVT_FN void nvt_publish_choice(const nvt_launch *launch, const nvt_task *task, nvt_decide_shared *shared, int mb,
                               int row, int quadrant)
{
    int best = task->type == NVT_SLICE_I ? NVT_CANDIDATE_INTRA : 0;
    for (int i = 1; i < NVT_CANDIDATES && task->type != NVT_SLICE_I; i++)
        best = shared->total[i] < shared->total[best] ? i : best;
    bool intra = best == NVT_CANDIDATE_INTRA, bare = !intra && !(shared->total[best] & 1);
    nvt_block_motion motion = intra ? nvt_motion_of(NVT_MV_UNUSED, NVT_MV_UNUSED) : shared->candidates[best][quadrant];
    nvt_publish(NVT_WORKSPACE(uint64_t, motion) + 4 * mb + quadrant, nvt_motion_word(motion));
    if (quadrant % 2)
        shared->around[NVT_LEFT + quadrant / 2] = motion;
    if (quadrant > 0)
        return;
    shared->skipped[0] = best == 0 && bare;
    nvt_publish(NVT_WORKSPACE(uint64_t, skipped) + mb, (uint64_t)shared->skipped[0]);
    nvt_macroblock *macroblock = NVT_WORKSPACE(nvt_macroblock, macroblocks) + mb;
    macroblock->type = intra ? NVT_MB_I4X4 : NVT_SHAPE_16X16;
    macroblock->qp = (uint8_t)shared->qp;
    macroblock->wanted_qp = shared->searched.wanted_qp;
    macroblock->no_residual = bare;
    if (intra)
        nvt_atomic_or(&NVT_WORKSPACE(nvt_row_state, rows_state)[row].has_intra, 1);
}

NVT_FN int nvt_decide_blocks(const nvt_launch *launch)
{
    const nvt_sequence *sequence = &launch->sequence;
    int tile_rows = sequence->tools.tile_rows[launch->slice_type];
    return nvt_divide_up(sequence->columns, sequence->tools.tile_columns[launch->slice_type]) *
           nvt_divide_up(sequence->rows, tile_rows) * tile_rows;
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
    int width = sequence->tools.tile_columns[launch->slice_type],
        height = sequence->tools.tile_rows[launch->slice_type];
    int across = nvt_divide_up(sequence->columns, width), tiles = across * nvt_divide_up(sequence->rows, height);
    int unit = (int)shared->ticket / launch->count, top = unit % tiles / across * height, first = unit % across * width;
    nvt_tile_row tile = {top + unit / tiles, top, first, nvt_min(first + width, sequence->columns) - 1};
    for (int column = tile.first; column <= tile.last && tile.row < sequence->rows; column++) {
        nvt_start_macroblock(launch, task, shared, tile, column);
        for (int round = 0; round < sequence->tools.decision_rounds && task->type != NVT_SLICE_I; round++)
            nvt_run_satd_round(launch, task, shared, column, tile.row, round);
        if (task->type != NVT_SLICE_I)
            nvt_run_rate_distortion_round(launch, task, shared, column, tile.row);
        NVT_EACH_LANE (quadrant)
            if (quadrant < 4)
                nvt_publish_choice(launch, task, shared, tile.row * sequence->columns + column, tile.row, quadrant);
    }
}

#endif
