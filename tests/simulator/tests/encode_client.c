#include "encode_client.h"

#include <libavcodec/avcodec.h>
#include <libavutil/pixdesc.h>
#include <math.h>

#define MUST(call) REQUIRE_EQ(call, 0)

enum { SURFACE_BYTES = 3 * CLIENT_PITCH * CLIENT_HEIGHT };

NVENCSTATUS client_open_session(const struct client *c, void **session)
{
    NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS open = {.version = NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS_VER,
                                                 .deviceType = NV_ENC_DEVICE_TYPE_CUDA,
                                                 .device = c->context,
                                                 .apiVersion = NVENCAPI_VERSION};
    *session = NULL;
    return c->api.nvEncOpenEncodeSessionEx(&open, session);
}

static void choose_settings(struct client *c)
{
    GUID codec = c->codec == CLIENT_H264 ? NV_ENC_CODEC_H264_GUID : NV_ENC_CODEC_HEVC_GUID;
#if CLIENT_API >= 1200
    if (c->codec == CLIENT_AV1)
        codec = NV_ENC_CODEC_AV1_GUID;
#endif
    NV_ENC_PRESET_CONFIG preset = {.version = NV_ENC_PRESET_CONFIG_VER, .presetCfg.version = NV_ENC_CONFIG_VER};
    MUST(c->api.nvEncGetEncodePresetConfigEx(c->session, codec, NV_ENC_PRESET_P1_GUID, NV_ENC_TUNING_INFO_HIGH_QUALITY,
                                             &preset));
    uint32_t qp = c->codec == CLIENT_AV1 ? 100 : 20;
    c->config = preset.presetCfg;
    c->config.rcParams.rateControlMode = NV_ENC_PARAMS_RC_CONSTQP;
    c->config.rcParams.constQP = (NV_ENC_QP){qp, qp, qp};
    c->h264 = &c->config.encodeCodecConfig.h264Config;
    c->hevc = &c->config.encodeCodecConfig.hevcConfig;
    c->init = (NV_ENC_INITIALIZE_PARAMS){.version = NV_ENC_INITIALIZE_PARAMS_VER,
                                         .encodeGUID = codec,
                                         .presetGUID = NV_ENC_PRESET_P1_GUID,
                                         .tuningInfo = NV_ENC_TUNING_INFO_HIGH_QUALITY,
                                         .encodeWidth = CLIENT_WIDTH,
                                         .encodeHeight = CLIENT_HEIGHT,
                                         .frameRateNum = 30,
                                         .frameRateDen = 1,
                                         .enablePTD = 1,
                                         .encodeConfig = &c->config};
}

struct client *client_open(int device, enum client_codec codec)
{
    struct client *c = calloc(1, sizeof *c);
    NvencFunctions *nvenc = NULL;
    CUdevice handle;
    REQUIRE(c);
    c->codec = codec;
    c->format = NV_ENC_BUFFER_FORMAT_NV12;
    c->slot_count = CLIENT_SLOTS;
    c->api.version = NV_ENCODE_API_FUNCTION_LIST_VER;
    MUST(cuda_load_functions(&c->cuda, NULL));
    MUST(c->cuda->cuInit(0));
    MUST(c->cuda->cuDeviceGet(&handle, device));
    MUST(c->cuda->cuCtxCreate(&c->context, 0, handle));
    MUST(nvenc_load_functions(&nvenc, NULL));
    MUST(nvenc->NvEncodeAPICreateInstance(&c->api));
    nvenc_free_functions(&nvenc);
    MUST(client_open_session(c, &c->session));
    choose_settings(c);
    return c;
}

void client_set_depth(struct client *c, int depth)
{
#if CLIENT_API >= 1202
    CLIENT_SET(c, inputBitDepth, (NV_ENC_BIT_DEPTH)depth);
    CLIENT_SET(c, outputBitDepth, (NV_ENC_BIT_DEPTH)depth);
#else
    c->hevc->pixelBitDepthMinus8 = depth - 8;
#endif
}

NV_ENC_REGISTER_RESOURCE client_registration(const struct client *c, int slot)
{
    return (NV_ENC_REGISTER_RESOURCE){.version = NV_ENC_REGISTER_RESOURCE_VER,
                                      .resourceType = NV_ENC_INPUT_RESOURCE_TYPE_CUDADEVICEPTR,
                                      .width = CLIENT_WIDTH,
                                      .height = CLIENT_HEIGHT,
                                      .pitch = CLIENT_PITCH,
                                      .resourceToRegister = (void *)(uintptr_t)c->slots[slot].memory,
                                      .bufferFormat = c->format};
}

void client_start(struct client *c)
{
    NVENCSTATUS status = c->api.nvEncInitializeEncoder(c->session, &c->init);
    REQUIRE_MSG(status == NV_ENC_SUCCESS, "%d: %s", status, c->api.nvEncGetLastErrorString(c->session));
    for (int i = 0; i < c->slot_count; i++) {
        MUST(c->cuda->cuMemAlloc(&c->slots[i].memory, SURFACE_BYTES));
        NV_ENC_REGISTER_RESOURCE resource = client_registration(c, i);
        NV_ENC_CREATE_BITSTREAM_BUFFER buffer = {.version = NV_ENC_CREATE_BITSTREAM_BUFFER_VER};
        NV_ENC_CREATE_MV_BUFFER vectors = {.version = NV_ENC_CREATE_MV_BUFFER_VER};
        bool motion = c->init.enableMEOnlyMode;
        MUST(c->api.nvEncRegisterResource(c->session, &resource));
        MUST(motion ? c->api.nvEncCreateMVBuffer(c->session, &vectors)
                    : c->api.nvEncCreateBitstreamBuffer(c->session, &buffer));
        c->slots[i].registered = resource.registeredResource;
        c->slots[i].output = motion ? vectors.mvBuffer : buffer.bitstreamBuffer;
    }
}

NVENCSTATUS client_reconfigure(struct client *c, bool force_idr)
{
    NV_ENC_RECONFIGURE_PARAMS change = {
        .version = NV_ENC_RECONFIGURE_PARAMS_VER, .reInitEncodeParams = c->init, .forceIDR = force_idr};
    return c->api.nvEncReconfigureEncoder(c->session, &change);
}

static uint32_t scramble(uint32_t a, uint32_t b, uint32_t c)
{
    uint32_t value = (a * 73856093U ^ b * 19349663U ^ c * 83492791U) * 2654435761U;
    return (value ^ value >> 15) * 2246822519U >> 16;
}

/* In ten bits. The scene moves left by three pixels and up by one with each picture. */
static int scene(const struct client *c, int plane, int x, int y, int index)
{
    int tile = (int)(scramble((x + 3 * index) / 5, (y + index) / 5, plane) % (plane ? 64 : 256));
    return 300 + tile + 60 * plane + (c->noise ? (int)(scramble(x, y, index) % (4 * c->noise)) : 0);
}

void client_upload(struct client *c, int slot, int index, CUstream stream)
{
    static uint8_t bytes[SURFACE_BYTES];
    bool deep = c->format & (NV_ENC_BUFFER_FORMAT_YUV420_10BIT | NV_ENC_BUFFER_FORMAT_YUV444_10BIT);
    bool full = c->format & (NV_ENC_BUFFER_FORMAT_YUV444 | NV_ENC_BUFFER_FORMAT_YUV444_10BIT);
    for (int plane = 0; plane < 3; plane++) {
        int half = plane && !full;
        for (int y = 0; y < CLIENT_HEIGHT >> half; y++) {
            uint8_t *line = bytes + ((half ? 1 : plane) * CLIENT_HEIGHT + y) * CLIENT_PITCH;
            for (int x = 0; x < CLIENT_WIDTH >> half; x++) {
                int value = scene(c, plane, x << half, y << half, index), at = half ? 2 * x + plane - 1 : x;
                line[at << deep] = value << 6;
                line[(at << deep) + deep] = value >> 2;
            }
        }
    }
    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = bytes,
                          .srcPitch = CLIENT_PITCH,
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                          .dstDevice = c->slots[slot].memory,
                          .dstPitch = CLIENT_PITCH,
                          .WidthInBytes = CLIENT_WIDTH << deep,
                          .Height = CLIENT_HEIGHT * (full ? 6 : 3) / 2};
    MUST(stream ? c->cuda->cuMemcpy2DAsync(&copy, stream) : c->cuda->cuMemcpy2D(&copy));
}

void client_map(struct client *c, int slot)
{
    NV_ENC_MAP_INPUT_RESOURCE map = {.version = NV_ENC_MAP_INPUT_RESOURCE_VER,
                                     .registeredResource = c->slots[slot].registered};
    MUST(c->api.nvEncMapInputResource(c->session, &map));
    c->slots[slot].mapped = map.mappedResource;
}

NV_ENC_PIC_PARAMS client_params(const struct client *c)
{
    const struct client_slot *slot = &c->slots[c->submitted % c->slot_count];
    return (NV_ENC_PIC_PARAMS){.version = NV_ENC_PIC_PARAMS_VER,
                               .inputWidth = c->init.encodeWidth,
                               .inputHeight = c->init.encodeHeight,
                               .inputPitch = CLIENT_PITCH,
                               .frameIdx = c->submitted,
                               .inputTimeStamp = c->submitted,
                               .inputBuffer = slot->mapped,
                               .outputBitstream = slot->output,
                               .bufferFmt = c->format,
                               .pictureStruct = NV_ENC_PIC_STRUCT_FRAME};
}

NV_ENC_PIC_PARAMS client_prepare(struct client *c)
{
    if (c->submitted - c->collected == c->slot_count)
        client_collect(c);
    client_upload(c, c->submitted % c->slot_count, c->submitted, NULL);
    client_map(c, c->submitted % c->slot_count);
    return client_params(c);
}

NVENCSTATUS client_submit(struct client *c, NV_ENC_PIC_PARAMS picture)
{
    NVENCSTATUS status = c->api.nvEncEncodePicture(c->session, &picture);
    c->submitted += status == NV_ENC_SUCCESS || status == NV_ENC_ERR_NEED_MORE_INPUT;
    return status;
}

NVENCSTATUS client_lock(struct client *c, int slot)
{
    NV_ENC_LOCK_BITSTREAM lock = {.version = NV_ENC_LOCK_BITSTREAM_VER, .outputBitstream = c->slots[slot].output};
    return c->api.nvEncLockBitstream(c->session, &lock);
}

void client_collect(struct client *c)
{
    REQUIRE(c->collected < CLIENT_PACKETS);
    struct client_slot *slot = &c->slots[c->collected % c->slot_count];
    NV_ENC_LOCK_BITSTREAM lock = {.version = NV_ENC_LOCK_BITSTREAM_VER, .outputBitstream = slot->output};
    MUST(c->api.nvEncLockBitstream(c->session, &lock));
    void *copy = av_mallocz(lock.bitstreamSizeInBytes + AV_INPUT_BUFFER_PADDING_SIZE);
    REQUIRE(copy);
    lock.bitstreamBufferPtr = memcpy(copy, lock.bitstreamBufferPtr, lock.bitstreamSizeInBytes);
    c->packets[c->collected++] = lock;
    MUST(c->api.nvEncUnlockBitstream(c->session, slot->output));
    if (slot->mapped)
        MUST(c->api.nvEncUnmapInputResource(c->session, slot->mapped));
    slot->mapped = NULL;
}

void client_encode(struct client *c, int count)
{
    for (int i = 0; i < count; i++) {
        NVENCSTATUS status = client_submit(c, client_prepare(c));
        REQUIRE_MSG(status == NV_ENC_SUCCESS || status == NV_ENC_ERR_NEED_MORE_INPUT, "submitting gave %d", status);
    }
}

void client_drain(struct client *c)
{
    NV_ENC_PIC_PARAMS end = {.version = NV_ENC_PIC_PARAMS_VER, .encodePicFlags = NV_ENC_PIC_FLAG_EOS};
    MUST(c->api.nvEncEncodePicture(c->session, &end));
    while (c->collected < c->submitted)
        client_collect(c);
}

static void receive(struct client *c, AVCodecContext *decoder)
{
    AVFrame *frame = av_frame_alloc();
    for (; avcodec_receive_frame(decoder, frame) == 0; frame = av_frame_alloc()) {
        REQUIRE(frame->pts >= 0 && frame->pts < CLIENT_PACKETS);
        av_frame_free(&c->decoded[frame->pts]);
        c->decoded[frame->pts] = frame;
    }
    av_frame_free(&frame);
}

void client_decode(struct client *c, uint64_t lost)
{
    static const enum AVCodecID ids[] = {AV_CODEC_ID_H264, AV_CODEC_ID_HEVC, AV_CODEC_ID_AV1};
    AVCodecContext *decoder = avcodec_alloc_context3(avcodec_find_decoder(ids[c->codec]));
    AVPacket *packet = av_packet_alloc();
    REQUIRE(decoder && packet);
    av_log_set_level(lost ? AV_LOG_QUIET : AV_LOG_ERROR);
    decoder->err_recognition = lost ? 0 : AV_EF_EXPLODE;
    decoder->flags |= lost ? AV_CODEC_FLAG_OUTPUT_CORRUPT : 0; /* else newer HEVC decoders drop their references */
    MUST(avcodec_open2(decoder, NULL, NULL));
    for (int i = 0; i < CLIENT_PACKETS; i++)
        av_frame_free(&c->decoded[i]);
    for (int i = 0; i < c->collected; i++) {
        packet->data = c->packets[i].bitstreamBufferPtr;
        packet->size = (int)c->packets[i].bitstreamSizeInBytes;
        packet->pts = (int64_t)c->packets[i].outputTimeStamp;
        if (i >= 64 || !(lost >> i & 1))
            REQUIRE_MSG(avcodec_send_packet(decoder, packet) == 0 || lost, "packet %d does not decode", i);
        receive(c, decoder);
    }
    avcodec_send_packet(decoder, NULL);
    receive(c, decoder);
    av_packet_free(&packet);
    avcodec_free_context(&decoder);
}

double client_psnr_of_rows(const struct client *c, int index, int first_row, int end_row)
{
    const AVFrame *frame = c->decoded[index];
    if (!frame)
        return 0;
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(frame->format);
    bool deep = format->comp[0].depth > 8;
    double worst = 100, top = deep ? 1023 : 255;
    for (int plane = 0; plane < 3; plane++) {
        int half = plane ? format->log2_chroma_w : 0, count = 0;
        double error = 0;
        for (int y = first_row >> half; y < end_row >> half && y < frame->height >> half; y++) {
            const void *line = frame->data[plane] + y * frame->linesize[plane];
            for (int x = 0; x < frame->width >> half; x++, count++) {
                int wanted = scene(c, plane, x << half, y << half, index);
                int off = deep ? ((const uint16_t *)line)[x] - wanted : ((const uint8_t *)line)[x] - (wanted >> 2);
                error += off * off;
            }
        }
        if (error > 0)
            worst = fmin(worst, 10 * log10(top * top * count / error));
    }
    return worst;
}

double client_psnr(const struct client *c, int index)
{
    return client_psnr_of_rows(c, index, 0, CLIENT_HEIGHT);
}

void client_verify(struct client *c, double psnr)
{
    client_drain(c);
    client_decode(c, 0);
    for (int i = 0; i < c->submitted; i++)
        REQUIRE_MSG(client_psnr(c, i) >= psnr, "picture %d of codec %d has %.1f dB", i, c->codec, client_psnr(c, i));
}

void client_close(struct client *c)
{
    if (c->session && c->submitted && !c->init.enableMEOnlyMode)
        client_drain(c);
    for (struct client_slot *slot = c->slots; c->session && slot < c->slots + CLIENT_SLOTS; slot++) {
        if (slot->mapped)
            MUST(c->api.nvEncUnmapInputResource(c->session, slot->mapped));
        if (slot->registered)
            MUST(c->api.nvEncUnregisterResource(c->session, slot->registered));
        if (slot->output)
            MUST((c->init.enableMEOnlyMode ? c->api.nvEncDestroyMVBuffer
                                           : c->api.nvEncDestroyBitstreamBuffer)(c->session, slot->output));
    }
    if (c->session)
        MUST(c->api.nvEncDestroyEncoder(c->session));
    for (int i = 0; i < CLIENT_SLOTS && c->slots[i].memory; i++)
        MUST(c->cuda->cuMemFree(c->slots[i].memory));
    for (int i = 0; i < CLIENT_PACKETS; i++) {
        av_free(c->packets[i].bitstreamBufferPtr);
        av_frame_free(&c->decoded[i]);
    }
    MUST(c->cuda->cuCtxDestroy(c->context));
    cuda_free_functions(&c->cuda);
    free(c);
}
