/* Each rule of the calling protocol, broken in turn. At the driver level breaches are counted but end nothing. */
#include "encode_client.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum { INVALID = NV_ENC_ERR_INVALID_PARAM };

/* The expression is a breach of the rule, and has this value. */
#define BREAKS(rule, expression, value)                                                            \
    do {                                                                                           \
        int64_t before = sim_count("breach." rule);                                                \
        REQUIRE_EQ(expression, value);                                                             \
        REQUIRE_MSG(sim_count("breach." rule) > before, "%s is not caught as " rule, #expression); \
    } while (0)

static struct client *opened(void)
{
    test_use_simulator("NVSIM_LEVEL=driver", NULL);
    return client_open(0, CLIENT_H264);
}

static struct client *started(int b_frames, int lookahead)
{
    struct client *c = opened();
    c->config.frameIntervalP = b_frames + 1;
    c->config.rcParams.enableLookahead = lookahead > 0;
    c->config.rcParams.lookaheadDepth = lookahead;
    client_start(c);
    return c;
}

TEST(calls_need_their_turn_their_handles_and_the_context)
{
    struct client *c = opened();
    NV_ENC_CREATE_BITSTREAM_BUFFER buffer = {.version = NV_ENC_CREATE_BITSTREAM_BUFFER_VER};
    NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS open = {.version = NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS_VER,
                                                 .deviceType = NV_ENC_DEVICE_TYPE_CUDA,
                                                 .device = &c->context,
                                                 .apiVersion = NVENCAPI_MAJOR_VERSION << 4};
    void *other;
    uint32_t count;
    BREAKS("CALL-2", c->api.nvEncOpenEncodeSessionEx(&open, &other), NV_ENC_ERR_INVALID_VERSION);
    open.apiVersion = NVENCAPI_VERSION;
    BREAKS("CALL-5", c->api.nvEncOpenEncodeSessionEx(&open, &other), NV_ENC_ERR_INVALID_DEVICE);
    BREAKS("CALL-5", c->api.nvEncCreateBitstreamBuffer(c->session, &buffer), NV_ENC_ERR_ENCODER_NOT_INITIALIZED);
    BREAKS("POINTER", c->api.nvEncInitializeEncoder(c->session, NULL), NV_ENC_ERR_INVALID_PTR);
    client_start(c);
    BREAKS("CALL-5", c->api.nvEncInitializeEncoder(c->session, &c->init), NV_ENC_ERR_INVALID_CALL);
    BREAKS("CALL-23", c->api.nvEncSetIOCudaStreams(c->session, NULL, NULL), 0);
    BREAKS("HANDLE", c->api.nvEncUnmapInputResource(c->session, c->slots[0].registered),
           NV_ENC_ERR_RESOURCE_NOT_MAPPED);
    BREAKS("CALL-65",
           c->api.nvEncCreateMVBuffer(c->session, &(NV_ENC_CREATE_MV_BUFFER){.version = NV_ENC_CREATE_MV_BUFFER_VER}),
           NV_ENC_ERR_INVALID_CALL);
    REQUIRE_EQ(client_open_session(c, &other), 0);
    REQUIRE_EQ(c->api.nvEncDestroyEncoder(other), 0);
    BREAKS("HANDLE", c->api.nvEncDestroyEncoder(other), NV_ENC_ERR_INVALID_ENCODERDEVICE);
    REQUIRE_EQ(c->cuda->cuCtxPopCurrent(&c->context), 0);
    BREAKS("CALL-50", c->api.nvEncGetEncodeGUIDCount(c->session, &count), 0);
    REQUIRE_EQ(c->cuda->cuCtxPushCurrent(c->context), 0);
    client_close(c);
}

TEST(an_old_driver_refuses_a_newer_api)
{
    test_use_simulator("NVSIM_LEVEL=driver", "NVSIM_DRIVER=460.67", NULL);
    NvencFunctions *nvenc = NULL;
    uint32_t newest = 0;
    NV_ENCODE_API_FUNCTION_LIST list = {.version = NV_ENCODE_API_FUNCTION_LIST_VER};
    REQUIRE_EQ(nvenc_load_functions(&nvenc, NULL), 0);
    REQUIRE_EQ(nvenc->NvEncodeAPIGetMaxSupportedVersion(&newest), 0);
    REQUIRE_EQ(newest, 11 << 4);
    BREAKS("CALL-3", nvenc->NvEncodeAPICreateInstance(&list), NV_ENC_ERR_INVALID_VERSION);
    nvenc_free_functions(&nvenc);
}

TEST(surfaces_must_be_whole_and_the_sessions_own)
{
    struct client *c = started(0, 0);
    NV_ENC_REGISTER_RESOURCE resource = client_registration(c, 0);
    BREAKS("CALL-16", c->api.nvEncRegisterResource(c->session, &resource), 0);
    resource.pitch += 2;
    BREAKS("CALL-19", c->api.nvEncRegisterResource(c->session, &resource), INVALID);
    resource.pitch = 4 * CLIENT_PITCH;
    BREAKS("CALL-18", c->api.nvEncRegisterResource(c->session, &resource), NV_ENC_ERR_RESOURCE_REGISTER_FAILED);
    resource.height = 0;
    BREAKS("CALL-20", c->api.nvEncRegisterResource(c->session, &resource), INVALID);
    struct client *other = started(0, 0);
    resource = client_registration(c, 0);
    BREAKS("CALL-18", other->api.nvEncRegisterResource(other->session, &resource), NV_ENC_ERR_RESOURCE_REGISTER_FAILED);
    client_close(other);
    client_map(c, 0);
    BREAKS("CALL-16", (client_map(c, 0), 0), 0);
    BREAKS("CALL-51", c->api.nvEncUnregisterResource(c->session, c->slots[0].registered), 0);
    c->slots[0].registered = c->slots[0].mapped = NULL;
    BREAKS("CALL-51", (client_close(c), 0), 0);
}

/* The change to the next picture is a breach, and submitting returns the status. */
#define SUBMIT(rule, status, ...)                                                                   \
    do {                                                                                            \
        NV_ENC_PIC_PARAMS p = c->slots[c->submitted].mapped ? client_params(c) : client_prepare(c); \
        __VA_ARGS__;                                                                                \
        BREAKS(rule, client_submit(c, p), status);                                                  \
    } while (0)

TEST(a_submission_must_describe_its_buffers_and_features)
{
    struct client *c = started(0, 0);
    static int8_t map[1];
    SUBMIT("CALL-16", INVALID, p.inputBuffer = c->slots[0].registered);
    SUBMIT("CALL-26", INVALID, p.pictureStruct = 0);
    SUBMIT("CALL-26", 0, p.bufferFmt = NV_ENC_BUFFER_FORMAT_YV12);
    SUBMIT("CALL-26", INVALID, p.outputBitstream = c->slots[0].output);
    SUBMIT("CALL-26", 0, p.inputPitch = 512);
    SUBMIT("CALL-26", 0, p.inputHeight = 0);
    SUBMIT("CALL-55", INVALID, p.codecPicParams.h264PicParams.ltrMarkFrame = 1);
    SUBMIT("CALL-56", 0, p.codecPicParams.h264PicParams.forceIntraRefreshWithFrameCnt = 3);
    SUBMIT("CALL-59", 0, p.qpDeltaMap = map);
    SUBMIT("CALL-66", 0, p.pictureStruct = NV_ENC_PIC_STRUCT_FIELD_TOP_BOTTOM);
    SUBMIT("CALL-1", 0, p.codecPicParams.h264PicParams.reservedBitFields = 1);
    BREAKS("CALL-54", c->api.nvEncInvalidateRefFrames(c->session, 99), 0);
    client_drain(c);
    SUBMIT("CALL-35", 0, (void)0);
    c->config.rcParams.qpMapMode = NV_ENC_QP_MAP_DELTA;
    REQUIRE_EQ(client_reconfigure(c, false), 0);
    SUBMIT("CALL-59", INVALID, p.qpDeltaMap = map, p.qpDeltaMapSize = sizeof map);
    client_close(c);
}

TEST(the_input_must_suit_the_settings)
{
    const struct {
        NV_ENC_BUFFER_FORMAT format;
        int slots;
        const char *count;
    } cases[] = {{NV_ENC_BUFFER_FORMAT_YUV444, 4, "breach.CALL-15"},
                 {NV_ENC_BUFFER_FORMAT_ARGB, 4, "breach.CALL-64"},
                 {NV_ENC_BUFFER_FORMAT_NV12, 3, "breach.CALL-30"}};
    for (int i = 0; i < 3; i++) {
        struct client *c = opened();
        c->format = cases[i].format;
        c->slot_count = cases[i].slots;
        client_start(c);
        client_encode(c, 1);
        REQUIRE_EQ(sim_count(cases[i].count), 1);
        REQUIRE_EQ(sim_count("breaches"), i + 1);
        client_close(c);
    }
}

TEST(outputs_are_locked_in_order_and_not_early)
{
    struct client *c = started(1, 0);
    client_encode(c, 2);
    BREAKS("CALL-27", client_lock(c, 1), INVALID);
    BREAKS("CALL-28", client_lock(c, 2), INVALID);
    client_encode(c, 1);
    BREAKS("CALL-28", client_lock(c, 1), 0);
    BREAKS("CALL-32", client_lock(c, 1), 0);
    SUBMIT("CALL-32", INVALID, p.outputBitstream = c->slots[1].output);
    BREAKS("CALL-32", c->api.nvEncUnlockBitstream(c->session, c->slots[0].output), 0);
    NV_ENC_LOCK_BITSTREAM poll = {
        .version = NV_ENC_LOCK_BITSTREAM_VER, .outputBitstream = c->slots[0].output, .doNotWait = 1};
    BREAKS("CALL-46", c->api.nvEncLockBitstream(c->session, &poll), 0);
    BREAKS("CALL-32", c->api.nvEncDestroyBitstreamBuffer(c->session, c->slots[0].output), 0);
    BREAKS("CALL-51", c->api.nvEncDestroyBitstreamBuffer(c->session, c->slots[2].output), 0);
    BREAKS("CALL-34", c->api.nvEncDestroyEncoder(c->session), 0);
    c->session = NULL;
    client_close(c);
}

TEST(lookahead_holds_outputs_back_despite_success)
{
    struct client *c = started(0, 3);
    for (int i = 0; i < 5; i++)
        REQUIRE_EQ(client_submit(c, client_prepare(c)), i < 3 ? NV_ENC_ERR_NEED_MORE_INPUT : NV_ENC_SUCCESS);
    client_collect(c);
    client_collect(c);
    BREAKS("CALL-29", client_lock(c, 2), INVALID);
    client_verify(c, 35);
    client_close(c);
}

TEST(a_surface_that_is_reused_early_yields_the_wrong_picture)
{
    struct client *c = started(0, 0);
    client_encode(c, 1);
    BREAKS("CALL-25", c->api.nvEncUnmapInputResource(c->session, c->slots[0].mapped), 0);
    c->slots[0].mapped = NULL;
    client_upload(c, 0, 7, NULL);
    REQUIRE_EQ(c->cuda->cuStreamSynchronize(NULL), 0);
    client_drain(c);
    client_decode(c, 0);
    REQUIRE(c->decoded[0] && client_psnr(c, 0) < 25);
    client_close(c);
}

TEST(only_the_default_and_the_input_stream_are_waited_for)
{
    struct client *c = started(0, 0);
    CUstream stream;
    REQUIRE_EQ(c->cuda->cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), 0);
    client_upload(c, 0, 0, stream);
    client_map(c, 0);
    BREAKS("CALL-22", client_submit(c, client_params(c)), 0);
    client_collect(c);
    REQUIRE_EQ(c->api.nvEncSetIOCudaStreams(c->session, &stream, &stream), 0);
    client_upload(c, 1, 1, stream);
    client_map(c, 1);
    REQUIRE_EQ(client_submit(c, client_params(c)), 0);
    client_drain(c);
    client_decode(c, 0);
    REQUIRE(client_psnr(c, 0) < 25 && client_psnr(c, 1) > 35);
    REQUIRE_EQ(sim_count("breaches"), 1);
    REQUIRE_EQ(c->cuda->cuStreamDestroy(stream), 0);
    client_close(c);
}

TEST(reconfiguring_leaves_the_structure_alone)
{
    struct client *c = started(0, 0);
    c->config.gopLength--;
    BREAKS("CALL-43", client_reconfigure(c, true), INVALID);
    c->config.gopLength++;
    c->config.rcParams.rateControlMode = NV_ENC_PARAMS_RC_VBR;
    BREAKS("CALL-43", client_reconfigure(c, true), 0);
    c->init.encodeWidth -= 8;
    BREAKS("CALL-42", client_reconfigure(c, true), INVALID);
    client_close(c);
    c = opened();
    c->init.maxEncodeWidth = c->init.maxEncodeHeight = 256;
    client_start(c);
    c->init.encodeWidth -= 8;
    BREAKS("CALL-42", client_reconfigure(c, false), 0);
    client_close(c);
}

static void *ask_for_headers(void *client)
{
    struct client *c = client;
    uint8_t bytes[NV_MAX_SEQ_HDR_LEN];
    uint32_t size;
    NV_ENC_SEQUENCE_PARAM_PAYLOAD payload = {.version = NV_ENC_SEQUENCE_PARAM_PAYLOAD_VER,
                                             .inBufferSize = sizeof bytes,
                                             .spsppsBuffer = bytes,
                                             .outSPSPPSPayloadSize = &size};
    c->api.nvEncGetSequenceParams(c->session, &payload);
    return NULL;
}

static void *open_another(void *client)
{
    struct client *c = client;
    void *session;
    if (client_open_session(c, &session) == NV_ENC_SUCCESS)
        c->api.nvEncDestroyEncoder(session);
    return NULL;
}

/* Starts a thread whose call stalls, and makes the same call here, until the two have overlapped. */
static void overlap(struct client *c, void *(*work)(void *), const char *stall)
{
    int64_t before = sim_count("breach.CALL-49");
    sim_inject(stall);
    for (int tries = 0; tries < 200 && sim_count("breach.CALL-49") == before; tries++) {
        pthread_t thread;
        REQUIRE_EQ(pthread_create(&thread, NULL, work, c), 0);
        work(c);
        pthread_join(thread, NULL);
    }
    REQUIRE(sim_count("breach.CALL-49") > before);
}

TEST(threads_must_take_turns_to_open_and_to_submit)
{
    struct client *c = started(0, 0);
    client_encode(c, 1);
    overlap(c, ask_for_headers, "nvEncGetSequenceParams:1+:stall=20");
    REQUIRE(sim_count("breach.CALL-39") > 0);
    overlap(c, open_another, "nvEncOpenEncodeSessionEx:1+:stall=20");
    client_close(c);
}

#if CLIENT_API >= 1300
TEST(hdr_data_needs_its_flag)
{
    test_use_simulator("NVSIM_LEVEL=driver", NULL);
    struct client *c = client_open(0, CLIENT_HEVC);
    CONTENT_LIGHT_LEVEL light = {1000, 400};
    client_start(c);
    SUBMIT("CALL-61", 0, p.codecPicParams.hevcPicParams.pMaxCll = &light);
    client_close(c);
}
#endif

/* These end as a program does, so that the verdict at exit is given. */
static void leak_a_session(void)
{
    static struct client *volatile kept;
    kept = client_open(0, CLIENT_H264);
    REQUIRE(kept);
}

static void keep_the_handle_of_a_refusal(void)
{
    void *refused;
    struct client *c = client_open(0, CLIENT_H264);
    REQUIRE_EQ(client_open_session(c, &refused), NV_ENC_ERR_INCOMPATIBLE_CLIENT_KEY);
    client_close(c);
}

static void use_the_handle_of_a_refusal(void)
{
    void *refused;
    uint32_t count;
    struct client *c = client_open(0, CLIENT_H264);
    client_open_session(c, &refused);
    c->api.nvEncGetEncodeGUIDCount(refused, &count);
    c->api.nvEncDestroyEncoder(refused);
    client_close(c);
}

static void change_a_map_early(void)
{
    int8_t map[13 * 9] = {0};
    struct client *c = client_open(0, CLIENT_H264);
    c->config.rcParams.qpMapMode = NV_ENC_QP_MAP_DELTA;
    client_start(c);
    NV_ENC_PIC_PARAMS picture = client_prepare(c);
    picture.qpDeltaMap = map;
    picture.qpDeltaMapSize = sizeof map;
    REQUIRE_EQ(client_submit(c, picture), 0);
    map[5] = 1;
    client_close(c);
}

static void keep_every_rule(void)
{
    struct client *c = client_open(0, CLIENT_H264);
    client_start(c);
    client_encode(c, 2);
    client_close(c);
}

static void require_verdict(void (*client)(void), const char *rule)
{
    char text[512] = "";
    int status = 0, errors[2];
    REQUIRE_EQ(pipe(errors), 0);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        dup2(errors[1], STDERR_FILENO);
        client();
        exit(0);
    }
    close(errors[1]);
    REQUIRE(waitpid(child, &status, 0) == child && read(errors[0], text, sizeof text - 1) >= 0);
    REQUIRE_MSG(WIFEXITED(status) && WEXITSTATUS(status) == (*rule ? 86 : 0) && strstr(text, rule), "status %#x: %s",
                status, text);
    close(errors[0]);
}

TEST(the_strict_level_fails_the_process)
{
    test_use_simulator("NVSIM_SESSION_LIMIT=1", NULL);
    require_verdict(keep_every_rule, "");
    require_verdict(leak_a_session, "LEAK");
    require_verdict(keep_the_handle_of_a_refusal, "LEAK");
    require_verdict(use_the_handle_of_a_refusal, "LIM-12");
    require_verdict(change_a_map_early, "CALL-60");
}
