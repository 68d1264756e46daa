/** @file
 *  The motions that the decision weighs for a macroblock, eight to a round, and what their syntax costs. */
#ifndef NVT_BACKEND_CUDA_KERNELS_CANDIDATES_H
#define NVT_BACKEND_CUDA_KERNELS_CANDIDATES_H

#include "vectors.h"

enum {
    NVT_CANDIDATES = 8,
    NVT_MAX_ROUNDS = 8,
    NVT_CANDIDATE_INFERRED = 0, /* in the first round */
    NVT_CANDIDATE_INTRA = 7,
};

enum {
    NVT_ROUND_SEARCHED,   /* the inferred motion, the search's best of each kind, and intra */
    NVT_ROUND_PREDICTED,  /* B only: searched and predicted vectors mixed, and the neighbours' motion */
    NVT_ROUND_WHOLE,      /* the best 16x16 motion, moved by a quarter sample */
    NVT_ROUND_PARTITIONS, /* the best motion, with one partition made cheaper */
};

/** What is known of the macroblock in hand. */
typedef struct nvt_choices {
    nvt_searched searched;
    nvt_block_motion around[NVT_NEIGHBOURS];
    nvt_block_motion candidates[NVT_MAX_ROUNDS * NVT_CANDIDATES][4];
    nvt_mv predictor[2]; /* for 16x16 */
} nvt_choices;

/** Each list takes its predictor, or the searched vector if its bit of @p searched is set. */
NVT_FN nvt_block_motion nvt_mixed_motion(const nvt_choices *choices, int lists, int searched)
{
    nvt_mv first = searched & 1 ? choices->searched.single[0] : choices->predictor[0];
    nvt_mv second = searched & 2 ? choices->searched.single[1] : choices->predictor[1];
    return nvt_motion_of(lists == 1 ? NVT_MV_UNUSED : first, lists == 0 ? NVT_MV_UNUSED : second);
}

NVT_FN nvt_block_motion nvt_neighbours_motion(const nvt_choices *choices, int neighbour)
{
    nvt_block_motion motion = choices->around[neighbour];
    return nvt_mv_used(motion.mv[0]) || nvt_mv_used(motion.mv[1]) ? motion : nvt_motion_of(0, NVT_MV_UNUSED);
}

NVT_FN nvt_block_motion nvt_searched_candidate(const nvt_choices *choices, int slice_type, bool partitions, int index,
                                               int quadrant)
{
    if (index >= 4 && partitions)
        return choices->searched.best[index - 3][quadrant];
    if (slice_type == NVT_SLICE_B)
        return nvt_mixed_motion(choices, (index - 1) % 3, index < 4 ? 3 : 0);
    if (index < 3)
        return nvt_mixed_motion(choices, 0, index == 1);
    return index == 6 ? nvt_motion_of(0, NVT_MV_UNUSED)
                      : nvt_neighbours_motion(choices, index == 3   ? NVT_ABOVE
                                                       : index == 4 ? NVT_LEFT
                                                                    : NVT_ABOVE_RIGHT);
}

NVT_FN nvt_block_motion nvt_predicted_candidate(const nvt_choices *choices, int index)
{
    if (index < 5)
        return nvt_mixed_motion(choices, nvt_min(index, 2), nvt_max(index - 2, 0));
    return nvt_neighbours_motion(choices, index == 5 ? NVT_ABOVE : index == 6 ? NVT_LEFT : NVT_ABOVE_RIGHT);
}

NVT_FN nvt_block_motion nvt_moved_candidate(const nvt_sequence *sequence, nvt_block_motion motion, int index)
{
    int lists = nvt_lists_of(motion), direction = lists == 2 ? index % 4 : index;
    bool second = lists == 2 ? index >= 4 : lists;
    nvt_mv moved = nvt_mv_moved(sequence, second ? motion.mv[1] : motion.mv[0], nvt_direction_x(direction),
                                nvt_direction_y(direction));
    return nvt_motion_of(second ? motion.mv[0] : moved, second ? moved : motion.mv[1]);
}

/** The partition that holds quadrant index % 4 takes its predictors; from index 4, that quadrant alone takes the
 *  inferred motion. */
NVT_FN nvt_block_motion nvt_cheaper_candidate(const nvt_choices *choices, const nvt_block_motion *own, int index,
                                              int quadrant)
{
    int shape = nvt_shape_of(own), first = quadrant & ~nvt_shape_span(shape);
    nvt_block_motion motion = own[quadrant];
    if (index >= 4)
        return quadrant == index % 4 ? choices->candidates[NVT_CANDIDATE_INFERRED][quadrant] : motion;
    if (first != (index & ~nvt_shape_span(shape)))
        return motion;
    /* Two quadrants name each half, so the second of them changes only one list. */
    NVT_UNROLL
    for (int list = 0; list < 2; list++)
        if (motion.mv[list] != NVT_MV_UNUSED && (index == first || list == 1))
            motion.mv[list] = nvt_predict_mv(choices->around, own, list, shape, first);
    return motion;
}

/** The quadrant's share of the bits of a macroblock's type and vectors. */
NVT_FN int nvt_motion_bits(int slice_type, const nvt_choices *choices, const nvt_block_motion *own, int quadrant)
{
    int shape = nvt_shape_of(own), lists = nvt_lists_of(own[quadrant]);
    if (quadrant & nvt_shape_span(shape))
        return 0;
    int bits = shape == NVT_SHAPE_16X16 ? NVT_BITS_P_16X16 : shape == NVT_SHAPE_8X8 ? NVT_BITS_P_8X8 : NVT_BITS_P_HALF;
    if (slice_type == NVT_SLICE_B) {
        bits = shape == NVT_SHAPE_16X16 ? NVT_BITS_B_16X16 : shape == NVT_SHAPE_8X8 ? NVT_BITS_B_8X8 : NVT_BITS_B_HALF;
        if (shape == NVT_SHAPE_8X8 &&
            nvt_motion_equal(own[quadrant], choices->candidates[NVT_CANDIDATE_INFERRED][quadrant]))
            return bits - NVT_BIT;
        bits += lists == 2 ? NVT_BITS_BOTH_LISTS : 0;
    }
    for (int list = lists == 1; list <= (lists > 0); list++)
        bits += nvt_mvd_bits(own[quadrant].mv[list], nvt_predict_mv(choices->around, own, list, shape, quadrant)) *
                    NVT_MVD_BITS_FACTOR >>
                4;
    return bits;
}

#endif
