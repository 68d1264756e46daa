#include "backend/registry.h"

#include "core/error.h"

static nvt_status load_cuda(const nvt_backend **backend, nvt_error *err)
{
    (void)err;
    *backend = &nvt_backend_cuda;
    return NVT_OK;
}

static nvt_status load_software(const nvt_backend **backend, nvt_error *err)
{
    (void)err;
    *backend = &nvt_backend_software;
    return NVT_OK;
}

const nvt_registry_entry nvt_registry[] = {
    {.id = NVT_BACKEND_NVENC, .automatic = true, .load = nvt_nvenc_backend},
    {.id = NVT_BACKEND_CUDA, .automatic = true, .stands_in = NVT_FULL_CUDA, .load = load_cuda},
    {.id = NVT_BACKEND_SOFTWARE, .automatic = true, .stands_in = NVT_FULL_SOFTWARE, .load = load_software},
    {0},
};

bool nvt_backend_automatic(int id)
{
    const nvt_registry_entry *entry = nvt_registry;
    while (entry->load && entry->id != id)
        entry++;
    return entry->automatic;
}

nvt_status nvt_backend_find(int id, const nvt_backend **backend, nvt_error *err)
{
    for (const nvt_registry_entry *entry = nvt_registry; entry->load; entry++)
        if (entry->id == id)
            return entry->load(backend, err);
    return nvt_fail(err, NVT_ERR_UNSUPPORTED, "this build has no %s back end; use backend=auto", nvt_backend_name(id));
}
