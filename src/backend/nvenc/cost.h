/** @file
 *  NVENC's speed and memory, for the scheduler. */
#ifndef NVT_BACKEND_NVENC_COST_H
#define NVT_BACKEND_NVENC_COST_H

#include "core/settings.h"
#include "gpu/device.h"

typedef enum nvt_generation { NVT_PASCAL, NVT_TURING, NVT_AMPERE, NVT_ADA, NVT_BLACKWELL } nvt_generation;

typedef struct nvt_engine {
    nvt_generation generation;
    int clock; /* the video clock in MHz, or 0 if unknown */
} nvt_engine;

/** The nearest generation for which NVIDIA has published speeds. */
nvt_generation nvt_generation_of(int compute_major, int compute_minor);

/** Frames a second that one engine does with these resolved settings. */
double nvt_engine_fps(const nvt_engine *engine, const nvt_settings *settings);

/** nvt_resource_model's speed and memory. */
double nvenc_speed(const nvt_gpu *gpu, const nvt_settings *settings);
int64_t nvenc_memory(const nvt_settings *settings);

#endif
