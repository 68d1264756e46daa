/* The CUDA back end behind the library's encoder: what it accepts, where it is placed, and how it fails. The simulator
 * runs its kernels on the CPU, so the pictures are tiny. */
#include "support/backends.h"
#include "support/sim.h"

#include <string.h>

enum { WIDTH = 96, HEIGHT = 64, FRAMES = 12 };

static nvt_encoder *open_on(const char *backend, const char *words)
{
    return test_encoder_on(backend, "input-size=%dx%d %s", WIDTH, HEIGHT, words);
}

static void require_at(nvt_encoder *encoder, const char *backend, int gpu)
{
    nvt_stats stats = test_stats(encoder);
    REQUIRE_MSG(strcmp(stats.backend, backend) == 0 && stats.gpu == gpu, "it is %s on GPU %d", stats.backend,
                stats.gpu);
}

static void round_trip(nvt_encoder *encoder, int frames)
{
    test_stream stream = {0};
    test_stream_feed(&stream, encoder, 0, frames);
    test_stream_drain(&stream, encoder);
    test_stream_verify(&stream, "h264", 27);
    REQUIRE_EQ(stream.packet_count, frames);
    test_stream_free(&stream);
}

static void require_refusal(const char *words, nvt_status expected, const char *cause, const char *remedy)
{
    nvt_config *config = test_config(words);
    nvt_encoder *encoder;
    REQUIRE_OK(nvt_encoder_create(NULL, &encoder, &err));
    nvt_error refusal = {0};
    nvt_status status = nvt_encoder_open(encoder, config, &refusal);
    REQUIRE_MSG(status == expected && strstr(refusal.message, cause) && strstr(refusal.message, remedy), "%s: %s: %s",
                words, nvt_status_name(status), refusal.message);
    nvt_encoder_close(&encoder);
    nvt_config_destroy(&config);
}

TEST(every_preset_but_lossless_works_on_a_gpu_with_no_nvenc)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    for (size_t i = 0; nvt_preset_at(i); i++) {
        if (strcmp(nvt_preset_at(i)->name, "lossless") == 0)
            continue;
        nvt_encoder *encoder =
            test_encoder_on("cuda", "input-size=%dx%d preset=%s", WIDTH, HEIGHT, nvt_preset_at(i)->name);
        require_at(encoder, "cuda", 0);
        round_trip(encoder, 5);
        nvt_encoder_close(&encoder);
    }
}

#define CUDA "backend=cuda input-size=96x64 "

TEST(what_it_lacks_is_refused_with_the_way_out)
{
    test_use_simulator("NVSIM_CARDS=h200,t4", NULL);
    require_refusal(CUDA "codec=hevc", NVT_ERR_UNSUPPORTED, "codec=hevc", "backend=auto");
    require_refusal(CUDA "bit-depth=10", NVT_ERR_UNSUPPORTED, "bit-depth=10", "another backend");
    require_refusal(CUDA "chroma=444", NVT_ERR_UNSUPPORTED, "chroma=444", "another backend");
    require_refusal(CUDA "preset=lossless", NVT_ERR_UNSUPPORTED, "lossless", "backend=software");
    require_refusal(CUDA "temporal-layers=2", NVT_ERR_UNSUPPORTED, "temporal-layers=2", "another backend");
    require_refusal(CUDA "temporal-aq=on lookahead=0", NVT_ERR_UNSUPPORTED, "temporal-aq=on", "lookahead");
    require_refusal(CUDA "size=4112x64", NVT_ERR_UNSUPPORTED, "4112x64", "4096x4096");
    require_refusal(CUDA "gpu=1", NVT_ERR_UNSUPPORTED, "7.5", "backend=auto");
    nvt_config *config = test_config(CUDA);
    REQUIRE_EQ(nvt_motion_open(config, NULL, &(nvt_motion *){NULL}, NULL), NVT_ERR_UNSUPPORTED);
    nvt_config_destroy(&config);
}

TEST(too_little_memory_has_its_own_error_and_another_gpu_serves)
{
    test_use_simulator("NVSIM_CARDS=h200:memory=100,h200", NULL);
    require_refusal("backend=cuda input-size=1920x1080 gpu=0", NVT_ERR_NO_MEMORY, "too little free memory",
                    "backend=software");
    nvt_encoder *large = test_encoder_on("cuda", "input-size=1920x1080"), *small = open_on("cuda", "gpu=0");
    require_at(large, "cuda", 1);
    round_trip(small, 2);
    nvt_encoder_close(&large);
    nvt_encoder_close(&small);
}

TEST(sessions_spread_over_the_gpus_that_can_and_take_no_slot)
{
    test_use_simulator("NVSIM_CARDS=rtx4090,t4,h200", "NVT_SESSION_LIMIT=1", "NVSIM_SESSION_LIMIT=1", NULL);
    nvt_encoder *encoders[4];
    for (int i = 0; i < 4; i++)
        encoders[i] = open_on("cuda", "realtime=on");
    nvt_encoder *nvenc = test_encoder_on("nvenc", "gpu=0");
    const nvt_machine *machine;
    REQUIRE_OK(nvt_machine_read(&machine, &err));
    const nvt_device *const *devices = machine->devices;
    REQUIRE(devices[0]->cuda_sessions == 2 && devices[1]->cuda_sessions == 0 && devices[2]->cuda_sessions == 2);
    REQUIRE(devices[0]->sessions == 3 && devices[0]->other_sessions == 0 && machine->slots_used == 1);
    REQUIRE(devices[2]->cuda_live_load > 0 && devices[2]->load == 0 && devices[0]->live_load == 0);
    REQUIRE(devices[1]->cuda_status == NVT_ERR_UNSUPPORTED && devices[2]->status == NVT_ERR_NO_ENCODER);
    REQUIRE(strcmp(machine->sessions[0]->backend, "cuda") == 0 && strcmp(machine->sessions[4]->backend, "nvenc") == 0);
    nvt_machine_free(&machine);
    nvt_encoder_close(&nvenc);
    for (int i = 0; i < 4; i++)
        nvt_encoder_close(&encoders[i]);
}

TEST(strict_real_time_admits_what_fits)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    nvt_encoder *probe = open_on("cuda", "realtime=strict frame-rate=100");
    const nvt_machine *machine;
    REQUIRE_OK(nvt_machine_read(&machine, &err));
    int rate = (int)(0.6 * 100 / machine->devices[0]->cuda_live_load);
    nvt_machine_free(&machine);
    nvt_encoder_close(&probe);
    char words[128];
    snprintf(words, sizeof words, CUDA "realtime=strict frame-rate=%d", rate);
    nvt_encoder *first = test_encoder(words);
    require_refusal(words, NVT_ERR_OVERLOADED, "CUDA cores", "when-full");
    nvt_encoder_close(&first);
}

TEST(the_cuda_cores_stand_in_for_a_full_nvenc_or_the_request_waits)
{
    test_use_simulator("NVT_SESSION_LIMIT=1", NULL);
    nvt_encoder *first = test_encoder_on("auto", "when-full=cuda"), *second = test_encoder_on("auto", "when-full=cuda");
    require_at(first, "nvenc", 0);
    require_at(second, "cuda", 0);
    REQUIRE_EQ(test_stats(second).fallbacks, 0);
    round_trip(second, 2);
    require_refusal("input-size=256x144 codec=hevc when-full=cuda wait-timeout=50ms", NVT_ERR_SESSION_LIMIT,
                    "wait-timeout ran out", "");
    nvt_encoder_close(&first);
    nvt_encoder_close(&second);
}

TEST(a_ladder_opens_together_beyond_the_session_limit)
{
    test_use_simulator("NVT_SESSION_LIMIT=1", NULL);
    nvt_config *configs[] = {test_config(CUDA), test_config(CUDA "size=64x48"), test_config(CUDA "size=48x32")};
    nvt_encoder *encoders[3];
    for (int i = 0; i < 3; i++)
        REQUIRE_OK(nvt_encoder_create(NULL, &encoders[i], &err));
    REQUIRE_OK(nvt_encoder_open_all(encoders, configs, 3, &err));
    for (int i = 0; i < 3; i++) {
        round_trip(encoders[i], 3);
        nvt_encoder_close(&encoders[i]);
        nvt_config_destroy(&configs[i]);
    }
}

TEST(rate_size_and_key_frames_change_while_it_runs)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    nvt_encoder *encoder = open_on("cuda", "preset=low-latency bitrate=800k");
    test_stream stream = {0};
    test_stream_feed(&stream, encoder, 0, 3);
    REQUIRE_OK(test_update(encoder, "bitrate=500k", &err));
    nvt_frame *frame = test_picture(NVT_FORMAT_NV12, WIDTH, HEIGHT, 3);
    nvt_frame_set_flags(frame, NVT_FRAME_IDR);
    test_stream_send(&stream, encoder, frame);
    test_stream_drain(&stream, encoder);
    REQUIRE_OK(test_update(encoder, "size=64x48", &err));
    test_stream_feed(&stream, encoder, 4, 3);
    test_stream_drain(&stream, encoder);
    test_stream_verify(&stream, "h264", 27);
    REQUIRE(test_packet_at(&stream, 3)->flags & NVT_PACKET_KEY && stream.pictures[6]->width == 64);
    test_stream_free(&stream);
    nvt_encoder_close(&encoder);
}

/* Large pictures are coded fewer at a time. */
TEST(the_delay_follows_a_change_of_size)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    nvt_encoder *encoder = open_on("cuda", "size=2560x2560 effort=1 bframes=1 lookahead=1 max-bitrate=1M");
    REQUIRE_EQ(test_stats(encoder).delay, 8);
    REQUIRE_OK(test_update(encoder, "size=96x64", &err));
    test_stream stream = {0};
    test_stream_feed(&stream, encoder, 0, 30);
    test_stream_drain(&stream, encoder);
    test_stream_verify(&stream, "h264", 27);
    REQUIRE_EQ(test_count_flagged(&stream, NVT_PACKET_KEY), 1);
    REQUIRE_EQ(test_stats(encoder).delay, 24);
    test_stream_free(&stream);
    nvt_encoder_close(&encoder);
}

TEST(a_preference_beats_its_own_choice_for_a_preset)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    nvt_config *config = test_config(CUDA);
    nvt_encoder *encoder;
    REQUIRE_OK(nvt_config_prefer(config, "bframes", "0", &err));
    REQUIRE_OK(nvt_encoder_create(NULL, &encoder, &err));
    REQUIRE_OK(nvt_encoder_open(encoder, config, &err));
    REQUIRE_EQ(test_stats(encoder).reorder, 0);
    REQUIRE_OK(nvt_config_set(config, "preset", "fast", &err));
    REQUIRE_OK(nvt_config_prefer(config, "lookahead", "0", &err));
    REQUIRE_OK(nvt_encoder_open(encoder, config, &err));
    REQUIRE(test_stats(encoder).reorder == 3 && test_stats(encoder).delay == 23);
    nvt_encoder_close(&encoder);
    nvt_config_destroy(&config);
}

TEST(decoding_times_keep_rising_from_nvenc_to_the_cuda_cores)
{
    test_use_simulator("NVSIM_CARDS=t4,h200", NULL);
    nvt_encoder *encoder = open_on("auto", "size=160x64 preset=fast");
    test_stream stream = {0};
    test_leave_nvenc(&stream, encoder, FRAMES);
    require_at(encoder, "cuda", 1);
    test_stream_verify(&stream, "h264", 27);
    test_stream_free(&stream);
    nvt_encoder_close(&encoder);
}

TEST(a_lost_gpu_is_left_for_another)
{
    test_use_simulator("NVSIM_CARDS=h200,h200", NULL);
    nvt_encoder *encoder = open_on("cuda", "preset=low-latency");
    require_at(encoder, "cuda", 0);
    test_stream stream = {0};
    test_stream_feed(&stream, encoder, 0, 2);
    test_stream_drain(&stream, encoder);
    sim_inject("cuLaunchKernel@0:3:lost");
    test_stream_feed(&stream, encoder, 2, FRAMES);
    test_stream_drain(&stream, encoder);
    require_at(encoder, "cuda", 1);
    nvt_stats stats = test_stats(encoder);
    REQUIRE(stats.failovers == 1 && stats.lost > 0 && stats.lost < FRAMES);
    REQUIRE_EQ(stream.packet_count, 2 + FRAMES);
    test_stream_verify(&stream, "h264", 27);
    test_stream_free(&stream);
    nvt_encoder_close(&encoder);
}

/* A variable bitrate waits there for the sizes of its last pictures. */
TEST(a_gpu_that_fails_during_a_change_of_size_is_left)
{
    test_use_simulator("NVSIM_CARDS=h200,h200", NULL);
    nvt_encoder *encoder = open_on("cuda", "bitrate=2M effort=1");
    round_trip(encoder, 2);
    sim_inject("cuEventSynchronize@0:1");
    REQUIRE_EQ(test_update(encoder, "size=48x32", NULL), NVT_AGAIN);
    round_trip(encoder, 2);
    require_at(encoder, "cuda", 1);
    nvt_encoder_close(&encoder);
}
