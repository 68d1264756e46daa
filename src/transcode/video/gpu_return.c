#include "transcode/video/gpu_return.h"

#include "core/log.h"
#include "driver/guard.h"
#include "transcode/common/job_spec.h"

enum {
    LOOK_US = 2000000,
    LONGEST_PAUSE_US = 60000000, /* after opens that failed; it doubles up to this */
};

struct nvt_gpu_return {
    nvt_encoder_group_params params;
    nvt_settings settings[NVT_MAX_RUNGS];
    nvt_placement candidates[NVT_MAX_PLACEMENTS]; /* the preferred back end's first */
    int count;
    nvt_cancel stop;
    pthread_t thread;
    _Atomic(nvt_encoder_group *) successor;
};

static bool is_hopeless(nvt_status status)
{
    return status == NVT_ERR_NO_ENCODER || status == NVT_ERR_UNSUPPORTED || status == NVT_ERR_INVALID;
}

/* NVT_AGAIN where there is no room. */
static nvt_status try_candidate(nvt_gpu_return *search, nvt_placement placement)
{
    nvt_status status = nvt_capacity_check(placement, search->params.count);
    if (status != NVT_OK)
        return status;
    nvt_encoder_group *group;
    nvt_error cause;
    search->params.placement = placement;
    status = nvt_encoder_group_open(&search->params, &group, &cause);
    if (status != NVT_OK) {
        nvt_log(NVT_LOG_INFO, "not returning to GPU %d: %s", placement.gpu, cause.message);
        return status;
    }
    search->successor = group;
    nvt_log(NVT_LOG_INFO, "GPU %d takes over at the next key frame", placement.gpu);
    return NVT_OK;
}

/* The least loaded first. */
static int by_idle_engines(const void *a, const void *b)
{
    double first = nvt_capacity_at(*(const nvt_placement *)a).idle,
           second = nvt_capacity_at(*(const nvt_placement *)b).idle;
    return (first < second) - (first > second);
}

/* Tries the best back end that may yet do, and forgets placements that never will. False if an open failed. */
static bool look(nvt_gpu_return *search)
{
    int rivals = 0;
    while (rivals < search->count && search->candidates[rivals].backend == search->candidates[0].backend)
        rivals++;
    qsort(search->candidates, (size_t)rivals, sizeof *search->candidates, by_idle_engines);
    bool failed = false;
    int kept = 0;
    for (int i = 0; i < search->count; i++) {
        nvt_status status = i < rivals && !search->successor ? try_candidate(search, search->candidates[i]) : NVT_AGAIN;
        if (is_hopeless(status))
            continue;
        failed |= status < 0;
        search->candidates[kept++] = search->candidates[i];
    }
    search->count = kept;
    return !failed;
}

static void *keep_looking(void *arg)
{
    nvt_gpu_return *search = arg;
    nvt_guard guard = {.timeout = search->settings[0].hang_timeout, .cancel = &search->stop};
    nvt_guard_enter(&guard);
    for (int64_t pause = LOOK_US; search->count && !search->successor && nvt_sleep(&search->stop, nvt_now() + pause);)
        pause = look(search) ? LOOK_US : FFMIN(2 * pause, LONGEST_PAUSE_US);
    nvt_guard_leave(&guard);
    nvt_guard_destroy(&guard);
    return NULL;
}

nvt_gpu_return *nvt_gpu_return_start(const nvt_encoder_group *group)
{
    nvt_gpu_return *search = calloc(1, sizeof *search);
    if (!search)
        return NULL;
    search->params = nvt_encoder_group_successor(group, search->settings);
    search->params.never_wait = true;
    int allowed = nvt_placements_allowed(search->settings, search->candidates);
    for (int i = 0; i < allowed; i++)
        if (search->candidates[i].gpu >= 0)
            search->candidates[search->count++] = search->candidates[i];
    if (nvt_cancel_init(&search->stop, NULL) == NVT_OK) {
        if (nvt_thread_start(&search->thread, "nvt-return", keep_looking, search, NULL) == NVT_OK)
            return search;
        nvt_cancel_destroy(&search->stop);
    }
    free(search);
    return NULL;
}

bool nvt_gpu_return_ready(const nvt_gpu_return *search)
{
    return search && search->successor;
}

nvt_encoder_group *nvt_gpu_return_end(nvt_gpu_return **handle)
{
    nvt_gpu_return *search = *handle;
    if (!search)
        return NULL;
    nvt_cancel_set(&search->stop);
    pthread_join(search->thread, NULL);
    nvt_cancel_destroy(&search->stop);
    nvt_encoder_group *successor = search->successor;
    free(search);
    *handle = NULL;
    return successor;
}
