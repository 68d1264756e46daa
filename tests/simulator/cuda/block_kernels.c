/* Runs the encoder's kernels a block at a time. A GPU promises no order among threads or blocks and leaves shared
 * memory as it finds it, so NVSIM_BACKWARDS=1 takes both last first, and shared memory starts as rubbish. */
#include "cuda/kernel.h"

#include <stdlib.h>
#include <string.h>

#include "backend/cuda/kernels/kernels.h"

_Thread_local bool nvt_items_backwards;

static void read_order(void)
{
    const char *backwards = getenv("NVSIM_BACKWARDS");
    nvt_items_backwards = backwards && *backwards == '1';
}

#define KERNEL(name, shared_type, blocks, threads, least_blocks)                   \
    static void run_##name(const void *params, int width, int height)              \
    {                                                                              \
        const nvt_launch *launch = params;                                         \
        int across = width / (threads), count = across * height;                   \
        shared_type shared;                                                        \
        read_order();                                                              \
        for (int i = 0; i < count; i++) {                                          \
            int at = nvt_items_backwards ? count - 1 - i : i;                      \
            memset(&shared, nvt_items_backwards ? 0x5b : 0xa4, sizeof shared);     \
            nvt_##name(launch, &launch->tasks[at / across], at % across, &shared); \
        }                                                                          \
    }
#include "backend/cuda/kernels/kernels.def"
#undef KERNEL

const struct kernel block_kernels[] = {
#define KERNEL(name, shared_type, blocks, threads, least_blocks) \
    {"h264_" #name, sizeof(nvt_launch), run_##name, threads},
#include "backend/cuda/kernels/kernels.def"
    {0}};
