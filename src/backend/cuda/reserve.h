/** @file
 *  Keeps one decoder's buffer over chunks that are encoded apart: each leaves the next a reserve in it. */
#ifndef NVT_BACKEND_CUDA_RESERVE_H
#define NVT_BACKEND_CUDA_RESERVE_H

#include "backend/cuda/coder.h"

/** Sets the buffer's fullness at the first picture, and at the first after a drain. */
void nvt_reserve_begin(nvt_cuda_coder *coder, const nvt_picture *picture);

/** Sets floor for the batch and the lookahead, whose periods are set. */
void nvt_reserve_set_floors(const nvt_cuda_coder *coder, const nvt_rate_window *window);

#endif
