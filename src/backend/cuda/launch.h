/** @file
 *  Queues the encoder's kernels and copies on its streams. The context must be current. Calls can follow each other
 *  untested: after a failure they do nothing, and the first one is kept. */
#ifndef NVT_BACKEND_CUDA_LAUNCH_H
#define NVT_BACKEND_CUDA_LAUNCH_H

#include "backend/cuda/plan.h"
#include "gpu/module.h"

typedef enum nvt_h264_kernel {
#define KERNEL(name, shared_type, blocks, threads, least_blocks) NVT_H264_##name,
#include "backend/cuda/kernels/kernels.def"
#undef KERNEL
} nvt_h264_kernel;

typedef struct nvt_launcher {
    nvt_module *module;
    nvt_launch launch; /* with the arena and the sequence */
    nvt_status status;
    nvt_error *err;
} nvt_launcher;

/** Loads the kernels, unless this context has them. */
nvt_status nvt_h264_load(nvt_module *module, nvt_error *err);

void nvt_launch_kernel(nvt_launcher *launcher, CUstream stream, nvt_h264_kernel kernel, const nvt_task *tasks,
                       int count);

/** Copies parts of a ring to the same places in a pinned copy of it. */
void nvt_download_ring(nvt_launcher *launcher, CUstream stream, const nvt_ring *ring, uint64_t first, int count,
                       void *to);

void nvt_record_event(nvt_launcher *launcher, CUevent event, CUstream stream);
void nvt_await_event(nvt_launcher *launcher, CUstream stream, CUevent event);

/** Sleeps until the event has happened. */
void nvt_finish_event(nvt_launcher *launcher, CUevent event);

#endif
