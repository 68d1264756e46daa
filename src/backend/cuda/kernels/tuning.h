/** @file
 *  The encoder's fitted constants. They were found by coordinate descent on BD-rate at equal PSNR, over five clips of
 *  camera, generated and screen content. None bears on whether a stream is valid. */
#ifndef NVT_BACKEND_CUDA_KERNELS_TUNING_H
#define NVT_BACKEND_CUDA_KERNELS_TUNING_H

/* Quantising. Lambdas are what a bit is worth in squared thirty-seconds of a step; biases are in 1/1024 of lambda. */
enum {
    NVT_INTER_LAMBDA = 137,
    NVT_INTRA_LAMBDA = 105,
    NVT_INTER_FIRST_BIAS = 44, /* against a level of 1 instead of 0 */
    NVT_INTRA_FIRST_BIAS = 44,
    NVT_ROUNDING_BIAS = 30,    /* against the higher of two greater levels */
    NVT_QUICK_FIRST_BIAS = 32, /* quick intra's further one, in 1/512 of a step */
    NVT_QUICK_SCAN_BIAS = 2,   /* and more for each place in the scan */
};

/* What syntax costs, in sixteenths of a bit. Some stand for side effects too, and so lie far from the truth. */
enum {
    NVT_BITS_ZERO = 7,      /* a zero before the last level */
    NVT_BITS_ONE = 64,      /* a level of 1 */
    NVT_BITS_DOUBLING = 20, /* each doubling of a level's square */
    NVT_BITS_4X4 = 56,      /* a block having levels at all */
    NVT_BITS_8X8 = 24,
    NVT_BITS_QUADRANT = 20,     /* any of a quadrant's 4x4 blocks having levels */
    NVT_BITS_CHROMA_AC = 48,    /* a macroblock having chroma levels other than DCs */
    NVT_BITS_CHROMA_ALONE = 80, /* its having chroma levels and none of luma */
    NVT_BITS_P_16X16 = 8,       /* the type, for each partition */
    NVT_BITS_P_HALF = 36,
    NVT_BITS_P_8X8 = 28,
    NVT_BITS_B_16X16 = 0,
    NVT_BITS_B_HALF = 48,
    NVT_BITS_B_8X8 = 56,
    NVT_BITS_BOTH_LISTS = 8,
    NVT_BITS_DIRECT = 16,
    NVT_BITS_UNSKIPPED = -28,        /* beyond being skipped */
    NVT_BITS_SKIPPED_NEIGHBOUR = 32, /* and more for each of the two that is */
    NVT_BITS_NO_RESIDUAL = 24,
    NVT_BITS_RESIDUAL = 72,
    NVT_BITS_INTRA = 240, /* in a P or B picture */
    NVT_BITS_PREDICTED_MODE = 14,
    NVT_BITS_OTHER_MODE = 70,
    NVT_BITS_QUICK_OTHER_MODE = 52,
    NVT_BITS_CHROMA_MODE = 24, /* other than DC */
    NVT_BITS_I4X4 = 56,        /* beyond intra 8x8 */
    NVT_BITS_I16X16 = -20,
};

/* The decision's estimate of a residual. */
enum {
    NVT_ESTIMATE_LAMBDA = 121,
    NVT_ESTIMATE_FIRST = 24,      /* the magnitude from which a level pays */
    NVT_ESTIMATE_SLOPE = 130,     /* of the cost from there to four times that, in sixteenths */
    NVT_ESTIMATE_TAIL_SLOPE = 24, /* and beyond */
    NVT_ESTIMATE_BLOCK_BITS = 24,
};

/* Choosing motion. Factors are in sixteenths. */
enum {
    NVT_SEARCH_LAMBDA_FACTOR = 12,
    NVT_MVD_BITS_FACTOR = 10,
    NVT_TRY_INTRA_FACTOR = 24, /* the most that intra's SATD may be of inter's, to be weighed at all */
    NVT_B_INTRA_HANDICAP = 88, /* the factor on its cost in a B picture, in 1/64 */
    NVT_QP_TOLERANCE = 32,     /* in NVT_QP_UNIT: how far a macroblock's wish may be from the QP before it */
};

/* The lookahead, in SAD or SATD of an 8x8 block. */
enum {
    NVT_LOOKAHEAD_VECTOR_COST = 2,
    NVT_LOOKAHEAD_INTRA_COST = 24,
    NVT_LOOKAHEAD_BORROWING_COST = 16, /* of another block's vector */
    NVT_LOOKAHEAD_NOISE = 48,          /* keeps a flat block's vector from following its noise */
};

/* Adaptive quantisation. */
enum {
    NVT_LEAST_ENERGY = 64,   /* keeps flat areas from taking bits that no one would see */
    NVT_USUAL_ENERGY = 3686, /* 256 log2 of that of ordinary footage */
};

#endif
