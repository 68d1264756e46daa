#include "driver/encode.h"

#include "core/error.h"
#include "driver/cuda.h"
#include "driver/guard.h"
#include "driver/library.h"
#include "driver/nvml.h"

#include <stdio.h>

typedef struct entry_points {
    int (*max_version)(uint32_t *version);
    int (*create_instance)(void *function_list);
} entry_points;

static nvt_encode_library loaded;
static nvt_error load_error;

static void load(void)
{
    static const nvt_symbol symbols[] = {
        {"NvEncodeAPIGetMaxSupportedVersion", offsetof(entry_points, max_version)},
        {"NvEncodeAPICreateInstance", offsetof(entry_points, create_instance)},
    };
    void *library =
        nvt_library_open("libnvidia-encode.so.1", NVT_ERR_MISSING_LIBRARY,
                         "CUDA works, but libnvidia-encode.so.1 cannot be loaded; in a container set "
                         "NVIDIA_DRIVER_CAPABILITIES=compute,video,utility, and elsewhere install the driver's "
                         "libnvidia-encode package",
                         &load_error);
    if (!library)
        return;
    entry_points entry;
    const char *absent = nvt_library_bind(library, symbols, NVT_COUNT(symbols), &entry);
    if (absent) {
        nvt_set_error(&load_error, NVT_ERR_OLD_DRIVER, "libnvidia-encode.so.1 lacks %s; update the NVIDIA driver",
                      absent);
        return;
    }
    uint32_t version = 0;
    nvt_watch_set(NVT_IN_DRIVER);
    int status = entry.max_version(&version);
    if (status != 0) {
        nvt_set_error(&load_error, NVT_ERR_DEVICE,
                      "libnvidia-encode.so.1 does not tell its version (status %d); reinstall the NVIDIA driver",
                      status);
        return;
    }
    loaded = (nvt_encode_library){(int)(version >> 4) * 100 + (int)(version & 15), entry.create_instance};
}

static const char *first_driver(int api)
{
    static const struct {
        int api;
        const char *driver;
    } firsts[] = {{1101, "470.57.02"}, {1200, "520.56.06"}, {1201, "530.41.03"}, {1202, "550.54.14"}, {1300, "570"}};
    for (size_t i = 0; i < NVT_COUNT(firsts); i++)
        if (firsts[i].api >= api)
            return firsts[i].driver;
    return NULL;
}

static nvt_status too_old(int api, nvt_error *err)
{
    const char *have = nvt_nvml_driver_version(), *need = first_driver(api);
    char remedy[48] = "the newest release";
    if (need)
        snprintf(remedy, sizeof remedy, "%s or later", need);
    return nvt_fail(err, NVT_ERR_OLD_DRIVER,
                    "the NVIDIA driver%s%s speaks NVENC API %d.%d, but this build needs %d.%d; update the driver to %s",
                    *have ? " " : "", have, loaded.newest_api / 100, loaded.newest_api % 100, api / 100, api % 100,
                    remedy);
}

nvt_status nvt_encode_load(int api, const nvt_encode_library **library, nvt_error *err)
{
    static nvt_guarded_once once = {.load = load, .once = PTHREAD_ONCE_INIT};
    nvt_status status = nvt_cuda_load(err);
    if (status == NVT_OK)
        status = nvt_guard_once(&once, err);
    if (status != NVT_OK)
        return status;
    if (load_error.status != NVT_OK)
        return nvt_pass_error(err, &load_error);
    if (api > loaded.newest_api)
        return too_old(api, err);
    *library = &loaded;
    return NVT_OK;
}
