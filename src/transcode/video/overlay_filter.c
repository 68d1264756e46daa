/* Lays the watermark and the subtitles of its time on each frame. */
#include "convert/guarded_converter.h"
#include "core/error.h"
#include "transcode/video/bitmap_renderer.h"
#include "transcode/video/filter.h"
#include "transcode/video/text_renderer.h"
#include "transcode/video/watermark.h"

typedef struct overlay_filter {
    nvt_guarded_converter *converter;
    nvt_format format; /* that the overlays were made for */
    nvt_overlay *watermark;
    nvt_overlay *subtitles; /* of the last frame, or NULL */
    const nvt_cue *bitmap;  /* that those were drawn from */
    nvt_text_renderer *text;
} overlay_filter;

static void clear(void *state)
{
    overlay_filter *s = state;
    nvt_guarded_converter_destroy(&s->converter);
    nvt_overlay_unref(&s->watermark);
    nvt_overlay_unref(&s->subtitles);
    nvt_text_renderer_destroy(&s->text);
    s->bitmap = NULL;
}

static double pixel_aspect_of(const nvt_filter_setup *setup)
{
    const nvt_video_params *video = setup->video;
    return av_q2d(video->pixel_aspect) * video->width / video->height * setup->target.height / setup->target.width;
}

/* Frees the canvas. An empty one gives no overlay. */
static nvt_status make_overlay(const overlay_filter *s, const nvt_filter_setup *setup, bool drawn, nvt_canvas *canvas,
                               nvt_overlay **overlay, nvt_error *err)
{
    nvt_overlay_unref(overlay);
    if (drawn && canvas->pixels)
        drawn = (*overlay = nvt_overlay_create(canvas, s->format, setup->video->color, setup->target.height));
    free(canvas->pixels);
    return drawn ? NVT_OK : nvt_no_memory(err);
}

static nvt_status update_watermark(overlay_filter *s, const nvt_filter_setup *setup, nvt_error *err)
{
    const nvt_video_params *video = setup->video;
    if (!video->watermark || s->watermark)
        return NVT_OK;
    nvt_canvas canvas;
    bool drawn = nvt_watermark_draw(video->watermark, &video->watermark_spec, setup->target.width, setup->target.height,
                                    pixel_aspect_of(setup), &canvas);
    return make_overlay(s, setup, drawn, &canvas, &s->watermark, err);
}

static nvt_status update_subtitles(overlay_filter *s, const nvt_filter_setup *setup, int64_t time, nvt_error *err)
{
    const nvt_cues *cues = setup->video->cues;
    int width = setup->target.width, height = setup->target.height;
    nvt_canvas canvas = {0};
    if (!cues->text) {
        const nvt_cue *cue = nvt_bitmap_cue_at(cues, time);
        if (cue == s->bitmap)
            return NVT_OK;
        s->bitmap = cue;
        bool drawn = !cue || nvt_bitmap_cue_draw(cues, cue, width, height, pixel_aspect_of(setup), &canvas);
        return make_overlay(s, setup, drawn, &canvas, &s->subtitles, err);
    }
    if (!s->text)
        s->text = nvt_text_renderer_create(cues, width, height, pixel_aspect_of(setup));
    nvt_status status = s->text ? nvt_text_renderer_draw(s->text, time, &canvas) : NVT_ERR_NO_MEMORY;
    return status == NVT_AGAIN ? NVT_OK : make_overlay(s, setup, status == NVT_OK, &canvas, &s->subtitles, err);
}

static nvt_status run(void *state, const nvt_filter_setup *setup, const nvt_source_picture *picture, nvt_frame **frame,
                      nvt_error *err)
{
    overlay_filter *s = state;
    nvt_frame_pool_params pool = nvt_filter_pool(setup);
    if (s->format != pool.format)
        clear(s);
    s->format = pool.format;
    nvt_status status = update_watermark(s, setup, err);
    if (status == NVT_OK && setup->video->cues)
        status = update_subtitles(s, setup, av_rescale_q(picture->time, setup->video->time_base, AV_TIME_BASE_Q), err);
    if (status != NVT_OK)
        return status;
    if (!s->watermark && !s->subtitles) {
        *frame = nvt_frame_ref(picture->frame);
        return NVT_OK;
    }
    nvt_conversion step = {.source = picture->frame,
                           .target_depth = nvt_filter_depth(pool.format),
                           .overlays = {s->watermark, s->subtitles}};
    return nvt_guarded_convert(&s->converter, &pool, &step, (nvt_rect){0}, setup->video->color, frame, err);
}

const nvt_filter nvt_overlay_filter = {.timed = true, .state_size = sizeof(overlay_filter), .run = run, .clear = clear};
