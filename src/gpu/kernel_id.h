#ifndef NVT_GPU_KERNEL_ID_H
#define NVT_GPU_KERNEL_ID_H

#include "gpu/kernels/kernels.h"

/** NVT_KERNEL(nvt_repack) */
#define NVT_KERNEL(name) NVT_KERNEL_##name

typedef enum nvt_kernel {
#define X(name, params) NVT_KERNEL_##name,
    NVT_KERNELS(X)
#undef X
        NVT_KERNEL_COUNT
} nvt_kernel;

#endif
