/** @file
 *  A set of kernels in one context, loaded when first needed. The context must be current. */
#ifndef NVT_GPU_MODULE_H
#define NVT_GPU_MODULE_H

#include "driver/cuda.h"
#include "gpu/kernel_id.h"

#include <pthread.h>
#include <stdatomic.h>

typedef enum nvt_module_id { NVT_MODULE_CONVERTER, NVT_MODULE_ENCODER, NVT_MODULE_COUNT } nvt_module_id;

#define NVT_MAX_ENTRIES 32

typedef struct nvt_ptx {
    const char *text;
    const char *const *entries;
    int count;
    const char *capability; /* the least compute capability, for messages */
} nvt_ptx;

typedef struct nvt_module {
    pthread_mutex_t loading;
    atomic_bool ready;
    CUmodule handle;
    CUfunction functions[NVT_MAX_ENTRIES]; /* as the entries */
} nvt_module;

#define NVT_MODULE_INITIALIZER               \
    {                                        \
        .loading = PTHREAD_MUTEX_INITIALIZER \
    }

/** Does nothing if it is loaded. NVT_ERR_UNSUPPORTED if the kernels cannot load here. */
nvt_status nvt_module_load(nvt_module *module, const nvt_ptx *ptx, nvt_error *err);

/** Queues at least @p width by @p height threads of a converter's kernel. NVT_ERR_UNSUPPORTED if the kernels cannot
 * load or launch here. */
nvt_status nvt_module_launch(nvt_module *module, nvt_kernel kernel, void *params, int width, int height,
                             CUstream stream, nvt_error *err);

void nvt_module_unload(nvt_module *module);

#endif
