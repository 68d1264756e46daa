// The PTX entries. No CUDA toolkit is involved, so this spells out what its headers would give.
#pragma clang force_cuda_host_device begin
#include "kernels.h"
#pragma clang force_cuda_host_device end

#define KERNEL(name, shared_type, blocks, threads, least_blocks)                                                       \
    extern "C" __attribute__((global, launch_bounds(threads, least_blocks))) void h264_##name(const nvt_launch launch) \
    {                                                                                                                  \
        __attribute__((shared)) shared_type shared;                                                                    \
        nvt_##name(&launch, &launch.tasks[__nvvm_read_ptx_sreg_ctaid_y()], __nvvm_read_ptx_sreg_ctaid_x(), &shared);   \
    }
#include "kernels.def"
