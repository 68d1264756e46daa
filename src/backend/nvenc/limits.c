#include "backend/nvenc/limits.h"

#include "driver/nvml.h"

#include <stdlib.h>

bool nvenc_driver_before(int branch)
{
    long driver = strtol(nvt_nvml_driver_version(), NULL, 10);
    return driver > 0 && driver < branch;
}

int nvenc_room_for_bframes(const nvt_settings *settings)
{
    int gop = settings->gop.frames;
    if (settings->refs == 1 || gop == NVT_INFINITE || gop == 1)
        return 0;
    /* The driver wants a GOP longer than the B-frames and their P-frame. */
    return gop > 0 ? gop - 2 : INT_MAX;
}

int nvenc_block_size(nvt_codec codec)
{
    return codec == NVT_H264 ? 16 : codec == NVT_HEVC ? 32 : 64;
}

int nvenc_blocks(int pixels, int block)
{
    return (pixels + block - 1) / block;
}

bool nvenc_aims_at_quality(const nvt_settings *settings)
{
    return settings->quality >= 0 && settings->rate_control != NVT_RC_CBR && settings->rate_control != NVT_RC_QP;
}

int nvenc_held_outputs(const nvt_settings *settings)
{
    /* The temporal filter of that tuning reads pictures beyond the lookahead. How many is not documented; FFmpeg and
     * OBS leave this many. */
    return settings->lookahead + (settings->tune == NVT_TUNE_UHQ ? settings->bframes + 4 : 0);
}
