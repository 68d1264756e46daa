#include "transcode/video/bitmap_renderer.h"

#include "transcode/video/watermark.h"

#include <libavutil/intreadwrite.h>

#include <math.h>

const nvt_cue *nvt_bitmap_cue_at(const nvt_cues *cues, int64_t time)
{
    size_t low = 0, high = cues->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (cues->list[middle].start <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low && time < cues->list[low - 1].end ? &cues->list[low - 1] : NULL;
}

static bool is_drawn(const AVSubtitleRect *r)
{
    return r->type == SUBTITLE_BITMAP && r->w > 0 && r->h > 0 && r->data[0] && r->data[1];
}

static nvt_rect place(const nvt_cues *cues, const AVSubtitleRect *r, int width, int height, double pixel_aspect)
{
    int rows = cues->decoder->height;
    double scale_x = (double)width / cues->decoder->width, scale_y = scale_x * pixel_aspect / cues->pixel_aspect;
    nvt_rect to = {.width = (int)av_clipd(round(r->w * scale_x), 1, width),
                   .height = (int)av_clipd(round(r->h * scale_y), 1, height)};
    double y = 2 * r->y + r->h < rows ? r->y * scale_y : height - (rows - r->y) * scale_y;
    to.x = (int)av_clipd(round(r->x * scale_x), 0, width - to.width);
    to.y = (int)av_clipd(round(y), 0, height - to.height);
    return to;
}

static bool draw_rect(nvt_canvas *canvas, const AVSubtitleRect *r, nvt_rect to)
{
    int stride = FFALIGN(4 * r->w, 64);
    uint8_t *pixels = av_calloc((size_t)r->h + 1, (size_t)stride);
    for (int y = 0; pixels && y < r->h; y++) {
        for (int x = 0; x < r->w; x++) {
            int index = r->data[0][(ptrdiff_t)y * r->linesize[0] + x];
            uint32_t argb = index < r->nb_colors ? AV_RN32(r->data[1] + 4 * index) : 0, alpha = argb >> 24;
            uint8_t *pixel = pixels + (ptrdiff_t)y * stride + 4 * x;
            for (int i = 0; i < 3; i++)
                pixel[i] = (uint8_t)((argb >> (16 - 8 * i) & UINT8_MAX) * alpha / UINT8_MAX);
            pixel[3] = (uint8_t)alpha;
        }
    }
    bool drawn = pixels && nvt_canvas_draw(canvas, pixels, stride, r->w, r->h, to);
    av_free(pixels);
    return drawn;
}

bool nvt_bitmap_cue_draw(const nvt_cues *cues, const nvt_cue *cue, int width, int height, double pixel_aspect,
                         nvt_canvas *canvas)
{
    AVSubtitleRect *const *rects = cue->subtitle.rects;
    int left = width, top = height, right = 0, bottom = 0;
    for (unsigned i = 0; i < cue->subtitle.num_rects; i++) {
        if (!is_drawn(rects[i]))
            continue;
        nvt_rect to = place(cues, rects[i], width, height, pixel_aspect);
        left = FFMIN(left, to.x);
        top = FFMIN(top, to.y);
        right = FFMAX(right, to.x + to.width);
        bottom = FFMAX(bottom, to.y + to.height);
    }
    bool drawn = nvt_canvas_init(canvas, (nvt_rect){left, top, right - left, bottom - top}, width, height);
    for (unsigned i = 0; i < cue->subtitle.num_rects && drawn; i++)
        if (is_drawn(rects[i]))
            drawn = draw_rect(canvas, rects[i], place(cues, rects[i], width, height, pixel_aspect));
    return drawn;
}
