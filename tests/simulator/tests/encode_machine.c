/* The encoder stand-in as part of a machine: the session limit, engine time, faults, its settings and its files. */
#include "encode_client.h"

#include <math.h>

static const char *file_text(const char *path)
{
    static char text[65536];
    FILE *file = fopen(path, "r");
    REQUIRE(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

TEST(the_limit_refuses_with_the_drivers_code_and_is_logged)
{
    test_use_simulator("NVSIM_CARDS=rtx4090,l40", "NVSIM_SESSION_LIMIT=1", "NVSIM_REFUSAL_CODE=10",
                       "NVSIM_SESSION_LOG=log", NULL);
    struct client *c = client_open(0, CLIENT_HEVC);
    void *refused;
    REQUIRE_EQ(client_open_session(c, &refused), NV_ENC_ERR_OUT_OF_MEMORY);
    REQUIRE_EQ(c->api.nvEncDestroyEncoder(refused), 0);
    client_close(client_open(1, CLIENT_HEVC));
    client_start(c);
    client_close(c);
    const char *events[] = {" open 0\n",  " refused 0\n",           " open 1\n",
                            " close 1\n", " init 0 hevc 200x136\n", " close 0\n"};
    const char *log = file_text("log");
    for (int i = 0; i < 6; i++) {
        log = strstr(log, events[i]);
        REQUIRE_MSG(log, "no%s", events[i]);
    }
    REQUIRE_EQ(sim_count("machine.card0.sessions"), 0);
}

static void require_headers(int card, int codec, uint8_t bytes[NV_MAX_SEQ_HDR_LEN])
{
    struct client *c = client_open(card, codec);
    uint32_t size = 0;
    NV_ENC_SEQUENCE_PARAM_PAYLOAD payload = {.version = NV_ENC_SEQUENCE_PARAM_PAYLOAD_VER,
                                             .inBufferSize = NV_MAX_SEQ_HDR_LEN,
                                             .spsppsBuffer = bytes,
                                             .outSPSPPSPayloadSize = &size};
    client_start(c);
    REQUIRE_EQ(c->api.nvEncGetSequenceParams(c->session, &payload), 0);
    client_encode(c, 1);
    client_verify(c, 30);
    REQUIRE(size && memmem(c->packets[0].bitstreamBufferPtr, c->packets[0].bitstreamSizeInBytes, bytes, size));
    client_close(c);
}

TEST(parameter_sets_differ_only_between_generations)
{
    test_use_simulator("NVSIM_CARDS=rtx4090,l4,rtx5090", NULL);
    for (int codec = 0; codec < (CLIENT_API >= 1200 ? 3 : 2); codec++) {
        uint8_t headers[3][NV_MAX_SEQ_HDR_LEN] = {{0}};
        for (int card = 0; card < 3; card++)
            require_headers(card, codec, headers[card]);
        REQUIRE(memcmp(headers[0], headers[1], NV_MAX_SEQ_HDR_LEN) == 0);
        REQUIRE(memcmp(headers[0], headers[2], NV_MAX_SEQ_HDR_LEN) != 0);
    }
}

TEST(a_picture_takes_the_engine_time_of_its_preset)
{
    test_use_simulator("NVSIM_CARDS=rtx4090:clock=2415", "NVSIM_TIME_SCALE=100", NULL);
    struct client *c = client_open(0, CLIENT_HEVC);
    c->init.presetGUID = NV_ENC_PRESET_P5_GUID;
#if CLIENT_API >= 1201
    c->init.splitEncodeMode = NV_ENC_SPLIT_TWO_FORCED_MODE;
#endif
    client_start(c);
    client_encode(c, 4);
    client_verify(c, 35);
    double wanted = 4 * 100 * 1e9 / 411 * CLIENT_WIDTH * CLIENT_HEIGHT / (1920 * 1080);
    REQUIRE(fabs((double)sim_count("machine.card0.nvenc_busy_ns") / wanted - 1) < 0.01);
    REQUIRE_EQ(c->packets[0].numSlices, CLIENT_API >= 1201 ? 2 : 1);
    client_close(c);
}

TEST(a_failed_call_can_be_repeated_and_a_lost_card_torn_down)
{
    test_use_simulator(NULL);
    struct client *c = client_open(0, CLIENT_H264);
    client_start(c);
    sim_inject("nvEncEncodePicture:1:18,nvEncLockBitstream:1,nvEncEncodePicture:5:lost");
    REQUIRE_EQ(client_submit(c, client_prepare(c)), NV_ENC_ERR_ENCODER_BUSY);
    REQUIRE_EQ(client_submit(c, client_params(c)), 0);
    REQUIRE_EQ(client_lock(c, 0), NV_ENC_ERR_GENERIC);
    client_verify(c, 35);
    REQUIRE_EQ(client_reconfigure(c, true), 0);
    client_encode(c, 1);
    REQUIRE_EQ(client_submit(c, client_prepare(c)), NV_ENC_ERR_DEVICE_NOT_EXIST);
    REQUIRE_EQ(c->api.nvEncDestroyEncoder(c->session), NV_ENC_ERR_DEVICE_NOT_EXIST);
    REQUIRE_EQ(sim_count("machine.sessions"), 0);
    static struct client *volatile written_off;
    written_off = c;
    REQUIRE(written_off);
}

TEST(a_full_card_refuses_to_initialise)
{
    test_use_simulator("NVSIM_MEMORY_MIB=512", NULL);
    struct client *c = client_open(0, CLIENT_HEVC);
    c->init.encodeWidth = c->init.encodeHeight = 8192;
    REQUIRE_EQ(c->api.nvEncInitializeEncoder(c->session, &c->init), NV_ENC_ERR_OUT_OF_MEMORY);
    client_close(c);
}

TEST(pictures_can_be_corrupted)
{
    test_use_simulator("NVSIM_CORRUPT=2", NULL);
    struct client *c = client_open(0, CLIENT_H264);
    client_start(c);
    client_encode(c, 2);
    client_verify(c, 1);
    REQUIRE(client_psnr(c, 0) > 35 && client_psnr(c, 1) < 20);
    client_close(c);
}

TEST(tokens_are_tiny_and_keep_the_protocol)
{
    test_use_simulator("NVSIM_TOKEN=1", NULL);
    struct client *c = client_open(0, CLIENT_HEVC);
    c->config.frameIntervalP = 2;
    client_start(c);
    client_encode(c, 3);
    client_drain(c);
    for (int i = 0; i < 3; i++)
        REQUIRE(c->packets[i].bitstreamSizeInBytes < (i ? 32 : 160) &&
                (int)c->packets[i].outputTimeStamp == (3 - i) % 3);
    client_close(c);
}

TEST(many_sessions_leave_nothing_behind)
{
    test_use_simulator("NVSIM_TOKEN=1", NULL);
    int rounds = test_rounds(1100, 10000); /* more than there are handles, so that they are used again */
    struct client *c = client_open(0, CLIENT_H264);
    int64_t used = sim_count("machine.card0.used_bytes");
    for (int i = 0; i < rounds; i++) {
        void *session;
        REQUIRE_EQ(client_open_session(c, &session), 0);
        REQUIRE_EQ(c->api.nvEncInitializeEncoder(session, &c->init), 0);
        REQUIRE_EQ(c->api.nvEncDestroyEncoder(session), 0);
    }
    REQUIRE_EQ(sim_count("machine.card0.used_bytes"), used);
    REQUIRE_EQ(sim_count("machine.sessions"), 1);
    client_close(c);
}

TEST(the_record_names_every_field)
{
    test_use_simulator("NVSIM_RECORD=record", NULL);
    struct client *c = client_open(0, CLIENT_HEVC);
    NV_ENC_SEI_PAYLOAD payload = {2, 200, (uint8_t[]){1, 0xab}};
    c->config.rcParams.cbQPIndexOffset = -3;
    client_start(c);
    NV_ENC_PIC_PARAMS picture = client_prepare(c);
    CLIENT_SET_PICTURE(c, picture, seiPayloadArray, &payload);
    CLIENT_SET_PICTURE(c, picture, seiPayloadArrayCnt, 1);
    REQUIRE_EQ(client_submit(c, picture), 0);
    REQUIRE_EQ(client_reconfigure(c, true), 0);
    client_close(c);
    const char *lines[] = {"session=1\n",
                           "\ninit.encodeGUID=HEVC\n",
                           "\ninit.presetGUID=P1\n",
                           "\ninit.encodeConfig.rcParams.cbQPIndexOffset=-3\n",
                           "\ninit.encodeConfig.rcParams.temporalLayerQP[7]=0\n",
                           "\ninit.encodeConfig.encodeCodecConfig.hevcConfig.chromaFormatIDC=1\n",
                           "\ninit.encodeConfig.encodeCodecConfig.hevcConfig.hevcVUIParameters.colourMatrix=0\n",
                           "\npicture[0].codecPicParams.hevcPicParams.seiPayloadArray=1\n",
                           "\npicture[0].payload[0]=200:01ab\n",
                           "\nreconfigure[0].forceIDR=1\n",
                           "\nreconfigure[0].reInitEncodeParams.encodeConfig.gopLength=250\n",
                           "\neos[1].encodePicFlags=8\n"};
    const char *record = file_text("record");
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
        REQUIRE_MSG(strstr(record, lines[i]), "the record lacks %s", lines[i]);
    REQUIRE(!strstr(record, "h264Config") && !strstr(record, "reserved"));
}
