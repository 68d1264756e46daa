/* A machine that is full, has no GPU, or loses one. */
#include "rig.h"

#define ONE_SLOT "NVSIM_SESSION_LIMIT=1", "NVT_SESSION_LIMIT=1"

TEST(no_session_is_opened_before_the_first_frame)
{
    test_use_simulator(NULL);
    rig_init();
    static const char *const names[] = {"nvth264enc", "nvth265enc", "nvtav1enc"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        Rig *rig = rig_new(names[i], RAW, NULL);
        REQUIRE_EQ(gst_plugin_feature_get_rank(GST_PLUGIN_FEATURE(gst_element_get_factory(rig->element))),
                   GST_RANK_NONE);
        rig_free(rig);
    }
    REQUIRE_EQ(sim_count("calls"), 0);
}

TEST(a_fallback_is_announced_once)
{
    test_use_simulator("NVSIM_CARDS=h200:cc=75", NULL);
    Rig *rig = rig_new("nvth264enc", RAW, NULL);
    rig_feed(rig, 0, 2);
    g_autoptr(GError) warning = rig_complaint(rig->bus, GST_MESSAGE_WARNING, 0);
    REQUIRE(warning && strstr(warning->message, "software") && strstr(warning->message, "H200"));
    rig_set_caps(rig, RAW ",pixel-aspect-ratio=2/1");
    rig_feed(rig, 2, 2);
    REQUIRE(!rig_complaint(rig->bus, GST_MESSAGE_WARNING, 0));
    rig_finish(rig, 4);
    rig_verify(rig, 28);
    REQUIRE_TEXT(rig_stat(rig->element, "backend"), "software");
    rig_free(rig);
}

static void check_failover(const char *backend)
{
    Rig *rig = rig_new("nvth264enc bitrate=900", RAW, "video/x-h264,stream-format=avc");
    rig_feed(rig, 0, 4);
    rig_await(rig, 4);
    sim_inject("nvEncEncodePicture:1:lost");
    rig_feed(rig, 4, 12);
    g_autoptr(GError) warning = rig_complaint(rig->bus, GST_MESSAGE_WARNING, 120 * GST_SECOND);
    REQUIRE(warning && strstr(warning->message, "Failed over"));
    rig_finish(rig, 16 - (int)strtol(rig_stat(rig->element, "lost"), NULL, 10));
    rig_verify(rig, 28);
    rig_verify_times(rig);
    REQUIRE_EQ(rig_output(rig, rig->outputs->len - 1)->index, 15);
    REQUIRE_TEXT(rig_stat(rig->element, "failovers"), "1");
    REQUIRE_TEXT(rig_stat(rig->element, "backend"), backend);
    rig_free(rig);
}

TEST(a_lost_gpu_fails_over_to_another)
{
    test_use_simulator("NVSIM_CARDS=l4,l4", NULL);
    check_failover("nvenc");
}

TEST(the_last_gpu_fails_over_to_software)
{
    test_use_simulator(NULL);
    check_failover("software");
}

static void require_busy(Rig *rig)
{
    REQUIRE_EQ(gst_harness_push(rig->harness, rig_buffer(rig, 0)), GST_FLOW_ERROR);
    g_autoptr(GError) error = rig_complaint(rig->bus, GST_MESSAGE_ERROR, 0);
    REQUIRE(g_error_matches(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_BUSY));
    REQUIRE_MSG(strstr(error->message, "session limit"), "%s", error->message);
}

TEST(the_cuda_cores_stand_in_through_new_caps)
{
    test_use_simulator(ONE_SLOT, NULL);
    nvt_encoder *holder = test_encoder("input-size=192x128 backend=nvenc");
    Rig *rig = rig_new("nvth264enc when-full=cuda bitrate=900", RAW, NULL);
    rig_feed(rig, 0, 2);
    rig_set_caps(rig, RAW ",pixel-aspect-ratio=2/1");
    rig_feed(rig, 2, 2);
    REQUIRE(!rig_complaint(rig->bus, GST_MESSAGE_WARNING, 0));
    rig_finish(rig, 4);
    rig_verify(rig, 28);
    REQUIRE_TEXT(rig_stat(rig->element, "backend"), "cuda");
    rig_free(rig);
    nvt_encoder_close(&holder);
}

TEST(a_full_machine_is_a_busy_error)
{
    test_use_simulator(ONE_SLOT, NULL);
    nvt_encoder *holder = test_encoder("input-size=192x128 backend=nvenc");
    Rig *timed = rig_new("nvth264enc when-full=wait wait-timeout=20ms", RAW, NULL);
    require_busy(timed);
    rig_free(timed);

    Rig *soft = rig_new("nvth264enc when-full=software", RAW, NULL);
    rig_feed(soft, 0, 1);
    g_autoptr(GError) warning = rig_complaint(soft->bus, GST_MESSAGE_WARNING, 0);
    REQUIRE(warning);
    REQUIRE_TEXT(rig_stat(soft->element, "backend"), "software");
    rig_free(soft);

    Rig *rig = rig_new("nvth264enc", RAW, NULL);
    require_busy(rig);
    nvt_encoder_close(&holder);
    rig_seek(rig, 0); /* a flush is a fresh try */
    rig_feed(rig, 0, 2);
    rig_finish(rig, 2);
    REQUIRE_TEXT(rig_stat(rig->element, "backend"), "nvenc");
    rig_free(rig);
}

TEST(the_cuda_cores_take_the_stock_properties_and_stand_in)
{
    test_use_simulator(ONE_SLOT, NULL);
    nvt_encoder *holder = test_encoder("input-size=192x128 backend=nvenc");
    static const char *const chains[] = {
        "nvth264enc when-full=cuda", "nvth264enc backend=cuda bframes=2 gop-size=3 preset=p2",
        "nvth264enc backend=cuda preset=low-latency-hq rc-mode=cbr bitrate=900 zerolatency=true"};
    for (size_t i = 0; i < G_N_ELEMENTS(chains); i++) {
        Rig *rig = rig_new(chains[i], RAW, "video/x-h264,stream-format=avc");
        rig_feed(rig, 0, 4);
        rig_finish(rig, 4);
        rig_verify(rig, 26);
        rig_verify_times(rig);
        REQUIRE_TEXT(rig_stat(rig->element, "backend"), "cuda");
        rig_free(rig);
    }
    nvt_encoder_close(&holder);
}

typedef struct Push {
    Rig *rig;
    GstBuffer *buffer;
    GThread *thread;
} Push;

static gpointer run_push(gpointer data)
{
    Push *push = data;
    return GINT_TO_POINTER(gst_pad_push(push->rig->harness->srcpad, push->buffer));
}

/* Returns once the element has the frame, and has had a moment to start waiting. */
static void start_push(Push *push, Rig *rig)
{
    *push = (Push){rig, rig_buffer(rig, 0), NULL};
    push->thread = g_thread_new("push", run_push, push);
    GstVideoCodecFrame *frame;
    while (!(frame = gst_video_encoder_get_oldest_frame(GST_VIDEO_ENCODER(rig->element))))
        g_usleep(1000);
    gst_video_codec_frame_unref(frame);
    g_usleep(20000);
}

TEST(a_wait_ends_with_a_flush_a_stop_or_a_free_slot)
{
    test_use_simulator(ONE_SLOT, NULL);
    nvt_encoder *holder = test_encoder("input-size=192x128 backend=nvenc");
    Push push;
    Rig *rig = rig_new("nvth264enc when-full=wait", RAW, NULL);
    start_push(&push, rig);
    REQUIRE_EQ(gst_element_set_state(rig->element, GST_STATE_NULL), GST_STATE_CHANGE_SUCCESS);
    REQUIRE_EQ(GPOINTER_TO_INT(g_thread_join(push.thread)), GST_FLOW_FLUSHING);
    REQUIRE(!rig_complaint(rig->bus, GST_MESSAGE_ERROR, 0));
    rig_free(rig);

    rig = rig_new("nvth264enc when-full=wait", RAW, NULL);
    start_push(&push, rig);
    rig_seek(rig, 0);
    REQUIRE_EQ(GPOINTER_TO_INT(g_thread_join(push.thread)), GST_FLOW_FLUSHING);

    start_push(&push, rig);
    nvt_encoder_close(&holder);
    REQUIRE_EQ(GPOINTER_TO_INT(g_thread_join(push.thread)), GST_FLOW_OK);
    rig_finish(rig, 1);
    rig_verify(rig, 28);
    REQUIRE_TEXT(rig_stat(rig->element, "backend"), "nvenc");
    rig_free(rig);
}

/* The source pad stops first, so this runs when the change of state has begun and the sink pad still takes data. */
static gboolean seek_while_stopping(GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active)
{
    (void)parent, (void)mode, (void)active;
    Push *push = pad->activatemodedata;
    gst_harness_push_event(push->rig->harness, gst_event_new_flush_start());
    gst_harness_push_event(push->rig->harness, gst_event_new_flush_stop(TRUE));
    rig_segment(push->rig, 0, 0);
    start_push(push, push->rig);
    return TRUE;
}

TEST(a_seek_does_not_undo_a_stop)
{
    test_use_simulator(ONE_SLOT, NULL);
    nvt_encoder *holder = test_encoder("input-size=192x128 backend=nvenc");
    Push push = {.rig = rig_new("nvth264enc when-full=wait wait-timeout=20s", RAW, NULL)};
    gst_pad_set_activatemode_function_full(GST_VIDEO_ENCODER_SRC_PAD(push.rig->element), seek_while_stopping, &push,
                                           NULL);
    REQUIRE_EQ(gst_element_set_state(push.rig->element, GST_STATE_NULL), GST_STATE_CHANGE_SUCCESS);
    REQUIRE_EQ(GPOINTER_TO_INT(g_thread_join(push.thread)), GST_FLOW_FLUSHING);
    rig_free(push.rig);
    nvt_encoder_close(&holder);
}
