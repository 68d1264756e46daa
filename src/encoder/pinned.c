/* Host memory that a GPU reads directly. */
#include "encoder/encoder.h"

#include "core/error.h"
#include "encoder/job_support.h"

enum { SPARE_FRAMES = 64 };

static bool same_pool(const nvt_pool_params *a, const nvt_pool_params *b)
{
    return a->context == b->context && a->width == b->width && a->height == b->height;
}

nvt_status nvt_encoder_get_frame(nvt_encoder *encoder, nvt_frame **frame, nvt_error *err)
{
    if (!frame)
        return nvt_null_argument(err);
    *frame = NULL;
    nvt_status status;
    nvt_stream *stream = nvt_encoder_stream(encoder, &status, err);
    if (!stream)
        return status;
    nvt_settings settings = nvt_encoder_settings(encoder);
    nvt_context *context = nvt_encoder_context(encoder);
    nvt_pool_params params = {.context = context,
                              .memory = context ? NVT_MEMORY_PINNED : NVT_MEMORY_HOST,
                              .format = settings.input_format,
                              .width = settings.input_size.width,
                              .height = settings.input_size.height,
                              .limit = stream->capacity + NVT_MAX_STAGED + SPARE_FRAMES};

    pthread_mutex_lock(&stream->pool_lock);
    if (!same_pool(&params, &stream->pool_params))
        nvt_pool_destroy(&stream->pool);
    stream->pool_params = params;
    if (!stream->pool)
        status = nvt_pool_create(&params, &stream->pool, err);
    if (status == NVT_OK)
        status = nvt_pool_get(stream->pool, frame, err);
    pthread_mutex_unlock(&stream->pool_lock);
    nvt_context_unref(&context);
    return status;
}

nvt_status nvt_encoder_pin(nvt_encoder *encoder, void *memory, size_t size, nvt_error *err)
{
    nvt_status status;
    if (!nvt_encoder_stream(encoder, &status, err))
        return status;
    if (!memory || size == 0)
        return nvt_null_argument(err);
    nvt_context *context = nvt_encoder_context(encoder);
    status = context ? nvt_pin(context, memory, size, err) : NVT_OK;
    nvt_context_unref(&context);
    return status;
}
