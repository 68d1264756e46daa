/* Does once to each picture what all rungs need. A picture that needs none of it is left to the encoders. */
#include "convert/guarded_converter.h"
#include "transcode/video/filter.h"

enum { SPARE_FRAMES = 16 };

static void clear(void *state)
{
    nvt_guarded_converter_destroy(state);
}

/* Software encoders read planes, with deep samples in the low bits. */
static nvt_format planar(nvt_format surface)
{
    return surface == NVT_FORMAT_NV12        ? NVT_FORMAT_YUV420
           : surface == NVT_FORMAT_P010      ? NVT_FORMAT_YUV420_10
           : surface == NVT_FORMAT_YUV444_16 ? NVT_FORMAT_YUV444_10
                                             : surface;
}

static nvt_frame_pool_params pool_for(const nvt_filter_target *target, nvt_context *context)
{
    return (nvt_frame_pool_params){.context = context,
                                   .memory = context ? NVT_MEMORY_CUDA : NVT_MEMORY_HOST,
                                   .format = context ? target->surface : planar(target->surface),
                                   .width = target->width,
                                   .height = target->height,
                                   .limit = target->held + SPARE_FRAMES};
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

static nvt_status run(void *state, const nvt_filter_setup *setup, const nvt_source_picture *picture, nvt_frame **frame,
                      nvt_error *err)
{
    if (!has_work(setup, picture)) {
        *frame = nvt_frame_ref(picture->frame);
        return NVT_OK;
    }
    const nvt_video_params *video = setup->video;
    nvt_frame_pool_params pool = pool_for(&setup->target, setup->context);
    nvt_conversion step = {.source = picture->frame, .field = picture->field};
    bool interlaced = step.field != NVT_PROGRESSIVE;
    step.previous = interlaced ? if_alike(picture->previous, step.source) : NULL;
    step.next = interlaced ? if_alike(picture->next, step.source) : NULL;
    step.crop = crop_for(video, &step.source->image);
    step.transpose = video->transpose;
    step.flip_x = video->flip_x;
    step.flip_y = video->flip_y;
    step.target_depth = pool.format == NVT_FORMAT_P010 || pool.format == NVT_FORMAT_YUV444_16 ? 10 : 0;
    step.peak = nvt_hdr10_peak(&video->hdr);
    return nvt_guarded_convert(state, &pool, &step, video->color, frame, err);
}

const nvt_filter nvt_preprocess_filter = {.state_size = sizeof(nvt_guarded_converter *), .run = run, .clear = clear};
