/* What real cards and drivers do that their headers do not say, and what the back end does about it. */
#include "support/nvenc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char notices[4096];

static void keep_notice(void *user, nvt_log_level level, const char *line)
{
    (void)user;
    if (level <= NVT_LOG_NOTICE)
        snprintf(notices + strlen(notices), sizeof notices - strlen(notices), "%s\n", line);
}

static void listen(void)
{
    notices[0] = 0;
    nvt_set_log(keep_notice, NULL);
}

static void need_av1(void)
{
    if (test_nvenc_codec_count() < 3)
        test_skip("this build's headers have no AV1");
}

static void verify(nvt_encoder *encoder, int count, double min_psnr)
{
    test_stream stream = test_nvenc_run(encoder, count, min_psnr);
    test_stream_free(&stream);
}

static void refused(const char *words, const char *text)
{
    nvt_encoder *encoder;
    nvt_error why = {0};
    test_nvenc_api(); /* probes the card */
    int64_t opened = sim_count("machine.opened");
    nvt_status status = test_nvenc_try(&encoder, &why, "%s", words);
    REQUIRE_MSG(status == NVT_ERR_UNSUPPORTED && strstr(why.message, text), "%s: %s", words, why.message);
    REQUIRE_EQ(sim_count("machine.opened"), opened);
}

/* The kbit/s of the second half of that many pictures of noise, at 30 a second. Closes the encoder. */
static double kbits_of_noise(nvt_encoder *encoder, int count)
{
    test_stream stream = {0};
    uint64_t seed = 1;
    for (int i = 0; i < count; i++) {
        nvt_frame *frame = test_picture(NVT_FORMAT_NV12, 256, 144, i);
        const nvt_image *image = nvt_frame_image(frame);
        for (int at = 0; at < image->strides[0] * image->height; at++)
            image->planes[0][at] = (uint8_t)(100 + test_random(&seed) % 32);
        test_stream_send(&stream, encoder, frame);
    }
    test_stream_drain(&stream, encoder);
    nvt_encoder_close(&encoder);
    double bits = 0;
    for (int i = count / 2; i < count; i++)
        bits += 8. * (double)stream.packets[i]->size;
    test_stream_free(&stream);
    return bits * 30 / (count / 2.) / 1000;
}

/* The lowest level that holds these pictures allows 1500 kbit/s. */
TEST(constant_quality_is_not_held_to_the_lowest_level)
{
    test_use_simulator(NULL);
    for (int c = 1; c < test_nvenc_codec_count(); c++) {
        const char *codec = test_nvenc_codecs[c];
        listen();
        double chosen = kbits_of_noise(test_nvenc("codec=%s quality=4 bframes=0", codec), 60);
        REQUIRE_MSG(chosen > 3000 && !*notices, "%s gave %.0f kbit/s: %s", codec, chosen, notices);
        double left = kbits_of_noise(test_nvenc("codec=%s quality=4 bframes=0 level=2", codec), 60);
        REQUIRE_MSG(left < 1800, "%s gave %.0f kbit/s at the lowest level", codec, left);
        REQUIRE_MSG(strstr(notices, "highest bitrate of its level"), "%s was held down in silence", codec);
    }
}

static void expect_level(const char *words, long level, long tier)
{
    nvt_encoder *encoder = test_nvenc("%s", words);
    nvt_encoder_close(&encoder);
    long got = test_nvenc_handed("init", "level"), got_tier = test_nvenc_handed("init", "tier");
    REQUIRE_MSG(got == level && got_tier == tier, "%s gave level %ld of tier %ld", words, got, got_tier);
}

#define HD "input-size=1920x1080 "
#define UHD "input-size=3840x2160 "

TEST(the_level_is_the_lowest_with_room_for_the_quality)
{
    test_use_simulator("NVSIM_TOKEN=1", TEST_NVENC_RECORD, NULL);
    expect_level(HD "codec=hevc quality=30", 0, 0);
    expect_level(HD "codec=hevc", 123, 0);
    expect_level(HD "codec=hevc preset=archive", 150, 0);
    expect_level(HD "codec=hevc quality=14", 123, 1);
    expect_level(HD "codec=hevc quality=0", 153, 1);
    expect_level(HD "codec=hevc quality=14 tier=main", 156, 0);
    expect_level(HD "codec=hevc tier=high", 120, 1);
    expect_level(HD "codec=hevc quality=14 level=4", 120, 0);
    expect_level(HD "codec=hevc refs=8", 0, 0); /* which takes level 5 as it is */
    expect_level(HD "codec=hevc max-bitrate=10M", 0, 0);
    expect_level(HD "codec=hevc max-bitrate=30M", 153, 0);
    expect_level(HD "codec=hevc bitrate=15M", 0, 0);
    expect_level(UHD "codec=hevc", 153, 0);
    expect_level(UHD "codec=hevc frame-rate=60", 153, 1);
    need_av1();
    expect_level(HD "codec=av1", 9, 0);
    expect_level(HD "codec=av1 max-bitrate=15M", 12, 0);
    expect_level(HD "codec=av1 max-bitrate=500M", 24, 0);
}

TEST(a_level_of_our_choosing_refuses_no_change)
{
    test_use_simulator(NULL);
    nvt_encoder *encoder = test_nvenc("codec=hevc quality=14");
    test_stream stream = {0};
    test_stream_feed(&stream, encoder, 0, 3);
    nvt_config *changes = test_config("max-bitrate=50M");
    REQUIRE_OK(nvt_encoder_update(encoder, changes, &err));
    nvt_config_destroy(&changes);
    test_stream_feed(&stream, encoder, 3, 3);
    test_nvenc_finish(&stream, encoder, 30);
    test_stream_free(&stream);
}

TEST(a_level_of_our_choosing_that_the_driver_refuses_is_given_up)
{
    test_use_simulator(TEST_NVENC_RECORD, NULL);
    test_nvenc_api();
    sim_inject("nvEncInitializeEncoder:1:8");
    verify(test_nvenc("codec=hevc quality=14"), 2, 30);
    REQUIRE_EQ(test_nvenc_handed("init", "level"), 0);
}

TEST(a_huge_peak_does_not_ruin_av1)
{
    test_use_simulator(NULL);
    need_av1();
    verify(test_nvenc("codec=av1 quality=15 max-bitrate=1000M"), 2, 32);
    refused("codec=av1 bitrate=700M", "bitrate=");
}

TEST(ten_bit_hevc_gets_its_bitrate)
{
    test_use_simulator(NULL);
    double kbits = kbits_of_noise(test_nvenc("codec=hevc bit-depth=10 bitrate=1M"), 40);
    REQUIRE_MSG(kbits > 700 && kbits < 1300, "1000 kbit/s gave %.0f", kbits);
}

TEST(constant_quality_gets_no_buffer_size)
{
    test_use_simulator(TEST_NVENC_RECORD, NULL);
    listen();
    verify(test_nvenc("rate-control=vbr quality=20 bitrate=2M"), 1, 28);
    REQUIRE(test_nvenc_handed("init", "vbvBufferSize") == 0 && !*notices);
    verify(test_nvenc("quality=20 max-bitrate=2M buffer-size=1M"), 1, 28);
    REQUIRE(test_nvenc_handed("init", "vbvBufferSize") == 0 && strstr(notices, "buffer-size"));
}

/* The simulator fails the case if an output is locked early. */
TEST(ultra_high_quality_waits_for_its_filter_and_says_how_long)
{
    test_use_simulator(NULL);
    if (test_nvenc_api() < 1202)
        test_skip("this build's headers are older than 12.2");
    nvt_encoder *encoder = test_nvenc("codec=hevc tune=uhq lookahead=2 queue=1");
    nvt_stats stats = {.size = sizeof stats};
    REQUIRE_OK(nvt_encoder_stats(encoder, &stats, &err));
    test_stream stream = {0};
    for (int sent = 1; sent <= 32; sent++) {
        test_stream_feed(&stream, encoder, sent - 1, 1);
        for (const nvt_packet *packet; stream.packet_count < sent - stats.delay; test_stream_add(&stream, packet))
            REQUIRE_OK(nvt_encoder_receive(encoder, &packet, TEST_PATIENCE_MS, &err));
    }
    REQUIRE(stream.packet_count > 0);
    test_nvenc_finish(&stream, encoder, 28);
    test_stream_free(&stream);
}

TEST(a_stated_level_limits_the_rates)
{
    test_use_simulator(NULL);
    listen();
    nvt_encoder *encoder = test_nvenc("level=3 bitrate=5M max-bitrate=12.5M");
    test_nvenc_expect(encoder, "max-bitrate=12000000");
    REQUIRE(strstr(notices, "max-bitrate"));
    verify(encoder, 1, 28);
    refused("level=3 max-bitrate=50M", "max-bitrate=");
    refused("level=3 rate-control=cbr bitrate=12.5M", "bitrate=");
    verify(test_nvenc("level=1.2 rate-control=cbr"), 1, 20);
    need_av1();
    refused("codec=av1 level=4.2", "level=4.2");
    refused("codec=av1 level=6.2", "level=6.2");
    refused("codec=av1 level=4 rate-control=cbr bitrate=9M", "bitrate=");
    encoder = test_nvenc("codec=av1 level=4 max-bitrate=12M");
    test_nvenc_expect(encoder, "max-bitrate=8000000");
    verify(encoder, 1, 28);
}

TEST(a_card_with_one_reference_answers_a_loss_with_a_key_frame)
{
    test_use_simulator("NVSIM_CARDS=gtx1650", NULL);
    nvt_encoder *encoder = test_nvenc("preset=low-latency");
    test_nvenc_expect(encoder, "refs=1");
    nvt_encoder_close(&encoder);
    encoder = test_nvenc("preset=low-latency refs=4");
    test_stream stream = {0};
    for (int i = 0; i < 5; i++) {
        const nvt_packet *packet;
        if (i == 4)
            REQUIRE_OK(nvt_encoder_invalidate(encoder, 3, &err));
        test_stream_feed(&stream, encoder, i, 1);
        REQUIRE_OK(nvt_encoder_receive(encoder, &packet, TEST_PATIENCE_MS, &err));
        test_stream_add(&stream, packet);
    }
    REQUIRE(stream.packets[4]->flags & NVT_PACKET_KEY);
    test_nvenc_finish(&stream, encoder, 26);
    test_stream_free(&stream);
}

TEST(slow_h264_is_not_broken_on_older_drivers)
{
    test_use_simulator("NVSIM_CARDS=rtx3090", "NVSIM_DRIVER=525.60.13", NULL);
    if (test_nvenc_api() == 0)
        test_skip("this build has no header that is as old as the driver");
    static const char *const cases[][2] = {{"preset=p7", "effort=7 b-ref=middle"},
                                           {"preset=p6 tune=ll bframes=2", "effort=6 b-ref=middle"},
                                           {"preset=p7 bframes=0", "effort=7"},
                                           {"preset=p7 codec=hevc b-ref=off", "effort=7"},
                                           {"preset=p7 b-ref=off", "effort=4 b-ref=off"},
                                           {"preset=p5 bframes=1", "effort=4"},
                                           {"preset=p5 gop=3", "effort=4"},
                                           {"preset=p5 refs=2", "effort=4"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        listen();
        nvt_encoder *encoder = test_nvenc("%s", cases[i][0]);
        test_nvenc_expect(encoder, cases[i][1]);
        REQUIRE_EQ(strstr(notices, "effort") != NULL, strstr(cases[i][1], "effort=4") != NULL);
        verify(encoder, 5, 28);
    }
}

TEST(newer_drivers_keep_the_effort_and_no_preset_brings_each)
{
    test_use_simulator(NULL);
    static const char *const cases[][2] = {
        {"preset=p7 b-ref=off", "effort=7"},        {"preset=live", "b-ref=middle"},
        {"preset=live codec=hevc", "b-ref=middle"}, {"preset=live b-ref=each", "b-ref=each"},
        {"preset=p2 codec=hevc", "bframes=3"},      {"preset=p6", "lookahead=0"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        nvt_encoder *encoder = test_nvenc("%s", cases[i][0]);
        test_nvenc_expect(encoder, cases[i][1]);
        verify(encoder, 5, 28);
    }
}

TEST(lossless_h264_names_no_profile_and_layers_end_at_three)
{
    test_use_simulator(NULL);
    nvt_encoder *encoder = test_nvenc("preset=lossless profile=high444");
    test_nvenc_expect(encoder, "profile=high444");
    verify(encoder, 3, 99);
    refused("temporal-layers=4", "at most 3");
    need_av1();
    refused("codec=av1 temporal-layers=4", "temporal-layers=4");
}
