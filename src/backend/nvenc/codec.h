/** @file
 *  What differs between H.264, HEVC and AV1. */
#ifndef NVT_BACKEND_NVENC_CODEC_H
#define NVT_BACKEND_NVENC_CODEC_H

#include "backend/nvenc/levels.h"
#include "backend/nvenc/sdk.h"

typedef struct nvenc_codec {
    const GUID *guid;

    /** The driver's number for a level as ours: 4.1 is 41. */
    int (*level_tenths)(int level);

    void (*set_level)(NV_ENC_CODEC_CONFIG *config, nvenc_level level);

    /** Sets the profile and the codec's own struct, once the GOP and rate control are set. Writes back the profile,
     *  and the references where the preset states them. */
    void (*configure)(NV_ENC_CONFIG *config, nvt_settings *settings);

    void (*mark)(NV_ENC_CODEC_PIC_PARAMS *params, const nvenc_pic_params *pic_params);
} nvenc_codec;

extern const nvenc_codec nvenc_h264 PER_API(nvenc_h264);
extern const nvenc_codec nvenc_hevc PER_API(nvenc_hevc);
/** Its guid is NULL where the header has no AV1. */
extern const nvenc_codec nvenc_av1 PER_API(nvenc_av1);

static inline const nvenc_codec *nvenc_codec_of(nvt_codec codec)
{
    return codec == NVT_H264 ? &nvenc_h264 : codec == NVT_HEVC ? &nvenc_hevc : &nvenc_av1;
}

/** The sliceMode under which sliceModeData is the number of slices. */
#define NVENC_SLICE_COUNT_MODE 3

static inline uint32_t nvenc_slices(const nvt_settings *settings)
{
    return settings->slices > 0 ? settings->slices : 1;
}

/* For the codecs' files. */

void nvenc_set_colour(NV_ENC_CONFIG_H264_VUI_PARAMETERS *vui, const nvt_settings *settings) PER_API(nvenc_set_colour);

/** Settles how many pictures are kept, and which B-frames are among them, starting from the preset's values. */
void nvenc_set_references(uint32_t *kept, NV_ENC_BFRAME_REF_MODE *b_ref, nvt_settings *settings)
    PER_API(nvenc_set_references);

/** The codecs' structs differ in type and share these names. A period of "infinite" is one that never comes round. */
#define NVENC_SET_REFRESH(codec_config, settings)                              \
    do {                                                                       \
        (codec_config)->enableIntraRefresh = 1;                                \
        (codec_config)->intraRefreshPeriod = (settings)->intra_refresh.frames; \
        (codec_config)->intraRefreshCnt = (settings)->refresh_length;          \
    } while (0)

/** The same for H.264 and HEVC. The timing messages put the bitrate in the SPS, where a change with no IDR would leave
 *  it wrong, so only a padded stream, which is held to the buffer model, gets them. */
#define NVENC_SET_NAL_UNITS(codec_config, settings)                                       \
    do {                                                                                  \
        bool padded_ = (settings)->filler == 1 && (settings)->rate_control == NVT_RC_CBR; \
        (codec_config)->enableFillerDataInsertion = padded_;                              \
        (codec_config)->outputBufferingPeriodSEI = padded_;                               \
        (codec_config)->outputPictureTimingSEI = padded_;                                 \
        (codec_config)->repeatSPSPPS = (settings)->headers == NVT_HEADERS_REPEAT;         \
        (codec_config)->disableSPSPPS = (settings)->headers == NVT_HEADERS_NONE;          \
        (codec_config)->outputAUD = (settings)->aud == 1;                                 \
        (codec_config)->sliceMode = NVENC_SLICE_COUNT_MODE;                               \
        (codec_config)->sliceModeData = nvenc_slices(settings);                           \
    } while (0)

#endif
