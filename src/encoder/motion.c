/* Motion estimation: a session with no runner, whose calls are guarded one by one. */
#include <nvtranscode/motion.h>

#include "core/error.h"
#include "core/resolve.h"
#include "driver/guard.h"
#include "encoder/lease.h"

#include <stdlib.h>

/* All that a call into the back end uses. If the call is abandoned, this goes with it. */
typedef struct estimator {
    nvt_lease lease;
    nvt_frame *frame, *reference; /* during a call */
    nvt_fence *frame_fence, *reference_fence;
    const nvt_motion_field *field;
} estimator;

struct nvt_motion {
    nvt_config *config;
    nvt_guard guard;
    estimator *estimator; /* NULL once it was abandoned */
    const nvt_gpu *gpu;
    nvt_error failure; /* once set, the answer to every call */
};

static void destroy_estimator(void *object)
{
    estimator *e = object;
    nvt_lease_leave(&e->lease);
    nvt_fence_destroy(&e->frame_fence);
    nvt_fence_destroy(&e->reference_fence);
    nvt_context_unref(&e->lease.given_context);
    free(e);
}

static nvt_status run_estimate(void *args, nvt_error *err)
{
    estimator *e = *(estimator **)args;
    nvt_session *session = e->lease.session;
    nvt_picture frame = {.frame = e->frame, .fence = e->frame_fence};
    nvt_picture reference = {.frame = e->reference, .fence = e->reference_fence};
    nvt_status status = session->backend->estimate(session, &frame, &reference, &e->field, err);
    nvt_frame_unref(&e->frame);
    nvt_frame_unref(&e->reference);
    return status;
}

static void clean_up_estimate(void *args)
{
    destroy_estimator(*(estimator **)args);
}

static nvt_status resolve(nvt_settings *settings, nvt_error *err)
{
    if (settings->backend != NVT_BACKEND_AUTO && settings->backend != NVT_BACKEND_NVENC)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED, "backend=%s: only NVENC estimates motion; leave it out",
                        nvt_backend_name(settings->backend));
    if (settings->when_full == NVT_FULL_CUDA)
        settings->when_full = NVT_FULL_WAIT;
    settings->backend = NVT_BACKEND_NVENC;
    if (settings->when_full == NVT_FULL_SOFTWARE)
        settings->when_full = NVT_FULL_FAIL;
    settings->motion_only = true;
    return nvt_settings_resolve(settings, err);
}

static nvt_status take_lease(nvt_motion *motion, void *cuda_context, nvt_error *err)
{
    nvt_lease *lease = &motion->estimator->lease;
    lease->wanted = *nvt_config_settings(motion->config);
    motion->guard.timeout = lease->wanted.hang_timeout;
    nvt_status status = resolve(&lease->wanted, err);
    if (status == NVT_OK && cuda_context)
        status = nvt_context_wrap(cuda_context, &lease->given_context, err);
    nvt_guard_enter(&motion->guard);
    if (status == NVT_OK)
        status = nvt_leases_take(&lease, 1, NULL, err);
    nvt_guard_leave(&motion->guard);
    motion->gpu = nvt_lease_card(lease).gpu;
    return status;
}

nvt_status nvt_motion_open(const nvt_config *config, void *cuda_context, nvt_motion **out, nvt_error *err)
{
    if (!config || !out)
        return nvt_fail(err, NVT_ERR_INVALID, "nvt_motion_open needs a config and a place for the result");
    nvt_motion *motion = *out = calloc(1, sizeof *motion);
    if (!motion)
        return nvt_no_memory(err);
    motion->guard.timeout = NVT_NO_LIMIT;
    motion->config = nvt_config_copy(config);
    motion->estimator = calloc(1, sizeof *motion->estimator);
    nvt_status status =
        motion->config && motion->estimator ? take_lease(motion, cuda_context, err) : nvt_no_memory(err);
    if (status != NVT_OK)
        nvt_motion_close(out);
    return status;
}

static nvt_status estimate(nvt_motion *motion, nvt_error *err)
{
    nvt_error cause;
    nvt_call call = {.run = run_estimate,
                     .clean_up = clean_up_estimate,
                     .args = &motion->estimator,
                     .size = sizeof motion->estimator,
                     .gpu = motion->gpu->index};
    nvt_guard_enter(&motion->guard);
    nvt_status status = nvt_guard_call(&call, &cause);
    nvt_guard_leave(&motion->guard);
    if (call.abandoned)
        motion->estimator = NULL;
    if (status == NVT_ERR_DEVICE) {
        motion->failure = cause;
        nvt_scheduler_avoid(motion->gpu);
    }
    return status == NVT_OK ? NVT_OK : nvt_pass_error(err, &cause);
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
    estimator *e = motion->estimator;
    /* On this thread, since a stream's handle may mean another stream on the guard's. */
    nvt_status status = nvt_fence_mark(&e->frame_fence, frame, err);
    if (status == NVT_OK)
        status = nvt_fence_mark(&e->reference_fence, reference, err);
    if (status != NVT_OK)
        return status;
    e->frame = nvt_frame_ref(frame);
    e->reference = nvt_frame_ref(reference);
    status = estimate(motion, err);
    if (status == NVT_OK)
        *field = e->field;
    return status;
}

void nvt_motion_close(nvt_motion **pointer)
{
    if (!pointer || !*pointer)
        return;
    nvt_motion *motion = *pointer;
    *pointer = NULL;
    motion->guard.deadline = nvt_deadline(motion->guard.timeout);
    nvt_guard_enter(&motion->guard);
    if (motion->estimator)
        nvt_guard_dispose(motion->gpu ? motion->gpu->index : NVT_NO_GPU, destroy_estimator, motion->estimator);
    nvt_guard_leave(&motion->guard);
    nvt_guard_destroy(&motion->guard);
    nvt_config_destroy(&motion->config);
    free(motion);
}
