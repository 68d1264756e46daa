/* Changing a stream while it runs, and the forms that its packets take. */
#include "support/backends.h"
#include "support/sim.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>

static void finish(test_stream *stream, nvt_encoder *encoder, const char *codec, double min_psnr)
{
    test_stream_drain(stream, encoder);
    nvt_encoder_close(&encoder);
    test_stream_verify(stream, codec, min_psnr);
}

static double bits_a_frame(const test_stream *stream, int first, int count)
{
    size_t bytes = 0;
    for (int i = first; i < first + count; i++)
        bytes += stream->packets[i]->size;
    return 8.0 * (double)bytes / count;
}

static void halve(const char *backend, const char *codec, const char *change)
{
    nvt_encoder *encoder = test_encoder_on(backend, "codec=%s preset=low-latency gop=infinite bitrate=600k", codec);
    test_stream stream = {0};
    test_stream_feed(&stream, encoder, 0, 80);
    REQUIRE_OK(test_update(encoder, change, &err));
    test_stream_feed(&stream, encoder, 80, 80);
    finish(&stream, encoder, codec, 18);
    double before = bits_a_frame(&stream, 20, 50), after = bits_a_frame(&stream, 110, 50);
    printf("%s %s, %s: %.0f then %.0f bits a frame\n", backend, codec, change, before, after);
    REQUIRE(before > 20000 * 0.8 && before < 20000 * 1.2);
    REQUIRE(after / before > 0.4 && after / before < 0.6);
    REQUIRE_EQ(test_count_flagged(&stream, NVT_PACKET_KEY), 1);
    test_stream_free(&stream);
}

TEST_BOTH(halving_the_bitrate_halves_the_rate_with_no_idr)
{
    halve(backend, "h264", "bitrate=300k");
    halve(backend, "h264", "frame-rate=60");
    if (strcmp(backend, "nvenc") == 0)
        halve(backend, "hevc", "bitrate=300k");
}

TEST(a_thousand_changes_open_no_second_session)
{
    test_use_simulator(NULL);
    nvt_encoder *encoder = test_encoder_on("nvenc", "preset=live bitrate=1M input-size=192x96");
    int64_t opened = sim_count("machine.opened");
    test_stream stream = {0};
    for (int i = 0; i < 1000; i++) {
        char words[64];
        snprintf(words, sizeof words, "bitrate=%dk size=%dx%d", 800 + i, 160 + i / 2 % 3 * 16, 64 + i / 2 % 2 * 32);
        REQUIRE_OK(test_update(encoder, words, &err));
        if (i % test_rounds(9, 1) == 0)
            test_stream_feed(&stream, encoder, i, 1);
    }
    finish(&stream, encoder, "h264", 24);
    REQUIRE_EQ(sim_count("machine.opened"), opened);
    REQUIRE_EQ(sim_count("calls.nvEncReconfigureEncoder"), 1000);
    test_stream_free(&stream);
}

TEST_BOTH(a_new_size_starts_with_an_idr_and_new_headers)
{
    nvt_encoder *encoder = test_encoder_on(backend, "codec=hevc max-size=320x180 headers=first queue=1");
    test_stream stream = {0};
    nvt_error error;
    test_stream_feed(&stream, encoder, 0, 10);
    REQUIRE_EQ(test_update(encoder, "size=640x360", &error), NVT_ERR_INVALID);
    REQUIRE_EQ(test_update(encoder, "size=320x180 gop=7", &error), NVT_ERR_UNSUPPORTED);
    REQUIRE_OK(test_update(encoder, "input-size=320x180 codec=hevc", &err));
    test_stream_feed(&stream, encoder, 10, 10);
    finish(&stream, encoder, "hevc", 28);
    REQUIRE(stream.pictures[0]->width == TEST_WIDTH && stream.pictures[10]->width == 320);
    for (int i = 0; i < 20; i++) {
        const nvt_packet *packet = stream.packets[i];
        bool starts = i == 0 || packet->width != stream.packets[i - 1]->width;
        REQUIRE_EQ(packet->width, stream.pictures[packet->pts]->width);
        REQUIRE(starts == (packet->headers != NULL) && (!starts || packet->flags & NVT_PACKET_KEY));
    }
    test_stream_free(&stream);
}

static void *force_idr(void *encoder)
{
    return nvt_encoder_request(encoder, NVT_FRAME_IDR, NULL) == NVT_OK ? encoder : NULL;
}

TEST_BOTH(each_frame_comes_out_before_the_next_and_an_idr_can_be_forced)
{
    nvt_encoder *encoder = test_encoder_on(backend, "preset=low-latency");
    test_stream stream = {0};
    REQUIRE(test_stats(encoder).delay == 0 && test_stats(encoder).reorder == 0);
    for (int i = 0; i < 10; i++) {
        nvt_frame *frame = test_picture(NVT_FORMAT_NV12, TEST_WIDTH, TEST_HEIGHT, i);
        nvt_frame_set_flags(frame, i == 3 ? NVT_FRAME_IDR : 0);
        pthread_t other;
        void *forced;
        if (i == 7)
            REQUIRE(!pthread_create(&other, NULL, force_idr, encoder) && !pthread_join(other, &forced) && forced);
        test_stream_send(&stream, encoder, frame);
        const nvt_packet *packet;
        REQUIRE_OK(nvt_encoder_receive(encoder, &packet, TEST_PATIENCE_MS, &err));
        REQUIRE(packet->pts == i && packet->dts == i && packet->duration == 1);
        REQUIRE_EQ(packet->flags & NVT_PACKET_KEY, i == 0 || i == 3 || i == 7);
        test_stream_add(&stream, packet);
    }
    nvt_stats stats = test_stats(encoder);
    REQUIRE(stats.frames == 10 && stats.packets == 10 && stats.queued == 0 && strcmp(stats.backend, backend) == 0);
    REQUIRE(fabs((double)stats.bytes * 8 - bits_a_frame(&stream, 0, 10) * 10) < 1);
    REQUIRE(stats.average_qp > 10 && stats.average_qp < 45);
    REQUIRE(stats.latency_p50_ms > 0 && stats.latency_p50_ms <= stats.latency_p99_ms &&
            stats.latency_p99_ms <= stats.latency_max_ms);
    finish(&stream, encoder, "h264", 28);
    test_stream_free(&stream);
}

static bool holds(const nvt_packet *packet, const nvt_packet *headers)
{
    return memmem(packet->data, packet->size, headers->data, headers->size) != NULL;
}

static void check_headers(const char *backend, const char *codec, const char *mode)
{
    nvt_encoder *encoder = test_encoder_on(backend, "codec=%s gop=4 bframes=0 headers=%s", codec, mode);
    const nvt_packet *headers;
    REQUIRE_OK(nvt_encoder_headers(encoder, &headers, &err));
    test_stream stream = {0};
    test_stream_feed(&stream, encoder, 0, 9);
    finish(&stream, encoder, codec, 28);
    REQUIRE(stream.packets[0]->headers_size == headers->size &&
            memcmp(stream.packets[0]->headers, headers->data, headers->size) == 0);
    for (int i = 0; i < 9; i++) {
        REQUIRE_EQ(holds(stream.packets[i], headers), strcmp(mode, "repeat") == 0 ? i % 4 == 0 : i == 0);
        REQUIRE(i == 0 || !stream.packets[i]->headers);
    }
    nvt_packet_free(&headers);
    test_stream_free(&stream);
}

TEST_BOTH(parameter_sets_are_known_at_once_and_go_where_they_are_asked_for)
{
    check_headers(backend, "h264", "repeat");
    check_headers(backend, "h264", "first");
    check_headers(backend, "hevc", "repeat");
    check_headers(backend, "hevc", "first");
}

/* Such a stream has no second key frame, and a receiver that joins late needs them all the same. */
TEST_BOTH(parameter_sets_come_with_each_wave_of_intra_refresh)
{
    for (int hevc = 0; hevc < 2; hevc++) {
        const char *codec = hevc ? "hevc" : "h264";
        nvt_encoder *encoder = test_encoder_on(backend, "codec=%s preset=low-latency intra-refresh=5", codec);
        const nvt_packet *headers;
        REQUIRE_OK(nvt_encoder_headers(encoder, &headers, &err));
        test_stream stream = {0};
        test_stream_feed(&stream, encoder, 0, 12);
        finish(&stream, encoder, codec, 26);
        for (int i = 0; i < 12; i++)
            REQUIRE_EQ(holds(stream.packets[i], headers), i % 5 == 0);
        nvt_packet_free(&headers);
        test_stream_free(&stream);
    }
}

TEST_BOTH(a_new_shape_at_the_same_size_is_signalled_at_once)
{
    nvt_encoder *encoder = test_encoder_on(backend, "preset=low-latency size=256x144");
    test_stream stream = {0};
    const nvt_packet *first;
    test_stream_feed(&stream, encoder, 0, 1);
    REQUIRE_OK(nvt_encoder_receive(encoder, &first, TEST_PATIENCE_MS, &err));
    test_stream_add(&stream, first);
    REQUIRE_OK(test_update(encoder, "input-size=192x144", &err));
    test_stream_feed(&stream, encoder, 1, 1);
    finish(&stream, encoder, "h264", 26);
    REQUIRE(stream.packets[1]->flags & NVT_PACKET_KEY && stream.packets[1]->headers);
    REQUIRE(av_cmp_q(stream.pictures[1]->sample_aspect_ratio, (AVRational){3, 4}) == 0);
    test_stream_free(&stream);
}

TEST_BOTH(the_av1_sequence_header_is_known_at_once)
{
    test_need_av1(backend);
    check_headers(backend, "av1", "repeat");
}

TEST_BOTH(length_prefixed_packets_decode_from_their_record_alone)
{
    for (int hevc = 0; hevc < 2; hevc++) {
        const char *codec = hevc ? "hevc" : "h264";
        nvt_encoder *encoder =
            test_encoder_on(backend, "codec=%s bitstream=length-prefixed headers=none aud=on gop=5", codec);
        test_stream stream = {0};
        test_stream_feed(&stream, encoder, 0, 8);
        finish(&stream, encoder, codec, 28);
        for (int i = 0; i < 8; i++) {
            const uint8_t *at = stream.packets[i]->data, *end = at + stream.packets[i]->size;
            REQUIRE_EQ(hevc ? at[4] >> 1 : at[4] & 31, hevc ? 35 : 9);
            for (; at < end; at += 4 + (at[0] << 24 | at[1] << 16 | at[2] << 8 | at[3]))
                REQUIRE(hevc ? at[4] >> 1 != 33 : (at[4] & 31) != 7);
            REQUIRE(at == end);
        }
        test_stream_free(&stream);
    }
}

TEST_BOTH(a_drained_encoder_takes_new_segments_on_the_same_session)
{
    bool nvenc = strcmp(backend, "nvenc") == 0;
    nvt_encoder *encoder = test_encoder_on(backend, "lookahead=4");
    int64_t opened = nvenc ? sim_count("machine.opened") : 0, buffers = 0;
    for (int segment = 0; segment < 4; segment++) {
        test_stream stream = {0};
        if (segment == 3) { /* as after a seek */
            test_stream_feed(&stream, encoder, 500, 7);
            test_stream_free(&stream);
            nvt_encoder_cancel(encoder);
            REQUIRE_EQ(nvt_encoder_receive(encoder, &(const nvt_packet *){NULL}, 0, NULL), NVT_ERR_CANCELLED);
            REQUIRE_OK(nvt_encoder_reset(encoder, &err));
        }
        test_stream_feed(&stream, encoder, 100 - 30 * segment, 24);
        test_stream_drain(&stream, encoder);
        test_stream_verify(&stream, "h264", 28);
        REQUIRE(stream.packet_count == 24 && stream.packets[0]->flags & NVT_PACKET_KEY);
        test_stream_free(&stream);
        if (nvenc && segment == 0)
            buffers = sim_count("allocations");
        REQUIRE(!nvenc || (sim_count("machine.opened") == opened && sim_count("allocations") == buffers));
    }
    nvt_encoder_close(&encoder);
}
