#include "stock/mapping.h"

#include "common/option_set.h"
#include "common/property_values.h"
#include "stock/properties.h"
#include "stock/tuning.h"

enum { KBIT = 1024 };

typedef struct Mapping {
    const GstStructure *properties;
    GstNvtCodecId codec;
    GstNvtOptions *options;
    bool defaults; /* the stock ones hold, as no preset of ours is in use */
} Mapping;

static bool is_set(const Mapping *map, const char *name)
{
    return gst_structure_has_field(map->properties, name);
}

static bool applies(const Mapping *map, const char *name)
{
    return gst_nvt_stock_codecs(name) & map->codec && (map->defaults || is_set(map, name));
}

static double number(const Mapping *map, const char *name)
{
    const GValue *value = gst_structure_get_value(map->properties, name);
    return value ? gst_nvt_value_number(value) : gst_nvt_stock_find(name)->initial;
}

static GstNvtTuning asked_tuning(const Mapping *map)
{
    static const int old_modes[] = {RC_CONSTQP, RC_VBR, RC_CBR, RC_CBR_LD_HQ, RC_CBR_HQ, RC_VBR_HQ};
    GstNvtTuning asked = {number(map, "preset"), number(map, "tune"), number(map, "rc-mode"),
                          number(map, "multi-pass")};
    if (is_set(map, "rate-control") && !is_set(map, "rc-mode"))
        asked.rc_mode = old_modes[(int)number(map, "rate-control")];
    if (!applies(map, "preset"))
        asked.preset = PRESET_P1; /* any that leaves the other three alone */
    return asked;
}

static void map_tuning(const Mapping *map, GstNvtTuning tuning)
{
    static const char *const tunes[] = {"", "high-quality", "low-latency", "ultra-low-latency", "lossless"};
    static const char *const passes[] = {"", "off", "quarter", "full"};
    bool old_preset = applies(map, "preset") && number(map, "preset") < PRESET_P1;
    if (applies(map, "preset"))
        gst_nvt_prefer(map->options, "effort", "%d", tuning.preset - PRESET_P1 + 1);
    if (tuning.tune == TUNE_LOSSLESS)
        gst_nvt_require(map->options, "tune", "lossless"); /* a promise, which must not step down */
    else if (old_preset || applies(map, "tune"))
        gst_nvt_prefer(map->options, "tune", "%s", tunes[tuning.tune]);
    if (old_preset || applies(map, "multi-pass"))
        gst_nvt_prefer(map->options, "multipass", "%s", passes[tuning.multi_pass]);
}

/* Reads NAME-i, NAME-p and NAME-b, or NAME for all three. False if none has a value. */
static bool read_qps(const Mapping *map, const char *name, int qp[3])
{
    int all = (int)number(map, name);
    for (int i = 0; i < 3; i++) {
        g_autofree char *part = g_strdup_printf("%s-%c", name, "ipb"[i]);
        qp[i] = all >= 0 ? all : (int)number(map, part);
    }
    return qp[0] >= 0 || qp[1] >= 0 || qp[2] >= 0;
}

static void map_constant_qp(const Mapping *map)
{
    /* What NVENC's presets hold for a frame type that is given no QP. */
    static const int usual[] = {25, 28, 31};
    int qp[3];
    if (!read_qps(map, "qp-const", qp) && !map->defaults)
        return;
    for (int i = 0; i < 3; i++)
        qp[i] = qp[i] >= 0 ? qp[i] : usual[i];
    gst_nvt_require(map->options, "qp", "%d,%d,%d", qp[0], qp[1], qp[2]);
}

/* A limit needs its I-frame value; each later type follows the one before unless it has its own. */
static void map_qp_limit(const Mapping *map, const char *name, const char *option)
{
    int qp[3];
    if (!read_qps(map, name, qp) || qp[0] < 0)
        return;
    for (int i = 1; i < 3; i++)
        qp[i] = qp[i] >= 0 ? qp[i] : qp[i - 1];
    gst_nvt_prefer(map->options, option, "%d,%d,%d", qp[0], qp[1], qp[2]);
}

/* A 0 is passed on too, so that a rate set later is a change that the running encoder can make. */
static void map_bits(const Mapping *map, const char *name, const char *option, double kbits)
{
    if (applies(map, name))
        gst_nvt_require(map->options, option, "%" G_GINT64_FORMAT, (gint64)MIN(kbits * KBIT, G_MAXINT));
}

/* Each mode ignores the properties of the others, as on the stock elements; the library would refuse them. */
static void map_rate(const Mapping *map, int mode)
{
    double bitrate = number(map, "bitrate"), peak = number(map, "max-bitrate"), quality = number(map, "const-quality");
    /* A software encoder cannot aim at a quality and a bitrate at once, so there the quality must be able to yield. */
    void (*set)(GstNvtOptions *, const char *, const char *, ...) =
        mode == RC_VBR && quality > 0 && bitrate > 0 ? gst_nvt_prefer : gst_nvt_require;
    /* Our own options for the rate pick the mode by themselves. */
    bool ours = is_set(map, "qp") || is_set(map, "quality") || is_set(map, "nvt-bitrate");
    if (is_set(map, "rc-mode") || is_set(map, "rate-control") || (map->defaults && !ours)) {
        const char *variable = quality > 0 && bitrate == 0 ? "quality" : "vbr";
        set(map->options, "rate-control", "%s", mode == RC_CONSTQP ? "qp" : mode == RC_CBR ? "cbr" : variable);
    }
    if (mode == RC_CONSTQP) {
        map_constant_qp(map);
        return;
    }
    map_bits(map, "bitrate", "bitrate", bitrate);
    map_bits(map, "vbv-buffer-size", "buffer-size", number(map, "vbv-buffer-size"));
    map_qp_limit(map, "qp-min", "min-qp");
    map_qp_limit(map, "qp-max", "max-qp");
    if (mode == RC_CBR)
        return;
    /* An application raises the two rates one after the other, and a frame may come in between. */
    map_bits(map, "max-bitrate", "max-bitrate", peak > 0 ? MAX(peak, bitrate) : 0);
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (quality > 0)
        set(map->options, "quality", "%s", g_ascii_formatd(text, sizeof text, "%g", quality));
}

static void map_structure(const Mapping *map, bool low_latency)
{
    int gop = (int)number(map, "gop-size"), lookahead = (int)number(map, "rc-lookahead");
    if (gop < 0)
        gst_nvt_require(map->options, "gop", "infinite");
    else if (applies(map, "gop-size") && (is_set(map, "gop-size") || !is_set(map, "intra-refresh")))
        gst_nvt_require(map->options, "gop", "%d", MAX(gop, 1));
    if (applies(map, "bframes"))
        gst_nvt_prefer(map->options, "bframes", "%d", gop > 1 ? (int)number(map, "bframes") : 0);
    /* Under a low-latency tune the library drops a lookahead that is only preferred. */
    if (applies(map, "rc-lookahead"))
        (lookahead > 0 && low_latency ? gst_nvt_require : gst_nvt_prefer)(map->options, "lookahead", "%d", lookahead);
    if (number(map, "num-slices") > 0)
        gst_nvt_prefer(map->options, "slices", "%d", (int)number(map, "num-slices"));
    if (applies(map, "repeat-sequence-header"))
        gst_nvt_require(map->options, "headers", number(map, "repeat-sequence-header") ? "repeat" : "first");
}

static void map_switches(const Mapping *map)
{
    const GstNvtStockProperty *row;
    for (size_t i = 0; (row = gst_nvt_stock_at(i)); i++)
        if (row->option && applies(map, row->name))
            gst_nvt_prefer(map->options, row->option, number(map, row->name) ? "on" : "off");
    if (number(map, "aq-strength") > 0 && (number(map, "spatial-aq") || !map->defaults))
        gst_nvt_prefer(map->options, "aq-strength", "%d", (int)number(map, "aq-strength"));
}

void gst_nvt_map_stock(const GstNvtEnc *self, const GstStructure *properties, GstNvtOptions *options)
{
    Mapping map = {properties, self->codec->id, options, !gst_structure_has_field(properties, "nvt-preset")};
    gint64 pixels = self->input ? (gint64)self->input->info.width * self->input->info.height : 0;
    GstNvtTuning tuning = gst_nvt_resolve_tuning(asked_tuning(&map), map.codec, pixels);
    if (map.defaults)
        gst_nvt_require(options, "preset", "p4"); /* loads nothing but an effort, which is replaced */
    map_tuning(&map, tuning);
    if (tuning.tune != TUNE_LOSSLESS)
        map_rate(&map, tuning.rc_mode);
    map_structure(&map, tuning.tune == TUNE_LOW_LATENCY || tuning.tune == TUNE_ULTRA_LOW_LATENCY);
    map_switches(&map);
    if (is_set(&map, "cuda-device-id"))
        gst_nvt_require(options, "gpu", "%d", (int)number(&map, "cuda-device-id"));
}
