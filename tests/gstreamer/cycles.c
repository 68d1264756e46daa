/* State changes, seeks and new settings at random moments. */
#include "rig.h"

#include <stdlib.h>
#include <unistd.h>

#define PIPELINE                                                                                          \
    "videotestsrc ! video/x-raw,format=NV12,width=160,height=64 ! queue max-size-buffers=2 ! nvth264enc " \
    "name=encoder bframes=2 when-full=wait backend=%s ! fakesink name=sink sync=false"

/* The tracer hands over the objects that it lists, though it has no reference to them, so none may be in use: a task's
 * thread drops its own only after the task has been joined. */
static int leaked_objects(void)
{
    gst_task_cleanup_all();
    GList *tracers = gst_tracing_get_active_tracers();
    if (!tracers)
        test_skip("GStreamer's leak tracer is not installed");
    g_autoptr(GstStructure) live = NULL;
    g_signal_emit_by_name(tracers->data, "get-live-objects", &live);
    g_list_free_full(tracers, gst_object_unref);
    return gst_value_list_get_size(gst_structure_get_value(live, "live-objects-list"));
}

static void disturb(GstElement *pipeline, GstElement *encoder, uint64_t *seed)
{
    static const GstState states[] = {GST_STATE_NULL, GST_STATE_READY, GST_STATE_PAUSED};
    uint32_t action = test_random(seed) % 8;
    if (action < 3)
        REQUIRE(gst_element_set_state(pipeline, states[action]) != GST_STATE_CHANGE_FAILURE);
    else if (action < 6)
        gst_element_seek_simple(pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, test_random(seed) % 100 * FRAME);
    else
        g_object_set(encoder, action == 6 ? "bitrate" : "gop-size", 50 + test_random(seed) % 50, NULL);
}

/* After all of it, a stretch of 10 frames must still come out whole. */
static void require_health(GstElement *pipeline, GstElement *encoder)
{
    gst_element_set_state(pipeline, GST_STATE_READY);
    gst_element_set_state(pipeline, GST_STATE_PAUSED);
    REQUIRE_EQ(gst_element_get_state(pipeline, NULL, NULL, GST_CLOCK_TIME_NONE), GST_STATE_CHANGE_SUCCESS);
    REQUIRE(gst_element_seek(pipeline, 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SEEK_TYPE_SET, 0, GST_SEEK_TYPE_SET,
                             GST_SECOND / 3));
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_autoptr(GstMessage) end =
        gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    REQUIRE_EQ(GST_MESSAGE_TYPE(end), GST_MESSAGE_EOS);
    REQUIRE(strtol(rig_stat(encoder, "packets"), NULL, 10) >= 10);
    REQUIRE_TEXT(rig_stat(encoder, "queued"), "0");
}

static void run_cycles(const char *backend, int cycles)
{
    g_autofree char *description = g_strdup_printf(PIPELINE, backend);
    g_autoptr(GstElement) pipeline = gst_object_ref_sink(gst_parse_launch(description, NULL));
    g_autoptr(GstElement) encoder = gst_bin_get_by_name(GST_BIN(pipeline), "encoder");
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
    uint64_t seed = 5;
    for (int i = 0; i < cycles; i++) {
        alarm(120); /* a hang ends the case */
        REQUIRE(gst_element_set_state(pipeline, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE);
        /* Half of the moments fall while the encoder opens, and half once a packet has reached the sink. The sink is
         * asked, since a pipeline can miss the end of a change of state that a seek fell into. */
        if (test_random(&seed) % 2)
            gst_element_get_state(sink, NULL, NULL, GST_CLOCK_TIME_NONE);
        g_usleep(test_random(&seed) % 3000);
        GError *error = rig_complaint(GST_ELEMENT_BUS(pipeline), GST_MESSAGE_ERROR, 0);
        REQUIRE_MSG(!error, "cycle %d: %s", i, error->message);
        disturb(pipeline, encoder, &seed);
    }
    require_health(pipeline, encoder);
    gst_element_set_state(pipeline, GST_STATE_NULL);
    alarm(0);
}

static void check_cycles(const char *backend)
{
    setenv("GST_TRACERS", "leaks", 1);
    rig_init();
    run_cycles(backend, test_rounds(60, 500));
    REQUIRE_EQ(leaked_objects(), 0);
}

TEST(cycles_on_nvenc_neither_hang_nor_leak)
{
    test_use_simulator("NVSIM_SESSION_LIMIT=1", "NVT_SESSION_LIMIT=1", NULL);
    check_cycles("nvenc");
    REQUIRE_EQ(sim_count("machine.sessions"), 0);
}

TEST(cycles_in_software_neither_hang_nor_leak)
{
    check_cycles("software");
}
