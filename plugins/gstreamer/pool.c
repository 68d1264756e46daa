#include "pool.h"

#include "cuda_memory.h"
#include "session.h"

#include <stdlib.h>
#include <unistd.h>

/* What the library holds with its default queue and no lookahead. Pools grow beyond it as they must. */
enum { USUAL_BUFFERS = 6 };

/* Whole pages, because the driver pins by the page and refuses to pin one twice. */
typedef struct Pages {
    void *start;
    size_t size;
    int offered; /* to the library, for pinning; atomic, as a tee gives one buffer to several encoders */
} Pages;

typedef GstAllocator GstNvtAllocator;
typedef GstAllocatorClass GstNvtAllocatorClass;

G_DEFINE_TYPE(GstNvtAllocator, gst_nvt_allocator, GST_TYPE_ALLOCATOR)

static GQuark pages_quark;

static void free_pages(gpointer data)
{
    Pages *pages = data;
    if (pages->offered)
        nvt_unpin(pages->start);
    free(pages->start);
    g_free(pages);
}

static GstMemory *allocate(GstAllocator *allocator, gsize size, GstAllocationParams *params)
{
    (void)allocator;
    size_t unit = MAX((size_t)getpagesize(), params->align + 1);
    size_t total = GST_ROUND_UP_N(params->prefix + size + params->padding, unit);
    guint8 *start = aligned_alloc(unit, total);
    if (!start)
        return NULL;
    Pages *pages = g_new(Pages, 1);
    *pages = (Pages){start, total, 0};
    memset(start, 0, params->prefix);
    memset(start + params->prefix + size, 0, total - params->prefix - size);
    GstMemory *memory = gst_memory_new_wrapped(params->flags, start, total, params->prefix, size, pages, free_pages);
    gst_mini_object_set_qdata(GST_MINI_OBJECT(memory), pages_quark, pages, NULL);
    return memory;
}

static void gst_nvt_allocator_class_init(GstNvtAllocatorClass *class)
{
    class->alloc = allocate;
    g_atomic_int_set(&pages_quark, g_quark_from_static_string("nvt-pages"));
}

static void gst_nvt_allocator_init(GstNvtAllocator *allocator)
{
    allocator->mem_type = GST_ALLOCATOR_SYSMEM;
}

void gst_nvt_frame_pool_pin(GstBuffer *buffer, nvt_encoder *encoder)
{
    GQuark quark = g_atomic_int_get(&pages_quark);
    Pages *pages = quark ? gst_mini_object_get_qdata(GST_MINI_OBJECT(gst_buffer_peek_memory(buffer, 0)), quark) : NULL;
    nvt_error err;
    /* Pinning costs more than it saves on memory that does not come back. */
    if (pages && buffer->pool && g_atomic_int_compare_and_exchange(&pages->offered, 0, 1) &&
        nvt_encoder_pin(encoder, pages->start, pages->size, &err) != NVT_OK)
        GST_INFO("a buffer stays unpinned, which is only slower: %s", err.message);
}

static GstBufferPool *make_pool(GstNvtEnc *self, GstQuery *query, GstCaps *caps, guint *size)
{
    GstCapsFeatures *features = gst_caps_get_features(caps, 0);
    g_autoptr(GstAllocator) allocator = NULL;
    GstBufferPool *pool = NULL;
    if (gst_caps_features_contains(features, GST_NVT_CUDA_MEMORY)) {
        pool = gst_nvt_cuda_pool(self);
    } else if (gst_caps_features_contains(features, GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY)) {
        pool = gst_video_buffer_pool_new();
        allocator = gst_object_ref_sink(g_object_new(gst_nvt_allocator_get_type(), NULL));
        gst_query_add_allocation_param(query, allocator, NULL);
    }
    if (!pool)
        return NULL;

    GstStructure *config = gst_buffer_pool_get_config(pool);
    gst_buffer_pool_config_set_params(config, caps, *size, 0, 0);
    gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
    if (allocator)
        gst_buffer_pool_config_set_allocator(config, allocator, NULL);
    if (!gst_buffer_pool_set_config(pool, config)) {
        gst_object_unref(pool);
        return NULL;
    }
    g_autoptr(GstStructure) settled = gst_buffer_pool_get_config(pool);
    gst_buffer_pool_config_get_params(settled, NULL, size, NULL, NULL); /* a CUDA pool pads its rows */
    return pool;
}

bool gst_nvt_propose_pool(GstNvtEnc *self, GstQuery *query)
{
    GstCaps *caps;
    GstVideoInfo info;
    gst_query_parse_allocation(query, &caps, NULL);
    if (!caps || !gst_video_info_from_caps(&info, caps))
        return false;

    guint size = info.size;
    g_autoptr(GstBufferPool) pool = make_pool(self, query, caps, &size);
    gst_query_add_allocation_pool(query, pool, size, MAX(gst_nvt_session_stats(self).max_held + 1, USUAL_BUFFERS), 0);
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
    return true;
}
