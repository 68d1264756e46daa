/* Changes to a running stream, from any thread. */
#include "encoder/encoder.h"

#include "core/error.h"
#include "core/resolve.h"
#include "encoder/internal.h"
#include "encoder/runner.h"

#include <math.h>

nvt_status nvt_instance_control_locked(nvt_instance *instance, nvt_error *err)
{
    if (!instance->runner) {
        instance->control.kind = NVT_CONTROL_NONE;
        return instance->error.status == NVT_OK ? NVT_AGAIN : nvt_pass_error(err, &instance->error);
    }
    pthread_cond_signal(&instance->runner->work);
    while (instance->control.kind != NVT_CONTROL_NONE)
        pthread_cond_wait(&instance->answered, &instance->lock);
    const nvt_error *result = &instance->control.result;
    return result->status < 0 ? nvt_pass_error(err, result) : result->status;
}

nvt_status nvt_instance_check_flags_locked(const nvt_instance *instance, unsigned flags, nvt_error *err)
{
    if (flags & ~(unsigned)NVT_ALL_FRAME_FLAGS)
        return nvt_fail(err, NVT_ERR_INVALID, "%#x holds unknown frame flags; use NVT_FRAME_ values", flags);
    if (flags & NVT_FRAME_REFRESH && instance->ignores_refresh)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED, "the %s back end cannot start intra refresh on request; force an IDR",
                        instance->backend->name);
    if (flags & NVT_FRAME_REFRESH && instance->settings.intra_refresh.frames <= 0)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                        "intra refresh is off; open the encoder with intra-refresh, or force an IDR");
    return NVT_OK;
}

nvt_status nvt_encoder_request(nvt_encoder *encoder, unsigned frame_flags, nvt_error *err)
{
    nvt_status status;
    nvt_instance *instance = nvt_encoder_instance(encoder, &status, err);
    if (!instance)
        return status;
    nvt_instance_lock(instance);
    if ((status = nvt_instance_check_flags_locked(instance, frame_flags, err)) == NVT_OK)
        instance->requested_flags |= frame_flags;
    nvt_instance_unlock(instance);
    return status;
}

nvt_status nvt_encoder_headers(nvt_encoder *encoder, const nvt_packet **headers, nvt_error *err)
{
    if (!headers)
        return nvt_null_argument(err);
    *headers = NULL;
    nvt_status status;
    nvt_instance *instance = nvt_encoder_instance(encoder, &status, err);
    if (!instance)
        return status;
    nvt_instance_lock(instance);
    nvt_packet_node *node = nvt_packet_node_of_headers(&instance->packing, &instance->headers);
    nvt_size size = instance->settings.size;
    nvt_instance_unlock(instance);
    if (!node)
        return nvt_no_memory(err);
    node->packet.width = size.width;
    node->packet.height = size.height;
    *headers = &node->packet;
    return NVT_OK;
}

nvt_status nvt_encoder_invalidate(nvt_encoder *encoder, int64_t pts, nvt_error *err)
{
    nvt_status status;
    nvt_instance *instance = nvt_encoder_instance(encoder, &status, err);
    if (!instance)
        return status;
    pthread_mutex_lock(&instance->control_lock);
    nvt_instance_lock(instance);
    if (instance->backend->invalidate) {
        instance->control.kind = NVT_CONTROL_INVALIDATE;
        instance->control.pts = pts;
        status = nvt_instance_control_locked(instance, err);
    } else {
        status = nvt_fail(err, NVT_ERR_UNSUPPORTED, "the %s back end cannot invalidate references; force an IDR",
                          instance->backend->name);
    }
    nvt_instance_unlock(instance);
    pthread_mutex_unlock(&instance->control_lock);
    return status == NVT_AGAIN ? NVT_OK : status; /* a failover ends with an IDR */
}

static NVT_LOCKED nvt_status check_live_locked(const nvt_instance *instance, const nvt_settings *changes,
                                               nvt_error *err)
{
    for (nvt_option_id id = 0; id < NVT_OPTION_COUNT; id++) {
        const nvt_option *option = nvt_option_at(id);
        bool fixed = option->flags & NVT_OPTION_ENCODER && !(option->flags & NVT_OPTION_LIVE);
        if (fixed && changes->origin[id] == NVT_FROM_USER &&
            !nvt_settings_same(changes, nvt_config_settings(instance->config), id) &&
            !nvt_settings_same(changes, &instance->settings, id))
            return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                            "%s cannot change while a stream runs; drain, and open the encoder again", option->name);
    }
    return NVT_OK;
}

/* Copies what an update changed, so that what the back end settled for the rest stays. */
static void apply(nvt_settings *settings, const nvt_settings *before, const nvt_settings *after)
{
    for (nvt_option_id id = 0; id < NVT_OPTION_COUNT; id++) {
        /* The output's pixel aspect follows from the sizes. */
        bool live = nvt_option_at(id)->flags & NVT_OPTION_LIVE || id == NVT_OPT_pixel_aspect;
        if (live && !nvt_settings_same(before, after, id))
            nvt_settings_copy(settings, after, id);
    }
}

static NVT_LOCKED nvt_status update_locked(nvt_instance *instance, const nvt_config *merged, nvt_error *err)
{
    /* Neither the mode of rate control nor the largest size can change. */
    nvt_settings after = *nvt_config_settings(merged);
    after.rate_control = instance->wanted.rate_control;
    after.origin[NVT_OPT_rate_control] = NVT_FROM_USER;
    after.max_size = instance->wanted.max_size;
    nvt_status status = nvt_settings_resolve(&after, err);
    if (status != NVT_OK)
        return status;
    instance->control.kind = NVT_CONTROL_UPDATE;
    instance->control.settings = instance->settings;
    apply(&instance->control.settings, &instance->wanted, &after);
    if ((status = nvt_instance_control_locked(instance, err)) == NVT_OK)
        apply(&instance->wanted, &instance->wanted, &after);
    return status;
}

nvt_status nvt_encoder_update(nvt_encoder *encoder, const nvt_config *changes, nvt_error *err)
{
    nvt_status status;
    nvt_instance *instance = nvt_encoder_instance(encoder, &status, err);
    if (!instance || !changes)
        return instance ? nvt_null_argument(err) : status;
    if (!instance->config)
        return nvt_fail(err, NVT_ERR_STATE, "an encoder that was opened from settings takes no update");
    pthread_mutex_lock(&instance->control_lock);
    nvt_config *merged = nvt_config_copy(instance->updated_config ? instance->updated_config : instance->config);
    status = merged ? nvt_config_merge(merged, changes, NVT_OPTION_LIVE, err) : nvt_no_memory(err);
    nvt_instance_lock(instance);
    if (status == NVT_OK)
        status = check_live_locked(instance, nvt_config_settings(changes), err);
    if (status == NVT_OK)
        status = update_locked(instance, merged, err);
    nvt_instance_unlock(instance);
    nvt_config_destroy(status == NVT_OK ? &instance->updated_config : &merged);
    if (status == NVT_OK)
        instance->updated_config = merged;
    pthread_mutex_unlock(&instance->control_lock);
    return status;
}

static void scale_rates(nvt_settings *settings, double factor)
{
    int64_t *rates[] = {&settings->bitrate, &settings->max_bitrate, &settings->buffer_size};
    for (size_t i = 0; i < NVT_COUNT(rates); i++)
        if (*rates[i] > 0)
            *rates[i] = llround(fmax(NVT_MIN_BITS, fmin((double)*rates[i] * factor, (double)NVT_MAX_BITS)));
}

nvt_status nvt_encoder_set_bitrate(nvt_encoder *encoder, int64_t bitrate, nvt_error *err)
{
    nvt_instance *instance = encoder->instance;
    pthread_mutex_lock(&instance->control_lock);
    nvt_instance_lock(instance);
    double factor = (double)bitrate / (double)instance->settings.bitrate;
    instance->control.kind = NVT_CONTROL_UPDATE;
    instance->control.settings = instance->settings;
    scale_rates(&instance->control.settings, factor);
    nvt_status status = nvt_instance_control_locked(instance, err);
    if (status == NVT_OK)
        scale_rates(&instance->wanted, factor);
    nvt_instance_unlock(instance);
    pthread_mutex_unlock(&instance->control_lock);
    return status;
}
