/* Opens and closes sessions. */
#include "backend/nvenc/session.h"

#include "backend/nvenc/codec.h"
#include "backend/nvenc/cost.h"
#include "backend/nvenc/fit.h"
#include "backend/nvenc/limits.h"
#include "backend/nvenc/probe.h"
#include "core/error.h"
#include "core/log.h"
#include "driver/lock.h"
#include "gpu/context.h"
#include "scheduler/placement.h"

#include <stdlib.h>
#include <string.h>

extern const nvt_backend nvenc_backend PER_API(nvenc_backend);

static nvt_status fit(const nvt_card *card, nvt_settings *settings, bool quiet, nvt_error *err)
{
    return nvenc_fit(&nvenc_backend, card, settings, quiet, err);
}

static void close_session(nvt_session *base)
{
    nvenc_session *session = (nvenc_session *)base;
    nvt_converter_destroy(&session->converter);
    if (session->handle.encoder) {
        /* A session that is never given back costs the whole machine, so go on even without the context. */
        bool pushed = nvt_context_push_to_free(session->context);
        nvenc_discard_outputs(session);
        nvenc_slots_release(session);
        nvenc_handle_close(&session->handle);
        if (session->stream)
            nvt_cu.cuStreamDestroy(session->stream);
        if (pushed)
            nvt_context_pop(session->context);
    }
    nvenc_slots_destroy(session);
    nvt_context_unref(&session->context);
    free(session->vectors);
    free(session);
}

/* Outputs come a group of B-frames at a time, so the ring holds those that are held back, one group in the engine and
 * the next being gathered. It is never below what the driver documents for one group. */
static void size_ring(nvt_session *base, const nvt_settings *settings)
{
    if (settings->motion_only) {
        base->depth = 2;
        return;
    }
    int group = settings->bframes + 1, spare = group + NVT_MAX_STAGED, held = nvenc_held_outputs(settings);
    base->delay = settings->bframes + held;
    base->depth = held + group + (spare > 5 ? spare : 5);
    /* AV1 hides its reordering: each output shows the next picture. */
    base->reorder = settings->codec == NVT_AV1 ? 0 : settings->bframes;
}

static nvt_status initialise(nvenc_session *session, nvt_error *err)
{
    nvenc_handle *handle = &session->handle;
    NV_ENC_INITIALIZE_PARAMS *init = &session->config.init;
    init->encodeConfig = &session->config.encode;
    nvt_driver_lock();
    nvt_status status = NVENC_CALL_AS(nvenc_check_settings, handle, err, nvEncInitializeEncoder, init);
    nvt_driver_unlock();
    session->needs_flush = status == NVT_OK && !session->settings.motion_only;
    return status;
}

/* The driver has rules for a level that it does not publish, and a level that nobody asked for must not fail a job. */
static nvt_status initialise_at_any_level(nvenc_session *session, nvt_error *err)
{
    nvenc_config *config = &session->config;
    nvenc_level stated = nvenc_stated_level(&session->settings);
    nvt_error cause;
    bool ours = config->level.tenths && !stated.tenths;
    nvt_status status = initialise(session, &cause);
    if (status == NVT_ERR_UNSUPPORTED && ours) {
        nvt_log(NVT_LOG_INFO, "leaving the level to the driver: %s", cause.message);
        config->level = stated;
        nvenc_codec_of(session->settings.codec)->set_level(&config->encode.encodeCodecConfig, stated);
        status = initialise(session, &cause);
    }
    return status == NVT_OK ? NVT_OK : nvt_fail(err, status, "%s", cause.message);
}

/* Lookahead and adaptive quantisation run kernels. On the default stream, those of all sessions would take turns. */
static nvt_status give_stream(nvenc_session *session, nvt_error *err)
{
    CUstream stream;
    nvt_status status = NVT_CU(err, cuStreamCreate, &stream, 0);
    if (status != NVT_OK)
        return status;
    session->stream = stream;
    return NVENC_CALL(&session->handle, err, nvEncSetIOCudaStreams, &session->stream, &session->stream);
}

static nvt_status start(nvenc_session *session, nvt_error *err)
{
    nvt_status status = nvenc_handle_open(&session->handle, session->context, err);
    if (status == NVT_OK)
        status = nvenc_config_build(&session->handle, session->caps, &session->settings, &session->config, err);
    if (status == NVT_OK)
        status = initialise_at_any_level(session, err);
    if (status == NVT_OK && !session->settings.motion_only)
        status = give_stream(session, err);
    if (status != NVT_OK)
        return status;
    nvenc_watch_ceiling(session);
    size_ring(&session->base, &session->settings);
    return nvenc_slots_create(session, err);
}

/* Left to itself the driver splits only large frames at fast presets, whether or not one engine keeps up. */
static bool needs_split(const nvt_card *card, const nvt_settings *s)
{
    return s->split_frame == NVT_SPLIT_AUTO && card->caps->of[s->codec][NVT_CAP_SPLIT_FRAME] > 1 &&
           s->weighted_prediction != 1 && s->realtime != NVT_REALTIME_OFF &&
           nvt_cost(&nvenc_backend.model, card->gpu, s) > NVT_LIVE_SHARE;
}

static nvt_status open_session(const nvt_card *card, nvt_context *context, nvt_settings *settings, nvt_session **out,
                               nvt_error *err)
{
    nvenc_session *session = calloc(1, sizeof *session);
    if (!session)
        return nvt_no_memory(err);
    session->base.backend = &nvenc_backend;
    session->context = nvt_context_ref(context);
    session->settings = *settings;
    if (needs_split(card, settings))
        session->settings.split_frame = NVT_SPLIT_ON;
    session->layered = settings->temporal_layers > 1;
    memcpy(session->caps, card->caps->of[settings->codec], sizeof session->caps);

    nvt_status status = nvt_context_push(context, err);
    if (status == NVT_OK) {
        status = start(session, err);
        nvt_context_pop(context);
    }
    if (status == NVT_OK)
        status = nvt_converter_create(context, &session->converter, err);
    if (status == NVT_OK && settings->motion_only)
        status = nvenc_field_create(session, err);
    if (status != NVT_OK) {
        close_session(&session->base);
        return status;
    }
    *settings = session->settings;
    *out = &session->base;
    return NVT_OK;
}

const nvt_backend nvenc_backend = {
    .name = "nvenc",
    .model = {.resource = NVT_RESOURCE_NVENC,
              .api = NVENC_API,
              .probe = nvenc_probe,
              .speed = nvenc_speed,
              .memory = nvenc_memory},
    .options = nvenc_options,
    .warm = true,
    .fit = fit,
    .open = open_session,
    .headers = nvenc_headers,
    .stage = nvenc_stage,
    .submit = nvenc_submit,
    .drain = nvenc_drain,
    .collect = nvenc_collect,
    .update = nvenc_update,
    .invalidate = nvenc_invalidate,
    .estimate = nvenc_estimate,
    .close = close_session,
};
