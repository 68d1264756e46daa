/** @file
 *  All the kernels of kernels.def. */
#ifndef NVT_BACKEND_CUDA_KERNELS_KERNELS_H
#define NVT_BACKEND_CUDA_KERNELS_KERNELS_H

#include "cabac.h"
#include "deblock.h"
#include "decide.h"
#include "interpolate.h"
#include "intra.h"

#endif
