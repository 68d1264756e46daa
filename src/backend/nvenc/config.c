#include "backend/nvenc/config.h"

#include "backend/nvenc/codec.h"
#include "backend/nvenc/limits.h"
#include "backend/nvenc/rate.h"

#include <libavutil/mathematics.h>
#include <libavutil/rational.h>
#include <math.h>

/* That of the presets which have one. */
#define FINITE_GOP 250

static GUID preset_guid(int effort)
{
    const GUID presets[] = {NV_ENC_PRESET_P1_GUID, NV_ENC_PRESET_P2_GUID, NV_ENC_PRESET_P3_GUID, NV_ENC_PRESET_P4_GUID,
                            NV_ENC_PRESET_P5_GUID, NV_ENC_PRESET_P6_GUID, NV_ENC_PRESET_P7_GUID};
    return presets[effort >= 1 ? effort - 1 : 3];
}

static NV_ENC_TUNING_INFO tuning(int tune)
{
    static const NV_ENC_TUNING_INFO tunings[] = {[NVT_TUNE_HQ] = NV_ENC_TUNING_INFO_HIGH_QUALITY,
                                                 [NVT_TUNE_LL] = NV_ENC_TUNING_INFO_LOW_LATENCY,
                                                 [NVT_TUNE_ULL] = NV_ENC_TUNING_INFO_ULTRA_LOW_LATENCY,
                                                 [NVT_TUNE_LOSSLESS] = NV_ENC_TUNING_INFO_LOSSLESS,
                                                 [NVT_TUNE_UHQ] = NVENC_TUNING_UHQ};
    return tunings[tune];
}

/* H.264 and HEVC take the picture's shape as a ratio; AV1 takes the size at which to show it. */
static void set_shape(NV_ENC_INITIALIZE_PARAMS *init, const nvt_settings *settings)
{
    nvt_ratio pixel = settings->pixel_aspect.num > 0 ? settings->pixel_aspect : (nvt_ratio){1, 1};
    int width = settings->size.width, height = settings->size.height;
    init->encodeWidth = width;
    init->encodeHeight = height;
    if (settings->codec != NVT_AV1)
        av_reduce(&width, &height, (int64_t)width * pixel.num, (int64_t)height * pixel.den, 1 << 20);
    else if (pixel.num > pixel.den)
        width = (int)fmin((double)av_rescale(width, pixel.num, pixel.den), 1 << 16);
    else
        height = (int)fmin((double)av_rescale(height, pixel.den, pixel.num), 1 << 16);
    init->darWidth = width;
    init->darHeight = height;
    init->frameRateNum = settings->frame_rate.num;
    init->frameRateDen = settings->frame_rate.den;
}

void nvenc_config_set_live(nvenc_config *config, const nvt_settings *settings)
{
    set_shape(&config->init, settings);
    nvenc_set_rate_targets(&config->encode.rcParams, settings);
    /* A level of our own choosing must not refuse a change that the driver's would have followed. */
    if (config->level.tenths && settings->level <= 0 && !nvenc_level_holds(settings, config->level))
        config->level = nvenc_stated_level(settings);
    nvenc_codec_of(settings->codec)->set_level(&config->encode.encodeCodecConfig, config->level);
}

static int least(int a, int b)
{
    return a < b ? a : b;
}

static void set_gop(NV_ENC_CONFIG *encode, const int32_t *caps, nvt_settings *settings)
{
    if (settings->gop.frames <= 0) {
        bool endless = encode->gopLength == 0 || encode->gopLength >= NVT_INFINITE;
        /* The low-latency presets have an infinite GOP, which takes no B-frames. */
        settings->gop = (nvt_span){.frames = !endless                ? (int)encode->gopLength
                                             : settings->bframes > 0 ? FINITE_GOP
                                                                     : NVT_INFINITE};
    }
    if (settings->bframes == NVT_AUTO) {
        int room = least(caps[NVT_CAP_BFRAMES], nvenc_room_for_bframes(settings));
        room = least(room, NVENC_MAX_DELAY - (settings->lookahead > 0 ? settings->lookahead : 0));
        settings->bframes = encode->frameIntervalP > 1 ? least(encode->frameIntervalP - 1, room) : 0;
    }
    encode->gopLength =
        settings->gop.frames == NVT_INFINITE ? NVENC_INFINITE_GOPLENGTH : (uint32_t)settings->gop.frames;
    encode->frameIntervalP = settings->gop.frames == 1 ? 0 : settings->bframes + 1;
    if (settings->bframes < NVENC_FILTER_BFRAMES)
        nvenc_disable_temporal_filter(&encode->encodeCodecConfig, settings->codec);
}

/* Tunings, and the call that reads a preset, do not apply to motion estimation. */
static void build_motion(const nvt_settings *settings, nvenc_config *config)
{
    config->init.enableMEOnlyMode = 1;
    config->encode = (NV_ENC_CONFIG){.version = NV_ENC_CONFIG_VER,
                                     .gopLength = NVENC_INFINITE_GOPLENGTH,
                                     .frameIntervalP = 1,
                                     .frameFieldMode = NV_ENC_PARAMS_FRAME_FIELD_MODE_FRAME,
                                     .mvPrecision = NV_ENC_MV_PRECISION_QUARTER_PEL,
                                     .rcParams = {.rateControlMode = NV_ENC_PARAMS_RC_CONSTQP,
                                                  .constQP = {.qpIntra = 25, .qpInterP = 28, .qpInterB = 31}}};
    config->encode.profileGUID = NV_ENC_CODEC_PROFILE_AUTOSELECT_GUID;
    /* The header calls these reserved in this mode, but NVIDIA's own client leaves a preset's values in them, and 0 is
     * no valid format. */
    NV_ENC_CODEC_CONFIG *own = &config->encode.encodeCodecConfig;
    if (settings->codec == NVT_H264)
        own->h264Config.chromaFormatIDC = 1;
    else
        own->hevcConfig.chromaFormatIDC = 1;
    nvenc_set_depth(own, settings->codec, false);
    set_shape(&config->init, settings);
}

static nvt_status read_preset(nvenc_handle *handle, nvenc_config *config, nvt_error *err)
{
    const NV_ENC_INITIALIZE_PARAMS *init = &config->init;
    NV_ENC_PRESET_CONFIG preset = {.version = NV_ENC_PRESET_CONFIG_VER, .presetCfg.version = NV_ENC_CONFIG_VER};
    nvt_status status = NVENC_CALL_AS(nvenc_check_settings, handle, err, nvEncGetEncodePresetConfigEx, init->encodeGUID,
                                      init->presetGUID, init->tuningInfo, &preset);
    config->encode = preset.presetCfg;
    config->encode.version = NV_ENC_CONFIG_VER;
    return status;
}

nvt_status nvenc_config_build(nvenc_handle *handle, const int32_t *caps, nvt_settings *settings, nvenc_config *config,
                              nvt_error *err)
{
    const nvenc_codec *codec = nvenc_codec_of(settings->codec);
    NV_ENC_INITIALIZE_PARAMS *init = &config->init;
    *init = (NV_ENC_INITIALIZE_PARAMS){.version = NV_ENC_INITIALIZE_PARAMS_VER,
                                       .encodeGUID = *codec->guid,
                                       .presetGUID = preset_guid(settings->effort),
                                       .enablePTD = 1};
    if (caps[NVT_CAP_CHANGE_SIZE]) {
        init->maxEncodeWidth = settings->max_size.width;
        init->maxEncodeHeight = settings->max_size.height;
    }
    if (settings->motion_only) {
        build_motion(settings, config);
        return NVT_OK;
    }
    init->tuningInfo = tuning(settings->tune);
    nvt_status status = read_preset(handle, config, err);
    if (status != NVT_OK)
        return status;

    init->enableWeightedPrediction = settings->weighted_prediction == 1;
    if (settings->codec != NVT_H264)
        nvenc_set_split(init, settings->split_frame);
    config->encode.frameFieldMode = NV_ENC_PARAMS_FRAME_FIELD_MODE_FRAME;
    set_gop(&config->encode, caps, settings);
    nvenc_set_rate_tools(&config->encode.rcParams, caps, settings);
    config->level = nvenc_choose_level(settings);
    nvenc_config_set_live(config, settings);
    settings->bitrate = config->encode.rcParams.averageBitRate;
    nvenc_set_depth(&config->encode.encodeCodecConfig, settings->codec, settings->bit_depth == NVT_DEPTH_10);
    codec->configure(&config->encode, settings);
    return NVT_OK;
}
