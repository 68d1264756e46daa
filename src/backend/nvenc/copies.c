/* Picks among the copies of the back end that this binary holds. */
#include "backend/backend.h"
#include "core/error.h"
#include "driver/encode.h"

#include "nvenc_copies.h"

#define X(api) extern const nvt_backend nvenc_backend_##api;
NVENC_COPIES(X)
#undef X

/* Newest first. */
static const nvt_backend *const copies[] = {
#define X(api) &nvenc_backend_##api,
    NVENC_COPIES(X)
#undef X
};

nvt_status nvt_nvenc_backend(const nvt_backend **backend, nvt_error *err)
{
    const nvt_backend *chosen = copies[NVT_COUNT(copies) - 1];
    const nvt_encode_library *library;
    nvt_status status = nvt_encode_load(chosen->model.api, &library, err);
    if (status != NVT_OK)
        return status;
    for (size_t i = 0; i < NVT_COUNT(copies); i++)
        if (copies[i]->model.api <= library->newest_api && copies[i]->model.api > chosen->model.api)
            chosen = copies[i];
    *backend = chosen;
    return NVT_OK;
}
