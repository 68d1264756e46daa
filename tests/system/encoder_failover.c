/* A GPU that fails in the middle of a stream. */
#include "support/backends.h"
#include "support/sim.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum { FRAMES = 60, GOP = 12 };

/* Every frame is either a right picture or reported lost, and the stream goes on from an IDR with new parameter sets.
 */
static nvt_stats survive(const char *words, const char *fault)
{
    nvt_encoder *encoder = test_encoder_on("auto", "time-base=1/30 %s", words);
    REQUIRE_EQ(test_stats(encoder).gpu, 0);
    test_stream stream = {0};
    sim_inject(fault);
    test_stream_feed(&stream, encoder, 0, FRAMES);
    test_stream_drain(&stream, encoder);
    nvt_stats stats = test_stats(encoder);
    nvt_encoder_close(&encoder);

    test_stream_verify(&stream, "h264", 28);
    REQUIRE_EQ(stream.packet_count, FRAMES);
    for (int pts = 0; pts < FRAMES; pts++)
        test_packet_at(&stream, pts);
    REQUIRE(stats.failovers == 1 && stats.lost > 0 && stats.lost < 24 && strstr(stats.reason, "GPU 0"));
    REQUIRE_EQ(test_count_flagged(&stream, NVT_PACKET_LOST), stats.lost);
    int resumed = FRAMES - 1;
    while (resumed > 0 && !(stream.packets[resumed - 1]->flags & NVT_PACKET_LOST))
        resumed--;
    REQUIRE(stream.packets[resumed]->flags & NVT_PACKET_KEY && stream.packets[resumed]->headers);
    test_stream_free(&stream);
    return stats;
}

TEST(a_lost_gpu_is_left_for_another_and_then_avoided)
{
    test_use_simulator("NVSIM_CARDS=l40,rtx2080", NULL);
    REQUIRE_EQ(survive("", "nvEncEncodePicture:25:lost").gpu, 1);
    nvt_encoder *next = test_encoder_on("nvenc", "preset=fast");
    REQUIRE_EQ(test_stats(next).gpu, 1);
    int64_t opens = sim_count("calls.nvEncOpenEncodeSessionEx");
    nvt_config *config = test_config("backend=nvenc gpu=0 input-size=256x144");
    nvt_error why;
    REQUIRE(nvt_encoder_open(next, config, &why) == NVT_ERR_DEVICE && strstr(why.message, "being avoided"));
    REQUIRE_EQ(sim_count("calls.nvEncOpenEncodeSessionEx"), opens);
    nvt_config_destroy(&config);
    nvt_encoder_close(&next);
}

TEST(a_lock_that_never_returns_is_left_behind)
{
    test_use_simulator("NVSIM_CARDS=l40,rtx2080", NULL);
    REQUIRE_EQ(survive("hang-timeout=2", "nvEncLockBitstream:25:hang").gpu, 1);
}

TEST(a_sticky_error_leaves_only_software)
{
    test_use_simulator("NVSIM_CARDS=l40,rtx2080", NULL);
    nvt_stats stats = survive("", "nvEncEncodePicture:25:sticky");
    REQUIRE(strcmp(stats.backend, "software") == 0 && stats.fallbacks == 1);
}

/* The card lacks what the preset prefers, and software has it. Each packet is taken at once, so one frame is lost. */
static void keep_the_form(const char *codec, const char *preferred_depth)
{
    nvt_config *config = test_config("input-size=256x144 lookahead=0");
    nvt_encoder *encoder;
    REQUIRE_OK(nvt_config_set(config, "codec", codec, &err));
    REQUIRE_OK(nvt_config_prefer(config, "bit-depth", preferred_depth, &err));
    if (strcmp(codec, "h264") == 0)
        REQUIRE_OK(nvt_config_set(config, "bframes", "0", &err));
    REQUIRE_OK(nvt_encoder_create(NULL, &encoder, &err));
    REQUIRE_OK(nvt_encoder_open(encoder, config, &err));
    nvt_config_destroy(&config);
    test_stream stream = {0};
    sim_inject("nvEncEncodePicture:3:lost");
    for (int i = 0; i < 3; i++) {
        const nvt_packet *packet;
        test_stream_feed(&stream, encoder, i, 1);
        REQUIRE_OK(nvt_encoder_receive(encoder, &packet, TEST_PATIENCE_MS, &err));
        test_stream_add(&stream, packet);
    }
    test_stream_feed(&stream, encoder, 3, 6);
    test_stream_drain(&stream, encoder);
    REQUIRE_EQ(test_stats(encoder).failovers, 1);
    nvt_encoder_close(&encoder);
    test_stream_verify(&stream, codec, 28);
    REQUIRE_EQ(stream.pictures[7]->format, stream.pictures[0]->format);
    test_stream_free(&stream);
}

TEST(a_failover_adds_no_reordering_that_the_dts_has_no_room_for)
{
    test_use_simulator("NVSIM_CARDS=gtx1060", NULL);
    keep_the_form("hevc", "8");
}

TEST(a_failover_keeps_the_bit_depth)
{
    test_use_simulator("NVSIM_CARDS=gtx1060", NULL);
    keep_the_form("h264", "10");
}

static void expect_the_end(const char *backend, const char *words)
{
    nvt_encoder *encoder = test_encoder_on(backend, "preset=low-latency %s", words);
    sim_inject("nvEncEncodePicture:4:lost");
    nvt_error error;
    nvt_status status = NVT_OK;
    int pictures = 0;
    for (int i = 0; status == NVT_OK; i++) {
        const nvt_packet *packet = NULL;
        nvt_frame *frame = test_picture(NVT_FORMAT_NV12, TEST_WIDTH, TEST_HEIGHT, i);
        if ((status = nvt_encoder_send(encoder, frame, 0, &error)) == NVT_OK)
            status = nvt_encoder_receive(encoder, &packet, TEST_PATIENCE_MS, &error);
        pictures += packet && packet->size > 0;
        nvt_packet_free(&packet);
        nvt_frame_unref(&frame);
    }
    REQUIRE(status == NVT_ERR_DEVICE && pictures == 3);
    REQUIRE_MSG(strstr(error.message, "GPU 0"), "%s", error.message);
    REQUIRE_EQ(nvt_encoder_drain(encoder, NULL), NVT_ERR_DEVICE);
    nvt_encoder_close(&encoder);
}

TEST(backend_nvenc_never_goes_to_software)
{
    test_use_simulator(NULL);
    expect_the_end("nvenc", "");
}

TEST(failover_can_be_turned_off)
{
    test_use_simulator("NVSIM_CARDS=l40,rtx2080", NULL);
    expect_the_end("auto", "failover=off");
}

static void close_during(const char *fault)
{
    test_use_simulator(NULL);
    nvt_encoder *encoder = test_encoder_on("nvenc", "preset=low-latency hang-timeout=1 failover=off");
    test_stream stream = {0};
    sim_inject(fault);
    test_stream_feed(&stream, encoder, 0, 1);
    const nvt_packet *packet;
    nvt_encoder_receive(encoder, &packet, 200, NULL);
    nvt_packet_free(&packet);
    nvt_encoder_close(&encoder);
    REQUIRE_EQ(sim_count("faults"), 1);
}

TEST(close_returns_while_a_lock_hangs)
{
    close_during("nvEncLockBitstream:1:hang");
}

TEST(close_returns_while_a_submit_hangs)
{
    close_during("nvEncEncodePicture:1:hang");
}

TEST(close_returns_while_the_teardown_hangs)
{
    close_during("nvEncDestroyEncoder:1:hang");
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Its session, its pool and its context each have calls to make. */
TEST(all_of_closing_has_one_hang_timeout)
{
    test_use_simulator(NULL);
    nvt_encoder *encoder = test_encoder_on("nvenc", "preset=low-latency hang-timeout=2");
    nvt_frame *frame;
    REQUIRE_OK(nvt_encoder_get_frame(encoder, &frame, &err));
    nvt_frame_unref(&frame);
    sim_inject("nvEncDestroyEncoder:1:stall=1800,cuMemFreeHost:1+:hang");
    double start = seconds_now();
    nvt_encoder_close(&encoder);
    REQUIRE_MSG(seconds_now() - start < 3.5, "it took %.1f s", seconds_now() - start);
}

static void count_release(void *count)
{
    ++*(atomic_int *)count;
}

TEST(a_hung_session_gives_the_callers_frames_back)
{
    test_use_simulator(NULL);
    nvt_encoder *encoder = test_encoder_on("auto", "preset=low-latency hang-timeout=1");
    nvt_frame *picture = test_picture(NVT_FORMAT_NV12, TEST_WIDTH, TEST_HEIGHT, 0);
    test_stream stream = {0};
    atomic_int released = 0;
    sim_inject("nvEncEncodePicture:2:hang");
    for (int i = 0; i < GOP; i++) {
        nvt_frame *frame;
        REQUIRE_OK(nvt_frame_wrap(nvt_frame_image(picture), count_release, &released, &frame, &err));
        test_stream_send(&stream, encoder, frame);
    }
    test_stream_drain(&stream, encoder);
    REQUIRE_EQ(test_stats(encoder).failovers, 1);
    nvt_encoder_close(&encoder);
    REQUIRE_EQ(released, GOP);
    test_stream_free(&stream);
    nvt_frame_unref(&picture);
}

TEST(a_gpu_that_hangs_in_opening_is_passed_over)
{
    test_use_simulator("NVSIM_CARDS=l40,rtx2080", "NVSIM_FAULT=nvEncInitializeEncoder@0:1:hang", NULL);
    nvt_encoder *encoder = test_encoder_on("nvenc", "hang-timeout=1");
    REQUIRE(test_stats(encoder).gpu == 1 && sim_count("faults") == 1);
    nvt_encoder_close(&encoder);
}

static void *cancel_once_hung(void *encoder)
{
    while (sim_count("faults") == 0)
        usleep(10000);
    nvt_encoder_cancel(encoder);
    return NULL;
}

TEST(a_cancel_ends_an_open_that_hangs)
{
    test_use_simulator("NVSIM_FAULT=nvEncInitializeEncoder:1:hang", NULL);
    nvt_config *config = test_config("input-size=256x144 hang-timeout=none");
    nvt_encoder *encoder;
    pthread_t thread;
    REQUIRE_OK(nvt_encoder_create(NULL, &encoder, &err));
    REQUIRE_EQ(pthread_create(&thread, NULL, cancel_once_hung, encoder), 0);
    REQUIRE_EQ(nvt_encoder_open(encoder, config, NULL), NVT_ERR_CANCELLED);
    pthread_join(thread, NULL);
    nvt_encoder_close(&encoder);
    nvt_config_destroy(&config);
}

/* From that frame on, the key frames are where they would be had nothing happened. */
static void require_regular_keys(test_stream *stream, int from)
{
    test_stream_verify(stream, "h264", 26);
    for (int pts = from; pts < FRAMES; pts++)
        REQUIRE_MSG(!(test_packet_at(stream, pts)->flags & NVT_PACKET_KEY) == (pts % GOP != 0), "at frame %d", pts);
    test_stream_free(stream);
}

static void ladder_meets_again(const char *cards)
{
    test_use_simulator(cards, NULL);
    nvt_config *configs[] = {test_config("input-size=256x144 time-base=1/30 gop=12 lookahead=0 queue=2 bframes=0"),
                             test_config("input-size=256x144 time-base=1/30 gop=12 lookahead=0 queue=2 bframes=2")};
    nvt_encoder *encoders[2];
    test_stream streams[2] = {0};
    for (int i = 0; i < 2; i++)
        REQUIRE_OK(nvt_encoder_create(NULL, &encoders[i], &err));
    REQUIRE_OK(nvt_encoder_open_all(encoders, configs, 2, &err));
    sim_inject("nvEncEncodePicture:7:lost");
    for (int frame = 0; frame < FRAMES; frame++)
        for (int i = 0; i < 2; i++)
            test_stream_feed(&streams[i], encoders[i], frame, 1);
    int failovers = 0;
    for (int i = 0; i < 2; i++) {
        test_stream_drain(&streams[i], encoders[i]);
        failovers += test_stats(encoders[i]).failovers;
        nvt_encoder_close(&encoders[i]);
        nvt_config_destroy(&configs[i]);
        require_regular_keys(&streams[i], 2 * GOP);
    }
    REQUIRE(failovers > 0);
}

TEST(a_ladders_key_frames_meet_again_on_another_gpu)
{
    ladder_meets_again("NVSIM_CARDS=l40,l40");
}

TEST(a_ladders_key_frames_meet_again_in_software)
{
    ladder_meets_again("NVSIM_CARDS=rtx2080");
}

TEST(dropped_frames_do_not_move_later_key_frames)
{
    test_use_simulator(NULL);
    nvt_encoder *encoder = test_encoder_on("nvenc", "preset=low-latency time-base=1/30 gop=12 queue=2 drop-oldest=on");
    test_stream stream = {0};
    sim_inject("nvEncEncodePicture:1:stall=300");
    test_stream_feed(&stream, encoder, 0, GOP - 1);
    for (int frame = GOP - 1; frame < FRAMES; frame++) {
        while (test_stats(encoder).queued > 0)
            usleep(1000);
        test_stream_feed(&stream, encoder, frame, 1);
        for (const nvt_packet *packet; nvt_encoder_receive(encoder, &packet, 0, NULL) == NVT_OK;)
            test_stream_add(&stream, packet);
    }
    test_stream_drain(&stream, encoder);
    REQUIRE(test_stats(encoder).dropped > 0);
    nvt_encoder_close(&encoder);
    require_regular_keys(&stream, GOP);
}

TEST(a_pool_that_hangs_gives_an_error)
{
    test_use_simulator(NULL);
    nvt_encoder *encoder = test_encoder_on("nvenc", "hang-timeout=1");
    nvt_frame *frame;
    sim_inject("cuMemHostAlloc:1:hang");
    REQUIRE_EQ(nvt_encoder_get_frame(encoder, &frame, NULL), NVT_ERR_DEVICE);
    nvt_encoder_close(&encoder);
}

/* The threads come back when their encoder and its frames are long gone, and must still free all that they hold.
 * At the driver level, since the next opening overlaps the one that was given up on. */
TEST(abandoned_calls_may_return_late)
{
    static const char *const faults[] = {"nvEncInitializeEncoder:1:stall=1500", "cuMemcpy2DAsync:3:stall=1500",
                                         "nvEncEncodePicture:3:stall=1500", "nvEncLockBitstream:3:stall=1500"};
    test_use_simulator("NVSIM_CARDS=l40,l40,l40,l40,l40", "NVSIM_LEVEL=driver", NULL);
    for (size_t i = 0; i < sizeof faults / sizeof faults[0]; i++) {
        sim_inject(faults[i]);
        nvt_encoder *encoder = test_encoder_on("nvenc", "preset=low-latency time-base=1/30 hang-timeout=0.5");
        test_stream stream = {0};
        test_stream_feed(&stream, encoder, 0, GOP);
        test_stream_drain(&stream, encoder);
        nvt_encoder_close(&encoder);
        test_stream_verify(&stream, "h264", 28);
        test_stream_free(&stream);
    }
    REQUIRE_EQ(sim_count("faults"), 4);
    for (int waited = 0;
         sim_count("machine.sessions") > 0 || sim_count("live_bytes") > 0 || sim_count("pinned_bytes") > 0;
         waited += 10) {
        REQUIRE(waited < TEST_PATIENCE_MS);
        usleep(10000);
    }
}
