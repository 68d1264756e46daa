#include "properties.h"

#include "own_properties.h"
#include "session.h"
#include "stock/properties.h"

int gst_nvt_property_number(GstNvtEnc *self, const char *name)
{
    GST_OBJECT_LOCK(self);
    const GValue *value = gst_structure_get_value(self->properties, name);
    int number = value ? (int)gst_nvt_value_number(value) : 0;
    GST_OBJECT_UNLOCK(self);
    return number;
}

GstStructure *gst_nvt_properties_copy(GstNvtEnc *self)
{
    GST_OBJECT_LOCK(self);
    GstStructure *copy = gst_structure_copy(self->properties);
    GST_OBJECT_UNLOCK(self);
    return copy;
}

static GstStructure *describe_stream(GstNvtEnc *self)
{
    nvt_stats stats = gst_nvt_session_stats(self);
    /* clang-format off */
    return gst_structure_new("application/x-nvtranscode-stats",
        "backend", G_TYPE_STRING, stats.backend ? stats.backend : "none",
        "gpu", G_TYPE_INT, stats.gpu,
        "frames", G_TYPE_UINT64, stats.frames,
        "packets", G_TYPE_UINT64, stats.packets,
        "bytes", G_TYPE_UINT64, stats.bytes,
        "lost", G_TYPE_UINT64, stats.lost,
        "queued", G_TYPE_INT, stats.queued,
        "fallbacks", G_TYPE_INT, stats.fallbacks,
        "failovers", G_TYPE_INT, stats.failovers,
        "reason", G_TYPE_STRING, stats.reason,
        "average-qp", G_TYPE_DOUBLE, stats.average_qp,
        "latency-p50-ms", G_TYPE_DOUBLE, stats.latency_p50_ms,
        "latency-p99-ms", G_TYPE_DOUBLE, stats.latency_p99_ms,
        "latency-max-ms", G_TYPE_DOUBLE, stats.latency_max_ms,
        NULL);
    /* clang-format on */
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
    (void)id;
    GstNvtEnc *self = GST_NVT_ENC(object);
    const char *name = gst_nvt_stock_current_name(spec->name);
    GST_OBJECT_LOCK(self);
    if (G_VALUE_HOLDS_STRING(value) && !g_value_get_string(value))
        gst_structure_remove_field(self->properties, name);
    else
        gst_structure_set_value(self->properties, name, value);
    GST_OBJECT_UNLOCK(self);
    g_atomic_int_set(&self->stale, 1);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    (void)id;
    GstNvtEnc *self = GST_NVT_ENC(object);
    if (g_str_equal(spec->name, "stats")) {
        g_value_take_boxed(value, describe_stream(self));
        return;
    }
    int gpu = g_str_equal(spec->name, "cuda-device-id") ? gst_nvt_session_gpu(self) : -1;
    if (gpu >= 0) {
        g_value_set_uint(value, gpu);
        return;
    }
    GST_OBJECT_LOCK(self);
    const GValue *stored = gst_structure_get_value(self->properties, gst_nvt_stock_current_name(spec->name));
    g_value_copy(stored ? stored : g_param_spec_get_default_value(spec), value);
    GST_OBJECT_UNLOCK(self);
}

void gst_nvt_install_properties(GstNvtEncClass *class)
{
    g_autoptr(GPtrArray) specs = g_ptr_array_new();
    gst_nvt_stock_specs(class->codec, specs);
    gst_nvt_own_specs(class->codec, specs);
    g_ptr_array_add(specs, g_param_spec_int("roi-delta-qp", NULL,
                                            "Added to the QP in regions of interest that name no delta-qp themselves",
                                            -51, 51, 0, GST_NVT_PROPERTY_FLAGS));
    g_ptr_array_add(specs, g_param_spec_boxed("stats", NULL, "Where the stream is encoded, and its counts so far",
                                              GST_TYPE_STRUCTURE, G_PARAM_READABLE));

    GObjectClass *object_class = G_OBJECT_CLASS(class);
    object_class->set_property = set_property;
    object_class->get_property = get_property;
    for (guint i = 0; i < specs->len; i++)
        g_object_class_install_property(object_class, i + 1, specs->pdata[i]);
}
