/* The elements inside encodebin, and in front of webrtcbin. */
#include "rig.h"

#include <gst/pbutils/encoding-profile.h>
#include <math.h>

#define SOURCE "videotestsrc pattern=smpte75 horizontal-speed=6 "
#define PATIENCE (120 * GST_SECOND)

static void need_elements(const char *names)
{
    rig_init();
    g_auto(GStrv) list = g_strsplit(names, " ", 0);
    for (char **name = list; *name; name++) {
        g_autoptr(GstElementFactory) factory = gst_element_factory_find(*name);
        if (!factory)
            test_skip(g_intern_string(g_strconcat("GStreamer has no ", *name, NULL)));
    }
}

static GstElement *launch(const char *description)
{
    GError *error = NULL;
    GstElement *pipeline = gst_parse_launch(description, &error);
    REQUIRE_MSG(!error, "%s", error->message);
    return gst_object_ref_sink(pipeline);
}

static void require_no_error(GstElement *pipeline)
{
    GError *error = rig_complaint(GST_ELEMENT_BUS(pipeline), GST_MESSAGE_ERROR, 0);
    REQUIRE_MSG(!error, "%s", error->message);
}

/* The next decoded picture of the appsink "out", or NULL at the end. */
static GstSample *pull(GstElement *pipeline)
{
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "out");
    GstSample *sample = NULL;
    gboolean ended = FALSE;
    for (int tenths = 0; !sample && !ended; tenths++) {
        REQUIRE_MSG(tenths < 1200, "no picture came");
        g_signal_emit_by_name(sink, "try-pull-sample", GST_SECOND / 10, &sample);
        g_object_get(sink, "eos", &ended, NULL);
        require_no_error(pipeline);
    }
    return sample;
}

/* Pictures of the source, in I420. */
static GPtrArray *pull_all(const char *description)
{
    g_autoptr(GstElement) pipeline = launch(description);
    GPtrArray *samples = g_ptr_array_new_with_free_func((GDestroyNotify)gst_sample_unref);
    REQUIRE(gst_element_set_state(pipeline, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE);
    for (GstSample *sample; (sample = pull(pipeline));)
        g_ptr_array_add(samples, sample);
    gst_element_set_state(pipeline, GST_STATE_NULL);
    return samples;
}

/* The mean difference of two pictures' luma. */
static double distance(GstSample *one, GstSample *other)
{
    GstVideoFrame frames[2];
    for (int i = 0; i < 2; i++) {
        GstVideoInfo info;
        REQUIRE(gst_video_info_from_caps(&info, gst_sample_get_caps(i ? other : one)));
        REQUIRE(gst_video_frame_map(&frames[i], &info, gst_sample_get_buffer(i ? other : one), GST_MAP_READ));
    }
    double sum = 0;
    for (ptrdiff_t y = 0; y < 128; y++)
        for (int x = 0; x < 192; x++)
            sum += abs(((guint8 *)frames[0].data[0])[y * frames[0].info.stride[0] + x] -
                       ((guint8 *)frames[1].data[0])[y * frames[1].info.stride[0] + x]);
    gst_video_frame_unmap(&frames[0]);
    gst_video_frame_unmap(&frames[1]);
    return sum / (192 * 128);
}

#define PICTURES "! video/x-raw,format=I420,width=192,height=128,framerate=30/1 "
#define OUT "! appsink name=out sync=false"

static void remember_encoder(GstBin *bin, GstBin *parent, GstElement *element, gpointer found)
{
    (void)bin, (void)parent;
    if (g_str_has_prefix(GST_OBJECT_NAME(gst_element_get_factory(element) ?: (gpointer)element), "nvt"))
        gst_object_replace(found, GST_OBJECT(element));
}

static void encode_with_encodebin(const char *caps, const char *factory)
{
    g_autoptr(GstCaps) container = gst_caps_from_string("video/quicktime,variant=iso");
    g_autoptr(GstCaps) format = gst_caps_from_string(caps);
    GstEncodingContainerProfile *profile = gst_encoding_container_profile_new("test", NULL, container, NULL);
    GstEncodingProfile *video = (GstEncodingProfile *)gst_encoding_video_profile_new(format, NULL, NULL, 1);
    gst_encoding_profile_set_preset_name(video, factory);
    rig_allow_leaks(true); /* GStreamer 1.22 frees neither these nor all of encodebin */
    gst_encoding_profile_set_element_properties(video,
                                                gst_structure_from_string("element-properties,gop-size=5", NULL));
    rig_allow_leaks(false);
    gst_encoding_container_profile_add_profile(profile, video);

    g_autoptr(GstElement) pipeline =
        launch(SOURCE "num-buffers=12 " PICTURES "! identity name=raw encodebin name=bin ! filesink location=out.mp4");
    g_autoptr(GstElement) raw = gst_bin_get_by_name(GST_BIN(pipeline), "raw");
    g_autoptr(GstElement) bin = gst_bin_get_by_name(GST_BIN(pipeline), "bin");
    g_autoptr(GstElement) encoder = NULL;
    g_signal_connect(pipeline, "deep-element-added", G_CALLBACK(remember_encoder), &encoder);
    g_object_set(bin, "profile", profile, NULL);
    g_object_unref(profile);
    REQUIRE_MSG(encoder && gst_element_link(raw, bin), "encodebin did not take %s", factory);
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_autoptr(GstMessage) end =
        gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), PATIENCE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    REQUIRE(end && GST_MESSAGE_TYPE(end) == GST_MESSAGE_EOS);
    REQUIRE_TEXT(rig_stat(encoder, "backend"), "nvenc");
    gst_element_set_state(pipeline, GST_STATE_NULL);
    rig_allow_leaks(true);
    gst_clear_message(&end);
    gst_clear_object(&bin);
    gst_clear_object(&pipeline);
    rig_allow_leaks(false);
}

TEST(encodebin_takes_the_elements_once_they_have_a_rank)
{
    static const char *const cases[][3] = {{"video/x-h264,profile=main", "nvth264enc", "h264parse ! avdec_h264"},
                                           {"video/x-h265", "nvth265enc", "h265parse ! avdec_h265"}};
    test_use_simulator("GST_PLUGIN_FEATURE_RANK=nvth264enc:primary,nvth265enc:primary", NULL);
    need_elements("encodebin mp4mux qtdemux avdec_h264 appsink");
    g_autoptr(GPtrArray) originals = pull_all(SOURCE "num-buffers=12 " PICTURES OUT);
    for (int i = 0; i < 2; i++) {
        encode_with_encodebin(cases[i][0], cases[i][1]);
        g_autofree char *player = g_strconcat("filesrc location=out.mp4 ! qtdemux ! ", cases[i][2], OUT, NULL);
        g_autoptr(GPtrArray) decoded = pull_all(player);
        REQUIRE_EQ(decoded->len, 12);
        for (guint n = 0; n < decoded->len; n++)
            REQUIRE(distance(decoded->pdata[n], originals->pdata[n]) < 3);
    }
}

/* A peer that has the loopback address only, and looks for no router. */
static GstElement *peer(GstElement *pipeline, const char *name)
{
    GstElement *webrtc = gst_bin_get_by_name(GST_BIN(pipeline), name);
    g_autoptr(GObject) ice = NULL;
    g_autoptr(GObject) agent = NULL;
    gboolean added = FALSE;
    g_object_get(webrtc, "ice-agent", &ice, NULL);
    g_object_get(ice, "agent", &agent, NULL);
    g_object_set(agent, "upnp", FALSE, "ice-tcp", FALSE, NULL);
    g_signal_emit_by_name(ice, "add-local-ip-address", "127.0.0.1", &added);
    REQUIRE(added);
    return webrtc;
}

static void pass_candidate(GstElement *from, guint line, char *candidate, gpointer to)
{
    (void)from;
    g_signal_emit_by_name(to, "add-ice-candidate", line, candidate);
}

static void set_description(GstElement *webrtc, const char *signal, gconstpointer description)
{
    g_autoptr(GstPromise) promise = gst_promise_new();
    g_signal_emit_by_name(webrtc, signal, description, promise);
    REQUIRE_EQ(gst_promise_wait(promise), GST_PROMISE_RESULT_REPLIED);
}

/* @p kind is "offer" or "answer". */
static void exchange(GstElement *from, GstElement *to, const char *kind)
{
    g_autofree char *signal = g_strconcat("create-", kind, NULL);
    g_autoptr(GstPromise) promise = gst_promise_new();

    g_signal_emit_by_name(from, signal, NULL, promise);
    REQUIRE_EQ(gst_promise_wait(promise), GST_PROMISE_RESULT_REPLIED);
    const GValue *value = gst_structure_get_value(gst_promise_get_reply(promise), kind);
    REQUIRE(value);
    gconstpointer description = g_value_get_boxed(value);
    set_description(to, "set-remote-description", description);
    set_description(from, "set-local-description", description);
}

static void link_receiver(GstElement *webrtc, GstPad *pad, gpointer depayloader)
{
    (void)webrtc;
    gst_pad_link(pad, GST_ELEMENT(depayloader)->sinkpads->data);
}

/* As a browser does when it has no picture to start from. It travels to the sender as RTCP. */
static GstPadProbeReturn ask_for_key_frame(GstPad *pad, GstPadProbeInfo *info, gpointer packets)
{
    (void)info;
    if (++*(int *)packets % 30 == 0)
        gst_pad_push_event(pad, gst_video_event_new_upstream_force_key_unit(GST_CLOCK_TIME_NONE, TRUE, 0));
    return GST_PAD_PROBE_OK;
}

static void signal_ready(GstElement *webrtc, gpointer queue)
{
    g_async_queue_push(queue, webrtc);
}

/* The stream has one key frame, which is gone before the peers connect. So no picture comes unless the receiver's
 * request for another reaches the element. */
TEST(webrtcbin_sends_the_stream_and_gets_a_key_frame_on_request)
{
    test_use_simulator(NULL);
    need_elements("webrtcbin nicesrc dtlsenc srtpenc rtph264pay avdec_h264 appsink");
    if (!gst_registry_check_feature_version(gst_registry_get(), "webrtcbin", 1, 22, 0))
        test_skip("before GStreamer 1.22, webrtcbin cannot be kept to the loopback address");
    g_autoptr(GPtrArray) originals = pull_all(SOURCE "num-buffers=32 " PICTURES OUT); /* after which it repeats */
    g_autoptr(GstElement) pipeline = launch(
        SOURCE "is-live=true " PICTURES "! nvth264enc name=encoder nvt-preset=low-latency bitrate=800 gop-size=-1 ! "
               "rtph264pay config-interval=-1 ! application/x-rtp,media=video,encoding-name=H264,payload=96,"
               "profile-level-id=(string)42e01f ! valve name=valve drop=true drop-mode=forward-sticky-events ! "
               "webrtcbin name=sender "
               "webrtcbin name=receiver latency=50 "
               "rtph264depay name=depay wait-for-keyframe=true ! avdec_h264 " OUT " async=false");
    g_autoptr(GstElement) sender = peer(pipeline, "sender");
    g_autoptr(GstElement) receiver = peer(pipeline, "receiver");
    g_autoptr(GstElement) encoder = gst_bin_get_by_name(GST_BIN(pipeline), "encoder");
    g_autoptr(GstElement) valve = gst_bin_get_by_name(GST_BIN(pipeline), "valve");
    g_autoptr(GstElement) depayloader = gst_bin_get_by_name(GST_BIN(pipeline), "depay");
    g_autoptr(GAsyncQueue) ready = g_async_queue_new();
    g_signal_connect(sender, "on-negotiation-needed", G_CALLBACK(signal_ready), ready);
    g_signal_connect(sender, "on-ice-candidate", G_CALLBACK(pass_candidate), receiver);
    g_signal_connect(receiver, "on-ice-candidate", G_CALLBACK(pass_candidate), sender);
    g_signal_connect(receiver, "pad-added", G_CALLBACK(link_receiver), depayloader);
    int packets = 0;
    gst_pad_add_probe(depayloader->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, ask_for_key_frame, &packets, NULL);
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    bool asked = g_async_queue_timeout_pop(ready, PATIENCE / GST_USECOND);
    require_no_error(pipeline);
    REQUIRE(asked);
    exchange(sender, receiver, "offer");
    exchange(receiver, sender, "answer");
    for (int tenths = 0; strtol(rig_stat(encoder, "packets"), NULL, 10) < 10; tenths++) {
        REQUIRE(tenths < 1200);
        g_usleep(G_USEC_PER_SEC / 10);
    }
    g_object_set(valve, "drop", FALSE, NULL);
    for (int i = 0; i < 10; i++) {
        g_autoptr(GstSample) sample = pull(pipeline);
        REQUIRE(sample);
        double nearest = INFINITY;
        for (guint n = 0; n < originals->len; n++)
            nearest = MIN(nearest, distance(sample, originals->pdata[n]));
        REQUIRE_MSG(nearest < 3, "picture %d is %.1f levels from any of the source's", i, nearest);
    }
    REQUIRE_TEXT(rig_stat(encoder, "backend"), "nvenc");
    gst_element_set_state(pipeline, GST_STATE_NULL);
}
