/* A call of the driver may never return, so all of them run on a worker, which the caller can give up on. */
#include <nvtranscode/motion.h>

#include "core/error.h"
#include "core/resolve.h"
#include "core/wait.h"
#include "encoder/lease.h"

#include <stdlib.h>

typedef enum motion_task { TASK_NONE, TASK_OPEN, TASK_ESTIMATE, TASK_CLOSE } motion_task;

struct nvt_motion {
    pthread_t worker;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    motion_task task; /* the worker has the rest of the struct to itself until it sets this back */
    bool abandoned;   /* the caller has gone, and the worker frees all */

    nvt_config *config;
    void *cuda_context;
    nvt_lease lease;
    nvt_frame *frame, *reference;
    nvt_fence *frame_fence, *reference_fence;
    const nvt_motion_field *field;
    nvt_error result;

    /* The caller's: */
    double hang_timeout;
    const nvt_gpu *gpu;
    nvt_error failure; /* once set, the answer to every call */
};

static void destroy(nvt_motion *motion)
{
    nvt_config_destroy(&motion->config);
    pthread_cond_destroy(&motion->changed);
    pthread_mutex_destroy(&motion->mutex);
    free(motion);
}

static nvt_status take_lease(nvt_motion *motion, nvt_error *err)
{
    nvt_lease *lease = &motion->lease;
    nvt_status status =
        motion->cuda_context ? nvt_context_wrap(motion->cuda_context, &lease->given_context, err) : NVT_OK;
    return status == NVT_OK ? nvt_leases_take(&lease, 1, NULL, err) : status;
}

static nvt_status estimate(nvt_motion *motion, nvt_error *err)
{
    nvt_session *session = motion->lease.session;
    nvt_picture frame = {.frame = motion->frame, .fence = motion->frame_fence};
    nvt_picture reference = {.frame = motion->reference, .fence = motion->reference_fence};
    nvt_status status = session->backend->estimate(session, &frame, &reference, &motion->field, err);
    nvt_frame_unref(&motion->frame);
    nvt_frame_unref(&motion->reference);
    return status;
}

static void leave_lease(nvt_motion *motion)
{
    nvt_lease_leave(&motion->lease);
    nvt_fence_destroy(&motion->frame_fence);
    nvt_fence_destroy(&motion->reference_fence);
    nvt_context_unref(&motion->lease.given_context);
}

static void *work(void *arg)
{
    nvt_motion *motion = arg;
    motion_task task = TASK_NONE;
    pthread_mutex_lock(&motion->mutex);
    while (task != TASK_CLOSE) {
        while (motion->task == TASK_NONE && !motion->abandoned)
            nvt_cond_wait(&motion->changed, &motion->mutex, NVT_NEVER);
        task = motion->task == TASK_NONE ? TASK_CLOSE : motion->task;
        pthread_mutex_unlock(&motion->mutex);
        if (task == TASK_CLOSE)
            leave_lease(motion);
        else
            motion->result.status = (task == TASK_OPEN ? take_lease : estimate)(motion, &motion->result);
        pthread_mutex_lock(&motion->mutex);
        motion->task = TASK_NONE;
        pthread_cond_broadcast(&motion->changed);
    }
    bool abandoned = motion->abandoned;
    pthread_mutex_unlock(&motion->mutex);
    if (abandoned)
        destroy(motion);
    return NULL;
}

/* With the mutex held. False if the worker is still at it, or at an earlier task, after that many seconds. */
static bool run_locked(nvt_motion *motion, motion_task task, double seconds)
{
    if (motion->task != TASK_NONE)
        return false;
    motion->task = task;
    pthread_cond_broadcast(&motion->changed);
    int64_t deadline = nvt_deadline(seconds);
    while (motion->task != TASK_NONE && nvt_cond_wait(&motion->changed, &motion->mutex, deadline))
        continue;
    return motion->task == TASK_NONE;
}

static nvt_status run(nvt_motion *motion, motion_task task, double seconds, nvt_error *err)
{
    pthread_mutex_lock(&motion->mutex);
    bool done = run_locked(motion, task, seconds);
    pthread_mutex_unlock(&motion->mutex);
    if (!done)
        nvt_set_error(&motion->failure, NVT_ERR_DEVICE,
                      "the driver has been silent for longer than hang-timeout; check the GPU with nvidia-smi");
    else if (motion->result.status == NVT_ERR_DEVICE)
        motion->failure = motion->result;
    else
        return motion->result.status == NVT_OK ? NVT_OK : nvt_pass_error(err, &motion->result);
    if (motion->gpu)
        nvt_scheduler_avoid(motion->gpu);
    return nvt_pass_error(err, &motion->failure);
}

static nvt_status resolve(nvt_settings *settings, nvt_error *err)
{
    if (settings->backend == NVT_BACKEND_SOFTWARE)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED, "backend=software: only NVENC estimates motion; leave it out");
    settings->backend = NVT_BACKEND_NVENC;
    if (settings->when_full == NVT_FULL_SOFTWARE)
        settings->when_full = NVT_FULL_FAIL;
    settings->motion_only = true;
    return nvt_settings_resolve(settings, err);
}

/* A wait for a free session is no hang. */
static double open_timeout(const nvt_settings *settings)
{
    double wait = settings->when_full == NVT_FULL_WAIT ? settings->wait_timeout : 0;
    return wait < 0 || settings->hang_timeout < 0 ? NVT_NO_LIMIT : wait + settings->hang_timeout;
}

nvt_status nvt_motion_open(const nvt_config *config, void *cuda_context, nvt_motion **out, nvt_error *err)
{
    if (!config || !out)
        return nvt_fail(err, NVT_ERR_INVALID, "nvt_motion_open needs a config and a place for the result");
    *out = NULL;
    nvt_motion *motion = calloc(1, sizeof *motion);
    if (!motion)
        return nvt_no_memory(err);
    pthread_mutex_init(&motion->mutex, NULL);
    nvt_cond_init(&motion->changed);
    motion->cuda_context = cuda_context;
    motion->config = nvt_config_copy(config);
    nvt_status status = motion->config ? NVT_OK : nvt_no_memory(err);
    if (status == NVT_OK) {
        motion->lease.wanted = *nvt_config_settings(motion->config);
        motion->hang_timeout = motion->lease.wanted.hang_timeout;
        status = resolve(&motion->lease.wanted, err);
    }
    if (status == NVT_OK)
        status = nvt_thread_start(&motion->worker, "nvt-motion", work, motion, err);
    if (status != NVT_OK) {
        destroy(motion);
        return status;
    }
    status = run(motion, TASK_OPEN, open_timeout(&motion->lease.wanted), err);
    if (status != NVT_OK) {
        nvt_motion_close(&motion);
        return status;
    }
    motion->gpu = nvt_lease_card(&motion->lease).gpu;
    *out = motion;
    return NVT_OK;
}

nvt_status nvt_motion_estimate(nvt_motion *motion, nvt_frame *frame, nvt_frame *reference,
                               const nvt_motion_field **field, nvt_error *err)
{
    if (!motion || !frame || !reference || !field)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "nvt_motion_estimate needs a session, two frames and a place for the field");
    *field = NULL;
    if (motion->failure.status != NVT_OK)
        return nvt_pass_error(err, &motion->failure);
    /* On this thread, since a stream's handle may mean another stream on the worker's. */
    nvt_status status = nvt_fence_mark(&motion->frame_fence, frame, err);
    if (status == NVT_OK)
        status = nvt_fence_mark(&motion->reference_fence, reference, err);
    if (status != NVT_OK)
        return status;
    motion->frame = nvt_frame_ref(frame);
    motion->reference = nvt_frame_ref(reference);
    status = run(motion, TASK_ESTIMATE, motion->hang_timeout, err);
    if (status == NVT_OK)
        *field = motion->field;
    return status;
}

void nvt_motion_close(nvt_motion **pointer)
{
    if (!pointer || !*pointer)
        return;
    nvt_motion *motion = *pointer;
    *pointer = NULL;
    pthread_t worker = motion->worker;
    pthread_mutex_lock(&motion->mutex);
    bool done = run_locked(motion, TASK_CLOSE, motion->hang_timeout);
    motion->abandoned = !done;
    pthread_mutex_unlock(&motion->mutex);
    if (done) {
        pthread_join(worker, NULL);
        destroy(motion);
    } else {
        pthread_detach(worker);
    }
}
