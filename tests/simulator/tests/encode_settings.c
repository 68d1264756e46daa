/* Each setting that the encoder stand-in minds, made wrong in turn. */
#include "encode_client.h"

enum { ADA, PASCAL, TAKEN = NV_ENC_SUCCESS, INVALID = NV_ENC_ERR_INVALID_PARAM };

static void start(void)
{
    test_use_simulator("NVSIM_LEVEL=driver", "NVSIM_CARDS=rtx4090,gtx1060", NULL);
}

static void judge(struct client *c, const char *rule, int status, const char *change)
{
    char name[64];
    snprintf(name, sizeof name, "breach.%s", rule);
    int64_t before = sim_count(name), all_before = sim_count("breaches");
    int got = c->api.nvEncInitializeEncoder(c->session, &c->init);
    REQUIRE_MSG(got == status, "%s gave %d, not %d", change, got, status);
    REQUIRE_MSG(*rule ? sim_count(name) > before : sim_count("breaches") == all_before, "%s: wrong verdict", change);
    REQUIRE(got == NV_ENC_SUCCESS || *c->api.nvEncGetLastErrorString(c->session));
    client_close(c);
}

/* The change is a breach of the rule ("" for none), and initialising returns the status. */
#define CHANGE(card, codec, rule, status, ...)                \
    do {                                                      \
        struct client *c = client_open(card, CLIENT_##codec); \
        __VA_ARGS__;                                          \
        judge(c, rule, status, #__VA_ARGS__);                 \
    } while (0)

#define RC c->config.rcParams
#define B_FRAMES(count) (c->config.frameIntervalP = (count) + 1)

TEST(structs_need_their_version_and_zeros_in_reserved_fields)
{
    start();
    CHANGE(ADA, H264, "", TAKEN, (void)0);
    CHANGE(ADA, H264, "CALL-1", NV_ENC_ERR_INVALID_VERSION, c->init.version++);
    CHANGE(ADA, H264, "CALL-1", NV_ENC_ERR_INVALID_VERSION, c->config.version = 0);
    CHANGE(ADA, H264, "CALL-1", TAKEN, c->init.reserved2[63] = c);
    CHANGE(ADA, H264, "CALL-1", TAKEN, RC.reservedBitFields = 1);
    CHANGE(ADA, HEVC, "CALL-1", TAKEN, c->hevc->hevcVUIParameters.reserved[11] = 1);
    CHANGE(ADA, H264, "CALL-6", NV_ENC_ERR_UNSUPPORTED_PARAM, c->init.encodeGUID.Data1++);
    CHANGE(ADA, H264, "CALL-7", NV_ENC_ERR_UNSUPPORTED_PARAM, c->init.presetGUID.Data1++);
    CHANGE(ADA, H264, "CALL-7", INVALID, c->init.tuningInfo = NV_ENC_TUNING_INFO_UNDEFINED);
    CHANGE(ADA, H264, "CALL-10", INVALID, c->init.enableEncodeAsync = 1);
    CHANGE(ADA, H264, "CALL-10", TAKEN, c->init.frameRateDen = 0);
    CHANGE(ADA, H264, "CALL-65", TAKEN, c->init.enableMEOnlyMode = 1);
    CHANGE(ADA, HEVC, "CALL-65", TAKEN, c->init.enableMEOnlyMode = 1; c->init.tuningInfo = 0;
           c->config.rcParams.multiPass = 0; c->hevc->chromaFormatIDC = 0);
    CHANGE(ADA, H264, "UNMODELLED", NV_ENC_ERR_UNIMPLEMENTED, c->init.enablePTD = 0);
    CHANGE(ADA, HEVC, "UNMODELLED", NV_ENC_ERR_UNIMPLEMENTED, c->hevc->enableAlphaLayerEncoding = 1);
}

TEST(cards_differ_in_what_they_take)
{
    start();
    CHANGE(ADA, H264, "CALL-12", INVALID, c->init.encodeWidth = 144);
    CHANGE(PASCAL, H264, "", TAKEN, c->init.encodeWidth = 144);
    CHANGE(ADA, H264, "ENG-14", INVALID, c->init.encodeWidth = 4098);
    CHANGE(ADA, HEVC, "", TAKEN, c->init.encodeWidth = 4098);
    CHANGE(ADA, H264, "ENG-14", INVALID, B_FRAMES(5));
    CHANGE(ADA, HEVC, "", TAKEN, B_FRAMES(5));
    CHANGE(PASCAL, HEVC, "ENG-14", INVALID, B_FRAMES(1));
    CHANGE(PASCAL, HEVC, "ENG-14", INVALID, RC.enableTemporalAQ = 1);
    CHANGE(PASCAL, H264, "ENG-14", INVALID, c->h264->numRefL0 = NV_ENC_NUM_REF_FRAMES_2);
    CHANGE(ADA, H264, "CALL-66", INVALID, c->config.frameFieldMode = NV_ENC_PARAMS_FRAME_FIELD_MODE_FIELD);
    CHANGE(PASCAL, H264, "", TAKEN, c->config.frameFieldMode = NV_ENC_PARAMS_FRAME_FIELD_MODE_FIELD);
#if CLIENT_API >= 1202
    CHANGE(ADA, H264, "ENG-14", INVALID, client_set_depth(c, 10));
    CHANGE(ADA, HEVC, "VER-3", TAKEN, client_set_depth(c, 0));
    CHANGE(ADA, HEVC, "ENG-14", INVALID, c->hevc->tfLevel = NV_ENC_TEMPORAL_FILTER_LEVEL_4);
    CHANGE(ADA, H264, "ENG-4", TAKEN, c->init.splitEncodeMode = NV_ENC_SPLIT_TWO_FORCED_MODE);
    CHANGE(PASCAL, HEVC, "ENG-4", TAKEN, c->init.splitEncodeMode = NV_ENC_SPLIT_TWO_FORCED_MODE);
    CHANGE(ADA, HEVC, "ENG-6", INVALID, c->init.splitEncodeMode = 9);
    CHANGE(ADA, AV1, "ENG-14", INVALID, c->config.encodeCodecConfig.av1Config.chromaFormatIDC = 3);
    CHANGE(ADA, AV1, "", INVALID, c->config.encodeCodecConfig.av1Config.level = 0, c->init.encodeWidth = 1280);
#endif
}

TEST(the_structure_of_pictures_must_be_possible)
{
    start();
    CHANGE(ADA, H264, "CALL-13", INVALID, c->config.gopLength = 1);
    CHANGE(ADA, H264, "", TAKEN, c->config.gopLength = 1, c->config.frameIntervalP = 0);
    CHANGE(ADA, H264, "CALL-11", TAKEN, c->config.gopLength = 500);
    CHANGE(ADA, H264, "CALL-11", TAKEN, B_FRAMES(1),
           c->h264->idrPeriod = c->config.gopLength = NVENC_INFINITE_GOPLENGTH);
    CHANGE(ADA, H264, "CALL-11", TAKEN, B_FRAMES(2), RC.enableLookahead = 1, RC.lookaheadDepth = 30);
    CHANGE(ADA, H264, "CALL-12", INVALID, B_FRAMES(2), c->h264->maxNumRefFrames = 2,
           c->h264->useBFramesAsRef = NV_ENC_BFRAME_REF_MODE_MIDDLE);
    CHANGE(ADA, HEVC, "CALL-14", INVALID, B_FRAMES(1), c->init.enableWeightedPrediction = 1);
    CHANGE(ADA, H264, "CALL-42", INVALID, c->init.maxEncodeWidth = 160);
    CHANGE(ADA, HEVC, "CALL-55", INVALID, B_FRAMES(1), c->hevc->enableLTR = c->hevc->ltrNumFrames = 1);
    CHANGE(ADA, HEVC, "CALL-55", INVALID, c->hevc->enableLTR = 1, c->hevc->ltrNumFrames = 8);
    CHANGE(ADA, H264, "CALL-55", TAKEN, c->h264->enableLTR = 1);
    CHANGE(ADA, H264, "CALL-56", TAKEN, B_FRAMES(1), c->h264->enableIntraRefresh = 1);
    CHANGE(ADA, H264, "CALL-56", TAKEN, c->h264->enableIntraRefresh = c->h264->intraRefreshCnt = 1,
           c->h264->intraRefreshPeriod = 9);
    CHANGE(ADA, H264, "LAYERS", INVALID, c->h264->enableTemporalSVC = 1, c->h264->numTemporalLayers = 5);
    CHANGE(ADA, H264, "LAYERS", TAKEN, c->h264->enableTemporalSVC = 1);
    CHANGE(ADA, H264, "SLICES", INVALID, c->h264->sliceMode = 4);
}

TEST(rates_formats_and_labels_must_agree)
{
    start();
    CHANGE(ADA, H264, "CALL-14", TAKEN, RC.rateControlMode = NV_ENC_PARAMS_RC_CBR);
    CHANGE(ADA, H264, "CALL-14", INVALID, RC.targetQuality = 52);
    CHANGE(ADA, H264, "CALL-14", TAKEN, RC.constQP.qpInterB = 52);
    CHANGE(ADA, H264, "CALL-14", INVALID, RC.enableMinQP = RC.enableMaxQP = 1, RC.minQP.qpIntra = 9);
    CHANGE(ADA, H264, "", INVALID, RC.rateControlMode = NV_ENC_PARAMS_RC_VBR, RC.maxBitRate = 50000000,
           c->h264->level = 30);
    CHANGE(ADA, HEVC, "", INVALID, c->hevc->level = 41);
    CHANGE(ADA, H264, "CALL-15", INVALID, c->config.profileGUID = NV_ENC_HEVC_PROFILE_MAIN_GUID);
    CHANGE(ADA, H264, "CALL-15", TAKEN, B_FRAMES(1), c->config.profileGUID = NV_ENC_H264_PROFILE_BASELINE_GUID);
    CHANGE(ADA, HEVC, "CALL-15", TAKEN, client_set_depth(c, 10), c->config.profileGUID = NV_ENC_HEVC_PROFILE_MAIN_GUID);
    CHANGE(ADA, H264, "CALL-19", TAKEN, c->init.encodeHeight = 135);
    CHANGE(ADA, H264, "CALL-58", TAKEN, RC.cbQPIndexOffset = 13);
    CHANGE(ADA, HEVC, "CALL-59", INVALID, RC.qpMapMode = NV_ENC_QP_MAP_EMPHASIS);
    CHANGE(ADA, H264, "CALL-63", TAKEN, c->h264->h264VUIParameters.colourDescriptionPresentFlag = 1);
    CHANGE(ADA, H264, "LOSSLESS", TAKEN, c->h264->qpPrimeYZeroTransformBypassFlag = 1);
}

#define VBR RC.rateControlMode = NV_ENC_PARAMS_RC_VBR

TEST(limits_that_the_headers_do_not_state)
{
    start();
    CHANGE(ADA, H264, "CARD-3", TAKEN, VBR, RC.targetQuality = 20, RC.vbvBufferSize = 1000000);
    CHANGE(ADA, H264, "", TAKEN, VBR, c->h264->level = 30, RC.maxBitRate = 12000000);
    CHANGE(ADA, H264, "", INVALID, VBR, c->h264->level = 30, RC.maxBitRate = 12500000);
    CHANGE(ADA, H264, "CARD-8", INVALID, c->h264->enableTemporalSVC = 1, c->h264->numTemporalLayers = 4);
    CHANGE(ADA, H264, "CARD-8", TAKEN, c->h264->qpPrimeYZeroTransformBypassFlag = 1, RC.constQP = (NV_ENC_QP){0},
           c->config.profileGUID = NV_ENC_H264_PROFILE_HIGH_444_GUID);
#if CLIENT_API >= 1200
#define AV1_LEVEL(name) c->config.encodeCodecConfig.av1Config.level = NV_ENC_LEVEL_AV1_##name
    CHANGE(ADA, AV1, "", INVALID, AV1_LEVEL(62));
    CHANGE(ADA, AV1, "", TAKEN, VBR, AV1_LEVEL(4), RC.maxBitRate = 8000000);
    CHANGE(ADA, AV1, "", INVALID, VBR, AV1_LEVEL(4), RC.maxBitRate = 8100000);
#endif
}

static NV_ENC_CONFIG preset_of(struct client *c, GUID preset, NV_ENC_TUNING_INFO tuning)
{
    NV_ENC_PRESET_CONFIG answer = {.version = NV_ENC_PRESET_CONFIG_VER, .presetCfg.version = NV_ENC_CONFIG_VER};
    REQUIRE_EQ(c->api.nvEncGetEncodePresetConfigEx(c->session, c->init.encodeGUID, preset, tuning, &answer), 0);
    return answer.presetCfg;
}

static int capability(struct client *c, NV_ENC_CAPS cap)
{
    int value = -1;
    NV_ENC_CAPS_PARAM query = {.version = NV_ENC_CAPS_PARAM_VER, .capsToQuery = cap};
    REQUIRE_EQ(c->api.nvEncGetEncodeCaps(c->session, c->init.encodeGUID, &query, &value), 0);
    return value;
}

TEST(presets_and_capabilities_follow_the_card)
{
    start();
    for (int card = ADA; card <= PASCAL; card++) {
        struct client *c = client_open(card, CLIENT_HEVC);
        NV_ENC_CONFIG slow = preset_of(c, NV_ENC_PRESET_P7_GUID, NV_ENC_TUNING_INFO_HIGH_QUALITY);
        NV_ENC_CONFIG live = preset_of(c, NV_ENC_PRESET_P6_GUID, NV_ENC_TUNING_INFO_LOW_LATENCY);
        REQUIRE_EQ(slow.frameIntervalP, card == ADA ? 4 : 1);
        REQUIRE(slow.rcParams.enableLookahead && slow.rcParams.lookaheadDepth >= 28 && slow.gopLength == 250);
        REQUIRE(live.frameIntervalP == 1 && live.gopLength == NVENC_INFINITE_GOPLENGTH);
        REQUIRE_EQ(live.rcParams.rateControlMode, NV_ENC_PARAMS_RC_CBR);
        REQUIRE_EQ(capability(c, NV_ENC_CAPS_NUM_ENCODER_ENGINES), card == ADA ? 2 : 1);
        REQUIRE_EQ(capability(c, NV_ENC_CAPS_NUM_MAX_BFRAMES), card == ADA ? 5 : 0);
        uint32_t codecs = 0;
        REQUIRE_EQ(c->api.nvEncGetEncodeGUIDCount(c->session, &codecs), 0);
        REQUIRE_EQ(codecs, card == ADA && CLIENT_API >= 1200 ? 3 : 2);
        client_close(c);
    }
}
