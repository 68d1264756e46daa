/** @file
 *  The driver's motion records as a grid of 8x8 blocks, the smallest that either codec describes. */
#ifndef NVT_BACKEND_NVENC_VECTORS_H
#define NVT_BACKEND_NVENC_VECTORS_H

#include <nvtranscode/motion.h>

#include "backend/nvenc/sdk.h"

#define NVENC_VECTOR_BLOCK 8

/** Fills columns x rows vectors from @p size bytes of records. False if those do not cover the picture. */
bool nvenc_read_vectors(nvt_codec codec, const void *records, size_t size, int columns, int rows, nvt_vector *vectors)
    PER_API(nvenc_read_vectors);

#endif
