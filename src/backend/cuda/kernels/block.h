/** @file
 *  One source for the GPU and the CPU. A kernel is written as the work of one thread block, in phases. A phase is a
 *  loop whose items do not depend on each other: on the GPU the threads share the items, with a barrier on either side,
 *  and on the CPU it is a plain loop. What outlives a phase is in the kernel's shared struct. Code outside a phase runs
 *  in every thread, so it may only read. */
#ifndef NVT_BACKEND_CUDA_KERNELS_BLOCK_H
#define NVT_BACKEND_CUDA_KERNELS_BLOCK_H

#include "gpu/kernels/integers.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NVT_WARP 32

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument names a variable
#ifdef __CUDA__

#define NVT_FN static inline __attribute__((always_inline))
#define NVT_TABLE static constexpr
#define NVT_UNROLL _Pragma("unroll")
#define NVT_PRAGMA(text) _Pragma(#text)
#define NVT_UNROLL_BY(count) NVT_PRAGMA(unroll count)
#define NVT_THREAD __nvvm_read_ptx_sreg_tid_x()
#define NVT_BETWEEN(barrier) for (int once = (barrier, 1); once; once = (barrier, 0))

/** A phase of the whole block. */
#define NVT_EACH_ITEM(i, count) \
    NVT_BETWEEN(__syncthreads()) for (int i = NVT_THREAD; i < (count); i += __nvvm_read_ptx_sreg_ntid_x())
/** A phase of one warp, with an item for each of its lanes. */
#define NVT_EACH_LANE(i) \
    NVT_BETWEEN(__nvvm_bar_warp_sync(~0U)) for (int i = NVT_THREAD % NVT_WARP, todo = 1; todo; todo = 0)
/** A phase of the whole block in which each warp goes through phases of its own. */
#define NVT_EACH_WARP(i, count) NVT_BETWEEN(__syncthreads()) for (int i = NVT_THREAD / NVT_WARP, go = 1; go; go = 0)

#else

#define NVT_FN static inline
#define NVT_TABLE static const
#define NVT_UNROLL
#define NVT_UNROLL_BY(count)

/** Whoever runs the kernels on a CPU defines this. With it set, phases take their items last first, which must not
 *  change the result. */
extern _Thread_local bool nvt_items_backwards;

#define NVT_EACH_ITEM(i, count)                                                            \
    for (int i##_left = (count), i = nvt_items_backwards ? i##_left - 1 : 0; i##_left > 0; \
         i##_left--, i += nvt_items_backwards ? -1 : 1)
#define NVT_EACH_LANE(i) NVT_EACH_ITEM (i, NVT_WARP)
#define NVT_EACH_WARP(i, count) NVT_EACH_ITEM (i, count)

#endif
// NOLINTEND(bugprone-macro-parentheses)

NVT_FN int nvt_abs(int a)
{
    return a < 0 ? -a : a;
}

NVT_FN int nvt_clamp(int value, int low, int high)
{
    return nvt_min(nvt_max(value, low), high);
}

NVT_FN int nvt_divide_up(int value, int divisor)
{
    return (value + divisor - 1) / divisor;
}

/** Rounded down; @p value is not 0. */
NVT_FN int nvt_log2(uint32_t value)
{
    return 31 - __builtin_clz(value);
}

/** 256 log2(value), within 2; @p value is not 0. */
NVT_FN int nvt_log2_fixed(uint32_t value)
{
    int whole = nvt_log2(value), part = (int)(value << (31 - whole) >> 23 & 255);
    return whole * 256 + part + (part * (256 - part) * 89 >> 16);
}

/** 256 times 2 to the power of exponent / 256, within half a percent; the exponent is under 22 * 256. */
NVT_FN int nvt_exp2_fixed(int exponent)
{
    int whole = exponent >> 8, part = exponent & 255, value = 256 + part - (part * (256 - part) * 88 >> 16);
    return whole >= 0 ? value << whole : value >> nvt_min(-whole, 31);
}

/* Atomic, with no ordering. Each returns the value before. */

NVT_FN uint32_t nvt_atomic_add(uint32_t *word, uint32_t value)
{
#ifdef __CUDA__
    return __nvvm_atom_add_gen_i((int *)word, value);
#else
    uint32_t before = *word;
    *word = before + value;
    return before;
#endif
}

NVT_FN void nvt_atomic_or(uint32_t *word, uint32_t value)
{
#ifdef __CUDA__
    __nvvm_atom_or_gen_i((int *)word, value);
#else
    *word |= value;
#endif
}

NVT_FN void nvt_atomic_max(uint32_t *word, uint32_t value)
{
#ifdef __CUDA__
    __nvvm_atom_max_gen_ui(word, value);
#else
    *word = *word > value ? *word : value;
#endif
}

/* Between blocks of one launch. A block only ever waits for one that took its ticket earlier, and so already runs. */

/** What a word holds until it is published. It is neither a count nor a pair of vectors. */
#define NVT_PENDING 0x8002800280028002ULL

NVT_FN void nvt_publish(uint64_t *word, uint64_t value)
{
#ifdef __CUDA__
    asm volatile("st.relaxed.gpu.u64 [%0], %1;" : : "l"(word), "l"(value) : "memory");
#else
    *word = value;
#endif
}

/** As nvt_publish(), and whoever has seen it and called nvt_acquire() also sees the block's earlier phases. */
NVT_FN void nvt_release(uint64_t *word, uint64_t value)
{
#ifdef __CUDA__
    asm volatile("st.release.gpu.u64 [%0], %1;" : : "l"(word), "l"(value) : "memory");
#else
    *word = value;
#endif
}

NVT_FN void nvt_acquire(void)
{
#ifdef __CUDA__
    asm volatile("fence.acq_rel.gpu;" : : : "memory");
#endif
}

/** The word, once it is published and at least @p least. After some tens of seconds it sets @p stalled and gives 0,
 *  since a trap would destroy the caller's context. */
NVT_FN uint64_t nvt_await(const uint64_t *word, uint64_t least, uint32_t *stalled)
{
#ifdef __CUDA__
    for (int tries = 0; tries < 1 << 25; tries++) {
        uint64_t value;
        asm volatile("ld.relaxed.gpu.u64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
        if (value != NVT_PENDING && value >= least)
            return value;
        if (tries % 1024 == 1023 && *(volatile uint32_t *)stalled)
            break;
        asm volatile("nanosleep.u32 %0;" : : "r"(tries < 4 ? 250 : tries < 16 ? 600 : 1500));
    }
#else
    uint64_t value;
    __builtin_memcpy(&value, word, sizeof value);
    if (value != NVT_PENDING && value >= least)
        return value;
#endif
    nvt_atomic_or(stalled, 1);
    return 0;
}

#endif
