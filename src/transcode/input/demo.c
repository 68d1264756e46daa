#include "transcode/input/demo.h"

#include "transcode/common/av_compat.h"

#include <libavutil/intreadwrite.h>

#include <math.h>

enum { WIDTH = 1280, HEIGHT = 720, RATE = 30, FRAMES = 6 * RATE, SAMPLE_RATE = 48000, SAMPLES = SAMPLE_RATE / RATE };
enum { FLOOR = HEIGHT * 3 / 4, RADIUS = 48 };

static void describe_video(AVStream *stream)
{
    stream->time_base = (AVRational){1, RATE};
    stream->avg_frame_rate = stream->r_frame_rate = (AVRational){RATE, 1};
    stream->duration = stream->nb_frames = FRAMES;
    AVCodecParameters *video = stream->codecpar;
    video->codec_type = AVMEDIA_TYPE_VIDEO;
    video->codec_id = AV_CODEC_ID_RAWVIDEO;
    video->format = AV_PIX_FMT_YUV420P;
    video->width = WIDTH;
    video->height = HEIGHT;
    video->field_order = AV_FIELD_PROGRESSIVE;
    video->color_range = AVCOL_RANGE_MPEG;
    video->color_space = AVCOL_SPC_BT709;
    video->color_primaries = AVCOL_PRI_BT709;
    video->color_trc = AVCOL_TRC_BT709;
}

static void describe_audio(AVStream *stream)
{
    stream->time_base = (AVRational){1, SAMPLE_RATE};
    stream->duration = FRAMES * SAMPLES;
    AVCodecParameters *audio = stream->codecpar;
    audio->codec_type = AVMEDIA_TYPE_AUDIO;
    audio->codec_id = AV_CODEC_ID_PCM_S16LE;
    audio->format = AV_SAMPLE_FMT_S16;
    audio->sample_rate = SAMPLE_RATE;
    audio->bits_per_coded_sample = 16;
    audio->block_align = 2;
    nvt_av_set_channels(audio, AV_CH_LAYOUT_MONO);
}

AVFormatContext *nvt_demo_describe(void)
{
    AVFormatContext *format = avformat_alloc_context();
    if (!format || !avformat_new_stream(format, NULL) || !avformat_new_stream(format, NULL)) {
        avformat_free_context(format);
        return NULL;
    }
    format->iformat = av_find_input_format("nut"); /* a container with exact times, as these are */
    format->start_time = format->streams[0]->start_time = format->streams[1]->start_time = 0;
    format->duration = (int64_t)FRAMES / RATE * AV_TIME_BASE;
    describe_video(format->streams[0]);
    describe_audio(format->streams[1]);
    return format;
}

/* Colour bars over a sliding ramp, and a bouncing ball. */
static void draw_plane(uint8_t *pixels, int plane, int frame)
{
    static const uint8_t bars[8][3] = {{180, 128, 128}, {168, 44, 136}, {145, 147, 44}, {133, 63, 52},
                                       {63, 193, 204},  {51, 109, 212}, {28, 212, 120}, {16, 128, 128}};
    int shift = plane > 0, width = WIDTH >> shift, height = HEIGHT >> shift, floor_row = FLOOR >> shift;
    for (int x = 0; x < width; x++) {
        pixels[x] = bars[x * 8 / width][plane];
        pixels[floor_row * width + x] = plane ? 128 : 16 + abs((x + frame * 8) % 438 - 219);
    }
    for (int y = 1; y < height; y++)
        if (y != floor_row)
            memcpy(pixels + y * width, pixels + (y - 1) * width, width);

    int phase = frame % RATE, radius = RADIUS >> shift;
    int ball_x = (RADIUS + (WIDTH - 2 * RADIUS) * frame / FRAMES) >> shift;
    int ball_y = (FLOOR - RADIUS - 1600 * phase * (RATE - phase) / (RATE * RATE)) >> shift;
    for (int y = -radius; y < radius; y++) {
        int half = (int)sqrt(radius * radius - y * y);
        memset(pixels + (ball_y + y) * width + ball_x - half, plane ? 128 : 235, 2 * half);
    }
}

static void draw_picture(uint8_t *pixels, int frame)
{
    draw_plane(pixels, 0, frame);
    draw_plane(pixels + WIDTH * HEIGHT, 1, frame);
    draw_plane(pixels + WIDTH * HEIGHT * 5 / 4, 2, frame);
}

static void make_audio(uint8_t *samples, int frame)
{
    for (int i = 0; i < SAMPLES; i++) {
        double time = (double)(frame % RATE * SAMPLES + i) / SAMPLE_RATE;
        AV_WL16(samples + 2 * i, (int16_t)(6000 * exp(-12 * time) * sin(2 * M_PI * 440 * time)));
    }
}

int nvt_demo_packet(int64_t number, AVPacket *packet)
{
    if (number >= 2 * FRAMES)
        return AVERROR_EOF;
    int frame = (int)(number / 2), is_audio = (int)(number % 2);
    int code = av_new_packet(packet, is_audio ? 2 * SAMPLES : WIDTH * HEIGHT * 3 / 2);
    if (code < 0)
        return code;
    (is_audio ? make_audio : draw_picture)(packet->data, frame);
    packet->stream_index = is_audio;
    packet->duration = is_audio ? SAMPLES : 1;
    packet->pts = packet->dts = frame * packet->duration;
    packet->flags = AV_PKT_FLAG_KEY;
    return 0;
}

int64_t nvt_demo_find(int64_t time)
{
    return 2 * av_clip64(av_rescale_rnd(time, RATE, AV_TIME_BASE, AV_ROUND_DOWN), 0, FRAMES - 1);
}
