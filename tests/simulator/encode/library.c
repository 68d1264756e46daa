/* The two functions that the library exports. */
#include "session.h"

static struct api *apis;

void api_add(struct api *api)
{
    api->next = apis;
    apis = api;
}

NVSIM_API NVENCSTATUS NVENCAPI NvEncodeAPIGetMaxSupportedVersion(uint32_t *version)
{
    NVENCSTATUS status = fault_status(nvsim_enter("NvEncodeAPIGetMaxSupportedVersion", -1));
    if (status != NV_ENC_SUCCESS)
        return status;
    if (!version)
        return refuse(NULL, NV_ENC_ERR_INVALID_PTR, "POINTER", "no room for the version");
    int newest = nvsim_settings()->nvenc_api;
    *version = newest / 100 << 4 | newest % 100;
    return NV_ENC_SUCCESS;
}

NVSIM_API NVENCSTATUS NVENCAPI NvEncodeAPICreateInstance(NV_ENCODE_API_FUNCTION_LIST *list)
{
    NVENCSTATUS status = fault_status(nvsim_enter("NvEncodeAPICreateInstance", -1));
    if (status != NV_ENC_SUCCESS)
        return status;
    if (!list)
        return refuse(NULL, NV_ENC_ERR_INVALID_PTR, "POINTER", "no function list");
    for (const struct api *api = apis; api; api = api->next) {
        if (api->list_version != list->version)
            continue;
        if (api->version > nvsim_settings()->nvenc_api)
            return refuse(NULL, NV_ENC_ERR_INVALID_VERSION, "CALL-3", "API %d is newer than the driver", api->version);
        api->fill(list);
        return NV_ENC_SUCCESS;
    }
    return refuse(NULL, NV_ENC_ERR_INVALID_VERSION, "CALL-1", "no header of this build has the function list %#x",
                  list->version);
}
