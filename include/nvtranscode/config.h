/** @file
 *  Settings, set and read by name. A value comes from the user if set, else from the preset, else from the default.
 *  Threading: any number of threads may read a config while none changes it. Whatever takes a config copies it. */
#ifndef NVTRANSCODE_CONFIG_H
#define NVTRANSCODE_CONFIG_H

#include <nvtranscode/base.h>

typedef struct nvt_config nvt_config;

/** The defaults under the preset "balanced", or NULL if memory ran out. */
NVT_API nvt_config *nvt_config_create(void);

/** NULL if memory ran out. */
NVT_API nvt_config *nvt_config_copy(const nvt_config *config);

/** Frees the config and sets the pointer to NULL. Like every destructor here, it accepts a NULL object. */
NVT_API void nvt_config_destroy(nvt_config **config);

/** Sets an option, or unsets it if @p value is NULL. Setting "preset" reads the preset at once.
 *  On failure the config is unchanged. */
NVT_API nvt_status nvt_config_set(nvt_config *config, const char *name, const char *value, nvt_error *err);

/** Appends a value to an option that has NVT_OPTION_LIST. The first replaces the preset's, and nvt_config_set()
 * replaces them all. Files stay apart whatever their names hold, and nvt_config_get() gives the first; other values are
 * joined with commas. On failure the config is unchanged. */
NVT_API nvt_status nvt_config_add(nvt_config *config, const char *name, const char *value, nvt_error *err);

/** As nvt_config_set(), but the value counts as the preset's: it yields to a value that is set, and steps down where
 * the card or back end lacks it. Setting "preset" forgets it. */
NVT_API nvt_status nvt_config_prefer(nvt_config *config, const char *name, const char *value, nvt_error *err);

/** Writes an option's value in a form that nvt_config_set() accepts. NVT_ERR_INVALID if it does not fit. */
NVT_API nvt_status nvt_config_get(const nvt_config *config, const char *name, char *value, size_t size, nvt_error *err);

typedef enum nvt_option_flag {
    NVT_OPTION_ENCODER = 1 << 0, /**< Encoders read it. */
    NVT_OPTION_JOB = 1 << 1,     /**< Jobs read it, so it is a flag of the command. */
    NVT_OPTION_LIVE = 1 << 2,    /**< nvt_encoder_update() can change it. */
    NVT_OPTION_COMMON = 1 << 3,  /**< Belongs in a short help text. */
    NVT_OPTION_SWITCH = 1 << 4,  /**< Takes "on" and "off". */
    NVT_OPTION_STREAM = 1 << 5,  /**< Describes one stream or file, so a preset cannot set it. */
    NVT_OPTION_LIST = 1 << 6,    /**< nvt_config_add() can give it more values. */
} nvt_option_flag;

typedef struct nvt_option {
    const char *name;
    const char *values;  /**< What it takes: "h264|hevc|av1", "0..51", "RATE". */
    const char *initial; /**< The default, which a preset may override. */
    const char *help;
    unsigned flags; /**< nvt_option_flag bits. */
} nvt_option;

/** The options in the order of the manual, then NULL. They last as long as the process. */
NVT_API const nvt_option *nvt_option_at(size_t index);

typedef struct nvt_preset {
    const char *name;
    const char *summary;
    const char *text; /**< The preset as a file. */
} nvt_preset;

/** The built-in presets, then NULL. They last as long as the process. */
NVT_API const nvt_preset *nvt_preset_at(size_t index);

#endif
