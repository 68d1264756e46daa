/** @file
 *  Whether a resource of a GPU failed lately. Safe from any thread. */
#ifndef NVT_SCHEDULER_HEALTH_H
#define NVT_SCHEDULER_HEALTH_H

#include "scheduler/resource.h"

typedef enum nvt_health {
    NVT_HEALTHY,
    NVT_SUSPECT, /* it failed somebody lately: a last resort */
    NVT_FAILED,  /* it failed this process in mid-stream: not to be used for now */
} nvt_health;

nvt_health nvt_health_of(nvt_resource resource, const nvt_gpu *gpu);

/** A session did not open there, which says nothing of the GPU's other resource. */
void nvt_health_suspect(nvt_resource resource, const nvt_gpu *gpu);

#endif
