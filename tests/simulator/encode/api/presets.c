/* The settings that each preset and tuning stand for. */
#include "api.h"

enum { TUNING_ULTRA_HIGH_QUALITY = 5, DEFAULT_GOP = 250 };

static void set_codec_defaults(enum codec codec, NV_ENC_TUNING_INFO tuning, NV_ENC_BFRAME_REF_MODE references,
                               NV_ENC_CONFIG *config)
{
#if API >= 1202
#define EIGHT_BITS .inputBitDepth = NV_ENC_BIT_DEPTH_8, .outputBitDepth = NV_ENC_BIT_DEPTH_8,
#else
#define EIGHT_BITS
#endif
#define COMMON .idrPeriod = config->gopLength, .chromaFormatIDC = 1, .useBFramesAsRef = references, EIGHT_BITS
    if (codec == CODEC_H264)
        config->encodeCodecConfig.h264Config =
            (NV_ENC_CONFIG_H264){.qpPrimeYZeroTransformBypassFlag = tuning == NV_ENC_TUNING_INFO_LOSSLESS, COMMON};
    if (codec == CODEC_HEVC)
        config->encodeCodecConfig.hevcConfig = (NV_ENC_CONFIG_HEVC){.maxCUSize = NV_ENC_HEVC_CUSIZE_32x32, COMMON};
#if API >= 1200
    if (codec == CODEC_AV1)
        config->encodeCodecConfig.av1Config = (NV_ENC_CONFIG_AV1){.level = NV_ENC_LEVEL_AV1_AUTOSELECT,
                                                                  .colorPrimaries = 2,
                                                                  .transferCharacteristics = 2,
                                                                  .matrixCoefficients = 2,
                                                                  COMMON};
#endif
#if API >= 1202
    if (tuning != NV_ENC_TUNING_INFO_ULTRA_HIGH_QUALITY)
        return;
    config->rcParams.lookaheadLevel = NV_ENC_LOOKAHEAD_LEVEL_2;
    if (codec == CODEC_HEVC)
        config->encodeCodecConfig.hevcConfig.tfLevel = NV_ENC_TEMPORAL_FILTER_LEVEL_4;
#endif
#if API >= 1300
    if (codec == CODEC_AV1)
        config->encodeCodecConfig.av1Config.tfLevel = NV_ENC_TEMPORAL_FILTER_LEVEL_4;
#endif
}

NVENCSTATUS preset_config(struct session *s, enum codec codec, const struct preset *preset, NV_ENC_TUNING_INFO tuning,
                          NV_ENC_CONFIG *config)
{
    struct features features = features_of(s->card, codec);
    if (preset->tuning || !tuning)
        tuning = preset->tuning ? preset->tuning : NV_ENC_TUNING_INFO_HIGH_QUALITY;
    bool ultra = (int)tuning == TUNING_ULTRA_HIGH_QUALITY, lossless = tuning == NV_ENC_TUNING_INFO_LOSSLESS;
    bool low_latency = tuning == NV_ENC_TUNING_INFO_LOW_LATENCY || tuning == NV_ENC_TUNING_INFO_ULTRA_LOW_LATENCY;
    bool has_ultra = features.temporal_filter && (codec == CODEC_HEVC || (codec == CODEC_AV1 && API >= 1300));
    if ((unsigned)tuning >= NV_ENC_TUNING_INFO_COUNT || (ultra && !has_ultra) || (lossless && !features.lossless))
        return refuse(s, NV_ENC_ERR_UNSUPPORTED_PARAM, "ENG-14", "the card has no tuning %d for this codec", tuning);

    int first_with_b_frames = codec == CODEC_HEVC ? 2 : 3; /* CARD-9 */
    int b_frames = min_int(ultra ? 5 : low_latency || preset->speed < first_with_b_frames ? 0 : 3, features.b_frames);
    int lookahead = ultra                                                                 ? 25
                    : low_latency || lossless || preset->speed < 7 || !features.lookahead ? 0
                                                                                          : 31 - b_frames;
    NV_ENC_BFRAME_REF_MODE references = b_frames > 1 ? NV_ENC_BFRAME_REF_MODE_MIDDLE : NV_ENC_BFRAME_REF_MODE_DISABLED;
    if (low_latency && features.b_reference_modes & NV_ENC_BFRAME_REF_MODE_EACH) /* CARD-7 */
        references = NV_ENC_BFRAME_REF_MODE_EACH;
    *config = (NV_ENC_CONFIG){
        .version = NV_ENC_CONFIG_VER,
        .profileGUID = NV_ENC_CODEC_PROFILE_AUTOSELECT_GUID,
        .gopLength = tuning == NV_ENC_TUNING_INFO_LOW_LATENCY ? NVENC_INFINITE_GOPLENGTH : DEFAULT_GOP,
        .frameIntervalP = b_frames + 1,
        .frameFieldMode = NV_ENC_PARAMS_FRAME_FIELD_MODE_FRAME,
        .mvPrecision = NV_ENC_MV_PRECISION_QUARTER_PEL,
        .rcParams =
            {
                .rateControlMode = lossless      ? NV_ENC_PARAMS_RC_CONSTQP
                                   : low_latency ? NV_ENC_PARAMS_RC_CBR
                                                 : NV_ENC_PARAMS_RC_VBR,
                .constQP = lossless ? (NV_ENC_QP){0} : (NV_ENC_QP){28, 31, 25},
                .enableLookahead = lookahead > 0,
                .lookaheadDepth = lookahead,
                .lowDelayKeyFrameScale = tuning == NV_ENC_TUNING_INFO_LOW_LATENCY ? 2 : low_latency,
            },
    };
    set_codec_defaults(codec, tuning, references, config);
    return NV_ENC_SUCCESS;
}
