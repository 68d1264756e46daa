#include "own_properties.h"

#include "options.h"
#include "properties.h"
#include "stock/properties.h"

#include <string.h>

static bool is_offered(const nvt_option *option)
{
    /* Caps settle the first five; a leaky queue does the work of drop-oldest; no meta marks long-term references. */
    static const char *const withheld[] = {"codec",     "profile",     "level",      "tier",
                                           "bitstream", "drop-oldest", "ltr-frames", NULL};
    if (g_str_equal(option->name, "preset"))
        return true;
    return option->flags & NVT_OPTION_ENCODER && !(option->flags & NVT_OPTION_STREAM) &&
           !g_strv_contains(withheld, option->name);
}

static char *property_name(const nvt_option *option)
{
    return g_strconcat(gst_nvt_stock_codecs(option->name) ? "nvt-" : "", option->name, NULL);
}

static GParamSpec *choice_spec(const char *name, const nvt_option *option)
{
    GType type = gst_nvt_enum_type(name, option->values);
    g_autoptr(GEnumClass) values = g_type_class_ref(type);
    return g_param_spec_enum(name, NULL, option->help, type, g_enum_get_value_by_nick(values, option->initial)->value,
                             GST_NVT_PROPERTY_FLAGS);
}

static bool takes_fractions(const nvt_option *option, int min)
{
    g_autofree char *fraction = g_strdup_printf("%d.5", min);
    nvt_config *config = nvt_config_create();
    bool taken = config && nvt_config_set(config, option->name, fraction, NULL) == NVT_OK;
    nvt_config_destroy(&config);
    return taken;
}

/* Where the default is "auto", numbers below the range stand for it. */
static GParamSpec *range_spec(const char *name, const nvt_option *option)
{
    int min = (int)g_ascii_strtoll(option->values, NULL, 10);
    int max = (int)g_ascii_strtoll(strstr(option->values, "..") + 2, NULL, 10);
    bool automatic = g_str_equal(option->initial, "auto");
    int initial = automatic ? -1 : (int)g_ascii_strtoll(option->initial, NULL, 10);
    g_autofree char *help = g_strconcat(option->help, automatic ? " (-1 = auto)" : "", NULL);
    if (takes_fractions(option, min))
        return g_param_spec_double(name, NULL, help, MIN(min, initial), max, initial, GST_NVT_PROPERTY_FLAGS);
    return g_param_spec_int(name, NULL, help, MIN(min, initial), max, initial, GST_NVT_PROPERTY_FLAGS);
}

static GParamSpec *make_spec(const char *name, const nvt_option *option)
{
    if (option->flags & NVT_OPTION_SWITCH)
        return g_param_spec_boolean(name, NULL, option->help, g_str_equal(option->initial, "on"),
                                    GST_NVT_PROPERTY_FLAGS);
    if (strchr(option->values, '|'))
        return choice_spec(name, option);
    if (strstr(option->values, ".."))
        return range_spec(name, option);
    /* With no preset of ours the stock defaults hold, not those of the library's default preset. */
    const char *initial = g_str_equal(option->name, "preset") ? NULL : option->initial;
    return g_param_spec_string(name, NULL, option->help, initial, GST_NVT_PROPERTY_FLAGS);
}

void gst_nvt_own_specs(const GstNvtCodec *codec, GPtrArray *specs)
{
    const nvt_option *option;
    for (size_t i = 0; (option = nvt_option_at(i)); i++) {
        unsigned stock_codecs = gst_nvt_stock_codecs(option->name);
        if (!is_offered(option) || (stock_codecs && !(stock_codecs & codec->id)))
            continue;
        g_autofree char *name = property_name(option);
        g_ptr_array_add(specs, make_spec(name, option));
    }
}

static char *value_text(const nvt_option *option, const GValue *value)
{
    if (G_VALUE_HOLDS_STRING(value))
        return g_value_dup_string(value);
    if (G_VALUE_HOLDS_BOOLEAN(value))
        return g_strdup(g_value_get_boolean(value) ? "on" : "off");
    if (G_VALUE_HOLDS_ENUM(value))
        return g_strdup(g_enum_get_value(g_type_class_peek(G_VALUE_TYPE(value)), g_value_get_enum(value))->value_nick);
    double number = gst_nvt_value_number(value);
    if (g_str_equal(option->initial, "auto") && number < g_ascii_strtod(option->values, NULL))
        return g_strdup("auto");
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    return g_strdup(g_ascii_formatd(text, sizeof text, "%g", number));
}

void gst_nvt_map_own(const GstStructure *properties, GstNvtOptions *options)
{
    const nvt_option *option;
    for (size_t i = 0; (option = nvt_option_at(i)); i++) {
        g_autofree char *name = property_name(option);
        const GValue *value = is_offered(option) ? gst_structure_get_value(properties, name) : NULL;
        if (!value)
            continue;
        g_autofree char *text = value_text(option, value);
        gst_nvt_require(options, option->name, "%s", text);
    }
}
