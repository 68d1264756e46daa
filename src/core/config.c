#include "core/error.h"
#include "core/options.h"
#include "core/preset.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct nvt_config {
    char *preset[NVT_OPTION_COUNT], *user[NVT_OPTION_COUNT]; /* checked values, or NULL */
    nvt_settings settings;
};

static void resolve_value(nvt_config *config, nvt_option_id id)
{
    const char *text = config->user[id] ? config->user[id] : config->preset[id];
    /* To say "auto" is to ask for nothing. */
    config->settings.origin[id] = !text || strcasecmp(text, "auto") == 0 ? NVT_FROM_DEFAULT
                                  : config->user[id]                     ? NVT_FROM_USER
                                                                         : NVT_FROM_PRESET;
    nvt_settings_parse(&config->settings, id, text ? text : nvt_option_at(id)->initial, NULL);
}

static void resolve_values(nvt_config *config)
{
    for (nvt_option_id id = 0; id < NVT_OPTION_COUNT; id++)
        resolve_value(config, id);
}

static void free_values(char **values)
{
    for (size_t id = 0; id < NVT_OPTION_COUNT; id++)
        free(values[id]);
}

static nvt_status load_preset(nvt_config *config, const char *name, nvt_error *err)
{
    char *values[NVT_OPTION_COUNT] = {0};
    nvt_status status = nvt_preset_load(name ? name : nvt_option_at(NVT_OPT_preset)->initial, values, err);
    free_values(status == NVT_OK ? config->preset : values);
    if (status == NVT_OK) {
        memcpy(config->preset, values, sizeof values);
        resolve_values(config);
    }
    return status;
}

nvt_config *nvt_config_create(void)
{
    nvt_config *config = calloc(1, sizeof *config);
    if (config && load_preset(config, NULL, NULL) != NVT_OK)
        nvt_config_destroy(&config);
    return config;
}

static bool copy_values(char **to, char *const *from)
{
    for (size_t id = 0; id < NVT_OPTION_COUNT; id++)
        if (from[id] && !(to[id] = strdup(from[id])))
            return false;
    return true;
}

nvt_config *nvt_config_copy(const nvt_config *config)
{
    nvt_config *copy = config ? calloc(1, sizeof *copy) : NULL;
    if (copy && copy_values(copy->preset, config->preset) && copy_values(copy->user, config->user))
        resolve_values(copy);
    else
        nvt_config_destroy(&copy);
    return copy;
}

void nvt_config_destroy(nvt_config **config)
{
    if (!config || !*config)
        return;
    free_values((*config)->preset);
    free_values((*config)->user);
    free(*config);
    *config = NULL;
}

static nvt_status set(nvt_config *config, char **layer, nvt_option_id id, const char *value, nvt_error *err)
{
    char *copy = value ? strdup(value) : NULL;
    if (value && !copy)
        return nvt_no_memory(err);
    nvt_status status = copy ? nvt_settings_parse(&(nvt_settings){0}, id, copy, err) : NVT_OK;
    if (status == NVT_OK && id == NVT_OPT_preset)
        status = load_preset(config, copy, err);
    if (status != NVT_OK) {
        free(copy);
        return status;
    }
    free(layer[id]);
    layer[id] = copy;
    resolve_value(config, id);
    return NVT_OK;
}

nvt_status nvt_config_set(nvt_config *config, const char *name, const char *value, nvt_error *err)
{
    if (!config || !name)
        return nvt_null_argument(err);
    nvt_option_id id;
    nvt_status status = nvt_option_find(name, &id, err);
    return status == NVT_OK ? set(config, config->user, id, value, err) : status;
}

nvt_status nvt_config_prefer(nvt_config *config, const char *name, const char *value, nvt_error *err)
{
    if (!config || !name)
        return nvt_null_argument(err);
    nvt_option_id id;
    nvt_status status = nvt_option_find(name, &id, err);
    return status == NVT_OK ? set(config, id == NVT_OPT_preset ? config->user : config->preset, id, value, err)
                            : status;
}

nvt_status nvt_config_setf(nvt_config *config, nvt_error *err, const char *name, const char *format, ...)
{
    char *value;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&value, format, args);
    va_end(args);
    if (length < 0)
        return nvt_no_memory(err);
    nvt_status status = nvt_config_set(config, name, value, err);
    free(value);
    return status;
}

nvt_status nvt_config_merge(nvt_config *config, const nvt_config *changes, unsigned flags, nvt_error *err)
{
    nvt_status status = NVT_OK;
    for (nvt_option_id id = 0; id < NVT_OPTION_COUNT && status == NVT_OK; id++)
        if (changes->user[id] && nvt_option_at(id)->flags & flags)
            status = set(config, config->user, id, changes->user[id], err);
    return status;
}

nvt_status nvt_config_get(const nvt_config *config, const char *name, char *value, size_t size, nvt_error *err)
{
    return config ? nvt_settings_get(&config->settings, name, value, size, err) : nvt_null_argument(err);
}

const nvt_settings *nvt_config_settings(const nvt_config *config)
{
    return &config->settings;
}
