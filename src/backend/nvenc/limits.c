#include "backend/nvenc/limits.h"

#include <math.h>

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

int nvenc_level_tenths(const nvt_settings *settings)
{
    return settings->level > 0 ? (int)lround(settings->level * 10) : 0;
}
