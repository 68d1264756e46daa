/** @file
 *  Decodes a clip with libavcodec, and compares each picture with the pattern. */
#ifndef NVT_SELFTEST_PLAYBACK_H
#define NVT_SELFTEST_PLAYBACK_H

#include "selftest/clip.h"

typedef struct nvt_playback {
    int pictures, b_pictures;
    int depth, width; /* of the last picture */
    double psnr;      /* of the worst */
    uint64_t hash;    /* of all */
} nvt_playback;

/** Fails unless every picture comes back, in its place and like the pattern.
 *  @param nvdec the context to decode in, or NULL for the CPU.
 *  @return NVT_ERR_UNSUPPORTED if there is no such decoder. */
nvt_status nvt_clip_play(const nvt_clip *clip, nvt_context *nvdec, nvt_playback *seen, nvt_error *err);

#endif
