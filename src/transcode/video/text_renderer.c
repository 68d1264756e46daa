#include "transcode/video/text_renderer.h"

#include "core/error.h"

#ifdef NVT_HAS_ASS

#include "core/log.h"

#include <ass/ass.h>

struct nvt_text_renderer {
    ASS_Library *library;
    ASS_Renderer *renderer;
    ASS_Track *track;
    int width, height;
    bool drawn, warned;
};

nvt_status nvt_text_renderer_check(nvt_error *err)
{
    (void)err;
    return NVT_OK;
}

/* A missing font is a warning to libass, and leaves the text out. */
static __attribute__((format(printf, 2, 0))) void take_message(int level, const char *format, va_list args, void *user)
{
    enum { WARNING = 2 };
    nvt_text_renderer *r = user;
    if (level > WARNING || r->warned)
        return;
    char text[300];
    vsnprintf(text, sizeof text, format, args);
    bool font = strstr(text, "failed to find");
    nvt_log(font ? NVT_LOG_WARNING : NVT_LOG_INFO, "burn-subtitles: %s%s", text,
            font ? "; install a font that has these letters" : "");
    r->warned = font;
}

static void add_cues(nvt_text_renderer *r, const nvt_cues *cues)
{
    const int64_t longest = 86400 * NVT_SECOND;
    if (cues->decoder->subtitle_header)
        ass_process_codec_private(r->track, (char *)cues->decoder->subtitle_header,
                                  cues->decoder->subtitle_header_size);
    ass_set_check_readorder(r->track, 0);
    for (const nvt_cue *cue = cues->list; cue < cues->list + cues->count; cue++) {
        for (unsigned i = 0; i < cue->subtitle.num_rects; i++) {
            char *event = cue->subtitle.rects[i]->ass;
            if (event)
                ass_process_chunk(r->track, event, (int)strlen(event), av_rescale(cue->start, 1, 1000),
                                  (FFMIN(cue->end, cue->start + longest) - cue->start) / 1000);
        }
    }
}

nvt_text_renderer *nvt_text_renderer_create(const nvt_cues *cues, int width, int height, double pixel_aspect)
{
    nvt_text_renderer *r = calloc(1, sizeof *r);
    if (!r || !(r->library = ass_library_init())) {
        free(r);
        return NULL;
    }
    r->width = width;
    r->height = height;
    ass_set_message_cb(r->library, take_message, r);
    ass_set_extract_fonts(r->library, 1);
    for (unsigned i = 0; i < cues->fonts->nb_streams; i++) {
        const AVCodecParameters *font = cues->fonts->streams[i]->codecpar;
        ass_add_font(r->library, "attached", (char *)font->extradata, font->extradata_size);
    }
    r->renderer = ass_renderer_init(r->library);
    r->track = ass_new_track(r->library);
    if (!r->renderer || !r->track) {
        nvt_text_renderer_destroy(&r);
        return NULL;
    }
    add_cues(r, cues);
    ass_set_frame_size(r->renderer, width, height);
    ass_set_storage_size(r->renderer, width, height);
    ass_set_pixel_aspect(r->renderer, pixel_aspect);
    ass_set_fonts(r->renderer, NULL, "sans-serif", ASS_FONTPROVIDER_AUTODETECT, NULL, 1);
    return r;
}

static nvt_rect bounds_of(const ASS_Image *images)
{
    int left = INT_MAX, top = INT_MAX, right = 0, bottom = 0;
    for (const ASS_Image *image = images; image; image = image->next) {
        if (!image->w || !image->h)
            continue;
        left = FFMIN(left, image->dst_x);
        top = FFMIN(top, image->dst_y);
        right = FFMAX(right, image->dst_x + image->w);
        bottom = FFMAX(bottom, image->dst_y + image->h);
    }
    return right ? (nvt_rect){left, top, right - left, bottom - top} : (nvt_rect){0};
}

/* An image is one colour, whose last byte is its transparency, and a coverage for each pixel. */
static void draw_image(nvt_canvas *canvas, const ASS_Image *image)
{
    unsigned opacity = UINT8_MAX - (image->color & UINT8_MAX);
    for (int y = 0; y < image->h; y++) {
        for (int x = 0; x < image->w; x++) {
            unsigned alpha = image->bitmap[(ptrdiff_t)y * image->stride + x] * opacity / UINT8_MAX;
            uint8_t rgba[4] = {[3] = (uint8_t)alpha};
            for (int i = 0; i < 3 && alpha; i++)
                rgba[i] = (uint8_t)((image->color >> (24 - 8 * i) & UINT8_MAX) * alpha / UINT8_MAX);
            nvt_canvas_put(canvas, image->dst_x + x, image->dst_y + y, rgba);
        }
    }
}

nvt_status nvt_text_renderer_draw(nvt_text_renderer *r, int64_t time, nvt_canvas *canvas)
{
    int changed;
    const ASS_Image *images = ass_render_frame(r->renderer, r->track, av_rescale(time, 1, 1000), &changed);
    if (r->drawn && !changed)
        return NVT_AGAIN;
    r->drawn = nvt_canvas_init(canvas, bounds_of(images), r->width, r->height);
    for (; images && canvas->pixels; images = images->next)
        draw_image(canvas, images);
    return r->drawn ? NVT_OK : NVT_ERR_NO_MEMORY;
}

void nvt_text_renderer_destroy(nvt_text_renderer **renderer)
{
    nvt_text_renderer *r = *renderer;
    if (!r)
        return;
    if (r->track)
        ass_free_track(r->track);
    if (r->renderer)
        ass_renderer_done(r->renderer);
    ass_library_done(r->library);
    free(r);
    *renderer = NULL;
}

#else

nvt_status nvt_text_renderer_check(nvt_error *err)
{
    return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                    "burning text subtitles needs libass, which this build lacks; install libass-dev, and build again");
}

nvt_text_renderer *nvt_text_renderer_create(const nvt_cues *cues, int width, int height, double pixel_aspect)
{
    (void)cues, (void)width, (void)height, (void)pixel_aspect;
    return NULL;
}

nvt_status nvt_text_renderer_draw(nvt_text_renderer *renderer, int64_t time, nvt_canvas *canvas)
{
    (void)renderer, (void)time, (void)canvas;
    return NVT_ERR_UNSUPPORTED;
}

void nvt_text_renderer_destroy(nvt_text_renderer **renderer)
{
    *renderer = NULL;
}

#endif
