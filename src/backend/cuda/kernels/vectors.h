/** @file
 *  What a decoder derives from the motion of a macroblock's neighbours (clause 8.4.1), and what vectors cost. */
#ifndef NVT_BACKEND_CUDA_KERNELS_VECTORS_H
#define NVT_BACKEND_CUDA_KERNELS_VECTORS_H

#include "layout.h"

/** The quadrants that touch a macroblock: four along the top from the left corner on, then two down the left. */
enum { NVT_ABOVE_LEFT, NVT_ABOVE, NVT_ABOVE_RIGHT = 3, NVT_LEFT, NVT_NEIGHBOURS = 6 };

/** Which macroblock, relative to this one, and which of its quadrants a neighbour is. */
NVT_FN int nvt_neighbour_dx(int neighbour)
{
    return neighbour == NVT_ABOVE_RIGHT ? 1 : neighbour == NVT_ABOVE_LEFT || neighbour >= NVT_LEFT ? -1 : 0;
}

NVT_FN int nvt_neighbour_dy(int neighbour)
{
    return neighbour < NVT_LEFT ? -1 : 0;
}

NVT_FN int nvt_neighbour_quadrant(int neighbour)
{
    return 0x312323 >> 4 * neighbour & 3;
}

NVT_FN int nvt_median(int a, int b, int c)
{
    return nvt_max(nvt_min(a, b), nvt_min(nvt_max(a, b), c));
}

NVT_FN nvt_mv nvt_mv_median(nvt_mv a, nvt_mv b, nvt_mv c)
{
    return nvt_mv_of(nvt_median(nvt_mv_x(a), nvt_mv_x(b), nvt_mv_x(c)),
                     nvt_median(nvt_mv_y(a), nvt_mv_y(b), nvt_mv_y(c)));
}

NVT_FN nvt_mv nvt_mv_difference(nvt_mv mv, nvt_mv predictor)
{
    return nvt_mv_of(nvt_mv_x(mv) - nvt_mv_x(predictor), nvt_mv_y(mv) - nvt_mv_y(predictor));
}

/** Moves a vector, within the level's limits. */
NVT_FN nvt_mv nvt_mv_moved(const nvt_sequence *sequence, nvt_mv mv, int dx, int dy)
{
    return nvt_mv_of(nvt_clamp(nvt_mv_x(mv) + dx, -8191, 8191),
                     nvt_clamp(nvt_mv_y(mv) + dy, -sequence->max_vertical_mv, sequence->max_vertical_mv));
}

/** The eight directions, the four straight ones first. */
NVT_FN int nvt_direction_x(int direction)
{
    return (0x20201120 >> 4 * direction & 3) - 1;
}

NVT_FN int nvt_direction_y(int direction)
{
    return (0x22002011 >> 4 * direction & 3) - 1;
}

/** Bits are estimated in sixteenths. */
#define NVT_BIT 16

NVT_FN int nvt_mvd_part_bits(int difference)
{
    return difference ? 52 + (nvt_log2_fixed((uint32_t)nvt_abs(difference)) * 7 >> 6) : 10;
}

NVT_FN int nvt_mvd_bits(nvt_mv mv, nvt_mv predictor)
{
    return nvt_mvd_part_bits(nvt_mv_x(mv) - nvt_mv_x(predictor)) +
           nvt_mvd_part_bits(nvt_mv_y(mv) - nvt_mv_y(predictor));
}

/** What a bit is worth in SATD, in sixteenths, at a QP in NVT_QP_UNIT. */
NVT_FN int nvt_satd_lambda(int qp)
{
    return nvt_max(nvt_exp2_fixed((qp - 12 * NVT_QP_UNIT) * 8 / 3) >> 4, 4);
}

/** 0 or 1 for that list alone, 2 for both. */
NVT_FN int nvt_lists_of(nvt_block_motion motion)
{
    return motion.mv[1] == NVT_MV_UNUSED ? 0 : motion.mv[0] == NVT_MV_UNUSED ? 1 : 2;
}

/** The bits of a quadrant's number that differ within a partition of this shape. */
NVT_FN int nvt_shape_span(int shape)
{
    return shape == NVT_SHAPE_16X16 ? 3 : shape == NVT_SHAPE_8X8 ? 0 : shape;
}

/** The largest partitions that can carry this motion. */
NVT_FN int nvt_shape_of(const nvt_block_motion own[4])
{
    bool wide = nvt_motion_equal(own[0], own[1]) && nvt_motion_equal(own[2], own[3]);
    bool tall = nvt_motion_equal(own[0], own[2]) && nvt_motion_equal(own[1], own[3]);
    return wide ? (tall ? NVT_SHAPE_16X16 : NVT_SHAPE_16X8) : tall ? NVT_SHAPE_8X16 : NVT_SHAPE_8X8;
}

/** In quadrants from the macroblock's first. */
NVT_FN nvt_mv nvt_mv_at(const nvt_block_motion *around, const nvt_block_motion *own, int list, int x, int y)
{
    return y < 0   ? around[NVT_ABOVE + x].mv[list]
           : x < 0 ? around[NVT_LEFT + y].mv[list]
           : x > 1 ? NVT_MV_OUTSIDE
                   : own[2 * y + x].mv[list];
}

NVT_FN nvt_mv nvt_median_predictor(nvt_mv a, nvt_mv b, nvt_mv c)
{
    bool has_a = nvt_mv_used(a), has_b = nvt_mv_used(b), has_c = nvt_mv_used(c);
    if (has_a + has_b + has_c == 1)
        return has_a ? a : has_b ? b : c;
    return nvt_mv_median(has_a ? a : 0, has_b ? b : 0, has_c ? c : 0);
}

/** The predictor of the partition that starts at @p quadrant. */
NVT_FN nvt_mv nvt_predict_mv(const nvt_block_motion *around, const nvt_block_motion *own, int list, int shape,
                             int quadrant)
{
    int x = quadrant & 1, y = quadrant >> 1, width = 1 + (nvt_shape_span(shape) & 1);
    nvt_mv a = nvt_mv_at(around, own, list, x - 1, y), b = nvt_mv_at(around, own, list, x, y - 1);
    nvt_mv c = nvt_mv_at(around, own, list, x + width, y - 1);
    if (c == NVT_MV_OUTSIDE)
        c = nvt_mv_at(around, own, list, x - 1, y - 1);
    nvt_mv favoured = shape == NVT_SHAPE_16X8 ? (y ? a : b) : shape == NVT_SHAPE_8X16 ? (x ? c : a) : NVT_MV_UNUSED;
    return nvt_mv_used(favoured) ? favoured : nvt_median_predictor(a, b, c);
}

NVT_FN nvt_mv nvt_corner_mv(const nvt_block_motion *around, int list)
{
    nvt_mv right = around[NVT_ABOVE_RIGHT].mv[list];
    return right != NVT_MV_OUTSIDE ? right : around[NVT_ABOVE_LEFT].mv[list];
}

NVT_FN nvt_mv nvt_predict_16x16(const nvt_block_motion *around, int list)
{
    return nvt_median_predictor(around[NVT_LEFT].mv[list], around[NVT_ABOVE].mv[list], nvt_corner_mv(around, list));
}

/** A quadrant's motion if the macroblock is skipped: P_Skip's, or that of spatial direct prediction. @p still is the
 *  quadrant's colZeroFlag. */
NVT_FN nvt_block_motion nvt_inferred_motion(const nvt_block_motion *around, int slice_type, bool still)
{
    if (slice_type == NVT_SLICE_P) {
        nvt_mv a = around[NVT_LEFT].mv[0], b = around[NVT_ABOVE].mv[0];
        bool zero = a == NVT_MV_OUTSIDE || b == NVT_MV_OUTSIDE || a == 0 || b == 0;
        return nvt_motion_of(zero ? 0 : nvt_predict_16x16(around, 0), NVT_MV_UNUSED);
    }
    nvt_block_motion motion;
    NVT_UNROLL
    for (int list = 0; list < 2; list++) {
        bool used = nvt_mv_used(around[NVT_LEFT].mv[list]) || nvt_mv_used(around[NVT_ABOVE].mv[list]) ||
                    nvt_mv_used(nvt_corner_mv(around, list));
        motion.mv[list] = !used ? NVT_MV_UNUSED : still ? 0 : nvt_predict_16x16(around, list);
    }
    return motion.mv[0] == NVT_MV_UNUSED && motion.mv[1] == NVT_MV_UNUSED ? nvt_motion_of(0, 0) : motion;
}

/** The colZeroFlag of each quadrant of a macroblock. */
NVT_FN int nvt_still_quadrants(const nvt_launch *launch, const nvt_task *task, int mb)
{
    return task->type == NVT_SLICE_B ? NVT_AT(uint8_t, task->lists[1] + launch->sequence.still)[mb] : 0;
}

#endif
