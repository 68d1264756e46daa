#include "scheduler/caps_cache.h"

#include "core/error.h"
#include "driver/nvml.h"
#include "scheduler/ledger/ledger.h"

#include <pthread.h>
#include <string.h>

enum { MAX_ENGINES = 64, MAX_CAP = 1 << 20 };

_Static_assert(sizeof(nvt_caps) <= NVT_MAX_LEDGER_VALUE, "caps no longer fit in a value of the ledger");

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static struct known {
    int api; /* that the caps are for; 0 if there are none */
    nvt_caps caps;
    nvt_error no_encoder;
} cards[NVT_MAX_GPUS];

int nvt_caps_engines(const nvt_caps *caps)
{
    int engines = 1;
    for (int codec = 0; codec < NVT_CODEC_COUNT; codec++)
        if (caps->of[codec][NVT_CAP_ENGINES] > engines)
            engines = caps->of[codec][NVT_CAP_ENGINES];
    return engines;
}

/* 0 if the driver's version is unknown: caps change with it, so they cannot be shared then. */
static uint64_t caps_key(const nvt_gpu *gpu, int api)
{
    const char *driver = nvt_nvml_driver_version();
    const int32_t layout[] = {api, NVT_CODEC_COUNT, NVT_CAP_COUNT};
    return *driver ? nvt_hash(nvt_hash(nvt_gpu_key(gpu->uuid), driver, strlen(driver)), layout, sizeof layout) : 0;
}

/* Every NVENC does H.264, so caps that deny it are not believed. */
static bool plausible(const nvt_caps *caps)
{
    for (int codec = 0; codec < NVT_CODEC_COUNT; codec++)
        for (int cap = 0; cap < NVT_CAP_COUNT; cap++)
            if (caps->of[codec][cap] < 0 || caps->of[codec][cap] > MAX_CAP)
                return false;
    const int32_t *h264 = caps->of[NVT_H264];
    return h264[NVT_CAP_SUPPORTED] && h264[NVT_CAP_MAX_WIDTH] > h264[NVT_CAP_MIN_WIDTH] &&
           h264[NVT_CAP_MAX_HEIGHT] > h264[NVT_CAP_MIN_HEIGHT] && nvt_caps_engines(caps) <= MAX_ENGINES;
}

static void remember_caps(const nvt_gpu *gpu, int api, const nvt_caps *caps)
{
    pthread_mutex_lock(&mutex);
    cards[gpu->index].api = api;
    cards[gpu->index].caps = *caps;
    pthread_mutex_unlock(&mutex);
}

nvt_status nvt_caps_cache_get(const nvt_resource_model *model, const nvt_gpu *gpu, nvt_caps *caps, nvt_error *err)
{
    if (model->resource == NVT_RESOURCE_COMPUTE) {
        *caps = (nvt_caps){0};
        return model->probe(gpu, caps, err);
    }
    int api = model->api;
    const struct known *card = &cards[gpu->index];
    pthread_mutex_lock(&mutex);
    nvt_status status = card->api == api ? NVT_OK : NVT_AGAIN;
    if (card->no_encoder.status != NVT_OK)
        status = nvt_pass_error(err, &card->no_encoder);
    *caps = card->caps;
    pthread_mutex_unlock(&mutex);
    if (status != NVT_AGAIN)
        return status;
    uint64_t key = caps_key(gpu, api);
    if (!key || !nvt_ledger_load_value(key, caps, sizeof *caps) || !plausible(caps))
        return NVT_AGAIN;
    remember_caps(gpu, api, caps);
    return NVT_OK;
}

void nvt_caps_cache_store(const nvt_gpu *gpu, int api, const nvt_caps *caps)
{
    remember_caps(gpu, api, caps);
    uint64_t key = caps_key(gpu, api);
    if (key && plausible(caps))
        nvt_ledger_store_value(key, caps, sizeof *caps);
}

void nvt_caps_cache_store_no_encoder(const nvt_gpu *gpu, const nvt_error *cause)
{
    pthread_mutex_lock(&mutex);
    cards[gpu->index].no_encoder = *cause;
    pthread_mutex_unlock(&mutex);
}
