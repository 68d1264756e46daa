#include "options.h"

#include "own_properties.h"
#include "properties.h"
#include "stock/mapping.h"

/* The choice of a profile rests on these, so what the preset says of them must show among the options. */
static void remember_preset(GstNvtOptions *options, const char *preset)
{
    static const char *const names[] = {"tune", "bit-depth", "chroma"};
    nvt_config *config = nvt_config_create();
    bool loaded = config && nvt_config_set(config, "preset", preset, NULL) == NVT_OK;
    char value[32];
    for (size_t i = 0; loaded && i < G_N_ELEMENTS(names); i++)
        if (nvt_config_get(config, names[i], value, sizeof value, NULL) == NVT_OK)
            gst_nvt_prefer(options, names[i], "%s", value);
    nvt_config_destroy(&config);
}

GstNvtOptions gst_nvt_options_from_properties(GstNvtEnc *self)
{
    GstNvtOptions options = {gst_structure_new_empty("required"), gst_structure_new_empty("preferred")};
    g_autoptr(GstStructure) properties = gst_nvt_properties_copy(self);
    gst_nvt_require(&options, "codec", "%s", self->codec->option);
    gst_nvt_prefer(&options, "adjustable", "on");
    const char *preset = gst_structure_get_string(properties, "nvt-preset");
    if (preset)
        remember_preset(&options, preset);
    gst_nvt_map_stock(self, properties, &options);
    gst_nvt_map_own(properties, &options);
    return options;
}

void gst_nvt_options_clear(GstNvtOptions *options)
{
    g_clear_pointer(&options->required, gst_structure_free);
    g_clear_pointer(&options->preferred, gst_structure_free);
}

static nvt_status fill(nvt_config *config, const GstNvtOptions *options, nvt_error *err)
{
    /* The preset comes first, since loading one forgets what was preferred. */
    nvt_status status = nvt_config_set(config, "preset", gst_nvt_options_get(options, "preset"), err);
    const nvt_option *option;
    for (size_t i = 0; status == NVT_OK && (option = nvt_option_at(i)); i++) {
        const char *value = gst_nvt_options_get(options, option->name);
        if (!value || g_str_equal(option->name, "preset"))
            continue;
        bool required = gst_structure_has_field(options->required, option->name);
        status = (required ? nvt_config_set : nvt_config_prefer)(config, option->name, value, err);
    }
    return status;
}

nvt_status gst_nvt_options_to_config(const GstNvtOptions *options, nvt_config **config, nvt_error *err)
{
    *config = nvt_config_create();
    if (!*config) {
        *err = (nvt_error){NVT_ERR_NO_MEMORY, "out of memory for the encoder's settings"};
        return err->status;
    }
    nvt_status status = fill(*config, options, err);
    if (status != NVT_OK)
        nvt_config_destroy(config);
    return status;
}

nvt_status gst_nvt_options_check(GstNvtEnc *self, nvt_error *err)
{
    GstNvtOptions options = gst_nvt_options_from_properties(self);
    nvt_config *config;
    nvt_status status = gst_nvt_options_to_config(&options, &config, err);
    nvt_config_destroy(&config);
    gst_nvt_options_clear(&options);
    return status;
}

bool gst_nvt_options_live_changes(const GstNvtOptions *from, const GstNvtOptions *to, nvt_config **changes)
{
    *changes = NULL;
    const nvt_option *option;
    for (size_t i = 0; (option = nvt_option_at(i)); i++) {
        const char *value = gst_nvt_options_get(to, option->name);
        if (g_strcmp0(value, gst_nvt_options_get(from, option->name)) == 0)
            continue;
        if (!*changes)
            *changes = nvt_config_create();
        if (!*changes || !value || !(option->flags & NVT_OPTION_LIVE) ||
            nvt_config_set(*changes, option->name, value, NULL) != NVT_OK) {
            nvt_config_destroy(changes);
            return false;
        }
    }
    return true;
}
