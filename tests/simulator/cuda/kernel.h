/* The host C bodies of the product's kernels. */
#ifndef NVSIM_CUDA_KERNEL_H
#define NVSIM_CUDA_KERNEL_H

#include <stddef.h>

struct kernel {
    const char *name;
    size_t size;                                            /* of its only parameter */
    void (*run)(const void *params, int width, int height); /* in threads */
    /* For a kernel written as the work of a block: the block's size. Only the first word of its parameter is an
     * address. 0 for one written as the work of a thread. */
    unsigned threads;
};

/** Ends with a row that has no name. */
extern const struct kernel block_kernels[];

#endif
