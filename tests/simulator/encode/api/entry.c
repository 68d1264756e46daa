/* The function list. Each entry checks its struct, and hands the contents to the session. */
#include "api.h"

#include <inttypes.h>

static NVENCSTATUS open_session(NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS *params, void **handle)
{
    struct session *s = NULL;
    CHECK(NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS, params);
    if (!handle)
        return refuse(s, NV_ENC_ERR_INVALID_PTR, "POINTER", "no room for the session's handle");
    if (params->apiVersion != NVENCAPI_VERSION)
        return refuse(s, NV_ENC_ERR_INVALID_VERSION, "CALL-2", "apiVersion is %#x", params->apiVersion);
    if (params->deviceType != NV_ENC_DEVICE_TYPE_CUDA)
        return refuse(s, NV_ENC_ERR_UNSUPPORTED_DEVICE, "CALL-5", "the device is not CUDA's");
    return session_open(params->device, handle);
}

static void keep_config(struct session *s, const NV_ENC_INITIALIZE_PARAMS *init, const NV_ENC_CONFIG *config)
{
    if (!s->is.config)
        s->is.config = allocate(sizeof *config);
    memcpy(s->is.config, config, sizeof *config);
    s->is.preset = init->presetGUID;
}

static NVENCSTATUS do_initialise(struct session *s, const NV_ENC_INITIALIZE_PARAMS *init)
{
    NV_ENC_CONFIG config;
    struct setup setup;
    CHECK(NV_ENC_INITIALIZE_PARAMS, init);
    if (record_wanted())
        record_init(s, init, config_member(init));
    TRY(configure(s, init, &config, &setup));
    TRY(session_initialise(s, &setup));
    keep_config(s, init, &config);
    return NV_ENC_SUCCESS;
}

static NVENCSTATUS do_reconfigure(struct session *s, const NV_ENC_RECONFIGURE_PARAMS *change)
{
    NV_ENC_CONFIG config;
    struct setup setup;
    CHECK(NV_ENC_RECONFIGURE_PARAMS, change);
    const NV_ENC_INITIALIZE_PARAMS *init = &change->reInitEncodeParams;
    CHECK(NV_ENC_INITIALIZE_PARAMS, init);
    if (record_wanted())
        record_reconfigure(s, change, config_member(init));
    TRY(configure(s, init, &config, &setup));
    TRY(session_reconfigure(s, &setup, change->resetEncoder, change->forceIDR));
    keep_config(s, init, &config);
    return NV_ENC_SUCCESS;
}

static NVENCSTATUS do_headers(struct session *s, const struct setup *setup, NV_ENC_SEQUENCE_PARAM_PAYLOAD *p)
{
    CHECK(NV_ENC_SEQUENCE_PARAM_PAYLOAD, p);
    return session_headers(s, setup, p->spsppsBuffer, p->inBufferSize, p->outSPSPPSPayloadSize);
}

static NVENCSTATUS do_headers_for(struct session *s, const NV_ENC_INITIALIZE_PARAMS *init,
                                  NV_ENC_SEQUENCE_PARAM_PAYLOAD *p)
{
    NV_ENC_CONFIG config;
    struct setup setup;
    CHECK(NV_ENC_INITIALIZE_PARAMS, init);
    TRY(configure(s, init, &config, &setup));
    return do_headers(s, &setup, p);
}

static NVENCSTATUS do_set_streams(struct session *s, void *const *input, void *const *output)
{
    s->is.device.has_input_stream = input && *input;
    s->is.device.input_stream = input ? *input : NULL;
    if (!input || !output)
        doubt("CALL-23", "the streams are given by pointers, and one is NULL");
    return NV_ENC_SUCCESS;
}

static NVENCSTATUS do_register(struct session *s, NV_ENC_REGISTER_RESOURCE *p)
{
    CHECK(NV_ENC_REGISTER_RESOURCE, p);
    if (p->resourceType != NV_ENC_INPUT_RESOURCE_TYPE_CUDADEVICEPTR || p->bufferUsage != NV_ENC_INPUT_IMAGE)
        return refuse(s, NV_ENC_ERR_UNIMPLEMENTED, "UNMODELLED",
                      "only device pointers to input images can be registered");
    struct surface surface = {.width = (int)p->width,
                              .height = (int)p->height,
                              .pitch = (int)p->pitch,
                              .address = (uintptr_t)p->resourceToRegister};
#if API >= 1300
    surface.offset[1] = p->chromaOffsetIn[0];
    surface.offset[2] = p->chromaOffsetIn[1];
#endif
    return surface_register(s, &surface, p->bufferFormat, &p->registeredResource);
}

static NVENCSTATUS do_map(struct session *s, NV_ENC_MAP_INPUT_RESOURCE *p)
{
    CHECK(NV_ENC_MAP_INPUT_RESOURCE, p);
    return surface_map(s, p->registeredResource, &p->mappedResource, &p->mappedBufferFmt);
}

static NVENCSTATUS do_create_input(struct session *s, NV_ENC_CREATE_INPUT_BUFFER *p)
{
    CHECK(NV_ENC_CREATE_INPUT_BUFFER, p);
    return input_create(s, (int)p->width, (int)p->height, p->bufferFmt, &p->inputBuffer);
}

static NVENCSTATUS do_lock_input(struct session *s, NV_ENC_LOCK_INPUT_BUFFER *p)
{
    CHECK(NV_ENC_LOCK_INPUT_BUFFER, p);
    return input_lock(s, p->inputBuffer, &p->bufferDataPtr, &p->pitch);
}

static NVENCSTATUS do_create_output(struct session *s, NV_ENC_CREATE_BITSTREAM_BUFFER *p)
{
    CHECK(NV_ENC_CREATE_BITSTREAM_BUFFER, p);
    return output_create(s, OUTPUT_BUFFER, &p->bitstreamBuffer);
}

static NVENCSTATUS do_create_vectors(struct session *s, NV_ENC_CREATE_MV_BUFFER *p)
{
    CHECK(NV_ENC_CREATE_MV_BUFFER, p);
    return output_create(s, VECTOR_BUFFER, &p->mvBuffer);
}

static NVENCSTATUS do_estimate(struct session *s, const NV_ENC_MEONLY_PARAMS *p)
{
    CHECK(NV_ENC_MEONLY_PARAMS, p);
    if (!s->is.setup.motion_only)
        return refuse(s, NV_ENC_ERR_INVALID_CALL, "CALL-65", "the session was not initialised with enableMEOnlyMode");
    return queue_submit(s, job_create(s),
                        &(struct submission){.inputs = {p->inputBuffer, p->referenceFrame},
                                             .output = p->mvBuffer,
                                             .format = p->bufferFmt,
                                             .width = p->inputWidth,
                                             .height = p->inputHeight});
}

static NVENCSTATUS do_lock(struct session *s, NV_ENC_LOCK_BITSTREAM *p)
{
    const struct packet *packet;
    CHECK(NV_ENC_LOCK_BITSTREAM, p);
    if (p->doNotWait)
        doubt("CALL-46", "doNotWait must be 0 in synchronous mode");
    TRY(queue_lock(s, p->outputBitstream, &packet));
    const struct stream_format *format = &s->is.setup.format;
    p->bitstreamBufferPtr = packet->bytes.data;
    p->bitstreamSizeInBytes = packet->bytes.size;
    p->outputTimeStamp = packet->timestamp;
    p->outputDuration = packet->duration;
    p->frameIdx = packet->frame_index;
    p->hwEncodeStatus = 0;
    p->numSlices = packet->result.slices;
    p->pictureType = (NV_ENC_PIC_TYPE)packet->result.type;
    p->pictureStruct = (NV_ENC_PIC_STRUCT)packet->structure;
    p->frameAvgQP = packet->result.qp * (format->codec == CODEC_AV1 ? 5 : 1);
    p->ltrFrame = packet->long_term != 0;
    p->ltrFrameIdx = max_int(packet->long_term - 1, 0);
    p->ltrFrameBitmap = packet->result.long_terms_used;
    p->temporalId = packet->temporal_id;
#if API >= 1201
    p->frameIdxDisplay = packet->frame_index;
#endif
    return NV_ENC_SUCCESS;
}

static NVENCSTATUS do_invalidate(struct session *s, uint64_t timestamp)
{
    struct bits line = {0};
    put_text(&line, "invalidate[%" PRIu64 "]=%" PRIu64 "\n", s->is.submitted, timestamp);
    record_write(s, &line);
    bits_free(&line);
    return queue_invalidate(s, timestamp);
}

/* The field in the function list, the type of the one argument after the session, the call's flags, and its work. */
#define ENTRIES(X)                                                                                                   \
    X(nvEncInitializeEncoder, NV_ENC_INITIALIZE_PARAMS *, STARTS, do_initialise(s, p))                               \
    X(nvEncReconfigureEncoder, NV_ENC_RECONFIGURE_PARAMS *, NEEDS_INIT | SUBMITS, do_reconfigure(s, p))              \
    X(nvEncGetSequenceParams, NV_ENC_SEQUENCE_PARAM_PAYLOAD *, NEEDS_INIT | SUBMITS, do_headers(s, &s->is.setup, p)) \
    X(nvEncRegisterResource, NV_ENC_REGISTER_RESOURCE *, NEEDS_INIT, do_register(s, p))                              \
    X(nvEncUnregisterResource, void *, NEEDS_INIT | RELEASES, object_release(s, p, REGISTRATION))                    \
    X(nvEncMapInputResource, NV_ENC_MAP_INPUT_RESOURCE *, NEEDS_INIT, do_map(s, p))                                  \
    X(nvEncUnmapInputResource, void *, NEEDS_INIT | RELEASES, object_release(s, p, MAPPING))                         \
    X(nvEncCreateInputBuffer, NV_ENC_CREATE_INPUT_BUFFER *, NEEDS_INIT, do_create_input(s, p))                       \
    X(nvEncDestroyInputBuffer, void *, NEEDS_INIT | RELEASES, object_release(s, p, INPUT_BUFFER))                    \
    X(nvEncLockInputBuffer, NV_ENC_LOCK_INPUT_BUFFER *, NEEDS_INIT, do_lock_input(s, p))                             \
    X(nvEncUnlockInputBuffer, void *, NEEDS_INIT | RELEASES, object_unlock(s, p, true))                              \
    X(nvEncCreateBitstreamBuffer, NV_ENC_CREATE_BITSTREAM_BUFFER *, NEEDS_INIT, do_create_output(s, p))              \
    X(nvEncDestroyBitstreamBuffer, void *, NEEDS_INIT | RELEASES, object_release(s, p, OUTPUT_BUFFER))               \
    X(nvEncCreateMVBuffer, NV_ENC_CREATE_MV_BUFFER *, NEEDS_INIT, do_create_vectors(s, p))                           \
    X(nvEncDestroyMVBuffer, void *, NEEDS_INIT | RELEASES, object_release(s, p, VECTOR_BUFFER))                      \
    X(nvEncEncodePicture, NV_ENC_PIC_PARAMS *, NEEDS_INIT | SUBMITS, submit_picture(s, p))                           \
    X(nvEncRunMotionEstimationOnly, NV_ENC_MEONLY_PARAMS *, NEEDS_INIT | SUBMITS, do_estimate(s, p))                 \
    X(nvEncInvalidateRefFrames, uint64_t, NEEDS_INIT | SUBMITS, do_invalidate(s, p))                                 \
    X(nvEncLockBitstream, NV_ENC_LOCK_BITSTREAM *, NEEDS_INIT, do_lock(s, p))                                        \
    X(nvEncUnlockBitstream, void *, NEEDS_INIT | RELEASES, object_unlock(s, p, false))                               \
    X(nvEncGetEncodeStats, NV_ENC_STAT *, 0, not_modelled(s, p))                                                     \
    X(nvEncRegisterAsyncEvent, NV_ENC_EVENT_PARAMS *, 0, not_modelled(s, p))                                         \
    X(nvEncUnregisterAsyncEvent, NV_ENC_EVENT_PARAMS *, 0, not_modelled(s, p))                                       \
    NEWER_ENTRIES(X)

#if API >= 1201
#define NEWER_ENTRIES(X)                                                                      \
    X(nvEncRestoreEncoderState, NV_ENC_RESTORE_ENCODER_STATE_PARAMS *, 0, not_modelled(s, p)) \
    X(nvEncLookaheadPicture, NV_ENC_LOOKAHEAD_PIC_PARAMS *, 0, not_modelled(s, p))
#else
#define NEWER_ENTRIES(X)
#endif

static NVENCSTATUS not_modelled(struct session *s, const void *params)
{
    (void)params;
    return refuse(s, NV_ENC_ERR_UNIMPLEMENTED, "UNMODELLED", "the simulator lacks this function");
}

#define DEFINE(name, type, flags, work)           \
    static NVENCSTATUS name(void *handle, type p) \
    {                                             \
        ENTRY(#name, flags, work);                \
    }
ENTRIES(DEFINE)

static NVENCSTATUS get_headers_for(void *handle, NV_ENC_INITIALIZE_PARAMS *init, NV_ENC_SEQUENCE_PARAM_PAYLOAD *p)
{
    ENTRY("nvEncGetSequenceParamEx", SUBMITS, do_headers_for(s, init, p));
}

static NVENCSTATUS set_streams(void *handle, void *input, void *output)
{
    ENTRY("nvEncSetIOCudaStreams", NEEDS_INIT, do_set_streams(s, input, output));
}

static NVENCSTATUS destroy(void *handle)
{
    ENTRY("nvEncDestroyEncoder", RELEASES | DESTROYS, session_destroy(s));
}

static NVENCSTATUS open_the_old_way(void *device, uint32_t type, void **handle)
{
    (void)device, (void)type, (void)handle;
    return refuse(NULL, NV_ENC_ERR_INVALID_CALL, "CALL-5",
                  "nvEncOpenEncodeSession has given way to nvEncOpenEncodeSessionEx");
}

static void fill(void *function_list)
{
    NV_ENCODE_API_FUNCTION_LIST *list = function_list;
#define ASSIGN(name, ...) list->name = name;
    ENTRIES(ASSIGN)
    fill_queries(list);
    list->nvEncOpenEncodeSession = open_the_old_way;
    list->nvEncOpenEncodeSessionEx = open_session;
    list->nvEncGetSequenceParamEx = get_headers_for;
    list->nvEncSetIOCudaStreams = set_streams;
    list->nvEncGetLastErrorString = session_error;
    list->nvEncDestroyEncoder = destroy;
}

__attribute__((constructor)) static void announce(void)
{
    static struct api api = {.version = API, .list_version = NV_ENCODE_API_FUNCTION_LIST_VER, .fill = fill};
    api_add(&api);
}
