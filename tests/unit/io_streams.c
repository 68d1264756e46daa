#include "support/test.h"

#include "core/log.h"
#include "transcode/input/splice.h"
#include "transcode/output/rendition.h"
#include "transcode/output/sink.h"

#include <arpa/inet.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

enum { PACKET_SIZE = 256 * 1024 };

static AVStream *add_stream(AVFormatContext *format, enum AVCodecID codec, int ticks)
{
    AVStream *stream = avformat_new_stream(format, NULL);
    REQUIRE(stream);
    stream->time_base = (AVRational){1, ticks};
    stream->codecpar->codec_type = avcodec_get_type(codec);
    stream->codecpar->codec_id = codec;
    stream->codecpar->width = stream->codecpar->height = 64;
    return stream;
}

typedef struct output {
    nvt_config *config;
    nvt_cancel cancel;
    nvt_monitor *monitor;
    nvt_sink *sink;
} output;

static void start_output(output *out, const char *name)
{
    out->config = nvt_config_create();
    REQUIRE_EQ(nvt_config_set(out->config, "output", name, NULL), NVT_OK);
    REQUIRE_EQ(nvt_config_set(out->config, "format", "h264", NULL), NVT_OK);
    REQUIRE_EQ(nvt_config_set(out->config, "network-timeout", "none", NULL), NVT_OK);
    REQUIRE_EQ(nvt_cancel_init(&out->cancel, NULL), NVT_OK);
    REQUIRE_EQ(nvt_monitor_start("", &out->monitor, NULL), NVT_OK);
    nvt_sink_params params = {nvt_config_settings(out->config), &out->cancel, .live_input = true, .rungs = 1,
                              .monitor = out->monitor};
    REQUIRE_EQ(nvt_sink_create(&params, &out->sink, NULL), NVT_OK);
    AVFormatContext *stream_list = avformat_alloc_context();
    add_stream(stream_list, AV_CODEC_ID_H264, 25);
    REQUIRE_EQ(nvt_sink_start(out->sink, stream_list, NULL), NVT_OK);
    avformat_free_context(stream_list);
}

static void close_output(output *out)
{
    nvt_sink_close(&out->sink);
    nvt_monitor_stop(&out->monitor);
    nvt_cancel_destroy(&out->cancel);
    nvt_config_destroy(&out->config);
}

/* Each packet that is still held has a reference to the buffer. */
static nvt_status write_frame(const output *out, AVBufferRef *buffer, int number, nvt_error *err)
{
    AVPacket *packet = av_packet_alloc();
    packet->buf = av_buffer_ref(buffer);
    packet->data = memcpy(buffer->data, "\0\0\0\1", number == 0 ? 4 : 0);
    packet->size = PACKET_SIZE;
    packet->pts = packet->dts = number;
    packet->flags = number % 25 == 0 ? AV_PKT_FLAG_KEY : 0;
    nvt_status status = nvt_sink_write(out->sink, packet, err);
    av_packet_free(&packet);
    return status;
}

static void count_drops(void *user, nvt_log_level level, const char *line)
{
    *(int *)user += level == NVT_LOG_WARNING && strstr(line, "dropping");
}

TEST(a_stalled_peer_costs_bounded_memory_and_never_blocks)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int server = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(bind(server, (struct sockaddr *)&address, size) == 0 && listen(server, 1) == 0);
    REQUIRE(getsockname(server, (struct sockaddr *)&address, &size) == 0);
    char url[40];
    snprintf(url, sizeof url, "tcp://127.0.0.1:%d", ntohs(address.sin_port));
    int drops = 0;
    nvt_set_log(count_drops, &drops);

    output out;
    start_output(&out, url);
    AVBufferRef *buffer = av_buffer_allocz(PACKET_SIZE + AV_INPUT_BUFFER_PADDING_SIZE);
    for (int number = 0; number < 20000; number++) {
        REQUIRE_EQ(write_frame(&out, buffer, number, NULL), NVT_OK);
        REQUIRE((int64_t)av_buffer_get_ref_count(buffer) * PACKET_SIZE < 34 << 20);
    }
    nvt_cancel_set(&out.cancel);
    REQUIRE_EQ(nvt_sink_finish(out.sink, true, NULL), NVT_OK);
    close_output(&out);
    nvt_set_log(NULL, NULL);
    REQUIRE(drops > 0);
    REQUIRE_EQ(av_buffer_get_ref_count(buffer), 1);
    av_buffer_unref(&buffer);
    close(server);
}

TEST(a_closed_pipe_is_an_error_and_no_signal)
{
    signal(SIGPIPE, SIG_DFL);
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    char name[32];
    snprintf(name, sizeof name, "/dev/fd/%d", ends[1]);
    output out;
    start_output(&out, name);
    close(ends[0]);
    AVBufferRef *buffer = av_buffer_allocz(PACKET_SIZE + AV_INPUT_BUFFER_PADDING_SIZE);
    nvt_error err;
    REQUIRE_EQ(write_frame(&out, buffer, 0, &err), NVT_ERR_OUTPUT);
    REQUIRE(strstr(err.message, "has ended"));
    REQUIRE_EQ(nvt_sink_finish(out.sink, true, NULL), NVT_ERR_OUTPUT);
    close_output(&out);
    av_buffer_unref(&buffer);
}

/* The packet's time afterwards, or -1 if it is dropped. */
static int64_t pass(nvt_splice *splice, int stream, int64_t time, int flags, int expected_stream, bool expect_resumed)
{
    AVPacket *packet = av_packet_alloc();
    packet->stream_index = stream;
    packet->pts = packet->dts = time;
    packet->duration = splice->from->streams[stream]->time_base.den / 25;
    packet->flags = flags;
    bool resumed = false, kept = nvt_splice_packet(splice, packet, &resumed);
    REQUIRE_EQ(resumed, expect_resumed);
    REQUIRE(!kept || packet->stream_index == expected_stream);
    time = kept ? packet->pts : -1;
    av_packet_free(&packet);
    return time;
}

TEST(a_new_connection_runs_on_from_a_key_frame)
{
    AVFormatContext *first = avformat_alloc_context(), *second = avformat_alloc_context();
    add_stream(first, AV_CODEC_ID_H264, 1000);
    add_stream(first, AV_CODEC_ID_AAC, 1000);
    add_stream(second, AV_CODEC_ID_AAC, 90000);
    nvt_splice splice;
    REQUIRE(nvt_splice_start(&splice, first));
    REQUIRE_EQ(pass(&splice, 0, 5080, AV_PKT_FLAG_KEY, 0, false), 5080);
    REQUIRE_EQ(pass(&splice, 0, 5040, 0, 0, false), 5040);
    REQUIRE(!nvt_splice_resume(&splice, second));

    add_stream(second, AV_CODEC_ID_H264, 90000);
    REQUIRE(nvt_splice_resume(&splice, second));
    REQUIRE_EQ(pass(&splice, 0, 0, AV_PKT_FLAG_KEY, 1, false), -1);
    REQUIRE_EQ(pass(&splice, 1, 3600, 0, 0, false), -1);
    REQUIRE_EQ(pass(&splice, 1, 90000, AV_PKT_FLAG_KEY, 0, true), 5120);
    REQUIRE_EQ(pass(&splice, 0, 89000, AV_PKT_FLAG_KEY, 1, false), -1);
    REQUIRE_EQ(pass(&splice, 0, 90900, AV_PKT_FLAG_KEY, 1, false), 5130);
    avformat_free_context(splice.streams);
    avformat_free_context(first);
    avformat_free_context(second);
}

TEST(codecs_are_named_from_their_records)
{
    static const uint8_t hevc[] = "....hvcC\x01\x22\x20\0\0\0\xb0\0\0\0\0\0\x99", av1[] = "....av1C\x81\x08\x4c\0";
    char name[NVT_CODEC_STRING_SIZE];
    AVCodecParameters video = {.codec_id = AV_CODEC_ID_HEVC};
    nvt_codec_string(&video, hevc, sizeof hevc - 2, name);
    REQUIRE(name[0] == '\0');
    nvt_codec_string(&video, hevc, sizeof hevc - 1, name);
    REQUIRE(strcmp(name, "hvc1.2.4.H153.B0") == 0);

    video = (AVCodecParameters){.codec_id = AV_CODEC_ID_AV1,
                                .color_primaries = AVCOL_PRI_BT709,
                                .color_trc = AVCOL_TRC_UNSPECIFIED,
                                .color_space = AVCOL_SPC_BT709};
    nvt_codec_string(&video, av1, sizeof av1 - 1, name);
    REQUIRE(strcmp(name, "av01.0.08M.10") == 0);
    video.color_primaries = AVCOL_PRI_BT2020;
    video.color_trc = AVCOL_TRC_SMPTE2084;
    video.color_space = AVCOL_SPC_BT2020_NCL;
    nvt_codec_string(&video, av1, sizeof av1 - 1, name);
    REQUIRE(strcmp(name, "av01.0.08M.10.0.110.09.16.09.0") == 0);
}

TEST(languages_get_their_shortest_code)
{
    static const char *const cases[][2] = {{"ger", "de"},      {"deu", "de"},   {"DE", "de"}, {"aar", "aa"},
                                           {"zul", "zu"},      {"fil", "fil"},  {"und", ""},  {"fre-ca", "fr-ca"},
                                           {"pt_BR", "pt-BR"}, {"English", ""}, {"en-", ""},  {"\"<&", ""}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char tag[NVT_LANGUAGE_SIZE];
        REQUIRE_EQ(nvt_language_tag(cases[i][0], tag), cases[i][1][0] != '\0');
        REQUIRE(strcmp(tag, cases[i][1]) == 0);
    }
}

TEST(a_short_last_segment_does_not_set_the_peak)
{
    nvt_rendition rendition = {0};
    nvt_rendition_measure(&rendition, (nvt_segment_size){4000, 4}, 4);
    nvt_rendition_measure(&rendition, (nvt_segment_size){2000, 4}, 4);
    nvt_rendition_measure(&rendition, (nvt_segment_size){1000, 0.04}, 4);
    REQUIRE_EQ(rendition.peak, 8000);
}
