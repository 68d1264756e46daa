/** @file
 *  What both sets of kernels need of integer arithmetic. */
#ifndef NVT_GPU_KERNELS_INTEGERS_H
#define NVT_GPU_KERNELS_INTEGERS_H

static inline int nvt_min(int a, int b)
{
    return a < b ? a : b;
}

static inline int nvt_max(int a, int b)
{
    return a > b ? a : b;
}

#endif
