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
        memset(config->settings.preferred, 0, sizeof config->settings.preferred);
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

/* The bytes of a value and of that many more behind it, with their NULs. */
static size_t size_of(const char *values, int further)
{
    size_t size = 0;
    for (int i = 0; i <= further; i++)
        size += strlen(values + size) + 1;
    return size;
}

static bool copy_values(char **to, char *const *from, const uint8_t *further)
{
    for (size_t id = 0; id < NVT_OPTION_COUNT; id++) {
        if (!from[id])
            continue;
        size_t size = size_of(from[id], further ? further[id] : 0);
        if (!(to[id] = malloc(size)))
            return false;
        memcpy(to[id], from[id], size);
    }
    return true;
}

nvt_config *nvt_config_copy(const nvt_config *config)
{
    nvt_config *copy = config ? calloc(1, sizeof *copy) : NULL;
    if (copy)
        copy->settings = config->settings;
    if (copy && copy_values(copy->preset, config->preset, NULL) &&
        copy_values(copy->user, config->user, config->settings.further))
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
    if (layer == config->user)
        config->settings.further[id] = 0;
    else
        config->settings.preferred[id] = copy != NULL;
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

static nvt_status append(nvt_config *config, nvt_option_id id, const char *value, nvt_error *err)
{
    const nvt_option *option = nvt_option_at(id);
    bool files = strcmp(option->values, "FILE") == 0;
    uint8_t *further = &config->settings.further[id];
    size_t used = size_of(config->user[id], *further), size = strlen(value) + 1;
    if (files ? *further == UINT8_MAX : used + size > NVT_MAX_VALUE)
        return nvt_fail(err, NVT_ERR_INVALID, "%s has too many values; give %s", option->name,
                        files ? "256 at most" : "fewer than 8192 bytes in all");
    char *values = realloc(config->user[id], used + size);
    if (!values)
        return nvt_no_memory(err);
    values[used - 1] = files ? '\0' : ',';
    memcpy(values + used, value, size);
    config->user[id] = values;
    *further += files;
    resolve_value(config, id);
    return NVT_OK;
}

nvt_status nvt_config_add(nvt_config *config, const char *name, const char *value, nvt_error *err)
{
    if (!config || !name || !value)
        return nvt_null_argument(err);
    nvt_option_id id;
    nvt_status status = nvt_option_find(name, &id, err);
    if (status != NVT_OK)
        return status;
    const nvt_option *option = nvt_option_at(id);
    if (!(option->flags & NVT_OPTION_LIST))
        return nvt_fail(err, NVT_ERR_INVALID, "%s takes one value, not a list; set it instead", option->name);
    if (!*value)
        return nvt_fail(err, NVT_ERR_INVALID, "an empty value cannot be added to %s; leave it out", option->name);
    if (!config->user[id] || !*config->user[id])
        return set(config, config->user, id, value, err);
    status = nvt_settings_parse(&(nvt_settings){0}, id, value, err);
    return status == NVT_OK ? append(config, id, value, err) : status;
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
