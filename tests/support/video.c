#include "support/video.h"

#include "support/test.h"

#include <libavcodec/avcodec.h>
#include <libavutil/pixdesc.h>

#include <math.h>
#include <stdlib.h>

nvt_config *test_config(const char *words)
{
    nvt_config *config = nvt_config_create();
    char *copy = strdup(words), *rest;
    REQUIRE(config && copy);
    for (char *word = strtok_r(copy, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        char *value = strchr(word, '=');
        REQUIRE_MSG(value, "'%s' is not NAME=VALUE", word);
        *value++ = '\0';
        REQUIRE_OK(nvt_config_set(config, word, value, &err));
    }
    free(copy);
    return config;
}

nvt_encoder *test_encoder(const char *words)
{
    nvt_config *config = test_config(words);
    nvt_encoder *encoder;
    REQUIRE_OK(nvt_encoder_create(NULL, &encoder, &err));
    REQUIRE_OK(nvt_encoder_open(encoder, config, &err));
    nvt_config_destroy(&config);
    return encoder;
}

/* The scene is two products of waves, so that a plane needs only a table for each axis. */
typedef struct waves {
    float first, second;
} waves;

static waves *make_waves(int length, int plane, int index, bool vertical)
{
    waves *table = calloc((size_t)length, sizeof *table);
    REQUIRE(table);
    double detail = plane ? 0.4 : 1, pace = vertical ? 0.7 : 1;
    for (int i = 0; i < length; i++) {
        double at = (i + 0.5) / length * detail;
        table[i].first = (float)sin(at * 19 + index * 0.47 * pace + plane);
        table[i].second = (float)sin(at * (vertical ? 37 : 53) - index * 0.2913 * pace + 2 * plane);
    }
    return table;
}

/* In 10 bits, of which 8-bit formats take the top 8. */
static int sample(waves across, waves down)
{
    return (int)(512.5F + 250 * across.first * down.first + 150 * across.second * down.second);
}

typedef struct plane_view {
    uint8_t *data;
    int stride, width, height, step;
    int depth, shift; /* of the bits in use */
} plane_view;

static plane_view view(enum AVPixelFormat format, uint8_t *const *data, const int *strides, int width, int height,
                       int plane)
{
    const AVPixFmtDescriptor *info = av_pix_fmt_desc_get(format);
    const AVComponentDescriptor *part = &info->comp[plane];
    return (plane_view){data[part->plane] + part->offset,
                        strides[part->plane],
                        AV_CEIL_RSHIFT(width, plane ? info->log2_chroma_w : 0),
                        AV_CEIL_RSHIFT(height, plane ? info->log2_chroma_h : 0),
                        part->step,
                        FFMIN(part->depth, 10),
                        part->depth == 16 ? 6 : part->shift};
}

static void paint(plane_view to, int plane, int index)
{
    waves *across = make_waves(to.width, plane, index, false), *down = make_waves(to.height, plane, index, true);
    for (int y = 0; y < to.height; y++) {
        uint8_t *at = to.data + (ptrdiff_t)y * to.stride;
        for (int x = 0; x < to.width; x++, at += to.step) {
            if (to.depth == 8)
                *at = (uint8_t)(sample(across[x], down[y]) >> 2);
            else
                *(uint16_t *)at = (uint16_t)(sample(across[x], down[y]) << to.shift);
        }
    }
    free(across);
    free(down);
}

static void free_picture(void *picture)
{
    av_frame_free((AVFrame **)&picture);
}

nvt_frame *test_picture(nvt_format format, int width, int height, int index)
{
    static const enum AVPixelFormat formats[] = {
        AV_PIX_FMT_NONE,    AV_PIX_FMT_NV12,        AV_PIX_FMT_P010LE,  AV_PIX_FMT_YUV420P,     AV_PIX_FMT_YUV420P10LE,
        AV_PIX_FMT_YUV422P, AV_PIX_FMT_YUV422P10LE, AV_PIX_FMT_YUV444P, AV_PIX_FMT_YUV444P10LE, AV_PIX_FMT_YUV444P16LE};
    AVFrame *picture = av_frame_alloc();
    REQUIRE(picture && format <= NVT_FORMAT_YUV444_16);
    picture->format = formats[format];
    picture->width = width;
    picture->height = height;
    REQUIRE(av_frame_get_buffer(picture, 0) == 0);
    nvt_image image = {.format = format, .width = width, .height = height};
    for (int plane = 0; plane < 3; plane++) {
        paint(view(picture->format, picture->data, picture->linesize, width, height, plane), plane, index);
        image.planes[plane] = picture->data[plane];
        image.strides[plane] = picture->linesize[plane];
    }
    nvt_frame *frame;
    REQUIRE_OK(nvt_frame_wrap(&image, free_picture, picture, &frame, &err));
    nvt_frame_set_time(frame, index, 0);
    return frame;
}

static double plane_psnr(plane_view from, int plane, int index)
{
    waves *across = make_waves(from.width, plane, index, false), *down = make_waves(from.height, plane, index, true);
    int64_t squares = 0;
    for (int y = 0; y < from.height; y++) {
        const uint8_t *at = from.data + (ptrdiff_t)y * from.stride;
        for (int x = 0; x < from.width; x++, at += from.step) {
            int got = from.depth == 8 ? *at : *(const uint16_t *)at >> from.shift;
            int error = got - (sample(across[x], down[y]) >> (10 - from.depth));
            squares += error * error;
        }
    }
    free(across);
    free(down);
    double peak = (1 << from.depth) - 1;
    return squares ? fmin(10 * log10(peak * peak * from.width * from.height / (double)squares), 99) : 100;
}

double test_psnr(const AVFrame *picture, int index)
{
    double worst = 100;
    for (int plane = 0; plane < 3; plane++)
        worst = fmin(worst, plane_psnr(view(picture->format, picture->data, picture->linesize, picture->width,
                                            picture->height, plane),
                                       plane, index));
    return worst;
}

void test_stream_add(test_stream *stream, const nvt_packet *packet)
{
    const nvt_packet **packets = realloc(stream->packets, (size_t)(stream->packet_count + 1) * sizeof *packets);
    REQUIRE(packets);
    stream->packets = packets;
    packets[stream->packet_count++] = packet;
}

/* Takes packets until receive says something else, which it returns. */
static nvt_status gather(test_stream *stream, nvt_encoder *encoder, int timeout_ms)
{
    const nvt_packet *packet;
    nvt_error error;
    nvt_status status;
    while ((status = nvt_encoder_receive(encoder, &packet, timeout_ms, &error)) == NVT_OK)
        test_stream_add(stream, packet);
    REQUIRE_MSG(status > 0, "receive: %s", error.message);
    return status;
}

void test_stream_send(test_stream *stream, nvt_encoder *encoder, nvt_frame *frame)
{
    gather(stream, encoder, 0);
    REQUIRE_OK(nvt_encoder_send(encoder, frame, TEST_PATIENCE_MS, &err));
    nvt_frame_unref(&frame);
}

void test_stream_feed(test_stream *stream, nvt_encoder *encoder, int first, int count)
{
    char size[32], *rest;
    REQUIRE_OK(nvt_encoder_get(encoder, "input-size", size, sizeof size, &err));
    int width = (int)strtol(size, &rest, 10), height = (int)strtol(rest + 1, NULL, 10);
    for (int index = first; index < first + count; index++)
        test_stream_send(stream, encoder, test_picture(NVT_FORMAT_NV12, width, height, index));
}

void test_stream_drain(test_stream *stream, nvt_encoder *encoder)
{
    REQUIRE_OK(nvt_encoder_drain(encoder, &err));
    REQUIRE_EQ(gather(stream, encoder, TEST_PATIENCE_MS), NVT_END);
}

static void take_pictures(test_stream *stream, AVCodecContext *decoder)
{
    for (;;) {
        AVFrame *picture = av_frame_alloc();
        int result = avcodec_receive_frame(decoder, picture);
        if (result < 0) {
            av_frame_free(&picture);
            REQUIRE_MSG(result == AVERROR(EAGAIN) || result == AVERROR_EOF, "decoding: %s", av_err2str(result));
            return;
        }
        REQUIRE(!picture->decode_error_flags && !(picture->flags & AV_FRAME_FLAG_CORRUPT));
        REQUIRE(stream->picture_count < stream->packet_count);
        stream->pictures[stream->picture_count++] = picture;
    }
}

static void close_decoder(test_stream *stream, AVCodecContext **decoder)
{
    if (!*decoder)
        return;
    REQUIRE(avcodec_send_packet(*decoder, NULL) == 0);
    take_pictures(stream, *decoder);
    avcodec_free_context(decoder);
}

/* Only a record is given to the decoder, so that a stream in Annex B must carry its own parameter sets. */
static AVCodecContext *open_decoder(const char *codec, const nvt_packet *first)
{
    bool av1 = strcmp(codec, "av1") == 0;
    AVCodecContext *decoder = avcodec_alloc_context3(avcodec_find_decoder_by_name(av1 ? "libdav1d" : codec));
    REQUIRE(decoder);
    decoder->err_recognition = AV_EF_EXPLODE | AV_EF_BITSTREAM | AV_EF_CRCCHECK;
    decoder->thread_count = 1;
    decoder->log_level_offset = av1 ? AV_LOG_DEBUG - AV_LOG_INFO : 0;
    if (!av1 && first->headers && first->headers[0] == 1) {
        REQUIRE((decoder->extradata = av_memdup(first->headers, first->headers_size + AV_INPUT_BUFFER_PADDING_SIZE)));
        decoder->extradata_size = (int)first->headers_size;
    }
    REQUIRE(avcodec_open2(decoder, NULL, NULL) == 0);
    return decoder;
}

static void free_pictures(test_stream *stream)
{
    while (stream->picture_count > 0)
        av_frame_free(&stream->pictures[--stream->picture_count]);
    free(stream->pictures);
    stream->pictures = NULL;
}

void test_stream_decode(test_stream *stream, const char *codec)
{
    free_pictures(stream);
    AVCodecContext *decoder = NULL;
    AVPacket *packet = av_packet_alloc();
    REQUIRE(packet && (stream->pictures = calloc((size_t)stream->packet_count + 1, sizeof *stream->pictures)));
    for (int i = 0; i < stream->packet_count; i++) {
        const nvt_packet *ours = stream->packets[i];
        if (ours->flags & NVT_PACKET_LOST)
            continue;
        if (!decoder || (ours->headers && ours->flags & NVT_PACKET_KEY)) {
            close_decoder(stream, &decoder);
            decoder = open_decoder(codec, ours);
        }
        packet->data = (uint8_t *)ours->data;
        packet->size = (int)ours->size;
        packet->pts = ours->pts;
        int result = avcodec_send_packet(decoder, packet);
        REQUIRE_MSG(result == 0, "decoding packet %d: %s", i, av_err2str(result));
        take_pictures(stream, decoder);
    }
    close_decoder(stream, &decoder);
    av_packet_free(&packet);
}

void test_stream_verify(test_stream *stream, const char *codec, double min_psnr)
{
    test_stream_decode(stream, codec);
    int with_data = 0;
    int64_t last_dts = INT64_MIN;
    for (int i = 0; i < stream->packet_count; i++) {
        const nvt_packet *packet = stream->packets[i];
        if (packet->flags & NVT_PACKET_LOST)
            continue;
        REQUIRE_MSG(packet->dts > last_dts && packet->dts <= packet->pts,
                    "packet %d has PTS %lld and DTS %lld, after %lld", i, (long long)packet->pts,
                    (long long)packet->dts, (long long)last_dts);
        last_dts = packet->dts;
        with_data++;
    }
    REQUIRE(with_data > 0);
    REQUIRE_EQ(stream->picture_count, with_data);
    for (int i = 0; i < stream->picture_count; i++) {
        const AVFrame *picture = stream->pictures[i];
        REQUIRE(picture);
        double psnr = test_psnr(picture, (int)picture->pts);
        REQUIRE_MSG(psnr >= min_psnr, "picture %d (PTS %lld) is at %.1f dB", i, (long long)picture->pts, psnr);
        REQUIRE(i == 0 || picture->pts > stream->pictures[i - 1]->pts);
    }
}

void test_stream_free(test_stream *stream)
{
    free_pictures(stream);
    while (stream->packet_count > 0)
        nvt_packet_free(&stream->packets[--stream->packet_count]);
    free(stream->packets);
    stream->packets = NULL;
}
