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

static nvt_claim *stop(nvt_encoder *encoder)
{
    pthread_mutex_lock(&encoder->lock);
    nvt_instance *instance = encoder->instance;
    encoder->instance = NULL;
    pthread_mutex_unlock(&encoder->lock);
    return nvt_instance_stop(&instance);
}

static void release(nvt_claim *claim)
{
    if (claim)
        nvt_claim_release(&claim);
}

void nvt_encoder_close(nvt_encoder **pointer)
{
    nvt_encoder *encoder = pointer ? *pointer : NULL;
    if (!encoder)
        return;
    *pointer = NULL;
    release(stop(encoder));
    nvt_context_unref(&encoder->given_context);
    nvt_cancel_destroy(&encoder->cancel);
    if (encoder->fd >= 0)
        close(encoder->fd);
    pthread_mutex_destroy(&encoder->lock);
    free(encoder);
}

/* With the encoder's lock. */
static void tell_cancel(nvt_encoder *encoder)
{
    nvt_instance *instance = encoder->instance;
    if (!instance)
        return;
    pthread_mutex_lock(&instance->lock);
    instance->cancelled = nvt_cancelled(&encoder->cancel);
    pthread_cond_broadcast(&instance->room);
    pthread_cond_broadcast(&instance->arrived);
    nvt_instance_signal(instance);
    pthread_mutex_unlock(&instance->lock);
}

void nvt_encoder_cancel(nvt_encoder *encoder)
{
    if (!encoder)
        return;
    pthread_mutex_lock(&encoder->lock);
    nvt_cancel_set(&encoder->cancel);
    tell_cancel(encoder);
    pthread_mutex_unlock(&encoder->lock);
}

static nvt_status discard(nvt_instance *instance, nvt_error *err)
{
    pthread_mutex_lock(&instance->control_lock);
    pthread_mutex_lock(&instance->lock);
    nvt_instance_drop_frames(instance);
    instance->control.kind = NVT_CONTROL_DISCARD;
    nvt_status status = nvt_instance_control(instance, err);
    nvt_instance_drop_packets(instance);
    instance->draining = instance->send_refused = instance->room_to_report = instance->dts_generator.started = false;
    instance->last_sent_pts = NVT_NO_PTS;
    nvt_instance_signal(instance);
    pthread_mutex_unlock(&instance->lock);
    pthread_mutex_unlock(&instance->control_lock);
    return status == NVT_AGAIN ? NVT_OK : status; /* a failover discards as well */
}

nvt_status nvt_encoder_reset(nvt_encoder *encoder, nvt_error *err)
{
    if (!encoder)
        return nvt_null_argument(err);
    pthread_mutex_lock(&encoder->lock);
    nvt_cancel_clear(&encoder->cancel);
    tell_cancel(encoder);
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

static nvt_status open_group(nvt_encoder *const *encoders, nvt_config *const *configs, size_t count, nvt_lease *room,
                             nvt_instance **streams, nvt_error *err)
{
    nvt_lease *leases[NVT_MAX_GROUP] = {room};
    nvt_status status = NVT_OK;
    for (size_t i = 0; i < count; i++) {
        leases[i] = &room[i];
        room[i] = (nvt_lease){.given_context = encoders[i]->given_context, .near = present_gpu(encoders[i])};
        room[i].claim = stop(encoders[i]);
        if (status == NVT_OK && nvt_cancelled(&encoders[i]->cancel))
            status = nvt_fail(err, NVT_ERR_CANCELLED, "the encoder was cancelled; reset it before opening it");
        if (status == NVT_OK)
            status = nvt_instance_create(nvt_config_copy(configs[i]), room[i].given_context, &streams[i], err);
        if (status == NVT_OK)
            room[i].wanted = streams[i]->wanted;
    }
    if (status == NVT_OK)
        status = nvt_leases_take(leases, count, &encoders[0]->cancel, err);
    for (size_t i = 0; i < count; i++) {
        if (status == NVT_OK)
            status = nvt_instance_start(streams[i], leases[i], encoders[i]->fd, err);
        else
            nvt_lease_leave(leases[i]);
    }
    return status;
}

nvt_status nvt_encoder_open_all(nvt_encoder *const *encoders, nvt_config *const *configs, size_t count, nvt_error *err)
{
    nvt_status status = check_group(encoders, configs, count, err);
    if (status != NVT_OK)
        return status;
    nvt_instance *streams[NVT_MAX_GROUP] = {0};
    nvt_lease *leases = calloc(count, sizeof *leases);
    status = leases ? open_group(encoders, configs, count, leases, streams, err) : nvt_no_memory(err);
    free(leases);
    for (size_t i = 0; i < count; i++) {
        if (status != NVT_OK) {
            release(stop(encoders[i]));
            release(nvt_instance_stop(&streams[i]));
        }
        pthread_mutex_lock(&encoders[i]->lock);
        encoders[i]->instance = streams[i];
        tell_cancel(encoders[i]);
        pthread_mutex_unlock(&encoders[i]->lock);
    }
    return status;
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
        pthread_mutex_lock(&instance->lock);
        counters = instance->counters;
        counters.stats.queued =
            instance->queue_count +
            (instance->runner ? (int)(instance->runner->staged_count - instance->runner->collected) : 0);
        pthread_mutex_unlock(&instance->lock);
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
    pthread_mutex_lock(&encoder->instance->lock);
    nvt_settings settings = encoder->instance->settings;
    pthread_mutex_unlock(&encoder->instance->lock);
    return settings;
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
    pthread_mutex_lock(&instance->lock);
    nvt_context *context = instance->runner ? nvt_context_ref(instance->runner->lease.context) : NULL;
    pthread_mutex_unlock(&instance->lock);
    return context;
}
