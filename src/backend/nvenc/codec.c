#include "backend/nvenc/codec.h"

#include "backend/nvenc/limits.h"
#include "core/resolve.h"

enum { VIDEO_FORMAT_UNSPECIFIED = 5 };

void nvenc_set_colour(NV_ENC_CONFIG_H264_VUI_PARAMETERS *vui, const nvt_settings *settings)
{
    nvt_color color = nvt_settings_color(settings);
    vui->videoFormat = (unsigned)VIDEO_FORMAT_UNSPECIFIED;
    vui->colourMatrix = color.matrix;
    vui->colourPrimaries = color.primaries;
    vui->transferCharacteristics = color.transfer;
    vui->videoFullRangeFlag = color.range == NVT_RANGE_FULL;
    vui->colourDescriptionPresentFlag = color.matrix != NVT_COLOR_UNSPECIFIED ||
                                        color.primaries != NVT_COLOR_UNSPECIFIED ||
                                        color.transfer != NVT_COLOR_UNSPECIFIED;
    vui->videoSignalTypePresentFlag = vui->colourDescriptionPresentFlag || vui->videoFullRangeFlag;
    if (settings->chroma_location && settings->chroma == NVT_CHROMA_420) {
        vui->chromaSampleLocationFlag = 1;
        vui->chromaSampleLocationTop = vui->chromaSampleLocationBot = settings->chroma_location - 1;
    }
}

void nvenc_set_references(uint32_t *kept, NV_ENC_BFRAME_REF_MODE *b_ref, nvt_settings *settings)
{
    if (settings->bframes == 0 || settings->b_ref == NVT_BREF_OFF ||
        (settings->refs != NVT_AUTO && settings->refs < NVENC_B_REF_REFS))
        *b_ref = NV_ENC_BFRAME_REF_MODE_DISABLED;
    else if (settings->b_ref != NVT_BREF_AUTO)
        *b_ref = settings->b_ref == NVT_BREF_EACH ? NV_ENC_BFRAME_REF_MODE_EACH : NV_ENC_BFRAME_REF_MODE_MIDDLE;
    /* Some players fail on "each", which the low-latency presets have; and slow H.264 has broken with neither. */
    else if (*b_ref == NV_ENC_BFRAME_REF_MODE_EACH ||
             (settings->codec == NVT_H264 && settings->effort >= NVENC_SLOW_EFFORT))
        *b_ref = NV_ENC_BFRAME_REF_MODE_MIDDLE;
    if (*b_ref == NV_ENC_BFRAME_REF_MODE_MIDDLE && settings->bframes < 2)
        *b_ref = NV_ENC_BFRAME_REF_MODE_DISABLED; /* a lone B-frame has no neighbour to serve */
    settings->b_ref = *b_ref == NV_ENC_BFRAME_REF_MODE_EACH     ? NVT_BREF_EACH
                      : *b_ref == NV_ENC_BFRAME_REF_MODE_MIDDLE ? NVT_BREF_MIDDLE
                                                                : NVT_BREF_OFF;

    /* A preset's count was chosen for the preset's structure; 0 has the driver work it out for ours. */
    bool restructured = settings->ltr_frames > 0 || settings->temporal_layers > 1 ||
                        (settings->bframes > 0 && *kept < NVENC_B_REF_REFS);
    if (settings->refs != NVT_AUTO)
        *kept = settings->refs;
    else if (restructured)
        *kept = 0;
    else if (*kept > 0)
        settings->refs = (int)*kept;
}
