/** @file
 *  The CUresult values that the stand-ins return; ffnvcodec's header has only a few. */
#ifndef NVSIM_RESULTS_H
#define NVSIM_RESULTS_H

#include "common/nvsim.h"

#define NVSIM_RESULTS(X)                                                                   \
    X(INVALID_VALUE, 1, "invalid argument")                                                \
    X(OUT_OF_MEMORY, 2, "out of memory")                                                   \
    X(NOT_INITIALIZED, 3, "initialization error")                                          \
    X(DEINITIALIZED, 4, "driver shutting down")                                            \
    X(DEVICE_UNAVAILABLE, 46, "CUDA-capable device(s) is/are busy or unavailable")         \
    X(NO_DEVICE, 100, "no CUDA-capable device is detected")                                \
    X(INVALID_DEVICE, 101, "invalid device ordinal")                                       \
    X(INVALID_IMAGE, 200, "device kernel image is invalid")                                \
    X(INVALID_CONTEXT, 201, "invalid device context")                                      \
    X(MAP_FAILED, 205, "mapping of buffer object failed")                                  \
    X(NO_BINARY_FOR_GPU, 209, "no kernel image is available for execution on the device")  \
    X(PEER_ACCESS_UNSUPPORTED, 217, "peer access is not supported between these devices")  \
    X(INVALID_PTX, 218, "a PTX JIT compilation failed")                                    \
    X(JIT_COMPILER_NOT_FOUND, 221, "PTX JIT compiler library not found")                   \
    X(UNSUPPORTED_PTX_VERSION, 222, "the PTX was compiled with an unsupported toolchain")  \
    X(JIT_COMPILATION_DISABLED, 223, "PTX JIT compilation was disabled")                   \
    X(INVALID_HANDLE, 400, "invalid resource handle")                                      \
    X(NOT_FOUND, 500, "named symbol not found")                                            \
    X(NOT_READY, 600, "device not ready")                                                  \
    X(ILLEGAL_ADDRESS, 700, "an illegal memory access was encountered")                    \
    X(LAUNCH_OUT_OF_RESOURCES, 701, "too many resources requested for launch")             \
    X(LAUNCH_TIMEOUT, 702, "the launch timed out and was terminated")                      \
    X(PEER_ACCESS_NOT_ENABLED, 705, "peer access has not been enabled")                    \
    X(CONTEXT_IS_DESTROYED, 709, "context is destroyed")                                   \
    X(HOST_MEMORY_ALREADY_REGISTERED, 712, "part or all of the range is already mapped")   \
    X(HOST_MEMORY_NOT_REGISTERED, 713, "pointer is not in a registered memory region")     \
    X(LAUNCH_FAILED, 719, "unspecified launch failure")                                    \
    X(NOT_PERMITTED, 800, "operation not permitted")                                       \
    X(NOT_SUPPORTED, 801, "operation not supported")                                       \
    X(SYSTEM_DRIVER_MISMATCH, 803, "unsupported display driver / cuda driver combination") \
    X(UNKNOWN, 999, "unknown error")

#define NVSIM_RESULT(name, value, text) ERR_##name = (value),
enum { NVSIM_RESULTS(NVSIM_RESULT) };
#undef NVSIM_RESULT

/** What nvsim_enter() said, as a CUresult; @p usual is the function's most likely failure. */
static inline int nvsim_cuda_result(int fault, int usual)
{
    switch (fault) {
    case NVSIM_FAULT_ERROR:
        return usual;
    case NVSIM_FAULT_LOST:
        return ERR_UNKNOWN;
    case NVSIM_FAULT_STICKY:
        return ERR_ILLEGAL_ADDRESS;
    default:
        return fault;
    }
}

#endif
