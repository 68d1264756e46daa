/** @file
 *  Rate control. */
#ifndef NVT_BACKEND_NVENC_RATE_H
#define NVT_BACKEND_NVENC_RATE_H

#include "backend/nvenc/sdk.h"

/** The mode, and the bitrate, quality or QP that it aims at. */
void nvenc_set_rate_targets(NV_ENC_RC_PARAMS *rc, const nvt_settings *settings) PER_API(nvenc_set_rate_targets);

/** The rest, which is fixed for the session. B-frames must be settled. Writes back what the preset chose. */
void nvenc_set_rate_tools(NV_ENC_RC_PARAMS *rc, const int32_t *caps, nvt_settings *settings)
    PER_API(nvenc_set_rate_tools);

#endif
