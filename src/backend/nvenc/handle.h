/** @file
 *  The driver's handle for a session, and its statuses as our errors. */
#ifndef NVT_BACKEND_NVENC_HANDLE_H
#define NVT_BACKEND_NVENC_HANDLE_H

#include "backend/nvenc/sdk.h"
#include "gpu/device.h"

#include <stdatomic.h>

typedef struct nvenc_handle {
    NV_ENCODE_API_FUNCTION_LIST api;
    void *encoder;
    nvt_context *context;
    atomic_bool gone; /* the driver said that the device no longer exists */
} nvenc_handle;

/** Takes a session slot. Like every call of the driver, these two need the context to be pushed. */
nvt_status nvenc_handle_open(nvenc_handle *handle, nvt_context *context, nvt_error *err) PER_API(nvenc_handle_open);
void nvenc_handle_close(nvenc_handle *handle) PER_API(nvenc_handle_close);

/** Whether the driver turned down what was asked, rather than failed at it. */
static inline bool nvenc_is_refusal(NVENCSTATUS result)
{
    return result == NV_ENC_ERR_INVALID_PARAM || result == NV_ENC_ERR_UNSUPPORTED_PARAM ||
           result == NV_ENC_ERR_UNIMPLEMENTED;
}

/** For a call that is refused only when something has failed: NVT_ERR_DEVICE. */
nvt_status nvenc_check(nvenc_handle *handle, NVENCSTATUS result, const char *call, nvt_error *err) PER_API(nvenc_check);

/** For a call that allocates: NVT_ERR_NO_MEMORY too. */
nvt_status nvenc_check_memory(nvenc_handle *handle, NVENCSTATUS result, const char *call, nvt_error *err)
    PER_API(nvenc_check_memory);

/** For a call that judges settings: NVT_ERR_UNSUPPORTED too. */
nvt_status nvenc_check_settings(nvenc_handle *handle, NVENCSTATUS result, const char *call, nvt_error *err)
    PER_API(nvenc_check_settings);

/** Calls a function of the session with one of those checks. */
#define NVENC_CALL_AS(check, handle, err, function, ...) \
    check((handle), (handle)->api.function((handle)->encoder, __VA_ARGS__), #function, (err))
#define NVENC_CALL(...) NVENC_CALL_AS(nvenc_check, __VA_ARGS__)

#endif
