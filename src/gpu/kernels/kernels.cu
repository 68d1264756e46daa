// The PTX entries. No CUDA toolkit is involved, so this spells out what its headers would give.
#pragma clang force_cuda_host_device begin
#include "kernels.h"
#pragma clang force_cuda_host_device end

#define INDEX(axis) \
    (__nvvm_read_ptx_sreg_ctaid_##axis() * __nvvm_read_ptx_sreg_ntid_##axis() + __nvvm_read_ptx_sreg_tid_##axis())

#define ENTRY(name, params)                                      \
    extern "C" __attribute__((global)) void name(const params p) \
    {                                                            \
        name##_at(&p, INDEX(x), INDEX(y));                       \
    }

NVT_KERNELS(ENTRY)
