/** @file
 *  What a quadrant's residual would cost, in the units of transform.h, at a third of the work of quantising it. Each
 *  coefficient costs its square until a level pays, and from there about the logarithm of its size. */
#ifndef NVT_BACKEND_CUDA_KERNELS_RESIDUAL_COST_H
#define NVT_BACKEND_CUDA_KERNELS_RESIDUAL_COST_H

#include "transform.h"

typedef struct nvt_residual_cost {
    int bare;  /* with no levels */
    int coded; /* with those that pay */
} nvt_residual_cost;

/** A DCT basis function, times 181, from its left half and the sign of its mirror image; then the same negated. */
#define NVT_BASIS(a, b, c, d, sign)                                                                   \
    {                                                                                                 \
        NVT_WEIGHTS(a, b, c, d), NVT_WEIGHTS((sign) * (d), (sign) * (c), (sign) * (b), (sign) * (a)), \
            NVT_WEIGHTS(-(a), -(b), -(c), -(d)),                                                      \
            NVT_WEIGHTS(-(sign) * (d), -(sign) * (c), -(sign) * (b), -(sign) * (a))                   \
    }
NVT_TABLE uint32_t __attribute__((aligned(16)))
nvt_dct_basis[8][4] = {NVT_BASIS(64, 64, 64, 64, 1),     NVT_BASIS(89, 75, 50, 18, -1),  NVT_BASIS(84, 35, -35, -84, 1),
                       NVT_BASIS(75, -18, -89, -50, -1), NVT_BASIS(64, -64, -64, 64, 1), NVT_BASIS(50, -89, 18, 75, -1),
                       NVT_BASIS(35, -84, 84, -35, 1),   NVT_BASIS(18, -50, 75, -89, -1)};

/** What nvt_estimate_residual() needs to know of a macroblock's QP. */
typedef struct nvt_cost_model {
    uint32_t scales[3]; /* in 1/2^32, for vertical frequencies 0 and 4; the odd ones; 2 and 6 */
    int first;          /* the magnitude from which a level pays */
    int lambda;
} nvt_cost_model;

NVT_FN nvt_cost_model nvt_cost_model_for(int qp, int wanted_qp)
{
    uint32_t scale = (uint32_t)nvt_multiplier8[qp % 6][0] << (15 - qp / 6);
    int excess = nvt_clamp(wanted_qp - qp * NVT_QP_UNIT, -6 * NVT_QP_UNIT, 24 * NVT_QP_UNIT);
    nvt_cost_model model = {{scale, scale / 256 * 241, scale / 256 * 324},
                            nvt_min(NVT_ESTIMATE_FIRST * nvt_exp2_fixed(excess * 8 / 3) >> 8, 255),
                            NVT_ESTIMATE_LAMBDA * nvt_exp2_fixed(excess * 16 / 3) >> 8};
    return model;
}

NVT_FN nvt_residual_cost nvt_estimate_residual(const nvt_8x8 *source, const nvt_8x8 *prediction,
                                               const nvt_cost_model *model)
{
    int first = model->first, knee = 4 * first;
    int small_squares = 0, squares = 0, small = 0, middling = 0, all = 0;
    for (int u = 0; u < 8; u++) {
        const uint32_t *basis = nvt_dct_basis[u], *s = source->words, *p = prediction->words;
        int column[8];
        NVT_UNROLL
        for (int y = 0; y < 8; y++)
            column[y] = nvt_dot(
                s[2 * y], basis[0],
                nvt_dot(s[2 * y + 1], basis[1], nvt_dot(p[2 * y], basis[2], nvt_dot(p[2 * y + 1], basis[3], 0))));
        nvt_forward8(column, 1);
        NVT_UNROLL
        for (int v = 0; v < 8; v++) {
            int magnitude = (int)((uint64_t)(uint32_t)nvt_abs(column[v]) * model->scales[v % 2 ? 1 : v % 4] >> 32);
            int below_first = nvt_min(magnitude, first), below_knee = nvt_min(magnitude, knee);
            small_squares += below_first * below_first;
            squares += below_knee * below_knee;
            small += below_first;
            middling += below_knee;
            all += magnitude;
        }
    }
    int large = nvt_min(all - middling, 1 << 14);
    int rate = ((middling - small) * NVT_ESTIMATE_SLOPE + large * NVT_ESTIMATE_TAIL_SLOPE) >> 4;
    nvt_residual_cost cost = {nvt_min(squares + large * 2 * knee, 1 << 22),
                              small_squares +
                                  nvt_min(rate * first / 24 + model->lambda * NVT_ESTIMATE_BLOCK_BITS / 16, 1 << 21)};
    cost.coded = nvt_min(cost.coded, cost.bare);
    return cost;
}

#endif
