/* Checks and translates the settings that every codec has. */
#include "api.h"

enum { MAX_LOOKAHEAD = 31, SPLIT_OFF = 15 };

static NVENCSTATUS check_modelled(struct session *s, const NV_ENC_INITIALIZE_PARAMS *init, const NV_ENC_CONFIG *config)
{
    REFUSE_IF(init->enableEncodeAsync, "CALL-10", "Linux has no asynchronous mode");
    REFUSE_IF(config->monoChromeEncoding, "ENG-14", "the card cannot encode monochrome");
    if (init->privData || init->privDataSize)
        doubt("CALL-1", "privData is reserved");
    bool other = (!init->enablePTD && !init->enableMEOnlyMode) || init->enableSubFrameWrite ||
                 init->reportSliceOffsets || init->enableExternalMEHints || init->enableOutputInVidmem;
#if API >= 1201
    other |= init->enableReconFrameOutput || init->enableOutputStats || config->rcParams.enableExtLookahead;
#endif
    if (other)
        return refuse(s, NV_ENC_ERR_UNIMPLEMENTED, "UNMODELLED", "the simulator lacks a mode that is asked for");
    return NV_ENC_SUCCESS;
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

static void set_aspect(const NV_ENC_INITIALIZE_PARAMS *init, struct stream_format *format)
{
    int64_t num = (int64_t)init->darWidth * format->height, den = (int64_t)init->darHeight * format->width;
    if (!num || !den)
        return;
    int64_t divisor = common_divisor(num, den), larger = (num > den ? num : den) / divisor;
    divisor *= (larger + 65534) / 65535;
    format->sar_num = max_int((int)(num / divisor), 1);
    format->sar_den = max_int((int)(den / divisor), 1);
}

static NVENCSTATUS set_picture(struct session *s, const NV_ENC_INITIALIZE_PARAMS *init, const struct features *f,
                               struct setup *setup)
{
    struct stream_format *format = &setup->format;
    uint32_t width = init->encodeWidth, height = init->encodeHeight, most = f->max_size;
    REFUSE_IF(width < (uint32_t)f->min_width || height < (uint32_t)f->min_height, "CALL-12",
              "Frame Dimension less than the minimum supported value: %ux%u", width, height);
    REFUSE_IF(width > most || height > most || init->maxEncodeWidth > most || init->maxEncodeHeight > most, "ENG-14",
              "the size is above the card's %u", most);
    REFUSE_IF((init->maxEncodeWidth && width > init->maxEncodeWidth) ||
                  (init->maxEncodeHeight && height > init->maxEncodeHeight),
              "CALL-42", "%ux%u is above the session's maximum size", width, height);
    format->width = (int)width;
    format->height = (int)height;
    setup->max_width = (int)init->maxEncodeWidth;
    setup->max_height = (int)init->maxEncodeHeight;
    bool has_rate = init->frameRateNum && init->frameRateDen && (init->frameRateNum | init->frameRateDen) <= INT32_MAX;
    if (!has_rate && !setup->motion_only)
        doubt("CALL-10", "a frame rate of %u/%u", init->frameRateNum, init->frameRateDen);
    format->rate_num = has_rate ? (int)init->frameRateNum : 30;
    format->rate_den = has_rate ? (int)init->frameRateDen : 1;
    setup->rate.frame_rate = (double)format->rate_num / format->rate_den;
    set_aspect(init, format);
    format->initial_qp =
        26 + NVSIM_PASCAL - (int)nvsim_card(s->card)->encoder; /* so that generations differ in their headers */
    return NV_ENC_SUCCESS;
}

static NVENCSTATUS set_structure(struct session *s, const NV_ENC_INITIALIZE_PARAMS *init, const NV_ENC_CONFIG *config,
                                 const struct features *f, struct setup *setup)
{
    int interval = config->frameIntervalP, b_frames = interval > 0 ? interval - 1 : 0;
    const NV_ENC_RC_PARAMS *rc = &config->rcParams;
    REFUSE_IF(interval < 0 || b_frames > f->b_frames, "ENG-14", "frameIntervalP is %d, but the card has %d B-frames",
              interval, f->b_frames);
    REFUSE_IF(interval && config->gopLength <= (uint32_t)interval, "CALL-13",
              "Gop Length should be greater than number of B frames + 1");
    if (config->gopLength == NVENC_INFINITE_GOPLENGTH && b_frames)
        doubt("CALL-11", "an infinite GOP with B-frames");
    if (rc->zeroReorderDelay && b_frames)
        doubt("CALL-11", "zeroReorderDelay with B-frames");
    REFUSE_IF(rc->enableLookahead && !f->lookahead, "ENG-14", "the card has no lookahead");
    setup->p_interval = interval;
    setup->gop = config->gopLength ? config->gopLength : 1;
    setup->lookahead = rc->enableLookahead ? min_int(rc->lookaheadDepth, MAX_LOOKAHEAD - b_frames) : 0;
    if (rc->enableLookahead && setup->lookahead != rc->lookaheadDepth)
        doubt("CALL-11", "a lookahead of %d with %d B-frames", rc->lookaheadDepth, b_frames);
    setup->format.weighted = init->enableWeightedPrediction;
    REFUSE_IF(setup->format.weighted && !f->weighted, "ENG-14", "the card has no weighted prediction for this codec");
    REFUSE_IF(setup->format.weighted && b_frames, "CALL-14", "weighted prediction excludes B-frames");
    setup->fields = config->frameFieldMode > NV_ENC_PARAMS_FRAME_FIELD_MODE_FRAME;
    REFUSE_IF(setup->fields && !f->fields, "CALL-66", "the card cannot encode fields with this codec");
    if (!config->frameFieldMode)
        doubt("CALL-66", "frameFieldMode is not set");
    return NV_ENC_SUCCESS;
}

/* AV1 counts to 255. */
static void set_qps(enum codec codec, const NV_ENC_QP *given, int unset, int qps[3])
{
    uint32_t scale = codec == CODEC_AV1 ? 5 : 1;
    for (int type = 0; type < 3; type++) {
        uint32_t qp = !given              ? unset * scale
                      : type == PICTURE_P ? given->qpInterP
                      : type == PICTURE_B ? given->qpInterB
                                          : given->qpIntra;
        if (qp > 51 * scale)
            doubt("CALL-14", "a QP of %u", qp);
        qps[type] = qp > 51 * scale ? 51 : (int)(qp / scale);
    }
}

static NVENCSTATUS set_rate(struct session *s, const NV_ENC_RC_PARAMS *rc, struct setup *setup)
{
    enum { OLD_VBR_MIN_QP = 4, OLD_CBR_LOW_DELAY = 8, OLD_CBR = 16, OLD_VBR = 32 };
    struct rate_setup *rate = &setup->rate;
    enum codec codec = setup->format.codec;
    int mode = setup->rate_mode = rc->rateControlMode, top_quality = codec == CODEC_AV1 ? 63 : 51;
    bool old = mode == OLD_VBR_MIN_QP || mode == OLD_CBR_LOW_DELAY || mode == OLD_CBR || mode == OLD_VBR;
    REFUSE_IF((unsigned)mode > NV_ENC_PARAMS_RC_CBR && !(old && API < 1201), "CALL-14",
              "there is no rate control mode %d", mode);
    REFUSE_IF(rc->targetQuality > top_quality, "CALL-14", "targetQuality is %d", rc->targetQuality);
    REFUSE_IF((unsigned)rc->multiPass > NV_ENC_TWO_PASS_FULL_RESOLUTION, "CALL-14", "multiPass is %d", rc->multiPass);
    rate->constant_qp = mode == NV_ENC_PARAMS_RC_CONSTQP;
    rate->constant_rate = mode == NV_ENC_PARAMS_RC_CBR || mode == OLD_CBR_LOW_DELAY || mode == OLD_CBR;
    set_qps(codec, rate->constant_qp ? &rc->constQP : NULL, 0, rate->qp);
    set_qps(codec, rc->enableMinQP ? &rc->minQP : NULL, 0, rate->min_qp);
    set_qps(codec, rc->enableMaxQP ? &rc->maxQP : NULL, 51, rate->max_qp);
    for (int i = 0; i < 3; i++)
        REFUSE_IF(rate->min_qp[i] > rate->max_qp[i], "CALL-14", "minQP is above maxQP");
    if (rate->constant_qp)
        return NV_ENC_SUCCESS;
    if (rate->constant_rate && (!rc->averageBitRate || rc->targetQuality))
        doubt("CALL-14", "CBR needs an averageBitRate, and has no use for a targetQuality");
    if (!rate->constant_rate && rc->maxBitRate && rc->maxBitRate < rc->averageBitRate)
        doubt("CALL-14", "maxBitRate is below averageBitRate");
    rate->quality = rate->constant_rate ? 0 : (rc->targetQuality + rc->targetQualityLSB / 256.) * 51 / top_quality;
    if (rate->quality > 0 && rc->vbvBufferSize)
        doubt("CARD-3", "constant quality misbehaves with a vbvBufferSize");
    rate->average = rc->averageBitRate;
    rate->peak = rate->constant_rate ? rc->averageBitRate : rc->maxBitRate;
    rate->buffer = rc->vbvBufferSize;
    rate->initial_fullness = rc->vbvInitialDelay;
    return NV_ENC_SUCCESS;
}

static NVENCSTATUS set_quantisers(struct session *s, const NV_ENC_RC_PARAMS *rc, const struct features *f,
                                  struct setup *setup)
{
    struct stream_format *format = &setup->format;
    REFUSE_IF(rc->enableTemporalAQ && !f->temporal_aq, "ENG-14", "the card has no temporal AQ for this codec");
    setup->map_mode = rc->qpMapMode;
    REFUSE_IF((unsigned)rc->qpMapMode > NV_ENC_QP_MAP_DELTA, "CALL-59", "qpMapMode %d is reserved", rc->qpMapMode);
    REFUSE_IF(rc->qpMapMode == NV_ENC_QP_MAP_EMPHASIS &&
                  (format->codec != CODEC_H264 || rc->enableAQ || rc->enableTemporalAQ),
              "CALL-59", "emphasis maps are for H.264 without AQ");
    format->cb_offset = clamp_int(rc->cbQPIndexOffset, -12, 12);
    format->cr_offset = clamp_int(rc->crQPIndexOffset, -12, 12);
    if (format->codec != CODEC_AV1 &&
        (format->cb_offset != rc->cbQPIndexOffset || format->cr_offset != rc->crQPIndexOffset))
        doubt("CALL-58", "chroma QP offsets of %d and %d", rc->cbQPIndexOffset, rc->crQPIndexOffset);
#if API >= 1202
    bool levels =
        rc->lookaheadLevel != NV_ENC_LOOKAHEAD_LEVEL_0 && rc->lookaheadLevel != NV_ENC_LOOKAHEAD_LEVEL_AUTOSELECT;
    REFUSE_IF(levels && !f->temporal_filter, "ENG-14", "the card has no lookahead levels");
    setup->counts_frames |= levels;
#endif
    return NV_ENC_SUCCESS;
}

static NVENCSTATUS set_strips(struct session *s, const NV_ENC_INITIALIZE_PARAMS *init, const struct features *f,
                              struct setup *setup)
{
    int mode = API >= 1200 ? 0 : SPLIT_OFF, engines = nvsim_card(s->card)->engines[NVSIM_NVENC];
#if API >= 1201
    mode = init->splitEncodeMode;
#endif
    REFUSE_IF(mode > (API >= 1300 ? 4 : 3) && mode != SPLIT_OFF, "ENG-6", "there is no splitEncodeMode %d", mode);
    bool possible = f->split_frame && !setup->format.weighted && !init->enableMEOnlyMode;
    bool implicit = setup->format.height >= (setup->format.codec == CODEC_HEVC ? 2112 : 2048) &&
                    setup->preset <= (setup->low_latency ? 4 : 2);
    if (mode && mode != SPLIT_OFF && !possible)
        doubt("ENG-4", "split-frame encoding is forced where the card, the codec or weighted prediction rules it out");
    setup->strips = !possible || mode == SPLIT_OFF || (!mode && !implicit) ? 1
                    : mode < 2                                             ? engines
                                                                           : min_int(mode, engines);
    return NV_ENC_SUCCESS;
}

/* What real drivers are reported to get wrong, with no error. */
static void apply_driver_faults(const NV_ENC_RC_PARAMS *rc, struct setup *setup)
{
    const struct stream_format *format = &setup->format;
    struct rate_setup *rate = &setup->rate;
    int branch = nvsim_settings()->driver_branch;
    bool variable = !rate->constant_qp && !rate->constant_rate;
    if (format->codec == CODEC_AV1 && rate->peak >= 624230e3) { /* CARD-1: neither rate nor quality is heeded */
        rate->constant_qp = true;
        rate->qp[PICTURE_I] = rate->qp[PICTURE_P] = rate->qp[PICTURE_B] = 51;
    }
    if (format->codec != CODEC_H264 && variable && rate->quality > 0 && rate->peak <= 0) /* CARD-1 */
        rate->peak = level_bitrate(format);
    if (format->codec == CODEC_HEVC && format->depth > 8 && variable && branch >= 555 && !rc->enableMinQP) /* CARD-2 */
        rate->average /= 4;
    setup->ghosts =
        format->codec == CODEC_H264 && setup->preset >= 5 && !setup->b_reference_mode && branch < 550; /* CARD-7 */
    if (setup->counts_frames)                                                                          /* CARD-4 */
        setup->filter_delay = setup->p_interval + setup->lookahead + 3;
    /* A fault of a driver yet to come, which only a check of the result can find. */
    if (variable) {
        double share = (double)nvsim_setting_number("NVSIM_BITRATE_PERCENT", 100) / 100;
        rate->average *= share;
        rate->peak *= share;
    }
}

/* With no config a session keeps its own while the preset stays the same, and else takes the preset's. */
static NVENCSTATUS choose_config(struct session *s, const NV_ENC_INITIALIZE_PARAMS *init, NV_ENC_CONFIG *config,
                                 struct setup *setup)
{
    static const struct preset unnamed = {.speed = 4, .tuning = NV_ENC_TUNING_INFO_HIGH_QUALITY};
    const struct preset *preset = same_guid(init->presetGUID, (GUID){0}) ? &unnamed : find_preset(init->presetGUID);
    if (!preset)
        return refuse(s, NV_ENC_ERR_UNSUPPORTED_PARAM, "CALL-7", "the preset is not known");
    NV_ENC_TUNING_INFO tuning = preset->tuning ? preset->tuning : init->tuningInfo;
    REFUSE_IF(!tuning && !setup->motion_only, "CALL-7", "Presets P1-P7 need a valid tuningInfo");
    if (setup->motion_only && init->tuningInfo)
        doubt("CALL-65", "a tuning does not apply to motion estimation");
    TRY(preset_config(s, setup->format.codec, preset, tuning, config));
    setup->preset = preset->speed;
    setup->low_latency = tuning == NV_ENC_TUNING_INFO_LOW_LATENCY || tuning == NV_ENC_TUNING_INFO_ULTRA_LOW_LATENCY;
    setup->format.lossless = tuning == NV_ENC_TUNING_INFO_LOSSLESS;
    setup->counts_frames = tuning > NV_ENC_TUNING_INFO_LOSSLESS;
    if (init->encodeConfig) {
        const char *member = !setup->motion_only ? config_member(init) : "";
        TRY(check_struct(s, ID_NV_ENC_CONFIG, init->encodeConfig, member));
        *config = *init->encodeConfig;
    } else if (s->is.config && same_guid(init->presetGUID, s->is.preset)) {
        *config = *(const NV_ENC_CONFIG *)s->is.config;
    }
    return NV_ENC_SUCCESS;
}

NVENCSTATUS configure(struct session *s, const NV_ENC_INITIALIZE_PARAMS *init, NV_ENC_CONFIG *config,
                      struct setup *setup)
{
    enum codec codec;
    TRY(find_codec(s, init->encodeGUID, &codec));
    struct features features = features_of(s->card, codec);
    *setup = (struct setup){.format = {.codec = codec, .depth = 8, .temporal_layers = 1},
                            .motion_only = init->enableMEOnlyMode};
    REFUSE_IF(setup->motion_only && !features.motion_only, "ENG-14", "the card cannot estimate motion with this codec");
    TRY(choose_config(s, init, config, setup));
    TRY(check_modelled(s, init, config));
    TRY(set_picture(s, init, &features, setup));
    if (setup->motion_only) {
        /* The header calls these reserved here, but NVIDIA's sample, the one known client, leaves a preset's in. */
        const NV_ENC_CODEC_CONFIG *own = &config->encodeCodecConfig;
        if ((codec == CODEC_H264 ? own->h264Config.chromaFormatIDC : own->hevcConfig.chromaFormatIDC) != 1)
            doubt("CALL-65", "motion estimation is given no chroma format");
        if (config->rcParams.multiPass)
            doubt("CALL-65", "multipass does not apply to motion estimation");
        setup->strips = 1;
        return NV_ENC_SUCCESS;
    }
    TRY(set_structure(s, init, config, &features, setup));
    TRY(set_rate(s, &config->rcParams, setup));
    TRY(set_quantisers(s, &config->rcParams, &features, setup));
    TRY(set_strips(s, init, &features, setup));
    TRY(configure_codec(s, config, setup));
    apply_driver_faults(&config->rcParams, setup);
    return NV_ENC_SUCCESS;
}
