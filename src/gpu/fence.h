/** @file
 *  A point in a caller's stream, noted on the caller's thread and waited for on ours. */
#ifndef NVT_GPU_FENCE_H
#define NVT_GPU_FENCE_H

#include "core/frame.h"

typedef struct nvt_fence nvt_fence;

/** Marks what is queued on a CUDA frame's stream now. A *fence from an earlier call is used again where it can be, so
 *  that nothing is allocated per frame. Does nothing for a host frame or a complete one.
 *  @return NVT_ERR_INVALID if a caller's planes leave their allocation: a kernel that read them would end CUDA for the
 *          whole process. */
nvt_status nvt_fence_mark(nvt_fence **fence, const nvt_frame *frame, nvt_error *err);

/** How many of @p span bytes at a device address are CUDA memory. A context must be current. */
size_t nvt_cuda_reach(const void *address, size_t span);

/** Makes a CUstream of the current context wait for the mark, which may be of any context. */
nvt_status nvt_fence_wait(const nvt_fence *fence, void *stream, nvt_error *err);

/** Sleeps until the stream has reached the mark. That is the caller's time, however long it takes. */
nvt_status nvt_fence_synchronize(const nvt_fence *fence, nvt_error *err);

/** The same until @p deadline, by nvt_now(), and then NVT_AGAIN. It pushes the fence's context itself. */
nvt_status nvt_fence_poll(const nvt_fence *fence, int64_t deadline, nvt_error *err);

void nvt_fence_destroy(nvt_fence **fence);

#endif
