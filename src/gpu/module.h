/** @file
 *  The kernels in one context, loaded when first launched. The context must be current. */
#ifndef NVT_GPU_MODULE_H
#define NVT_GPU_MODULE_H

#include "driver/cuda.h"
#include "gpu/kernel_id.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct nvt_module {
    pthread_mutex_t loading;
    atomic_bool ready;
    CUmodule handle;
    CUfunction functions[NVT_KERNEL_COUNT];
} nvt_module;

#define NVT_MODULE_INITIALIZER               \
    {                                        \
        .loading = PTHREAD_MUTEX_INITIALIZER \
    }

/** Queues at least @p width by @p height threads. NVT_ERR_UNSUPPORTED if the kernels cannot load or launch here. */
nvt_status nvt_module_launch(nvt_module *module, nvt_kernel kernel, void *params, int width, int height,
                             CUstream stream, nvt_error *err);

void nvt_module_unload(nvt_module *module);

#endif
