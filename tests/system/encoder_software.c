/* The software back end, and the way to it. */
#include "support/backends.h"

#include <libavutil/pixdesc.h>

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static test_stream encode(const char *codec, const char *words, nvt_format format, int frames)
{
    nvt_encoder *encoder = test_encoder_on("software", "codec=%s %s", codec, words);
    test_stream stream = {0};
    for (int i = 0; i < frames; i++)
        test_stream_send(&stream, encoder, test_picture(format, TEST_WIDTH, TEST_HEIGHT, i));
    test_stream_drain(&stream, encoder);
    nvt_encoder_close(&encoder);
    REQUIRE_EQ(stream.packet_count, frames);
    return stream;
}

TEST(each_codec_and_format_decodes_to_its_input_in_silence)
{
    static const struct {
        const char *codec, *words;
        nvt_format format;
        const char *decoded;
        double psnr;
    } cases[] = {
        {"h264", "", NVT_FORMAT_NV12, "yuv420p", 32},
        {"h264", "preset=fast profile=baseline", NVT_FORMAT_YUV422_10, "yuv420p", 30},
        {"h264", "preset=archive level=4.1", NVT_FORMAT_YUV420, "yuv420p", 35},
        {"h264", "preset=lossless input-format=yuv444", NVT_FORMAT_YUV444, "yuv444p", 100},
        {"h264", "bit-depth=10 qp=20,22,24 size=128x72", NVT_FORMAT_P010, "yuv420p10le", 32},
        {"hevc", "input-format=p010", NVT_FORMAT_P010, "yuv420p10le", 32},
        {"hevc", "preset=live bitrate=500k chroma=444", NVT_FORMAT_YUV444, "yuv444p", 28},
        {"hevc", "preset=lossless", NVT_FORMAT_YUV420, "yuv420p", 100},
        {"av1", "", NVT_FORMAT_NV12, "yuv420p", 32},
        {"av1", "preset=low-latency bitrate=500k bit-depth=10", NVT_FORMAT_P010, "yuv420p10le", 28},
        {"av1", "preset=p5 size=64x36", NVT_FORMAT_NV12, "yuv420p", 28},
    };
    int saved = dup(STDERR_FILENO), capture = open("stderr", O_WRONLY | O_CREAT, 0600);
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        dup2(capture, STDERR_FILENO);
        test_stream stream = encode(cases[i].codec, cases[i].words, cases[i].format, 8);
        dup2(saved, STDERR_FILENO);
        REQUIRE_MSG(lseek(capture, 0, SEEK_CUR) == 0, "%s %s printed something", cases[i].codec, cases[i].words);
        test_stream_verify(&stream, cases[i].codec, cases[i].psnr);
        REQUIRE(strcmp(av_get_pix_fmt_name(stream.pictures[0]->format), cases[i].decoded) == 0);
        test_stream_free(&stream);
    }
}

TEST(colour_aspect_and_key_frames_are_as_asked)
{
    static const char *const codecs[] = {"h264", "hevc", "av1"};
    for (int i = 0; i < 3; i++) {
        test_stream stream = encode(
            codecs[i],
            "gop=4 pixel-aspect=4:3 color-matrix=bt2020nc color-primaries=bt2020 color-transfer=hlg color-range=full",
            NVT_FORMAT_NV12, 10);
        test_stream_verify(&stream, codecs[i], 30);
        const AVFrame *picture = stream.pictures[9];
        REQUIRE(picture->colorspace == AVCOL_SPC_BT2020_NCL && picture->color_primaries == AVCOL_PRI_BT2020);
        REQUIRE(picture->color_trc == AVCOL_TRC_ARIB_STD_B67 && picture->color_range == AVCOL_RANGE_JPEG);
        /* AV1 leaves the aspect to containers. */
        REQUIRE(i == 2 || av_cmp_q(picture->sample_aspect_ratio, (AVRational){4, 3}) == 0);
        for (int pts = 0; pts < 10; pts++)
            REQUIRE_EQ(test_packet_at(&stream, pts)->flags & NVT_PACKET_KEY, pts % 4 == 0);
        test_stream_free(&stream);
    }
}

/* After that many more frames, a packet must come with no drain. */
TEST(the_reported_delay_is_never_too_short)
{
    static const char *const cases[] = {"preset=balanced", "preset=p7",          "preset=fast threads=8",
                                        "preset=live",     "codec=hevc",         "codec=hevc preset=fast threads=16",
                                        "codec=av1",       "codec=av1 preset=p5"};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        nvt_encoder *encoder = test_encoder_on("software", "input-size=64x64 %s", cases[i]);
        test_stream stream = {0};
        test_stream_feed(&stream, encoder, 0, test_stats(encoder).delay + 6);
        for (const nvt_packet *packet; stream.packet_count < 6; test_stream_add(&stream, packet))
            REQUIRE_OK(nvt_encoder_receive(encoder, &packet, TEST_PATIENCE_MS, &err));
        nvt_encoder_close(&encoder);
        test_stream_free(&stream);
    }
}

TEST(a_region_gets_its_own_quality)
{
    static const char *const codecs[] = {"h264", "hevc"};
    for (int i = 0; i < 2; i++) {
        nvt_encoder *encoder = test_encoder_on("software", "codec=%s qp-map=on quality=36 gop=1", codecs[i]);
        test_stream stream = {0};
        for (int index = 0; index < 4; index++) {
            nvt_frame *frame = test_picture(NVT_FORMAT_NV12, TEST_WIDTH, TEST_HEIGHT, index);
            nvt_region all = {-5, -5, 9999, 9999, -20};
            if (index == 2)
                REQUIRE_OK(nvt_frame_add_side_data(frame, NVT_SIDE_REGIONS, &all, sizeof all, &err));
            test_stream_send(&stream, encoder, frame);
        }
        test_stream_drain(&stream, encoder);
        test_stream_verify(&stream, codecs[i], 20);
        REQUIRE(test_psnr(stream.pictures[2], 2) > test_psnr(stream.pictures[3], 3) + 5);
        test_stream_free(&stream);
        nvt_encoder_close(&encoder);
    }
}

TEST(what_software_cannot_do_is_refused_and_never_ignored)
{
    static const char *const lacking[] = {"ltr-frames=2",   "temporal-layers=2",      "multipass=full",
                                          "split-frame=on", "intra-refresh=infinite", "cb-qp-offset=2"};
    nvt_encoder *encoder;
    nvt_error error;
    REQUIRE_OK(nvt_encoder_create(NULL, &encoder, &err));
    for (size_t i = 0; i < sizeof lacking / sizeof lacking[0]; i++) {
        char words[128];
        snprintf(words, sizeof words, "backend=software input-size=64x64 %s", lacking[i]);
        nvt_config *config = test_config(words);
        REQUIRE_EQ(nvt_encoder_open(encoder, config, &error), NVT_ERR_UNSUPPORTED);
        REQUIRE_MSG(strstr(error.message, lacking[i]), "%s", error.message);
        nvt_config_destroy(&config);
    }
    nvt_encoder_close(&encoder);

    encoder = test_encoder_on("software", "codec=hevc preset=low-latency bitrate=1M intra-refresh=10");
    test_stream stream = {0};
    test_stream_feed(&stream, encoder, 0, 25);
    REQUIRE_EQ(nvt_encoder_invalidate(encoder, 1, &error), NVT_ERR_UNSUPPORTED);
    REQUIRE_EQ(nvt_encoder_request(encoder, NVT_FRAME_REFRESH, &error), NVT_ERR_UNSUPPORTED);
    REQUIRE_EQ(test_update(encoder, "bitrate=500k", &error), NVT_ERR_UNSUPPORTED);
    test_stream_drain(&stream, encoder);
    REQUIRE_OK(test_update(encoder, "bitrate=500k", &err));
    test_stream_verify(&stream, "hevc", 28);
    REQUIRE_EQ(test_count_flagged(&stream, NVT_PACKET_KEY), 1);
    test_stream_free(&stream);
    nvt_encoder_close(&encoder);
}

static void count_notices(void *count, nvt_log_level level, const char *line)
{
    *(int *)count += level <= NVT_LOG_NOTICE && strstr(line, "encoding in software");
}

TEST(auto_says_once_why_it_fell_back)
{
    test_use_simulator("NVSIM_CARDS=h200:cc=75", NULL);
    static int notices;
    nvt_set_log(count_notices, &notices);
    nvt_encoder *encoder = test_encoder_on("auto", "preset=fast");
    test_stream stream = {0};
    test_stream_feed(&stream, encoder, 0, 3);
    test_stream_drain(&stream, encoder);
    test_stream_verify(&stream, "h264", 30);
    nvt_stats stats = test_stats(encoder);
    REQUIRE(strcmp(stats.backend, "software") == 0 && stats.gpu == -1 && stats.fallbacks == 1);
    REQUIRE_MSG(strstr(stats.reason, "NVENC"), "%s", stats.reason);
    REQUIRE_EQ(notices, 1);
    test_stream_free(&stream);
    nvt_encoder_close(&encoder);
}

TEST(an_idle_encoder_takes_any_change_of_rate)
{
    static const char *const codecs[] = {"h264", "hevc", "av1"};
    for (int i = 0; i < 3; i++) {
        nvt_encoder *encoder =
            test_encoder_on("software", "codec=%s preset=fast input-size=64x64 bitrate=1M", codecs[i]);
        test_stream stream = {0};
        for (int segment = 0; segment < 2; segment++) {
            REQUIRE_OK(test_update(encoder, "bitrate=700k", &err));
            REQUIRE_OK(test_update(encoder, "bitrate=500k", &err));
            test_stream_feed(&stream, encoder, 2 * segment, 2);
            test_stream_drain(&stream, encoder);
        }
        test_stream_verify(&stream, codecs[i], 24);
        test_stream_free(&stream);
        nvt_encoder_close(&encoder);
    }
}

/* x264 takes the new rate under its old level, but the encoder that follows a drain chooses anew. */
TEST(a_segment_after_a_change_of_rate_has_its_own_parameter_sets)
{
    nvt_encoder *encoder = test_encoder_on("software", "preset=low-latency bitrate=300k");
    nvt_encoder *twin = test_encoder_on("software", "preset=low-latency bitrate=30M");
    test_stream stream = {0};
    const nvt_packet *first, *expected;
    test_stream_feed(&stream, encoder, 0, 1);
    REQUIRE_OK(nvt_encoder_receive(encoder, &first, TEST_PATIENCE_MS, &err));
    test_stream_add(&stream, first);
    REQUIRE_OK(test_update(encoder, "bitrate=30M", &err));
    test_stream_drain(&stream, encoder);
    test_stream_feed(&stream, encoder, 1, 1);
    test_stream_drain(&stream, encoder);
    test_stream_verify(&stream, "h264", 24);
    REQUIRE_OK(nvt_encoder_headers(twin, &expected, &err));
    REQUIRE(stream.packets[1]->headers_size == expected->size &&
            memcmp(stream.packets[1]->headers, expected->data, expected->size) == 0);
    nvt_packet_free(&expected);
    test_stream_free(&stream);
    nvt_encoder_close(&twin);
    nvt_encoder_close(&encoder);
}
