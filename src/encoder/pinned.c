/* Host memory that a GPU reads directly. */
#include "encoder/encoder.h"

#include "core/error.h"
#include "encoder/internal.h"

enum { SPARE_FRAMES = 64 };

static bool same_pool(const nvt_frame_pool_params *a, const nvt_frame_pool_params *b)
{
    return a->context == b->context && a->width == b->width && a->height == b->height;
}

nvt_status nvt_encoder_get_frame(nvt_encoder *encoder, nvt_frame **frame, nvt_error *err)
{
    if (!frame)
        return nvt_null_argument(err);
    *frame = NULL;
    nvt_status status;
    nvt_instance *instance = nvt_encoder_instance(encoder, &status, err);
    if (!instance)
        return status;
    nvt_settings settings = nvt_encoder_settings(encoder);
    nvt_context *context = nvt_encoder_context(encoder);
    nvt_frame_pool_params params = {.context = context,
                                    .memory = context ? NVT_MEMORY_PINNED : NVT_MEMORY_HOST,
                                    .format = settings.input_format,
                                    .width = settings.input_size.width,
                                    .height = settings.input_size.height,
                                    .limit = instance->capacity + NVT_MAX_STAGED + SPARE_FRAMES};

    nvt_guard guard = {.timeout = instance->hang_timeout, .cancel = &encoder->cancel};
    nvt_guard_enter(&guard);
    pthread_mutex_lock(&instance->pool_lock);
    if (!same_pool(&params, &instance->pool_params))
        nvt_frame_pool_destroy(&instance->pool);
    instance->pool_params = params;
    if (!instance->pool)
        status = nvt_frame_pool_create(&params, &instance->pool, err);
    if (status == NVT_OK)
        status = nvt_frame_pool_get(instance->pool, frame, err);
    pthread_mutex_unlock(&instance->pool_lock);
    nvt_context_unref(&context);
    nvt_guard_leave(&guard);
    nvt_guard_destroy(&guard);
    return status;
}

nvt_status nvt_encoder_pin(nvt_encoder *encoder, void *memory, size_t size, nvt_error *err)
{
    nvt_status status;
    if (!nvt_encoder_instance(encoder, &status, err))
        return status;
    if (!memory || size == 0)
        return nvt_null_argument(err);
    nvt_context *context = nvt_encoder_context(encoder);
    status = context ? nvt_pin(context, memory, size, err) : NVT_OK;
    nvt_context_unref(&context);
    return status;
}
