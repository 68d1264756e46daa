/* Fields are cut from a known moving scene, so the right answer is that scene at the time of the first field. */
#include "gpu_support.h"

#include "core/error.h"

enum { WIDTH = 70, HEIGHT = 48 };

static nvt_frame *scene_at(nvt_format format, double time)
{
    nvt_frame *frame = host_frame(format, WIDTH, HEIGHT);
    EACH_SAMPLE(&frame->image, c, x, y)
    {
        set_sample(&frame->image, c, x, y,
                   (int)((0.5 + 0.3 * sin((x - 6 * time) / 3 + y / 4.0 + c)) * (1 << depth_of(&frame->image))));
    }
    return frame;
}

static nvt_frame *woven_at(nvt_format format, nvt_field field, double time)
{
    nvt_frame *frame = scene_at(format, time), *later = scene_at(format, time + 0.5);
    EACH_SAMPLE(&frame->image, c, x, y)
    {
        if (y % 2 == (field == NVT_TOP_FIRST))
            set_sample(&frame->image, c, x, y, get_sample(&later->image, c, x, y));
    }
    nvt_frame_unref(&later);
    return frame;
}

static void check_motion(nvt_context *context, nvt_format from, nvt_format to, nvt_field field, int neighbours)
{
    nvt_frame *frames[] = {woven_at(from, field, -1), woven_at(from, field, 0),      woven_at(from, field, 1),
                           scene_at(from, 0),         host_frame(to, WIDTH, HEIGHT), host_frame(to, WIDTH, HEIGHT)};
    nvt_frame *got = frames[4], *wanted = frames[5];
    convert_in(context, (nvt_conversion){.source = frames[3], .target = wanted});
    convert_in(context, (nvt_conversion){.source = frames[1], .target = got});
    REQUIRE(psnr_of(&got->image, &wanted->image, 0) < 24);
    convert_in(context, (nvt_conversion){.source = frames[1],
                                         .field = field,
                                         .previous = neighbours & 1 ? frames[0] : NULL,
                                         .next = neighbours & 2 ? frames[2] : NULL,
                                         .target = got});
    for (int c = 0; c < 3; c++) {
        double psnr = psnr_of(&got->image, &wanted->image, c);
        REQUIRE_MSG(psnr > 36, "format %d, field %d, neighbours %d: %.1f dB", from, field, neighbours, psnr);
    }
    for (size_t i = 0; i < NVT_COUNT(frames); i++)
        nvt_frame_unref(&frames[i]);
}

TEST_ON_BOTH(motion_leaves_no_comb)
{
    static const nvt_format formats[][2] = {{NVT_FORMAT_NV12, NVT_FORMAT_NV12},
                                            {NVT_FORMAT_P010, NVT_FORMAT_P010},
                                            {NVT_FORMAT_YUV422_10, NVT_FORMAT_NV12},
                                            {NVT_FORMAT_RGB10A2, NVT_FORMAT_YUV444}};
    for (size_t i = 0; i < NVT_COUNT(formats); i++)
        for (int neighbours = 0; neighbours < 4; neighbours++) {
            check_motion(context, formats[i][0], formats[i][1], NVT_TOP_FIRST, neighbours);
            check_motion(context, formats[i][0], formats[i][1], NVT_BOTTOM_FIRST, neighbours);
        }
}

TEST_ON_BOTH(a_still_picture_keeps_every_line)
{
    nvt_frame *still = with_noise(host_frame(NVT_FORMAT_YUV420, WIDTH, HEIGHT), 1);
    nvt_frame *got = host_frame(NVT_FORMAT_YUV420, WIDTH, HEIGHT);
    convert_in(context, (nvt_conversion){
                            .source = still, .field = NVT_TOP_FIRST, .previous = still, .next = still, .target = got});
    REQUIRE_EQ(worst_difference(got, still), 0);
    nvt_frame_unref(&still);
    nvt_frame_unref(&got);
}

/* The CPU does whole rows in vector code. A neighbour of another size must be ignored by both. */
TEST(the_cpu_and_the_gpu_agree)
{
    test_use_simulator(NULL);
    nvt_context *context = context_on(0);
    for (int round = 0; round < 4; round++) {
        nvt_format format = round % 2 ? NVT_FORMAT_P010 : NVT_FORMAT_NV12;
        nvt_frame *frames[5];
        for (int i = 0; i < 5; i++)
            frames[i] = with_noise(host_frame(format, i == 0 && round >= 2 ? 8 : 150, 22), i);
        nvt_conversion conversion = {
            .previous = frames[0], .source = frames[1], .next = frames[2], .field = NVT_TOP_FIRST, .target = frames[3]};
        convert_in(context, conversion);
        conversion.target = frames[4];
        convert_in(NULL, conversion);
        REQUIRE_EQ(worst_difference(frames[3], frames[4]), 0);
        for (int i = 0; i < 5; i++)
            nvt_frame_unref(&frames[i]);
    }
    nvt_context_unref(&context);
}
