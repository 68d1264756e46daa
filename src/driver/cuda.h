/** @file
 *  The CUDA driver API, loaded at run time. ffnvcodec gives the types; its loader lacks too much to be of use. */
#ifndef NVT_DRIVER_CUDA_H
#define NVT_DRIVER_CUDA_H

#include <nvtranscode/base.h>

#include <ffnvcodec/dynlink_cuda.h>

/* Values that ffnvcodec leaves out. */
enum {
    NVT_CU_INVALID_VALUE = 1,
    NVT_CU_OUT_OF_MEMORY = 2,
    NVT_CU_ALREADY_REGISTERED = 712,
    NVT_CU_HOST_PORTABLE = 1, /* for both cuMemHostAlloc and cuMemHostRegister */
    NVT_CU_URGENT = -1,       /* a stream's priority, for short work that a thread or a later stage waits for */
    NVT_CU_ATTRIBUTE_GPUDIRECT_RDMA = 116,
    NVT_CU_JIT_SPLIT_COMPILE = 34, /* in the header of CUDA 13.0 */
    NVT_CU_POINTER_MEMORY_TYPE = 2,
    NVT_CU_POINTER_RANGE_START = 11,
    NVT_CU_POINTER_RANGE_SIZE = 12,
};

/* X(name, the suffix of its symbol, parameters). Every driver since 470 has them all. */
#define NVT_CUDA_FUNCTIONS(X)                                                                    \
    X(cuInit, "", (unsigned))                                                                    \
    X(cuDriverGetVersion, "", (int *))                                                           \
    X(cuGetErrorName, "", (CUresult, const char **))                                             \
    X(cuDeviceGetCount, "", (int *))                                                             \
    X(cuDeviceGet, "", (CUdevice *, int))                                                        \
    X(cuDeviceGetName, "", (char *, int, CUdevice))                                              \
    X(cuDeviceGetUuid, "", (CUuuid *, CUdevice))                                                 \
    X(cuDeviceGetPCIBusId, "", (char *, int, CUdevice))                                          \
    X(cuDeviceGetAttribute, "", (int *, int, CUdevice))                                          \
    X(cuDeviceTotalMem, "_v2", (size_t *, CUdevice))                                             \
    X(cuDevicePrimaryCtxRetain, "", (CUcontext *, CUdevice))                                     \
    X(cuDevicePrimaryCtxRelease, "_v2", (CUdevice))                                              \
    X(cuCtxCreate, "_v2", (CUcontext *, unsigned, CUdevice))                                     \
    X(cuCtxDestroy, "_v2", (CUcontext))                                                          \
    X(cuCtxPushCurrent, "_v2", (CUcontext))                                                      \
    X(cuCtxPopCurrent, "_v2", (CUcontext *))                                                     \
    X(cuCtxGetCurrent, "", (CUcontext *))                                                        \
    X(cuCtxGetDevice, "", (CUdevice *))                                                          \
    X(cuMemGetInfo, "_v2", (size_t *, size_t *))                                                 \
    X(cuMemAlloc, "_v2", (CUdeviceptr *, size_t))                                                \
    X(cuMemAllocPitch, "_v2", (CUdeviceptr *, size_t *, size_t, size_t, unsigned))               \
    X(cuMemFree, "_v2", (CUdeviceptr))                                                           \
    X(cuMemHostAlloc, "", (void **, size_t, unsigned))                                           \
    X(cuMemFreeHost, "", (void *))                                                               \
    X(cuMemHostRegister, "_v2", (void *, size_t, unsigned))                                      \
    X(cuMemHostUnregister, "", (void *))                                                         \
    X(cuPointerGetAttribute, "", (void *, int, CUdeviceptr))                                     \
    X(cuMemcpy2DAsync, "_v2", (const CUDA_MEMCPY2D *, CUstream))                                 \
    X(cuMemcpyHtoDAsync, "_v2", (CUdeviceptr, const void *, size_t, CUstream))                   \
    X(cuMemcpyDtoHAsync, "_v2", (void *, CUdeviceptr, size_t, CUstream))                         \
    X(cuMemcpyPeerAsync, "", (CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, size_t, CUstream)) \
    X(cuStreamCreate, "", (CUstream *, unsigned))                                                \
    X(cuStreamCreateWithPriority, "", (CUstream *, unsigned, int))                               \
    X(cuStreamDestroy, "_v2", (CUstream))                                                        \
    X(cuStreamSynchronize, "", (CUstream))                                                       \
    X(cuStreamWaitEvent, "", (CUstream, CUevent, unsigned))                                      \
    X(cuEventCreate, "", (CUevent *, unsigned))                                                  \
    X(cuEventDestroy, "_v2", (CUevent))                                                          \
    X(cuEventRecord, "", (CUevent, CUstream))                                                    \
    X(cuEventQuery, "", (CUevent))                                                               \
    X(cuEventSynchronize, "", (CUevent))                                                         \
    X(cuModuleLoadDataEx, "", (CUmodule *, const void *, unsigned, int *, void **))              \
    X(cuModuleUnload, "", (CUmodule))                                                            \
    X(cuModuleGetFunction, "", (CUfunction *, CUmodule, const char *))                           \
    X(cuLaunchKernel, "",                                                                        \
      (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream, void **, void **))

typedef struct nvt_cuda {
#define X(name, suffix, parameters) CUresult(*name) parameters; // NOLINT(bugprone-macro-parentheses)
    NVT_CUDA_FUNCTIONS(X)
#undef X
} nvt_cuda;

/** Filled once nvt_cuda_load() has succeeded, as it has for whoever holds a GPU or a context. */
extern nvt_cuda nvt_cu;

/** Loads and initialises CUDA on the first call; later ones give the same answer.
 *  @return NVT_ERR_NO_DRIVER or NVT_ERR_OLD_DRIVER, with the remedy. */
nvt_status nvt_cuda_load(nvt_error *err);

/** NVT_OK, NVT_ERR_NO_MEMORY or NVT_ERR_DEVICE for the result of @p call. Notes errors that poison the process. */
nvt_status nvt_cuda_check(CUresult result, const char *call, nvt_error *err);

/** Calls a function of the table and checks it: NVT_CU(err, cuEventRecord, event, stream). */
#define NVT_CU(err, function, ...) nvt_cuda_check(nvt_cu.function(__VA_ARGS__), #function, (err))

/** The same two, for a call that takes a caller's address, stream or context. If CUDA refuses that, the result is
 *  NVT_ERR_INVALID: only NVT_ERR_DEVICE takes a GPU out of service. */
nvt_status nvt_cuda_check_callers(CUresult result, const char *call, nvt_error *err);
#define NVT_CU_CALLERS(err, function, ...) nvt_cuda_check_callers(nvt_cu.function(__VA_ARGS__), #function, (err))

/** Whether CUDA has had an error that lasts until the process ends. */
bool nvt_cuda_poisoned(void);

#endif
