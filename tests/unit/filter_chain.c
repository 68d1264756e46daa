/* The order of a filter chain's stages, and the replay journal that feeds it again after a failure. */
#include "transcode/video/filter_chain.h"
#include "support/test.h"
#include "transcode/video/replay.h"

#include <libavutil/avstring.h>

static char trace[256];

static nvt_status note(char stage, const nvt_source_picture *picture, nvt_frame **result)
{
    av_strlcatf(trace, sizeof trace, "%c%d ", stage, (int)picture->time);
    *result = nvt_frame_ref(picture->frame);
    return NVT_OK;
}

static nvt_status run_untimed(void *state, const nvt_filter_setup *setup, const nvt_source_picture *picture,
                              nvt_frame **result, nvt_error *err)
{
    (void)state, (void)setup, (void)err;
    return note('u', picture, result);
}

static nvt_status run_timed(void *state, const nvt_filter_setup *setup, const nvt_source_picture *picture,
                            nvt_frame **result, nvt_error *err)
{
    (void)state, (void)setup, (void)err;
    return note('t', picture, result);
}

static void clear(void *state)
{
    (void)state;
}

static nvt_status consume(void *user, nvt_frame *frame, nvt_error *err)
{
    (void)user, (void)err;
    av_strlcatf(trace, sizeof trace, "f%d+%d ", (int)frame->props.pts, (int)frame->props.duration);
    return NVT_OK;
}

static void expect_trace(bool constant_rate, int64_t time, int64_t until, const char *expected)
{
    static const nvt_filter untimed = {false, 1, run_untimed, clear}, timed = {true, 1, run_timed, clear};
    static const nvt_filter *const filters[] = {&timed, &untimed, NULL};
    nvt_video_params video = {.constant_rate = constant_rate, .frame_rate = {10, 1}, .time_base = {1, 1000}};
    nvt_frame frame;
    nvt_frame_init(&frame, &(nvt_image){0}, NVT_MEMORY_HOST, NULL, NULL);
    nvt_source_picture picture = {.frame = &frame, .time = time, .duration = 40, .until = until};
    nvt_filter_chain *chain;
    trace[0] = '\0';
    REQUIRE_EQ(nvt_filter_chain_create(filters, consume, NULL, &chain, NULL), NVT_OK);
    REQUIRE_EQ(nvt_filter_chain_run(chain, &(nvt_filter_setup){.video = &video}, &picture, false, NULL), NVT_OK);
    nvt_filter_chain_destroy(&chain);
    REQUIRE_MSG(!strcmp(trace, expected), "'%s', not '%s'", trace, expected);
    REQUIRE_EQ(frame.refs, 1);
}

TEST(timed_filters_see_each_repeat_of_a_picture)
{
    expect_trace(true, 110, 390, "u110 t100 f100+100 t200 f200+100 t300 f300+100 ");
    expect_trace(false, 110, 390, "u110 t110 f110+40 ");
}

TEST(a_dropped_picture_is_not_filtered)
{
    expect_trace(true, 100, 140, "");
}

/* Adds and decodes packets, of which every tenth is a key frame's. A frame's time is its packet's number. */
static void decode(nvt_replay *replay, int count)
{
    for (int i = 0; i < count; i++) {
        int64_t number = replay->next;
        AVPacket *packet = av_packet_alloc();
        REQUIRE(packet && av_new_packet(packet, 1) == 0);
        packet->flags = number % 10 == 1 ? AV_PKT_FLAG_KEY : 0;
        REQUIRE(nvt_replay_add(replay, packet) && nvt_replay_advance(replay));
        nvt_replay_set_time(replay, number, number);
        av_packet_free(&packet);
    }
}

TEST(the_journal_starts_at_the_last_released_key_frame)
{
    nvt_replay replay;
    nvt_replay_init(&replay, &(nvt_decoder_state){.codec = AV_CODEC_ID_VP9}, false);
    decode(&replay, 45);
    for (int time = 1; time <= 25; time++) {
        nvt_replay_release_before(&replay, time);
        REQUIRE_EQ(replay.oldest, (time - 1) / 10 * 10 + 1);
    }
    nvt_replay_rewind(&replay);
    REQUIRE_EQ(nvt_replay_start_time(&replay), 21);
    nvt_replay_release_before(&replay, 45); /* what is still to be decoded again stays */
    REQUIRE_EQ(replay.oldest, 21);
    while (nvt_replay_advance(&replay))
        continue;
    nvt_replay_release_before(&replay, 45);
    REQUIRE_EQ(replay.oldest, 41);

    nvt_replay_cut(&replay);
    decode(&replay, 10);
    nvt_replay_release_before(&replay, 50);
    REQUIRE(!replay.whole);
    nvt_replay_release_before(&replay, 51);
    REQUIRE(replay.whole && replay.oldest == 51);
    nvt_replay_free(&replay);
}
