#include "properties.h"

#include "own_properties.h"
#include "session.h"
#include "stock_properties.h"

GType gst_nvt_enum_type(const char *property, const char *nicks)
{
    g_autoptr(GString) name = g_string_new("GstNvt");
    for (const char *c = property; *c; c++)
        if (*c != '-')
            g_string_append_c(name, c == property || c[-1] == '-' ? g_ascii_toupper(*c) : *c);

    G_LOCK_DEFINE_STATIC(types);
    G_LOCK(types);
    GType type = g_type_from_name(name->str);
    if (!type) {
        g_auto(GStrv) words = g_strsplit(nicks, "|", -1);
        GArray *values = g_array_new(TRUE, TRUE, sizeof(GEnumValue));
        for (int i = 0; words[i]; i++) {
            /* A second spelling follows a slash, and serves as the value's name, which pipelines may use too. */
            g_auto(GStrv) spellings = g_strsplit(words[i], "/", 2);
            const char *nick = g_intern_string(spellings[0]);
            GEnumValue value = {i, spellings[1] ? g_intern_string(spellings[1]) : nick, nick};
            g_array_append_val(values, value);
        }
        type = g_enum_register_static(name->str, (void *)g_array_free(values, FALSE)); /* the type keeps them */
    }
    G_UNLOCK(types);
    return type;
}

double gst_nvt_value_number(const GValue *value)
{
    if (G_VALUE_HOLDS_ENUM(value))
        return g_value_get_enum(value);
    if (G_VALUE_HOLDS_BOOLEAN(value))
        return g_value_get_boolean(value);
    GValue number = G_VALUE_INIT;
    g_value_transform(value, g_value_init(&number, G_TYPE_DOUBLE));
    return g_value_get_double(&number);
}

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
