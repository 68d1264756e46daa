/* What the elements agree with their neighbours, and what carries through from the input. */
#include "rig.h"

#include <libavutil/mastering_display_metadata.h>

#define MASTERING "34000:16000:13250:34500:7500:3000:15635:16450:10000000:50"

TEST(profile_and_stream_format_follow_downstream)
{
    static const struct {
        const char *element, *accepted, *profile, *stream_format;
        enum AVPixelFormat decoded;
        bool bframes;
    } cases[] = {
        {"nvth264enc", NULL, "high", "byte-stream", AV_PIX_FMT_YUV420P, true},
        {"nvth264enc", "video/x-h264,stream-format=avc,profile=main", "main", "avc", AV_PIX_FMT_YUV420P, true},
        {"nvth264enc", "video/x-h264,profile=baseline", "baseline", "byte-stream", AV_PIX_FMT_YUV420P, false},
        {"nvth264enc", "video/x-h264,profile={constrained-baseline,high-4:4:4}", "constrained-baseline", "byte-stream",
         AV_PIX_FMT_YUV420P, false},
        {"nvth264enc", "video/x-h264,profile=high-4:4:4", "high-4:4:4", "byte-stream", AV_PIX_FMT_YUV444P, true},
        {"nvth265enc", "video/x-h265,stream-format=hvc1", "main", "hvc1", AV_PIX_FMT_YUV420P, true},
        {"nvth265enc", "video/x-h265,stream-format=hev1,profile=main-10", "main-10", "hev1", AV_PIX_FMT_YUV420P10,
         true},
    };
    test_use_simulator(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *element = g_strconcat(cases[i].element, " bframes=2", NULL);
        Rig *rig = rig_new(element, RAW, cases[i].accepted);
        rig_feed(rig, 0, 4);
        rig_finish(rig, 4);
        rig_verify(rig, 28);
        REQUIRE_TEXT(rig_field(rig, 0, "profile"), cases[i].profile);
        REQUIRE_TEXT(rig_field(rig, 0, "stream-format"), cases[i].stream_format);
        REQUIRE_EQ(rig_field(rig, 0, "codec_data") != NULL, !g_str_equal(cases[i].stream_format, "byte-stream"));
        REQUIRE(rig_field(rig, 0, "level"));
        REQUIRE_EQ(rig_output(rig, 0)->picture->format, cases[i].decoded);
        REQUIRE_EQ(rig_output(rig, 1)->index != 1, cases[i].bframes);
        REQUIRE_TEXT(rig_stat(rig->element, "backend"), "nvenc");
        rig_free(rig);
    }
}

TEST(level_follows_downstream)
{
    test_use_simulator(NULL);
    Rig *rig = rig_new("nvth264enc", RAW, "video/x-h264,stream-format=avc,level=(string)4.1");
    rig_feed(rig, 0, 1);
    rig_finish(rig, 1);
    REQUIRE_TEXT(rig_field(rig, 0, "level"), "4.1");
    REQUIRE(g_str_has_prefix(rig_field(rig, 0, "codec_data") + 6, "29")); /* the record's fourth byte is 41 */
    rig_free(rig);

    rig = rig_new("nvth265enc", RAW, "video/x-h265,level=(string){5.1,5}");
    rig_feed(rig, 0, 1);
    rig_finish(rig, 1);
    REQUIRE_TEXT(rig_field(rig, 0, "level"), "5");
    REQUIRE_TEXT(rig_field(rig, 0, "tier"), "main");
    rig_free(rig);
}

TEST(a_level_that_downstream_lacks_is_named)
{
    test_use_simulator(NULL);
    Rig *rig = rig_new("nvth264enc", RAW, "video/x-h264,level=(string){1,1.1}");
    REQUIRE_EQ(gst_harness_push(rig->harness, rig_buffer(rig, 0)), GST_FLOW_NOT_NEGOTIATED);
    g_autoptr(GError) error = rig_complaint(rig->bus, GST_MESSAGE_ERROR, 0);
    REQUIRE(error && strstr(error->message, "needs level 3"));
    rig_free(rig);
}

/* Of each High SPS in the bytes; returns how many there are. */
static int require_constraints(GstBuffer *buffer, int flags)
{
    GstMapInfo map;
    int count = 0;
    REQUIRE(gst_buffer_map(buffer, &map, GST_MAP_READ));
    for (size_t at = 0; at + 2 < MIN(map.size, 24); at++)
        if (map.data[at] == 0x67 && map.data[at + 1] == 100 && ++count)
            REQUIRE_EQ(map.data[at + 2], flags);
    gst_buffer_unmap(buffer, &map);
    return count;
}

TEST(the_sps_signals_the_profile_that_the_caps_claim)
{
    static const struct {
        const char *name;
        int flags;
    } profiles[] = {{"high", 0}, {"progressive-high", 0x08}, {"constrained-high", 0x0c}};
    test_use_simulator(NULL);
    for (int i = 0; i < 12; i++) {
        bool avc = i & 1;
        g_autofree char *element = g_strdup_printf(
            "nvth264enc backend=%s nvt-bframes=2 gop-size=4 repeat-sequence-header=true", i & 2 ? "software" : "nvenc");
        g_autofree char *accepted = g_strdup_printf("video/x-h264,profile=%s,stream-format=%s", profiles[i / 4].name,
                                                    avc ? "avc" : "byte-stream");
        Rig *rig = rig_new(element, RAW, accepted);
        rig_feed(rig, 0, 5);
        rig_finish(rig, 5);
        rig_verify(rig, 26);
        REQUIRE_TEXT(rig_field(rig, 0, "profile"), profiles[i / 4].name);
        for (int position = 0; position < 5; position++) {
            const Output *output = rig_output(rig, position);
            REQUIRE_EQ(require_constraints(output->buffer, profiles[i / 4].flags), output->key);
            REQUIRE(output->index == position || !(profiles[i / 4].flags & 0x04));
        }
        const GValue *record =
            gst_structure_get_value(gst_caps_get_structure(rig_output(rig, 0)->caps, 0), "codec_data");
        if (avc) {
            REQUIRE_EQ(require_constraints(gst_value_get_buffer(record), profiles[i / 4].flags), 1);
            REQUIRE_EQ(gst_buffer_memcmp(gst_value_get_buffer(record), 2, &(guint8){profiles[i / 4].flags}, 1), 0);
        }
        rig_free(rig);
    }
}

TEST(downstream_can_change_its_mind)
{
    test_use_simulator(NULL);
    Rig *rig = rig_new("nvth264enc", RAW, "video/x-h264,profile=high");
    rig_feed(rig, 0, 3);
    gst_harness_push_upstream_event(rig->harness, gst_event_new_reconfigure());
    rig_feed(rig, 3, 2);
    rig_await(rig, 5);
    gst_harness_set_sink_caps_str(rig->harness, "video/x-h264,profile=main,stream-format=avc");
    rig_feed(rig, 5, 3);
    rig_finish(rig, 8);
    rig_verify(rig, 28);
    REQUIRE_TEXT(rig_keys(rig), "0 5");
    REQUIRE_TEXT(rig_field(rig, 5, "profile"), "main");
    REQUIRE_TEXT(rig_field(rig, 5, "stream-format"), "avc");
    rig_free(rig);
}

static GstFlowReturn refuse(GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
    (void)pad, (void)parent;
    gst_buffer_unref(buffer);
    return GST_FLOW_NOT_NEGOTIATED;
}

TEST(a_refusal_of_the_last_packets_is_an_error)
{
    rig_init();
    g_autoptr(GstElement) pipeline = gst_object_ref_sink(
        gst_parse_launch("videotestsrc num-buffers=2 ! nvth264enc backend=software bframes=2 ! identity name=end ! "
                         "fakesink async=false",
                         NULL));
    g_autoptr(GstElement) end = gst_bin_get_by_name(GST_BIN(pipeline), "end");
    gst_pad_set_chain_function(end->sinkpads->data, refuse);
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_autoptr(GstMessage) first =
        gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), 120 * GST_SECOND, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    REQUIRE(first && GST_MESSAGE_TYPE(first) == GST_MESSAGE_ERROR);
    gst_element_set_state(pipeline, GST_STATE_NULL);
}

TEST(every_raw_format_gives_the_picture)
{
    test_use_simulator(NULL);
    Rig *rig = rig_new("nvth265enc preset=p1 rc-mode=constqp qp-const=10", RAW, NULL);
    g_autoptr(GstCaps) template = gst_pad_get_pad_template_caps(GST_VIDEO_ENCODER_SINK_PAD(rig->element));
    const GValue *formats = gst_structure_get_value(gst_caps_get_structure(template, 0), "format");
    int count = gst_value_list_get_size(formats) - 1; /* the last is grey, which has a test of its own */
    REQUIRE(count >= 18);
    for (int i = 0; i < count; i++) {
        g_autofree char *raw = g_strdup_printf("video/x-raw,format=%s,width=192,height=128",
                                               g_value_get_string(gst_value_list_get_value(formats, i)));
        rig_set_caps(rig, raw);
        rig_feed(rig, i, 1);
    }
    rig_finish(rig, count);
    rig_verify(rig, 27); /* RGB cannot hold all of the picture's colours */
    for (int i = 0; i < count; i++) {
        const char *name = g_value_get_string(gst_value_list_get_value(formats, i));
        bool deep = strstr(name, "10") || strstr(name, "16"), full = strstr(name, "444") || strstr(name, "GBR");
        REQUIRE_TEXT(rig_field(rig, i, "profile"), full   ? (deep ? "main-444-10" : "main-444")
                                                   : deep ? "main-10"
                                                          : "main");
    }
    rig_free(rig);
}

TEST(grey_is_taken_in_full_range)
{
    test_use_simulator(NULL);
    Rig *rig = rig_new("nvth264enc", "video/x-raw,format=GRAY8,width=192,height=128,framerate=25/1", NULL);
    GstBuffer *buffer = gst_buffer_new_allocate(NULL, rig->info.size, NULL);
    gst_buffer_memset(buffer, 0, 0, rig->info.size / 2);
    gst_buffer_memset(buffer, rig->info.size / 2, 255, rig->info.size / 2);
    buffer->pts = 0;
    rig_push(rig, buffer);
    rig_finish(rig, 1);
    rig_verify(rig, 0);
    const AVFrame *picture = rig_output(rig, 0)->picture;
    REQUIRE(abs(picture->data[0][0] - 16) < 3 &&
            abs(picture->data[0][(ptrdiff_t)127 * picture->linesize[0]] - 235) < 3);
    REQUIRE(abs(picture->data[1][0] - 128) < 3 && picture->color_range == AVCOL_RANGE_MPEG);
    rig_free(rig);
}

TEST(colorimetry_and_pixel_aspect_carry_through)
{
    test_use_simulator(NULL);
    Rig *rig =
        rig_new("nvth264enc", RAW ",colorimetry=1:4:16:3,pixel-aspect-ratio=4/3,interlace-mode=interleaved", NULL);
    rig_feed(rig, 0, 1);
    rig_finish(rig, 1);
    rig_verify(rig, 28);
    REQUIRE_TEXT(rig_field(rig, 0, "colorimetry"), "1:4:16:3");
    REQUIRE_TEXT(rig_field(rig, 0, "pixel-aspect-ratio"), "4/3");
    REQUIRE_TEXT(rig_field(rig, 0, "interlace-mode"), "progressive");
    const AVFrame *picture = rig_output(rig, 0)->picture;
    REQUIRE_EQ(picture->color_range, AVCOL_RANGE_JPEG);
    REQUIRE_EQ(picture->colorspace, AVCOL_SPC_SMPTE170M);
    REQUIRE_EQ(picture->color_trc, AVCOL_TRC_SMPTE170M);
    REQUIRE_EQ(picture->color_primaries, AVCOL_PRI_BT470BG);
    REQUIRE_EQ(av_cmp_q(picture->sample_aspect_ratio, (AVRational){4, 3}), 0);
    rig_free(rig);
}

TEST(the_element_can_scale)
{
    test_use_simulator(NULL);
    Rig *rig = rig_new("nvth264enc size=160x128", RAW, "video/x-h264,width=160");
    rig_feed(rig, 0, 2);
    rig_finish(rig, 2);
    rig_verify(rig, 26);
    REQUIRE_TEXT(rig_field(rig, 0, "width"), "160");
    REQUIRE_TEXT(rig_field(rig, 0, "pixel-aspect-ratio"), "6/5");
    rig_free(rig);
}

static void require_light_level(const Rig *rig, int position, int level)
{
    const AVFrame *picture = rig_output(rig, position)->picture;
    const AVFrameSideData *side = av_frame_get_side_data(picture, AV_FRAME_DATA_CONTENT_LIGHT_LEVEL);
    REQUIRE(side);
    REQUIRE_EQ(((AVContentLightMetadata *)side->data)->MaxCLL, level);
    REQUIRE_EQ(strtol(rig_field(rig, position, "content-light-level"), NULL, 10), level);
}

#define HDR(light)                                                                            \
    "video/x-raw,format=P010_10LE,width=192,height=128,framerate=25/1,colorimetry=bt2100-pq," \
    "mastering-display-info=(string)" MASTERING ",content-light-level=(string)" light

TEST(hdr_caps_carry_through)
{
    test_use_simulator(NULL);
    Rig *rig = rig_new("nvth265enc", HDR("1000:400"), NULL);
    rig_feed(rig, 0, 2);
    rig_set_caps(rig, HDR("600:200"));
    rig_feed(rig, 2, 2);
    rig_finish(rig, 4);
    rig_verify(rig, 28);
    REQUIRE_TEXT(rig_field(rig, 0, "mastering-display-info"), MASTERING);
    REQUIRE_TEXT(rig_field(rig, 0, "colorimetry"), "bt2100-pq");
    require_light_level(rig, 0, 1000);
    require_light_level(rig, 2, 600);

    const AVFrame *picture = rig_output(rig, 0)->picture;
    REQUIRE_EQ(picture->color_trc, AVCOL_TRC_SMPTE2084);
    const AVFrameSideData *side = av_frame_get_side_data(picture, AV_FRAME_DATA_MASTERING_DISPLAY_METADATA);
    REQUIRE(side);
    const AVMasteringDisplayMetadata *display = (const AVMasteringDisplayMetadata *)side->data;
    REQUIRE_EQ(av_cmp_q(display->display_primaries[0][0], (AVRational){34000, 50000}), 0);
    REQUIRE_EQ(av_cmp_q(display->display_primaries[2][1], (AVRational){3000, 50000}), 0);
    REQUIRE_EQ(av_cmp_q(display->max_luminance, (AVRational){1000, 1}), 0);
    rig_free(rig);
}

TEST(captions_stay_with_their_pictures)
{
    static const char *const modes[] = {"insert", "insert-and-drop", "disabled"};
    test_use_simulator(NULL);
    for (int mode = 0; mode < 3; mode++) {
        g_autofree char *element = g_strconcat("nvth264enc bframes=2 cc-insert=", modes[mode], NULL);
        Rig *rig = rig_new(element, RAW, NULL);
        for (int i = 0; i < 5; i++) {
            GstBuffer *buffer = rig_buffer(rig, i);
            gst_buffer_add_video_caption_meta(buffer, GST_VIDEO_CAPTION_TYPE_CEA708_RAW, (guint8[]){0xfc, 'a' + i, 'z'},
                                              3);
            rig_push(rig, buffer);
        }
        rig_finish(rig, 5);
        rig_verify(rig, 28);
        for (int i = 0; i < 5; i++) {
            const Output *output = rig_output(rig, i);
            const AVFrameSideData *side = av_frame_get_side_data(output->picture, AV_FRAME_DATA_A53_CC);
            REQUIRE_EQ(side && side->size == 3 && side->data[1] == 'a' + output->index, mode != 2);
            REQUIRE_EQ(gst_buffer_get_video_caption_meta(output->buffer) != NULL, mode != 1);
        }
        rig_free(rig);
    }
}

/* The squared error of the luma in one half of an output. */
static double half_error(const Rig *rig, int half)
{
    const AVFrame *picture = rig_output(rig, 0)->picture;
    nvt_frame *original = test_picture(NVT_FORMAT_NV12, picture->width, picture->height, 0);
    const nvt_image *image = nvt_frame_image(original);
    double sum = 0;
    for (int y = 0; y < picture->height; y++)
        for (int x = half * picture->width / 2; x < (half + 1) * picture->width / 2; x++) {
            int error = picture->data[0][y * picture->linesize[0] + x] - image->planes[0][y * image->strides[0] + x];
            sum += error * error;
        }
    nvt_frame_unref(&original);
    return sum;
}

TEST(a_region_of_interest_is_sharper)
{
    test_use_simulator(NULL);
    for (int half = 0; half < 2; half++) {
        /* The offset comes from the meta for the left half, and from the property for the right. */
        Rig *rig =
            rig_new(half ? "nvth264enc const-quality=40 roi-delta-qp=-20" : "nvth264enc const-quality=40", RAW, NULL);
        GstBuffer *buffer = rig_buffer(rig, 0);
        GstVideoRegionOfInterestMeta *meta =
            gst_buffer_add_video_region_of_interest_meta(buffer, "face", half * 96, 0, 96, 4000);
        if (!half)
            gst_video_region_of_interest_meta_add_param(
                meta, gst_structure_new("roi/any", "delta-qp", G_TYPE_INT, -20, NULL));
        rig_push(rig, buffer);
        rig_finish(rig, 1);
        rig_verify(rig, 20);
        REQUIRE_MSG(half_error(rig, half) * 2 < half_error(rig, !half), "errors of %.0f inside and %.0f outside",
                    half_error(rig, half), half_error(rig, !half));
        REQUIRE(gst_buffer_get_video_region_of_interest_meta(rig_output(rig, 0)->buffer));
        rig_free(rig);
    }
}
