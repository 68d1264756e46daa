/** @file
 *  H.264's 4x4 transform and quantiser. */
#ifndef NVSIM_CODEC_H264_RESIDUAL_H
#define NVSIM_CODEC_H264_RESIDUAL_H

#include "frame.h"

/** One plane of a macroblock. The 4x4 blocks lie in rows, and the levels of each are in scan order. */
struct h264_levels {
    int16_t dc[16]; /* for intra blocks and for subsampled chroma, whose DC levels are coded apart */
    int16_t ac[16][16];
    bool has_dc;
    unsigned coded; /* a bit for each 4x4 block with a level */
};

/** Quantises a predicted plane of the block, and stores what a decoder will make of it. */
void h264_code_plane(struct block *b, int plane, struct h264_levels *levels);

#endif
