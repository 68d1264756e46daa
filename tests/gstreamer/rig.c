#include "rig.h"

#include <libavcodec/avcodec.h>

#include <stdlib.h>

enum { PATIENCE_S = 120 };

static void set_build_path(const char *variable, const char *path)
{
    g_autofree char *full = g_build_filename(getenv("NVT_BUILD"), path, NULL);
    setenv(variable, full, 1);
}

void rig_init(void)
{
    if (gst_is_initialized())
        return;
    set_build_path("GST_PLUGIN_SYSTEM_PATH_1_0", "tests/gst/plugins");
    set_build_path("GST_PLUGIN_PATH_1_0", "gst");
    set_build_path("GST_REGISTRY_1_0", "tests/gst/registry.bin");
    setenv("GST_REGISTRY_FORK", "no", 1);
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    gst_init(NULL, NULL);
}

void rig_need_nvcodec(const char *element)
{
    rig_init();
    g_autofree char *path = g_build_filename(getenv("NVT_BUILD"), "tests/gst/all-plugins/libgstnvcodec.so", NULL);
    g_autoptr(GstPlugin) plugin = gst_plugin_load_file(path, NULL);
    g_autoptr(GstElementFactory) factory = plugin ? gst_element_factory_find(element) : NULL;
    if (!factory)
        test_skip("GStreamer's nvcodec plugin is not installed, or lacks the element");
}

static void free_output(gpointer data)
{
    Output *output = data;
    gst_buffer_unref(output->buffer);
    gst_caps_unref(output->caps);
    av_frame_free(&output->picture);
    g_free(output);
}

static GstPadProbeReturn note_output(GstPad *pad, GstPadProbeInfo *info, gpointer arrivals)
{
    Output *output = g_new0(Output, 1);
    output->buffer = gst_buffer_ref(GST_PAD_PROBE_INFO_BUFFER(info));
    output->caps = gst_pad_get_current_caps(pad);
    g_autoptr(GstEvent) segment = gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0);
    gst_event_copy_segment(segment, &output->segment);
    output->index = gst_segment_to_stream_time(&output->segment, GST_FORMAT_TIME, output->buffer->pts) / FRAME;
    output->key = !GST_BUFFER_FLAG_IS_SET(output->buffer, GST_BUFFER_FLAG_DELTA_UNIT);
    g_async_queue_push(arrivals, output);
    return GST_PAD_PROBE_DROP;
}

void rig_set_caps(Rig *rig, const char *raw)
{
    GstCaps *caps = gst_caps_from_string(raw);
    REQUIRE(gst_video_info_from_caps(&rig->info, caps));
    REQUIRE(gst_harness_push_event(rig->harness, gst_event_new_caps(caps)));
    gst_caps_unref(caps);
}

Rig *rig_new(const char *element, const char *raw, const char *accepted)
{
    rig_init();
    Rig *rig = g_new0(Rig, 1);
    GError *error = NULL;
    rig->element = strchr(element, '!') ? gst_parse_bin_from_description(element, TRUE, &error)
                                        : gst_parse_launch(element, &error);
    REQUIRE_MSG(!error, "%s: %s", element, error->message);
    gst_object_ref_sink(rig->element);
    rig->bus = gst_bus_new();
    gst_element_set_bus(rig->element, rig->bus);
    rig->arrivals = g_async_queue_new_full(free_output);
    rig->outputs = g_ptr_array_new_with_free_func(free_output);

    rig->harness = gst_harness_new_with_element(rig->element, "sink", "src");
    gst_pad_add_probe(rig->harness->sinkpad, GST_PAD_PROBE_TYPE_BUFFER, note_output, rig->arrivals, NULL);
    if (accepted)
        gst_harness_set_sink_caps_str(rig->harness, accepted);
    rig_set_caps(rig, raw);
    rig_segment(rig, 0, 0);
    return rig;
}

void rig_free(Rig *rig)
{
    gst_harness_teardown(rig->harness);
    gst_bus_set_flushing(rig->bus, TRUE);
    gst_object_unref(rig->element);
    gst_object_unref(rig->bus);
    g_async_queue_unref(rig->arrivals);
    g_ptr_array_unref(rig->outputs);
    g_free(rig);
}

/* GStreamer's converter does the rest, so no knowledge of a format is shared with the plugin. */
void rig_draw(const GstVideoInfo *info, GstBuffer *buffer, int index)
{
    bool as_is = GST_VIDEO_INFO_FORMAT(info) == GST_VIDEO_FORMAT_NV12;
    nvt_frame *picture = test_picture(as_is ? NVT_FORMAT_NV12 : NVT_FORMAT_YUV444, info->width, info->height, index);
    const nvt_image *image = nvt_frame_image(picture);
    GstVideoFrame from = {0}, to;
    gst_video_info_set_format(&from.info, as_is ? GST_VIDEO_FORMAT_NV12 : GST_VIDEO_FORMAT_Y444, info->width,
                              info->height);
    from.info.fps_n = info->fps_n;
    from.info.fps_d = info->fps_d;
    from.info.colorimetry = info->colorimetry;
    if (GST_VIDEO_INFO_IS_RGB(info))
        gst_video_colorimetry_from_string(&from.info.colorimetry, "bt709");
    for (int i = 0; i < 3; i++) {
        from.data[i] = image->planes[i];
        from.info.stride[i] = image->strides[i];
    }
    REQUIRE(gst_video_frame_map(&to, info, buffer, GST_MAP_WRITE));
    if (as_is) {
        for (ptrdiff_t plane = 0; plane < 2; plane++)
            for (ptrdiff_t y = 0; y < GST_VIDEO_FRAME_COMP_HEIGHT(&to, plane); y++)
                memcpy((guint8 *)to.data[plane] + y * to.info.stride[plane],
                       image->planes[plane] + y * image->strides[plane], GST_ROUND_UP_2(info->width));
    } else {
        GstVideoConverter *converter = gst_video_converter_new(&from.info, info, NULL);
        gst_video_converter_frame(converter, &from, &to);
        gst_video_converter_free(converter);
    }
    gst_video_frame_unmap(&to);
    nvt_frame_unref(&picture);
    buffer->pts = index * FRAME;
    buffer->duration = FRAME;
}

GstBuffer *rig_buffer(Rig *rig, int index)
{
    GstBuffer *buffer = gst_buffer_new_allocate(NULL, rig->info.size, NULL);
    rig_draw(&rig->info, buffer, index);
    return buffer;
}

void rig_push(Rig *rig, GstBuffer *buffer)
{
    GstFlowReturn flow = gst_harness_push(rig->harness, buffer);
    GError *error = flow == GST_FLOW_OK ? NULL : rig_complaint(rig->bus, GST_MESSAGE_ERROR, 0);
    REQUIRE_MSG(flow == GST_FLOW_OK, "%s: %s", gst_flow_get_name(flow), error ? error->message : "no error was posted");
}

void rig_feed(Rig *rig, int first, int count)
{
    for (int i = first; i < first + count; i++)
        rig_push(rig, rig_buffer(rig, i));
}

void rig_await(Rig *rig, int count)
{
    while ((int)rig->outputs->len < count) {
        Output *output = g_async_queue_timeout_pop(rig->arrivals, PATIENCE_S * G_USEC_PER_SEC);
        REQUIRE_MSG(output, "only %u of %d buffers came", rig->outputs->len, count);
        g_ptr_array_add(rig->outputs, output);
    }
}

void rig_finish(Rig *rig, int count)
{
    gboolean ended = gst_harness_push_event(rig->harness, gst_event_new_eos());
    GError *error = rig_complaint(rig->bus, GST_MESSAGE_ERROR, 0);
    REQUIRE_MSG(ended && !error, "at the end: %s", error ? error->message : "EOS was refused");
    REQUIRE_EQ(rig->outputs->len + g_async_queue_length(rig->arrivals), count);
    rig_await(rig, count);
}

void rig_segment(Rig *rig, int first, int base)
{
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    segment.start = segment.time = segment.position = first * FRAME;
    segment.base = base * FRAME;
    REQUIRE(gst_harness_push_event(rig->harness, gst_event_new_segment(&segment)));
}

void rig_seek(Rig *rig, int first)
{
    REQUIRE(gst_harness_push_event(rig->harness, gst_event_new_flush_start()));
    REQUIRE(gst_harness_push_event(rig->harness, gst_event_new_flush_stop(TRUE)));
    rig_segment(rig, first, 0);
}

Output *rig_output(const Rig *rig, int position)
{
    REQUIRE(position >= 0 && position < (int)rig->outputs->len);
    return rig->outputs->pdata[position];
}

/* It knows only what the caps tell it. */
static AVCodecContext *open_decoder(const GstCaps *caps)
{
    const GstStructure *fields = gst_caps_get_structure(caps, 0);
    const AVCodec *codec = avcodec_find_decoder_by_name(gst_structure_has_name(fields, "video/x-h264")   ? "h264"
                                                        : gst_structure_has_name(fields, "video/x-h265") ? "hevc"
                                                                                                         : "libdav1d");
    AVCodecContext *decoder = avcodec_alloc_context3(codec);
    const GValue *record = gst_structure_get_value(fields, "codec_data");
    if (record) {
        GstBuffer *data = gst_value_get_buffer(record);
        decoder->extradata = av_mallocz(gst_buffer_get_size(data) + AV_INPUT_BUFFER_PADDING_SIZE);
        decoder->extradata_size = gst_buffer_extract(data, 0, decoder->extradata, gst_buffer_get_size(data));
    }
    decoder->err_recognition = AV_EF_EXPLODE;
    REQUIRE_EQ(avcodec_open2(decoder, codec, NULL), 0);
    return decoder;
}

/* Position -1 drains the decoder. */
static void decode(Rig *rig, AVCodecContext *decoder, int position)
{
    AVPacket *packet = av_packet_alloc();
    if (position >= 0) {
        GstBuffer *buffer = rig_output(rig, position)->buffer;
        REQUIRE_EQ(av_new_packet(packet, gst_buffer_get_size(buffer)), 0);
        gst_buffer_extract(buffer, 0, packet->data, packet->size);
        packet->pts = position;
    }
    REQUIRE_EQ(avcodec_send_packet(decoder, packet), 0);
    av_packet_free(&packet);
    AVFrame *picture;
    while (avcodec_receive_frame(decoder, picture = av_frame_alloc()) == 0)
        rig_output(rig, picture->pts)->picture = picture;
    av_frame_free(&picture);
}

void rig_verify(Rig *rig, double min_psnr)
{
    int count = rig->outputs->len;
    for (int i = 0; i < count;) {
        const Output *first = rig_output(rig, i);
        REQUIRE_MSG(first->key, "output %d opens a segment or new caps, and is no key frame", i);
        AVCodecContext *decoder = open_decoder(first->caps);
        for (; i < count && gst_caps_is_equal(rig_output(rig, i)->caps, first->caps) &&
               gst_segment_is_equal(&rig_output(rig, i)->segment, &first->segment);
             i++)
            decode(rig, decoder, i);
        decode(rig, decoder, -1);
        avcodec_free_context(&decoder);
    }
    for (int i = 0; i < count; i++) {
        const Output *output = rig_output(rig, i);
        REQUIRE_MSG(output->picture, "output %d gave no picture", i);
        REQUIRE_EQ(output->picture->width, strtol(rig_field(rig, i, "width"), NULL, 10));
        REQUIRE_EQ(output->picture->height, strtol(rig_field(rig, i, "height"), NULL, 10));
        double psnr = test_psnr(output->picture, output->index);
        REQUIRE_MSG(psnr >= min_psnr, "output %d is %.1f dB from picture %d", i, psnr, output->index);
    }
}

void rig_verify_times(const Rig *rig)
{
    gint64 last = G_MININT64;
    for (int i = 0; i < (int)rig->outputs->len; i++) {
        const Output *output = rig_output(rig, i);
        guint64 distance;
        int sign = gst_segment_to_running_time_full(&output->segment, GST_FORMAT_TIME, output->buffer->dts, &distance);
        gint64 time = sign * (gint64)distance;
        REQUIRE_MSG(sign && time > last && output->buffer->dts <= output->buffer->pts,
                    "output %d decodes at %" G_GINT64_FORMAT ", after %" G_GINT64_FORMAT, i, time, last);
        last = time;
    }
}

const char *rig_keys(const Rig *rig)
{
    g_autoptr(GString) keys = g_string_new("");
    for (int i = 0; i < (int)rig->outputs->len; i++)
        if (rig_output(rig, i)->key)
            g_string_append_printf(keys, "%s%d", keys->len ? " " : "", rig_output(rig, i)->index);
    return g_intern_string(keys->str);
}

static const char *field_text(const GstStructure *fields, const char *name)
{
    const GValue *value = gst_structure_get_value(fields, name);
    g_autofree char *text = !value                        ? NULL
                            : G_VALUE_HOLDS_STRING(value) ? g_value_dup_string(value)
                                                          : gst_value_serialize(value);
    return g_intern_string(text);
}

const char *rig_field(const Rig *rig, int position, const char *name)
{
    return field_text(gst_caps_get_structure(rig_output(rig, position)->caps, 0), name);
}

const char *rig_stat(GstElement *element, const char *name)
{
    g_autoptr(GstStructure) stats = NULL;
    g_object_get(element, "stats", &stats, NULL);
    return field_text(stats, name);
}

GError *rig_complaint(GstBus *bus, GstMessageType type, GstClockTime timeout)
{
    g_autoptr(GstMessage) message = gst_bus_timed_pop_filtered(bus, timeout, type);
    GError *error = NULL;
    if (message)
        (type == GST_MESSAGE_ERROR ? gst_message_parse_error : gst_message_parse_warning)(message, &error, NULL);
    return error;
}
