/* An encoder's life: create, open, cancel, close; and what it tells of itself. */
#include "encoder/encoder.h"

#include "core/error.h"
#include "encoder/internal.h"
#include "encoder/runner.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

nvt_status nvt_encoder_create(void *cuda_context, nvt_encoder **out, nvt_error *err)
{
    if (!out)
        return nvt_null_argument(err);
    nvt_encoder *encoder = *out = calloc(1, sizeof *encoder);
    if (!encoder)
        return nvt_no_memory(err);
    pthread_mutex_init(&encoder->lock, NULL);
    encoder->hang_timeout = NVT_NO_LIMIT;
    encoder->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    nvt_status status = nvt_cancel_init(&encoder->cancel, err);
    if (status == NVT_OK && encoder->fd < 0)
        status = nvt_fail(err, NVT_ERR_NO_MEMORY, "cannot make a descriptor; raise the limit on files (ulimit -n)");
    if (status == NVT_OK && cuda_context)
        status = nvt_context_wrap(cuda_context, &encoder->given_context, err);
    if (status != NVT_OK)
        nvt_encoder_close(out);
    return status;
}

/* All of one closing has one hang-timeout. */
static nvt_guard closing_guard(const nvt_encoder *encoder)
{
    return (nvt_guard){.timeout = encoder->hang_timeout,
                       .cancel = encoder->cancel.parent,
                       .deadline = nvt_deadline(encoder->hang_timeout)};
}

static nvt_instance *detach(nvt_encoder *encoder)
{
    pthread_mutex_lock(&encoder->lock);
    nvt_instance *instance = encoder->instance;
    encoder->instance = NULL;
    pthread_mutex_unlock(&encoder->lock);
    return instance;
}

/* Drops @p context too, by the same deadline. Returns the instance's claim, if any. */
static nvt_claim *stop(const nvt_encoder *encoder, nvt_instance *instance, nvt_context *context)
{
    nvt_guard guard = closing_guard(encoder);
    nvt_guard_enter(&guard);
    nvt_claim *claim = nvt_instance_stop(&instance, &guard);
    nvt_context_unref(&context);
    nvt_guard_leave(&guard);
    nvt_guard_destroy(&guard);
    return claim;
}

static void release(nvt_claim *claim)
{
    nvt_claim_release(&claim);
}

void nvt_encoder_close(nvt_encoder **pointer)
{
    nvt_encoder *encoder = pointer ? *pointer : NULL;
    if (!encoder)
        return;
    *pointer = NULL;
    release(stop(encoder, detach(encoder), encoder->given_context));
    nvt_cancel_destroy(&encoder->cancel);
    if (encoder->fd >= 0)
        close(encoder->fd);
    pthread_mutex_destroy(&encoder->lock);
    free(encoder);
}

static void tell_cancel_locked(nvt_encoder *encoder)
{
    nvt_instance *instance = encoder->instance;
    if (!instance)
        return;
    nvt_instance_lock(instance);
    instance->cancelled = encoder->cancel.set;
    nvt_instance_wake_locked(instance);
    nvt_instance_unlock(instance);
}

void nvt_encoder_cancel(nvt_encoder *encoder)
{
    if (!encoder)
        return;
    pthread_mutex_lock(&encoder->lock);
    nvt_cancel_set(&encoder->cancel);
    tell_cancel_locked(encoder);
    pthread_mutex_unlock(&encoder->lock);
}

static nvt_status discard(nvt_instance *instance, nvt_error *err)
{
    pthread_mutex_lock(&instance->control_lock);
    nvt_instance_lock(instance);
    nvt_instance_drop_frames_locked(instance);
    instance->control.kind = NVT_CONTROL_DISCARD;
    nvt_status status = nvt_instance_control_locked(instance, err);
    nvt_instance_drop_packets_locked(instance);
    instance->draining = instance->send_refused = instance->room_to_report = instance->dts_generator.started = false;
    instance->last_sent_pts = instance->delivered_pts = NVT_NO_PTS;
    instance->gop_position = 0;
    nvt_instance_signal_locked(instance);
    nvt_instance_unlock(instance);
    pthread_mutex_unlock(&instance->control_lock);
    return status == NVT_AGAIN ? NVT_OK : status; /* a failover discards as well */
}

nvt_status nvt_encoder_reset(nvt_encoder *encoder, nvt_error *err)
{
    if (!encoder)
        return nvt_null_argument(err);
    pthread_mutex_lock(&encoder->lock);
    nvt_cancel_clear(&encoder->cancel);
    tell_cancel_locked(encoder);
    pthread_mutex_unlock(&encoder->lock);
    return encoder->instance ? discard(encoder->instance, err) : NVT_OK;
}

static nvt_status check_group(nvt_encoder *const *encoders, nvt_config *const *configs, size_t count, nvt_error *err)
{
    if (!encoders || !configs)
        return nvt_null_argument(err);
    if (count < 1 || count > NVT_MAX_GROUP)
        return nvt_fail(err, NVT_ERR_INVALID, "cannot open %zu encoders together; give 1 to %d", count, NVT_MAX_GROUP);
    for (size_t i = 0; i < count; i++) {
        if (!encoders[i] || !configs[i])
            return nvt_null_argument(err);
        for (size_t j = 0; j < i; j++)
            if (encoders[i] == encoders[j])
                return nvt_fail(err, NVT_ERR_INVALID, "an encoder is listed twice; create one for each config");
    }
    return NVT_OK;
}

/* The GPU that an open encoder is on, which is where its caller will have put the frames; else NULL. */
static const nvt_gpu *present_gpu(nvt_encoder *encoder)
{
    nvt_context *context = nvt_encoder_context(encoder);
    const nvt_gpu *gpu = context ? nvt_context_gpu(context) : NULL;
    nvt_context_unref(&context);
    return gpu;
}

/* One encoder of a group that is being opened. */
typedef struct opening {
    nvt_lease lease;
    nvt_instance *instance;
} opening;

/* Ends the encoder's instance, keeps its claim, and makes the next. */
static nvt_status prepare(nvt_encoder *encoder, const nvt_instance_params *params, opening *member, nvt_error *err)
{
    member->lease = (nvt_lease){.given_context = encoder->given_context, .near = present_gpu(encoder)};
    member->lease.claim = stop(encoder, detach(encoder), NULL);
    encoder->cancel.parent = params->cancel;
    if (encoder->cancel.set)
        return nvt_fail(err, NVT_ERR_CANCELLED, "the encoder was cancelled; reset it before opening it");
    nvt_status status = nvt_instance_create(params, &member->instance, &member->lease.wanted, err);
    if (status == NVT_OK)
        encoder->hang_timeout = member->instance->hang_timeout;
    return status;
}

static void place(nvt_settings *wanted, const nvt_open_params *params)
{
    const nvt_gpu *gpus;
    int count;
    if (params->never_wait)
        wanted->when_full = NVT_FULL_FAIL;
    if (params->placement.backend == NVT_BACKEND_AUTO)
        return;
    wanted->backend = params->placement.backend;
    if (params->placement.gpu >= 0 && nvt_gpu_list(&gpus, &count, NULL) == NVT_OK)
        wanted->gpu = gpus[params->placement.gpu].uuid;
}

static nvt_status start_all(nvt_encoder *const *encoders, nvt_config *const *configs, const nvt_open_params *params,
                            opening *members, nvt_error *err)
{
    nvt_lease *leases[NVT_MAX_GROUP] = {&members->lease};
    nvt_status status = NVT_OK;
    for (size_t i = 0; i < params->count; i++) {
        nvt_instance_params own = {.config = configs ? configs[i] : NULL,
                                   .settings = configs ? NULL : &params->settings[i],
                                   .given_context = encoders[i]->given_context,
                                   .cancel = params->cancel,
                                   .replay = params->replay,
                                   .grouped = params->count > 1};
        nvt_status prepared = prepare(encoders[i], &own, &members[i], status == NVT_OK ? err : NULL);
        status = status == NVT_OK ? prepared : status;
        leases[i] = &members[i].lease;
        place(&leases[i]->wanted, params);
    }
    nvt_guard guard = {.timeout = encoders[0]->hang_timeout, .cancel = &encoders[0]->cancel};
    nvt_guard_enter(&guard);
    if (status == NVT_OK)
        status = nvt_leases_take(leases, params->count, &encoders[0]->cancel, err);
    for (size_t i = 0; i < params->count; i++) {
        if (status == NVT_OK)
            status = nvt_instance_start(members[i].instance, leases[i], encoders[i]->fd, err);
        else
            nvt_lease_leave(leases[i]);
    }
    nvt_guard_leave(&guard);
    nvt_guard_destroy(&guard);
    return status;
}

/* With @p configs, params->settings is not read. */
static nvt_status open_group(nvt_encoder *const *encoders, nvt_config *const *configs, const nvt_open_params *params,
                             nvt_error *err)
{
    opening *members = calloc(params->count, sizeof *members);
    nvt_status status = members ? start_all(encoders, configs, params, members, err) : nvt_no_memory(err);
    for (size_t i = 0; i < params->count; i++) {
        if (status != NVT_OK) {
            release(stop(encoders[i], members ? members[i].instance : detach(encoders[i]), NULL));
            continue;
        }
        pthread_mutex_lock(&encoders[i]->lock);
        encoders[i]->instance = members[i].instance;
        tell_cancel_locked(encoders[i]);
        pthread_mutex_unlock(&encoders[i]->lock);
    }
    free(members);
    return status;
}

nvt_status nvt_encoders_open(nvt_encoder *const *encoders, const nvt_open_params *params, nvt_error *err)
{
    return open_group(encoders, NULL, params, err);
}

void nvt_encoder_set_cancel(nvt_encoder *encoder, const nvt_cancel *cancel)
{
    encoder->cancel.parent = cancel;
    encoder->instance->stop.parent = cancel;
}

nvt_status nvt_encoder_open_all(nvt_encoder *const *encoders, nvt_config *const *configs, size_t count, nvt_error *err)
{
    nvt_status status = check_group(encoders, configs, count, err);
    return status == NVT_OK ? open_group(encoders, configs, &(nvt_open_params){.count = count}, err) : status;
}

nvt_status nvt_encoder_open(nvt_encoder *encoder, const nvt_config *config, nvt_error *err)
{
    return nvt_encoder_open_all(&encoder, &(nvt_config *){(nvt_config *)config}, 1, err);
}

nvt_instance *nvt_encoder_instance(nvt_encoder *encoder, nvt_status *status, nvt_error *err)
{
    if (!encoder)
        *status = nvt_fail(err, NVT_ERR_INVALID, "the encoder is NULL; make one with nvt_encoder_create()");
    else if (!encoder->instance)
        *status = nvt_fail(err, NVT_ERR_STATE, "the encoder is not open; call nvt_encoder_open() first");
    else
        *status = NVT_OK;
    return encoder ? encoder->instance : NULL;
}

int nvt_encoder_fd(const nvt_encoder *encoder)
{
    return encoder ? encoder->fd : -1;
}

nvt_status nvt_encoder_stats(nvt_encoder *encoder, nvt_stats *stats, nvt_error *err)
{
    if (!encoder || !stats)
        return nvt_null_argument(err);
    if (stats->size < sizeof stats->size)
        return nvt_fail(err, NVT_ERR_INVALID, "stats->size is %zu; set it to sizeof(nvt_stats)", stats->size);
    nvt_stats_counters counters;
    nvt_status status;
    pthread_mutex_lock(&encoder->lock);
    nvt_instance *instance = nvt_encoder_instance(encoder, &status, err);
    if (instance) {
        nvt_instance_lock(instance);
        counters = instance->counters;
        counters.stats.queued =
            instance->queue_count +
            (instance->runner ? (int)(instance->runner->staged_count - instance->runner->collected) : 0);
        nvt_instance_unlock(instance);
    }
    pthread_mutex_unlock(&encoder->lock);
    if (!instance)
        return status;
    nvt_stats_finish(&counters);
    counters.stats.size = stats->size;
    memcpy(stats, &counters.stats, stats->size < sizeof *stats ? stats->size : sizeof *stats);
    return NVT_OK;
}

nvt_settings nvt_encoder_settings(nvt_encoder *encoder)
{
    nvt_instance_lock(encoder->instance);
    nvt_settings settings = encoder->instance->settings;
    nvt_instance_unlock(encoder->instance);
    return settings;
}

nvt_settings nvt_encoder_successor_settings(nvt_encoder *encoder)
{
    nvt_instance_lock(encoder->instance);
    nvt_settings settings = nvt_instance_successor_settings_locked(encoder->instance);
    nvt_instance_unlock(encoder->instance);
    return settings;
}

void nvt_encoder_hand_over(nvt_encoder *encoder, nvt_encoder *successor)
{
    nvt_instance_lock(encoder->instance);
    nvt_vbv_model vbv = encoder->instance->vbv;
    nvt_instance_unlock(encoder->instance);
    nvt_instance_lock(successor->instance);
    successor->instance->vbv = vbv;
    nvt_instance_unlock(successor->instance);
}

void nvt_encoder_forget_buffer(nvt_encoder *encoder)
{
    nvt_instance_lock(encoder->instance);
    encoder->instance->vbv = (nvt_vbv_model){0};
    nvt_instance_unlock(encoder->instance);
}

nvt_status nvt_encoder_get(nvt_encoder *encoder, const char *name, char *value, size_t size, nvt_error *err)
{
    nvt_status status;
    if (!nvt_encoder_instance(encoder, &status, err))
        return status;
    nvt_settings settings = nvt_encoder_settings(encoder);
    return nvt_settings_get(&settings, name, value, size, err);
}

nvt_context *nvt_encoder_context(nvt_encoder *encoder)
{
    nvt_instance *instance = encoder->instance;
    if (!instance)
        return NULL;
    nvt_instance_lock(instance);
    nvt_context *context = instance->runner ? nvt_context_ref(instance->runner->lease.context) : NULL;
    nvt_instance_unlock(instance);
    return context;
}

void nvt_gpu_retire(const nvt_gpu *gpu)
{
    nvt_scheduler_avoid(gpu);
}

void nvt_gpu_retire_nvdec(const nvt_gpu *gpu)
{
    nvt_scheduler_avoid_decoding(gpu);
}

bool nvt_gpu_in_service(const nvt_gpu *gpu)
{
    return !nvt_gpu_poisoned() && nvt_scheduler_may_decode(gpu);
}
