/** @file
 *  The GPUs that CUDA shows this process, and contexts on them. All of it is safe from any thread. */
#ifndef NVT_GPU_DEVICE_H
#define NVT_GPU_DEVICE_H

#include <nvtranscode/base.h>

#define NVT_MAX_GPUS 64

/** Lasts as long as the process. */
typedef struct nvt_gpu {
    int index;     /* CUDA's ordinal */
    char uuid[48]; /* "GPU-…", as NVML spells it */
    char name[96];
    char bus_id[32];
    int compute_major, compute_minor;
    int multiprocessors;
    int copy_engines;
    bool gpudirect_rdma;
    uint64_t memory;
    int device; /* its CUdevice */
} nvt_gpu;

/** At least one GPU, or NVT_ERR_NO_DRIVER or NVT_ERR_OLD_DRIVER, or a guarded call's error. Creates no context. */
nvt_status nvt_gpu_list(const nvt_gpu **gpus, int *count, nvt_error *err);

/** By index, or by a UUID or its start. NVT_ERR_INVALID names the GPUs that there are. */
nvt_status nvt_gpu_find(const char *text, const nvt_gpu **gpu, nvt_error *err);

/** The GPU that a value of the gpu option fixes, or NULL for auto, which loads no driver. */
nvt_status nvt_gpu_fixed(const char *text, const nvt_gpu **gpu, nvt_error *err);

/** Whether CUDA has had an error that lasts until the process ends, after which only the CPU is left. */
bool nvt_gpu_poisoned(void);

/** Counted. */
typedef struct nvt_context nvt_context;

/** The process's one private context on that GPU. One that has held pictures stays for the life of the process, so
 *  that the next stream starts at once. Of those that were only probed, the last stays until another is put to use. */
nvt_status nvt_context_shared(const nvt_gpu *gpu, nvt_context **context, nvt_error *err);

/** Borrows a caller's CUcontext; one of ours yields the shared context. */
nvt_status nvt_context_wrap(void *cuda_context, nvt_context **context, nvt_error *err);

nvt_context *nvt_context_ref(nvt_context *context); /* accepts NULL */
void nvt_context_unref(nvt_context **context);

const nvt_gpu *nvt_context_gpu(const nvt_context *context);

/** To free memory or load a module, the driver waits for all that is queued in the context, and lets nothing else start
 *  meanwhile. Making or freeing a decoder does so dozens of times, which beside full queues takes a second. So that is
 *  done under a hold, and whoever queues long work with no deadline awaits its release, for 0.25 s at most. */
void nvt_context_hold_work(nvt_context *context);
void nvt_context_release_work(nvt_context *context);
void nvt_context_await_release(const nvt_context *context);

/** The GPU of a CUcontext that the library holds; else NULL. It makes no driver call. */
const nvt_gpu *nvt_context_gpu_of(const void *cuda_context);
void *nvt_context_cuda(const nvt_context *context);

/** Every driver call lies between these two, and the time between them is the driver's (core/watch.h). Pop only after a
 * push that succeeded. */
nvt_status nvt_context_push(const nvt_context *context, nvt_error *err);
void nvt_context_pop(const nvt_context *context);

nvt_status nvt_context_free_memory(const nvt_context *context, uint64_t *bytes, nvt_error *err);

#endif
