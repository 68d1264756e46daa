/** @file
 *  A small client of the stand-ins, and ways to run one that misbehaves. */
#ifndef NVSIM_TESTS_CLIENT_H
#define NVSIM_TESTS_CLIENT_H

#include "common/results.h"
#include "support/test.h"

#include <ffnvcodec/dynlink_cuda.h>
#include <stdlib.h>
#include <string.h>

tcuInit cuInit;
tcuDeviceGetCount cuDeviceGetCount;
tcuDeviceGetName cuDeviceGetName;
tcuCtxCreate_v2 cuCtxCreate_v2;
tcuCtxDestroy_v2 cuCtxDestroy_v2;
tcuCtxPushCurrent_v2 cuCtxPushCurrent_v2;
tcuCtxPopCurrent_v2 cuCtxPopCurrent_v2;
tcuDevicePrimaryCtxRetain cuDevicePrimaryCtxRetain;
tcuDevicePrimaryCtxRelease cuDevicePrimaryCtxRelease;
tcuDevicePrimaryCtxSetFlags cuDevicePrimaryCtxSetFlags;
tcuMemAlloc_v2 cuMemAlloc_v2;
tcuMemAllocPitch_v2 cuMemAllocPitch_v2;
tcuMemFree_v2 cuMemFree_v2;
tcuMemsetD8Async cuMemsetD8Async;
tcuMemcpy2DAsync_v2 cuMemcpy2DAsync_v2;
tcuMemcpyHtoD_v2 cuMemcpyHtoD_v2;
tcuMemcpyHtoDAsync_v2 cuMemcpyHtoDAsync_v2;
tcuMemcpyDtoH_v2 cuMemcpyDtoH_v2;
tcuMemcpyDtoHAsync_v2 cuMemcpyDtoHAsync_v2;
tcuMemcpyDtoDAsync_v2 cuMemcpyDtoDAsync_v2;
tcuStreamCreate cuStreamCreate;
tcuStreamDestroy_v2 cuStreamDestroy_v2;
tcuStreamQuery cuStreamQuery;
tcuStreamSynchronize cuStreamSynchronize;
tcuStreamAddCallback cuStreamAddCallback;
tcuEventCreate cuEventCreate;
tcuEventRecord cuEventRecord;
tcuEventQuery cuEventQuery;
tcuEventSynchronize cuEventSynchronize;
tcuModuleLoadData cuModuleLoadData;
tcuModuleGetFunction cuModuleGetFunction;
tcuLaunchKernel cuLaunchKernel;
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags);
CUresult cuMemHostAlloc(void **pointer, size_t size, unsigned flags);
CUresult cuMemHostRegister_v2(void *pointer, size_t size, unsigned flags);
CUresult cuMemHostUnregister(void *pointer);
CUresult cuMemGetInfo_v2(size_t *room, size_t *total);
int nvmlInit_v2(void);
int nvmlDeviceGetCount_v2(unsigned *count);
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device);
int nvmlDeviceGetName(void *device, char *name, unsigned size);
int nvmlDeviceGetEncoderStats(void *device, unsigned *sessions, unsigned *fps, unsigned *latency);
int nvmlDeviceGetEncoderSessions(void *device, unsigned *count, unsigned (*sessions)[8]);
int nvmlDeviceGetEncoderUtilization(void *device, unsigned *percent, unsigned *period);

#define OK(call) REQUIRE_EQ(call, 0)

enum { SIZE = 256 };

/** Starts the driver, and makes a current context on the device. */
CUcontext new_context(int device);
CUstream new_stream(unsigned flags);
CUevent recorded_event(CUstream stream);
/** SIZE bytes, all of one value. */
CUdeviceptr new_buffer(uint8_t value);
uint8_t *new_pinned(uint8_t value);
/** The last byte of a buffer as it stands, without waiting for anything. */
int peek(CUdeviceptr buffer);

/** Runs the client in a process of its own, with stderr in the file "stderr". @return its status, as waitpid's. */
int run_client(void (*client)(void));
/** The client breaks that rule first, and is let off at the driver level. */
void expect_breach(const char *rule, void (*client)(void));

/** A test whose body is a client that breaks the rule. */
#define BREACH(name, rule)                  \
    static void name##_client(void);        \
    TEST(name)                              \
    {                                       \
        expect_breach(rule, name##_client); \
    }                                       \
    static void name##_client(void)

#endif
