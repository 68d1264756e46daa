#ifndef NVT_GPU_DECODERS_H
#define NVT_GPU_DECODERS_H

#include "gpu/device.h"

/** How many NVDEC engines it has; 0 if the driver does not tell. */
int nvt_gpu_decoders(const nvt_gpu *gpu);

#endif
