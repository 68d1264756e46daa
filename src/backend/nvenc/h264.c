#include "backend/nvenc/codec.h"

static int level_tenths(int level)
{
    return level;
}

static void set_level(NV_ENC_CODEC_CONFIG *config, nvenc_level level)
{
    config->h264Config.level = level.tenths;
}

static GUID choose_profile(nvt_settings *settings)
{
    if (settings->profile == NVT_PROFILE_AUTO)
        settings->profile = settings->chroma == NVT_CHROMA_444 || settings->tune == NVT_TUNE_LOSSLESS
                                ? NVT_PROFILE_HIGH444
                            : settings->bit_depth == NVT_DEPTH_10 ? NVT_PROFILE_HIGH10
                                                                  : NVT_PROFILE_HIGH;
    /* The header asks for High 4:4:4 here too, but every client known to work leaves it to the driver. */
    if (settings->tune == NVT_TUNE_LOSSLESS && settings->chroma != NVT_CHROMA_444)
        return NV_ENC_CODEC_PROFILE_AUTOSELECT_GUID;
    switch (settings->profile) {
    case NVT_PROFILE_BASELINE:
        return NV_ENC_H264_PROFILE_BASELINE_GUID;
    case NVT_PROFILE_MAIN:
        return NV_ENC_H264_PROFILE_MAIN_GUID;
    case NVT_PROFILE_HIGH10:
        return NVENC_H264_HIGH_10;
    case NVT_PROFILE_HIGH444:
        return NV_ENC_H264_PROFILE_HIGH_444_GUID;
    default:
        return NV_ENC_H264_PROFILE_HIGH_GUID;
    }
}

static void set_recovery(NV_ENC_CONFIG_H264 *h264, const nvt_settings *settings)
{
    if (settings->intra_refresh.frames > 0) {
        NVENC_SET_REFRESH(h264, settings);
        h264->singleSliceIntraRefresh = settings->single_slice == 1;
        h264->outputRecoveryPointSEI = 1;
    }
    if (settings->ltr_frames > 0) {
        h264->enableLTR = 1;
        h264->ltrNumFrames = settings->ltr_frames;
        h264->ltrTrustMode = 0;
    }
    if (settings->temporal_layers > 1) {
        h264->enableTemporalSVC = 1;
        h264->numTemporalLayers = h264->maxTemporalLayers = settings->temporal_layers;
    }
}

static void configure(NV_ENC_CONFIG *config, nvt_settings *settings)
{
    NV_ENC_CONFIG_H264 *h264 = &config->encodeCodecConfig.h264Config;
    config->profileGUID = choose_profile(settings);
    h264->idrPeriod = config->gopLength;
    h264->chromaFormatIDC = settings->chroma == NVT_CHROMA_444 ? 3 : 1;
    h264->qpPrimeYZeroTransformBypassFlag = settings->tune == NVT_TUNE_LOSSLESS;
    if (settings->profile == NVT_PROFILE_BASELINE || settings->chroma == NVT_CHROMA_444)
        settings->cabac = 0;
    if (settings->cabac != NVT_AUTO)
        h264->entropyCodingMode =
            settings->cabac ? NV_ENC_H264_ENTROPY_CODING_MODE_CABAC : NV_ENC_H264_ENTROPY_CODING_MODE_CAVLC;
    NVENC_SET_NAL_UNITS(h264, settings);
    nvenc_set_colour(&h264->h264VUIParameters, settings);
    /* Without it a decoder must assume the deepest reordering, and holds pictures back. */
    h264->h264VUIParameters.bitstreamRestrictionFlag = config->gopLength != 1;
    nvenc_set_references(&h264->maxNumRefFrames, &h264->useBFramesAsRef, settings);
    /* The preset's reference lists may be longer than the pictures that are now kept. */
    if (settings->refs != NVT_AUTO && (int)h264->numRefL0 + (int)h264->numRefL1 > settings->refs)
        h264->numRefL0 = h264->numRefL1 = NV_ENC_NUM_REF_FRAMES_AUTOSELECT;
    set_recovery(h264, settings);
}

static void mark(NV_ENC_CODEC_PIC_PARAMS *params, const nvenc_pic_params *pic_params)
{
    params->h264PicParams.forceIntraRefreshWithFrameCnt = pic_params->refresh_length;
    params->h264PicParams.sliceMode = NVENC_SLICE_COUNT_MODE;
    params->h264PicParams.sliceModeData = pic_params->slices;
    NVENC_SET_LTR(params->h264PicParams, pic_params);
}

const nvenc_codec nvenc_h264 = {&NV_ENC_CODEC_H264_GUID, level_tenths, set_level, configure, mark};
