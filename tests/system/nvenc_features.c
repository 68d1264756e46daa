/* Loss recovery, picture control and live changes on the simulated NVENC, judged by the decoded stream. */
#include "support/nvenc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static nvt_frame *picture(int index)
{
    return test_picture(NVT_FORMAT_NV12, 256, 144, index);
}

static nvt_frame *with(nvt_frame *frame, nvt_side_type type, const void *data, size_t size)
{
    REQUIRE_OK(nvt_frame_add_side_data(frame, type, data, size, &err));
    return frame;
}

/* Sends a frame and waits for its packet. */
static void step(test_stream *stream, nvt_encoder *encoder, nvt_frame *frame)
{
    const nvt_packet *packet;
    REQUIRE_OK(nvt_encoder_send(encoder, frame, NVT_FOREVER, &err));
    nvt_frame_unref(&frame);
    REQUIRE_OK(nvt_encoder_receive(encoder, &packet, 60000, &err));
    test_stream_add(stream, packet);
}

static void steps(test_stream *stream, nvt_encoder *encoder, int first, int count)
{
    for (int i = first; i < first + count; i++)
        step(stream, encoder, picture(i));
}

static int keys(const test_stream *stream)
{
    int count = 0;
    for (int i = 0; i < stream->packet_count; i++)
        count += (stream->packets[i]->flags & NVT_PACKET_KEY) != 0;
    return count;
}

static int slices(const nvt_packet *packet, bool hevc)
{
    int count = 0;
    for (const uint8_t *at = packet->data; at + 3 < packet->data + packet->size; at++)
        if (memcmp(at, "\0\0\1", 3) == 0)
            count += hevc ? at[3] >> 1 < 32 : (at[3] & 31) == 1 || (at[3] & 31) == 5;
    return count;
}

static void update(nvt_encoder *encoder, const char *words)
{
    nvt_config *changes = test_config(words);
    REQUIRE_OK(nvt_encoder_update(encoder, changes, &err));
    nvt_config_destroy(&changes);
}

TEST(slices_are_counted)
{
    test_use_simulator(NULL);
    for (int hevc = 0; hevc < 2; hevc++) {
        test_stream stream = test_nvenc_run(test_nvenc("codec=%s slices=3", test_nvenc_codecs[hevc]), 3, 28);
        for (int i = 0; i < 3; i++)
            REQUIRE_EQ(slices(stream.packets[i], hevc), 3);
        test_stream_free(&stream);
    }
}

TEST(periodic_refresh_replaces_key_frames)
{
    test_use_simulator(TEST_NVENC_RECORD, NULL);
    for (int codec = 0; codec < test_nvenc_codec_count(); codec++) {
        nvt_encoder *encoder = test_nvenc("codec=%s intra-refresh=5 refresh-length=3 single-slice=%s",
                                          test_nvenc_codecs[codec], codec == 1 ? "on" : "off");
        test_stream stream = test_nvenc_run(encoder, 12, 28);
        REQUIRE_EQ(keys(&stream), 1);
        REQUIRE_EQ(test_nvenc_handed("init", "enableIntraRefresh"), 1);
        REQUIRE_EQ(test_nvenc_handed("init", "intraRefreshPeriod"), 5);
        REQUIRE_EQ(test_nvenc_handed("init", "intraRefreshCnt"), 3);
        if (codec < 2)
            REQUIRE_EQ(test_nvenc_handed("init", "singleSliceIntraRefresh"), codec);
        test_stream_free(&stream);
    }
}

TEST(refresh_on_request)
{
    test_use_simulator(TEST_NVENC_RECORD, NULL);
    for (int codec = 0; codec < test_nvenc_codec_count(); codec++) {
        nvt_encoder *encoder = test_nvenc("codec=%s intra-refresh=infinite refresh-length=4", test_nvenc_codecs[codec]);
        test_stream stream = {0};
        test_stream_feed(&stream, encoder, 0, 2);
        nvt_frame *frame = picture(2);
        nvt_frame_set_flags(frame, NVT_FRAME_REFRESH);
        test_stream_send(&stream, encoder, frame);
        test_stream_feed(&stream, encoder, 3, 5);
        test_nvenc_finish(&stream, encoder, 28);
        REQUIRE_EQ(keys(&stream), 1);
        for (int i = 1; i <= 3; i++)
            REQUIRE_EQ(test_nvenc_handed((const char *[]){"picture[1]", "picture[2]", "picture[3]"}[i - 1],
                                         "forceIntraRefreshWithFrameCnt"),
                       i == 2 ? 4 : 0);
        test_stream_free(&stream);
    }
}

/* Takes packets out, as a network would. */
static void lose(test_stream *stream, int first, int count)
{
    for (int i = first; i < first + count; i++)
        nvt_packet_free(&stream->packets[i]);
    stream->packet_count -= count;
    memmove(stream->packets + first, stream->packets + first + count,
            (size_t)(stream->packet_count - first) * sizeof *stream->packets);
}

TEST(invalidation_recovers_without_a_key_frame)
{
    test_use_simulator(NULL);
    nvt_encoder *encoder = test_nvenc("preset=low-latency refs=5");
    test_stream stream = {0};
    steps(&stream, encoder, 0, 6);
    REQUIRE_OK(nvt_encoder_invalidate(encoder, 4, &err));
    REQUIRE_EQ(sim_count("calls.nvEncInvalidateRefFrames"), 2);
    steps(&stream, encoder, 6, 3);
    REQUIRE_EQ(keys(&stream), 1);
    lose(&stream, 4, 2);
    test_nvenc_finish(&stream, encoder, 28);
    test_stream_free(&stream);
}

/* After that many frames one is lost, and perhaps the next too. The last loss must cost an IDR, and no other. */
static void needs_an_idr(const char *words, int frames, int first_loss, int second_loss)
{
    nvt_encoder *encoder = test_nvenc("preset=low-latency %s", words);
    test_stream stream = {0};
    steps(&stream, encoder, 0, frames);
    REQUIRE_OK(nvt_encoder_invalidate(encoder, first_loss, &err));
    if (second_loss) {
        steps(&stream, encoder, frames++, 1);
        REQUIRE_EQ(keys(&stream), 1);
        REQUIRE_OK(nvt_encoder_invalidate(encoder, second_loss, &err));
    }
    steps(&stream, encoder, frames, 1);
    REQUIRE_MSG(stream.packets[frames]->flags & NVT_PACKET_KEY, "%s: no IDR after losing %d", words, first_loss);
    test_nvenc_finish(&stream, encoder, 28);
    test_stream_free(&stream);
}

TEST(invalidation_with_no_reference_left_gives_an_idr)
{
    test_use_simulator(NULL);
    needs_an_idr("refs=3", 6, 3, 0);
    needs_an_idr("refs=5", 2, 0, 0);
    needs_an_idr("refs=auto", 4, 3, 0);
    needs_an_idr("refs=5 gop=4", 6, 4, 0);
    needs_an_idr("refs=3 codec=hevc", 6, 4, 6);
}

TEST(long_term_references_are_marked_and_used)
{
    test_use_simulator(TEST_NVENC_RECORD, NULL);
    for (int codec = 0; codec < (test_nvenc_api() >= 1300 ? 3 : 2); codec++) {
        nvt_encoder *encoder = test_nvenc("preset=low-latency ltr-frames=2 codec=%s", test_nvenc_codecs[codec]);
        test_stream stream = {0};
        steps(&stream, encoder, 0, 1);
        step(&stream, encoder, with(picture(1), NVT_SIDE_LTR_MARK, &(uint32_t){1}, 4));
        steps(&stream, encoder, 2, 1);
        step(&stream, encoder, with(picture(3), NVT_SIDE_LTR_USE, &(uint32_t){2}, 4));
        test_nvenc_finish(&stream, encoder, 28);
        REQUIRE(test_nvenc_handed("init", "enableLTR") == 1 && test_nvenc_handed("init", "ltrNumFrames") == 2);
        REQUIRE(test_nvenc_handed("picture[1]", "ltrMarkFrame") == 1 &&
                test_nvenc_handed("picture[1]", "ltrMarkFrameIdx") == 1);
        REQUIRE(test_nvenc_handed("picture[2]", "ltrMarkFrame") == 0 &&
                test_nvenc_handed("picture[2]", "ltrUseFrames") == 0);
        REQUIRE(test_nvenc_handed("picture[3]", "ltrUseFrames") == 1 &&
                test_nvenc_handed("picture[3]", "ltrUseFrameBitmap") == 2);
        test_stream_free(&stream);
    }
}

TEST(temporal_layers_are_numbered)
{
    test_use_simulator(NULL);
    for (int codec = 0; codec < (test_nvenc_api() >= 1300 ? 3 : 1); codec++) {
        test_stream stream = test_nvenc_run(test_nvenc("temporal-layers=3 codec=%s", test_nvenc_codecs[codec]), 8, 28);
        for (int i = 0; i < 8; i++)
            REQUIRE_EQ(stream.packets[i]->temporal_layer, i % 2 ? 2 : i % 4 / 2);
        test_stream_free(&stream);
    }
}

/* The summed squared error of a plane between two columns of picture 0. */
static double error_of(const test_stream *stream, int plane, int left, int right)
{
    nvt_frame *frame = test_picture(NVT_FORMAT_YUV420, 256, 144, 0);
    const nvt_image *source = nvt_frame_image(frame);
    const AVFrame *decoded = stream->pictures[0];
    double sum = 0;
    for (int y = 0; y < (plane ? 72 : 144); y++) {
        for (int x = left; x < right; x++) {
            int error = decoded->data[plane][y * decoded->linesize[plane] + x] -
                        source->planes[plane][y * source->strides[plane] + x];
            sum += error * error;
        }
    }
    nvt_frame_unref(&frame);
    return sum;
}

TEST(chroma_offsets_change_chroma)
{
    test_use_simulator(NULL);
    test_stream fine = test_nvenc_run(test_nvenc("qp=28 cb-qp-offset=-12 cr-qp-offset=-12"), 1, 20);
    test_stream coarse = test_nvenc_run(test_nvenc("qp=28 cb-qp-offset=12 cr-qp-offset=12"), 1, 20);
    for (int plane = 1; plane < 3; plane++)
        REQUIRE(error_of(&coarse, plane, 0, 128) > 2 * error_of(&fine, plane, 0, 128));
    test_stream_free(&fine);
    test_stream_free(&coarse);
}

TEST(qp_bounds_hold)
{
    test_use_simulator(NULL);
    test_stream floored = test_nvenc_run(test_nvenc("quality=5 min-qp=35"), 4, 20);
    test_stream capped = test_nvenc_run(test_nvenc("quality=50 max-qp=20"), 4, 30);
    for (int i = 0; i < 4; i++)
        REQUIRE_MSG(floored.packets[i]->qp >= 35 && capped.packets[i]->qp <= 20, "QPs %d and %d",
                    floored.packets[i]->qp, capped.packets[i]->qp);
    test_stream_free(&floored);
    test_stream_free(&capped);
}

static double left_over_right(const char *codec, nvt_side_type type, const void *data, size_t size)
{
    nvt_encoder *encoder = test_nvenc("codec=%s quality=32 qp-map=on lookahead=2", codec);
    test_stream stream = {0};
    test_stream_send(&stream, encoder, data ? with(picture(0), type, data, size) : picture(0));
    test_stream_feed(&stream, encoder, 1, 3);
    test_nvenc_finish(&stream, encoder, 20);
    double ratio = error_of(&stream, 0, 0, 128) / error_of(&stream, 0, 128, 256);
    test_stream_free(&stream);
    return ratio;
}

TEST(regions_and_maps_sharpen_their_blocks)
{
    test_use_simulator(NULL);
    int8_t map[9][16];
    for (int i = 0; i < 9 * 16; i++)
        map[i / 16][i % 16] = i % 16 < 8 ? 0 : -20;
    for (int i = 0; i < 2; i++) {
        const char *codec = test_nvenc_codecs[i];
        double plain = left_over_right(codec, 0, NULL, 0);
        double region =
            left_over_right(codec, NVT_SIDE_REGIONS, &(nvt_region){0, 0, 128, 144, -20}, sizeof(nvt_region));
        double mapped = left_over_right(codec, NVT_SIDE_QP_MAP, map, sizeof map);
        REQUIRE_MSG(region < plain / 2 && mapped > plain * 2, "%s: %f, %f and %f", codec, region, plain, mapped);
    }
}

TEST(av1_maps_have_a_value_for_each_superblock)
{
    test_use_simulator(TEST_NVENC_RECORD, NULL);
    if (test_nvenc_api() < 1200)
        test_skip("this build's headers have no AV1");
    left_over_right("av1", NVT_SIDE_REGIONS, &(nvt_region){0, 0, 128, 144, -20}, sizeof(nvt_region));
    REQUIRE_EQ(test_nvenc_handed("picture[0]", "qpDeltaMapSize"), 4 * 3);
    REQUIRE_EQ(test_nvenc_handed("picture[1]", "qpDeltaMap"), 0);
}

static void reaches_the_driver(const char *words, const char *field, long value)
{
    test_stream stream = test_nvenc_run(test_nvenc("%s", words), 5, 28);
    REQUIRE_MSG(test_nvenc_handed("init", field) == value, "%s: %s is %ld", words, field,
                test_nvenc_handed("init", field));
    test_stream_free(&stream);
}

TEST(prediction_tools_reach_the_driver)
{
    test_use_simulator(TEST_NVENC_RECORD, NULL);
    reaches_the_driver("weighted-prediction=on", "enableWeightedPrediction", 1);
    REQUIRE_EQ(test_nvenc_handed("init", "frameIntervalP"), 1);
    reaches_the_driver("b-ref=off", "useBFramesAsRef", 0);
    reaches_the_driver("b-ref=middle", "useBFramesAsRef", 2);
    reaches_the_driver("codec=hevc b-ref=each", "useBFramesAsRef", 1);
}

TEST(the_users_zero_leaves_rate_and_buffer_to_the_driver)
{
    test_use_simulator(TEST_NVENC_RECORD, NULL);
    reaches_the_driver("bitrate=1M", "vbvBufferSize", 2000000);
    reaches_the_driver("bitrate=1M buffer-size=0", "vbvBufferSize", 0);
    reaches_the_driver("rate-control=vbr bitrate=0", "averageBitRate", 0);
    reaches_the_driver("rate-control=cbr bitrate=0", "averageBitRate", 1000000);
}

TEST(split_frame_reaches_the_driver)
{
    test_use_simulator(TEST_NVENC_RECORD, "NVSIM_CARDS=rtxpro6000", NULL);
    if (test_nvenc_api() < 1201)
        test_skip("this build's headers have no split-frame encoding");
    reaches_the_driver("codec=hevc split-frame=on", "splitEncodeMode", 1);
    reaches_the_driver("codec=av1 split-frame=3", "splitEncodeMode", 3);
    reaches_the_driver("codec=hevc split-frame=off", "splitEncodeMode", 15);
    reaches_the_driver("codec=hevc effort=7 size=1920x1080 frame-rate=240 realtime=on", "splitEncodeMode", 1);
    reaches_the_driver("codec=hevc effort=7 size=1920x1080 frame-rate=60 realtime=on", "splitEncodeMode", 0);
    reaches_the_driver("codec=hevc effort=7 size=1920x1080 frame-rate=240", "splitEncodeMode", 0);
    if (test_nvenc_api() >= 1300)
        reaches_the_driver("codec=hevc split-frame=4", "splitEncodeMode", 4);
}

TEST(rate_changes_cost_no_idr)
{
    test_use_simulator(TEST_NVENC_RECORD, NULL);
    for (int codec = 0; codec < test_nvenc_codec_count(); codec++) {
        nvt_encoder *encoder = test_nvenc("codec=%s bitrate=800k lookahead=3", test_nvenc_codecs[codec]);
        test_stream stream = {0};
        test_stream_feed(&stream, encoder, 0, 10);
        update(encoder, "bitrate=400k frame-rate=15");
        REQUIRE(test_nvenc_handed("reconfigure", "averageBitRate") == 400000 &&
                test_nvenc_handed("reconfigure", "frameRateNum") == 15);
        test_stream_feed(&stream, encoder, 10, 4);
        test_nvenc_finish(&stream, encoder, 24);
        REQUIRE_EQ(keys(&stream), 1);
        test_stream_free(&stream);
    }
    nvt_encoder *encoder = test_nvenc("preset=low-latency quality=20");
    test_stream stream = {0};
    steps(&stream, encoder, 0, 3);
    update(encoder, "quality=38");
    steps(&stream, encoder, 3, 3);
    test_nvenc_finish(&stream, encoder, 20);
    REQUIRE(keys(&stream) == 1 && stream.packets[5]->qp > stream.packets[2]->qp + 8);
    test_stream_free(&stream);
}

TEST(sizes_change_on_one_session)
{
    test_use_simulator(NULL);
    static const int sizes[][2] = {{256, 144}, {320, 180}, {228, 128}};
    for (int codec = 0; codec < test_nvenc_codec_count(); codec++) {
        nvt_encoder *encoder = test_nvenc("codec=%s max-size=320x180 bframes=0", test_nvenc_codecs[codec]);
        int64_t opened = sim_count("machine.opened");
        test_stream stream = {0};
        for (int i = 0; i < 3; i++) {
            char words[32];
            snprintf(words, sizeof words, "size=%dx%d", sizes[i][0], sizes[i][1]);
            update(encoder, words);
            steps(&stream, encoder, 2 * i, 2);
        }
        REQUIRE_EQ(sim_count("machine.opened"), opened);
        test_nvenc_finish(&stream, encoder, 26);
        REQUIRE_EQ(keys(&stream), 3);
        for (int i = 0; i < 6; i++)
            REQUIRE(stream.pictures[i]->width == sizes[i / 2][0] && stream.pictures[i]->height == sizes[i / 2][1]);
        test_stream_free(&stream);
    }
}

TEST(a_refused_change_leaves_the_stream_running)
{
    test_use_simulator(NULL);
    nvt_encoder *encoder = test_nvenc("preset=low-latency bitrate=1M");
    test_stream stream = {0};
    steps(&stream, encoder, 0, 2);
    nvt_config *faster = test_config("bitrate=900M"), *smaller = test_config("size=64x36");
    sim_inject("nvEncReconfigureEncoder:1:8");
    REQUIRE_EQ(nvt_encoder_update(encoder, faster, NULL), NVT_ERR_UNSUPPORTED);
    REQUIRE_EQ(nvt_encoder_update(encoder, smaller, NULL), NVT_ERR_UNSUPPORTED);
    nvt_config_destroy(&faster);
    nvt_config_destroy(&smaller);
    test_nvenc_expect(encoder, "bitrate=1000000 size=256x144");
    steps(&stream, encoder, 2, 2);
    test_nvenc_finish(&stream, encoder, 28);
    REQUIRE_EQ(keys(&stream), 1);
    test_stream_free(&stream);
}
