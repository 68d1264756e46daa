/* Strides, the pinned pool and CUDA memory. */
#include "rig.h"

static GstBuffer *laid_out(Rig *rig, size_t size, gsize *offsets, gint *strides)
{
    GstBuffer *buffer = gst_buffer_new_allocate(NULL, size, NULL);
    gst_buffer_add_video_meta_full(buffer, 0, GST_VIDEO_FORMAT_NV12, rig->info.width, rig->info.height, 2, offsets,
                                   strides);
    return buffer;
}

TEST(any_strides_and_offsets_will_do)
{
    test_use_simulator(NULL);
    Rig *rig = rig_new("nvth264enc", RAW, NULL);
    GstBuffer *buffers[] = {
        laid_out(rig, 60000, (gsize[4]){20001, 7}, (gint[4]){301, 197}),                   /* odd, and chroma first */
        laid_out(rig, 192 * 192, (gsize[4]){192 * 127, 192 * 191}, (gint[4]){-192, -192}), /* bottom up */
        laid_out(rig, 256 * 128, (gsize[4]){0, 256 * 128}, (gint[4]){256, 200}),           /* a memory for each plane */
    };
    gst_buffer_append_memory(buffers[2], gst_allocator_alloc(NULL, 200 * 64, NULL));
    for (int i = 0; i < 3; i++) {
        rig_draw(&rig->info, buffers[i], i);
        rig_push(rig, buffers[i]);
    }
    rig_finish(rig, 3);
    rig_verify(rig, 28);
    rig_free(rig);
}

TEST(a_buffer_smaller_than_its_meta_says_is_an_error)
{
    test_use_simulator(NULL);
    Rig *rig = rig_new("nvth264enc", RAW, NULL);
    GstBuffer *buffer = laid_out(rig, rig->info.size - 1, (gsize[4]){0, 192 * 128}, (gint[4]){192, 192});
    REQUIRE_EQ(gst_harness_push(rig->harness, buffer), GST_FLOW_ERROR);
    g_autoptr(GError) error = rig_complaint(rig->bus, GST_MESSAGE_ERROR, 0);
    REQUIRE(error && strstr(error->message, "GstVideoMeta"));
    rig_free(rig);
}

/* As VA-API's does: the planes lie outside the buffer's memory, and the GstMapInfo is left alone. */
static gboolean map_elsewhere(GstVideoMeta *meta, guint plane, GstMapInfo *info, gpointer *data, gint *stride,
                              GstMapFlags flags)
{
    (void)info, (void)flags;
    static guint8 surface[192 * 192];
    *data = surface + meta->offset[plane];
    *stride = meta->stride[plane];
    return TRUE;
}

static gboolean unmap_elsewhere(GstVideoMeta *meta, guint plane, GstMapInfo *info)
{
    (void)meta, (void)plane, (void)info;
    return TRUE;
}

TEST(a_meta_may_map_the_planes_its_own_way)
{
    test_use_simulator(NULL);
    Rig *rig = rig_new("nvth264enc", RAW, NULL);
    GstBuffer *buffer = laid_out(rig, rig->info.size, (gsize[4]){0, 192 * 128}, (gint[4]){192, 192});
    gst_buffer_get_video_meta(buffer)->map = map_elsewhere;
    gst_buffer_get_video_meta(buffer)->unmap = unmap_elsewhere;
    rig_draw(&rig->info, buffer, 0);
    rig_push(rig, buffer);
    rig_finish(rig, 1);
    rig_verify(rig, 28);
    rig_free(rig);
}

static GstBufferPool *proposed_pool(Rig *rig)
{
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(rig->harness->srcpad);
    g_autoptr(GstQuery) query = gst_query_new_allocation(caps, TRUE);
    REQUIRE(gst_pad_peer_query(rig->harness->srcpad, query));
    REQUIRE(gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL));
    GstBufferPool *pool;
    guint size, min;
    gst_query_parse_nth_allocation_pool(query, 0, &pool, &size, &min, NULL);
    GstStructure *config = gst_buffer_pool_get_config(pool);
    gst_buffer_pool_config_set_params(config, caps, size, min, min); /* as few as it says will do */
    REQUIRE(gst_buffer_pool_set_config(pool, config) && gst_buffer_pool_set_active(pool, TRUE));
    return pool;
}

TEST(the_proposed_pool_is_pinned)
{
    test_use_simulator(NULL);
    Rig *rig = rig_new("nvth264enc bframes=2 rc-lookahead=12", RAW, NULL);
    GstBufferPool *pool = proposed_pool(rig);
    for (int i = 0; i < 20; i++) {
        GstBuffer *buffer;
        REQUIRE_EQ(gst_buffer_pool_acquire_buffer(pool, &buffer, NULL), GST_FLOW_OK);
        rig_draw(&rig->info, buffer, i);
        rig_push(rig, buffer);
    }
    rig_finish(rig, 20);
    rig_verify(rig, 28);
    REQUIRE(sim_count("calls.cuMemHostRegister") > 0 && sim_count("calls.cuMemHostRegister") < 20);
    REQUIRE_EQ(sim_count("pageable_to_device_bytes"), 0);
    rig_free(rig); /* the pool outlives the element */
    gst_buffer_pool_set_active(pool, FALSE);
    gst_object_unref(pool);
    REQUIRE_EQ(sim_count("calls.cuMemHostUnregister"), sim_count("calls.cuMemHostRegister"));
}

TEST(memory_that_serves_one_frame_is_not_pinned)
{
    test_use_simulator(NULL);
    Rig *rig = rig_new("nvth264enc", RAW, NULL);
    g_autoptr(GstCaps) caps = gst_caps_from_string(RAW);
    g_autoptr(GstQuery) query = gst_query_new_allocation(caps, FALSE);
    REQUIRE(gst_pad_peer_query(rig->harness->srcpad, query));
    g_autoptr(GstAllocator) allocator = NULL;
    gst_query_parse_nth_allocation_param(query, 0, &allocator, NULL);
    for (int i = 0; i < 3; i++) {
        GstBuffer *buffer = gst_buffer_new_allocate(allocator, rig->info.size, NULL);
        rig_draw(&rig->info, buffer, i);
        rig_push(rig, buffer);
    }
    rig_finish(rig, 3);
    rig_verify(rig, 28);
    REQUIRE_EQ(sim_count("calls.cuMemHostRegister"), 0);
    rig_free(rig);
}

/* Runs cudaupload and then @p encoder on 6 frames. */
static Rig *upload_and_encode(const char *encoder)
{
    rig_need_nvcodec("cudaupload");
    g_autoptr(GstElementFactory) factory = gst_element_factory_find("nvth264enc");
    g_autoptr(GstCaps) cuda = gst_caps_from_string("video/x-raw(memory:CUDAMemory)");
    if (!gst_element_factory_can_sink_any_caps(factory, cuda))
        test_skip("the plugin was built without CUDA memory");
    g_autofree char *chain =
        g_strconcat("cudaupload ! video/x-raw(memory:CUDAMemory) ! ", encoder, " name=encoder", NULL);
    Rig *rig = rig_new(chain, RAW, NULL);
    rig_feed(rig, 0, 6);
    rig_finish(rig, 6);
    rig_verify(rig, 28);
    return rig;
}

static const char *encoder_stat(Rig *rig, const char *name)
{
    g_autoptr(GstElement) encoder = gst_bin_get_by_name(GST_BIN(rig->element), "encoder");
    return rig_stat(encoder, name);
}

TEST(cuda_memory_stays_on_its_gpu)
{
    test_use_simulator("NVSIM_LEVEL=driver", NULL);
    Rig *rig = upload_and_encode("nvth264enc");
    REQUIRE_TEXT(encoder_stat(rig, "backend"), "nvenc");
    REQUIRE_EQ(sim_count("device_to_host_bytes"), 0);
    REQUIRE_EQ(sim_count("peer_bytes"), 0);
    REQUIRE(sim_count("host_to_device_bytes") < 7 * 128 * 512 * 3 / 2); /* cudaupload's own */
    rig_free(rig);
}

TEST(cuda_memory_is_encoded_on_the_cuda_cores)
{
    test_use_simulator("NVSIM_LEVEL=driver", "NVSIM_CARDS=h200", NULL);
    Rig *rig = upload_and_encode("nvth264enc backend=cuda bitrate=900");
    REQUIRE_TEXT(encoder_stat(rig, "backend"), "cuda");
    rig_free(rig);
}

TEST(cuda_memory_reaches_another_gpu_or_software)
{
    test_use_simulator("NVSIM_LEVEL=driver", "NVSIM_CARDS=l4,l4", NULL);
    Rig *rig = upload_and_encode("nvth264enc gpu=1");
    REQUIRE_TEXT(encoder_stat(rig, "gpu"), "1");
    rig_free(rig);
    rig = upload_and_encode("nvth264enc backend=software bitrate=900");
    REQUIRE_TEXT(encoder_stat(rig, "backend"), "software");
    rig_free(rig);
}

TEST(cuda_memory_follows_a_change_of_gpu)
{
    test_use_simulator("NVSIM_LEVEL=driver", "NVSIM_CARDS=l4,l4", NULL);
    Rig *rig = upload_and_encode("nvth264enc");
    g_autoptr(GstElement) encoder = gst_bin_get_by_name(GST_BIN(rig->element), "encoder");
    g_object_set(encoder, "gpu", "1", NULL);
    rig_seek(rig, 6);
    rig_feed(rig, 6, 3);
    rig_finish(rig, 9);
    g_ptr_array_remove_range(rig->outputs, 0, 6); /* verified already */
    rig_verify(rig, 28);
    REQUIRE_TEXT(rig_stat(encoder, "gpu"), "1");
    REQUIRE_TEXT(rig_stat(encoder, "packets"), "9");
    rig_free(rig);
}
