/** @file
 *  What the CUDA encoder can do, and what it costs. */
#ifndef NVT_BACKEND_CUDA_FIT_H
#define NVT_BACKEND_CUDA_FIT_H

#include "backend/backend.h"

extern const nvt_option_id nvt_cuda_options[];

nvt_status nvt_cuda_probe(const nvt_gpu *gpu, nvt_caps *caps, nvt_error *err);
double nvt_cuda_speed(const nvt_gpu *gpu, const nvt_settings *settings);
int64_t nvt_cuda_memory(const nvt_settings *settings);
nvt_status nvt_cuda_fit(const nvt_card *card, nvt_settings *settings, bool quiet, nvt_error *err);

/** Chooses all that is left on auto, but the level, which follows the rest as it changes. */
void nvt_cuda_choose(nvt_settings *settings);

#endif
