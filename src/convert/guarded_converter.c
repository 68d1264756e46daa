#include "convert/guarded_converter.h"

#include "convert/overlay.h"
#include "core/error.h"
#include "driver/guard.h"

#include <stdlib.h>

/* All that a call uses. If the call is abandoned, this goes with it. */
struct nvt_guarded_converter {
    nvt_context *context;
    nvt_converter *converter;
    nvt_frame_pool *pool;
    const nvt_gpu *gpu; /* that it has worked on, or NULL */

    nvt_conversion conversion; /* during a call it holds a reference to each of its frames and overlays */
    nvt_rect window;
    nvt_color color;
    nvt_frame *black; /* from the pool, once a window has needed it */
};

static void release_inputs(nvt_conversion *conversion)
{
    const nvt_frame **inputs[] = {&conversion->source, &conversion->previous, &conversion->next};
    for (size_t i = 0; i < NVT_COUNT(inputs); i++) {
        nvt_frame_unref(&(nvt_frame *){(nvt_frame *)*inputs[i]});
        *inputs[i] = NULL;
    }
    for (int i = 0; i < NVT_MAX_OVERLAYS; i++)
        nvt_overlay_unref(&conversion->overlays[i]);
}

static void free_converter(void *object)
{
    nvt_guarded_converter *c = object;
    nvt_converter_destroy(&c->converter);
    release_inputs(&c->conversion);
    nvt_frame_unref(&c->conversion.target);
    nvt_frame_unref(&c->black);
    nvt_frame_pool_destroy(&c->pool);
    nvt_context_unref(&c->context);
    free(c);
}

void nvt_guarded_converter_destroy(nvt_guarded_converter **converter)
{
    nvt_guarded_converter *c = *converter;
    *converter = NULL;
    if (c && c->gpu)
        nvt_guard_dispose(c->gpu->index, free_converter, c);
    else if (c)
        free_converter(c);
}

static nvt_status create(const nvt_frame_pool_params *pool, nvt_guarded_converter **converter, nvt_error *err)
{
    nvt_guarded_converter *c = *converter = calloc(1, sizeof *c);
    if (!c)
        return nvt_no_memory(err);
    c->context = nvt_context_ref(pool->context);
    c->gpu = c->context ? nvt_context_gpu(c->context) : NULL;
    nvt_status status = nvt_converter_create(c->context, &c->converter, err);
    if (status == NVT_OK)
        status = nvt_frame_pool_create(pool, &c->pool, err);
    if (status != NVT_OK)
        nvt_guarded_converter_destroy(converter);
    return status;
}

static nvt_status get_frame(nvt_guarded_converter *c, nvt_frame **frame, nvt_error *err)
{
    nvt_status status = nvt_frame_pool_get(c->pool, frame, err);
    if (status == NVT_OK)
        (*frame)->color = c->color;
    return status == NVT_AGAIN ? nvt_fail(err, NVT_ERR_DEVICE, "the encoder does not give its frames back") : status;
}

static nvt_status run(nvt_guarded_converter *c, const nvt_conversion *conversion, nvt_error *err)
{
    nvt_status status = nvt_converter_start(c->converter, conversion, err);
    return status == NVT_OK ? nvt_converter_finish(c->converter, err) : status;
}

static nvt_status make_black(nvt_guarded_converter *c, nvt_error *err)
{
    enum { SIDE = 16 };
    static const uint32_t pixels[SIDE * SIDE];
    nvt_frame source;
    nvt_frame_init(&source,
                   &(nvt_image){.format = NVT_FORMAT_BGRA,
                                .width = SIDE,
                                .height = SIDE,
                                .planes = {(void *)pixels},
                                .strides = {SIDE * sizeof *pixels}},
                   NVT_MEMORY_HOST, NULL, NULL);
    source.internal = true;
    nvt_status status = get_frame(c, &c->black, err);
    if (status == NVT_OK)
        status =
            run(c, &(nvt_conversion){.source = &source, .target = c->black, .target_depth = c->conversion.target_depth},
                err);
    if (status != NVT_OK)
        nvt_frame_unref(&c->black);
    return status;
}

static nvt_status convert_into_window(nvt_guarded_converter *c, nvt_error *err)
{
    nvt_conversion inner = c->conversion;
    nvt_status status = c->black ? NVT_OK : make_black(c, err);
    if (status == NVT_OK)
        status = run(c, &(nvt_conversion){.source = c->black, .target = inner.target}, err);
    nvt_frame part = *inner.target;
    part.image = nvt_convert_plan_crop(&(nvt_convert_plan){.crop = c->window}, &part.image);
    inner.target = &part;
    return status == NVT_OK ? run(c, &inner, err) : status;
}

static nvt_status convert(void *args, nvt_error *err)
{
    nvt_guarded_converter *c = *(nvt_guarded_converter **)args;
    nvt_status status = get_frame(c, &c->conversion.target, err);
    if (status != NVT_OK)
        return status;
    return c->window.width ? convert_into_window(c, err) : run(c, &c->conversion, err);
}

static void clean_up(void *args)
{
    free_converter(*(nvt_guarded_converter **)args);
}

nvt_status nvt_guarded_convert(nvt_guarded_converter **converter, const nvt_frame_pool_params *pool,
                               const nvt_conversion *conversion, nvt_rect window, nvt_color color, nvt_frame **result,
                               nvt_error *err)
{
    if (*converter && (*converter)->context != pool->context)
        nvt_guarded_converter_destroy(converter);
    nvt_status status = *converter ? NVT_OK : create(pool, converter, err);
    nvt_guarded_converter *c = *converter;
    if (status != NVT_OK)
        return status;
    c->conversion = *conversion;
    c->window = window;
    c->color = color;
    nvt_frame_ref((nvt_frame *)conversion->source);
    nvt_frame_ref((nvt_frame *)conversion->previous);
    nvt_frame_ref((nvt_frame *)conversion->next);
    for (int i = 0; i < NVT_MAX_OVERLAYS; i++)
        nvt_overlay_ref(conversion->overlays[i]);
    if (!c->gpu && conversion->source->memory == NVT_MEMORY_CUDA)
        c->gpu = nvt_context_gpu_of(conversion->source->cuda_context);

    nvt_call call = {
        .run = convert, .clean_up = clean_up, .args = &c, .size = sizeof c, .gpu = c->gpu ? c->gpu->index : NVT_NO_GPU};
    status = c->gpu ? nvt_guard_call(&call, err) : convert(&c, err);
    if (call.abandoned) {
        *converter = NULL;
        return status;
    }
    release_inputs(&c->conversion);
    if (status != NVT_OK)
        nvt_frame_unref(&c->conversion.target);
    *result = c->conversion.target;
    c->conversion.target = NULL;
    return status;
}
