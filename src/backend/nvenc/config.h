/** @file
 *  Our settings as the structs that the driver takes. */
#ifndef NVT_BACKEND_NVENC_CONFIG_H
#define NVT_BACKEND_NVENC_CONFIG_H

#include "backend/nvenc/handle.h"
#include "backend/nvenc/levels.h"

/** init.encodeConfig is set just before each use, so that the struct can be copied. */
typedef struct nvenc_config {
    NV_ENC_INITIALIZE_PARAMS init;
    NV_ENC_CONFIG encode;
    nvenc_level level; /* as in encode */
} nvenc_config;

/** Starts from the driver's preset, and writes back to @p settings what that chose for those on auto. */
nvt_status nvenc_config_build(nvenc_handle *handle, const int32_t *caps, nvt_settings *settings, nvenc_config *config,
                              nvt_error *err) PER_API(nvenc_config_build);

/** Sets all that a running session can change: size, shape, frame rate and the targets of rate control. */
void nvenc_config_set_live(nvenc_config *config, const nvt_settings *settings) PER_API(nvenc_config_set_live);

#endif
