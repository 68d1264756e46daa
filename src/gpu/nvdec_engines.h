#ifndef NVT_GPU_NVDEC_ENGINES_H
#define NVT_GPU_NVDEC_ENGINES_H

#include "gpu/device.h"

/** Whether NVDEC's library is there, or why not. It is loaded once. */
nvt_status nvt_nvdec_load(nvt_error *err);

/** How many NVDEC engines it has; 0 if the driver does not tell. */
int nvt_gpu_nvdec_engines(const nvt_gpu *gpu);

#endif
