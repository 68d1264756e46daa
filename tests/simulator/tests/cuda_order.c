/* Work is late, and whatever orders it brings it about. Each client here keeps the rules, so each must exit with 0. */
#include "client.h"

#include <pthread.h>
#include <semaphore.h>

TEST(pinned_source_is_read_late_and_ordinary_source_at_once)
{
    CUcontext context = new_context(0);
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUdeviceptr from_pinned = new_buffer(0), from_ordinary = new_buffer(0);
    uint8_t *pinned = new_pinned(1), ordinary[SIZE];
    OK(cuMemcpyHtoDAsync_v2(from_pinned, pinned, SIZE, stream));
    OK(cuMemcpyHtoDAsync_v2(from_ordinary, memset(ordinary, 1, SIZE), SIZE, stream));
    memset(pinned, 2, SIZE);
    memset(ordinary, 2, SIZE);
    REQUIRE(peek(from_pinned) == 0 && peek(from_ordinary) == 0);
    REQUIRE(nvsim_cuda()->writes_pending(from_pinned, SIZE));
    OK(cuStreamSynchronize(stream));
    REQUIRE(peek(from_pinned) == 2 && peek(from_ordinary) == 1);
    REQUIRE(!nvsim_cuda()->writes_pending(from_pinned, SIZE));
    REQUIRE_EQ(nvsim_count("host_to_device_bytes"), 2 * SIZE);
    REQUIRE_EQ(nvsim_count("pageable_to_device_bytes"), SIZE);
    REQUIRE_EQ(nvsim_count("live_bytes"), 2 * SIZE);
    OK(cuCtxDestroy_v2(context));
    REQUIRE(nvsim_count("live_bytes") == 0 && nvsim_count("pinned_bytes") == 0);
}

TEST(plain_upload_waits_only_for_a_pinned_source)
{
    CUcontext context = new_context(0);
    CUdeviceptr buffer = new_buffer(0);
    uint8_t ordinary[SIZE];
    OK(cuMemcpyHtoD_v2(buffer, memset(ordinary, 1, SIZE), SIZE));
    REQUIRE_EQ(peek(buffer), 0);
    OK(cuMemcpyHtoD_v2(buffer, new_pinned(2), SIZE));
    REQUIRE_EQ(peek(buffer), 2);
    OK(cuCtxDestroy_v2(context));
}

TEST(download_is_late_only_into_pinned_memory)
{
    CUcontext context = new_context(0);
    CUdeviceptr buffer = new_buffer(7);
    uint8_t *pinned = new_pinned(0), ordinary[SIZE] = {0};
    OK(cuMemcpyDtoHAsync_v2(pinned, buffer, SIZE, NULL));
    REQUIRE_EQ(pinned[0], 0);
    OK(cuMemcpyDtoHAsync_v2(ordinary, buffer, SIZE, NULL));
    REQUIRE(pinned[0] == 7 && ordinary[0] == 7);
    REQUIRE_EQ(nvsim_count("device_to_host_bytes"), 2 * SIZE);
    OK(cuCtxDestroy_v2(context));
}

TEST(default_stream_orders_blocking_streams_only)
{
    CUcontext context = new_context(0);
    CUdeviceptr blocking = new_buffer(0), independent = new_buffer(0);
    OK(cuMemsetD8Async(blocking, 1, SIZE, new_stream(0)));
    OK(cuMemsetD8Async(independent, 1, SIZE, new_stream(CU_STREAM_NON_BLOCKING)));
    OK(cuEventSynchronize(recorded_event(NULL)));
    REQUIRE(peek(blocking) == 1 && peek(independent) == 0);
    OK(cuMemsetD8Async(blocking, 2, SIZE, NULL));
    OK(cuStreamSynchronize(new_stream(0)));
    REQUIRE_EQ(peek(blocking), 2);
    OK(cuCtxDestroy_v2(context));
}

TEST(event_brings_about_what_precedes_it_and_no_more)
{
    CUcontext context = new_context(0);
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUdeviceptr buffer = new_buffer(0);
    OK(cuMemsetD8Async(buffer, 1, SIZE, stream));
    CUevent event = recorded_event(stream);
    OK(cuMemsetD8Async(buffer, 2, SIZE, stream));
    REQUIRE_EQ(cuEventQuery(event), ERR_NOT_READY);
    REQUIRE_EQ(peek(buffer), 0);
    OK(cuEventQuery(event));
    REQUIRE_EQ(peek(buffer), 1);
    REQUIRE_EQ(cuStreamQuery(stream), ERR_NOT_READY);
    OK(cuStreamQuery(stream));
    REQUIRE_EQ(peek(buffer), 2);
    OK(cuCtxDestroy_v2(context));
}

TEST(waits_chain_across_streams_and_cards)
{
    setenv("NVSIM_CARDS", "t4,l40", 1);
    CUcontext first = new_context(0);
    CUstream writer = new_stream(CU_STREAM_NON_BLOCKING), between = new_stream(CU_STREAM_NON_BLOCKING);
    CUdeviceptr from = new_buffer(0);
    OK(cuMemsetD8Async(from, 5, SIZE, writer));
    OK(cuStreamWaitEvent(between, recorded_event(writer), 0));
    CUevent written = recorded_event(between);
    CUcontext second = new_context(1);
    CUdeviceptr to = new_buffer(0);
    OK(cuStreamWaitEvent(NULL, written, 0));
    OK(cuMemcpyDtoDAsync_v2(to, from, SIZE, NULL));
    OK(cuStreamSynchronize(NULL));
    REQUIRE(peek(to) == 5 && nvsim_count("peer_bytes") == SIZE);
    OK(cuCtxDestroy_v2(second));
    OK(cuCtxDestroy_v2(first));
}

TEST(rows_land_at_their_offsets)
{
    CUcontext context = new_context(0);
    const uint8_t from[] = {9, 9, 9, 9, 1, 2, 9, 3, 4};
    uint8_t result[SIZE], expected[SIZE] = {[18] = 1, 2, [34] = 3, 4};
    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = from,
                          .srcPitch = 3,
                          .srcXInBytes = 1,
                          .srcY = 1,
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                          .dstDevice = new_buffer(0),
                          .dstPitch = 16,
                          .dstXInBytes = 2,
                          .dstY = 1,
                          .WidthInBytes = 2,
                          .Height = 2};
    OK(cuMemcpy2DAsync_v2(&copy, NULL));
    OK(cuMemcpyDtoH_v2(result, copy.dstDevice, SIZE));
    REQUIRE(memcmp(result, expected, SIZE) == 0);
    OK(cuCtxDestroy_v2(context));
}

TEST(free_waits_and_a_queue_is_bounded)
{
    CUcontext context = new_context(0);
    CUdeviceptr from = new_buffer(3), to = new_buffer(0);
    OK(cuMemcpyDtoDAsync_v2(to, from, SIZE, NULL));
    OK(cuMemFree_v2(from));
    REQUIRE_EQ(peek(to), 3);
    for (int i = 0; i < 1100; i++)
        OK(cuMemsetD8Async(to, 4, SIZE, NULL));
    REQUIRE_EQ(peek(to), 4);
    OK(cuCtxDestroy_v2(context));
}

static void post(CUstream stream, CUresult status, void *semaphore)
{
    (void)stream, (void)status;
    sem_post(semaphore);
}

TEST(callback_comes_though_nobody_waits_for_the_stream)
{
    static sem_t called;
    CUcontext context = new_context(0);
    CUdeviceptr buffer = new_buffer(0);
    sem_init(&called, 0, 0);
    OK(cuMemsetD8Async(buffer, 1, SIZE, NULL));
    OK(cuStreamAddCallback(NULL, post, &called, 0));
    OK(sem_wait(&called));
    REQUIRE_EQ(peek(buffer), 1);
    OK(cuCtxDestroy_v2(context));
}

enum { THREADS = 8 };

/* Blocking streams and the default one, so that each thread keeps running the others' work. */
static void *round_trips(void *context)
{
    CUstream stream;
    CUdeviceptr buffer;
    bool failed = cuCtxPushCurrent_v2(context) || cuStreamCreate(&stream, 0) || cuMemAlloc_v2(&buffer, SIZE);
    for (int i = 0; i < 300 && !failed; i++) {
        uint8_t result[SIZE];
        failed = cuMemsetD8Async(buffer, (uint8_t)i, SIZE, stream) ||
                 cuMemcpyDtoHAsync_v2(result, buffer, SIZE, i % 2 ? stream : NULL) || result[0] != (uint8_t)i;
    }
    return failed || cuMemFree_v2(buffer) || cuStreamDestroy_v2(stream) ? NULL : context;
}

TEST(threads_share_a_context)
{
    CUcontext context = new_context(0);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        OK(pthread_create(&threads[i], NULL, round_trips, context));
    for (int i = 0; i < THREADS; i++) {
        void *result;
        OK(pthread_join(threads[i], &result));
        REQUIRE(result == context);
    }
}
