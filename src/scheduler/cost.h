/** @file
 *  How much of an engine a session needs. */
#ifndef NVT_SCHEDULER_COST_H
#define NVT_SCHEDULER_COST_H

#include "core/settings.h"

typedef enum nvt_generation { NVT_PASCAL, NVT_TURING, NVT_AMPERE, NVT_ADA, NVT_BLACKWELL } nvt_generation;

typedef struct nvt_engine {
    nvt_generation generation;
    int clock; /* the video clock in MHz, or 0 if unknown */
} nvt_engine;

/** The nearest generation for which NVIDIA has published speeds. */
nvt_generation nvt_generation_of(int compute_major, int compute_minor);

/** Frames a second that one engine does with these resolved settings. */
double nvt_engine_fps(const nvt_engine *engine, const nvt_settings *settings);

/** Engines that the stream needs at its frame rate. */
double nvt_cost(const nvt_engine *engine, const nvt_settings *settings);

/** A rough figure for the session's GPU memory, in bytes. */
int64_t nvt_memory_cost(const nvt_settings *settings);

#endif
