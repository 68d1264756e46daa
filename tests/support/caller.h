/** @file
 *  CUDA as a program that links the library would use it, with a context and a stream of its own. */
#ifndef TESTS_SUPPORT_CALLER_H
#define TESTS_SUPPORT_CALLER_H

#include <ffnvcodec/dynlink_cuda.h>

/* X(name, the suffix of its symbol, parameters) */
#define CALLER_FUNCTIONS(X)                                                    \
    X(cuInit, "", (unsigned))                                                  \
    X(cuCtxCreate, "_v2", (CUcontext *, unsigned, CUdevice))                   \
    X(cuCtxDestroy, "_v2", (CUcontext))                                        \
    X(cuCtxGetCurrent, "", (CUcontext *))                                      \
    X(cuMemAlloc, "_v2", (CUdeviceptr *, size_t))                              \
    X(cuMemGetInfo, "_v2", (size_t *, size_t *))                               \
    X(cuMemFree, "_v2", (CUdeviceptr))                                         \
    X(cuMemHostAlloc, "", (void **, size_t, unsigned))                         \
    X(cuMemFreeHost, "", (void *))                                             \
    X(cuMemcpyHtoDAsync, "_v2", (CUdeviceptr, const void *, size_t, CUstream)) \
    X(cuMemcpyDtoH, "_v2", (void *, CUdeviceptr, size_t))                      \
    X(cuStreamCreate, "", (CUstream *, unsigned))                              \
    X(cuStreamDestroy, "_v2", (CUstream))                                      \
    X(cuStreamSynchronize, "", (CUstream))                                     \
    X(cuLaunchHostFunc, "", (CUstream, void (*)(void *), void *))              \
    X(cuModuleLoadData, "", (CUmodule *, const void *))                        \
    X(cuModuleGetFunction, "", (CUfunction *, CUmodule, const char *))         \
    X(cuLaunchKernel, "",                                                      \
      (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream, void **, void **))

typedef struct test_caller {
#define X(name, suffix, parameters) CUresult(*name) parameters; // NOLINT(bugprone-macro-parentheses)
    CALLER_FUNCTIONS(X)
#undef X
    CUcontext context;
    CUstream stream; /* non-blocking */
} test_caller;

/** Calls CUDA, and ends the process if that fails. */
#define CALLER_DO(caller, function, ...) test_caller_check((caller)->function(__VA_ARGS__), #function)

void test_caller_check(CUresult result, const char *call);

/** Makes a context on the first GPU, and leaves it current. */
void test_caller_open(test_caller *caller);

void test_caller_close(test_caller *caller);

#endif
