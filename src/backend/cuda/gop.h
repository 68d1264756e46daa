/** @file
 *  Chooses each picture's type and references. A mini-GOP is an anchor and the B pictures shown before it; these are
 *  coded by halving, so that each refers to the nearest coded picture on either side. */
#ifndef NVT_BACKEND_CUDA_GOP_H
#define NVT_BACKEND_CUDA_GOP_H

#include "backend/cuda/picture.h"
#include "core/settings.h"

/** Starts zeroed. */
typedef struct nvt_gop {
    uint64_t last_idr;
    double last_novelty; /* of the last picture that was given a type */
} nvt_gop;

/** Makes a mini-GOP of the first few @p pictures, of which there are more than bframes unless the stream ends. A
 *  picture that must be an IDR is marked so. Gives how many it took, and puts those in coding order. */
int nvt_gop_take(nvt_gop *gop, const nvt_settings *settings, nvt_cuda_picture **pictures, int count);

#endif
