#include "backend/nvenc/limits.h"

#include "core/error.h"

#include <math.h>

int nvenc_room_for_bframes(const nvt_settings *settings, nvt_option_id *limited_by)
{
    int gop = settings->gop.frames;
    const struct {
        nvt_option_id option;
        bool applies;
        int room;
    } limits[] = {
        {NVT_OPT_intra_refresh, settings->intra_refresh.frames > 0, 0},
        {NVT_OPT_ltr_frames, settings->ltr_frames > 0, 0},
        {NVT_OPT_temporal_layers, settings->temporal_layers > 1, 0},
        {NVT_OPT_weighted_prediction, settings->weighted_prediction == 1, 0},
        {NVT_OPT_zero_latency, settings->zero_latency == 1, 0},
        {NVT_OPT_profile, settings->profile == NVT_PROFILE_BASELINE, 0},
        {NVT_OPT_refs, settings->refs == 1, 0},
        /* The driver wants a GOP longer than the B-frames and their P-frame. */
        {NVT_OPT_gop, gop > 0, gop == NVT_INFINITE || gop == 1 ? 0 : gop - 2},
    };
    int room = INT_MAX;
    for (size_t i = 0; i < NVT_COUNT(limits); i++) {
        if (limits[i].applies && limits[i].room < room) {
            room = limits[i].room;
            *limited_by = limits[i].option;
        }
    }
    return room;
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
