/* A caller's mistakes and delays are its own: they fail no GPU, and hold up no other encoder there. */
#include "support/backends.h"
#include "support/caller.h"
#include "support/sim.h"

#include <semaphore.h>
#include <unistd.h>

enum { BYTES = TEST_WIDTH * TEST_HEIGHT * 3 / 2, BATCH = 8, DELAY_US = 1500000 };

#define WORDS "preset=low-latency time-base=1/30 hang-timeout=1"

typedef struct scene {
    test_caller cuda;
    CUdeviceptr memory; /* one frame's */
    nvt_encoder *culprit, *bystander;
    test_stream stream; /* the bystander's */
    int sent;
} scene;

static void run_bystander(scene *s)
{
    test_stream_feed(&s->stream, s->bystander, s->sent, BATCH);
    test_stream_drain(&s->stream, s->bystander);
    s->sent += BATCH;
}

static void begin(scene *s)
{
    test_use_simulator("NVSIM_LEVEL=driver", NULL);
    *s = (scene){0};
    test_caller_open(&s->cuda);
    CALLER_DO(&s->cuda, cuMemAlloc, &s->memory, BYTES);
    s->culprit = test_encoder_on("auto", WORDS " size=192x108");
    s->bystander = test_encoder_on("auto", WORDS);
    run_bystander(s);
}

static void require_on_gpu(nvt_encoder *encoder)
{
    nvt_stats stats = test_stats(encoder);
    REQUIRE_MSG(stats.gpu == 0 && stats.failovers == 0, "it left the GPU: %s", stats.reason);
}

static void end(scene *s)
{
    require_on_gpu(s->culprit);
    nvt_encoder_close(&s->culprit);
    run_bystander(s);
    require_on_gpu(s->bystander);
    nvt_encoder_close(&s->bystander);
    test_stream_verify(&s->stream, "h264", 28);
    REQUIRE_EQ(s->stream.picture_count, s->sent);
    test_stream_free(&s->stream);

    nvt_encoder *newcomer = test_encoder_on("auto", WORDS);
    require_on_gpu(newcomer);
    nvt_encoder_close(&newcomer);
    CALLER_DO(&s->cuda, cuMemFree, s->memory);
    test_caller_close(&s->cuda);
}

static nvt_frame *cuda_frame(const scene *s, CUdeviceptr address, void *context, void *stream)
{
    uint8_t *luma = (uint8_t *)(uintptr_t)address;
    nvt_image image = {
        NVT_FORMAT_NV12, TEST_WIDTH, TEST_HEIGHT, {luma, luma + TEST_WIDTH * TEST_HEIGHT}, {TEST_WIDTH, TEST_WIDTH}};
    nvt_frame *frame;
    REQUIRE_OK(nvt_frame_wrap_cuda(&image, context ? context : s->cuda.context, stream, NULL, NULL, &frame, &err));
    return frame;
}

static void expect_refusal(scene *s, nvt_frame *frame, const char *words)
{
    nvt_error error;
    REQUIRE_EQ(nvt_encoder_send(s->culprit, frame, TEST_PATIENCE_MS, &error), NVT_ERR_INVALID);
    REQUIRE_MSG(strstr(error.message, words), "%s", error.message);
    nvt_frame_unref(&frame);
}

/* Takes the frame. */
static void expect_packet(nvt_encoder *encoder, nvt_frame *frame)
{
    test_stream stream = {0};
    test_stream_send(&stream, encoder, frame);
    test_stream_drain(&stream, encoder);
    REQUIRE(stream.packet_count == 1 && stream.packets[0]->size > 0);
    test_stream_free(&stream);
}

TEST(frames_outside_cuda_memory_are_refused_and_the_encoder_goes_on)
{
    static uint8_t host[BYTES];
    scene s;
    begin(&s);
    CUdeviceptr freed;
    CALLER_DO(&s.cuda, cuMemAlloc, &freed, BYTES);
    CALLER_DO(&s.cuda, cuMemFree, freed);
    expect_refusal(&s, cuda_frame(&s, s.memory + TEST_WIDTH, NULL, s.cuda.stream), "plane 1");
    expect_refusal(&s, cuda_frame(&s, freed, NULL, s.cuda.stream), "plane 0");
    expect_refusal(&s, cuda_frame(&s, (uintptr_t)host, NULL, s.cuda.stream), "plane 0");
    expect_packet(s.culprit, cuda_frame(&s, s.memory, NULL, s.cuda.stream));
    end(&s);
}

TEST(a_destroyed_stream_or_context_is_refused)
{
    scene s;
    begin(&s);
    CUstream stream;
    CUcontext context;
    CALLER_DO(&s.cuda, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    CALLER_DO(&s.cuda, cuStreamDestroy, stream);
    CALLER_DO(&s.cuda, cuCtxCreate, &context, 0, 0);
    CALLER_DO(&s.cuda, cuCtxDestroy, context);
    expect_refusal(&s, cuda_frame(&s, s.memory, NULL, stream), "is alive");
    expect_refusal(&s, cuda_frame(&s, s.memory, context, NULL), "is alive");
    end(&s);
}

/* As when the caller frees the memory after sending it. */
TEST(a_copy_that_cuda_refuses_ends_that_encoder_alone)
{
    scene s;
    begin(&s);
    nvt_frame *frame = cuda_frame(&s, s.memory, NULL, s.cuda.stream);
    const nvt_packet *packet;
    sim_inject("cuMemcpyPeerAsync:1:1");
    REQUIRE_OK(nvt_encoder_send(s.culprit, frame, TEST_PATIENCE_MS, &err));
    REQUIRE_EQ(nvt_encoder_receive(s.culprit, &packet, TEST_PATIENCE_MS, NULL), NVT_ERR_INVALID);
    nvt_frame_unref(&frame);
    end(&s);
}

static sem_t entered, allowed;

static void hold_up(void *unused)
{
    (void)unused;
    sem_post(&entered);
    sem_wait(&allowed);
}

/* The bystander finishes a stream while the culprit is held up, for longer than its hang-timeout. */
static void outlast(scene *s, nvt_frame *frame)
{
    REQUIRE_OK(nvt_encoder_send(s->culprit, frame, TEST_PATIENCE_MS, &err));
    nvt_frame_unref(&frame);
    sem_wait(&entered);
    run_bystander(s);
    usleep(DELAY_US);
    sem_post(&allowed);
    test_stream own = {0};
    test_stream_drain(&own, s->culprit);
    REQUIRE(own.packet_count == 1 && own.packets[0]->size > 0);
    test_stream_free(&own);
}

TEST(a_slow_release_callback_is_no_hang)
{
    static uint8_t pixels[BYTES];
    scene s;
    begin(&s);
    sem_init(&entered, 0, 0);
    sem_init(&allowed, 0, 0);
    nvt_image image = {NVT_FORMAT_NV12,
                       TEST_WIDTH,
                       TEST_HEIGHT,
                       {pixels, pixels + TEST_WIDTH * TEST_HEIGHT},
                       {TEST_WIDTH, TEST_WIDTH}};
    nvt_frame *frame;
    REQUIRE_OK(nvt_frame_wrap(&image, hold_up, NULL, &frame, &err));
    sim_inject("nvEncEncodePicture:1:stall=400"); /* so that the encoder's reference is the last */
    outlast(&s, frame);
    end(&s);
}

static void sleep_long(void *unused)
{
    (void)unused;
    usleep(DELAY_US);
}

TEST(long_work_on_the_callers_stream_is_no_hang)
{
    scene s;
    begin(&s);
    CALLER_DO(&s.cuda, cuLaunchHostFunc, s.cuda.stream, sleep_long, NULL);
    expect_packet(s.culprit, cuda_frame(&s, s.memory, NULL, s.cuda.stream));
    end(&s);
}

TEST(a_slow_compilation_of_the_kernels_is_no_hang)
{
    scene s;
    begin(&s);
    sim_inject("cuModuleLoad*:1:stall=1500");
    expect_packet(s.culprit, test_picture(NVT_FORMAT_NV12, TEST_WIDTH, TEST_HEIGHT, 0));
    REQUIRE_EQ(sim_count("faults"), 1);
    end(&s);
}
