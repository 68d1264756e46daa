/* For each rule of the simulated libcuda, a client that breaks it. */
#include "client.h"

#include "gpu/kernels/kernels.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

static uint8_t host[2 * SIZE];

BREACH(call_before_init, "CUDA-INIT")
{
    int count;
    REQUIRE_EQ(cuDeviceGetCount(&count), ERR_NOT_INITIALIZED);
}

BREACH(no_current_context, "CUDA-CONTEXT")
{
    CUdeviceptr buffer;
    new_context(0);
    OK(cuCtxPopCurrent_v2(NULL));
    REQUIRE_EQ(cuMemAlloc_v2(&buffer, SIZE), ERR_INVALID_CONTEXT);
}

BREACH(pop_without_push, "CUDA-CONTEXT")
{
    OK(cuInit(0));
    REQUIRE_EQ(cuCtxPopCurrent_v2(NULL), ERR_INVALID_CONTEXT);
}

BREACH(pushes_never_popped, "CUDA-CONTEXT")
{
    CUcontext context = new_context(0);
    for (int i = 0; i < 100; i++)
        cuCtxPushCurrent_v2(context);
}

BREACH(current_context_destroyed, "CUDA-CONTEXT")
{
    CUcontext first = new_context(0);
    CUdeviceptr buffer;
    new_context(0);
    OK(cuCtxDestroy_v2(first));
    OK(cuCtxPopCurrent_v2(NULL));
    REQUIRE_EQ(cuMemAlloc_v2(&buffer, SIZE), ERR_CONTEXT_IS_DESTROYED);
}

BREACH(stream_of_another_context, "CUDA-CONTEXT")
{
    new_context(0);
    CUstream stream = new_stream(0);
    new_context(0);
    OK(cuMemsetD8Async(new_buffer(0), 1, SIZE, stream));
}

BREACH(event_of_another_context, "CUDA-CONTEXT")
{
    new_context(0);
    CUevent event = recorded_event(NULL);
    new_context(0);
    REQUIRE_EQ(cuEventRecord(event, NULL), ERR_INVALID_HANDLE);
}

BREACH(copy_in_another_context, "CUDA-CONTEXT")
{
    new_context(0);
    CUdeviceptr buffer = new_buffer(0);
    new_context(0);
    OK(cuMemcpyHtoD_v2(buffer, host, SIZE));
}

BREACH(free_in_another_context, "CUDA-CONTEXT")
{
    new_context(0);
    CUdeviceptr buffer = new_buffer(0);
    new_context(0);
    OK(cuMemFree_v2(buffer));
}

BREACH(primary_context_destroyed, "CUDA-CONTEXT")
{
    CUcontext context;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    REQUIRE_EQ(cuCtxDestroy_v2(context), ERR_INVALID_CONTEXT);
}

BREACH(primary_context_released_twice, "CUDA-CONTEXT")
{
    CUcontext context;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuDevicePrimaryCtxRelease(0));
    REQUIRE_EQ(cuDevicePrimaryCtxRelease(0), ERR_INVALID_CONTEXT);
}

BREACH(primary_flags_changed, "CUDA-6")
{
    CUcontext context;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuDevicePrimaryCtxSetFlags(0, CU_CTX_SCHED_BLOCKING_SYNC));
}

BREACH(stale_stream, "CUDA-HANDLE")
{
    new_context(0);
    CUstream stream = new_stream(0);
    OK(cuStreamDestroy_v2(stream));
    new_stream(0);
    REQUIRE_EQ(cuStreamSynchronize(stream), ERR_INVALID_HANDLE);
}

BREACH(bad_element_size, "CUDA-VALUE")
{
    CUdeviceptr buffer;
    size_t pitch;
    new_context(0);
    REQUIRE_EQ(cuMemAllocPitch_v2(&buffer, &pitch, 64, 64, 1), ERR_INVALID_VALUE);
}

static int upload_rows(size_t from_pitch, size_t rows)
{
    new_context(0);
    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = host + SIZE,
                          .srcPitch = from_pitch,
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                          .dstDevice = new_buffer(0),
                          .dstPitch = 64,
                          .WidthInBytes = 16,
                          .Height = rows};
    return cuMemcpy2DAsync_v2(&copy, NULL);
}

BREACH(pitch_below_width, "CUDA-VALUE")
{
    REQUIRE_EQ(upload_rows(8, 4), ERR_INVALID_VALUE);
}

BREACH(negative_pitch, "CUDA-VALUE")
{
    REQUIRE_EQ(upload_rows((size_t)-16, 4), ERR_INVALID_VALUE);
}

BREACH(a_row_too_many, "CUDA-MEMORY")
{
    REQUIRE_EQ(upload_rows(16, SIZE / 64 + 1), ERR_INVALID_VALUE);
}

BREACH(use_after_free, "CUDA-MEMORY")
{
    new_context(0);
    CUdeviceptr buffer = new_buffer(0);
    OK(cuMemFree_v2(buffer));
    new_buffer(0);
    REQUIRE_EQ(cuMemcpyHtoD_v2(buffer, host, SIZE), ERR_INVALID_VALUE);
}

BREACH(double_free, "CUDA-MEMORY")
{
    new_context(0);
    CUdeviceptr buffer = new_buffer(0);
    OK(cuMemFree_v2(buffer));
    REQUIRE_EQ(cuMemFree_v2(buffer), ERR_INVALID_VALUE);
}

BREACH(host_memory_as_device, "CUDA-MEMORY")
{
    new_context(0);
    REQUIRE_EQ(cuMemcpyDtoDAsync_v2(new_buffer(0), (uintptr_t)host, SIZE, NULL), ERR_INVALID_VALUE);
}

BREACH(device_memory_as_host, "CUDA-MEMORY")
{
    new_context(0);
    REQUIRE_EQ(cuMemcpyHtoD_v2(new_buffer(0), (void *)new_buffer(0), SIZE), ERR_INVALID_VALUE);
}

BREACH(source_only_partly_pinned, "CUDA-MEMORY")
{
    new_context(0);
    OK(cuMemHostRegister_v2(host, SIZE / 2, 0));
    REQUIRE_EQ(cuMemcpyHtoD_v2(new_buffer(0), host, SIZE), ERR_INVALID_VALUE);
}

BREACH(unpinning_what_is_not_pinned, "CUDA-MEMORY")
{
    new_context(0);
    REQUIRE_EQ(cuMemHostUnregister(host), ERR_HOST_MEMORY_NOT_REGISTERED);
}

static void dereference(void)
{
    new_context(0);
    CUdeviceptr buffer = new_buffer(0);
    signal(SIGSEGV, SIG_DFL);
    host[0] = *(volatile uint8_t *)buffer;
}

static void overrun(void)
{
    new_context(0);
    volatile uint8_t *bytes = nvsim_cuda()->bytes(new_buffer(0), SIZE);
    signal(SIGSEGV, SIG_DFL);
    bytes[SIZE] = 1;
}

TEST(stray_access_crashes)
{
    void (*const clients[])(void) = {dereference, overrun};
    for (int i = 0; i < 2; i++) {
        int status = run_client(clients[i]);
        REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
    }
}

BREACH(read_races_with_write, "CUDA-ORDER")
{
    new_context(0);
    CUdeviceptr buffer = new_buffer(1);
    OK(cuMemsetD8Async(buffer, 2, SIZE, new_stream(CU_STREAM_NON_BLOCKING)));
    OK(cuMemcpyDtoH_v2(host, buffer, SIZE));
    REQUIRE_EQ(host[0], 1);
}

BREACH(write_races_with_read, "CUDA-ORDER")
{
    new_context(0);
    CUdeviceptr buffer = new_buffer(1);
    CUstream reader = new_stream(0), writer = new_stream(0);
    CUevent too_early = recorded_event(reader);
    OK(cuMemcpyDtoDAsync_v2(new_buffer(0), buffer, SIZE, reader));
    OK(cuStreamWaitEvent(writer, too_early, 0));
    OK(cuMemsetD8Async(buffer, 2, SIZE, writer));
}

static void call_cuda(CUstream stream, CUresult status, void *result)
{
    (void)status;
    *(int *)result = cuStreamQuery(stream);
}

BREACH(cuda_in_a_callback, "CUDA-5")
{
    int result = 0;
    new_context(0);
    OK(cuStreamAddCallback(NULL, call_cuda, &result, 0));
    OK(cuStreamSynchronize(NULL));
    REQUIRE_EQ(result, ERR_NOT_PERMITTED);
}

BREACH(write_to_a_mapped_surface, "CALL-16")
{
    new_context(0);
    CUdeviceptr buffer = new_buffer(0);
    nvsim_cuda()->mark(buffer, SIZE, NVSIM_MAPPED, 1);
    OK(cuMemsetD8Async(buffer + 8, 1, 8, NULL));
}

BREACH(free_of_a_registered_surface, "CALL-51")
{
    new_context(0);
    CUdeviceptr buffer = new_buffer(0);
    nvsim_cuda()->mark(buffer, SIZE, NVSIM_REGISTERED, 1);
    OK(cuMemFree_v2(buffer));
}

BREACH(leaked_buffer, "LEAK")
{
    new_context(0);
    new_buffer(0);
}

BREACH(leaked_pinned_memory, "LEAK")
{
    new_context(0);
    new_pinned(0);
}

BREACH(leaked_registration, "LEAK")
{
    new_context(0);
    OK(cuMemHostRegister_v2(host, SIZE, 0));
}

BREACH(leaked_stream, "LEAK")
{
    new_context(0);
    new_stream(0);
}

BREACH(leaked_event, "LEAK")
{
    new_context(0);
    recorded_event(NULL);
}

/* Only the head of an entry is read, so these need no body. With zeroed parameters a kernel has nothing to do. */
#define ROW(name, type) {#name, sizeof(type)},
static const struct {
    const char *name;
    size_t size;
} kernels[] = {NVT_KERNELS(ROW)};

static int load(CUmodule *module, const char *version, const char *target, size_t size)
{
    char ptx[512];
    snprintf(ptx, sizeof ptx, ".version %s\n.target %s\n.entry %s(\n.param .align 8 .b8 p[%zu]\n)\n.entry other()\n",
             version, target, kernels[0].name, size);
    return cuModuleLoadData(module, ptx);
}

static int launch(const char *name, unsigned block, CUdeviceptr address)
{
    CUmodule module;
    CUfunction function;
    CUdeviceptr params[512] = {address};
    OK(load(&module, "4.0", "sm_50", kernels[0].size));
    int result = cuModuleGetFunction(&function, module, name);
    return result ? result : (int)cuLaunchKernel(function, 1, 1, 1, block, block, 1, 0, NULL, (void *[]){params}, NULL);
}

TEST(ptx_must_suit_card_and_driver)
{
    CUmodule module;
    setenv("NVSIM_CARDS", "gtx1060", 1);
    setenv("NVSIM_DRIVER", "470.57.02", 1);
    new_context(0);
    OK(load(&module, "7.4", "sm_61", 8));
    REQUIRE_EQ(load(&module, "7.5", "sm_61", 8), ERR_UNSUPPORTED_PTX_VERSION);
    REQUIRE_EQ(load(&module, "7.4", "sm_75", 8), ERR_INVALID_PTX);
    REQUIRE_EQ(cuModuleLoadData(&module, "no PTX"), ERR_INVALID_IMAGE);
    REQUIRE_EQ(launch("absent", 8, 0), ERR_NOT_FOUND);
    REQUIRE_EQ(launch("other", 8, 0), ERR_NOT_SUPPORTED);
    OK(launch(kernels[0].name, 32, 0));
    OK(cuStreamSynchronize(NULL));
    REQUIRE_EQ(nvsim_count("kernel_launches"), 1);
}

TEST(jit_can_fail)
{
    CUmodule module;
    setenv("NVSIM_JIT_ERROR", "223", 1);
    new_context(0);
    REQUIRE_EQ(load(&module, "4.0", "sm_50", 8), ERR_JIT_COMPILATION_DISABLED);
}

BREACH(parameters_differ_from_the_ptx, "CUDA-LAUNCH")
{
    CUmodule module;
    CUfunction function;
    new_context(0);
    OK(load(&module, "4.0", "sm_50", kernels[0].size + 8));
    REQUIRE_EQ(cuModuleGetFunction(&function, module, kernels[0].name), ERR_INVALID_PTX);
}

BREACH(block_too_large, "CUDA-LAUNCH")
{
    new_context(0);
    REQUIRE_EQ(launch(kernels[0].name, 33, 0), ERR_INVALID_VALUE);
}

BREACH(kernel_on_freed_memory, "CUDA-MEMORY")
{
    new_context(0);
    CUdeviceptr buffer = new_buffer(0);
    OK(cuMemFree_v2(buffer));
    REQUIRE_EQ(launch(kernels[0].name, 8, buffer), ERR_ILLEGAL_ADDRESS);
}

BREACH(kernel_on_memory_of_another_context, "CUDA-CONTEXT")
{
    new_context(0);
    CUdeviceptr buffer = new_buffer(0);
    new_context(0);
    REQUIRE_EQ(launch(kernels[0].name, 8, buffer), ERR_ILLEGAL_ADDRESS);
}

BREACH(kernel_races_with_upload, "CUDA-ORDER")
{
    new_context(0);
    CUdeviceptr buffer = new_buffer(0);
    OK(cuMemcpyHtoDAsync_v2(buffer, host, SIZE, new_stream(CU_STREAM_NON_BLOCKING)));
    OK(launch(kernels[0].name, 8, buffer));
}
