#include "driver/nvml.h"

#include "core/error.h"
#include "driver/guard.h"
#include "driver/library.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, FUNCTION_NOT_FOUND = 13, GPU_IS_LOST = 15 };
enum { CLOCK_VIDEO = 3, MAX_GPUS = 64 };

typedef struct memory_info {
    unsigned long long total, free, used;
} memory_info;

#define FUNCTIONS(X)                                                           \
    X(nvmlInit_v2, (void))                                                     \
    X(nvmlSystemGetDriverVersion, (char *, unsigned))                          \
    X(nvmlDeviceGetCount_v2, (unsigned *))                                     \
    X(nvmlDeviceGetHandleByIndex_v2, (unsigned, void **))                      \
    X(nvmlDeviceGetUUID, (void *, char *, unsigned))                           \
    X(nvmlDeviceGetName, (void *, char *, unsigned))                           \
    X(nvmlDeviceGetBrand, (void *, int *))                                     \
    X(nvmlDeviceGetMaxClockInfo, (void *, int, unsigned *))                    \
    X(nvmlDeviceGetMemoryInfo, (void *, memory_info *))                        \
    X(nvmlDeviceGetEncoderUtilization, (void *, unsigned *, unsigned *))       \
    X(nvmlDeviceGetDecoderUtilization, (void *, unsigned *, unsigned *))       \
    X(nvmlDeviceGetEncoderStats, (void *, unsigned *, unsigned *, unsigned *)) \
    X(nvmlDeviceGetEncoderSessions, (void *, unsigned *, nvt_nvml_session *))

static struct functions {
#define X(name, parameters) int(*name) parameters; // NOLINT(bugprone-macro-parentheses)
    FUNCTIONS(X)
#undef X
} nvml;

#define CALL(function, ...) (nvml.function ? (nvt_watch_step(), nvml.function(__VA_ARGS__)) : FUNCTION_NOT_FOUND)

static atomic_int hung_calls;
static char driver_version[80];
static nvt_nvml_gpu all_gpus[MAX_GPUS];
static int gpu_count;

static nvt_brand brand_of(int code)
{
    switch (code) {
    case 5:  /* GeForce */
    case 6:  /* Titan */
    case 15: /* GeForce RTX */
    case 16: /* Titan RTX */
        return NVT_BRAND_CONSUMER;
    case 1:  /* Quadro */
    case 3:  /* NVS */
    case 12: /* Quadro RTX */
    case 13: /* NVIDIA RTX */
        return NVT_BRAND_WORKSTATION;
    default:
        return code >= 2 && code <= 14 ? NVT_BRAND_DATA_CENTRE : NVT_BRAND_UNKNOWN;
    }
}

static bool describe(unsigned index, nvt_nvml_gpu *gpu)
{
    if (CALL(nvmlDeviceGetHandleByIndex_v2, index, &gpu->handle) != SUCCESS ||
        CALL(nvmlDeviceGetUUID, gpu->handle, gpu->uuid, sizeof gpu->uuid) != SUCCESS)
        return false;
    if (CALL(nvmlDeviceGetName, gpu->handle, gpu->name, sizeof gpu->name) != SUCCESS)
        gpu->name[0] = '\0';
    int brand = 0;
    if (CALL(nvmlDeviceGetBrand, gpu->handle, &brand) == SUCCESS)
        gpu->brand = brand_of(brand);
    unsigned clock = 0;
    if (CALL(nvmlDeviceGetMaxClockInfo, gpu->handle, CLOCK_VIDEO, &clock) == SUCCESS)
        gpu->video_clock = (int)clock;
    return true;
}

static void load(void)
{
    static const nvt_symbol symbols[] = {
#define X(name, parameters) {#name, offsetof(struct functions, name)},
        FUNCTIONS(X)
#undef X
    };
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return;
    nvt_library_bind(library, symbols, NVT_COUNT(symbols), &nvml);
    if (!nvml.nvmlInit_v2 || nvml.nvmlInit_v2() != SUCCESS)
        return;
    nvt_watch_set(NVT_IN_DRIVER);
    if (CALL(nvmlSystemGetDriverVersion, driver_version, sizeof driver_version) != SUCCESS)
        driver_version[0] = '\0';
    unsigned count = 0;
    if (CALL(nvmlDeviceGetCount_v2, &count) != SUCCESS)
        return;
    for (unsigned i = 0; i < count && gpu_count < MAX_GPUS; i++)
        gpu_count += describe(i, &all_gpus[gpu_count]);
}

static bool is_loaded(void)
{
    static nvt_guarded_once once = {.load = load, .once = PTHREAD_ONCE_INIT};
    return nvt_guard_once(&once, NULL) == NVT_OK;
}

const char *nvt_nvml_driver_version(void)
{
    return is_loaded() ? driver_version : "";
}

int nvt_nvml_gpus(const nvt_nvml_gpu **gpus)
{
    *gpus = all_gpus;
    return is_loaded() ? gpu_count : 0;
}

const nvt_nvml_gpu *nvt_nvml_find(const char *uuid)
{
    for (int i = 0, count = is_loaded() ? gpu_count : 0; i < count; i++)
        if (strcmp(all_gpus[i].uuid, uuid) == 0)
            return &all_gpus[i];
    return NULL;
}

typedef struct query {
    const nvt_nvml_gpu *gpu;
    nvt_nvml_load load;
    bool lists_sessions;
    nvt_nvml_session *sessions; /* allocated */
    int session_count;          /* or -1 */
} query;

static void forget_query(void *args)
{
    free(((query *)args)->sessions);
    hung_calls--;
}

/* NVML only informs, so while one call of it hangs, nothing is asked and nothing known. */
static void ask(nvt_status (*run)(void *, nvt_error *), query *q)
{
    nvt_call call = {
        .run = run, .clean_up = forget_query, .args = q, .size = sizeof *q, .gpu = NVT_NO_GPU, .optional = true};
    if (q->gpu && hung_calls == 0)
        nvt_guard_call(&call, NULL);
    hung_calls += call.abandoned;
}

static bool answered(int result, nvt_nvml_load *load_now)
{
    load_now->lost |= result == GPU_IS_LOST;
    return result == SUCCESS;
}

static nvt_status read_load(void *args, nvt_error *err)
{
    (void)err;
    query *q = args;
    const nvt_nvml_gpu *gpu = q->gpu;
    nvt_nvml_load now = q->load;
    unsigned percent = 0, period = 0, sessions = 0, fps = 0, latency = 0;
    if (answered(CALL(nvmlDeviceGetEncoderUtilization, gpu->handle, &percent, &period), &now))
        now.encoder_percent = (int)percent;
    if (answered(CALL(nvmlDeviceGetDecoderUtilization, gpu->handle, &percent, &period), &now))
        now.decoder_percent = (int)percent;
    if (answered(CALL(nvmlDeviceGetEncoderStats, gpu->handle, &sessions, &fps, &latency), &now)) {
        now.sessions = (int)sessions;
        now.average_fps = (int)fps;
        now.average_latency_us = (int)latency;
    }
    memory_info memory = {0};
    if (answered(CALL(nvmlDeviceGetMemoryInfo, gpu->handle, &memory), &now)) {
        now.memory_total = (int64_t)memory.total;
        now.memory_free = (int64_t)memory.free;
    }
    q->load = now;
    return NVT_OK;
}

nvt_nvml_load nvt_nvml_read_load(const nvt_nvml_gpu *gpu)
{
    query q = {.gpu = gpu, .load = {false, -1, -1, -1, -1, -1, -1, -1}};
    ask(read_load, &q);
    return q.load;
}

static nvt_status read_sessions(void *args, nvt_error *err)
{
    (void)err;
    query *q = args;
    unsigned count = 0;
    bool told = CALL(nvmlDeviceGetEncoderSessions, q->gpu->handle, &count, NULL) == SUCCESS;
    if (told && count > 0 && q->lists_sessions) {
        count += 16; /* for sessions that open between the two calls */
        q->sessions = calloc(count, sizeof *q->sessions);
        told = q->sessions && CALL(nvmlDeviceGetEncoderSessions, q->gpu->handle, &count, q->sessions) == SUCCESS;
    }
    q->session_count = told ? (int)count : -1;
    return NVT_OK;
}

int nvt_nvml_sessions(const nvt_nvml_gpu *gpu, nvt_nvml_session *sessions, int capacity)
{
    query q = {.gpu = gpu, .lists_sessions = capacity > 0, .session_count = -1};
    ask(read_sessions, &q);
    if (q.sessions && q.session_count > 0)
        memcpy(sessions, q.sessions,
               sizeof *sessions * (size_t)(q.session_count < capacity ? q.session_count : capacity));
    free(q.sessions);
    return q.session_count;
}
