/** @file
 *  The conversions that libswscale does right, and faster than the kernels' bodies. */
#ifndef NVT_CONVERT_SWSCALE_H
#define NVT_CONVERT_SWSCALE_H

#include "convert/convert_plan.h"

/** Its vector code reads and writes whole blocks of this many bytes, and it complains of images that have none. */
#define NVT_SWSCALE_ALIGNMENT 32

typedef struct nvt_swscale nvt_swscale;

/** Whether it can take the plan's cropped and turned source to the target. */
bool nvt_swscale_suits(const nvt_convert_plan *plan, const nvt_image *target);

/** Makes or remakes *scaler as needed. */
nvt_status nvt_swscale_run(nvt_swscale **scaler, const nvt_convert_plan *plan, int cores, const nvt_image *source,
                           const nvt_image *target, nvt_error *err);

void nvt_swscale_destroy(nvt_swscale **scaler);

#endif
