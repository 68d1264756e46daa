/* What the encoder stand-in's streams hold, as FFmpeg's decoders see them. All of it runs at the strict level. */
#include "encode_client.h"

#include <libavutil/mastering_display_metadata.h>
#include <math.h>

enum { GOOD = 36, BAD = 28, CODECS = CLIENT_API >= 1200 ? 3 : 2 };

/* Runs the block with an open client, `c`, for each of the first codecs. */
#define FOR_CODECS(count)     \
    test_use_simulator(NULL); \
    for (struct client *c = client_open(0, CLIENT_H264); c; c = next_codec(c, count))

static struct client *next_codec(struct client *c, int count)
{
    int next = (int)c->codec + 1;
    client_close(c);
    return next < count ? client_open(0, next) : NULL;
}

/* How many NAL units of this type a packet has. */
static int count_units(const struct client *c, int packet, int h264_type, int hevc_type)
{
    const uint8_t *bytes = c->packets[packet].bitstreamBufferPtr;
    int count = 0;
    for (uint32_t i = 3; i < c->packets[packet].bitstreamSizeInBytes; i++)
        if (memcmp(bytes + i - 3, "\0\0\1", 3) == 0)
            count += c->codec == CLIENT_H264 ? (bytes[i] & 31) == h264_type : bytes[i] >> 1 == hevc_type;
    return count;
}

static void encode_lossless(enum client_codec codec, NV_ENC_BUFFER_FORMAT format, int depth, int chroma)
{
    struct client *c = client_open(0, codec);
    c->format = format;
    c->noise = 20;
    c->init.tuningInfo = NV_ENC_TUNING_INFO_LOSSLESS;
    c->config.frameIntervalP = 3;
    c->config.rcParams.constQP = (NV_ENC_QP){0};
    CLIENT_SET(c, chromaFormatIDC, chroma);
    if (depth > 8)
        client_set_depth(c, depth);
    if (codec == CLIENT_H264)
        c->h264->qpPrimeYZeroTransformBypassFlag = 1;
    client_start(c);
    client_encode(c, 4);
    client_verify(c, 100);
    client_close(c);
}

TEST(lossless_coding_returns_every_sample)
{
    test_use_simulator("NVSIM_CARDS=rtx5090", NULL);
    for (enum client_codec codec = CLIENT_H264; codec <= CLIENT_HEVC; codec++) {
        encode_lossless(codec, NV_ENC_BUFFER_FORMAT_NV12, 8, 1);
        encode_lossless(codec, NV_ENC_BUFFER_FORMAT_YUV444, 8, 3);
        if (codec == CLIENT_H264 && CLIENT_API < 1300)
            continue;
        encode_lossless(codec, NV_ENC_BUFFER_FORMAT_YUV420_10BIT, 10, 1);
        encode_lossless(codec, NV_ENC_BUFFER_FORMAT_YUV444_10BIT, 10, 3);
    }
}

/* A coder whose idea of its references differed from the decoder's would drift further with each picture. */
TEST(random_settings_decode_without_drift)
{
    test_use_simulator(NULL);
    uint64_t seed = 1;
    for (int round = 0; round < test_rounds(12, 600); round++) {
        struct client *c = client_open(0, round % 2);
        uint32_t qp = test_random(&seed) % 24, deep = round % 2 && test_random(&seed) % 2,
                 full = test_random(&seed) % 2;
        c->format = deep ? (full ? NV_ENC_BUFFER_FORMAT_YUV444_10BIT : NV_ENC_BUFFER_FORMAT_YUV420_10BIT)
                         : (full ? NV_ENC_BUFFER_FORMAT_YUV444 : NV_ENC_BUFFER_FORMAT_NV12);
        if (deep)
            client_set_depth(c, 10);
        c->noise = (int)(test_random(&seed) % 12);
        c->init.encodeWidth -= 2 * (test_random(&seed) % 20);
        c->init.encodeHeight -= 2 * (test_random(&seed) % 40);
        c->config.frameIntervalP = (int)(test_random(&seed) % 6);
        c->init.enableWeightedPrediction = c->config.frameIntervalP == 1;
        c->config.gopLength = 6 + test_random(&seed) % 9;
        c->config.rcParams.constQP = (NV_ENC_QP){qp, qp, qp};
        c->config.rcParams.crQPIndexOffset = -(int)(test_random(&seed) % 5);
        CLIENT_SET(c, chromaFormatIDC, full ? 3 : 1);
        CLIENT_SET(c, useBFramesAsRef, test_random(&seed) % 3);
        CLIENT_SET(c, sliceMode, 3);
        CLIENT_SET(c, sliceModeData, test_random(&seed) % 4);
        client_start(c);
        client_encode(c, 16);
        client_verify(c, fmin(57.5 - qp, 50));
        client_close(c);
    }
}

TEST(pictures_come_in_coded_order_one_for_each_input)
{
    FOR_CODECS(2)
    {
        const int order[] = {0, 4, 2, 1, 3, 6, 5, 7, 9, 8};
        c->config.frameIntervalP = 4;
        CLIENT_SET(c, useBFramesAsRef, NV_ENC_BFRAME_REF_MODE_MIDDLE);
        client_start(c);
        for (int i = 0; i < 10; i++) {
            NV_ENC_PIC_PARAMS picture = client_prepare(c);
            picture.encodePicFlags = i == 7 ? NV_ENC_PIC_FLAG_FORCEIDR : 0;
            bool releases = i == 0 || i == 4 || i == 7;
            REQUIRE_EQ(client_submit(c, picture), releases ? NV_ENC_SUCCESS : NV_ENC_ERR_NEED_MORE_INPUT);
            while (releases && c->collected < c->submitted)
                client_collect(c);
        }
        client_verify(c, GOOD);
        for (int i = 0; i < 10; i++) {
            REQUIRE_EQ(c->packets[i].outputTimeStamp, order[i]);
            REQUIRE_EQ("PBII"[c->packets[i].pictureType], "IPBBBPBIPB"[i]);
            REQUIRE_EQ(av_get_picture_type_char(c->decoded[i]->pict_type), "IBBBPBPIBP"[i]);
            REQUIRE_EQ(count_units(c, i, 7, 33), i == 0);
        }
    }
}

TEST(headers_labels_and_slices_are_as_asked)
{
    FOR_CODECS(2)
    {
        *(c->codec == CLIENT_H264 ? &c->h264->h264VUIParameters : &c->hevc->hevcVUIParameters) =
            (NV_ENC_CONFIG_H264_VUI_PARAMETERS){.videoSignalTypePresentFlag = 1,
                                                .videoFormat = 5,
                                                .colourDescriptionPresentFlag = 1,
                                                .colourPrimaries = 9,
                                                .transferCharacteristics = 18,
                                                .colourMatrix = 1};
        c->init.darWidth = 4 * CLIENT_WIDTH;
        c->init.darHeight = 3 * CLIENT_HEIGHT;
        c->config.gopLength = 3;
        CLIENT_SET(c, idrPeriod, 0);
        CLIENT_SET(c, repeatSPSPPS, 1);
        CLIENT_SET(c, outputAUD, 1);
        CLIENT_SET(c, sliceMode, 3);
        CLIENT_SET(c, sliceModeData, 4);
        client_start(c);
        client_encode(c, 5);
        client_verify(c, GOOD);
        const AVFrame *frame = c->decoded[0];
        REQUIRE(frame->color_primaries == 9 && frame->color_trc == 18 && frame->colorspace == 1);
        REQUIRE(frame->sample_aspect_ratio.num == 4 && frame->sample_aspect_ratio.den == 3);
        for (int i = 0; i < 5; i++) {
            REQUIRE_EQ(count_units(c, i, 9, 35), 1);
            REQUIRE_EQ(count_units(c, i, 7, 33), i % 3 == 0);
            REQUIRE_EQ(i % 3 ? count_units(c, i, 1, 1) : count_units(c, i, 5, 19), 4);
        }
    }
}

static double bitrate(const struct client *c, int first, int count)
{
    double bytes = 0;
    for (int i = first; i < first + count; i++)
        bytes += c->packets[i].bitstreamSizeInBytes;
    return 8 * 30 * bytes / count;
}

TEST(the_bitrate_follows_a_change_without_an_idr)
{
    FOR_CODECS(CODECS)
    {
        c->noise = 16;
        c->config.rcParams.rateControlMode = NV_ENC_PARAMS_RC_CBR;
        c->config.rcParams.averageBitRate = 800000;
        client_start(c);
        client_encode(c, 30);
        c->config.rcParams.averageBitRate = 400000;
        REQUIRE_EQ(client_reconfigure(c, false), 0);
        client_encode(c, 30);
        client_verify(c, BAD);
        REQUIRE_MSG(fabs(bitrate(c, 0, 30) / 800000 - 1) < 0.1 && fabs(bitrate(c, 30, 30) / 400000 - 1) < 0.1,
                    "codec %d: %.0f, then %.0f", c->codec, bitrate(c, 0, 30), bitrate(c, 30, 30));
        for (int i = 1; i < 60; i++)
            REQUIRE_EQ(c->packets[i].pictureType, NV_ENC_PIC_TYPE_P);
    }
}

TEST(qp_bounds_hold_and_filler_makes_up_the_rate)
{
    FOR_CODECS(2)
    {
        NV_ENC_RC_PARAMS *rc = &c->config.rcParams;
        rc->rateControlMode = NV_ENC_PARAMS_RC_CBR;
        rc->averageBitRate = 5000000;
        rc->enableMinQP = 1;
        rc->minQP = (NV_ENC_QP){30, 30, 30};
        CLIENT_SET(c, enableFillerDataInsertion, 1);
        client_start(c);
        client_encode(c, 8);
        client_verify(c, BAD);
        REQUIRE(fabs(bitrate(c, 0, 8) / 5000000 - 1) < 0.01);
        for (int i = 0; i < 8; i++)
            REQUIRE(c->packets[i].frameAvgQP == 30 && client_psnr(c, i) < 40);
    }
}

TEST(a_session_changes_size_and_goes_on_after_its_end)
{
    FOR_CODECS(CODECS)
    {
        c->init.maxEncodeWidth = c->init.maxEncodeHeight = 256;
        c->config.frameIntervalP = 3;
        client_start(c);
        client_encode(c, 2);
        c->init.encodeWidth = 192;
        REQUIRE_EQ(client_reconfigure(c, true), 0);
        client_encode(c, 3);
        client_drain(c);
        REQUIRE_EQ(client_reconfigure(c, true), 0);
        client_encode(c, 2);
        client_verify(c, GOOD - 4 * (c->codec == CLIENT_AV1));
        for (int i = 0; i < 7; i++)
            REQUIRE_EQ(c->decoded[i]->width, i < 2 ? CLIENT_WIDTH : 192);
    }
}

TEST(captions_stay_with_their_pictures)
{
    FOR_CODECS(CODECS)
    {
        c->config.frameIntervalP = 3;
        c->config.rcParams.enableLookahead = 1;
        c->config.rcParams.lookaheadDepth = 2;
        client_start(c);
        for (int i = 0; i < 8; i++) {
            uint8_t captions[] = {181, 0, 0x31, 'G', 'A', '9', '4', 3, 0x41, 0, 0xfc, 0x80, i, 0xff};
            NV_ENC_SEI_PAYLOAD payload = {sizeof captions, 4, captions};
            NV_ENC_PIC_PARAMS picture = client_prepare(c);
            if (c->codec != CLIENT_AV1) {
                CLIENT_SET_PICTURE(c, picture, seiPayloadArray, &payload);
                CLIENT_SET_PICTURE(c, picture, seiPayloadArrayCnt, 1);
            }
#if CLIENT_API >= 1200
            if (c->codec == CLIENT_AV1)
                picture.codecPicParams.av1PicParams =
                    (NV_ENC_PIC_PARAMS_AV1){.obuPayloadArray = &payload, .obuPayloadArrayCnt = 1};
#endif
            client_submit(c, picture);
        }
        client_verify(c, BAD);
        for (int i = 0; i < 8; i++) {
            const AVFrameSideData *found = av_frame_get_side_data(c->decoded[i], AV_FRAME_DATA_A53_CC);
            REQUIRE(found && found->size == 3 && found->data[2] == i);
        }
    }
}

#if CLIENT_API >= 1300
TEST(hdr_fields_reach_the_decoder)
{
    test_use_simulator(NULL);
    for (enum client_codec codec = CLIENT_HEVC; codec <= CLIENT_AV1; codec++) {
        struct client *c = client_open(0, codec);
        MASTERING_DISPLAY_INFO display = {.g = {8500, 39850},
                                          .b = {6550, 2300},
                                          .r = {35400, 14600},
                                          .whitePoint = {15635, 16450},
                                          .maxLuma = 10000000,
                                          .minLuma = 50};
        if (codec == CLIENT_HEVC)
            c->hevc->outputMasteringDisplay = 1;
        else
            c->config.encodeCodecConfig.av1Config.outputMasteringDisplay = 1;
        client_start(c);
        NV_ENC_PIC_PARAMS picture = client_prepare(c);
        *(codec == CLIENT_HEVC ? &picture.codecPicParams.hevcPicParams.pMasteringDisplay
                               : &picture.codecPicParams.av1PicParams.pMasteringDisplay) = &display;
        REQUIRE_EQ(client_submit(c, picture), 0);
        client_verify(c, BAD);
        const AVFrameSideData *found = av_frame_get_side_data(c->decoded[0], AV_FRAME_DATA_MASTERING_DISPLAY_METADATA);
        REQUIRE(found);
        const AVMasteringDisplayMetadata *read = (const void *)found->data;
        REQUIRE(read->display_primaries[0][0].num == 35400 && read->max_luminance.num == 10000000);
        client_close(c);
    }
}
#endif

TEST(a_qp_map_and_a_chroma_offset_change_the_quality)
{
    FOR_CODECS(2)
    {
        int8_t map[13 * 9] = {0};
        int columns = c->codec == CLIENT_H264 ? 13 : 7, rows = c->codec == CLIENT_H264 ? 9 : 5;
        memset(map, 16, columns * (c->codec == CLIENT_H264 ? 4 : 2));
        c->noise = 16;
        c->config.rcParams.qpMapMode = NV_ENC_QP_MAP_DELTA;
        client_start(c);
        NV_ENC_PIC_PARAMS picture = client_prepare(c);
        picture.qpDeltaMap = map;
        picture.qpDeltaMapSize = columns * rows;
        REQUIRE_EQ(client_submit(c, picture), 0);
        c->config.rcParams.crQPIndexOffset = 12;
        REQUIRE_EQ(client_reconfigure(c, true), 0);
        client_encode(c, 1);
        client_verify(c, BAD);
        REQUIRE(client_psnr_of_rows(c, 0, 48, 64) + 6 < client_psnr_of_rows(c, 0, 64, 80));
        REQUIRE(client_psnr(c, 1) + 4 < client_psnr_of_rows(c, 0, 64, CLIENT_HEIGHT));
    }
}

/* With these packets lost, the picture before @p recovered is wrong, and all from there on are right. */
static void require_recovery(struct client *c, uint64_t lost, int recovered)
{
    client_verify(c, GOOD);
    client_decode(c, lost);
    REQUIRE_MSG(client_psnr(c, recovered - 1) < GOOD, "codec %d: the loss did no harm", c->codec);
    for (int i = recovered; i < c->submitted; i++)
        REQUIRE_MSG(client_psnr(c, i) > GOOD, "codec %d: picture %d has %.1f dB", c->codec, i, client_psnr(c, i));
    for (int i = 1; i < c->submitted; i++)
        REQUIRE_EQ(c->packets[i].pictureType, NV_ENC_PIC_TYPE_P);
}

TEST(invalidating_references_mends_a_loss)
{
    FOR_CODECS(2)
    {
        client_start(c);
        client_encode(c, 6);
        REQUIRE_EQ(c->api.nvEncInvalidateRefFrames(c->session, 4), 0);
        client_encode(c, 3);
        require_recovery(c, 1 << 4, 6);
    }
}

TEST(a_long_term_reference_mends_a_long_loss)
{
    FOR_CODECS(2)
    {
        CLIENT_SET(c, enableLTR, 1);
        CLIENT_SET(c, ltrNumFrames, 2);
        client_start(c);
        for (int i = 0; i < 14; i++) {
            NV_ENC_PIC_PARAMS picture = client_prepare(c);
            CLIENT_SET_PICTURE(c, picture, ltrMarkFrame, i == 0 || i == 4);
            CLIENT_SET_PICTURE(c, picture, ltrMarkFrameIdx, i == 0);
            CLIENT_SET_PICTURE(c, picture, ltrUseFrames, i == 11);
            CLIENT_SET_PICTURE(c, picture, ltrUseFrameBitmap, 1);
            REQUIRE_EQ(client_submit(c, picture), 0);
        }
        require_recovery(c, 0x1f << 5, 11);
        REQUIRE(c->packets[4].ltrFrame && c->packets[11].ltrFrameBitmap == 1);
    }
}

TEST(a_wave_of_intra_refresh_mends_a_loss)
{
    FOR_CODECS(2)
    {
        c->config.gopLength = NVENC_INFINITE_GOPLENGTH;
        CLIENT_SET(c, idrPeriod, 0);
        CLIENT_SET(c, enableIntraRefresh, 1);
        CLIENT_SET(c, intraRefreshPeriod, 8);
        CLIENT_SET(c, intraRefreshCnt, 3);
        client_start(c);
        client_encode(c, 13);
        require_recovery(c, 1 << 3, 10);
        for (int i = 1; i < 13; i++)
            REQUIRE_EQ(count_units(c, i, 1, 1), i >= 8 && i <= 10 ? 3 : 1);
    }
}

TEST(upper_temporal_layers_can_be_dropped)
{
    FOR_CODECS(CLIENT_API >= 1300 ? 2 : 1)
    {
#if CLIENT_API >= 1300
        CLIENT_SET(c, enableTemporalSVC, 1);
        CLIENT_SET(c, numTemporalLayers, 3);
#else
        c->h264->enableTemporalSVC = 1;
        c->h264->numTemporalLayers = 3;
#endif
        client_start(c);
        client_encode(c, 13);
        client_verify(c, GOOD);
        for (int i = 0; i < 13; i++)
            REQUIRE_EQ(c->packets[i].temporalId, "0212"[i % 4] - '0');
        for (int step = 2; step <= 4; step += 2) {
            client_decode(c, step == 2 ? 0xaaaa : 0xeeee);
            for (int i = 0; i < 13; i += step)
                REQUIRE(client_psnr(c, i) > GOOD);
        }
    }
}

TEST(motion_estimation_finds_a_known_shift)
{
    FOR_CODECS(2)
    {
        c->init.enableMEOnlyMode = 1;
        c->init.tuningInfo = NV_ENC_TUNING_INFO_UNDEFINED;
        c->init.encodeConfig = NULL;
        client_start(c);
        for (int slot = 0; slot < 2; slot++) {
            client_upload(c, slot, slot ? 0 : 5, NULL);
            client_map(c, slot);
        }
        NV_ENC_MEONLY_PARAMS search = {.version = NV_ENC_MEONLY_PARAMS_VER,
                                       .inputWidth = CLIENT_WIDTH,
                                       .inputHeight = CLIENT_HEIGHT,
                                       .inputBuffer = c->slots[0].mapped,
                                       .referenceFrame = c->slots[1].mapped,
                                       .mvBuffer = c->slots[0].output,
                                       .bufferFmt = c->format};
        REQUIRE_EQ(c->api.nvEncRunMotionEstimationOnly(c->session, &search), 0);
        client_collect(c);
        const NV_ENC_H264_MV_DATA *blocks = c->packets[0].bitstreamBufferPtr;
        const NV_ENC_HEVC_MV_DATA *units = c->packets[0].bitstreamBufferPtr;
        NV_ENC_MVECTOR found = c->codec == CLIENT_H264 ? blocks[3 * 13 + 4].mv[0] : units[1].mv[0];
        REQUIRE(found.mvx == 4 * 15 && found.mvy == 4 * 5);
        uint32_t size = c->packets[0].bitstreamSizeInBytes, trees = 0;
        for (size_t i = 0; c->codec == CLIENT_HEVC && i < size / sizeof *units; i++)
            trees += units[i].lastCUInCTB;
        REQUIRE(c->codec == CLIENT_H264 ? size == 13 * 9 * sizeof *blocks : trees == 7 * 5);
    }
}
