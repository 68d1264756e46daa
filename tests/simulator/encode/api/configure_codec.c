/* Checks and translates the settings that each codec keeps in a struct of its own. */
#include "api.h"

/** Those that need checking before they become part of the setup. */
struct asked {
    uint32_t chroma, level, tier, references, list_length, long_terms, layers, slice_mode, temporal_filter;
    int input_depth, output_depth;
    bool automatic_level, has_long_terms, has_layers, bypass, cabac, unmodelled;
};

static void read_vui(const NV_ENC_CONFIG_H264_VUI_PARAMETERS *vui, struct stream_format *format)
{
    if (vui->colourDescriptionPresentFlag && !vui->videoSignalTypePresentFlag)
        doubt("CALL-63", "a colour description without videoSignalTypePresentFlag");
    format->has_signal_type = vui->videoSignalTypePresentFlag != 0;
    format->video_format = (int)vui->videoFormat & 7;
    format->full_range = format->has_signal_type && vui->videoFullRangeFlag;
    format->has_colour = format->has_signal_type && vui->colourDescriptionPresentFlag;
    format->primaries = (int)vui->colourPrimaries & 255;
    format->transfer = (int)vui->transferCharacteristics & 255;
    format->matrix = (int)vui->colourMatrix & 255;
    format->has_chroma_location = vui->chromaSampleLocationFlag != 0;
    format->chroma_location = (int)(vui->chromaSampleLocationTop % 6);
}

/* The three structs give these fields the same names. */
#define READ_COMMON(c)                               \
    asked->chroma = (c)->chromaFormatIDC;            \
    asked->level = (c)->level;                       \
    setup->idr_period = (c)->idrPeriod;              \
    setup->refresh = (c)->enableIntraRefresh;        \
    setup->refresh_period = (c)->intraRefreshPeriod; \
    setup->refresh_length = (c)->intraRefreshCnt;    \
    setup->b_reference_mode = (c)->useBFramesAsRef

/* And H.264's and HEVC's these. */
#define READ_NAL_CODEC(c)                                           \
    asked->automatic_level = (c)->level == NV_ENC_LEVEL_AUTOSELECT; \
    asked->list_length = max_int((c)->numRefL0, (c)->numRefL1);     \
    asked->has_long_terms = (c)->enableLTR;                         \
    asked->long_terms = (c)->ltrNumFrames;                          \
    asked->slice_mode = (c)->sliceMode;                             \
    setup->trusts_long_terms = (c)->ltrTrustMode;                   \
    setup->slice_data = (int)((c)->sliceModeData & INT32_MAX);      \
    setup->delimiters = (c)->outputAUD;                             \
    setup->no_headers = (c)->disableSPSPPS;                         \
    setup->repeat_headers = (c)->repeatSPSPPS;                      \
    setup->single_slice_refresh = (c)->singleSliceIntraRefresh;     \
    setup->rate.filler = (c)->enableFillerDataInsertion;            \
    setup->format.sps_id = (int)((c)->spsId & 15);                  \
    setup->format.pps_id = (int)((c)->ppsId & 63)

static void read_h264(const NV_ENC_CONFIG_H264 *c, struct asked *asked, struct setup *setup)
{
    READ_COMMON(c);
    READ_NAL_CODEC(c);
    read_vui(&c->h264VUIParameters, &setup->format);
    asked->references = c->maxNumRefFrames;
    asked->has_layers = c->enableTemporalSVC || c->hierarchicalPFrames;
    asked->layers = c->numTemporalLayers;
    asked->bypass = c->qpPrimeYZeroTransformBypassFlag;
    asked->cabac = c->entropyCodingMode == NV_ENC_H264_ENTROPY_CODING_MODE_CABAC;
    asked->unmodelled = c->enableStereoMVC || c->separateColourPlaneFlag;
    setup->layer_prefixes = c->enableTemporalSVC && !c->disableSVCPrefixNalu;
    setup->recovery_points = c->outputRecoveryPointSEI;
    if (asked->has_layers && c->maxTemporalLayers && c->maxTemporalLayers < c->numTemporalLayers)
        doubt("LAYERS", "numTemporalLayers is above maxTemporalLayers");
    uint32_t most_layers = c->maxTemporalLayers ? c->maxTemporalLayers : 4;
    if (asked->has_layers && c->maxNumRefFrames && c->maxNumRefFrames + 4 < 2 * most_layers)
        doubt("LAYERS", "maxNumRefFrames is too small for maxTemporalLayers");
#if API >= 1202
    asked->input_depth = c->inputBitDepth;
    asked->output_depth = c->outputBitDepth;
#endif
#if API >= 1300
    asked->temporal_filter = c->tfLevel;
#endif
}

static void read_hevc(const NV_ENC_CONFIG_HEVC *c, struct asked *asked, struct setup *setup)
{
    READ_COMMON(c);
    READ_NAL_CODEC(c);
    read_vui(&c->hevcVUIParameters, &setup->format);
    asked->tier = c->tier;
    asked->references = c->maxNumRefFramesInDPB;
    asked->bypass = setup->format.lossless;
    asked->unmodelled = c->enableAlphaLayerEncoding;
    setup->max_cu_size = c->maxCUSize;
    setup->format.vps_id = (int)(c->vpsId & 15);
#if API >= 1200
    setup->recovery_points = c->outputRecoveryPointSEI;
#endif
#if API >= 1202
    asked->input_depth = c->inputBitDepth;
    asked->output_depth = c->outputBitDepth;
    asked->temporal_filter = c->tfLevel;
#else
    asked->output_depth = 8 + c->pixelBitDepthMinus8;
#endif
#if API >= 1300
    asked->has_layers = c->enableTemporalSVC;
    asked->layers = c->numTemporalLayers;
    asked->unmodelled |= c->enableMVHEVC;
    setup->mastering = c->outputMasteringDisplay;
    setup->light_level = c->outputMaxCll;
#endif
}

#if API >= 1200
static void read_av1(const NV_ENC_CONFIG_AV1 *c, struct asked *asked, struct setup *setup)
{
    struct stream_format *format = &setup->format;
    READ_COMMON(c);
    asked->automatic_level = c->level == NV_ENC_LEVEL_AV1_AUTOSELECT;
    asked->tier = c->tier;
    asked->references = c->maxNumRefFramesInDPB;
    asked->list_length = max_int(c->numFwdRefs, c->numBwdRefs);
    asked->unmodelled = c->outputAnnexBFormat;
    setup->delimiters = true;
    setup->no_headers = c->disableSeqHdr;
    setup->repeat_headers = c->repeatSeqHdr;
    setup->rate.filler = c->enableBitstreamPadding;
    format->has_colour = true;
    format->primaries = (int)c->colorPrimaries & 255;
    format->transfer = (int)c->transferCharacteristics & 255;
    format->matrix = (int)c->matrixCoefficients & 255;
    format->full_range = c->colorRange != 0;
    format->chroma_location = (int)(c->chromaSamplePosition % 3);
#if API >= 1202
    asked->input_depth = c->inputBitDepth;
    asked->output_depth = c->outputBitDepth;
#else
    asked->input_depth = 8 + c->inputPixelBitDepthMinus8;
    asked->output_depth = 8 + c->pixelBitDepthMinus8;
#endif
#if API >= 1300
    asked->has_long_terms = c->enableLTR;
    asked->long_terms = c->ltrNumFrames;
    asked->has_layers = c->enableTemporalSVC;
    asked->layers = c->numTemporalLayers;
    asked->temporal_filter = c->tfLevel;
    setup->mastering = c->outputMasteringDisplay;
    setup->light_level = c->outputMaxCll;
#endif
}
#endif

static NVENCSTATUS set_samples(struct session *s, const struct asked *asked, const struct features *f,
                               struct setup *setup)
{
    struct stream_format *format = &setup->format;
    if (API >= 1202 && (!asked->input_depth || !asked->output_depth))
        doubt("VER-3", "inputBitDepth and outputBitDepth must both be set");
    setup->input_depth = asked->input_depth;
    format->depth = asked->output_depth ? asked->output_depth : 8;
    REFUSE_IF((format->depth != 8 && format->depth != 10) ||
                  (asked->input_depth && asked->input_depth != 8 && asked->input_depth != 10),
              "VER-3", "bit depths of %d and %d", asked->input_depth, asked->output_depth);
    REFUSE_IF(format->depth > 8 && (!f->deep || (format->codec == CODEC_H264 && API < 1300)), "ENG-14",
              "the card has no 10-bit encoding for this codec");
    if (asked->input_depth > format->depth)
        doubt("CALL-15", "the driver converts only from 8 bits to 10");
    if (!asked->chroma)
        doubt("CALL-15", "chromaFormatIDC is not set");
    format->full_chroma = asked->chroma == 3;
    REFUSE_IF(asked->chroma == 2 || asked->chroma > 3 || (format->full_chroma && !f->full_chroma), "ENG-14",
              "the card has no chromaFormatIDC %u for this codec", asked->chroma);
    if (!format->full_chroma && (format->width | format->height) & 1)
        doubt("CALL-19", "what becomes of a 4:2:0 picture of %dx%d is not known", format->width, format->height);
    if (format->has_colour && !format->matrix && !format->full_chroma)
        doubt("CALL-63", "the matrix is 0, which is RGB; 2 is unspecified");
    const int *qp = setup->rate.qp;
    format->lossless = asked->bypass && setup->rate.constant_qp && !(qp[0] | qp[1] | qp[2]);
    if (asked->bypass && !format->lossless)
        doubt("LOSSLESS", "lossless coding needs a constant QP of 0");
    if (format->lossless)
        format->cb_offset = format->cr_offset = 0;
    setup->rate.filler &= setup->rate.constant_rate;
    return NV_ENC_SUCCESS;
}

static NVENCSTATUS set_references(struct session *s, const struct asked *asked, const struct features *f,
                                  struct setup *setup)
{
    struct stream_format *format = &setup->format;
    int b_frames = b_frames_of(setup), mode = setup->b_reference_mode = b_frames ? setup->b_reference_mode : 0;
    REFUSE_IF(mode < 0 || mode > 2 || mode & ~f->b_reference_modes, "ENG-14", "the card has no useBFramesAsRef %d",
              mode);
    REFUSE_IF(mode && asked->references && asked->references < 3, "CALL-12", "B-frames as references need a DPB of 3");
    REFUSE_IF(asked->list_length > (f->many_references ? 7U : 1U), "ENG-14",
              "the card cannot predict from %u references", asked->list_length);
    REFUSE_IF(asked->references > MAX_REFERENCES, "CALL-12", "a DPB of %u pictures", asked->references);
    if (asked->has_long_terms) {
        REFUSE_IF(b_frames, "CALL-55", "long-term references exclude B-frames");
        REFUSE_IF(asked->long_terms > (uint32_t)f->long_terms, "CALL-55", "the card has %d long-term references",
                  f->long_terms);
        if (!asked->long_terms || setup->trusts_long_terms)
            doubt("CALL-55", "enableLTR needs ltrNumFrames, and an ltrTrustMode of 0");
        if (asked->references && asked->references <= asked->long_terms)
            doubt("CALL-55", "the DPB has no room beside its long-term references");
        format->long_terms = (int)asked->long_terms;
    }
    if (asked->has_layers) {
        REFUSE_IF(asked->layers > (uint32_t)f->temporal_layers, "LAYERS", "the card has %d temporal layers",
                  f->temporal_layers);
        REFUSE_IF(format->codec == CODEC_H264 && asked->layers > 3, "CARD-8", "four H.264 layers are listed, but fail");
        if (!asked->layers || b_frames)
            doubt("LAYERS", "temporal layers need numTemporalLayers, and no B-frames");
        format->temporal_layers = b_frames ? 1 : max_int((int)asked->layers, 1);
    }
    int needed = mode == NV_ENC_BFRAME_REF_MODE_EACH ? b_frames + 2 : mode ? 4 : b_frames ? 2 : 1;
    needed = max_int(needed, 1 << format->temporal_layers >> 2) + format->long_terms;
    format->references = min_int(max_int(asked->references ? (int)asked->references : 4, needed), MAX_REFERENCES - 1);
    format->reorder = !b_frames ? 0 : mode == NV_ENC_BFRAME_REF_MODE_MIDDLE && b_frames > 1 ? 2 : 1;
    REFUSE_IF(asked->temporal_filter && (!f->temporal_filter || b_frames < 4), "ENG-14",
              "the temporal filter needs a card that has it, and 4 B-frames");
    return NV_ENC_SUCCESS;
}

static NVENCSTATUS set_recovery(struct session *s, const struct asked *asked, const struct features *f,
                                struct setup *setup)
{
    if (!setup->idr_period)
        setup->idr_period = setup->gop;
    if (setup->idr_period < setup->gop)
        doubt("CALL-11", "idrPeriod is %u, below gopLength", setup->idr_period);
    REFUSE_IF(asked->slice_mode > 3, "SLICES", "there is no sliceMode %u", asked->slice_mode);
    setup->slice_mode = (int)asked->slice_mode;
    setup->single_slice_refresh &= f->many_references;
    if (!setup->refresh)
        return NV_ENC_SUCCESS;
    REFUSE_IF(setup->refresh_period && setup->refresh_length > setup->refresh_period, "CALL-56",
              "intraRefreshCnt is above intraRefreshPeriod");
    if (setup->refresh_period && (!setup->refresh_length || setup->refresh_length == setup->refresh_period))
        doubt("CALL-56", "intraRefreshCnt must lie between 0 and intraRefreshPeriod");
    if (b_frames_of(setup))
        doubt("CALL-56", "intra refresh is ignored with B-frames");
    if (setup->refresh_period && setup->gop != NVENC_INFINITE_GOPLENGTH) {
        doubt("CALL-56", "intraRefreshPeriod is ignored unless the GOP is infinite");
        setup->refresh_period = 0;
    }
    return NV_ENC_SUCCESS;
}

/* A profile that is too low for the settings is raised. */
static NVENCSTATUS set_profile(struct session *s, GUID guid, const struct asked *asked, struct setup *setup)
{
    struct stream_format *format = &setup->format;
    int given = find_profile(guid, format->codec), needed = 0, usual = 0;
    REFUSE_IF(given < 0, "CALL-15", "the profile is not one of this codec's");
    if (format->codec == CODEC_H264) {
        needed = format->full_chroma || format->lossless                  ? 244
                 : format->depth > 8                                      ? 110
                 : b_frames_of(setup) || format->weighted || asked->cabac ? 77
                                                                          : 66;
        usual = 100;
    } else if (format->codec == CODEC_HEVC) {
        needed = format->full_chroma ? 4 : format->depth > 8 ? 2 : 1;
    }
    format->profile = max_int(given ? given & 255 : usual, needed);
    format->constraints = format->profile == (given & 255) ? given >> 8 : 0;
    if (given && format->profile != (given & 255))
        doubt("CALL-15", "the profile %d does not suit the other settings", given & 255);
    if (given && format->codec == CODEC_H264 && format->lossless && !format->full_chroma)
        doubt("CARD-8", "no known client names a profile for lossless 4:2:0 H.264");
    if (format->codec == CODEC_H264 && format->profile < 100)
        format->cr_offset = format->cb_offset;
    REFUSE_IF(asked->tier > 1, "CALL-15", "there is no tier %u", asked->tier);
    format->tier = (int)asked->tier;
    format->level = (int)(asked->level & INT32_MAX);
    const struct rate_setup *rate = &setup->rate;
    if (asked->automatic_level)
        choose_level(format, rate->peak > rate->average ? rate->peak : rate->average);
    /* No capability tells a client this beforehand, so asking is no breach. */
    REFUSE_IF(!asked->automatic_level && !level_holds(format, rate->average, rate->peak), NULL,
              "Invalid Level: %u does not hold this size and bitrate", asked->level);
    return NV_ENC_SUCCESS;
}

NVENCSTATUS configure_codec(struct session *s, const NV_ENC_CONFIG *config, struct setup *setup)
{
    struct features features = features_of(s->card, setup->format.codec);
    struct asked asked = {0};
    if (setup->format.codec == CODEC_H264)
        read_h264(&config->encodeCodecConfig.h264Config, &asked, setup);
    if (setup->format.codec == CODEC_HEVC)
        read_hevc(&config->encodeCodecConfig.hevcConfig, &asked, setup);
#if API >= 1200
    if (setup->format.codec == CODEC_AV1)
        read_av1(&config->encodeCodecConfig.av1Config, &asked, setup);
#endif
    if (asked.unmodelled)
        return refuse(s, NV_ENC_ERR_UNIMPLEMENTED, "UNMODELLED", "the simulator lacks a mode that is asked for");
    TRY(set_samples(s, &asked, &features, setup));
    TRY(set_references(s, &asked, &features, setup));
    TRY(set_recovery(s, &asked, &features, setup));
    return set_profile(s, config->profileGUID, &asked, setup);
}
