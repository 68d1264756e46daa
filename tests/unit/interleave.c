/* Streams that reach a muxer further apart than it waits for them. */
#include "support/test.h"

#include "transcode/common/av_compat.h"
#include "transcode/output/muxer.h"

#include <sys/mman.h>
#include <unistd.h>

enum { VIDEO, AUDIO, COUNT = 500, STEP = 40 /* milliseconds */ };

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
    nvt_av_set_channels(codec, AV_CH_LAYOUT_STEREO);
    codec->extradata = memcpy(av_mallocz(size + AV_INPUT_BUFFER_PADDING_SIZE), headers, size);
    codec->extradata_size = size;
}

/* Its packets are numbered by their time, which is @p early before 0 at first. */
static void write_stream(nvt_muxer *muxer, int stream, int early)
{
    AVPacket *packet = av_packet_alloc();
    for (int i = 0; i < COUNT; i++) {
        REQUIRE_EQ(av_new_packet(packet, 8), 0);
        memcpy(packet->data, (int32_t[]){0, i}, 8);
        packet->stream_index = stream;
        packet->pts = packet->dts = (int64_t)(i - early) * STEP;
        packet->flags = AV_PKT_FLAG_KEY;
        REQUIRE_EQ(nvt_muxer_write(muxer, packet), 0);
        av_packet_unref(packet);
    }
    av_packet_free(&packet);
}

/* All of one stream, then all of the other, whose first packet is the earliest. Counts what the output holds. */
static void write_flv(int first, bool live, int counts[2])
{
    AVFormatContext *list = avformat_alloc_context();
    add_stream(list, AV_CODEC_ID_H264, "\x01\x42\x00\x1e\xff\xe0\x00", 7);
    add_stream(list, AV_CODEC_ID_AAC, "\x11\x90", 2);
    nvt_output output = {.settings = &(nvt_settings){.input = "in"},
                         .container = &(nvt_container){.format = av_guess_format("flv", NULL, NULL)},
                         .name = "out",
                         .live_input = live};
    nvt_muxer muxer;
    int fd = memfd_create("flv", MFD_CLOEXEC);
    REQUIRE_EQ(nvt_muxer_create(&muxer, &output, list, NVT_MUX_STREAM), 0);
    REQUIRE(nvt_muxer_start_fd(&muxer, fd, NULL) >= 0);
    write_stream(&muxer, first, 0);
    write_stream(&muxer, !first, 1);
    REQUIRE_EQ(nvt_muxer_finish(&muxer), 0);
    nvt_muxer_free(&muxer);
    avformat_free_context(list);

    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", fd);
    AVFormatContext *in = avformat_alloc_context();
    in->flags |= AVFMT_FLAG_NOPARSE | AVFMT_FLAG_NOFILLIN;
    REQUIRE_EQ(avformat_open_input(&in, name, av_find_input_format("flv"), NULL), 0);
    AVPacket *packet = av_packet_alloc();
    for (counts[VIDEO] = counts[AUDIO] = 0; av_read_frame(in, packet) == 0; av_packet_unref(packet)) {
        int stream = in->streams[packet->stream_index]->codecpar->codec_type == AVMEDIA_TYPE_AUDIO ? AUDIO : VIDEO;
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
