#include "backend/nvenc/codec.h"

#include "core/resolve.h"

#if NVENC_HAS_AV1

/* AV1 counts its levels from 2.0, four to a major number. Cards say 7.3, but none above 6.1 works. */
static int level_tenths(int level)
{
    if (level > NV_ENC_LEVEL_AV1_61)
        level = NV_ENC_LEVEL_AV1_61;
    return (level / 4 + 2) * 10 + level % 4;
}

static void set_level(NV_ENC_CODEC_CONFIG *config, nvenc_level level)
{
    int tenths = level.tenths;
    config->av1Config.level = tenths ? (tenths / 10 - 2) * 4 + tenths % 10 : NV_ENC_LEVEL_AV1_AUTOSELECT;
    config->av1Config.tier = level.high_tier ? NV_ENC_TIER_AV1_1 : NV_ENC_TIER_AV1_0;
}

static void configure(NV_ENC_CONFIG *config, nvt_settings *settings)
{
    NV_ENC_CONFIG_AV1 *av1 = &config->encodeCodecConfig.av1Config;
    nvt_color color = nvt_settings_color(settings);
    settings->profile = NVT_PROFILE_MAIN;
    config->profileGUID = NV_ENC_AV1_PROFILE_MAIN_GUID;
    av1->idrPeriod = config->gopLength;
    av1->chromaFormatIDC = 1;
    av1->outputAnnexBFormat = 0;
    av1->repeatSeqHdr = settings->headers == NVT_HEADERS_REPEAT;
    av1->disableSeqHdr = settings->headers == NVT_HEADERS_NONE;
    av1->enableBitstreamPadding = settings->filler == 1 && settings->rate_control == NVT_RC_CBR;
    av1->matrixCoefficients = color.matrix;
    av1->colorPrimaries = color.primaries;
    av1->transferCharacteristics = color.transfer;
    av1->colorRange = color.range == NVT_RANGE_FULL;
    /* AV1 can say only left and top left. */
    av1->chromaSamplePosition = settings->chroma_location == NVT_CHROMA_LEFT       ? 1
                                : settings->chroma_location == NVT_CHROMA_TOP_LEFT ? 2
                                                                                   : 0;
    nvenc_set_references(&av1->maxNumRefFramesInDPB, &av1->useBFramesAsRef, settings);
    if (settings->intra_refresh.frames > 0)
        NVENC_SET_REFRESH(av1, settings);
    if (settings->ltr_frames > 0)
        nvenc_av1_enable_ltr(&config->encodeCodecConfig, settings->ltr_frames);
    if (settings->temporal_layers > 1)
        nvenc_set_layers(&config->encodeCodecConfig, NVT_AV1, settings->temporal_layers);
}

static void mark(NV_ENC_CODEC_PIC_PARAMS *params, const nvenc_pic_params *pic_params)
{
    params->av1PicParams.forceIntraRefreshWithFrameCnt = pic_params->refresh_length;
    nvenc_av1_set_ltr(params, pic_params);
}

const nvenc_codec nvenc_av1 = {&NV_ENC_CODEC_AV1_GUID, level_tenths, set_level, configure, mark};

#else

const nvenc_codec nvenc_av1 = {0};

#endif
