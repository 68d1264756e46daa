/** @file
 *  What a back end can do on one GPU, free of any header version, so that it can be cached and shown. */
#ifndef NVT_CORE_CAPS_H
#define NVT_CORE_CAPS_H

#include "core/settings.h"

/* X(ID, public key). The keys are kept for good, and rows are only appended. */
#define NVT_CAPS(X)                               \
    X(SUPPORTED, "supported")                     \
    X(ENGINES, "engines")                         \
    X(MIN_WIDTH, "min-width")                     \
    X(MIN_HEIGHT, "min-height")                   \
    X(MAX_WIDTH, "max-width")                     \
    X(MAX_HEIGHT, "max-height")                   \
    X(MAX_LEVEL, "max-level")                     \
    X(10_BIT, "10-bit")                           \
    X(444, "444")                                 \
    X(LOSSLESS, "lossless")                       \
    X(BFRAMES, "bframes")                         \
    X(B_REF, "b-ref")                             \
    X(LOOKAHEAD, "lookahead")                     \
    X(TEMPORAL_AQ, "temporal-aq")                 \
    X(WEIGHTED_PREDICTION, "weighted-prediction") \
    X(MULTIPLE_REFS, "multiple-refs")             \
    X(CABAC, "cabac")                             \
    X(BUFFER_SIZE, "buffer-size")                 \
    X(CHANGE_BITRATE, "change-bitrate")           \
    X(CHANGE_SIZE, "change-size")                 \
    X(INTRA_REFRESH, "intra-refresh")             \
    X(SINGLE_SLICE, "single-slice")               \
    X(INVALIDATION, "invalidation")               \
    X(LTR_FRAMES, "ltr-frames")                   \
    X(TEMPORAL_LAYERS, "temporal-layers")         \
    X(SPLIT_FRAME, "split-frame")                 \
    X(ULTRA_HIGH_QUALITY, "ultra-high-quality")   \
    X(MOTION, "motion")

typedef enum nvt_cap {
#define X(id, key) NVT_CAP_##id,
    NVT_CAPS(X)
#undef X
        NVT_CAP_COUNT
} nvt_cap;

/** The bits of NVT_CAP_B_REF. */
enum { NVT_B_REF_EACH = 1, NVT_B_REF_MIDDLE = 2 };

typedef struct nvt_caps {
    int32_t of[NVT_CODEC_COUNT][NVT_CAP_COUNT]; /* all 0 for a codec that the GPU or the API version lacks */
} nvt_caps;

#endif
