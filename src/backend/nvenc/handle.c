#include "backend/nvenc/handle.h"

#include "core/error.h"
#include "driver/encode.h"
#include "driver/lock.h"

/* With less free than this, "out of memory" from an open means what it says. */
#define ROOM_FOR_A_SESSION ((uint64_t)128 << 20)

static const char *describe(NVENCSTATUS result)
{
    static const char *const texts[] = {
        [NV_ENC_ERR_NO_ENCODE_DEVICE] = "no device can encode",
        [NV_ENC_ERR_UNSUPPORTED_DEVICE] = "unsupported device",
        [NV_ENC_ERR_INVALID_ENCODERDEVICE] = "invalid encoder device",
        [NV_ENC_ERR_INVALID_DEVICE] = "invalid device",
        [NV_ENC_ERR_DEVICE_NOT_EXIST] = "the device is gone",
        [NV_ENC_ERR_INVALID_PTR] = "invalid pointer",
        [NV_ENC_ERR_INVALID_PARAM] = "invalid parameter",
        [NV_ENC_ERR_INVALID_CALL] = "invalid call",
        [NV_ENC_ERR_OUT_OF_MEMORY] = "out of memory",
        [NV_ENC_ERR_ENCODER_NOT_INITIALIZED] = "not initialised",
        [NV_ENC_ERR_UNSUPPORTED_PARAM] = "unsupported parameter",
        [NV_ENC_ERR_LOCK_BUSY] = "lock busy",
        [NV_ENC_ERR_NOT_ENOUGH_BUFFER] = "buffer too small",
        [NV_ENC_ERR_INVALID_VERSION] = "invalid version",
        [NV_ENC_ERR_MAP_FAILED] = "mapping failed",
        [NV_ENC_ERR_NEED_MORE_INPUT] = "more input needed",
        [NV_ENC_ERR_ENCODER_BUSY] = "the encoder stays busy",
        [NV_ENC_ERR_GENERIC] = "internal error",
        [NV_ENC_ERR_INCOMPATIBLE_CLIENT_KEY] = "incompatible client key",
        [NV_ENC_ERR_UNIMPLEMENTED] = "not implemented",
        [NV_ENC_ERR_RESOURCE_REGISTER_FAILED] = "registering failed",
        [NV_ENC_ERR_RESOURCE_NOT_REGISTERED] = "resource not registered",
        [NV_ENC_ERR_RESOURCE_NOT_MAPPED] = "resource not mapped",
    };
    return (size_t)result < NVT_COUNT(texts) && texts[result] ? texts[result] : "unknown error";
}

static nvt_status report(nvenc_handle *handle, nvt_status status, NVENCSTATUS result, const char *call,
                         const char *remedy, nvt_error *err)
{
    if (result == NV_ENC_ERR_DEVICE_NOT_EXIST)
        handle->gone = true;
    if (!err)
        return status;
    const char *detail = handle->encoder && !handle->gone ? handle->api.nvEncGetLastErrorString(handle->encoder) : NULL;
    bool detailed = detail && *detail;
    const nvt_gpu *gpu = nvt_context_gpu(handle->context);
    return nvt_fail(err, status, "%s failed on GPU %d (%s): %s (NVENC status %d)%s%.300s; %s", call, gpu->index,
                    gpu->name, describe(result), (int)result, detailed ? ": " : "", detailed ? detail : "", remedy);
}

nvt_status nvenc_check(nvenc_handle *handle, NVENCSTATUS result, const char *call, nvt_error *err)
{
    if (result == NV_ENC_SUCCESS)
        return NVT_OK;
    return report(handle, NVT_ERR_DEVICE, result, call,
                  "check the GPU with nvidia-smi, and the kernel log for Xid errors", err);
}

nvt_status nvenc_check_memory(nvenc_handle *handle, NVENCSTATUS result, const char *call, nvt_error *err)
{
    if (result != NV_ENC_ERR_OUT_OF_MEMORY)
        return nvenc_check(handle, result, call, err);
    return report(handle, NVT_ERR_NO_MEMORY, result, call, "free GPU memory, or lower size, lookahead or bframes", err);
}

nvt_status nvenc_check_settings(nvenc_handle *handle, NVENCSTATUS result, const char *call, nvt_error *err)
{
    if (!nvenc_is_refusal(result))
        return nvenc_check_memory(handle, result, call, err);
    return report(handle, NVT_ERR_UNSUPPORTED, result, call, "the driver refuses these settings, so change them", err);
}

/* The driver gives the same answer for a chip with no encoder as for a good one that a container hides it from. */
static nvt_status no_encoder(const nvt_gpu *gpu, nvt_error *err)
{
    int compute = gpu->compute_major * 10 + gpu->compute_minor;
    if (compute == 80 || gpu->compute_major == 9 || gpu->compute_major == 10)
        return nvt_fail(err, NVT_ERR_NO_ENCODER,
                        "GPU %d (%s) has no NVENC: its chip is built without a video encoder; use another GPU, "
                        "backend=cuda for H.264, or backend=software",
                        gpu->index, gpu->name);
    return nvt_fail(err, NVT_ERR_NO_ENCODER,
                    "the driver offers no NVENC on GPU %d (%s). A few small cards, such as the GT 1030 and the MX "
                    "series, have none: use another GPU, or backend=software. Drivers 570 and 580 also refuse a good "
                    "card in a container that is given only some of the host's GPUs: give it all of them",
                    gpu->index, gpu->name);
}

/* Older drivers refuse a session over the limit as "out of memory". */
static bool is_session_limit(const nvenc_handle *handle, NVENCSTATUS result)
{
    uint64_t free_bytes = 0;
    return result == NV_ENC_ERR_INCOMPATIBLE_CLIENT_KEY ||
           (result == NV_ENC_ERR_OUT_OF_MEMORY &&
            nvt_context_free_memory(handle->context, &free_bytes, NULL) == NVT_OK && free_bytes >= ROOM_FOR_A_SESSION);
}

static nvt_status explain_refusal(nvenc_handle *handle, NVENCSTATUS result, nvt_error *err)
{
    const nvt_gpu *gpu = nvt_context_gpu(handle->context);
    if (result == NV_ENC_ERR_UNSUPPORTED_DEVICE || result == NV_ENC_ERR_NO_ENCODE_DEVICE)
        return no_encoder(gpu, err);
    if (is_session_limit(handle, result))
        return nvt_fail(err, NVT_ERR_SESSION_LIMIT,
                        "the driver refused another NVENC session on GPU %d (%s): the machine's limit is reached; wait "
                        "for one to end, or use backend=software",
                        gpu->index, gpu->name);
    return nvenc_check_memory(handle, result, "nvEncOpenEncodeSessionEx", err);
}

nvt_status nvenc_handle_open(nvenc_handle *handle, nvt_context *context, nvt_error *err)
{
    *handle = (nvenc_handle){.api.version = NV_ENCODE_API_FUNCTION_LIST_VER, .context = context};
    const nvt_encode_library *library;
    nvt_status status = nvt_encode_load(NVENC_API, &library, err);
    if (status == NVT_OK)
        status = nvenc_check_memory(handle, library->create_instance(&handle->api), "NvEncodeAPICreateInstance", err);
    if (status != NVT_OK)
        return status;

    NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS params = {.version = NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS_VER,
                                                   .deviceType = NV_ENC_DEVICE_TYPE_CUDA,
                                                   .device = nvt_context_cuda(context),
                                                   .apiVersion = NVENCAPI_VERSION};
    nvt_driver_lock();
    NVENCSTATUS result = handle->api.nvEncOpenEncodeSessionEx(&params, &handle->encoder);
    nvt_driver_unlock();
    if (result == NV_ENC_SUCCESS)
        return NVT_OK;
    /* A failed open may leave a handle, which is good for nothing but must be destroyed. */
    nvenc_handle_close(handle);
    return explain_refusal(handle, result, err);
}

void nvenc_handle_close(nvenc_handle *handle)
{
    if (handle->encoder)
        handle->api.nvEncDestroyEncoder(handle->encoder);
    handle->encoder = NULL;
}
