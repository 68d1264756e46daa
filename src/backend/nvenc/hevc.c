#include "backend/nvenc/codec.h"

/* HEVC numbers a level at thirty times its name. No encoder ends at level 2, so 62 can only be the name itself. */
static int level_tenths(int level)
{
    return level <= 62 ? level : level / 3;
}

static void set_level(NV_ENC_CODEC_CONFIG *config, nvenc_level level)
{
    config->hevcConfig.level = 3 * level.tenths;
    config->hevcConfig.tier = level.high_tier ? NV_ENC_TIER_HEVC_HIGH : NV_ENC_TIER_HEVC_MAIN;
}

static GUID choose_profile(nvt_settings *settings)
{
    if (settings->profile == NVT_PROFILE_AUTO)
        settings->profile = settings->chroma == NVT_CHROMA_444    ? NVT_PROFILE_REXT
                            : settings->bit_depth == NVT_DEPTH_10 ? NVT_PROFILE_MAIN10
                                                                  : NVT_PROFILE_MAIN;
    return settings->profile == NVT_PROFILE_REXT     ? NV_ENC_HEVC_PROFILE_FREXT_GUID
           : settings->profile == NVT_PROFILE_MAIN10 ? NV_ENC_HEVC_PROFILE_MAIN10_GUID
                                                     : NV_ENC_HEVC_PROFILE_MAIN_GUID;
}

static void set_recovery(NV_ENC_CODEC_CONFIG *config, const nvt_settings *settings)
{
    NV_ENC_CONFIG_HEVC *hevc = &config->hevcConfig;
    if (settings->intra_refresh.frames > 0) {
        NVENC_SET_REFRESH(hevc, settings);
        hevc->singleSliceIntraRefresh = settings->single_slice == 1;
        nvenc_hevc_mark_recovery_points(hevc);
    }
    if (settings->ltr_frames > 0) {
        hevc->enableLTR = 1;
        hevc->ltrNumFrames = settings->ltr_frames;
        hevc->ltrTrustMode = 0;
    }
    if (settings->temporal_layers > 1)
        nvenc_set_layers(config, NVT_HEVC, settings->temporal_layers);
}

static void configure(NV_ENC_CONFIG *config, nvt_settings *settings)
{
    NV_ENC_CONFIG_HEVC *hevc = &config->encodeCodecConfig.hevcConfig;
    config->profileGUID = choose_profile(settings);
    hevc->idrPeriod = config->gopLength;
    hevc->chromaFormatIDC = settings->chroma == NVT_CHROMA_444 ? 3 : 1;
    NVENC_SET_NAL_UNITS(hevc, settings);
    nvenc_set_colour(&hevc->hevcVUIParameters, settings);
    nvenc_set_references(&hevc->maxNumRefFramesInDPB, &hevc->useBFramesAsRef, settings);
    /* The preset's reference lists may be longer than the pictures that are now kept. */
    if (settings->refs != NVT_AUTO && (int)hevc->numRefL0 + (int)hevc->numRefL1 > settings->refs)
        hevc->numRefL0 = hevc->numRefL1 = NV_ENC_NUM_REF_FRAMES_AUTOSELECT;
    set_recovery(&config->encodeCodecConfig, settings);
}

static void mark(NV_ENC_CODEC_PIC_PARAMS *params, const nvenc_pic_params *pic_params)
{
    params->hevcPicParams.forceIntraRefreshWithFrameCnt = pic_params->refresh_length;
    params->hevcPicParams.sliceMode = NVENC_SLICE_COUNT_MODE;
    params->hevcPicParams.sliceModeData = pic_params->slices;
    NVENC_SET_LTR(params->hevcPicParams, pic_params);
}

const nvenc_codec nvenc_hevc = {&NV_ENC_CODEC_HEVC_GUID, level_tenths, set_level, configure, mark};
