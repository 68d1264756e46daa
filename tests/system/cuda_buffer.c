/* The CUDA back end keeps the decoder's buffer from running dry, by what its packets really hold. */
#include "support/bitrates.h"
#include "support/sim.h"

#include <math.h>
#include <string.h>

static void finish(test_stream *stream, nvt_encoder *encoder)
{
    test_stream_drain(stream, encoder);
    nvt_encoder_close(&encoder);
    test_stream_decode(stream, "h264");
}

static nvt_encoder *open_on(const char *backend, const char *words)
{
    return test_encoder_on(backend, "input-size=%dx%d effort=1 %s", WIDTH * test_scale(), HEIGHT * test_scale(), words);
}

TEST(the_decoders_buffer_never_runs_dry)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    static const struct {
        const char *words, *peak;
        double seconds;
    } modes[] = {{"rate-control=cbr", "bitrate", 1},
                 {"preset=live", "bitrate", 0.3},
                 {"preset=low-latency", "bitrate", 0.07},
                 {"quality=12", "max-bitrate", 0.5}};
    int rate = 60000 * test_scale() * test_scale();
    for (int i = 0; i < 4 * (CONTENTS - 1); i++) {
        char words[128];
        int size = (int)(rate * modes[i % 4].seconds);
        snprintf(words, sizeof words, "%s %s=%d buffer-size=%d", modes[i % 4].words, modes[i % 4].peak, rate, size);
        test_stream stream = test_encode_scene(NOISE + i / 4, test_rounds(60, 300), words);
        test_require_no_underflow(&stream, rate, size, words);
        REQUIRE_MSG(test_bitrate(&stream) > 0.4 * rate, "%s, content %d: only %.0f bits a second", words, NOISE + i / 4,
                    test_bitrate(&stream));
        test_stream_free(&stream);
    }
}

/* Before one frame in eight: a change of size, a key frame on request, a reported loss or a drain. */
static void interfere(test_stream *stream, nvt_encoder *encoder, int index, uint64_t *seed)
{
    char size[32];
    snprintf(size, sizeof size, "size=%dx%d", (WIDTH - (int)(test_random(seed) % 3) * 16) * test_scale(),
             HEIGHT * test_scale());
    uint32_t event = test_random(seed) % 48;
    if (event < 3)
        REQUIRE_OK(test_update(encoder, size, &err));
    else if (event == 3)
        REQUIRE_OK(nvt_encoder_request(encoder, NVT_FRAME_IDR, &err));
    else if (event == 4 && stream->packet_count > 0)
        REQUIRE_OK(nvt_encoder_invalidate(encoder, stream->packets[stream->packet_count - 1]->pts, &err));
    else if (event == 5 && index > 0)
        test_stream_drain(stream, encoder);
}

TEST(nor_does_it_whatever_the_caller_asks_for_on_the_way)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    static const char *const modes[] = {"rate-control=cbr bitrate",      "preset=live bitrate",
                                        "quality=12 max-bitrate",        "preset=low-latency filler=on bitrate",
                                        "preset=live filler=on bitrate", "bitrate=50k filler=on max-bitrate"};
    int rate = 60000 * test_scale() * test_scale();
    for (int round = 0; round < test_rounds(12, 48); round++) {
        uint64_t seed = (uint64_t)round + 1, pixels = seed;
        int size = rate / 10 * (2 + (int)(test_random(&seed) % 8));
        test_content kind = NOISE + test_random(&seed) % (CONTENTS - NOISE);
        char words[128];
        snprintf(words, sizeof words, "%s=%d buffer-size=%d", modes[round % 6], rate, size);
        nvt_encoder *encoder = open_on("cuda", words);
        test_stream stream = {0};
        for (int i = 0; i < 2 * RATE; i++) {
            interfere(&stream, encoder, i, &seed);
            test_stream_send(&stream, encoder, test_scene(kind, i, 2 * RATE, &pixels));
        }
        finish(&stream, encoder);
        REQUIRE_EQ(stream.picture_count, 2 * RATE);
        test_require_no_underflow(&stream, rate, size, words);
        test_stream_free(&stream);
    }
}

/* The still leaves bits unused, which at the true end of a stream would be spent, down to a tenth of the buffer. */
TEST(a_drain_leaves_bits_for_the_key_frame_after_it)
{
    enum { FRAMES = 4 * RATE };
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    int peak = 300000 * test_scale() * test_scale();
    char words[64];
    snprintf(words, sizeof words, "bitrate=%d max-bitrate=%d", peak / 10 * 9, peak);
    test_stream stream = test_encode_scene(BURST, FRAMES, words);
    double held = 0.9 * peak;
    for (int i = 0; i < FRAMES; i++)
        held = fmin(held - 8.0 * (double)stream.packets[i]->size + (double)peak / RATE, peak);
    double least = test_scale() == 1 ? 0.3 : 0.2; /* the larger pictures leave less */
    REQUIRE_MSG(held > least * peak, "the buffer is only %.0f%% full", 100 * held / peak);
    test_stream_free(&stream);
}

TEST(filler_keeps_a_constant_bitrate_through_a_still)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    test_stream stream = test_encode_scene(BURST, 90, "preset=live bitrate=900k buffer-size=450k filler=on");
    REQUIRE(test_require_no_underflow(&stream, 900000, 450000, "filler") < 0.01 * 3 * 900000);
    test_stream_free(&stream);
}

TEST(filler_leaves_the_buffer_what_the_pictures_after_it_need)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    for (int percent = 20; percent <= 24; percent += 2) {
        int peak = 300000 * test_scale() * test_scale(), size = peak / 100 * percent;
        char words[128];
        snprintf(words, sizeof words, "bitrate=%d max-bitrate=%d buffer-size=%d filler=on", peak / 4 * 3, peak, size);
        test_stream stream = test_encode_scene(BURST, 87, words);
        test_require_no_underflow(&stream, peak, size, words);
        test_stream_free(&stream);
    }
}

typedef enum side_kind { CAPTIONS, USER_DATA, HDR_DATA, HEADERS, SIDE_KINDS } side_kind;

static nvt_frame *add_side_data(nvt_frame *frame, side_kind kind, int index)
{
    uint8_t bytes[900];
    memset(bytes, 0xfc, sizeof bytes);
    nvt_mastering_display display = {{35400, 14600}, {8500, 39850}, {6550, 2300}, {15635, 16450}, 10000000, 50};
    if (kind == CAPTIONS)
        REQUIRE_OK(nvt_frame_add_side_data(frame, NVT_SIDE_CAPTIONS, bytes, 60, &err));
    else if (kind == USER_DATA && index % RATE == RATE / 2)
        REQUIRE_OK(nvt_frame_add_side_data(frame, NVT_SIDE_USER_SEI, bytes, sizeof bytes, &err));
    else if (kind == HDR_DATA && index == 0)
        REQUIRE_OK(nvt_frame_add_side_data(frame, NVT_SIDE_MASTERING_DISPLAY, &display, sizeof display, &err));
    else if (kind == HEADERS)
        nvt_frame_set_flags(frame, NVT_FRAME_HEADERS);
    return frame;
}

static test_stream encode_with_side_data(test_content content, side_kind kind, int frames, const char *words)
{
    nvt_encoder *encoder = open_on("cuda", words);
    test_stream stream = {0};
    uint64_t seed = 1;
    for (int i = 0; i < frames; i++)
        test_stream_send(&stream, encoder, add_side_data(test_scene(content, i, frames, &seed), kind, i));
    finish(&stream, encoder);
    REQUIRE_EQ(stream.picture_count, frames);
    return stream;
}

TEST(what_a_packet_carries_beside_its_picture_counts_too)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    static const char *const modes[] = {"rate-control=cbr filler=on bitrate", "preset=low-latency filler=on bitrate",
                                        "quality=12 max-bitrate"};
    int rate = 60000 * test_scale() * test_scale(), size = rate / 4;
    for (int i = 0; i < 3 * SIDE_KINDS; i++) {
        char words[128];
        snprintf(words, sizeof words, "%s=%d buffer-size=%d gop=%d", modes[i % 3], rate, size,
                 i / 3 == HDR_DATA ? 3 : RATE);
        test_stream stream = encode_with_side_data(CUTS, i / 3, test_rounds(3, 10) * RATE, words);
        double spilled = test_require_no_underflow(&stream, rate, size, words);
        REQUIRE_MSG(i % 3 == 2 || spilled < 0.01 * rate, "%s, side data %d: %.0f bits unfilled", words, i / 3, spilled);
        test_stream_free(&stream);
    }
}

TEST(also_towards_a_variable_bitrate)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    static const char *const modes[] = {"", "tune=low-latency rate-control=vbr", "filler=on min-qp=40"};
    int rate = 40000 * test_scale();
    for (int i = 0; i < 2 * 3; i++) {
        char words[128];
        snprintf(words, sizeof words, "bitrate=%d %s", rate, modes[i % 3]);
        test_stream stream = encode_with_side_data(MOVING, i < 3 ? CAPTIONS : USER_DATA, 10 * RATE, words);
        REQUIRE_MSG(fabs(test_bitrate(&stream) / rate - 1) < 0.03, "%s: %.0f", words, test_bitrate(&stream));
        test_stream_free(&stream);
    }
}

/* Each change comes after a drain, so that it is known from which packet on it holds. */
TEST(a_buffer_gains_no_bits_by_growing_more_than_the_rate)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    static const char *const modes[] = {"rate-control=cbr bitrate", "preset=live filler=on bitrate",
                                        "quality=12 max-bitrate",
                                        "tune=low-latency rate-control=quality quality=12 max-bitrate"};
    for (int round = 0; round < test_rounds(8, 48); round++) {
        uint64_t seed = (uint64_t)round + 1, pixels = seed;
        nvt_encoder *encoder = NULL;
        test_stream stream = {0};
        double held = 0, last_rate = 0;
        for (int first = 0; first < 3 * RATE; first = stream.packet_count) {
            int rate = (60000 << (round / 4 % 2 ? test_random(&seed) % 3 : 0)) * test_scale() * test_scale();
            int size = rate / 8 << test_random(&seed) % 5;
            char words[160];
            snprintf(words, sizeof words, "%s=%d buffer-size=%d", modes[round % 4], rate, size);
            if (encoder)
                REQUIRE_OK(test_update(encoder, words, &err));
            else
                encoder = open_on("cuda", words);
            held = first ? fmin(held * fmax(rate / last_rate, 1), size) : 0.9 * size;
            last_rate = rate;
            for (int i = first, end = first + 5 + (int)(test_random(&seed) % RATE); i < end; i++)
                test_stream_send(&stream, encoder, test_scene(NOISE, i, 0, &pixels));
            test_stream_drain(&stream, encoder);
            for (int i = first; i < stream.packet_count; i++) {
                held -= 8.0 * (double)stream.packets[i]->size;
                REQUIRE_MSG(held >= 0, "round %d, %s: packet %d lacks %.0f bits", round, words, i, -held);
                held = fmin(held + (double)rate / RATE, size);
            }
        }
        finish(&stream, encoder);
        REQUIRE_EQ(stream.picture_count, stream.packet_count);
        test_stream_free(&stream);
    }
}

static nvt_encoder *open_live(const char *backend, int rate)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    char words[64];
    snprintf(words, sizeof words, "threads=1 preset=live bitrate=%d", rate);
    return open_on(backend, words);
}

/* As a congestion controller asks for. */
TEST(nor_does_it_lose_any_by_following_a_rate_that_keeps_changing)
{
    int rate = 60000 * test_scale() * test_scale();
    nvt_encoder *encoder = open_live("cuda", rate);
    test_stream stream = {0};
    uint64_t seed = 1;
    for (int i = 0; i < 4 * RATE; i++) {
        char words[32];
        snprintf(words, sizeof words, "bitrate=%d", rate / 10 * (i / 3 % 2 ? 9 : 11));
        REQUIRE_OK(test_update(encoder, words, &err));
        test_stream_send(&stream, encoder, test_scene(BURST, i, 0, &seed));
        if (i % 3 == 2)
            test_stream_drain(&stream, encoder);
    }
    finish(&stream, encoder);
    REQUIRE_MSG(fabs(test_bitrate(&stream) / rate - 1) < 0.1, "%.0f for %d", test_bitrate(&stream), rate);
    test_stream_free(&stream);
}

/* Each fault comes between two drains and takes one frame, so that the buffer has no time to fill. */
static void fail_over(const char *const *faults, int count, const char *successor)
{
    enum { PART = 3 * RATE };
    int rate = 60000 * test_scale() * test_scale(), size = 2 * rate, frames = (count + 1) * PART;
    char words[128];
    snprintf(words, sizeof words, "threads=1 quality=12 max-bitrate=%d buffer-size=%d", rate, size);
    nvt_encoder *encoder = open_on("auto", words);
    test_stream stream = {0};
    uint64_t seed = 1;
    for (int i = 0; i < frames; i++) {
        if (i >= PART && i % PART < 2)
            test_stream_drain(&stream, encoder);
        if (i >= PART && i % PART == 0)
            sim_inject(faults[i / PART - 1]);
        test_stream_send(&stream, encoder, test_scene(BURST, i, 0, &seed));
    }
    nvt_stats stats = test_stats(encoder);
    REQUIRE_MSG(stats.failovers == count && strcmp(stats.backend, successor) == 0, "it is on %s", stats.backend);
    finish(&stream, encoder);
    REQUIRE_EQ(stream.picture_count, frames - count);
    test_require_no_underflow(&stream, rate, size, words);
    REQUIRE(test_bitrate(&stream) > 0.9 * rate);
    test_stream_free(&stream);
}

TEST(another_gpu_takes_over_the_buffer_as_it_is)
{
    test_use_simulator("NVSIM_CARDS=h200,h200,h200", NULL);
    fail_over((const char *[]){"cuLaunchKernel@0:1:lost", "cuLaunchKernel@1:1:lost"}, 2, "cuda");
}

TEST(so_does_software)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    fail_over((const char *[]){"cuLaunchKernel:1:lost"}, 1, "software");
}

/* x264 has to be opened again for each of these. */
TEST(and_keeps_it_over_drains_and_changes_of_size)
{
    int rate = 300000 * test_scale() * test_scale();
    nvt_encoder *encoder = open_live("software", rate);
    test_stream stream = {0};
    uint64_t seed = 1;
    for (int i = 0; i < 8 * RATE; i++) {
        char size[32];
        snprintf(size, sizeof size, "size=%dx%d", (WIDTH - i / RATE / 2 % 2 * 16) * test_scale(),
                 HEIGHT * test_scale());
        if (i % (2 * RATE) == RATE)
            test_stream_drain(&stream, encoder);
        else if (i % RATE == 0)
            REQUIRE_OK(test_update(encoder, size, &err));
        test_stream_send(&stream, encoder, test_scene(BURST, i, 0, &seed));
    }
    finish(&stream, encoder);
    REQUIRE_EQ(stream.picture_count, 8 * RATE);
    test_require_no_underflow(&stream, rate, rate, "x264");
    REQUIRE(test_bitrate(&stream) > 0.9 * rate);
    test_stream_free(&stream);
}

TEST(but_a_stream_whose_times_start_over_or_jump_has_a_buffer_of_its_own)
{
    enum { FRAMES = 2 * RATE, STREAMS = 3 };
    static const int starts[STREAMS] = {0, 0, 60 * RATE};
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    nvt_encoder *encoder = open_on("software", "threads=1 quality=12 max-bitrate=60k buffer-size=120k");
    double rates[STREAMS];
    for (int k = 0; k < STREAMS; k++) {
        test_stream stream = {0};
        uint64_t seed = 1;
        for (int i = 0; i < FRAMES; i++) {
            nvt_frame *frame = test_scene(BURST, i, 0, &seed);
            nvt_frame_set_time(frame, starts[k] + i, 1);
            test_stream_send(&stream, encoder, frame);
        }
        test_stream_drain(&stream, encoder);
        test_stream_decode(&stream, "h264");
        REQUIRE_EQ(stream.picture_count, FRAMES);
        rates[k] = test_bitrate(&stream);
        REQUIRE_MSG(fabs(rates[k] / rates[0] - 1) < 0.02, "stream %d: %.0f for %.0f", k, rates[k], rates[0]);
        test_stream_free(&stream);
    }
    nvt_encoder_close(&encoder);
}

TEST(nor_does_a_change_just_before_or_after_lose_it)
{
    test_use_simulator("NVSIM_CARDS=h200,h200", NULL);
    int rate = 60000 * test_scale() * test_scale();
    char words[128];
    snprintf(words, sizeof words, "threads=1 quality=12 max-bitrate=%d buffer-size=%d", rate, rate / 2);
    nvt_encoder *encoder = open_on("auto", words);
    test_stream stream = {0};
    uint64_t seed = 1;
    for (int i = 0; i < 6 * RATE; i++) {
        int gpu = i / (2 * RATE) - 1;
        if (gpu >= 0 && i % (2 * RATE) < 2) {
            test_stream_drain(&stream, encoder);
            snprintf(words, sizeof words, "buffer-size=%d quality=%d", 4 * rate, 12 + i % 2);
            REQUIRE_OK(test_update(encoder, words, &err));
        }
        if (gpu >= 0 && i % (2 * RATE) == 0)
            sim_inject(gpu ? "cuLaunchKernel@1:1:lost" : "cuLaunchKernel@0:1:lost");
        test_stream_send(&stream, encoder, test_scene(BURST, i, 0, &seed));
    }
    REQUIRE(strcmp(test_stats(encoder).backend, "software") == 0);
    finish(&stream, encoder);
    /* Six seconds bring in their bits, and the first buffer had half a second's. */
    REQUIRE_MSG(test_bitrate(&stream) * 6 < rate * 6.5, "%.0f for %d", test_bitrate(&stream), rate);
    test_stream_free(&stream);
}

/* The CUDA encoder's first picture after two of NVENC's, in frame periods of the peak. */
static double periods_after_nvenc(int peak)
{
    test_use_simulator("NVSIM_CARDS=rtx4090,h200", NULL);
    nvt_encoder *encoder = test_encoder_on("auto", "quality=12 max-bitrate=%d", peak);
    test_stream stream = {0};
    test_leave_nvenc(&stream, encoder, RATE);
    REQUIRE(strcmp(test_stats(encoder).backend, "cuda") == 0);
    test_stream_verify(&stream, "h264", 20);
    double periods = 8.0 * (double)stream.packets[3]->size * RATE / peak;
    test_stream_free(&stream);
    nvt_encoder_close(&encoder);
    return periods;
}

TEST(what_nvenc_has_spent_is_not_spent_again)
{
    REQUIRE(periods_after_nvenc(300000) <= 1);
}

TEST(but_what_it_has_left_is)
{
    REQUIRE(periods_after_nvenc(1000000) > 2);
}
