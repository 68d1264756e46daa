/* MPEG-2 as a program stream has it: only some pictures have a PTS, and the demuxer counts on from those. */
#include "transcode/video/frame_clock.h"
#include "support/test.h"

enum { FRAMES = 20, GOP = 5, PERIOD = 3600, LATE = 3000 };

/* The stamps from the second GOP up to @p until are late. Returns the first picture that comes out so. */
static int first_late_picture(enum AVCodecID codec, int until)
{
    AVStream stream = {.time_base = {1, 90000}};
    nvt_decoder_params params = {.stream = &stream, .time_base = stream.time_base};
    nvt_frame_clock clock = NVT_NEW_FRAME_CLOCK;
    int first_late = FRAMES;
    for (int i = 0; i < FRAMES; i++) {
        AVFrame frame = {.best_effort_timestamp = i * PERIOD + (i >= GOP && i < until ? LATE : 0)};
        frame.pts = i % GOP ? AV_NOPTS_VALUE : frame.best_effort_timestamp;
        int64_t time = nvt_frame_clock_next(&clock, &params, codec, &frame, PERIOD);
        if (time != i * PERIOD)
            first_late = FFMIN(first_late, i);
        REQUIRE_EQ(time, i * PERIOD + (i >= first_late ? LATE : 0));
    }
    return first_late;
}

TEST(one_wrong_stamp_moves_no_picture)
{
    REQUIRE_EQ(first_late_picture(AV_CODEC_ID_MPEG2VIDEO, 2 * GOP), FRAMES);
}

TEST(a_step_counts_once_a_second_stamp_shows_it)
{
    REQUIRE_EQ(first_late_picture(AV_CODEC_ID_MPEG2VIDEO, FRAMES), 2 * GOP);
}

TEST(codecs_with_no_sure_durations_go_by_every_stamp)
{
    REQUIRE_EQ(first_late_picture(AV_CODEC_ID_H264, FRAMES), GOP);
}
