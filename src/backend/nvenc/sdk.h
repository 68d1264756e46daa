/** @file
 *  NVIDIA's header, and every difference between its versions. NVENC_API is the version, as major * 100 + minor. */
#ifndef NVT_BACKEND_NVENC_SDK_H
#define NVT_BACKEND_NVENC_SDK_H

#include "core/caps.h"

#include <ffnvcodec/nvEncodeAPI.h>

_Static_assert(NVENC_API == NVENCAPI_MAJOR_VERSION * 100 + NVENCAPI_MINOR_VERSION, "the wrong nvEncodeAPI.h was found");

#define NVENC_QUOTE(text) #text
#define NVENC_SUFFIX(api) "_" NVENC_QUOTE(api)
/** Follows a declaration, and gives it a symbol of this version's own, so that one binary can hold several copies. */
#define PER_API(name) __asm__(#name NVENC_SUFFIX(NVENC_API))

#define NVENC_HAS_AV1 (NVENC_API >= 1200)

#if NVENC_API >= 1202
#define NVENC_TUNING_UHQ NV_ENC_TUNING_INFO_ULTRA_HIGH_QUALITY
#define NVENC_CAPS_TEMPORAL_FILTER NV_ENC_CAPS_SUPPORT_TEMPORAL_FILTER
#else
#define NVENC_TUNING_UHQ NV_ENC_TUNING_INFO_UNDEFINED
#define NVENC_CAPS_TEMPORAL_FILTER NV_ENC_CAPS_EXPOSED_COUNT
#endif

#if NVENC_API >= 1300
#define NVENC_H264_HIGH_10 NV_ENC_H264_PROFILE_HIGH_10_GUID
#else
#define NVENC_H264_HIGH_10 NV_ENC_CODEC_PROFILE_AUTOSELECT_GUID
#endif

/** Takes away from a codec's caps what the card has but this version cannot ask for. The setters below do nothing
 *  where their field is missing, since such settings never fit. */
static inline void nvenc_limit_caps(nvt_codec codec, int32_t caps[NVT_CAP_COUNT])
{
#if NVENC_API < 1300
    if (codec == NVT_H264)
        caps[NVT_CAP_10_BIT] = 0;
    else
        caps[NVT_CAP_TEMPORAL_LAYERS] = 1;
    if (codec == NVT_AV1)
        caps[NVT_CAP_LTR_FRAMES] = caps[NVT_CAP_ULTRA_HIGH_QUALITY] = 0;
    if (caps[NVT_CAP_SPLIT_FRAME] > 3)
        caps[NVT_CAP_SPLIT_FRAME] = 3;
#endif
#if NVENC_API < 1201
    caps[NVT_CAP_SPLIT_FRAME] = 0;
#endif
    if (codec == NVT_H264)
        caps[NVT_CAP_ULTRA_HIGH_QUALITY] = 0;
}

static inline void nvenc_set_split(NV_ENC_INITIALIZE_PARAMS *init, int split_frame)
{
    (void)init, (void)split_frame;
#if NVENC_API >= 1201
    static const unsigned modes[] = {[NVT_SPLIT_AUTO] = NV_ENC_SPLIT_AUTO_MODE,
                                     [NVT_SPLIT_OFF] = NV_ENC_SPLIT_DISABLE_MODE,
                                     [NVT_SPLIT_ON] = NV_ENC_SPLIT_AUTO_FORCED_MODE,
                                     [NVT_SPLIT_2] = 2,
                                     [NVT_SPLIT_3] = 3,
                                     [NVT_SPLIT_4] = 4};
    init->splitEncodeMode = modes[split_frame];
#endif
}

static inline void nvenc_disable_lookahead(NV_ENC_RC_PARAMS *rc)
{
    rc->enableLookahead = 0;
    rc->lookaheadDepth = 0;
#if NVENC_API >= 1202
    rc->lookaheadLevel = NV_ENC_LOOKAHEAD_LEVEL_0;
#endif
}

static inline void nvenc_disable_temporal_filter(NV_ENC_CODEC_CONFIG *config, nvt_codec codec)
{
    (void)config, (void)codec;
#if NVENC_API >= 1202
    if (codec == NVT_HEVC)
        config->hevcConfig.tfLevel = NV_ENC_TEMPORAL_FILTER_LEVEL_0;
#endif
#if NVENC_API >= 1300
    if (codec == NVT_H264)
        config->h264Config.tfLevel = NV_ENC_TEMPORAL_FILTER_LEVEL_0;
    if (codec == NVT_AV1)
        config->av1Config.tfLevel = NV_ENC_TEMPORAL_FILTER_LEVEL_0;
#endif
}

static inline void nvenc_set_depth(NV_ENC_CODEC_CONFIG *config, nvt_codec codec, bool ten_bits)
{
#if NVENC_API >= 1202
    NV_ENC_BIT_DEPTH depth = ten_bits ? NV_ENC_BIT_DEPTH_10 : NV_ENC_BIT_DEPTH_8;
    if (codec == NVT_H264)
        config->h264Config.inputBitDepth = config->h264Config.outputBitDepth = depth;
    else if (codec == NVT_HEVC)
        config->hevcConfig.inputBitDepth = config->hevcConfig.outputBitDepth = depth;
    else
        config->av1Config.inputBitDepth = config->av1Config.outputBitDepth = depth;
#else
    if (codec == NVT_HEVC)
        config->hevcConfig.pixelBitDepthMinus8 = ten_bits ? 2 : 0;
#if NVENC_HAS_AV1
    if (codec == NVT_AV1)
        config->av1Config.inputPixelBitDepthMinus8 = config->av1Config.pixelBitDepthMinus8 = ten_bits ? 2 : 0;
#endif
#endif
}

/** For HEVC and AV1. */
static inline void nvenc_set_layers(NV_ENC_CODEC_CONFIG *config, nvt_codec codec, int layers)
{
    (void)config, (void)codec, (void)layers;
#if NVENC_API >= 1300
    if (codec == NVT_HEVC) {
        config->hevcConfig.enableTemporalSVC = 1;
        config->hevcConfig.numTemporalLayers = layers;
        config->hevcConfig.maxTemporalLayersMinus1 = layers - 1;
    } else {
        config->av1Config.enableTemporalSVC = 1;
        config->av1Config.numTemporalLayers = layers;
        config->av1Config.maxTemporalLayersMinus1 = layers - 1;
    }
#endif
}

static inline void nvenc_hevc_mark_recovery_points(NV_ENC_CONFIG_HEVC *hevc)
{
    (void)hevc;
#if NVENC_API >= 1200
    hevc->outputRecoveryPointSEI = 1;
#endif
}

static inline void nvenc_av1_enable_ltr(NV_ENC_CODEC_CONFIG *config, int frames)
{
    (void)config, (void)frames;
#if NVENC_API >= 1300
    config->av1Config.enableLTR = 1;
    config->av1Config.ltrNumFrames = frames;
#endif
}

/** What is said anew with each picture. */
typedef struct nvenc_pic_params {
    uint32_t refresh_length; /* 0 for no wave */
    uint32_t slices;
    bool mark, use;
    uint32_t mark_index, use_bitmap;
} nvenc_pic_params;

/** The codecs' picture structs differ in type and share these names. */
#define NVENC_SET_LTR(params, pic_params)                      \
    do {                                                       \
        (params).ltrMarkFrame = (pic_params)->mark;            \
        (params).ltrMarkFrameIdx = (pic_params)->mark_index;   \
        (params).ltrUseFrames = (pic_params)->use;             \
        (params).ltrUseFrameBitmap = (pic_params)->use_bitmap; \
    } while (0)

static inline void nvenc_av1_set_ltr(NV_ENC_CODEC_PIC_PARAMS *params, const nvenc_pic_params *pic_params)
{
    (void)params, (void)pic_params;
#if NVENC_API >= 1300
    NVENC_SET_LTR(params->av1PicParams, pic_params);
#endif
}

#endif
