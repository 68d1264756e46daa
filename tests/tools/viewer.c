/* Usage: viewer URL
 * Decodes what has come of the tool "camera", and prints these lines, with times in seconds as the container has them:
 *
 *   picture TIME NUMBER WIDTH RED    RED is Cr in the middle, 128 for grey
 *   sound TIME                       where it begins
 *   beep TIME
 *   hole TIME LENGTH                 in the sound
 *   end TIME TIME                    of the picture, and of the sound
 *
 * It exits 1 if anything did not decode. */
#include "transcode/common/av_compat.h"

#include <libavformat/avformat.h>

#include <math.h>

enum { COLUMNS = 6, ROWS = 4 };

#define LOUD 0.15
#define QUIET_BEFORE_BEEP 0.3 /* seconds */
#define SHORTEST_HOLE 0.005

static double ends[2] = {NAN, NAN}, last_loud = -INFINITY;

static void see(const AVFrame *picture, double time)
{
    int number = 0;
    for (int cell = 0; cell < COLUMNS * ROWS; cell++) {
        int x = (2 * (cell % COLUMNS) + 1) * picture->width / (2 * COLUMNS);
        int y = (2 * (cell / COLUMNS) + 1) * picture->height / (2 * ROWS);
        number |= (picture->data[0][y * picture->linesize[0] + x] > 128) << cell;
    }
    printf("picture %.3f %d %d %d\n", time, number, picture->width,
           picture->data[2][picture->height / 4 * picture->linesize[2] + picture->width / 4]);
}

/* AAC decodes to planes of floats. */
static void hear(const AVFrame *samples, double time)
{
    if (isnan(ends[1]))
        printf("sound %.3f\n", time);
    if (fabs(time - ends[1]) > SHORTEST_HOLE)
        printf("hole %.3f %.3f\n", ends[1], time - ends[1]);
    for (int i = 0; i < samples->nb_samples; i++) {
        if (fabsf(((const float *)samples->data[0])[i]) < LOUD)
            continue;
        double now = time + (double)i / samples->sample_rate;
        if (fabs(now - last_loud) > QUIET_BEFORE_BEEP)
            printf("beep %.3f\n", now);
        last_loud = now;
    }
    ends[1] = time + (double)samples->nb_samples / samples->sample_rate;
}

static bool decode(AVCodecContext *decoder, const AVPacket *packet, AVFrame *frame)
{
    int result = avcodec_send_packet(decoder, packet);
    bool whole = true;
    while (result >= 0 && (result = avcodec_receive_frame(decoder, frame)) >= 0) {
        double tick = av_q2d(decoder->pkt_timebase), time = (double)frame->pts * tick;
        whole &= !frame->decode_error_flags;
        (frame->width ? see : hear)(frame, time);
        if (frame->width)
            ends[0] = time + (double)*nvt_av_duration(frame) * tick;
    }
    return whole && (result == AVERROR(EAGAIN) || result == AVERROR_EOF);
}

static AVCodecContext *open_decoder(const AVStream *stream)
{
    const AVCodec *kind = avcodec_find_decoder(stream->codecpar->codec_id);
    AVCodecContext *decoder = avcodec_alloc_context3(kind);
    avcodec_parameters_to_context(decoder, stream->codecpar);
    decoder->pkt_timebase = stream->time_base;
    if (avcodec_open2(decoder, kind, NULL) < 0)
        exit(1);
    return decoder;
}

int main(int argc, char **argv)
{
    av_log_set_level(AV_LOG_ERROR);
    AVFormatContext *input = avformat_alloc_context();
    input->correct_ts_overflow = 0;
    if (argc != 2 || avformat_open_input(&input, argv[1], NULL, NULL) < 0 || avformat_find_stream_info(input, NULL) < 0)
        return 1;
    AVCodecContext *decoders[2] = {0}; /* by AVMediaType; sound may lie further in than the probe looks */
    AVPacket *packet = av_packet_alloc();
    AVFrame *frame = av_frame_alloc();
    bool whole = true;
    for (; av_read_frame(input, packet) >= 0; av_packet_unref(packet)) {
        const AVStream *stream = input->streams[packet->stream_index];
        enum AVMediaType type = stream->codecpar->codec_type;
        if (type != AVMEDIA_TYPE_VIDEO && type != AVMEDIA_TYPE_AUDIO)
            continue;
        if (!decoders[type])
            decoders[type] = open_decoder(stream);
        whole &= decode(decoders[type], packet, frame);
    }
    for (int i = 0; i < 2; i++) {
        whole &= !decoders[i] || decode(decoders[i], NULL, frame);
        avcodec_free_context(&decoders[i]);
    }
    printf("end %.3f %.3f\n", ends[0], ends[1]);
    av_frame_free(&frame);
    av_packet_free(&packet);
    avformat_close_input(&input);
    return !whole;
}
