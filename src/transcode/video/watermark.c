#include "transcode/video/watermark.h"

#include "core/error.h"
#include "transcode/input/picture_file.h"
#include "transcode/video/probe.h"

#include <libavutil/imgutils.h>
#include <libswscale/swscale.h>

#include <math.h>

#define MARGIN 0.03 /* of the frame's shorter side */

enum { SCALER = SWS_BICUBIC | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT | SWS_FULL_CHR_H_INP };

/* Scaling must not bring out the colour of pixels that cannot be seen. */
static void multiply_by_alpha(AVFrame *picture)
{
    for (int y = 0; y < picture->height; y++) {
        uint8_t *pixel = picture->data[0] + (ptrdiff_t)y * picture->linesize[0];
        for (int x = 0; x < picture->width; x++, pixel += 4)
            for (int i = 0; i < 3; i++)
                pixel[i] = (uint8_t)((pixel[i] * pixel[3] + UINT8_MAX / 2) / UINT8_MAX);
    }
}

static bool to_rgba(const AVFrame *from, AVFrame *to)
{
    to->format = AV_PIX_FMT_RGBA;
    to->width = from->width;
    to->height = from->height;
    struct SwsContext *scaler = sws_getContext(from->width, from->height, from->format, to->width, to->height,
                                               to->format, SCALER, NULL, NULL, NULL);
    bool done = scaler && av_frame_get_buffer(to, 0) >= 0 &&
                sws_scale(scaler, (const uint8_t *const *)from->data, from->linesize, 0, from->height, to->data,
                          to->linesize) >= 0;
    sws_freeContext(scaler);
    if (done)
        multiply_by_alpha(to);
    return done;
}

nvt_status nvt_picture_load(const nvt_settings *settings, const char *file, const nvt_cancel *cancel, AVFrame **picture,
                            nvt_error *err)
{
    nvt_settings side = nvt_settings_for_side_input(settings, file);
    nvt_input *input = NULL;
    nvt_probe probe = {0};
    *picture = av_frame_alloc();
    nvt_status status = *picture ? nvt_input_open(&side, cancel, &input, err) : nvt_no_memory(err);
    if (status == NVT_OK)
        status = nvt_probe_video(&(nvt_input_spec){.duration = INT64_MAX}, input, &probe, err);
    const AVPacket *first;
    if (status == NVT_OK && nvt_input_peek(input, &(size_t){0}, &first, NULL) == NVT_OK &&
        nvt_picture_file_is_cut(input->video->codecpar->codec_id, first->data, (size_t)first->size))
        status = nvt_fail(err, NVT_ERR_INPUT, "%s is cut short; save or copy it again", input->info.name);
    if (status == NVT_OK && !to_rgba(probe.picture, *picture))
        status = nvt_fail(err, NVT_ERR_INPUT, "its pixels cannot be converted");
    av_frame_free(&probe.picture);
    nvt_input_close(&input);
    return status;
}

nvt_status nvt_watermark_load(const nvt_job_spec *spec, const nvt_cancel *cancel, AVFrame **picture, nvt_error *err)
{
    nvt_error cause;
    nvt_status status = nvt_picture_load(spec->settings, spec->picture.watermark.file, cancel, picture, &cause);
    return status == NVT_OK ? NVT_OK
                            : nvt_fail(err, status, "watermark needs a picture, such as a PNG: %s", cause.message);
}

bool nvt_canvas_draw(nvt_canvas *canvas, const uint8_t *pixels, int stride, int width, int height, nvt_rect to)
{
    uint8_t *scaled[4] = {0};
    int strides[4];
    struct SwsContext *scaler =
        sws_getContext(width, height, AV_PIX_FMT_RGBA, to.width, to.height, AV_PIX_FMT_RGBA, SCALER, NULL, NULL, NULL);
    bool done = scaler && av_image_alloc(scaled, strides, to.width, to.height, AV_PIX_FMT_RGBA, 64) >= 0 &&
                sws_scale(scaler, (const uint8_t *[4]){pixels}, (int[4]){stride}, 0, height, scaled, strides) >= 0;
    for (int y = 0; done && y < to.height; y++)
        for (int x = 0; x < to.width; x++)
            nvt_canvas_put(canvas, to.x + x, to.y + y, scaled[0] + (ptrdiff_t)y * strides[0] + 4 * x);
    av_free(scaled[0]);
    sws_freeContext(scaler);
    return done;
}

bool nvt_watermark_draw(const AVFrame *picture, const nvt_watermark_spec *spec, int width, int height,
                        double pixel_aspect, nvt_canvas *canvas)
{
    /* In rows, which are as wide as they are high. */
    double shown_width = width * pixel_aspect, margin = MARGIN * fmin(shown_width, height);
    double own_height = fmin(spec->width * shown_width * picture->height / picture->width, height);
    nvt_rect r = {.width = av_clip((int)lround(own_height * picture->width / picture->height / pixel_aspect), 1, width),
                  .height = FFMAX(1, (int)lround(own_height))};
    int margin_x = FFMIN((int)lround(margin / pixel_aspect), (width - r.width) / 2);
    int margin_y = FFMIN((int)lround(margin), (height - r.height) / 2), place = spec->place;
    bool left = place == NVT_PLACE_BOTTOM_LEFT || place == NVT_PLACE_TOP_LEFT;
    bool top = place == NVT_PLACE_TOP_RIGHT || place == NVT_PLACE_TOP_LEFT;
    r.x = place == NVT_PLACE_CENTER ? (width - r.width) / 2 : left ? margin_x : width - r.width - margin_x;
    r.y = place == NVT_PLACE_CENTER ? (height - r.height) / 2 : top ? margin_y : height - r.height - margin_y;
    return nvt_canvas_init(canvas, r, width, height) &&
           nvt_canvas_draw(canvas, picture->data[0], picture->linesize[0], picture->width, picture->height, r);
}
