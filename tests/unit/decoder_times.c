/* MPEG-2 as a program stream has it: only some packets have a PTS, and the demuxer counts on from those. */
#include "support/test.h"
#include "transcode/video/decoder.h"

enum { FRAMES = 20, GOP = 5, PERIOD = 3600, LATE = 3000 };

static AVCodecContext *open_encoder(void)
{
    AVCodecContext *codec = avcodec_alloc_context3(avcodec_find_encoder(AV_CODEC_ID_MPEG2VIDEO));
    REQUIRE(codec);
    codec->width = codec->height = 32;
    codec->pix_fmt = AV_PIX_FMT_YUV420P;
    codec->time_base = (AVRational){1, 25};
    codec->flags |= AV_CODEC_FLAG_LOW_DELAY;
    REQUIRE_EQ(avcodec_open2(codec, NULL, NULL), 0);
    return codec;
}

static void encode(AVCodecContext *codec, int number, AVPacket *packet)
{
    AVFrame *frame = av_frame_alloc();
    REQUIRE(frame);
    frame->width = frame->height = codec->width;
    frame->format = codec->pix_fmt;
    frame->pts = number;
    REQUIRE_EQ(av_frame_get_buffer(frame, 0), 0);
    memset(frame->buf[0]->data, 128, frame->buf[0]->size);
    REQUIRE(avcodec_send_frame(codec, frame) == 0 && avcodec_receive_packet(codec, packet) == 0);
    av_frame_free(&frame);
}

/* The stamps of the pictures from the second GOP up to @p until are late. Returns the first picture that comes out so.
 */
static int first_late_picture(int until)
{
    AVCodecContext *encoder = open_encoder();
    AVFormatContext *format = avformat_alloc_context();
    AVStream *stream = format ? avformat_new_stream(format, NULL) : NULL;
    AVPacket *packet = av_packet_alloc();
    AVFrame *frame = av_frame_alloc();
    REQUIRE(stream && packet && frame && avcodec_parameters_from_context(stream->codecpar, encoder) == 0);
    stream->time_base = (AVRational){1, 90000};
    nvt_decoder_params params = {.stream = stream,
                                 .state = &(nvt_decoder_state){.codec = AV_CODEC_ID_MPEG2VIDEO},
                                 .prompt = true,
                                 .frame_rate = {25, 1},
                                 .time_base = stream->time_base};
    nvt_decoder *decoder;
    REQUIRE_EQ(nvt_decoder_open(&params, &decoder, NULL), NVT_OK);
    int first_late = FRAMES;
    for (int i = 0; i < FRAMES; i++) {
        encode(encoder, i, packet);
        packet->dts = i * PERIOD + (i >= GOP && i < until ? LATE : 0);
        packet->pts = i % GOP ? AV_NOPTS_VALUE : packet->dts;
        packet->duration = PERIOD;
        REQUIRE(nvt_decoder_send(decoder, packet, NULL) == NVT_OK &&
                nvt_decoder_receive(decoder, frame, NULL) == NVT_OK);
        if (frame->pts != i * PERIOD)
            first_late = FFMIN(first_late, i);
        REQUIRE_EQ(frame->pts, i * PERIOD + (i >= first_late ? LATE : 0));
        av_frame_unref(frame);
    }
    nvt_decoder_close(&decoder);
    av_frame_free(&frame);
    av_packet_free(&packet);
    avformat_free_context(format);
    avcodec_free_context(&encoder);
    return first_late;
}

TEST(one_wrong_stamp_moves_no_picture)
{
    REQUIRE_EQ(first_late_picture(2 * GOP), FRAMES);
}

TEST(a_step_counts_once_a_second_stamp_shows_it)
{
    REQUIRE_EQ(first_late_picture(FRAMES), 2 * GOP);
}
