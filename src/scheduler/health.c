#include "scheduler/health.h"

#include "scheduler/ledger/ledger.h"
#include "scheduler/scheduler.h"

enum { FAILED_US = 30000000, SUSPECT_US = 120000000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int64_t failed_until[NVT_MAX_GPUS], decoders_off_until[NVT_MAX_GPUS];

static uint64_t failure_key(nvt_resource resource, const nvt_gpu *gpu)
{
    return nvt_hash(nvt_resource_key(resource, gpu->uuid), "failed", 6);
}

nvt_health nvt_health_of(nvt_resource resource, const nvt_gpu *gpu)
{
    pthread_mutex_lock(&mutex);
    bool failed = nvt_now() < failed_until[gpu->index];
    pthread_mutex_unlock(&mutex);
    if (failed)
        return NVT_FAILED;
    if (!nvt_scheduler_may_decode(gpu))
        return NVT_SUSPECT;
    int64_t time;
    bool suspect = nvt_ledger_load_value(failure_key(resource, gpu), &time, sizeof time) &&
                   nvt_recent(time, nvt_wall_clock(), SUSPECT_US);
    return suspect ? NVT_SUSPECT : NVT_HEALTHY;
}

void nvt_health_suspect(nvt_resource resource, const nvt_gpu *gpu)
{
    if (!nvt_gpu_poisoned()) /* which is this process's trouble, and not the card's */
        nvt_ledger_store_value(failure_key(resource, gpu), &(int64_t){nvt_wall_clock()}, sizeof(int64_t));
}

void nvt_scheduler_avoid_decoding(const nvt_gpu *gpu)
{
    pthread_mutex_lock(&mutex);
    decoders_off_until[gpu->index] = nvt_now() + FAILED_US;
    pthread_mutex_unlock(&mutex);
    nvt_health_suspect(NVT_RESOURCE_NVENC, gpu);
    nvt_health_suspect(NVT_RESOURCE_COMPUTE, gpu);
}

void nvt_scheduler_avoid(const nvt_gpu *gpu)
{
    pthread_mutex_lock(&mutex);
    failed_until[gpu->index] = nvt_now() + FAILED_US;
    pthread_mutex_unlock(&mutex);
    nvt_scheduler_avoid_decoding(gpu);
}

bool nvt_scheduler_may_decode(const nvt_gpu *gpu)
{
    pthread_mutex_lock(&mutex);
    bool may = nvt_now() >= decoders_off_until[gpu->index];
    pthread_mutex_unlock(&mutex);
    return may;
}
