/** @file
 *  How many frame periods each picture stands for in rate control, which differs where the frame rate varies. */
#ifndef NVT_BACKEND_CUDA_PERIODS_H
#define NVT_BACKEND_CUDA_PERIODS_H

#include "backend/cuda/coder.h"

/** Takes the time of the picture that has just been received. */
void nvt_periods_add(nvt_cuda_coder *coder, uint64_t number, int64_t pts);

/** Before a drain. @p end: as for nvt_backend.drain. */
void nvt_periods_end(nvt_cuda_coder *coder, int64_t end);

/** Whether a step between two times that is not yet known must be taken to be as short as any. */
bool nvt_periods_may_vary(const nvt_cuda_coder *coder);

/** Sets periods and counted for the batch and the lookahead. */
void nvt_periods_share_out(const nvt_cuda_coder *coder, const nvt_rate_window *window);

/** Whether the step after the latest picture is a guess that may turn out too long for the buffer. */
bool nvt_periods_guesses_step(const nvt_cuda_coder *coder);

#endif
