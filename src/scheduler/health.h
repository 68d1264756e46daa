/** @file
 *  Whether a GPU failed lately. Safe from any thread. */
#ifndef NVT_SCHEDULER_HEALTH_H
#define NVT_SCHEDULER_HEALTH_H

#include "gpu/device.h"

typedef enum nvt_health {
    NVT_HEALTHY,
    NVT_SUSPECT, /* it failed somebody lately: a last resort */
    NVT_FAILED,  /* it failed this process in mid-stream: not to be used for now */
} nvt_health;

nvt_health nvt_health_of(const nvt_gpu *gpu);
void nvt_health_suspect(const nvt_gpu *gpu);

#endif
