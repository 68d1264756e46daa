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

/** The left half of each DCT basis function, times 181. The right half mirrors it, negated for the odd ones. */
NVT_TABLE int8_t nvt_dct_basis[8][4] = {{64, 64, 64, 64},   {89, 75, 50, 18},  {84, 35, -35, -84}, {75, -18, -89, -50},
                                        {64, -64, -64, 64}, {50, -89, 18, 75}, {35, -84, 84, -35}, {18, -50, 75, -89}};

NVT_FN int nvt_dct_of_row(const uint32_t *words, int frequency, int sign, int sum)
{
    const int8_t *w = nvt_dct_basis[frequency];
    int right = frequency % 2 ? -sign : sign;
    sum = nvt_dot(words[0], NVT_WEIGHTS(sign * w[0], sign * w[1], sign * w[2], sign * w[3]), sum);
    return nvt_dot(words[1], NVT_WEIGHTS(right * w[3], right * w[2], right * w[1], right * w[0]), sum);
}

/** What nvt_estimate_residual() needs to know of a macroblock's QP. */
typedef struct nvt_cost_model {
    uint32_t scales[3]; /* in 1/2^32, for vertical frequencies 0 and 4; the odd ones; 2 and 6 */
    int first;          /* the magnitude from which a level pays */
    int lambda;
} nvt_cost_model;

NVT_FN nvt_cost_model nvt_cost_model_for(const nvt_launch *launch, int qp, int wanted_qp)
{
    uint32_t scale = (uint32_t)nvt_multiplier8[qp % 6][0] << (15 - qp / 6);
    int excess = nvt_clamp(wanted_qp - qp * NVT_QP_UNIT, -6 * NVT_QP_UNIT, 24 * NVT_QP_UNIT);
    nvt_cost_model model = {{scale, scale / 256 * 241, scale / 256 * 324},
                            nvt_min(TUNE(53) * nvt_exp2_fixed(excess * 8 / 3) >> 8, 255),
                            TUNE(54) * nvt_exp2_fixed(excess * 16 / 3) >> 8};
    return model;
}

NVT_FN nvt_residual_cost nvt_estimate_residual(const nvt_launch *launch, const nvt_8x8 *source,
                                               const nvt_8x8 *prediction, const nvt_cost_model *model)
{
    int first = model->first, knee = 4 * first;
    int small_squares = 0, squares = 0, small = 0, middling = 0, all = 0;
    NVT_UNROLL
    for (int u = 0; u < 8; u++) {
        int column[8];
        NVT_UNROLL
        for (int y = 0; y < 8; y++)
            column[y] =
                nvt_dct_of_row(source->words + 2 * y, u, 1, nvt_dct_of_row(prediction->words + 2 * y, u, -1, 0));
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
    int rate = ((middling - small) * TUNE(55) + large * TUNE(56)) >> 4;
    nvt_residual_cost cost = {nvt_min(squares + large * 2 * knee, 1 << 22),
                              small_squares + nvt_min(rate * first / 24 + model->lambda * TUNE(57) / 16, 1 << 21)};
    cost.coded = nvt_min(cost.coded, cost.bare);
    return cost;
}

#endif
