#include "common/option_set.h"

static void set_formatted(GstStructure *options, const char *name, const char *format, va_list args)
    G_GNUC_PRINTF(3, 0);

static void set_formatted(GstStructure *options, const char *name, const char *format, va_list args)
{
    g_autofree char *value = g_strdup_vprintf(format, args);
    gst_structure_set(options, name, G_TYPE_STRING, value, NULL);
}

void gst_nvt_require(GstNvtOptions *options, const char *name, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    set_formatted(options->required, name, format, args);
    va_end(args);
}

void gst_nvt_prefer(GstNvtOptions *options, const char *name, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    set_formatted(options->preferred, name, format, args);
    va_end(args);
}

const char *gst_nvt_options_get(const GstNvtOptions *options, const char *name)
{
    const char *value = gst_structure_get_string(options->required, name);
    return value ? value : gst_structure_get_string(options->preferred, name);
}
