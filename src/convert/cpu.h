/** @file
 *  Conversions between images on the host. */
#ifndef NVT_CONVERT_CPU_H
#define NVT_CONVERT_CPU_H

#include "convert/swscale.h"
#include "convert/workspace.h"

typedef struct nvt_cpu {
    nvt_threadpool threadpool;
    nvt_workspace space;
    nvt_swscale *scaler;
} nvt_cpu;

void nvt_cpu_init(nvt_cpu *cpu);
void nvt_cpu_destroy(nvt_cpu *cpu);

/** @p inputs hold the pixels of the plan's. */
nvt_status nvt_cpu_convert(nvt_cpu *cpu, const nvt_convert_plan *plan, const nvt_image inputs[NVT_INPUTS],
                           const nvt_image *target, nvt_error *err);

#endif
