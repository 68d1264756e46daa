/** @file
 *  Derives what the stream says of each macroblock from the finished motion and levels: its type, its vector
 *  differences and its change of QP. So no guess made in a tile can reach the stream. */
#ifndef NVT_BACKEND_CUDA_KERNELS_SYNTAX_H
#define NVT_BACKEND_CUDA_KERNELS_SYNTAX_H

#include "vectors.h"

typedef struct nvt_syntax_shared {
    int8_t sent_qp[NVT_MAX_MB_COLUMNS]; /* -1 for none */
    int qp_before;                      /* in force where the row starts */
} nvt_syntax_shared;

NVT_FN bool nvt_sends_qp(const nvt_macroblock *macroblock)
{
    return macroblock->cbp || macroblock->type == NVT_MB_I16X16;
}

NVT_FN bool nvt_is_still(nvt_block_motion motion)
{
    nvt_mv mv = motion.mv[0] != NVT_MV_UNUSED ? motion.mv[0] : motion.mv[1];
    return nvt_abs(nvt_mv_x(mv)) <= 1 && nvt_abs(nvt_mv_y(mv)) <= 1;
}

NVT_FN void nvt_derive_motion_syntax(const nvt_launch *launch, const nvt_task *task, int column, int row)
{
    int columns = launch->sequence.columns, mb = row * columns + column, still = 0, inferred = 0;
    nvt_macroblock *macroblock = NVT_WORKSPACE(nvt_macroblock, macroblocks) + mb;
    const nvt_block_motion *own = NVT_WORKSPACE(nvt_block_motion, motion) + 4 * mb;
    nvt_block_motion around[NVT_NEIGHBOURS];
    NVT_UNROLL
    for (int i = 0; i < NVT_NEIGHBOURS; i++) {
        int dx = nvt_neighbour_dx(i), dy = nvt_neighbour_dy(i);
        around[i] = column + dx < 0 || column + dx >= columns || row + dy < 0
                        ? nvt_motion_of(NVT_MV_OUTSIDE, NVT_MV_OUTSIDE)
                        : own[4 * (dy * columns + dx) + nvt_neighbour_quadrant(i)];
    }
    for (int i = 0; i < 4; i++) {
        still |= nvt_is_still(own[i]) << i;
        inferred |= nvt_motion_equal(
                        own[i], nvt_inferred_motion(around, task->type, nvt_still_quadrants(launch, task, mb) >> i & 1))
                    << i;
    }
    if (task->reference)
        NVT_AT(uint8_t, task->reference + launch->sequence.still)[mb] = (uint8_t)still;
    int type = macroblock->type;
    if (!nvt_is_intra(type))
        type = inferred == 15 && !macroblock->cbp            ? NVT_MB_SKIP
               : inferred == 15 && task->type == NVT_SLICE_B ? NVT_MB_DIRECT
                                                             : nvt_shape_of(own);
    macroblock->type = (uint8_t)type;
    macroblock->direct = (uint8_t)(type == NVT_SHAPE_8X8 && task->type == NVT_SLICE_B ? inferred : 0);
    NVT_UNROLL
    for (int i = 0; i < 8; i++) {
        int quadrant = i / 2, list = i % 2;
        nvt_mv mv = own[quadrant].mv[list], mvd = 0;
        if (type < NVT_SHAPES && mv != NVT_MV_UNUSED && !(macroblock->direct >> quadrant & 1))
            mvd = quadrant & nvt_shape_span(type)
                      ? macroblock->mvd[quadrant & ~nvt_shape_span(type)][list]
                      : nvt_mv_difference(mv, nvt_predict_mv(around, own, list, type, quadrant));
        macroblock->mvd[quadrant][list] = mvd;
    }
}

NVT_FN int nvt_row_blocks(const nvt_launch *launch)
{
    return launch->sequence.rows;
}

NVT_FN void nvt_syntax(const nvt_launch *launch, const nvt_task *task, int row, nvt_syntax_shared *shared)
{
    int columns = launch->sequence.columns;
    nvt_macroblock *macroblocks = NVT_WORKSPACE(nvt_macroblock, macroblocks) + row * columns;
    NVT_EACH_ITEM (column, columns) {
        nvt_derive_motion_syntax(launch, task, column, row);
        shared->sent_qp[column] = (int8_t)(nvt_sends_qp(&macroblocks[column]) ? macroblocks[column].qp : -1);
        if (column > 0)
            continue;
        uint32_t last = 0;
        for (int above = row - 1; above >= 0 && !last; above--)
            last = NVT_WORKSPACE(nvt_row_state, rows_state)[above].last_qp;
        shared->qp_before = last ? (int)(last & 255) : task->slice_qp;
    }
    NVT_EACH_ITEM (column, columns) {
        int from = column - 1;
        while (from >= 0 && shared->sent_qp[from] < 0)
            from--;
        int before = from >= 0 ? shared->sent_qp[from] : shared->qp_before;
        int qp = shared->sent_qp[column] >= 0 ? shared->sent_qp[column] : before;
        macroblocks[column].filter_qp = (uint8_t)qp;
        macroblocks[column].qp_delta = (int8_t)((qp - before + 78) % 52 - 26);
    }
}

#endif
