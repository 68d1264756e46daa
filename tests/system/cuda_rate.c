/* The CUDA back end's rate control, key frames and headers, by what its packets really hold. */
#include "support/bitrates.h"
#include "support/sim.h"

#include <libavcodec/avcodec.h>

#include <math.h>
#include <string.h>

static void require_rate(test_content kind, int rate, const char *more, int seconds, double tolerance)
{
    char words[128];
    rate *= test_scale() * test_scale();
    snprintf(words, sizeof words, "bitrate=%d %s", rate, more);
    test_stream stream = test_encode_scene(kind, seconds * RATE, words);
    REQUIRE_MSG(fabs(test_bitrate(&stream) / rate - 1) < tolerance, "content %d, %s: %.0f", kind, words,
                test_bitrate(&stream));
    test_stream_free(&stream);
}

TEST(ten_seconds_of_a_variable_bitrate_land_on_it)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    for (test_content kind = MOVING; kind < CONTENTS; kind++)
        require_rate(kind, kind == MOVING ? 40000 : 120000, "", 10, 0.05);
}

TEST(so_does_motion_that_ends_in_a_still)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    require_rate(HALT, 15000, "", 10, 0.03);
}

TEST(so_does_a_calm_clip_with_a_second_of_noise_near_its_end)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    require_rate(LATE_NOISE, 80000, "", 11, 0.05);
}

/* The buffer's model allows each picture some bytes for emulation prevention. */
TEST(so_does_a_low_rate_under_a_peak)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    require_rate(MOVING, 20000 / test_scale(), "max-bitrate=20M", 10, 0.03);
}

TEST(so_does_a_rate_that_needs_qp_0_in_most_blocks)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    static const char *const modes[] = {"", "tune=low-latency rate-control=vbr", "preset=live"};
    test_stream finest = test_encode_scene(MOVING, 2 * RATE, "qp=0");
    for (int i = 0; i < 3; i++)
        require_rate(MOVING, (int)(0.85 * test_bitrate(&finest)) / (test_scale() * test_scale()), modes[i], 10, 0.05);
    test_stream_free(&finest);
}

TEST(under_low_latency_a_variable_bitrate_is_spent_from_the_start)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    require_rate(MOVING, 40000, "tune=low-latency rate-control=vbr", 2, 0.05);
}

TEST(so_is_it_when_a_still_bursts_into_motion)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    require_rate(BURST, 120000, "tune=low-latency rate-control=vbr", 10, 0.025);
}

TEST(and_when_a_screen_changes_only_now_and_then)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    require_rate(PAGES, 40000, "", 11, 0.05);
    require_rate(PAGES, 30000, "tune=low-latency rate-control=vbr", 11, 0.05);
    require_rate(PAGES, 80000, "preset=live rate-control=vbr", 11, 0.05);
}

TEST(also_at_a_rate_that_its_changes_can_hardly_use)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    char peak[32];
    snprintf(peak, sizeof peak, "max-bitrate=%dk", 60 * test_scale() * test_scale());
    require_rate(PAGES, 40000, peak, 10, 0.05);
    require_rate(PAGES, 60000, "", 11, 0.05);
    require_rate(PAGES, 100000, "tune=low-latency rate-control=vbr", 10, 0.05);
}

TEST(and_under_a_peak_with_a_buffer_of_two_frames)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    for (int kilobits = 20; kilobits <= 50; kilobits += 15) {
        int rate = 1000 * kilobits * test_scale() * test_scale(), peak = rate * 3 / 2;
        char words[128];
        snprintf(words, sizeof words, "preset=low-latency rate-control=vbr bitrate=%d max-bitrate=%d", rate, peak);
        test_stream stream = test_encode_scene(PAGES, 10 * RATE, words);
        REQUIRE_MSG(fabs(test_bitrate(&stream) / rate - 1) < 0.04, "%s: %.0f", words, test_bitrate(&stream));
        test_require_no_underflow(&stream, peak, 2.0 * peak / RATE, words);
        test_stream_free(&stream);
    }
}

static double luma_psnr(const AVFrame *decoded, const nvt_image *image)
{
    double error = 0;
    for (int y = 0; y < image->height; y++)
        for (int x = 0; x < image->width; x++)
            error +=
                pow(decoded->data[0][y * decoded->linesize[0] + x] - image->planes[0][y * image->strides[0] + x], 2);
    return 10 * log10(255.0 * 255 * image->width * image->height / fmax(error, 1));
}

/* The buffer holds about as much as it takes to sharpen the page by one step of QP. */
TEST(a_still_goes_on_getting_sharper_through_a_small_buffer)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    static const char *const modes[] = {"bitrate", "quality=10 max-bitrate"};
    for (int i = 0; i < 2; i++) {
        char words[128];
        snprintf(words, sizeof words, "preset=low-latency gop=90 %s=%dk", modes[i], 39 * test_scale() * test_scale());
        test_stream stream = test_encode_scene(PAGES, 90, words);
        nvt_frame *still = test_scene(PAGES, 89, 90, NULL);
        double psnr = luma_psnr(stream.pictures[89], nvt_frame_image(still));
        REQUIRE_MSG(psnr > 40, "%s: %.1f dB", words, psnr);
        nvt_frame_unref(&still);
        test_stream_free(&stream);
    }
}

TEST(with_filler_it_lands_wherever_the_stream_ends)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    static const char *const modes[] = {"", "tune=low-latency rate-control=vbr", "preset=live rate-control=vbr"};
    int rate = 900000 * test_scale() * test_scale(), peak = rate + rate / 20;
    for (int i = 0; i < 2 * 3; i++) {
        char words[160];
        int length = snprintf(words, sizeof words, "bitrate=%d filler=on min-qp=20 %s", rate, modes[i / 2]);
        if (i % 2)
            snprintf(words + length, sizeof words - (size_t)length, " max-bitrate=%d buffer-size=%d", peak, peak / 2);
        for (test_content kind = BURST; kind <= HALT; kind++) {
            test_stream stream = test_encode_scene(kind, test_rounds(2, 10) * RATE + 7 * i, words);
            REQUIRE_MSG(fabs(test_bitrate(&stream) / rate - 1) < 0.05, "content %d, %s: %.0f", kind, words,
                        test_bitrate(&stream));
            if (i % 2)
                test_require_no_underflow(&stream, peak, peak / 2.0, words);
            test_stream_free(&stream);
        }
    }
}

TEST(beside_a_quality_it_is_not_padded)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    test_stream stream = test_encode_scene(MOVING, RATE, "rate-control=vbr bitrate=20M quality=30 filler=on");
    REQUIRE(test_bitrate(&stream) < 2e6);
    test_stream_free(&stream);
}

TEST(what_is_saved_owed_or_learnt_outlasts_a_change_of_size)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    static const struct {
        test_content kind;
        int every;
        const char *words;
    } cases[] = {{BURST, 60, ""},
                 {BURST, 60, "preset=live rate-control=vbr"},
                 {CUTS, 20, "tune=low-latency rate-control=vbr"},
                 {NOISE, 4, "tune=low-latency rate-control=vbr"}};
    int rate = 120000 * test_scale() * test_scale();
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        nvt_encoder *encoder = test_encoder_on("cuda", "input-size=%dx%d effort=1 bitrate=%d %s", WIDTH * test_scale(),
                                               HEIGHT * test_scale(), rate, cases[k].words);
        test_stream stream = {0};
        uint64_t seed = 1;
        for (int i = 0; i < 10 * RATE; i++) {
            char size[32];
            snprintf(size, sizeof size, "size=%dx%d", (WIDTH - i / cases[k].every % 2 * 16) * test_scale(),
                     HEIGHT * test_scale());
            if (i % cases[k].every == 0)
                REQUIRE_OK(test_update(encoder, size, &err));
            test_stream_send(&stream, encoder, test_scene(cases[k].kind, i, 10 * RATE, &seed));
        }
        test_stream_drain(&stream, encoder);
        nvt_encoder_close(&encoder);
        test_stream_decode(&stream, "h264");
        REQUIRE_EQ(stream.picture_count, 10 * RATE);
        REQUIRE_MSG(fabs(test_bitrate(&stream) / rate - 1) < 0.05, "case %zu: %.0f", k, test_bitrate(&stream));
        test_stream_free(&stream);
    }
}

TEST(a_lowered_variable_bitrate_does_not_repay_the_old_one)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    enum { CHANGE = 4 * RATE, SETTLED = 7 * RATE, END = 11 * RATE };
    int kilobits = 60 * test_scale() * test_scale();
    nvt_encoder *encoder = test_encoder_on("cuda", "input-size=%dx%d effort=1 bitrate=%dk", WIDTH * test_scale(),
                                           HEIGHT * test_scale(), 8 * kilobits);
    test_stream stream = {0};
    uint64_t seed = 1;
    char words[32];
    snprintf(words, sizeof words, "bitrate=%dk", kilobits);
    for (int i = 0; i < END; i++) {
        if (i == CHANGE)
            REQUIRE_OK(test_update(encoder, words, &err));
        test_stream_send(&stream, encoder, test_scene(BURST, i, 0, &seed));
    }
    test_stream_drain(&stream, encoder);
    double later =
        test_bitrate(&(test_stream){.packets = stream.packets + SETTLED, .packet_count = END - SETTLED}) / 1000;
    REQUIRE_MSG(later > 0.7 * kilobits && later < 1.4 * kilobits, "%.0fk for %dk", later, kilobits);
    test_stream_free(&stream);
    nvt_encoder_close(&encoder);
}

static double mean_psnr(const char *backend, int frame_rate)
{
    enum { FRAMES = 17 };
    nvt_encoder *encoder = test_encoder_on(backend, "input-size=%dx%d frame-rate=%d", WIDTH, HEIGHT, frame_rate);
    test_stream stream = {0};
    test_stream_feed(&stream, encoder, 0, FRAMES);
    test_stream_drain(&stream, encoder);
    nvt_encoder_close(&encoder);
    test_stream_verify(&stream, "h264", 20);
    double sum = 0;
    for (int i = 0; i < FRAMES; i++)
        sum += test_psnr(stream.pictures[i], i);
    test_stream_free(&stream);
    return sum / FRAMES;
}

TEST(a_quality_follows_the_frame_rate_as_in_software)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    double own = mean_psnr("cuda", 8) - mean_psnr("cuda", 60);
    double software = mean_psnr("software", 8) - mean_psnr("software", 60);
    REQUIRE_MSG(software > 2 && fabs(own - software) < 1.5, "slow pictures gain %.1f dB, and in software %.1f", own,
                software);
}

static int first_qp(const char *size)
{
    nvt_encoder *encoder = test_encoder_on("cuda", "input-size=%dx%d size=%s effort=1 tune=ll", WIDTH, HEIGHT, size);
    test_stream stream = {0};
    test_stream_feed(&stream, encoder, 0, 1);
    test_stream_drain(&stream, encoder);
    nvt_encoder_close(&encoder);
    int qp = stream.packets[0]->qp;
    test_stream_free(&stream);
    return qp;
}

TEST(a_quality_gives_large_pictures_a_lower_qp)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    int small = first_qp("96x64");
    REQUIRE_EQ(first_qp("640x480"), small);
    REQUIRE_EQ(first_qp("1920x1080"), small - 1);
}

TEST(a_cut_gets_a_key_frame_and_noise_does_not)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    static const struct {
        test_content kind;
        const char *words;
        int period;
    } cases[] = {{CUTS, "", 17}, {CUTS, "scenecut=off gop=25", 25}, {NOISE, "quality=40", 1000}, {MOVING, "", 1000}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        test_stream stream = test_encode_scene(cases[i].kind, 40, cases[i].words);
        for (int k = 0; k < stream.packet_count; k++)
            REQUIRE_MSG(!(stream.packets[k]->flags & NVT_PACKET_KEY) == (stream.packets[k]->pts % cases[i].period != 0),
                        "case %zu, picture %d", i, (int)stream.packets[k]->pts);
        test_stream_free(&stream);
    }
}

TEST(bframes_bounds_each_run_of_b_pictures)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    for (int most = 0; most <= 9; most++) {
        char words[32] = "";
        if (most < 8)
            snprintf(words, sizeof words, "bframes=%d", most);
        else if (most == 9)
            strcpy(words, "refs=4");
        test_stream stream = test_encode_scene(MOVING, 18, words);
        int longest = 0;
        for (int i = 0, run = 0; i < stream.picture_count; i++) {
            run = stream.pictures[i]->pict_type == AV_PICTURE_TYPE_B ? run + 1 : 0;
            longest = run > longest ? run : longest;
            REQUIRE(stream.packets[i]->dts <= stream.packets[i]->pts);
        }
        REQUIRE_EQ(longest, most < 8 ? most : 7);
        test_stream_free(&stream);
    }
}

TEST(under_low_latency_each_packet_comes_before_the_next_frame)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    nvt_encoder *encoder = test_encoder_on("cuda", "input-size=%dx%d preset=low-latency bitrate=200k", WIDTH, HEIGHT);
    test_stream stream = {0};
    for (int i = 0; i < 6; i++) {
        const nvt_packet *packet;
        nvt_frame *frame = test_picture(NVT_FORMAT_NV12, WIDTH, HEIGHT, i);
        REQUIRE_OK(nvt_encoder_send(encoder, frame, TEST_PATIENCE_MS, &err));
        REQUIRE_OK(nvt_encoder_receive(encoder, &packet, TEST_PATIENCE_MS, &err));
        REQUIRE_EQ(packet->pts, i);
        test_stream_add(&stream, packet);
        nvt_frame_unref(&frame);
    }
    test_stream_verify(&stream, "h264", 25);
    test_stream_free(&stream);
    nvt_encoder_close(&encoder);
}

/* A pan over a texture, with a camera's noise: the bits of P pictures fall much faster with the QP than an IDR's. */
static nvt_frame *pan(int index, uint64_t *seed)
{
    nvt_frame *frame = test_picture(NVT_FORMAT_NV12, 2 * WIDTH, 2 * HEIGHT, 0);
    const nvt_image *image = nvt_frame_image(frame);
    for (int y = 0; y < image->height; y++)
        for (int x = 0; x < image->width; x++) {
            uint64_t level = test_random(seed) % 12;
            for (int shift = 1; shift < 5; shift++) {
                uint64_t cell = 1 + (uint64_t)(((x + index) >> shift) * 1000 + (y >> shift)) * 0x9e3779b97f4a7c15;
                level += test_random(&cell) % (uint64_t)(12 * shift);
            }
            image->planes[0][y * image->strides[0] + x] = (uint8_t)(64 + level);
        }
    nvt_frame_set_time(frame, index, 1);
    return frame;
}

/* Each further try would add a picture's time to the delay. */
TEST(under_low_latency_later_key_frames_fit_the_buffer_at_the_first_try)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    nvt_encoder *encoder =
        test_encoder_on("cuda", "input-size=%dx%d preset=low-latency bitrate=150k gop=20", 2 * WIDTH, 2 * HEIGHT);
    int64_t launches[81];
    uint64_t seed = 1;
    for (int i = 0; i <= 80; i++) {
        const nvt_packet *packet;
        nvt_frame *frame = pan(i, &seed);
        launches[i] = -sim_count("kernel_launches");
        REQUIRE_OK(nvt_encoder_send(encoder, frame, TEST_PATIENCE_MS, &err));
        REQUIRE_OK(nvt_encoder_receive(encoder, &packet, TEST_PATIENCE_MS, &err));
        launches[i] += sim_count("kernel_launches");
        nvt_packet_free(&packet);
        nvt_frame_unref(&frame);
    }
    for (int i = 20; i <= 80; i += 20)
        REQUIRE_MSG(launches[i] <= launches[19], "frame %d took %d launches, and a P picture %d", i, (int)launches[i],
                    (int)launches[19]);
    nvt_encoder_close(&encoder);
}

TEST(the_level_is_the_lowest_that_holds_the_stream)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    static const struct {
        const char *words;
        int level;
    } cases[] = {{"176x144 frame-rate=15", 10},   {"1280x720", 31},  {"1920x1080", 40}, {"1920x1080 bitrate=30M", 41},
                 {"1920x1080 frame-rate=60", 42}, {"3840x2160", 51}, {"4096x16", 40},   {"1280x720 level=4.1", 41}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        nvt_encoder *encoder = test_encoder_on("cuda", "preset=live input-size=%s", cases[i].words);
        const nvt_packet *headers;
        REQUIRE_OK(nvt_encoder_headers(encoder, &headers, &err));
        REQUIRE_MSG(headers->data[5] == 100 && headers->data[7] == cases[i].level, "%s: level %d", cases[i].words,
                    headers->data[7]);
        nvt_packet_free(&headers);
        nvt_encoder_close(&encoder);
    }
}

TEST(a_decoder_learns_the_colour_and_the_shape_of_the_pixels)
{
    test_use_simulator("NVSIM_CARDS=h200", NULL);
    test_stream stream = test_encode_scene(
        MOVING, 2,
        "pixel-aspect=32/27 color-range=full color-matrix=bt2020nc color-primaries=bt470bg color-transfer=srgb "
        "chroma-location=topleft");
    const AVFrame *frame = stream.pictures[0];
    REQUIRE(frame->sample_aspect_ratio.num == 32 && frame->sample_aspect_ratio.den == 27);
    REQUIRE(frame->chroma_location == AVCHROMA_LOC_TOPLEFT);
    REQUIRE(frame->color_range == AVCOL_RANGE_JPEG && frame->colorspace == AVCOL_SPC_BT2020_NCL);
    REQUIRE(frame->color_primaries == AVCOL_PRI_BT470BG && frame->color_trc == AVCOL_TRC_IEC61966_2_1);
    test_stream_free(&stream);
}
