#include "transcode/video/preprocess.h"

#include "core/error.h"

enum { SPARE_FRAMES = 16 };

/* Software encoders read planes, with deep samples in the low bits. */
static nvt_format planar(nvt_format surface)
{
    return surface == NVT_FORMAT_NV12        ? NVT_FORMAT_YUV420
           : surface == NVT_FORMAT_P010      ? NVT_FORMAT_YUV420_10
           : surface == NVT_FORMAT_YUV444_16 ? NVT_FORMAT_YUV444_10
                                             : surface;
}

static nvt_status set_up(nvt_preprocessor *s, nvt_context *context, nvt_error *err)
{
    if (s->pool && s->context == context)
        return NVT_OK;
    nvt_preprocessor_clear(s);
    s->context = nvt_context_ref(context);
    nvt_frame_pool_params params = {.context = context,
                                    .memory = context ? NVT_MEMORY_CUDA : NVT_MEMORY_HOST,
                                    .format = context ? s->target.surface : planar(s->target.surface),
                                    .width = s->target.width,
                                    .height = s->target.height,
                                    .limit = s->target.held + SPARE_FRAMES};
    nvt_status status = nvt_converter_create(context, &s->converter, err);
    return status == NVT_OK ? nvt_frame_pool_create(&params, &s->pool, err) : status;
}

/* The same part of a picture whose size has changed in mid-stream. */
static nvt_rect crop_for(const nvt_video_params *video_params, const nvt_image *image)
{
    nvt_rect r = video_params->crop;
    if (!r.width)
        return r;
    return (nvt_rect){r.x * image->width / video_params->stored_width,
                      r.y * image->height / video_params->stored_height,
                      FFMAX(1, r.width * image->width / video_params->stored_width),
                      FFMAX(1, r.height * image->height / video_params->stored_height)};
}

static bool has_work(const nvt_preprocessor *s, const nvt_conversion *step, const nvt_context *context)
{
    const nvt_video_params *video_params = s->video_params;
    bool upload = s->target.shared && context && step->source->memory != NVT_MEMORY_CUDA;
    return upload || step->field != NVT_PROGRESSIVE || video_params->crop.width || video_params->transpose ||
           video_params->flip_x || video_params->flip_y || video_params->tone_map;
}

static const nvt_frame *if_alike(const nvt_frame *neighbour, const nvt_frame *source)
{
    bool alike = neighbour && neighbour->image.format == source->image.format &&
                 neighbour->image.width == source->image.width && neighbour->image.height == source->image.height &&
                 neighbour->cuda_context == source->cuda_context && neighbour->cuda_stream == source->cuda_stream;
    return alike ? neighbour : NULL;
}

static nvt_status convert(nvt_preprocessor *s, nvt_conversion step, nvt_frame *target, nvt_error *err)
{
    const nvt_video_params *video_params = s->video_params;
    bool interlaced = step.field != NVT_PROGRESSIVE;
    step.previous = interlaced ? if_alike(step.previous, step.source) : NULL;
    step.next = interlaced ? if_alike(step.next, step.source) : NULL;
    step.crop = crop_for(video_params, &step.source->image);
    step.transpose = video_params->transpose;
    step.flip_x = video_params->flip_x;
    step.flip_y = video_params->flip_y;
    step.target = target;
    step.target_depth =
        target->image.format == NVT_FORMAT_P010 || target->image.format == NVT_FORMAT_YUV444_16 ? 10 : 0;
    step.peak = nvt_hdr10_peak(&video_params->hdr);
    target->color = video_params->color;
    nvt_status status = nvt_converter_start(s->converter, &step, err);
    if (status == NVT_OK)
        status = nvt_converter_finish(s->converter, err);
    target->complete = true;
    return status;
}

nvt_status nvt_preprocessor_run(nvt_preprocessor *s, nvt_conversion step, nvt_context *context, nvt_frame **frame,
                                nvt_error *err)
{
    *frame = NULL;
    if (!has_work(s, &step, context)) {
        *frame = nvt_frame_ref((nvt_frame *)step.source);
        return NVT_OK;
    }
    nvt_status status = set_up(s, context, err);
    if (status == NVT_OK)
        status = nvt_frame_pool_get(s->pool, frame, err);
    if (status == NVT_AGAIN)
        return nvt_fail(err, NVT_ERR_DEVICE, "the encoder does not give its frames back");
    if (status == NVT_OK)
        status = convert(s, step, *frame, err);
    if (status != NVT_OK)
        nvt_frame_unref(frame);
    return status;
}

void nvt_preprocessor_clear(nvt_preprocessor *s)
{
    nvt_converter_destroy(&s->converter);
    nvt_frame_pool_destroy(&s->pool);
    nvt_context_unref(&s->context);
}
