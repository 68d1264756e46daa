/* The ways into and out of GPU memory. Counts are checked on the simulator; the pictures on a real GPU too. */
#include "gpu_support.h"

#include "core/error.h"
#include "driver/cuda.h"
#include "gpu/context.h"

#include <nvtranscode/encoder.h>

#include <stdio.h>

enum { WIDTH = 96, HEIGHT = 40, BYTES = WIDTH * HEIGHT * 3 / 2 };

static int64_t count(const char *name)
{
    return simulated() ? sim_count(name) : 0;
}

static nvt_frame *noise(int seed)
{
    return with_noise(host_frame(NVT_FORMAT_NV12, WIDTH, HEIGHT), seed);
}

static nvt_frame *surface_in(nvt_context *context)
{
    return frame_in(context, NVT_MEMORY_CUDA, NVT_FORMAT_NV12, WIDTH, HEIGHT);
}

static void copy_in(nvt_context *context, nvt_frame *target, const nvt_frame *source)
{
    nvt_converter *converter;
    REQUIRE_OK(nvt_converter_create(context, &converter, &err));
    convert_with(converter, &(nvt_conversion){.source = source, .target = target});
    nvt_converter_destroy(&converter);
}

static void require_noise(const nvt_frame *surface, int seed)
{
    nvt_frame *got = host_frame(surface->image.format, WIDTH, HEIGHT), *wanted = noise(seed);
    copy_in(NULL, got, surface);
    REQUIRE_EQ(worst_difference(got, wanted), 0);
    nvt_frame_unref(&got);
    nvt_frame_unref(&wanted);
}

static nvt_context *callers_context(int index)
{
    CUcontext cuda, popped;
    nvt_context *context;
    REQUIRE_OK(NVT_CU(&err, cuCtxCreate, &cuda, 0, index));
    REQUIRE_OK(NVT_CU(&err, cuCtxPopCurrent, &popped));
    REQUIRE_OK(nvt_context_wrap(cuda, &context, &err));
    return context;
}

static void end_callers_context(nvt_context **context)
{
    CUcontext cuda = nvt_context_cuda(*context);
    nvt_context_unref(context);
    REQUIRE_OK(NVT_CU(&err, cuCtxDestroy, cuda));
}

TEST(a_full_pipeline_allocates_nothing_per_frame)
{
    test_use_simulator(NULL);
    nvt_context *context = context_on(0);
    nvt_converter *converter;
    REQUIRE_OK(nvt_converter_create(context, &converter, &err));
    nvt_frame *sources[NVT_CONVERTER_DEPTH], *surfaces[NVT_CONVERTER_DEPTH];
    for (int i = 0; i < NVT_CONVERTER_DEPTH; i++) {
        sources[i] = with_noise(host_frame(i % 2 ? NVT_FORMAT_NV12 : NVT_FORMAT_YUV420, WIDTH, HEIGHT), i);
        surfaces[i] = surface_in(context);
    }
    int64_t allocations = 0;
    for (int round = 0; round < 3; round++) {
        allocations = count("allocations") + count("host_allocations") + count("calls.cuEventCreate");
        for (int i = 0; i < NVT_CONVERTER_DEPTH; i++)
            REQUIRE_OK(
                nvt_converter_start(converter, &(nvt_conversion){.source = sources[i], .target = surfaces[i]}, &err));
        REQUIRE_EQ(nvt_converter_start(converter, &(nvt_conversion){0}, NULL), NVT_ERR_STATE);
        for (int i = 0; i < NVT_CONVERTER_DEPTH; i++)
            REQUIRE_OK(nvt_converter_finish(converter, &err));
        REQUIRE_EQ(nvt_converter_finish(converter, NULL), NVT_ERR_STATE);
    }
    REQUIRE_EQ(count("allocations") + count("host_allocations") + count("calls.cuEventCreate"), allocations);
    REQUIRE_EQ(count("pageable_to_device_bytes") + count("calls.cuStreamSynchronize"), 0);
    for (int i = 0; i < NVT_CONVERTER_DEPTH; i++) {
        require_noise(surfaces[i], i);
        nvt_frame_unref(&sources[i]);
        nvt_frame_unref(&surfaces[i]);
    }
    nvt_converter_destroy(&converter);
    nvt_context_unref(&context);
}

static void require_upload(nvt_context *context, const nvt_frame *source, int seed, bool direct)
{
    REQUIRE_OK(nvt_context_push(context, &err));
    REQUIRE_EQ(nvt_is_pinned(&source->image), direct);
    nvt_context_pop(context);
    nvt_frame *surface = surface_in(context);
    int64_t before = count("host_allocations");
    copy_in(context, surface, source);
    REQUIRE_EQ(count("host_allocations") - before, simulated() && !direct);
    require_noise(surface, seed);
    nvt_frame_unref(&surface);
}

TEST(pinned_memory_needs_no_staging)
{
    test_use_simulator(NULL);
    nvt_context *shared = context_on(0), *context = callers_context(0);
    nvt_frame *ours = with_noise(frame_in(context, NVT_MEMORY_PINNED, NVT_FORMAT_NV12, WIDTH, HEIGHT), 1);
    require_upload(context, ours, 1, true);

    nvt_frame *theirs = noise(2);
    uint8_t *memory = theirs->image.planes[0];
    require_upload(context, theirs, 2, false);
    REQUIRE_OK(nvt_pin(context, memory, BYTES, &err));
    REQUIRE_OK(nvt_pin(shared, memory, BYTES, &err));
    require_upload(context, theirs, 2, true);

    /* Both outlive the context that they were asked for in. */
    end_callers_context(&context);
    require_upload(shared, ours, 1, true);
    require_upload(shared, theirs, 2, true);
    nvt_unpin(memory);
    nvt_unpin(memory);
    require_upload(shared, theirs, 2, false);

    REQUIRE_OK(nvt_pin(shared, memory, 100, &err));
    require_upload(shared, theirs, 2, false);
    nvt_unpin(memory);
    REQUIRE_EQ(nvt_pin(shared, NULL, 100, NULL), NVT_ERR_INVALID);
    nvt_frame_unref(&ours);
    nvt_frame_unref(&theirs);
    nvt_context_unref(&shared);
}

/* The frame is still on its way into the caller's memory when the conversion starts. */
static void check_callers_frame(nvt_context *owner, nvt_context *context, nvt_format format, bool marked)
{
    nvt_frame *pinned = with_noise(frame_in(owner, NVT_MEMORY_PINNED, NVT_FORMAT_NV12, WIDTH, HEIGHT), 5);
    nvt_frame *theirs = surface_in(owner), *target = frame_in(context, NVT_MEMORY_CUDA, format, WIDTH, HEIGHT);
    CUstream stream;
    CUDA_MEMCPY2D fill = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = pinned->image.planes[0],
                          .srcPitch = pinned->image.strides[0],
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                          .dstDevice = (uintptr_t)theirs->image.planes[0],
                          .dstPitch = theirs->image.strides[0],
                          .WidthInBytes = WIDTH,
                          .Height = HEIGHT * 3 / 2};
    REQUIRE_OK(nvt_context_push(owner, &err));
    REQUIRE_OK(NVT_CU(&err, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    REQUIRE_OK(NVT_CU(&err, cuMemcpy2DAsync, &fill, stream));
    theirs->complete = false;
    theirs->cuda_stream = stream;

    nvt_fence *fence = NULL;
    nvt_converter *converter;
    int64_t downloaded = count("device_to_host_bytes");
    REQUIRE_OK(nvt_converter_create(context, &converter, &err));
    if (marked)
        REQUIRE_OK(nvt_fence_mark(&fence, theirs, &err));
    convert_with(converter, &(nvt_conversion){.source = theirs, .fence = fence, .target = target});
    REQUIRE_EQ(count("device_to_host_bytes"), downloaded);
    require_noise(target, 5);
    nvt_converter_destroy(&converter);
    nvt_fence_destroy(&fence);

    CUcontext current;
    REQUIRE_OK(NVT_CU(&err, cuCtxGetCurrent, &current));
    REQUIRE(current == nvt_context_cuda(owner));
    REQUIRE_OK(NVT_CU(&err, cuStreamDestroy, stream));
    nvt_context_pop(owner);
    nvt_frame_unref(&pinned);
    nvt_frame_unref(&theirs);
    nvt_frame_unref(&target);
}

TEST(a_callers_frame_waits_for_its_stream_and_stays_on_the_gpu)
{
    test_use_simulator(NULL);
    nvt_context *shared = context_on(0), *theirs = callers_context(0);
    for (int i = 0; i < 8; i++)
        check_callers_frame(theirs, i & 1 ? shared : theirs, i & 2 ? NVT_FORMAT_NV12 : NVT_FORMAT_YUV420, i & 4);
    end_callers_context(&theirs);
    nvt_context_unref(&shared);
}

TEST(a_frame_on_another_gpu_is_copied_across)
{
    test_use_simulator("NVSIM_CARDS=rtx4090,t4", NULL);
    nvt_context *first = context_on(0), *second = context_on(1);
    check_callers_frame(second, first, NVT_FORMAT_NV12, true);
    check_callers_frame(second, first, NVT_FORMAT_YUV420, false);
    REQUIRE(!simulated() || count("peer_bytes") >= 2 * BYTES);
    nvt_context_unref(&first);
    nvt_context_unref(&second);
}

TEST(misaligned_words_never_reach_a_kernel)
{
    test_use_simulator(NULL);
    nvt_context *context = context_on(0);
    nvt_frame *source = with_noise(host_frame(NVT_FORMAT_P010, 32, 8), 1),
              *got = host_frame(NVT_FORMAT_YUV420_10, 32, 8);
    nvt_frame *surface = frame_in(context, NVT_MEMORY_CUDA, NVT_FORMAT_P010, 34, 8);
    surface->image.width = 32;
    surface->image.planes[1]++;
    surface->image.strides[0] = 67;
    copy_in(context, surface, source);
    copy_in(context, got, surface);
    REQUIRE_EQ(worst_difference(got, source), 0);
    nvt_frame_unref(&source);
    nvt_frame_unref(&got);
    nvt_frame_unref(&surface);
    nvt_context_unref(&context);
}

TEST(a_cuda_frame_is_scaled_before_it_is_downloaded)
{
    test_use_simulator(NULL);
    nvt_context *context = context_on(0);
    nvt_frame *source = noise(1), *surface = surface_in(context);
    nvt_frame *got = host_frame(NVT_FORMAT_YUV420, 32, 20), *wanted = host_frame(NVT_FORMAT_YUV420, 32, 20);
    copy_in(context, surface, source);
    copy_in(NULL, got, surface);
    REQUIRE_EQ(count("device_to_host_bytes"), simulated() ? 32 * 20 * 3 / 2 : 0);
    copy_in(NULL, wanted, source);
    REQUIRE(worst_difference(got, wanted) <= 2);
    nvt_frame_unref(&source);
    nvt_frame_unref(&surface);
    nvt_frame_unref(&got);
    nvt_frame_unref(&wanted);
    nvt_context_unref(&context);
}

static void count_notices(void *user, nvt_log_level level, const char *line)
{
    *(int *)user += level == NVT_LOG_NOTICE && strstr(line, "on the CPU");
}

static void check_cpu_stands_in(void)
{
    int notices = 0;
    nvt_set_log(count_notices, &notices);
    nvt_context *context = context_on(0);
    nvt_frame *source = noise(1), *planar = frame_in(context, NVT_MEMORY_CUDA, NVT_FORMAT_YUV420, WIDTH, HEIGHT);
    nvt_frame *surface = surface_in(context), *got = host_frame(NVT_FORMAT_YUV420, WIDTH, HEIGHT);
    copy_in(context, planar, source);
    copy_in(context, surface, planar);
    copy_in(NULL, got, surface);
    REQUIRE_EQ(worst_difference(got, source), 0);
    REQUIRE_EQ(notices, 1);
    nvt_set_log(NULL, NULL);
    nvt_frame_unref(&source);
    nvt_frame_unref(&planar);
    nvt_frame_unref(&surface);
    nvt_frame_unref(&got);
    nvt_context_unref(&context);
}

TEST(the_cpu_stands_in_for_kernels_that_do_not_load)
{
    test_use_simulator("NVSIM_JIT_ERROR=223", NULL);
    if (!simulated()) {
        setenv("CUDA_DISABLE_PTX_JIT", "1", 1);
        setenv("CUDA_CACHE_DISABLE", "1", 1);
    }
    check_cpu_stands_in();
}

TEST(the_cpu_stands_in_for_kernels_that_do_not_launch)
{
    test_use_simulator("NVSIM_FAULT=cuLaunchKernel:1+:701", NULL);
    require_simulator();
    check_cpu_stands_in();
}

/* Upload, scale and download with a fresh converter. */
static nvt_status round_trip(nvt_context *context, const nvt_frame *source, nvt_frame *got, nvt_error *err)
{
    nvt_frame_pool *pool = NULL;
    nvt_frame *surface = NULL;
    nvt_converter *converter = NULL;
    nvt_status status = nvt_frame_pool_create(
        &(nvt_frame_pool_params){context, NVT_MEMORY_CUDA, NVT_FORMAT_NV12, 32, 20, 1, false}, &pool, err);
    if (status == NVT_OK)
        status = nvt_frame_pool_get(pool, &surface, err);
    if (status == NVT_OK)
        status = nvt_converter_create(context, &converter, err);
    if (status == NVT_OK)
        status = nvt_converter_start(converter, &(nvt_conversion){.source = source, .target = surface}, err);
    if (status == NVT_OK) {
        surface->complete = false;
        status = nvt_converter_start(converter, &(nvt_conversion){.source = surface, .target = got}, err);
    }
    for (int i = 0; i < 2 && status == NVT_OK; i++)
        status = nvt_converter_finish(converter, err);
    nvt_converter_destroy(&converter);
    nvt_frame_unref(&surface);
    nvt_frame_pool_destroy(&pool);
    return status;
}

TEST(a_fault_in_any_call_ends_in_an_error_or_the_right_picture)
{
    test_use_simulator(NULL);
    require_simulator();
    nvt_context *context = context_on(0);
    nvt_frame *source = noise(1), *wanted = host_frame(NVT_FORMAT_YUV420, 32, 20);
    REQUIRE_OK(round_trip(context, source, wanted, &err));
    int64_t calls = count("calls");
    REQUIRE_OK(round_trip(context, source, wanted, &err));
    calls = count("calls") - calls;
    for (int n = 1; n <= calls; n++) {
        char fault[32];
        snprintf(fault, sizeof fault, "any:%d", n);
        sim_inject(fault);
        nvt_error err = {0};
        nvt_frame *got = host_frame(NVT_FORMAT_YUV420, 32, 20);
        nvt_status status = round_trip(context, source, got, &err);
        REQUIRE_MSG(status == NVT_OK ? worst_difference(got, wanted) <= 2
                                     : err.status == status && strchr(err.message, ';'),
                    "call %d: status %d: %s", n, status, err.message);
        REQUIRE_EQ(count("live_bytes") + count("pinned_bytes"), 0);
        nvt_frame_unref(&got);
    }
    REQUIRE_EQ(count("faults"), calls);
    nvt_frame_unref(&source);
    nvt_frame_unref(&wanted);
    nvt_context_unref(&context);
}

TEST(a_pool_lends_no_more_than_its_limit)
{
    test_use_simulator(NULL);
    nvt_context *context = context_on(0);
    nvt_frame_pool *pool;
    nvt_frame *first, *second, *third;
    REQUIRE_OK(nvt_frame_pool_create(
        &(nvt_frame_pool_params){context, NVT_MEMORY_CUDA, NVT_FORMAT_P010, 100, 50, 2, false}, &pool, &err));
    REQUIRE_OK(nvt_frame_pool_get(pool, &first, &err));
    REQUIRE_OK(nvt_frame_pool_get(pool, &second, &err));
    REQUIRE_EQ(nvt_frame_pool_get(pool, &third, NULL), NVT_AGAIN);
    nvt_image image = first->image;
    REQUIRE(image.strides[0] >= 200 && image.strides[1] == image.strides[0]);
    REQUIRE(image.planes[1] == image.planes[0] + 50 * image.strides[0]);
    first->image.height = 20;
    nvt_frame_unref(&first);
    REQUIRE_OK(nvt_frame_pool_get(pool, &third, &err));
    REQUIRE(third->image.planes[0] == image.planes[0] && third->image.height == 50);
    nvt_frame_unref(&third);
    nvt_frame_pool_destroy(&pool);
    nvt_context_unref(&context);
    REQUIRE(!simulated() || count("live_bytes") > 0);
    nvt_frame_unref(&second);
    REQUIRE_EQ(count("live_bytes"), 0);
}
