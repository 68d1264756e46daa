/** @file
 *  The kernels, as C that both clang's CUDA mode and the host compiler take.
 *
 *  For each X(name, params), `name_at(const params *, x, y)` is the work of one thread, and checks its own bounds. The
 *  PTX entry `name` takes the struct by value. Addresses lie in the struct itself, never in a table. */
#ifndef NVT_GPU_KERNELS_KERNELS_H
#define NVT_GPU_KERNELS_KERNELS_H

#include "blend.h"
#include "deinterlace.h"
#include "import.h"
#include "recolor.h"
#include "scale.h"

#define NVT_KERNELS(X)                     \
    X(nvt_repack, nvt_repack_params)       \
    X(nvt_scale_rows, nvt_scale_params)    \
    X(nvt_scale_columns, nvt_scale_params) \
    X(nvt_import, nvt_import_params)       \
    X(nvt_blend, nvt_blend_params)         \
    X(nvt_recolor, nvt_recolor_params)     \
    X(nvt_deinterlace, nvt_deinterlace_params)

#endif
