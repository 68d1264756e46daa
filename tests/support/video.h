/** @file
 *  Generated pictures, and a decoder that says what a stream really holds. Failures end the test case. */
#ifndef TESTS_SUPPORT_VIDEO_H
#define TESTS_SUPPORT_VIDEO_H

#include <nvtranscode/nvtranscode.h>

#include <libavutil/frame.h>

/** How long a test waits for what must come, so that a hang fails instead of blocking the suite. */
#define TEST_PATIENCE_MS 120000

/** Fails with the error's message unless the call, which names `err`, gives NVT_OK. */
#define REQUIRE_OK(call)                                                                      \
    do {                                                                                      \
        nvt_error err = {0};                                                                  \
        nvt_status got_ = (call);                                                             \
        REQUIRE_MSG(got_ == NVT_OK, "%s: %s: %s", #call, nvt_status_name(got_), err.message); \
    } while (0)

/** A config from words such as "codec=hevc input-size=256x144 bframes=2". */
nvt_config *test_config(const char *words);

/** An open encoder from such words. */
nvt_encoder *test_encoder(const char *words);

/** Picture number @p index of a moving, textured scene, in host memory, in any YUV format but VUYA. No two of the first
 *  thousands look alike, and a picture looks the same at any size. Its PTS is @p index. */
nvt_frame *test_picture(nvt_format format, int width, int height, int index);

/** Packets in the order they came, and after test_stream_decode() the pictures in display order. Start it zeroed. */
typedef struct test_stream {
    const nvt_packet **packets;
    int packet_count;
    AVFrame **pictures; /* each with its packet's PTS */
    int picture_count;
} test_stream;

/** Sends a frame, gathering packets while the queue is full, and drops the caller's reference. */
void test_stream_send(test_stream *stream, nvt_encoder *encoder, nvt_frame *frame);

/** Sends the NV12 pictures @p first to first + count - 1 at the encoder's input size. */
void test_stream_feed(test_stream *stream, nvt_encoder *encoder, int first, int count);

void test_stream_add(test_stream *stream, const nvt_packet *packet);
void test_stream_drain(test_stream *stream, nvt_encoder *encoder);

/** Decodes with FFmpeg, which must find no fault. @p codec is "h264", "hevc" or "av1". */
void test_stream_decode(test_stream *stream, const char *codec);

/** Decodes, and requires a picture for each packet with data, each within @p min_psnr dB of the test picture that its
 *  PTS names, and a DTS that rises and never passes the PTS. */
void test_stream_verify(test_stream *stream, const char *codec, double min_psnr);

void test_stream_free(test_stream *stream);

/** Of the worst plane against test picture @p index; 100 if they are equal. */
double test_psnr(const AVFrame *picture, int index);

#endif
