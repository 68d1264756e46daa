/** @file
 *  Transforms and quantisation (clause 8.5), a whole block in one thread.
 *
 *  Quantising also prices the block. Costs are squared error plus lambda times bits, with the error measured in
 *  thirty-seconds of the quantiser's step, so that lambda hardly depends on the QP. Bits come from a fixed model. */
#ifndef NVT_BACKEND_CUDA_KERNELS_TRANSFORM_H
#define NVT_BACKEND_CUDA_KERNELS_TRANSFORM_H

#include "layout.h"
#include "pixels.h"

NVT_TABLE uint8_t nvt_zigzag4[16] = {0, 1, 4, 8, 5, 2, 3, 6, 9, 12, 13, 10, 7, 11, 14, 15};
NVT_TABLE uint8_t nvt_zigzag8[64] = {0,  1,  8,  16, 9,  2,  3,  10, 17, 24, 32, 25, 18, 11, 4,  5,
                                     12, 19, 26, 33, 40, 48, 41, 34, 27, 20, 13, 6,  7,  14, 21, 28,
                                     35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23, 30, 37, 44, 51,
                                     58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63};

/* By QP % 6 and class of position: the standard's scales, and the multipliers that undo them. */
NVT_TABLE uint8_t nvt_scale4[6][3] = {{10, 16, 13}, {11, 18, 14}, {13, 20, 16},
                                      {14, 23, 18}, {16, 25, 20}, {18, 29, 23}};
NVT_TABLE uint16_t nvt_multiplier4[6][3] = {{13107, 5243, 8066}, {11916, 4660, 7490}, {10082, 4194, 6554},
                                            {9362, 3647, 5825},  {8192, 3355, 5243},  {7282, 2893, 4559}};
NVT_TABLE uint8_t nvt_scale8[6][6] = {{20, 18, 32, 19, 25, 24}, {22, 19, 35, 21, 28, 26}, {26, 23, 42, 24, 33, 31},
                                      {28, 25, 45, 26, 35, 33}, {32, 28, 51, 30, 40, 38}, {36, 32, 58, 34, 46, 43}};
NVT_TABLE uint16_t nvt_multiplier8[6][6] = {
    {13107, 11428, 20972, 12222, 16777, 15481}, {11916, 10826, 19174, 11058, 14980, 14290},
    {10082, 8943, 15978, 9675, 12710, 11985},   {9362, 8228, 14913, 8931, 11984, 11259},
    {8192, 7346, 13159, 7740, 10486, 9777},     {7282, 6428, 11570, 6830, 9118, 8640}};

/** QPc for a qPI of 30 and up. */
NVT_TABLE uint8_t nvt_high_chroma_qp[22] = {29, 30, 31, 32, 32, 33, 34, 34, 35, 35, 36,
                                            36, 37, 37, 37, 38, 38, 38, 39, 39, 39, 39};

NVT_FN int nvt_chroma_qp(const nvt_sequence *sequence, int qp, int plane)
{
    int index = nvt_clamp(qp + sequence->chroma_qp_offset[plane], 0, 51);
    return index < 30 ? index : nvt_high_chroma_qp[index - 30];
}

NVT_FN int nvt_class4(int position)
{
    int x = position & 1, y = position >> 2 & 1;
    return x == y ? x : 2;
}

NVT_FN int nvt_class8(int position)
{
    int x = position & 3, y = position >> 3 & 3;
    if ((x | y) & 1)
        return x & y & 1 ? 1 : x == 0 || y == 0 ? 3 : 5;
    return x == y ? x : 4;
}

/** The prices of one macroblock's decisions. */
typedef struct nvt_prices {
    int lambda;    /* of a bit */
    int first;     /* the least magnitude that becomes level 1 */
    int rounding;  /* added to greater ones */
    int zero;      /* of a zero before the last level */
    int one;       /* of a level of 1 */
    int doubling;  /* of each doubling of a level's square */
    int block[2];  /* of a 4x4 and an 8x8 block having levels at all */
    int quadrant;  /* of any of a quadrant's 4x4 blocks having levels */
    int chroma_ac; /* of a macroblock having chroma levels other than DCs */
} nvt_prices;

NVT_FN nvt_prices nvt_prices_for(int qp, int wanted_qp, bool intra)
{
    int excess = nvt_clamp(wanted_qp - qp * NVT_QP_UNIT, -6 * NVT_QP_UNIT, 24 * NVT_QP_UNIT);
    int lambda = (intra ? NVT_INTRA_LAMBDA : NVT_INTER_LAMBDA) * nvt_exp2_fixed(excess * 16 / 3) >> 8;
    nvt_prices prices;
    prices.lambda = lambda;
    prices.first = nvt_min(16 + (lambda * (intra ? NVT_INTRA_FIRST_BIAS : NVT_INTER_FIRST_BIAS) >> 10), 32);
    prices.rounding = nvt_max(16 - (lambda * NVT_ROUNDING_BIAS >> 10), 0);
    prices.zero = lambda * NVT_BITS_ZERO >> 4;
    prices.one = lambda * NVT_BITS_ONE >> 4;
    prices.doubling = lambda * NVT_BITS_DOUBLING >> 4;
    prices.block[0] = lambda * NVT_BITS_4X4 >> 4;
    prices.block[1] = lambda * NVT_BITS_8X8 >> 4;
    prices.quadrant = lambda * NVT_BITS_QUADRANT >> 4;
    prices.chroma_ac = lambda * NVT_BITS_CHROMA_AC >> 4;
    return prices;
}

/** A block part of the way through its scan. */
typedef struct nvt_quantized {
    int cost;     /* with the levels cut where that is cheapest */
    int count;    /* of levels up to that cut */
    int all_zero; /* the cost with no levels */
    int all_kept; /* the cost with no cut */
} nvt_quantized;

NVT_FN nvt_quantized nvt_quantize_start(int block_price)
{
    nvt_quantized block = {0, 0, 0, block_price};
    return block;
}

/** Gives the level of the coefficient at @p index of the scan. */
NVT_FN int nvt_quantize_next(nvt_quantized *block, const nvt_prices *prices, int index, int coefficient, int multiplier,
                             int shift)
{
    int magnitude = (int)((uint32_t)nvt_abs(coefficient) * (uint32_t)multiplier >> shift);
    int capped = nvt_min(magnitude, 1448), dropped = capped * capped; /* so that a macroblock's sum fits */
    block->cost += dropped;
    block->all_zero += dropped;
    if (magnitude < prices->first) {
        block->all_kept += dropped + prices->zero;
        return 0;
    }
    int level = nvt_max((magnitude + prices->rounding) >> 5, 1), error = magnitude - level * 32;
    block->all_kept += error * error + prices->one + prices->doubling * nvt_log2((uint32_t)(level * level));
    if (block->all_kept < block->cost) {
        block->cost = block->all_kept;
        block->count = index + 1;
    }
    return coefficient < 0 ? -level : level;
}

NVT_FN void nvt_forward4(int *v, int step)
{
    int a = v[0] + v[3 * step], b = v[step] + v[2 * step], c = v[step] - v[2 * step], d = v[0] - v[3 * step];
    v[0] = a + b;
    v[step] = 2 * d + c;
    v[2 * step] = a - b;
    v[3 * step] = d - 2 * c;
}

NVT_FN void nvt_inverse4(int *v, int step)
{
    int a = v[0] + v[2 * step], b = v[0] - v[2 * step];
    int c = (v[step] >> 1) - v[3 * step], d = v[step] + (v[3 * step] >> 1);
    v[0] = a + d;
    v[step] = b + c;
    v[2 * step] = b - c;
    v[3 * step] = a - d;
}

NVT_FN void nvt_hadamard4(int *v, int step)
{
    int a = v[0] + v[3 * step], b = v[step] + v[2 * step], c = v[step] - v[2 * step], d = v[0] - v[3 * step];
    v[0] = a + b;
    v[step] = d + c;
    v[2 * step] = a - b;
    v[3 * step] = d - c;
}

NVT_FN void nvt_hadamard_4x4(int c[16])
{
    NVT_UNROLL
    for (int i = 0; i < 8; i++)
        nvt_hadamard4(i < 4 ? c + 4 * i : c + i - 4, i < 4 ? 1 : 4);
}

NVT_FN void nvt_forward8(int *v, int step)
{
    int s[4], d[4];
    NVT_UNROLL
    for (int i = 0; i < 4; i++) {
        s[i] = v[i * step] + v[(7 - i) * step];
        d[i] = v[i * step] - v[(7 - i) * step];
    }
    int a = s[0] + s[3], b = s[1] + s[2], c = s[0] - s[3], e = s[1] - s[2];
    int p = d[1] + d[2] + d[0] + (d[0] >> 1), q = d[0] - d[3] - d[2] - (d[2] >> 1);
    int r = d[0] + d[3] - d[1] - (d[1] >> 1), t = d[1] - d[2] + d[3] + (d[3] >> 1);
    v[0] = a + b;
    v[step] = p + (t >> 2);
    v[2 * step] = c + (e >> 1);
    v[3 * step] = q + (r >> 2);
    v[4 * step] = a - b;
    v[5 * step] = r - (q >> 2);
    v[6 * step] = (c >> 1) - e;
    v[7 * step] = (p >> 2) - t;
}

NVT_FN void nvt_inverse8(int *v, int step)
{
    int d[8];
    NVT_UNROLL
    for (int i = 0; i < 8; i++)
        d[i] = v[i * step];
    int e0 = d[0] + d[4], e2 = d[0] - d[4], e4 = (d[2] >> 1) - d[6], e6 = d[2] + (d[6] >> 1);
    int e1 = d[5] - d[3] - d[7] - (d[7] >> 1), e3 = d[1] + d[7] - d[3] - (d[3] >> 1);
    int e5 = d[7] - d[1] + d[5] + (d[5] >> 1), e7 = d[3] + d[5] + d[1] + (d[1] >> 1);
    const int even[4] = {e0 + e6, e2 + e4, e2 - e4, e0 - e6};
    const int odd[4] = {e7 - (e1 >> 2), (e3 >> 2) - e5, e3 + (e5 >> 2), e1 + (e7 >> 2)};
    NVT_UNROLL
    for (int i = 0; i < 4; i++) {
        v[i * step] = even[i] + odd[i];
        v[(7 - i) * step] = even[i] - odd[i];
    }
}

/** Transforms the difference of two 4x4 blocks, whose rows are @p step words apart. */
NVT_FN void nvt_transform_4x4(int c[16], const uint32_t *source, const uint32_t *prediction, int step)
{
    NVT_UNROLL
    for (int y = 0; y < 4; y++) {
        uint32_t s = source[y * step], p = prediction[y * step];
        c[4 * y] = nvt_dot(s, NVT_WEIGHTS(1, 1, 1, 1), nvt_dot(p, NVT_WEIGHTS(-1, -1, -1, -1), 0));
        c[4 * y + 1] = nvt_dot(s, NVT_WEIGHTS(2, 1, -1, -2), nvt_dot(p, NVT_WEIGHTS(-2, -1, 1, 2), 0));
        c[4 * y + 2] = nvt_dot(s, NVT_WEIGHTS(1, -1, -1, 1), nvt_dot(p, NVT_WEIGHTS(-1, 1, 1, -1), 0));
        c[4 * y + 3] = nvt_dot(s, NVT_WEIGHTS(1, -2, 2, -1), nvt_dot(p, NVT_WEIGHTS(-1, 2, -2, 1), 0));
    }
    NVT_UNROLL
    for (int x = 0; x < 4; x++)
        nvt_forward4(c + x, 4);
}

/** From index @p first of the scan on. @p levels, which may be NULL, gets the levels after the cut too. */
NVT_FN nvt_quantized nvt_quantize_4x4(const int c[16], int first, int qp, const nvt_prices *prices, int16_t *levels)
{
    const int multipliers[3] = {nvt_multiplier4[qp % 6][0], nvt_multiplier4[qp % 6][1], nvt_multiplier4[qp % 6][2]};
    nvt_quantized block = nvt_quantize_start(prices->block[0]);
    NVT_UNROLL
    for (int i = first; i < 16; i++) {
        int at = nvt_zigzag4[i];
        int level = nvt_quantize_next(&block, prices, i, c[at], multipliers[nvt_class4(at)], 10 + qp / 6);
        if (levels)
            levels[i] = (int16_t)level;
    }
    return block;
}

/** Transforms and quantises the difference. @p levels, at a multiple of 8 bytes, gets those after the cut too. */
NVT_FN nvt_quantized nvt_quantize_8x8(const nvt_8x8 *source, const nvt_8x8 *prediction, int qp,
                                      const nvt_prices *prices, int16_t *levels)
{
    int c[64], multipliers[6];
    NVT_UNROLL
    for (int i = 0; i < 6; i++)
        multipliers[i] = nvt_multiplier8[qp % 6][i];
    NVT_UNROLL
    for (int i = 0; i < 64; i++)
        c[i] = nvt_byte(source->words[i / 4], i % 4) - nvt_byte(prediction->words[i / 4], i % 4);
    NVT_UNROLL
    for (int y = 0; y < 8; y++)
        nvt_forward8(c + 8 * y, 1);
    NVT_UNROLL
    for (int x = 0; x < 8; x++)
        nvt_forward8(c + x, 8);
    nvt_quantized block = nvt_quantize_start(prices->block[1]);
    uint64_t four = 0;
    NVT_UNROLL
    for (int i = 0; i < 64; i++) {
        int at = nvt_zigzag8[i];
        int level = nvt_quantize_next(&block, prices, i, c[at], multipliers[nvt_class8(at)], 11 + qp / 6);
        four = four >> 16 | (uint64_t)(uint16_t)level << 48;
        if (i % 4 == 3)
            ((nvt_long_word *)levels)[i / 4] = four;
    }
    return block;
}

NVT_FN uint32_t nvt_add_residual(uint32_t word, const int *r)
{
    return nvt_pack(nvt_byte(word, 0) + (r[0] >> 6), nvt_byte(word, 1) + (r[1] >> 6), nvt_byte(word, 2) + (r[2] >> 6),
                    nvt_byte(word, 3) + (r[3] >> 6));
}

/** Adds the first @p count levels to a prediction whose rows are @p step words apart. Where the block's DC is coded
 *  apart, @p dc points to its scaled value. */
NVT_FN void nvt_reconstruct_4x4(uint32_t *block, int step, const int16_t *levels, int count, int qp, const int *dc)
{
    int c[16], scales[3];
    NVT_UNROLL
    for (int i = 0; i < 3; i++)
        scales[i] = nvt_scale4[qp % 6][i] << qp / 6;
    NVT_UNROLL
    for (int i = 0; i < 16; i++)
        c[nvt_zigzag4[i]] = i == 0 && dc ? *dc : i < count ? levels[i] * scales[nvt_class4(nvt_zigzag4[i])] : 0;
    c[0] += 32;
    NVT_UNROLL
    for (int y = 0; y < 4; y++)
        nvt_inverse4(c + 4 * y, 1);
    NVT_UNROLL
    for (int x = 0; x < 4; x++)
        nvt_inverse4(c + x, 4);
    NVT_UNROLL
    for (int y = 0; y < 4; y++)
        block[y * step] = nvt_add_residual(block[y * step], c + 4 * y);
}

/** The levels are at a multiple of 8 bytes. */
NVT_FN void nvt_reconstruct_8x8(nvt_8x8 *block, const int16_t *levels, int qp)
{
    int c[64], scales[6];
    NVT_UNROLL
    for (int i = 0; i < 6; i++)
        scales[i] = nvt_scale8[qp % 6][i] << qp / 6;
    NVT_UNROLL
    for (int i = 0; i < 64; i++)
        c[nvt_zigzag8[i]] =
            ((int16_t)(((const nvt_long_word *)levels)[i / 4] >> i % 4 * 16) * scales[nvt_class8(nvt_zigzag8[i])] +
             2) >>
            2;
    c[0] += 32;
    NVT_UNROLL
    for (int y = 0; y < 8; y++)
        nvt_inverse8(c + 8 * y, 1);
    NVT_UNROLL
    for (int x = 0; x < 8; x++)
        nvt_inverse8(c + x, 8);
    NVT_UNROLL
    for (int i = 0; i < 16; i++)
        block->words[i] = nvt_add_residual(block->words[i], c + 4 * i);
}

/** The 2x2 transform of a chroma plane's DCs, which is its own inverse: output @p index. */
NVT_FN int nvt_hadamard_2x2(int a, int b, int c, int d, int index)
{
    int upper = index & 1 ? a - b : a + b, lower = index & 1 ? c - d : c + d;
    return index & 2 ? upper - lower : upper + lower;
}

/** Quantises the DCs of a chroma plane's four blocks. The levels after the cut are 0. */
NVT_FN nvt_quantized nvt_quantize_chroma_dc(const int dc[4], int qp, const nvt_prices *prices, int levels[4])
{
    nvt_quantized block = nvt_quantize_start(prices->block[0]);
    NVT_UNROLL
    for (int i = 0; i < 4; i++)
        levels[i] = nvt_quantize_next(&block, prices, i, nvt_hadamard_2x2(dc[0], dc[1], dc[2], dc[3], i),
                                      nvt_multiplier4[qp % 6][0], 11 + qp / 6);
    NVT_UNROLL
    for (int i = 0; i < 4; i++)
        levels[i] = i < block.count ? levels[i] : 0;
    return block;
}

/** The scaled DC of one block of a chroma plane. */
NVT_FN int nvt_scale_chroma_dc(const int levels[4], int block, int qp)
{
    return nvt_hadamard_2x2(levels[0], levels[1], levels[2], levels[3], block) * (nvt_scale4[qp % 6][0] << qp / 6) >> 1;
}

/** The least QP at which a macroblock stays within the 3200 bits that the standard allows it, given the SATD of its
 *  luma and chroma residual. Only strong noise comes near. */
NVT_FN int nvt_least_qp(int satd)
{
    return (nvt_log2_fixed((uint32_t)satd + 1) * 6 >> 8) - 77;
}

#endif
