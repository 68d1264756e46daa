/* Streams that reach a muxer further apart than it waits for them. */
#include "support/test.h"

#include "transcode/common/av_compat.h"
#include "transcode/output/muxer.h"

#include <sys/mman.h>
#include <unistd.h>

enum { VIDEO, AUDIO, COUNT = 500 };
enum { STEP = 40, MOST_LOST = 2000 }; /* milliseconds */

static void add_stream(AVFormatContext *list, enum AVCodecID id, const char *headers, int size)
{
    AVStream *stream = avformat_new_stream(list, NULL);
    REQUIRE(stream);
    stream->time_base = (AVRational){1, 1000};
    AVCodecParameters *codec = stream->codecpar;
    codec->codec_type = avcodec_get_type(id);
    codec->codec_id = id;
    codec->width = codec->height = 64;
    codec->sample_rate = 48000;
    codec->frame_size = 48 * STEP;
    nvt_av_set_channels(codec, AV_CH_LAYOUT_STEREO);
    codec->extradata = memcpy(av_mallocz(size + AV_INPUT_BUFFER_PADDING_SIZE), headers, size);
    codec->extradata_size = size;
}

static AVFormatContext *make_list(void)
{
    AVFormatContext *list = avformat_alloc_context();
    add_stream(list, AV_CODEC_ID_H264, "\x01\x42\x00\x1e\xff\xe0\x00", 7);
    add_stream(list, AV_CODEC_ID_AAC, "\x11\x90", 2);
    return list;
}

/* Its packets are numbered by their time, which is @p early before 0 at first. There is one key frame. */
static void write_packets(nvt_muxer *muxer, int stream, int from, int to, int early)
{
    AVPacket *packet = av_packet_alloc();
    for (int i = from; i < to; i++) {
        REQUIRE_EQ(av_new_packet(packet, 8), 0);
        memcpy(packet->data, (int32_t[]){0, i}, 8);
        packet->stream_index = stream;
        packet->pts = packet->dts = (int64_t)(i - early) * STEP;
        packet->duration = STEP;
        packet->flags = stream == AUDIO || i == 0 ? AV_PKT_FLAG_KEY : 0;
        REQUIRE_EQ(nvt_muxer_write(muxer, packet), 0);
        av_packet_unref(packet);
    }
    av_packet_free(&packet);
}

static AVFormatContext *open_written(int fd, const char *format)
{
    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", fd);
    AVFormatContext *in = avformat_alloc_context();
    in->flags |= AVFMT_FLAG_NOPARSE | AVFMT_FLAG_NOFILLIN;
    REQUIRE_EQ(avformat_open_input(&in, name, av_find_input_format(format), NULL), 0);
    return in;
}

static int stream_of(const AVFormatContext *in, const AVPacket *packet)
{
    return in->streams[packet->stream_index]->codecpar->codec_type == AVMEDIA_TYPE_AUDIO ? AUDIO : VIDEO;
}

/* All of one stream, then all of the other, whose first packet is the earliest. Counts what the output holds. */
static void write_flv(int first, bool live, int counts[2])
{
    AVFormatContext *list = make_list();
    nvt_output output = {.settings = &(nvt_settings){.input = "in"},
                         .container = &(nvt_container){.format = av_guess_format("flv", NULL, NULL)},
                         .name = "out",
                         .live_input = live};
    nvt_muxer muxer;
    int fd = memfd_create("flv", MFD_CLOEXEC);
    REQUIRE_EQ(nvt_muxer_create(&muxer, &output, list, NVT_MUX_STREAM), 0);
    REQUIRE(nvt_muxer_start_fd(&muxer, fd, NULL) >= 0);
    write_packets(&muxer, first, 0, COUNT, 0);
    write_packets(&muxer, !first, 0, COUNT, 1);
    REQUIRE_EQ(nvt_muxer_finish(&muxer), 0);
    nvt_muxer_free(&muxer);
    avformat_free_context(list);

    AVFormatContext *in = open_written(fd, "flv");
    AVPacket *packet = av_packet_alloc();
    for (counts[VIDEO] = counts[AUDIO] = 0; av_read_frame(in, packet) == 0; av_packet_unref(packet)) {
        int stream = stream_of(in, packet);
        int32_t number;
        memcpy(&number, packet->data + 4, sizeof number);
        REQUIRE_EQ(packet->dts, (int64_t)(number - (stream != first) + (first == AUDIO)) * STEP);
        counts[stream]++;
    }
    av_packet_free(&packet);
    avformat_close_input(&in);
    close(fd);
}

TEST(flv_takes_pictures_that_come_long_after_their_sound)
{
    for (int live = 0, counts[2]; live < 2; live++) {
        write_flv(AUDIO, live, counts);
        REQUIRE(counts[VIDEO] == COUNT && counts[AUDIO] == COUNT);
    }
}

TEST(flv_takes_sound_that_comes_long_after_its_pictures)
{
    for (int live = 0, counts[2]; live < 2; live++) {
        write_flv(VIDEO, live, counts);
        REQUIRE(counts[VIDEO] == COUNT && counts[AUDIO] == COUNT - 1);
    }
}

static void expect_stored(int fd, const char *format, const int written[2])
{
    AVFormatContext *in = open_written(fd, format);
    AVPacket *packet = av_packet_alloc();
    int stored[2] = {0};
    for (; av_read_frame(in, packet) == 0; av_packet_unref(packet))
        stored[stream_of(in, packet)]++;
    av_packet_free(&packet);
    avformat_close_input(&in);
    for (int stream = 0; stream < 2; stream++)
        REQUIRE_MSG((written[stream] - stored[stream]) * STEP <= MOST_LOST, "%s holds %d of %d packets of stream %d",
                    format, stored[stream], written[stream], stream);
}

/* The streams come in bursts of up to four seconds. After each, the file is read as a kill would leave it. */
static void record(const char *format, uint64_t seed)
{
    AVFormatContext *list = make_list();
    nvt_output output = {.settings = &(nvt_settings){.input = "in"},
                         .container = &(nvt_container){.format = av_guess_format(format, NULL, NULL)},
                         .name = "out",
                         .live_input = true};
    nvt_muxer muxer;
    int fd = memfd_create(format, MFD_CLOEXEC), written[2] = {0};
    REQUIRE_EQ(nvt_muxer_create(&muxer, &output, list, NVT_MUX_RECORDING), 0);
    REQUIRE(nvt_muxer_start_fd(&muxer, fd, NULL) >= 0);
    while (written[VIDEO] < COUNT) {
        int stream = (int)(test_random(&seed) % 2), from = written[stream];
        written[stream] += 1 + (int)(test_random(&seed) % (4000 / STEP));
        write_packets(&muxer, stream, from, written[stream], 0);
        if (written[VIDEO] * STEP > MOST_LOST)
            expect_stored(fd, format, written);
    }
    REQUIRE(nvt_muxer_finish(&muxer) >= 0);
    nvt_muxer_free(&muxer);
    avformat_free_context(list);
    close(fd);
}

TEST(an_mp4_recording_lacks_at_most_two_seconds_of_any_stream)
{
    for (uint64_t seed = 1; seed <= 20; seed++)
        record("mp4", seed);
}

TEST(a_matroska_recording_lacks_at_most_two_seconds_of_any_stream)
{
    for (uint64_t seed = 1; seed <= 20; seed++)
        record("matroska", seed);
}
