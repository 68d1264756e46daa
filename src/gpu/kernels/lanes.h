/** @file
 *  Four numbers at once. A GPU thread takes them in turn; a CPU has instructions for them, which the compiler does not
 *  always find by itself. */
#ifndef NVT_GPU_KERNELS_LANES_H
#define NVT_GPU_KERNELS_LANES_H

#if defined(__SSE__) && !defined(__CUDA__)
#define NVT_SSE 1
#include <xmmintrin.h>
#endif

#define NVT_INLINE static inline __attribute__((always_inline))

/** Most threads work on this many samples, which then share their weights and addresses. */
#define NVT_LANES 4
typedef float nvt_lanes __attribute__((vector_size(NVT_LANES * sizeof(float))));
typedef int nvt_int_lanes __attribute__((vector_size(NVT_LANES * sizeof(int))));

NVT_INLINE nvt_lanes nvt_all(float value)
{
    nvt_lanes out = {value, value, value, value};
    return out;
}

#ifdef NVT_SSE
#define nvt_lower _mm_min_ps
#define nvt_higher _mm_max_ps
#define nvt_root _mm_sqrt_ps
#else
NVT_INLINE nvt_lanes nvt_lower(nvt_lanes a, nvt_lanes b)
{
    nvt_lanes out = {__builtin_fminf(a[0], b[0]), __builtin_fminf(a[1], b[1]), __builtin_fminf(a[2], b[2]),
                     __builtin_fminf(a[3], b[3])};
    return out;
}

NVT_INLINE nvt_lanes nvt_higher(nvt_lanes a, nvt_lanes b)
{
    nvt_lanes out = {__builtin_fmaxf(a[0], b[0]), __builtin_fmaxf(a[1], b[1]), __builtin_fmaxf(a[2], b[2]),
                     __builtin_fmaxf(a[3], b[3])};
    return out;
}

NVT_INLINE nvt_lanes nvt_root(nvt_lanes a)
{
    nvt_lanes out = {__builtin_sqrtf(a[0]), __builtin_sqrtf(a[1]), __builtin_sqrtf(a[2]), __builtin_sqrtf(a[3])};
    return out;
}
#endif

/** To the nearest whole number from 0 to @p max. What is not a number gives 0. */
NVT_INLINE nvt_int_lanes nvt_round(nvt_lanes values, float max)
{
    return __builtin_convertvector(nvt_lower(nvt_higher(values + 0.5F, nvt_all(0)), nvt_all(max)), nvt_int_lanes);
}

#endif
