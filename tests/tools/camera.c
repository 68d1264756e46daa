/* Usage: camera KEY=VALUE...
 * A live source whose output the tool "viewer" can follow. Each picture shows its number, in 24 cells of black and
 * white, and a beep starts with each whole second. Numbers count from 1970, so they go on across a restart.
 *
 *   port=N            Serves RTSP on loopback, to one client at a time, and prints the number of each picture sent.
 *   format=NAME       Or else writes that container to standard output.
 *   start=S count=N   Makes N pictures as fast as it can, numbered and timed from that second.
 *   size=WxH rate=R video=ENCODER bframes=N audio=ENCODER|none hz=N
 *
 * Below one picture a second, each has one packet of sound, and there is none between. */
#include "transcode/common/av_compat.h"

#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/opt.h>
#include <libavutil/parseutils.h>
#include <libavutil/time.h>

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <unistd.h>

enum { COLUMNS = 6, ROWS = 4, RTP_SIZE = 1400, TRACKS = 2, FLV_HIGH_TIME = 7, FLV_TAG_HEADER = 11 };

typedef struct track {
    AVCodecContext *encoder;
    AVFormatContext *muxer;
    AVStream *stream;
    AVFrame *frame;
} track;

static AVDictionary *options;
static track tracks[TRACKS];
static int track_count, client = -1;
static AVRational rate;
static int64_t first_number, time_offset; /* the latter in microseconds */
static int64_t muxed_time;                /* of the packet that is being written, in its stream's time base */

static const char *option(const char *key, const char *otherwise)
{
    const AVDictionaryEntry *entry = av_dict_get(options, key, NULL, 0);
    return entry ? entry->value : otherwise;
}

static int64_t number_option(const char *key, const char *otherwise)
{
    return strtoll(option(key, otherwise), NULL, 10);
}

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "camera: cannot %s\n", what);
    exit(1);
}

static void open_encoder(track *t, const char *name, bool global_headers)
{
    const AVCodec *kind = avcodec_find_encoder_by_name(name);
    require(kind, "find the encoder");
    AVCodecContext *e = t->encoder = avcodec_alloc_context3(kind);
    AVFrame *frame = t->frame = av_frame_alloc();
    if (kind->type == AVMEDIA_TYPE_VIDEO) {
        av_parse_video_size(&e->width, &e->height, option("size", "96x64"));
        frame->width = e->width;
        frame->height = e->height;
        frame->format = e->pix_fmt = kind->id == AV_CODEC_ID_MJPEG ? AV_PIX_FMT_YUVJ420P : AV_PIX_FMT_YUV420P;
        e->time_base = av_inv_q(e->framerate = rate);
        e->gop_size = rate.den == 1 ? rate.num : 10;
        e->max_b_frames = (int)number_option("bframes", "0");
        av_opt_set(e->priv_data, "preset", "ultrafast", 0);
        av_opt_set(e->priv_data, "tune", "zerolatency", 0);
        av_opt_set(e->priv_data, "x265-params", "log-level=none", 0);
    } else {
        frame->sample_rate = e->sample_rate = (int)number_option("hz", "16000");
        frame->format = e->sample_fmt = kind->id == AV_CODEC_ID_AAC ? AV_SAMPLE_FMT_FLTP : AV_SAMPLE_FMT_S16;
        e->time_base = (AVRational){1, e->sample_rate};
        nvt_av_set_channels(e, AV_CH_LAYOUT_MONO);
        nvt_av_set_channels(frame, AV_CH_LAYOUT_MONO);
        av_opt_set(e->priv_data, "aac_coder", "fast", 0);
    }
    e->thread_count = 1;
    e->flags |= global_headers ? AV_CODEC_FLAG_GLOBAL_HEADER : 0;
    require(avcodec_open2(e, kind, NULL) >= 0, "open the encoder");
    frame->nb_samples = e->frame_size ? e->frame_size : e->sample_rate / 50;
    require(av_frame_get_buffer(frame, 0) >= 0, "make a frame");
    frame->pts = 0;
}

static int send_rtp(void *source, uint8_t *data, int size)
{
    bool is_rtcp = data[1] >= 200 && data[1] <= 204;
    uint8_t head[] = {'$', (uint8_t)(2 * ((track *)source - tracks) + is_rtcp), (uint8_t)(size >> 8), (uint8_t)size};
    return send(client, head, sizeof head, MSG_MORE) < 0 || send(client, data, size, 0) < 0 ? AVERROR(EPIPE) : size;
}

/* FFmpeg gives FLV's clock 31 bits, and RTMP's other senders all 32. */
static int write_out(void *source, uint8_t *data, int size)
{
    if (size > FLV_TAG_HEADER && (muxed_time >> 31 & 1) && !strcmp(((track *)source)->muxer->oformat->name, "flv"))
        data[FLV_HIGH_TIME] |= 0x80;
    return write(STDOUT_FILENO, data, size) == size ? size : AVERROR(EPIPE);
}

static void open_tracks(const char *format)
{
    const char *encoders[] = {option("video", "libx264"), option("audio", "aac")};
    track_count = strcmp(encoders[1], "none") ? TRACKS : 1;
    bool rtp = !strcmp(format, "rtp");
    for (track *t = tracks; t < tracks + track_count; t++) {
        t->muxer = tracks->muxer;
        if (t == tracks || rtp) {
            require(avformat_alloc_output_context2(&t->muxer, NULL, format, "") >= 0, "find the format");
            int size = rtp ? RTP_SIZE : 1 << 16;
            t->muxer->pb =
                avio_alloc_context(av_malloc(size), size, 1, t, NULL, (void *)(rtp ? send_rtp : write_out), NULL);
            t->muxer->pb->max_packet_size = rtp ? size : 0;
            t->muxer->avoid_negative_ts = t->muxer->max_delay = 0;
            t->muxer->flush_packets = 1;
        }
        open_encoder(t, encoders[t - tracks], rtp || (t->muxer->oformat->flags & AVFMT_GLOBALHEADER));
        t->stream = avformat_new_stream(t->muxer, NULL);
        t->stream->time_base = t->encoder->time_base;
        avcodec_parameters_from_context(t->stream->codecpar, t->encoder);
    }
}

static void close_tracks(void)
{
    for (track *t = tracks; t < tracks + track_count; t++) {
        avcodec_free_context(&t->encoder);
        av_frame_free(&t->frame);
        if (t > tracks && client < 0)
            continue;
        if (t->muxer->start_time_realtime != AV_NOPTS_VALUE) /* it has begun */
            av_write_trailer(t->muxer);
        av_free(t->muxer->pb->buffer);
        avio_context_free(&t->muxer->pb);
        avformat_free_context(t->muxer);
    }
}

static void draw(AVFrame *picture, int64_t number)
{
    for (int y = 0; y < picture->height; y++) {
        for (int x = 0; x < picture->width; x++) {
            int cell = y * ROWS / picture->height * COLUMNS + x * COLUMNS / picture->width;
            picture->data[0][y * picture->linesize[0] + x] = number >> cell & 1 ? 235 : 16;
        }
    }
    for (int plane = 1; plane < 3; plane++)
        memset(picture->data[plane], 128, (size_t)picture->linesize[plane] * picture->height / 2);
}

static void sound(AVFrame *samples)
{
    int hz = samples->sample_rate;
    int64_t start = av_rescale_q(first_number, av_inv_q(rate), (AVRational){1, hz}) + samples->pts;
    for (int i = 0; i < samples->nb_samples; i++) {
        float level = rate.den > 1 || (start + i) % hz < hz / 10 ? (i & 4 ? 0.3F : -0.3F) : 0;
        if (samples->format == AV_SAMPLE_FMT_FLTP)
            ((float *)samples->data[0])[i] = level;
        else
            ((int16_t *)samples->data[0])[i] = (int16_t)(level * INT16_MAX);
    }
}

static bool mux(const track *t, AVPacket *packet)
{
    av_packet_rescale_ts(packet, t->encoder->time_base, t->stream->time_base);
    int64_t offset = av_rescale_q(time_offset, AV_TIME_BASE_Q, t->stream->time_base);
    packet->pts += offset;
    muxed_time = packet->dts += offset;
    packet->stream_index = t->stream->index;
    return packet->pts < 0 || av_write_frame(t->muxer, packet) >= 0;
}

/* False once the reader is gone. */
static bool encode(const track *t, AVPacket *packet)
{
    bool sent = avcodec_send_frame(t->encoder, t->frame) >= 0;
    while (sent && avcodec_receive_packet(t->encoder, packet) >= 0)
        sent = mux(t, packet);
    av_frame_make_writable(t->frame);
    return sent;
}

static bool send_sound(int64_t picture, AVPacket *packet, AVPacket *beep)
{
    track *t = &tracks[1];
    bool sent = true;
    if (rate.den == 1) {
        for (; sent && t->frame->pts < av_rescale(picture, t->frame->sample_rate, rate.num);
             t->frame->pts += t->frame->nb_samples) {
            sound(t->frame);
            sent = encode(t, packet);
        }
        return sent;
    }
    for (; !beep->size || beep->pts <= 0; t->frame->pts += t->frame->nb_samples) {
        av_frame_make_writable(t->frame);
        sound(t->frame);
        avcodec_send_frame(t->encoder, t->frame);
        avcodec_receive_packet(t->encoder, beep);
    }
    av_packet_unref(packet);
    av_packet_ref(packet, beep);
    packet->pts = packet->dts = av_rescale_q(picture, av_inv_q(rate), t->encoder->time_base);
    return mux(t, packet);
}

static void play(void)
{
    int64_t count = number_option("count", "0"), start = number_option("start", "1") * AV_TIME_BASE;
    first_number = av_rescale_q(count ? start : av_gettime(), AV_TIME_BASE_Q, av_inv_q(rate));
    time_offset = client < 0 ? start : 0;
    int64_t began = av_gettime(), steady = av_gettime_relative();
    bool sent = true;
    for (int i = 0; sent && i < (client < 0 ? 1 : track_count); i++) {
        tracks[i].muxer->start_time_realtime = began;
        sent = avformat_write_header(tracks[i].muxer, NULL) >= 0;
    }
    require(sent, "write the header");
    AVPacket *packet = av_packet_alloc(), *beep = av_packet_alloc();
    for (int64_t i = 0; sent && (!count || i < count); i++) {
        int64_t early = steady + av_rescale_q(i, av_inv_q(rate), AV_TIME_BASE_Q) - av_gettime_relative();
        if (!count && early > 0)
            av_usleep((unsigned)early);
        draw(tracks->frame, first_number + i);
        tracks->frame->pts = i;
        sent = encode(tracks, packet);
        if (sent && client >= 0)
            dprintf(STDOUT_FILENO, "%" PRId64 "\n", (first_number + i) & ((1 << COLUMNS * ROWS) - 1));
        sent = sent && (track_count == 1 || send_sound(i, packet, beep));
        char ignored[1024];
        sent = sent && (client < 0 || recv(client, ignored, sizeof ignored, MSG_DONTWAIT) != 0);
    }
    av_packet_free(&packet);
    av_packet_free(&beep);
}

/* True once the client has asked to play. */
static bool answer_requests(void)
{
    char request[4096], sdp[4096];
    require(av_sdp_create((AVFormatContext *[]){tracks[0].muxer, tracks[1].muxer}, track_count, sdp, sizeof sdp) >= 0,
            "describe the streams");
    for (int set_up = 0;;) {
        size_t size = 0;
        while (size < 4 || memcmp(request + size - 4, "\r\n\r\n", 4) != 0)
            if (size == sizeof request - 1 || read(client, request + size++, 1) != 1)
                return false;
        request[size] = '\0';
        const char *sequence = strstr(request, "CSeq:");
        dprintf(client, "RTSP/1.0 200 OK\r\nCSeq: %ld\r\nSession: 1\r\n",
                sequence ? strtol(sequence + 5, NULL, 10) : 0);
        if (av_strstart(request, "SETUP", NULL)) {
            dprintf(client, "Transport: RTP/AVP/TCP;unicast;interleaved=%d-%d\r\n", set_up, set_up + 1);
            set_up += 2;
        }
        if (av_strstart(request, "DESCRIBE", NULL))
            dprintf(client, "Content-Type: application/sdp\r\nContent-Length: %zu\r\n\r\n%s", strlen(sdp), sdp);
        else
            dprintf(client, "\r\n");
        if (av_strstart(request, "PLAY", NULL))
            return true;
    }
}

static void serve(int port)
{
    struct sockaddr_in address = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}, {0}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    require(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 && listen(listener, 1) == 0, "listen");
    while ((client = accept(listener, NULL, NULL)) >= 0) {
        open_tracks("rtp");
        if (answer_requests())
            play();
        close_tracks();
        close(client);
    }
}

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    av_log_set_level(AV_LOG_FATAL);
    for (int i = 1; i < argc; i++)
        require(av_dict_parse_string(&options, argv[i], "=", "", 0) >= 0, "read an argument");
    require(av_parse_video_rate(&rate, option("rate", "10")) >= 0, "read the rate");
    if (option("port", NULL)) {
        serve((int)number_option("port", NULL));
        return 1;
    }
    open_tracks(option("format", "mpegts"));
    play();
    close_tracks();
    av_dict_free(&options);
    return 0;
}
