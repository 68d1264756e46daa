/* Codecs, formats, presets and rate control on the simulated NVENC, judged by the decoded stream. */
#include "support/nvenc.h"

#include <libavutil/pixdesc.h>
#include <stdlib.h>
#include <string.h>

static void check_format(const char *words, nvt_format input, enum AVPixelFormat decoded, double min_psnr)
{
    nvt_encoder *encoder = test_nvenc("%s", words);
    test_stream stream = {0};
    for (int i = 0; i < 3; i++)
        test_stream_send(&stream, encoder, test_picture(input, 256, 144, i));
    test_nvenc_finish(&stream, encoder, min_psnr);
    REQUIRE_EQ(stream.picture_count, 3);
    REQUIRE_MSG(stream.pictures[0]->format == decoded, "%s gave %s", words,
                av_get_pix_fmt_name(stream.pictures[0]->format));
    test_stream_free(&stream);
}

TEST(each_depth_and_chroma)
{
    test_use_simulator("NVSIM_CARDS=rtx5090", NULL);
    check_format("codec=h264", NVT_FORMAT_NV12, AV_PIX_FMT_YUV420P, 30);
    check_format("codec=h264 chroma=444 input-format=yuv444", NVT_FORMAT_YUV444, AV_PIX_FMT_YUV444P, 30);
    check_format("codec=hevc input-format=yuv420", NVT_FORMAT_YUV420, AV_PIX_FMT_YUV420P, 30);
    check_format("codec=hevc input-format=p010", NVT_FORMAT_P010, AV_PIX_FMT_YUV420P10, 30);
    check_format("codec=hevc bit-depth=10", NVT_FORMAT_NV12, AV_PIX_FMT_YUV420P10, 30);
    check_format("codec=hevc chroma=444 input-format=yuv444", NVT_FORMAT_YUV444, AV_PIX_FMT_YUV444P, 30);
    check_format("codec=hevc chroma=444 input-format=yuv444-10", NVT_FORMAT_YUV444_10, AV_PIX_FMT_YUV444P10, 30);
    if (test_nvenc_api() >= 1200) {
        check_format("codec=av1", NVT_FORMAT_NV12, AV_PIX_FMT_YUV420P, 30);
        check_format("codec=av1 input-format=p010", NVT_FORMAT_P010, AV_PIX_FMT_YUV420P10, 30);
    }
    if (test_nvenc_api() >= 1300)
        check_format("codec=h264 bit-depth=10 input-format=p010", NVT_FORMAT_P010, AV_PIX_FMT_YUV420P10, 30);
}

TEST(lossless_keeps_every_sample)
{
    test_use_simulator(NULL);
    check_format("preset=lossless", NVT_FORMAT_NV12, AV_PIX_FMT_YUV420P, 100);
    check_format("tune=lossless input-format=yuv444", NVT_FORMAT_YUV444, AV_PIX_FMT_YUV444P, 100);
    check_format("codec=hevc tune=lossless input-format=p010", NVT_FORMAT_P010, AV_PIX_FMT_YUV420P10, 100);
}

TEST(each_preset_and_tuning)
{
    test_use_simulator(NULL);
    static const char *const tunes[] = {"hq", "ll", "ull"};
    for (int effort = 1; effort <= 7; effort++) {
        for (int tune = 0; tune < 3; tune++) {
            test_stream stream = test_nvenc_run(test_nvenc("preset=p%d tune=%s", effort, tunes[tune]), 5, 28);
            test_stream_free(&stream);
        }
    }
    for (size_t i = 0; nvt_preset_at(i); i++) {
        test_stream stream = test_nvenc_run(test_nvenc("preset=%s", nvt_preset_at(i)->name), 5, 28);
        test_stream_free(&stream);
    }
}

TEST(ultra_high_quality_keeps_its_b_frames)
{
    test_use_simulator(NULL);
    if (test_nvenc_api() < 1202)
        test_skip("this build's headers are older than 12.2");
    nvt_encoder *encoder = test_nvenc("codec=hevc tune=uhq");
    test_nvenc_expect(encoder, "tune=ultra-high-quality bframes=5");
    test_stream stream = test_nvenc_run(encoder, 8, 28);
    test_stream_free(&stream);
    stream = test_nvenc_run(test_nvenc("codec=hevc tune=uhq bframes=1 lookahead=0"), 4, 28);
    test_stream_free(&stream);
}

static double bytes_of(test_stream stream)
{
    double bytes = 0;
    for (int i = 0; i < stream.packet_count; i++)
        bytes += (double)stream.packets[i]->size;
    test_stream_free(&stream);
    return bytes;
}

TEST(a_lower_quality_or_qp_takes_more_bits)
{
    test_use_simulator(NULL);
    for (int c = 0; c < test_nvenc_codec_count(); c++) {
        const char *codec = test_nvenc_codecs[c];
        int scale = strcmp(codec, "av1") == 0 ? 5 : 1;
        double best = bytes_of(test_nvenc_run(test_nvenc("codec=%s quality=0", codec), 3, 40));
        double good = bytes_of(test_nvenc_run(test_nvenc("codec=%s quality=16.5", codec), 3, 30));
        double poor = bytes_of(test_nvenc_run(test_nvenc("codec=%s quality=40", codec), 3, 20));
        REQUIRE_MSG(best > 1.3 * good && good > 1.3 * poor, "%s: %.0f, %.0f and %.0f bytes", codec, best, good, poor);
        good = bytes_of(test_nvenc_run(test_nvenc("codec=%s qp=%d", codec, 14 * scale), 3, 30));
        poor = bytes_of(test_nvenc_run(test_nvenc("codec=%s qp=%d", codec, 38 * scale), 3, 20));
        REQUIRE_MSG(good > 1.5 * poor, "%s: %.0f and %.0f bytes", codec, good, poor);
    }
}

TEST(a_bitrate_is_kept)
{
    test_use_simulator(NULL);
    static const char *const modes[] = {"rate-control=cbr bitrate=600k buffer-size=150k",
                                        "bitrate=600k max-bitrate=650k buffer-size=150k",
                                        "rate-control=cbr bitrate=600k buffer-size=150k filler=on",
                                        "tune=ull bitrate=600k", "quality=5 max-bitrate=600k"};
    for (int i = 0; i < 5; i++) {
        double rate = 8 * bytes_of(test_nvenc_run(test_nvenc("%s", modes[i]), 60, 18)) / 2;
        REQUIRE_MSG(rate > 480e3 && rate < 720e3, "%s gave %.0f bit/s", modes[i], rate);
    }
}

TEST(a_mode_with_no_bitrate_gets_one)
{
    test_use_simulator(NULL);
    static const char *const cases[][2] = {{"rate-control=cbr", "bitrate=1000000"},
                                           {"rate-control=vbr max-bitrate=700k", "bitrate=700000"},
                                           {"rate-control=cbr frame-rate=500", "bitrate=1843200"}};
    for (int i = 0; i < 3; i++) {
        nvt_encoder *encoder = test_nvenc("%s", cases[i][0]);
        test_nvenc_expect(encoder, cases[i][1]);
        REQUIRE(bytes_of(test_nvenc_run(encoder, 2, 20)) > 0);
    }
}

static void check_types(const char *words, const char *wanted)
{
    int count = (int)strlen(wanted);
    test_stream stream = test_nvenc_run(test_nvenc("%s", words), count, 28);
    char types[64] = {0};
    for (int i = 0; i < count; i++)
        types[stream.packets[i]->pts] =
            (char)(stream.packets[i]->flags & NVT_PACKET_KEY ? 'K' : stream.packets[i]->type);
    REQUIRE_MSG(strcmp(types, wanted) == 0, "%s gave %s, not %s", words, types, wanted);
    test_stream_free(&stream);
}

TEST(gop_and_b_frames_shape_the_stream)
{
    test_use_simulator(NULL);
    check_types("gop=1", "KKKK");
    check_types("gop=2", "KPKP");
    check_types("gop=4 codec=hevc", "KBBPKBBP");
    check_types("gop=7 bframes=2", "KBBPBBPKBBP");
    check_types("gop=infinite", "KPPPPP");
    check_types("tune=ll bframes=1", "KBPBP");
    check_types("refs=1", "KPPP");
    check_types("refs=2", "KBBBP");
}

TEST(a_long_lookahead_goes_round_the_ring)
{
    test_use_simulator(NULL);
    for (int c = 0; c < test_nvenc_codec_count(); c++) {
        const char *codec = test_nvenc_codecs[c];
        int64_t pinned = sim_count("host_allocations");
        nvt_encoder *encoder = test_nvenc("codec=%s bframes=3 lookahead=6 temporal-aq=on multipass=full", codec);
        test_stream stream = {0};
        test_stream_feed(&stream, encoder, 0, 12);
        test_stream_drain(&stream, encoder);
        int64_t allocations = sim_count("allocations");
        int64_t registrations = sim_count("calls.nvEncRegisterResource"), sessions = sim_count("machine.opened");
        test_stream_feed(&stream, encoder, 12, 22);
        test_stream_drain(&stream, encoder);
        REQUIRE_EQ(sim_count("allocations"), allocations);
        /* The upload's ring of up to eight pinned buffers fills as uploads come to overlap, which is a matter of
         * timing. */
        REQUIRE(sim_count("host_allocations") - pinned <= 8);
        REQUIRE_EQ(sim_count("calls.nvEncRegisterResource"), registrations);
        REQUIRE_EQ(sim_count("machine.opened"), sessions);
        nvt_encoder_close(&encoder);
        test_stream_decode(&stream, codec);
        REQUIRE_EQ(stream.picture_count, 34);
        REQUIRE(stream.packets[12]->flags & NVT_PACKET_KEY);
        for (int i = 0; i < 34; i++)
            REQUIRE(stream.pictures[i]->pts == i && test_psnr(stream.pictures[i], i) > 28);
        test_stream_free(&stream);
    }
}

TEST(colour_and_aspect_are_signalled)
{
    test_use_simulator(NULL);
    for (int c = 0; c < test_nvenc_codec_count(); c++) {
        const char *codec = test_nvenc_codecs[c];
        test_stream stream = test_nvenc_run(test_nvenc("codec=%s color-matrix=bt2020 color-primaries=bt2020 "
                                                       "color-transfer=hlg color-range=full pixel-aspect=4:3",
                                                       codec),
                                            1, 28);
        const AVFrame *picture = stream.pictures[0];
        REQUIRE_EQ(picture->colorspace, AVCOL_SPC_BT2020_NCL);
        REQUIRE_EQ(picture->color_primaries, AVCOL_PRI_BT2020);
        REQUIRE_EQ(picture->color_trc, AVCOL_TRC_ARIB_STD_B67);
        REQUIRE_EQ(picture->color_range, AVCOL_RANGE_JPEG);
        if (strcmp(codec, "av1") != 0)
            REQUIRE(picture->sample_aspect_ratio.num == 4 && picture->sample_aspect_ratio.den == 3);
        test_stream_free(&stream);
    }
}

TEST(profile_and_level_reach_the_sps)
{
    test_use_simulator(NULL);
    static const struct {
        const char *words;
        int profile, level;
    } cases[] = {{"profile=baseline level=3", 66, 30}, {"profile=main level=4.1", 77, 41}, {"level=5.2", 100, 52}};
    for (int i = 0; i < 3; i++) {
        test_stream stream = test_nvenc_run(test_nvenc("%s", cases[i].words), 2, 28);
        const uint8_t *sps = memmem(stream.packets[0]->headers, stream.packets[0]->headers_size, "\0\0\1\x67", 4);
        REQUIRE(sps);
        REQUIRE_EQ(sps[4], cases[i].profile);
        REQUIRE_EQ(sps[6], cases[i].level);
        test_stream_free(&stream);
    }
}
