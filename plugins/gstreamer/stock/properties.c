#include "stock/properties.h"

#include "common/property_values.h"

enum { H26X = GST_NVT_H264 | GST_NVT_H265, ALL = H26X | GST_NVT_AV1, MAX_KBITS = 2000 * 1024 };

/* clang-format off */
#define CHOICE(name, nicks, help) {name, G_TYPE_ENUM, 0, 0, 0, ALL, NULL, help, nicks}
#define COUNT(name, max, codecs, help) {name, G_TYPE_UINT, 0, max, 0, codecs, NULL, help, NULL}
#define SWITCH(name, initial, codecs, option, help) {name, G_TYPE_BOOLEAN, 0, 1, initial, codecs, option, help, NULL}
#define QP(name, codecs, help) {name, G_TYPE_INT, -1, 51, -1, codecs, NULL, help " (-1 = automatic)", NULL}

static const GstNvtStockProperty table[] = {
    CHOICE("preset", "default|hp|hq|low-latency|low-latency-hq|low-latency-hp|lossless|lossless-hp|p1|p2|p3|p4|p5|p6|p7",
           "p1 is fastest and p7 best; each older name stands for one of them with a tune"),
    CHOICE("tune", "default|high-quality|low-latency|ultra-low-latency|lossless", "What p1 to p7 are tuned for"),
    CHOICE("rc-mode", "default|constqp|cbr|vbr|vbr-minqp|cbr-ld-hq|cbr-hq|vbr-hq", "Rate control"),
    CHOICE("rate-control", "cqp|vbr|cbr|cbr-ld-hq|cbr-hq|vbr-hq", "An older form of rc-mode"),
    CHOICE("multi-pass", "default|disabled|two-pass-quarter|two-pass", "A first pass over each frame"),
    COUNT("bitrate", MAX_KBITS, ALL, "Average rate, in units of 1024 bits a second (0 = automatic)"),
    COUNT("max-bitrate", MAX_KBITS, ALL, "Peak rate, in units of 1024 bits a second; not used in CBR (0 = automatic)"),
    COUNT("vbv-buffer-size", G_MAXUINT, ALL, "Size of the decoder's buffer, in units of 1024 bits (0 = automatic)"),
    {"const-quality", G_TYPE_DOUBLE, 0, 51, 0, ALL, NULL, "Quality that VBR aims at, lower is better (0 = automatic)", NULL},
    {"gop-size", G_TYPE_INT, -1, G_MAXINT, 75, ALL, NULL, "Frames between key frames (-1 = infinite)", NULL},
    COUNT("bframes", 31, ALL, "B-frames in a row"),
    COUNT("rc-lookahead", 32, ALL, "Frames that rate control looks ahead"),
    QP("qp-const", H26X, "Constant QP of all frames"),
    QP("qp-const-i", ALL, "Constant QP of I-frames"),
    QP("qp-const-p", ALL, "Constant QP of P-frames"),
    QP("qp-const-b", ALL, "Constant QP of B-frames"),
    QP("qp-min", H26X, "Lowest QP of all frames"),
    QP("qp-min-i", ALL, "Lowest QP of I-frames"),
    QP("qp-min-p", ALL, "Lowest QP of P-frames"),
    QP("qp-min-b", ALL, "Lowest QP of B-frames"),
    QP("qp-max", H26X, "Highest QP of all frames"),
    QP("qp-max-i", ALL, "Highest QP of I-frames"),
    QP("qp-max-p", ALL, "Highest QP of P-frames"),
    QP("qp-max-b", ALL, "Highest QP of B-frames"),
    SWITCH("spatial-aq", 0, ALL, "spatial-aq", "Give flat areas more bits"),
    SWITCH("temporal-aq", 0, ALL, "temporal-aq", "Give still, detailed areas more bits"),
    COUNT("aq-strength", 15, ALL, "Strength of spatial-aq (0 = automatic)"),
    SWITCH("i-adapt", 0, ALL, "scenecut", "Let the lookahead put key frames at scene changes"),
    SWITCH("b-adapt", 0, ALL, "b-adapt", "Let the lookahead choose how many B-frames to use"),
    SWITCH("weighted-pred", 0, ALL, "weighted-prediction", "Weighted prediction, which helps fades"),
    SWITCH("zerolatency", 0, ALL, "zero-latency", "Tell decoders that pictures are never reordered"),
    SWITCH("nonref-p", 0, ALL, "nonref-p", "Allow P-frames that nothing refers to"),
    SWITCH("strict-gop", 0, ALL, "strict-gop", "Keep the bitrate even from one GOP to the next"),
    SWITCH("aud", 1, H26X, "aud", "Start each picture with a delimiter"),
    SWITCH("cabac", 1, GST_NVT_H264, "cabac", "Arithmetic coding"),
    SWITCH("repeat-sequence-header", 0, H26X, NULL, "Send the parameter sets with every key frame"),
    COUNT("num-slices", 32, H26X, "Slices in a picture (0 = automatic)"),
    CHOICE("cc-insert", "insert|insert-and-drop|disabled", "Whether caption meta goes into the stream, and stays on the buffer"),
    COUNT("cuda-device-id", G_MAXINT, ALL, "The GPU in use; setting it is the same as setting gpu"),
    {"extern-cuda-bufferpool", G_TYPE_OBJECT, 0, 0, 0, ALL, NULL, "Accepted and not used: the encoder has its own surfaces", NULL},
    SWITCH("emit-frame-stats", 0, ALL, NULL, "Emit the signal frame-stats for each frame"),
};

static const struct {
    const char *old, *current;
} renamed[] = {
    {"b-frames", "bframes"},   {"zero-reorder-delay", "zerolatency"},
    {"qp-i", "qp-const-i"},    {"qp-p", "qp-const-p"},    {"qp-b", "qp-const-b"},
    {"min-qp-i", "qp-min-i"},  {"min-qp-p", "qp-min-p"},  {"min-qp-b", "qp-min-b"},
    {"max-qp-i", "qp-max-i"},  {"max-qp-p", "qp-max-p"},  {"max-qp-b", "qp-max-b"},
};
/* clang-format on */

const GstNvtStockProperty *gst_nvt_stock_at(size_t index)
{
    return index < G_N_ELEMENTS(table) ? &table[index] : NULL;
}

const GstNvtStockProperty *gst_nvt_stock_find(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        if (g_str_equal(table[i].name, name))
            return &table[i];
    return NULL;
}

unsigned gst_nvt_stock_codecs(const char *name)
{
    const GstNvtStockProperty *row = gst_nvt_stock_find(name);
    return row ? row->codecs : 0;
}

const char *gst_nvt_stock_current_name(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(renamed); i++)
        if (g_str_equal(renamed[i].old, name))
            return renamed[i].current;
    return name;
}

static GParamSpec *make_spec(const GstNvtCodec *codec, const GstNvtStockProperty *row, const char *name,
                             const char *help)
{
    GParamFlags flags = GST_NVT_PROPERTY_FLAGS;
    bool av1_qp = codec->id == GST_NVT_AV1 && g_str_has_prefix(row->name, "qp-");
    switch (row->type) {
    case G_TYPE_ENUM:
        return g_param_spec_enum(name, NULL, help, gst_nvt_enum_type(row->name, row->nicks), 0, flags);
    case G_TYPE_BOOLEAN:
        return g_param_spec_boolean(name, NULL, help, row->initial, flags);
    case G_TYPE_UINT:
        return g_param_spec_uint(name, NULL, help, row->min, row->max, row->initial, flags);
    case G_TYPE_INT:
        return g_param_spec_int(name, NULL, help, row->min, av1_qp ? 255 : row->max, row->initial, flags);
    case G_TYPE_DOUBLE:
        return g_param_spec_double(name, NULL, help, row->min, row->max, row->initial, flags);
    default:
        return g_param_spec_object(name, NULL, help, GST_TYPE_OBJECT, flags);
    }
}

void gst_nvt_stock_specs(const GstNvtCodec *codec, GPtrArray *specs)
{
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        if (table[i].codecs & codec->id)
            g_ptr_array_add(specs, make_spec(codec, &table[i], table[i].name, table[i].help));
    for (size_t i = 0; i < G_N_ELEMENTS(renamed) && codec->id & H26X; i++) {
        g_autofree char *help = g_strconcat("An older name of ", renamed[i].current, NULL);
        g_ptr_array_add(specs, make_spec(codec, gst_nvt_stock_find(renamed[i].current), renamed[i].old, help));
    }
}
