#ifndef NVT_BACKEND_NVENC_PROBE_H
#define NVT_BACKEND_NVENC_PROBE_H

#include "backend/nvenc/sdk.h"
#include "gpu/device.h"

/** nvt_backend.probe. */
nvt_status nvenc_probe(const nvt_gpu *gpu, nvt_caps *caps, nvt_error *err) PER_API(nvenc_probe);

#endif
