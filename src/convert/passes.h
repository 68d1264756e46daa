/** @file
 *  A plan as runs of kernels, the same on the GPU and the CPU. The images lie where the workspace does, with their
 *  words aligned. */
#ifndef NVT_CONVERT_PASSES_H
#define NVT_CONVERT_PASSES_H

#include "convert/workspace.h"

/** Sets @p progressive to the source, or to its deinterlaced copy in scratch memory. */
nvt_status nvt_passes_deinterlace(nvt_workspace *space, const nvt_convert_plan *plan,
                                  const nvt_image inputs[NVT_INPUTS], nvt_image *progressive, nvt_error *err);

/** All that comes after. */
nvt_status nvt_passes_convert(nvt_workspace *space, const nvt_convert_plan *plan, const nvt_image *source,
                              const nvt_image *target, nvt_error *err);

#endif
