/* Does once to each picture what all rungs need. A picture that needs none of it is left to the encoders. */
#include "core/error.h"
#include "gpu/frame_pool.h"
#include "transcode/video/filter.h"

enum { SPARE_FRAMES = 16 };

typedef struct preprocessor {
    nvt_context *context;
    nvt_converter *converter;
    nvt_frame_pool *pool;
} preprocessor;

static void clear(void *state)
{
    preprocessor *s = state;
    nvt_converter_destroy(&s->converter);
    nvt_frame_pool_destroy(&s->pool);
    nvt_context_unref(&s->context);
}

/* Software encoders read planes, with deep samples in the low bits. */
static nvt_format planar(nvt_format surface)
{
    return surface == NVT_FORMAT_NV12        ? NVT_FORMAT_YUV420
           : surface == NVT_FORMAT_P010      ? NVT_FORMAT_YUV420_10
           : surface == NVT_FORMAT_YUV444_16 ? NVT_FORMAT_YUV444_10
                                             : surface;
}

static nvt_status set_up(preprocessor *s, const nvt_filter_target *target, nvt_context *context, nvt_error *err)
{
    if (s->pool && s->context == context)
        return NVT_OK;
    clear(s);
    s->context = nvt_context_ref(context);
    nvt_frame_pool_params params = {.context = context,
                                    .memory = context ? NVT_MEMORY_CUDA : NVT_MEMORY_HOST,
                                    .format = context ? target->surface : planar(target->surface),
                                    .width = target->width,
                                    .height = target->height,
                                    .limit = target->held + SPARE_FRAMES};
    nvt_status status = nvt_converter_create(context, &s->converter, err);
    return status == NVT_OK ? nvt_frame_pool_create(&params, &s->pool, err) : status;
}

/* The same part of a picture whose size has changed in mid-stream. */
static nvt_rect crop_for(const nvt_video_params *video, const nvt_image *image)
{
    nvt_rect r = video->crop;
    if (!r.width)
        return r;
    return (nvt_rect){r.x * image->width / video->stored_width, r.y * image->height / video->stored_height,
                      FFMAX(1, r.width * image->width / video->stored_width),
                      FFMAX(1, r.height * image->height / video->stored_height)};
}

static bool has_work(const nvt_filter_setup *setup, const nvt_source_picture *picture)
{
    const nvt_video_params *video = setup->video;
    bool upload = setup->target.shared && setup->context && picture->frame->memory != NVT_MEMORY_CUDA;
    return upload || picture->field != NVT_PROGRESSIVE || video->crop.width || video->transpose || video->flip_x ||
           video->flip_y || video->tone_map;
}

static const nvt_frame *if_alike(const nvt_frame *neighbour, const nvt_frame *source)
{
    bool alike = neighbour && neighbour->image.format == source->image.format &&
                 neighbour->image.width == source->image.width && neighbour->image.height == source->image.height &&
                 neighbour->cuda_context == source->cuda_context && neighbour->cuda_stream == source->cuda_stream;
    return alike ? neighbour : NULL;
}

static nvt_status convert(preprocessor *s, const nvt_video_params *video, const nvt_source_picture *picture,
                          nvt_frame *target, nvt_error *err)
{
    nvt_conversion step = {.source = picture->frame, .field = picture->field};
    bool interlaced = step.field != NVT_PROGRESSIVE;
    step.previous = interlaced ? if_alike(picture->previous, step.source) : NULL;
    step.next = interlaced ? if_alike(picture->next, step.source) : NULL;
    step.crop = crop_for(video, &step.source->image);
    step.transpose = video->transpose;
    step.flip_x = video->flip_x;
    step.flip_y = video->flip_y;
    step.target = target;
    step.target_depth =
        target->image.format == NVT_FORMAT_P010 || target->image.format == NVT_FORMAT_YUV444_16 ? 10 : 0;
    step.peak = nvt_hdr10_peak(&video->hdr);
    target->color = video->color;
    nvt_status status = nvt_converter_start(s->converter, &step, err);
    if (status == NVT_OK)
        status = nvt_converter_finish(s->converter, err);
    target->complete = true;
    return status;
}

static nvt_status run(void *state, const nvt_filter_setup *setup, const nvt_source_picture *picture, nvt_frame **frame,
                      nvt_error *err)
{
    preprocessor *s = state;
    if (!has_work(setup, picture)) {
        *frame = nvt_frame_ref(picture->frame);
        return NVT_OK;
    }
    nvt_status status = set_up(s, &setup->target, setup->context, err);
    if (status == NVT_OK)
        status = nvt_frame_pool_get(s->pool, frame, err);
    if (status == NVT_AGAIN)
        return nvt_fail(err, NVT_ERR_DEVICE, "the encoder does not give its frames back");
    if (status == NVT_OK)
        status = convert(s, setup->video, picture, *frame, err);
    if (status != NVT_OK)
        nvt_frame_unref(frame);
    return status;
}

const nvt_filter nvt_preprocess_filter = {.state_size = sizeof(preprocessor), .run = run, .clear = clear};
