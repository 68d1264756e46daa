#include "support/bitrates.h"

#include <math.h>

int test_scale(void)
{
    return test_rounds(1, 4);
}

/* Text on white, which scrolls for a third of a second in every three, and is still in between. */
static nvt_frame *page(int index)
{
    nvt_frame *frame = test_picture(NVT_FORMAT_NV12, WIDTH * test_scale(), HEIGHT * test_scale(), 0);
    const nvt_image *image = nvt_frame_image(frame);
    int top = 7 * test_scale() * (index / 90 * 10 + (index % 90 < 10 ? index % 90 : 10));
    for (int y = 0; y < image->height; y++) {
        uint64_t line = 1 + (uint64_t)(top + y) * 0x9e3779b97f4a7c15;
        for (int x = 0; x < image->width; x++)
            image->planes[0][y * image->strides[0] + x] = (top + y) % 8 < 3 ? 235 : 100 + test_random(&line) % 128;
    }
    nvt_frame_set_time(frame, index, 1);
    return frame;
}

nvt_frame *test_scene(test_content kind, int index, int total, uint64_t *seed)
{
    if (kind == PAGES)
        return page(index);
    if (kind == LATE_NOISE)
        kind = index >= total - 2 * RATE && index < total - RATE ? NOISE : MOVING;
    bool still = kind == BURST && index < total / 2;
    int shown = still ? 0 : kind == HALT && index > total * 4 / 5 ? total * 4 / 5 : index;
    nvt_frame *frame = test_picture(NVT_FORMAT_NV12, WIDTH * test_scale(), HEIGHT * test_scale(), shown);
    if (kind == HALT)
        *seed = (uint64_t)shown + 1;
    const nvt_image *image = nvt_frame_image(frame);
    uint64_t scene = (uint64_t)index / 17 + 1;
    for (int y = 0; y < image->height; y++)
        for (int x = 0, grain = 0; x < image->width; x++) {
            uint8_t *sample = &image->planes[0][y * image->strides[0] + x];
            if (kind == CUTS && x % 4 == 0)
                grain = (int)(test_random(&scene) % 128);
            if (kind == NOISE)
                *sample = (uint8_t)test_random(seed);
            else if (kind != MOVING && !still)
                *sample = (uint8_t)(*sample / 2 + (kind == CUTS ? grain : (int)(test_random(seed) % 32)));
        }
    nvt_frame_set_time(frame, index, 1);
    return frame;
}

test_stream test_encode_scene(test_content kind, int frames, const char *words)
{
    nvt_encoder *encoder =
        test_encoder_on("cuda", "input-size=%dx%d effort=2 %s", WIDTH * test_scale(), HEIGHT * test_scale(), words);
    test_stream stream = {0};
    uint64_t seed = 1;
    for (int i = 0; i < frames; i++)
        test_stream_send(&stream, encoder, test_scene(kind, i, frames, &seed));
    test_stream_drain(&stream, encoder);
    nvt_encoder_close(&encoder);
    test_stream_decode(&stream, "h264");
    REQUIRE_EQ(stream.picture_count, frames);
    return stream;
}

double test_bitrate(const test_stream *stream)
{
    double bits = 0;
    for (int i = 0; i < stream->packet_count; i++)
        bits += 8.0 * (double)stream->packets[i]->size;
    return bits * RATE / stream->packet_count;
}

double test_require_no_underflow(const test_stream *stream, double rate, double size, const char *words)
{
    double held = 0.9 * size, spilled = 0;
    for (int i = 0; i < stream->packet_count; i++) {
        held -= 8.0 * (double)stream->packets[i]->size;
        REQUIRE_MSG(held >= 0, "%s: packet %d lacks %.0f bits", words, i, -held);
        held += rate / RATE;
        spilled += fmax(held - size, 0);
        held = fmin(held, size);
    }
    return spilled;
}
