#ifndef NVT_CONVERT_HOST_KERNELS_H
#define NVT_CONVERT_HOST_KERNELS_H

#include "convert/threadpool.h"
#include "gpu/kernel_id.h"

/** Does on the CPU what a launch of @p width by @p height threads would. */
void nvt_run_on_host(nvt_threadpool *threadpool, nvt_kernel kernel, const void *params, int width, int height);

#endif
