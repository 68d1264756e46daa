/* Does once to each picture what all rungs need. A picture that needs none of it is left to the encoders. */
#include "convert/guarded_converter.h"
#include "transcode/video/filter.h"

#include <math.h>

static void clear(void *state)
{
    nvt_guarded_converter_destroy(state);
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
    bool upload = setup->target.shared && setup->context && picture->frame->memory != NVT_MEMORY_CUDA;
    return upload || picture->field != NVT_PROGRESSIVE || nvt_video_params_preprocessed(setup->video);
}

/* The converter itself passes over a neighbour of another size or format. */
static const nvt_frame *if_same_decoder(const nvt_frame *neighbour, const nvt_frame *source)
{
    bool same =
        neighbour && neighbour->cuda_context == source->cuda_context && neighbour->cuda_stream == source->cuda_stream;
    return same ? neighbour : NULL;
}

/* Where a picture keeps its shape if it is padded, or has changed it in mid-stream. All 0 for the whole frame. */
static nvt_rect window_for(const nvt_filter_setup *setup, const nvt_source_picture *picture)
{
    const nvt_image *image = &picture->frame->image;
    double widening = setup->video->padding * nvt_video_params_widening(setup->video, image->width, image->height,
                                                                        picture->decoded->sample_aspect_ratio);
    if (widening == 1)
        return (nvt_rect){0};
    int width = setup->target.width, height = setup->target.height;
    nvt_rect r = {0, 0, width, height};
    if (widening > 1)
        r.height = FFMIN(height, 2 * FFMAX(1, (int)lround(height / widening / 2)));
    else
        r.width = FFMIN(width, 2 * FFMAX(1, (int)lround(width * widening / 2)));
    r.x = (width - r.width) / 4 * 2;
    r.y = (height - r.height) / 4 * 2;
    return r;
}

static nvt_status run(void *state, const nvt_filter_setup *setup, const nvt_source_picture *picture, nvt_frame **frame,
                      nvt_error *err)
{
    nvt_rect window = window_for(setup, picture);
    if (!window.width && !has_work(setup, picture)) {
        *frame = nvt_frame_ref(picture->frame);
        return NVT_OK;
    }
    const nvt_video_params *video = setup->video;
    nvt_frame_pool_params pool = nvt_filter_pool(setup);
    nvt_conversion step = {.source = picture->frame, .field = picture->field};
    bool interlaced = step.field != NVT_PROGRESSIVE;
    step.previous = interlaced ? if_same_decoder(picture->previous, step.source) : NULL;
    step.next = interlaced ? if_same_decoder(picture->next, step.source) : NULL;
    if (picture->second_field) { /* it is the first, with time running backwards */
        step.field = step.field == NVT_TOP_FIRST ? NVT_BOTTOM_FIRST : NVT_TOP_FIRST;
        FFSWAP(const nvt_frame *, step.previous, step.next);
    }
    step.crop = crop_for(video, &step.source->image);
    step.transpose = video->transpose;
    step.flip_x = video->flip_x;
    step.flip_y = video->flip_y;
    step.target_depth = nvt_filter_depth(pool.format);
    step.peak = nvt_hdr10_peak(&video->hdr);
    return nvt_guarded_convert(state, &pool, &step, window, video->color, frame, err);
}

const nvt_filter nvt_preprocess_filter = {.state_size = sizeof(nvt_guarded_converter *), .run = run, .clear = clear};
