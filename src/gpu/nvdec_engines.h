#ifndef NVT_GPU_NVDEC_ENGINES_H
#define NVT_GPU_NVDEC_ENGINES_H

#include "gpu/device.h"

/** How many NVDEC engines it has; 0 if the driver does not tell. */
int nvt_gpu_nvdec_engines(const nvt_gpu *gpu);

#endif
