/* Frames that the caller's own stream is still writing when they are sent. On the simulator every copy is late. On a
 * real GPU (NVT_TEST_OWN_DRIVER=1, under `simulate --real-cuda` if it has no NVENC) a slow kernel writes them. */
#include "support/caller.h"
#include "support/test.h"
#include "support/video.h"

#include <stdlib.h>
#include <string.h>

enum { WIDTH = 256, HEIGHT = 144, BYTES = WIDTH * HEIGHT * 3 / 2, FRAMES = 12, BLOCK = 256 };

/* late_copy(to, from): each thread idles for 20 million cycles, then copies one byte. */
static const char late_copy_ptx[] = ".version 4.0\n.target sm_50\n.address_size 64\n"
                                    ".visible .entry late_copy(.param .u64 to, .param .u64 from) {\n"
                                    "  .reg .u64 until, now, at, address; .reg .u32 block, thread, value;\n"
                                    "  .reg .pred early;\n"
                                    "  mov.u64 until, %clock64; add.u64 until, until, 20000000;\n"
                                    "idle:\n"
                                    "  mov.u64 now, %clock64; setp.lt.u64 early, now, until; @early bra idle;\n"
                                    "  mov.u32 block, %ctaid.x; mov.u32 thread, %tid.x;\n"
                                    "  mad.lo.u32 thread, block, 256, thread; cvt.u64.u32 at, thread;\n"
                                    "  ld.param.u64 address, [from]; add.u64 address, address, at;\n"
                                    "  ld.u8 value, [address];\n"
                                    "  ld.param.u64 address, [to]; add.u64 address, address, at;\n"
                                    "  st.u8 [address], value;\n"
                                    "  ret;\n}\n";

typedef struct producer {
    test_caller cuda;
    CUfunction kernel; /* NULL on the simulator, which runs no PTX */
    uint8_t *pictures;
    CUdeviceptr frames;
} producer;

static void open_producer(producer *p)
{
    test_caller_open(&p->cuda);
    CALLER_DO(&p->cuda, cuMemHostAlloc, (void **)&p->pictures, (size_t)BYTES * FRAMES, 0);
    CALLER_DO(&p->cuda, cuMemAlloc, &p->frames, (size_t)BYTES * FRAMES);
    for (int i = 0; i < FRAMES; i++) {
        nvt_frame *picture = test_picture(NVT_FORMAT_NV12, WIDTH, HEIGHT, i);
        const nvt_image *image = nvt_frame_image(picture);
        for (int y = 0; y < HEIGHT * 3 / 2; y++)
            memcpy(p->pictures + i * BYTES + y * WIDTH,
                   image->planes[y / HEIGHT] + y % HEIGHT * image->strides[y / HEIGHT], WIDTH);
        nvt_frame_unref(&picture);
    }
    if (getenv("NVT_TEST_OWN_DRIVER")) {
        CUmodule module;
        CALLER_DO(&p->cuda, cuModuleLoadData, &module, late_copy_ptx);
        CALLER_DO(&p->cuda, cuModuleGetFunction, &p->kernel, module, "late_copy");
    }
}

static nvt_frame *start_frame(producer *p, CUstream stream, int index)
{
    CUdeviceptr to = p->frames + index * BYTES;
    uint8_t *from = p->pictures + index * BYTES, *luma = (uint8_t *)(uintptr_t)to;
    if (p->kernel)
        CALLER_DO(&p->cuda, cuLaunchKernel, p->kernel, BYTES / BLOCK, 1, 1, BLOCK, 1, 1, 0, stream,
                  (void *[]){&to, &from}, NULL);
    else
        CALLER_DO(&p->cuda, cuMemcpyHtoDAsync, to, from, BYTES, stream);
    nvt_image image = {NVT_FORMAT_NV12, WIDTH, HEIGHT, {luma, luma + WIDTH * HEIGHT}, {WIDTH, WIDTH}};
    nvt_frame *frame;
    REQUIRE_OK(nvt_frame_wrap_cuda(&image, p->cuda.context, stream, NULL, NULL, &frame, &err));
    nvt_frame_set_time(frame, index, 1);
    return frame;
}

static void check(const char *words, bool same_context, bool default_stream)
{
    test_use_simulator(NULL);
    producer p = {0};
    open_producer(&p);
    nvt_config *config = test_config(words);
    nvt_encoder *encoder;
    REQUIRE_OK(nvt_encoder_create(same_context ? p.cuda.context : NULL, &encoder, &err));
    REQUIRE_OK(nvt_encoder_open(encoder, config, &err));
    test_stream stream = {0};
    for (int i = 0; i < FRAMES; i++)
        test_stream_send(&stream, encoder, start_frame(&p, default_stream ? NULL : p.cuda.stream, i));
    test_stream_drain(&stream, encoder);
    nvt_encoder_close(&encoder);

    CUcontext current;
    CALLER_DO(&p.cuda, cuCtxGetCurrent, &current);
    REQUIRE(current == p.cuda.context);
    REQUIRE_EQ(stream.packet_count, FRAMES);
    test_stream_verify(&stream, "h264", 30);
    test_stream_free(&stream);
    nvt_config_destroy(&config);
    CALLER_DO(&p.cuda, cuMemFree, p.frames);
    CALLER_DO(&p.cuda, cuMemFreeHost, p.pictures);
    test_caller_close(&p.cuda);
}

TEST(in_the_callers_context)
{
    check("backend=nvenc input-size=256x144", true, false);
}

TEST(on_the_cuda_cores_in_the_callers_context)
{
    check("backend=cuda input-size=256x144 effort=1", true, false);
}

TEST(scaled_for_the_cuda_cores_from_another_context)
{
    check("backend=cuda input-size=256x144 size=128x72 effort=1", false, false);
}

TEST(on_the_default_stream)
{
    check("backend=nvenc input-size=256x144", true, true);
}

TEST(scaled_in_the_callers_context)
{
    check("backend=nvenc input-size=256x144 size=192x108", true, false);
}

TEST(into_the_shared_context)
{
    check("backend=nvenc input-size=256x144", false, false);
}

TEST(into_a_software_encoder)
{
    check("backend=software preset=fast input-size=256x144", false, false);
}
