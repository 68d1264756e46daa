/** @file
 *  HEVC's arithmetic coder, and the syntax of transform levels. */
#ifndef NVSIM_CODEC_HEVC_CABAC_H
#define NVSIM_CODEC_HEVC_CABAC_H

#include "frame.h"

/** The first context of each syntax element in use. */
enum context {
    BYPASS_TRANSFORM,
    SKIP,
    QP_DELTA = SKIP + 3,
    IS_INTRA = QP_DELTA + 2,
    PART_MODE,
    PROBABLE_MODE,
    CHROMA_MODE,
    MERGE,
    BOTH_LISTS,
    WHICH_LIST,
    VECTOR_ABOVE_0,
    VECTOR_ABOVE_1,
    PREDICTOR,
    ANY_RESIDUAL,
    LUMA_CODED,
    CHROMA_CODED,
    LAST_X,
    LAST_Y = LAST_X + 18,
    GROUP_CODED = LAST_Y + 18,
    SIGNIFICANT = GROUP_CODED + 4,
    ABOVE_1 = SIGNIFICANT + 42,
    ABOVE_2 = ABOVE_1 + 24,
    CONTEXT_COUNT = ABOVE_2 + 6
};

struct cabac {
    struct bits *bits;
    uint32_t low, range;
    int outstanding;
    bool started;
    uint8_t state[CONTEXT_COUNT]; /* twice the probability's index, plus the likelier value */
};

void cabac_start(struct cabac *c, struct bits *bits, enum picture_type type, int qp);
void cabac_put(struct cabac *c, int context, bool bin);
void cabac_put_plain(struct cabac *c, int count, uint32_t value);
void cabac_put_golomb(struct cabac *c, uint32_t value, int order);

/** After the last block, leaves the stop bit to the caller. */
void cabac_end_block(struct cabac *c, bool last);

/** @p levels are in rows of BLOCK, and one at least is not zero. */
void hevc_put_levels(struct cabac *c, const int16_t *levels, int size, bool chroma);

#endif
