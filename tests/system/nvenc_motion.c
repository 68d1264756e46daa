/* Motion estimation on the simulated driver. */
#include "support/caller.h"
#include "support/sim.h"
#include "support/test.h"
#include "support/video.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 200, HEIGHT = 136, MARGIN = 32 };

static uint8_t texture(int x, int y)
{
    uint64_t seed = (uint64_t)(x + 100) * 7919 + (uint64_t)(y + 100) * 104729;
    test_random(&seed);
    seed ^= seed >> 29;
    return (uint8_t)test_random(&seed);
}

/* The texture, moved right and down. */
static nvt_frame *moved(int right, int down)
{
    uint8_t *pixels = malloc(WIDTH * HEIGHT * 3 / 2);
    REQUIRE(pixels);
    memset(pixels + WIDTH * HEIGHT, 128, WIDTH * HEIGHT / 2);
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        pixels[i] = texture(i % WIDTH - right, i / WIDTH - down);
    nvt_image image = {NVT_FORMAT_NV12, WIDTH, HEIGHT, {pixels, pixels + WIDTH * HEIGHT}, {WIDTH, WIDTH}};
    nvt_frame *frame;
    REQUIRE_OK(nvt_frame_wrap(&image, free, pixels, &frame, &err));
    return frame;
}

static nvt_status try_open(const char *words, nvt_motion **motion, nvt_error *err)
{
    char all[128];
    snprintf(all, sizeof all, "input-size=%dx%d %s", WIDTH, HEIGHT, words);
    nvt_config *config = test_config(all);
    nvt_status status = nvt_motion_open(config, NULL, motion, err);
    nvt_config_destroy(&config);
    return status;
}

static nvt_status try_shift(nvt_motion *motion, int right, int down, nvt_error *err)
{
    nvt_frame *reference = moved(0, 0), *frame = moved(right, down);
    const nvt_motion_field *field;
    nvt_status status = nvt_motion_estimate(motion, frame, reference, &field, err);
    nvt_frame_unref(&frame);
    nvt_frame_unref(&reference);
    if (status != NVT_OK)
        return status;
    REQUIRE_EQ(field->columns, (WIDTH + field->block - 1) / field->block);
    REQUIRE_EQ(field->rows, (HEIGHT + field->block - 1) / field->block);
    for (int y = MARGIN; y < HEIGHT - MARGIN - 8; y += field->block) {
        for (int x = MARGIN; x < WIDTH - MARGIN - 8; x += field->block) {
            nvt_vector vector = field->vectors[y / field->block * field->columns + x / field->block];
            REQUIRE_MSG(vector.matched && vector.x == -4 * right && vector.y == -4 * down,
                        "a move by %d,%d gave %d,%d at %d,%d", right, down, vector.x, vector.y, x, y);
        }
    }
    return NVT_OK;
}

TEST(a_shifted_picture_yields_its_vector)
{
    test_use_simulator(NULL);
    const char *codecs[] = {"codec=h264", "codec=hevc", "codec=hevc input-format=p010 preset=archive"};
    for (int i = 0; i < 3; i++) {
        nvt_motion *motion;
        REQUIRE_OK(try_open(codecs[i], &motion, &err));
        REQUIRE_EQ(sim_count("machine.sessions"), 1);
        REQUIRE_OK(try_shift(motion, 5, -3, &err));
        REQUIRE_OK(try_shift(motion, 0, 0, &err));
        int64_t allocations = sim_count("allocations");
        REQUIRE_OK(try_shift(motion, -2, 7, &err));
        REQUIRE_EQ(sim_count("allocations"), allocations);
        nvt_motion_close(&motion);
        REQUIRE(!motion);
    }
    REQUIRE_EQ(sim_count("machine.sessions"), 0);
}

TEST(cuda_frames_are_read_after_the_callers_stream)
{
    test_use_simulator(NULL);
    enum { BYTES = WIDTH * HEIGHT * 3 / 2 };
    test_caller cuda;
    test_caller_open(&cuda);
    nvt_motion *motion;
    REQUIRE_OK(try_open("codec=h264", &motion, &err));
    CUdeviceptr memory;
    CALLER_DO(&cuda, cuMemAlloc, &memory, (size_t)2 * BYTES);
    nvt_frame *frames[2];
    for (int i = 0; i < 2; i++) {
        nvt_frame *host = moved(5 * i, -3 * i);
        uint8_t *luma = (uint8_t *)(uintptr_t)(memory + i * BYTES);
        CALLER_DO(&cuda, cuMemcpyHtoDAsync, memory + i * BYTES, nvt_frame_image(host)->planes[0], BYTES, cuda.stream);
        nvt_frame_unref(&host);
        nvt_image image = {NVT_FORMAT_NV12, WIDTH, HEIGHT, {luma, luma + WIDTH * HEIGHT}, {WIDTH, WIDTH}};
        REQUIRE_OK(nvt_frame_wrap_cuda(&image, cuda.context, cuda.stream, NULL, NULL, &frames[i], &err));
    }
    const nvt_motion_field *field;
    REQUIRE_OK(nvt_motion_estimate(motion, frames[1], frames[0], &field, &err));
    nvt_vector middle = field->vectors[field->rows / 2 * field->columns + field->columns / 2];
    REQUIRE(middle.matched && middle.x == -20 && middle.y == 12);
    nvt_frame_unref(&frames[0]);
    nvt_frame_unref(&frames[1]);
    nvt_motion_close(&motion);
    CALLER_DO(&cuda, cuMemFree, memory);
    test_caller_close(&cuda);
}

TEST(what_cannot_estimate_says_so)
{
    test_use_simulator("NVSIM_SESSION_LIMIT=1", NULL);
    nvt_motion *motion, *second;
    nvt_error why;
    REQUIRE_EQ(try_open("codec=av1", &motion, &why), NVT_ERR_UNSUPPORTED);
    REQUIRE(!motion && strstr(why.message, "codec=av1"));
    REQUIRE_EQ(try_open("backend=software", &motion, &why), NVT_ERR_UNSUPPORTED);
    REQUIRE_EQ(nvt_motion_open(NULL, NULL, &motion, NULL), NVT_ERR_INVALID);
    REQUIRE_OK(try_open("", &motion, &err));
    REQUIRE_EQ(try_open("when-full=software", &second, &why), NVT_ERR_SESSION_LIMIT);
    const nvt_motion_field *field;
    REQUIRE_EQ(nvt_motion_estimate(motion, NULL, NULL, &field, NULL), NVT_ERR_INVALID);
    REQUIRE_OK(try_shift(motion, 1, 1, &err));
    nvt_motion_close(&motion);
    nvt_motion_close(&motion);
}

TEST(a_failure_is_final_and_frees_the_session)
{
    test_use_simulator(NULL);
    nvt_motion *motion;
    nvt_error why;
    REQUIRE_OK(try_open("", &motion, &err));
    sim_inject("nvEncLockBitstream:1");
    REQUIRE_EQ(try_shift(motion, 1, 0, &why), NVT_ERR_DEVICE);
    REQUIRE_EQ(try_shift(motion, 1, 0, &why), NVT_ERR_DEVICE);
    REQUIRE(strstr(why.message, "nvEncLockBitstream"));
    nvt_motion_close(&motion);
    REQUIRE_EQ(sim_count("machine.sessions"), 0);
}

TEST(a_hung_driver_is_given_up_on)
{
    test_use_simulator(NULL);
    nvt_motion *motion;
    nvt_error why;
    REQUIRE_OK(try_open("", &motion, &err)); /* so that the driver's start is not on the short clock */
    nvt_motion_close(&motion);
    REQUIRE_OK(try_open("hang-timeout=2s", &motion, &err));
    sim_inject("nvEncLockBitstream:1:hang");
    REQUIRE_EQ(try_shift(motion, 1, 0, &why), NVT_ERR_DEVICE);
    REQUIRE(strstr(why.message, "hang-timeout"));
    nvt_motion_close(&motion);
}
