/* The CUDA back end: brings pictures into the coder, and replaces it when their size changes. */
#include "backend/cuda/coder.h"
#include "backend/cuda/fit.h"
#include "convert/converter.h"
#include "core/error.h"
#include "core/resolve.h"
#include "gpu/context.h"

#include <stdlib.h>

typedef struct cuda_session {
    nvt_session base;
    nvt_context *context;
    nvt_converter *converter;
    nvt_cuda_coder *coder;
    nvt_frame surfaces[NVT_MAX_STAGED];
    uint64_t staged; /* pictures, as the coder numbers them */
} session;

static void close_session(nvt_session *base)
{
    session *self = (session *)base;
    nvt_context_hold_work(self->context);
    nvt_converter_destroy(&self->converter);
    if (nvt_context_push_to_free(self->context)) {
        nvt_cuda_coder_destroy(&self->coder);
        nvt_context_pop(self->context);
    }
    nvt_context_release_work(self->context);
    nvt_context_unref(&self->context);
    free(self);
}

/* A failure changes nothing. */
static nvt_status replace_coder(session *self, const nvt_settings *settings, nvt_error *err)
{
    nvt_cuda_coder *coder = NULL;
    nvt_status status = nvt_context_push(self->context, err);
    if (status != NVT_OK)
        return status;
    status = nvt_cuda_coder_create(self->context, settings, false, &coder, err);
    if (status == NVT_OK && self->coder)
        status = nvt_cuda_coder_take_over(coder, self->coder, err);
    if (status != NVT_OK) {
        nvt_cuda_coder_destroy(&coder);
    } else {
        nvt_cuda_coder_destroy(&self->coder);
        self->coder = coder;
        self->staged = 0;
        self->base.depth = coder->plan.depth;
        self->base.delay = coder->plan.batch + coder->plan.lookahead - 1;
    }
    nvt_context_pop(self->context);
    return status;
}

static nvt_status open_session(const nvt_card *card, nvt_context *context, nvt_settings *settings, nvt_session **out,
                               nvt_error *err)
{
    (void)card;
    session *self = calloc(1, sizeof *self);
    if (!self)
        return nvt_no_memory(err);
    self->base = (nvt_session){.backend = &nvt_backend_cuda, .ignores_refresh = true};
    self->context = nvt_context_ref(context);
    nvt_cuda_choose(settings);
    nvt_status status = nvt_converter_create(context, &self->converter, err);
    if (status == NVT_OK)
        status = replace_coder(self, settings, err);
    if (status != NVT_OK) {
        close_session(&self->base);
        return status;
    }
    nvt_context_keep(context);
    self->base.reorder = self->coder->plan.levels;
    *out = &self->base;
    return NVT_OK;
}

static nvt_status headers(nvt_session *base, uint8_t data[NVT_MAX_HEADERS], size_t *size, nvt_error *err)
{
    (void)err;
    *size = nvt_write_parameter_sets(&((session *)base)->coder->settings, data);
    return NVT_OK;
}

static nvt_status stage(nvt_session *base, const nvt_picture *picture, nvt_error *err)
{
    session *self = (session *)base;
    nvt_frame *surface = &self->surfaces[self->staged % NVT_MAX_STAGED];
    nvt_image image = nvt_cuda_coder_surface(self->coder, self->staged);
    nvt_frame_init(surface, &image, NVT_MEMORY_CUDA, NULL, NULL);
    surface->cuda_context = nvt_context_cuda(self->context);
    surface->internal = true;
    surface->color = nvt_settings_color(&self->coder->settings);
    nvt_conversion conversion = {.source = picture->frame, .fence = picture->fence, .target = surface};
    nvt_status status = nvt_converter_start(self->converter, &conversion, err);
    self->staged += status == NVT_OK;
    return status;
}

static nvt_status submit(nvt_session *base, const nvt_picture *picture, int *ready, nvt_error *err)
{
    session *self = (session *)base;
    *ready = 0;
    if (!self->coder->plan.live)
        nvt_context_await_release(self->context);
    nvt_status status = nvt_converter_finish(self->converter, err);
    if (status == NVT_OK)
        status = nvt_context_push(self->context, err);
    if (status != NVT_OK)
        return status;
    status = nvt_cuda_coder_submit(self->coder, picture, ready, err);
    nvt_context_pop(self->context);
    return status;
}

static nvt_status drain(nvt_session *base, int64_t end, int *ready, nvt_error *err)
{
    session *self = (session *)base;
    *ready = 0;
    nvt_status status = nvt_context_push(self->context, err);
    if (status != NVT_OK)
        return status;
    status = nvt_cuda_coder_drain(self->coder, end, ready, err);
    nvt_context_pop(self->context);
    return status;
}

static nvt_status collect(nvt_session *base, nvt_coded_picture_fn *take, void *user, nvt_error *err)
{
    session *self = (session *)base;
    nvt_status status = nvt_context_push(self->context, err);
    if (status != NVT_OK)
        return status;
    status = nvt_cuda_coder_collect(self->coder, take, user, err);
    nvt_context_pop(self->context);
    return status;
}

static nvt_status update(nvt_session *base, const nvt_settings *wanted, nvt_error *err)
{
    session *self = (session *)base;
    nvt_settings settings = *wanted;
    nvt_cuda_choose(&settings);
    if (!nvt_settings_reshaped(&self->coder->settings, &settings) &&
        nvt_cuda_buffered(&settings) == self->coder->plan.verified) {
        nvt_settings was = self->coder->settings;
        self->coder->settings = settings;
        nvt_rate_follow_buffer_size(&self->coder->rate, &was);
        return NVT_OK;
    }
    if (self->coder->received > 0 && !nvt_settings_reshaped(&self->coder->settings, &settings))
        return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                        "max-bitrate: the cuda back end can change a peak, but not add or remove one while it runs; "
                        "set one when opening");
    nvt_status status = replace_coder(self, &settings, err);
    return status == NVT_ERR_NO_MEMORY ? NVT_ERR_UNSUPPORTED : status;
}

/* Each picture has only the one reference, so there is no older one to fall back on. */
static nvt_status invalidate(nvt_session *base, uint64_t first, uint64_t last, nvt_error *err)
{
    (void)base, (void)first, (void)last, (void)err;
    return NVT_AGAIN;
}

const nvt_backend nvt_backend_cuda = {
    .name = "cuda",
    .model = {.resource = NVT_RESOURCE_COMPUTE,
              .probe = nvt_cuda_probe,
              .speed = nvt_cuda_speed,
              .memory = nvt_cuda_memory},
    .options = nvt_cuda_options,
    .warm = true,
    .calibrates = true,
    .chunk_workers = 8,
    .fit = nvt_cuda_fit,
    .open = open_session,
    .headers = headers,
    .stage = stage,
    .submit = submit,
    .drain = drain,
    .collect = collect,
    .update = update,
    .invalidate = invalidate,
    .close = close_session,
};
