/* Times, events and changes while the stream runs. */
#include "rig.h"

/* Under a limit of one, with a rival waiting in line, a slot that is let go for a moment is lost. */
static gpointer wait_for_a_slot(gpointer rival)
{
    nvt_config *config = test_config("input-size=192x128 backend=nvenc when-full=wait");
    nvt_status status = nvt_encoder_open(rival, config, NULL);
    nvt_config_destroy(&config);
    return GINT_TO_POINTER(status);
}

TEST(the_slot_is_kept_through_caps_seeks_eos_and_restarts)
{
    test_use_simulator("NVSIM_SESSION_LIMIT=1", "NVT_SESSION_LIMIT=1", NULL);
    Rig *rig = rig_new("nvth264enc backend=nvenc bframes=2", RAW, NULL);
    rig_feed(rig, 0, 5);
    nvt_encoder *rival;
    REQUIRE_OK(nvt_encoder_create(NULL, &rival, &err));
    GThread *waiter = g_thread_new("rival", wait_for_a_slot, rival);

    rig_set_caps(rig, "video/x-raw,format=I420,width=256,height=144,framerate=25/1");
    rig_feed(rig, 5, 5);
    rig_segment(rig, 50, 10);
    rig_feed(rig, 50, 5);
    rig_finish(rig, 15);
    rig_verify_times(rig);

    rig_seek(rig, 20);
    rig_feed(rig, 20, 5);
    rig_finish(rig, 20);

    REQUIRE(gst_harness_push_event(rig->harness, gst_event_new_stream_start("second")));
    rig_segment(rig, 30, 5);
    rig_feed(rig, 30, 5);
    rig_finish(rig, 25);
    REQUIRE_TEXT(rig_stat(rig->element, "packets"), "25");

    REQUIRE_EQ(gst_element_set_state(rig->element, GST_STATE_READY), GST_STATE_CHANGE_SUCCESS);
    REQUIRE_EQ(gst_element_set_state(rig->element, GST_STATE_PLAYING), GST_STATE_CHANGE_SUCCESS);
    REQUIRE(gst_harness_push_event(rig->harness, gst_event_new_stream_start("third")));
    rig_set_caps(rig, RAW);
    rig_segment(rig, 40, 0);
    rig_feed(rig, 40, 5);
    rig_finish(rig, 30);
    REQUIRE_TEXT(rig_stat(rig->element, "packets"), "5");

    rig_verify(rig, 28);
    REQUIRE_TEXT(rig_keys(rig), "0 5 50 20 30 40");
    REQUIRE_TEXT(rig_field(rig, 5, "width"), "256");
    rig_free(rig);
    REQUIRE_EQ(GPOINTER_TO_INT(g_thread_join(waiter)), NVT_OK);
    nvt_encoder_close(&rival);
    REQUIRE_EQ(sim_count("machine.sessions"), 0);
}

static void check_flushing_seek(const char *element)
{
    Rig *rig = rig_new(element, RAW, NULL);
    rig_feed(rig, 20, 8);
    rig_seek(rig, 5);
    rig_await(rig, g_async_queue_length(rig->arrivals));
    g_ptr_array_set_size(rig->outputs, 0);
    rig_feed(rig, 5, 6);
    rig_finish(rig, 6);
    rig_verify(rig, 28); /* with a fresh decoder, so the parameter sets came again */
    rig_verify_times(rig);
    REQUIRE_TEXT(rig_keys(rig), "5");
    rig_free(rig);
}

TEST(a_flush_drops_what_is_held)
{
    test_use_simulator(NULL);
    check_flushing_seek("nvth264enc bframes=2 rc-lookahead=4");
    check_flushing_seek("nvth264enc bframes=2 rc-lookahead=4 backend=software bitrate=900");
}

TEST(dts_is_right_with_b_frames)
{
    test_use_simulator(NULL);
    static const char *const elements[] = {"nvth264enc bframes=3", "nvth265enc bframes=2 gop-size=6",
                                           "nvth264enc bframes=3 backend=software bitrate=900"};
    for (size_t i = 0; i < G_N_ELEMENTS(elements); i++) {
        Rig *rig = rig_new(elements[i], RAW, NULL);
        rig_feed(rig, 0, 8);
        rig_feed(rig, 11, 5); /* a gap, as a variable frame rate leaves */
        rig_finish(rig, 13);
        rig_verify(rig, 28);
        rig_verify_times(rig);
        REQUIRE_EQ(rig_output(rig, 0)->buffer->pts, 3600 * GST_SECOND * 1000);
        REQUIRE(rig_output(rig, 0)->buffer->dts < rig_output(rig, 0)->buffer->pts);
        REQUIRE(rig_output(rig, 1)->index > rig_output(rig, 2)->index);
        rig_free(rig);
    }
}

TEST(missing_and_repeated_times_lose_no_frame)
{
    test_use_simulator(NULL);
    static const GstClockTime times[] = {0, FRAME, FRAME, GST_CLOCK_TIME_NONE, 5 * FRAME, 2 * FRAME, 6 * FRAME};
    Rig *rig = rig_new("nvth264enc", RAW, NULL);
    for (int i = 0; i < 7; i++) {
        GstBuffer *buffer = rig_buffer(rig, i);
        buffer->pts = times[i];
        buffer->duration = GST_CLOCK_TIME_NONE;
        rig_push(rig, buffer);
    }
    rig_finish(rig, 7);
    REQUIRE_EQ(rig_output(rig, 5)->index, 2);
    for (int i = 0; i < 7; i++)
        rig_output(rig, i)->index = i;
    rig_verify(rig, 28);
    rig_free(rig);
}

/* Each packet must come once the reported number of further frames is in, with no more input to prod it. */
static int check_latency(const char *element)
{
    Rig *rig = rig_new(element, RAW, NULL);
    rig_feed(rig, 0, 1);
    int frames = gst_harness_query_latency(rig->harness) / FRAME;
    for (int i = 1; i < frames + 8; i++) {
        rig_await(rig, i - frames);
        rig_feed(rig, i, 1);
    }
    rig_finish(rig, frames + 8);
    rig_free(rig);
    return frames;
}

TEST(latency_is_true)
{
    test_use_simulator(NULL);
    REQUIRE_EQ(check_latency("nvth264enc preset=p1 tune=ultra-low-latency"), 0);
    REQUIRE_EQ(check_latency("nvth264enc preset=p1 tune=ultra-low-latency backend=software bitrate=900"), 0);
    int frames = check_latency("nvth264enc bframes=2 rc-lookahead=5");
    REQUIRE_MSG(frames >= 7 && frames <= 10, "%d frames", frames);
    REQUIRE(check_latency("nvth264enc bframes=2 rc-lookahead=5 backend=software bitrate=900") >= 5);
}

static int count_key_unit_events(Rig *rig)
{
    int count = 0;
    for (GstEvent *event; (event = gst_harness_try_pull_event(rig->harness)); gst_event_unref(event))
        count += gst_video_event_is_force_key_unit(event);
    return count;
}

TEST(key_units_are_forced_from_both_sides)
{
    test_use_simulator(NULL);
    Rig *rig = rig_new("nvth264enc gop-size=-1", RAW, NULL);
    rig_feed(rig, 0, 3);
    rig_await(rig, 3);
    GstEvent *at_five = gst_video_event_new_upstream_force_key_unit(5 * FRAME, TRUE, 1);
    REQUIRE(gst_harness_push_upstream_event(rig->harness, at_five));
    rig_feed(rig, 3, 5);
    rig_await(rig, 8);
    GstClockTime now = GST_CLOCK_TIME_NONE;
    REQUIRE(
        gst_harness_push_event(rig->harness, gst_video_event_new_downstream_force_key_unit(now, now, now, FALSE, 2)));
    rig_feed(rig, 8, 3);
    rig_finish(rig, 11);
    REQUIRE_TEXT(rig_keys(rig), "0 5 8");
    REQUIRE_EQ(count_key_unit_events(rig), 2);
    g_ptr_array_remove_range(rig->outputs, 0, 8); /* a viewer who joins there */
    rig_verify(rig, 28);
    rig_free(rig);
}

static size_t bytes_of(const Rig *rig, int first, int count)
{
    size_t bytes = 0;
    for (int i = first; i < first + count; i++)
        bytes += gst_buffer_get_size(rig_output(rig, i)->buffer);
    return bytes;
}

TEST(the_bitrate_changes_with_no_idr)
{
    test_use_simulator(NULL);
    static const char *const elements[] = {"nvth264enc rc-mode=cbr bitrate=1200 gop-size=-1",
                                           "nvth264enc rc-mode=cbr bitrate=1200 gop-size=-1 backend=software",
                                           "nvth264enc bitrate=1200 gop-size=-1 backend=software"};
    for (size_t i = 0; i < G_N_ELEMENTS(elements); i++) {
        Rig *rig = rig_new(elements[i], RAW, NULL);
        rig_feed(rig, 0, 30);
        g_object_set(rig->element, "bitrate", 200, NULL);
        rig_feed(rig, 30, 40);
        rig_finish(rig, 70);
        rig_verify(rig, 20);
        REQUIRE_TEXT(rig_keys(rig), "0");
        REQUIRE_MSG(bytes_of(rig, 55, 15) * 2 < bytes_of(rig, 10, 15), "%s: %zu bytes, then %zu", elements[i],
                    bytes_of(rig, 10, 15), bytes_of(rig, 55, 15));
        rig_free(rig);
    }
}

TEST(where_software_cannot_change_its_bitrate_it_restarts)
{
    static const char *const elements[] = {"nvth264enc max-bitrate=1500", "nvth265enc preset=p1 rc-mode=cbr",
                                           "nvtav1enc preset=p1"};
    for (size_t i = 0; i < G_N_ELEMENTS(elements); i++) {
        g_autofree char *element = g_strconcat(elements[i], " backend=software bitrate=1200", NULL);
        Rig *rig = rig_new(element, RAW, NULL);
        rig_feed(rig, 0, 8);
        g_object_set(rig->element, "bitrate", 600, NULL);
        rig_feed(rig, 8, 2);
        rig_finish(rig, 10);
        rig_verify(rig, 20);
        REQUIRE_MSG(g_str_equal(rig_keys(rig), "0 8"), "%s: key frames %s", element, rig_keys(rig));
        rig_free(rig);
    }
}

TEST(other_properties_change_with_an_idr)
{
    test_use_simulator(NULL);
    Rig *rig = rig_new("nvth264enc", RAW, NULL);
    rig_feed(rig, 0, 3);
    g_object_set(rig->element, "gop-size", 75, "emit-frame-stats", TRUE, NULL); /* nothing to the encoder */
    rig_feed(rig, 3, 2);
    g_object_set(rig->element, "gop-size", 4, "bframes", 2, NULL);
    rig_feed(rig, 5, 6);
    g_object_set(rig->element, "wait-timeout", "soon", NULL);
    rig_feed(rig, 11, 1);
    g_autoptr(GError) warning = rig_complaint(rig->bus, GST_MESSAGE_WARNING, 0);
    REQUIRE(warning && strstr(warning->message, "wait-timeout"));
    rig_finish(rig, 12);
    rig_verify_times(rig);
    REQUIRE_TEXT(rig_keys(rig), "0 5 9");
    g_ptr_array_remove_range(rig->outputs, 0, 5); /* FFmpeg's decoder skips pictures when reordering sets in */
    rig_verify(rig, 28);
    rig_free(rig);
}

TEST(late_frames_are_dropped_under_qos)
{
    test_use_simulator(NULL);
    Rig *rig = rig_new("nvth264enc qos=true", RAW, NULL);
    rig_feed(rig, 0, 2);
    rig_await(rig, 2);
    gst_harness_push_upstream_event(rig->harness, gst_event_new_qos(GST_QOS_TYPE_OVERFLOW, 2, 0, 6 * FRAME));
    gst_harness_push_upstream_event(rig->harness, gst_video_event_new_upstream_force_key_unit(4 * FRAME, FALSE, 1));
    rig_feed(rig, 2, 6);
    g_autoptr(GstMessage) message = gst_bus_pop_filtered(rig->bus, GST_MESSAGE_QOS);
    REQUIRE(message);
    rig_finish(rig, 5); /* without 2, 3 and 5 */
    rig_verify(rig, 28);
    REQUIRE_TEXT(rig_keys(rig), "0 4");
    REQUIRE_EQ(rig_output(rig, 3)->index, 6);
    rig_free(rig);
}

static void note_frame(GstElement *element, const GstStructure *stats, GString *seen)
{
    (void)element;
    guint index = 99, qp = 0;
    gst_structure_get(stats, "frame-idx", G_TYPE_UINT, &index, "frame-avg-qp", G_TYPE_UINT, &qp, NULL);
    g_string_append_printf(seen, "%s %u:%u;", gst_structure_get_name(stats), index, qp);
}

TEST(stats_report_on_the_stream)
{
    test_use_simulator("NVSIM_CARDS=h200,l4", NULL);
    Rig *rig = rig_new("nvth264enc emit-frame-stats=true rc-mode=constqp qp-const=30", RAW, NULL);
    g_autoptr(GString) seen = g_string_new("");
    g_signal_connect(rig->element, "frame-stats", G_CALLBACK(note_frame), seen);
    REQUIRE_TEXT(rig_stat(rig->element, "backend"), "none");
    rig_feed(rig, 0, 2);
    rig_finish(rig, 2);
    REQUIRE_TEXT(seen->str, "application/x-nvenc-stats 0:30;application/x-nvenc-stats 1:30;");
    REQUIRE_TEXT(rig_stat(rig->element, "frames"), "2");
    REQUIRE_TEXT(rig_stat(rig->element, "gpu"), "1");
    REQUIRE_EQ(strtol(rig_stat(rig->element, "bytes"), NULL, 10), bytes_of(rig, 0, 2));
    guint device;
    g_object_get(rig->element, "cuda-device-id", &device, NULL);
    REQUIRE_EQ(device, 1);
    rig_free(rig);
}
