/* Caps with framerate=0/1: the bitrate must hold at whatever rate the frames really come. */
#include "rig.h"

#define UNTIMED "video/x-raw,format=NV12,width=160,height=96,framerate=0/1"
#define ELEMENT "nvth264enc rc-mode=cbr bitrate=300 gop-size=1000 preset=p1 backend="

enum { ASKED = 300 * 1024 };

typedef struct Source {
    Rig *rig;
    GstClockTime time;
    int count;
    uint64_t seed;
} Source;

/* Noise, which takes whatever bits it is given, with no duration and with times that are up to 4 ms late. */
static void play(Source *source, int rate, double seconds)
{
    for (int i = 0; i < rate * seconds; i++) {
        GstBuffer *buffer = gst_buffer_new_allocate(NULL, source->rig->info.size, NULL);
        GstMapInfo map;
        REQUIRE(gst_buffer_map(buffer, &map, GST_MAP_WRITE));
        for (size_t at = 0; at < map.size; at++)
            map.data[at] = 112 + test_random(&source->seed) % 32;
        gst_buffer_unmap(buffer, &map);
        buffer->pts = source->time + test_random(&source->seed) % (4 * GST_MSECOND);
        rig_push(source->rig, buffer);
        source->time += GST_SECOND / rate;
        source->count++;
    }
}

/* As a share of what was asked for. */
static double bitrate_between(const Rig *rig, double from, double to)
{
    double bits = 0;
    for (guint i = 0; i < rig->outputs->len; i++) {
        const Output *output = rig_output(rig, (int)i);
        double time =
            (double)gst_segment_to_stream_time(&output->segment, GST_FORMAT_TIME, output->buffer->pts) / GST_SECOND;
        bits += time >= from && time < to ? 8. * (double)gst_buffer_get_size(output->buffer) : 0;
    }
    return bits / (to - from) / ASKED;
}

static int count_keys(const Rig *rig)
{
    int count = 0;
    for (guint i = 0; i < rig->outputs->len; i++)
        count += rig_output(rig, (int)i)->key;
    return count;
}

static void holds_the_bitrate(const char *element, int most_keys, double least)
{
    Source source = {rig_new(element, UNTIMED, NULL), .seed = 1};
    play(&source, 60, 4);
    play(&source, 10, 6);
    rig_finish(source.rig, source.count);
    double fast = bitrate_between(source.rig, 1, 4), slow = bitrate_between(source.rig, 6, 10);
    REQUIRE_MSG(fast > 0.8 && fast < 1.25 && slow > least && slow < 1.25,
                "%.2f times the bitrate at 60 frames a second, and %.2f at 10", fast, slow);
    REQUIRE_MSG(count_keys(source.rig) <= most_keys, "%d key frames", count_keys(source.rig));
    REQUIRE_TEXT(rig_field(source.rig, source.count - 1, "framerate"), "0/1");
    rig_free(source.rig);
}

TEST(nvenc_follows_the_real_rate_with_no_key_frame)
{
    test_use_simulator(NULL);
    holds_the_bitrate(ELEMENT "nvenc", 1, 0.9);
}

TEST(software_follows_it_with_few)
{
    holds_the_bitrate(ELEMENT "software", 4, 0.7); /* x264 takes many seconds to trust a new rate */
    ;
}

TEST(a_still_screen_saves_no_burst_for_later)
{
    test_use_simulator(NULL);
    Source source = {rig_new(ELEMENT "nvenc", UNTIMED, NULL), .seed = 1};
    play(&source, 1, 8);
    play(&source, 60, 2);
    rig_finish(source.rig, source.count);
    double share = bitrate_between(source.rig, 8, 10);
    REQUIRE_MSG(share > 0.7 && share < 1.8, "%.2f times the bitrate after a still screen", share);
    rig_free(source.rig);
}
