#include "transcode/video/geometry.h"

#include "core/error.h"
#include "transcode/common/av_compat.h"
#include "transcode/video/fields.h"

#include <libavutil/intreadwrite.h>

#include <math.h>

#define SAME_SHAPE 0.01

/* The matrix takes a stored x, y to m[0] x + m[3] y, m[1] x + m[4] y. */
static void decide_turn(nvt_video_params *video, const AVStream *stream, const AVFrame *picture,
                        nvt_message_list *changes)
{
    int32_t m[9];
    const AVPacketSideData *stated = nvt_av_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, sizeof m);
    const AVFrameSideData *coded = av_frame_get_side_data(picture, AV_FRAME_DATA_DISPLAYMATRIX);
    if (!stated && !(coded && (size_t)coded->size >= sizeof m))
        return;
    memcpy(m, stated ? stated->data : coded->data, sizeof m);
    double straight = fabs((double)m[0]), across = fabs((double)m[1]);
    video->transpose = across > straight;
    video->flip_x = m[video->transpose ? 3 : 0] < 0;
    video->flip_y = m[video->transpose ? 1 : 4] < 0;
    if (fmin(straight, across) > fmax(straight, across) / 50)
        nvt_change_add(changes, NVT_CHANGE_GEOMETRY, NVT_MAIN_VIDEO, "rounded its rotation to a right angle");
    if (video->transpose || video->flip_x || video->flip_y)
        nvt_change_add(changes, NVT_CHANGE_GEOMETRY, NVT_MAIN_VIDEO, "turned the picture as it is displayed");
}

static nvt_status decide_crop(nvt_video_params *video, nvt_rect r, nvt_error *err)
{
    if (!r.width)
        return NVT_OK;
    if (r.x < 0) {
        r.x = FFMAX(0, video->width - r.width) / 4 * 2;
        r.y = FFMAX(0, video->height - r.height) / 4 * 2;
    }
    if (r.x + r.width > video->width || r.y + r.height > video->height)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "crop=%dx%d+%d+%d reaches beyond the picture of %dx%d; choose a smaller part", r.width,
                        r.height, r.x, r.y, video->width, video->height);
    if (video->flip_x)
        r.x = video->width - r.x - r.width;
    if (video->flip_y)
        r.y = video->height - r.y - r.height;
    nvt_rect shown = video->crop;
    video->crop = video->transpose ? (nvt_rect){r.y, r.x, r.height, r.width} : r;
    video->crop.x += shown.x;
    video->crop.y += shown.y;
    video->width = r.width;
    video->height = r.height;
    return NVT_OK;
}

static void cut_hidden_border(nvt_video_params *video, const AVStream *stream)
{
    const AVPacketSideData *border = nvt_av_cropping(stream);
    if (!border || video->legacy_times)
        return;
    int64_t top = AV_RL32(border->data), left = AV_RL32(border->data + 8);
    int64_t height = video->height - top - AV_RL32(border->data + 4);
    int64_t width = video->width - left - AV_RL32(border->data + 12);
    if (width < 2 || height < 2 || (width == video->width && height == video->height))
        return;
    video->crop = (nvt_rect){(int)left, (int)top, (int)width, (int)height};
    video->width = (int)width;
    video->height = (int)height;
}

void nvt_geometry_reset(nvt_video_params *video, const AVFrame *picture, AVRational aspect)
{
    video->stored_width = video->width = picture->width;
    video->stored_height = video->height = picture->height;
    video->coded_aspect = picture->sample_aspect_ratio;
    bool sane = aspect.num > 0 && av_q2d(aspect) < 100 && av_q2d(aspect) > 0.01;
    video->pixel_aspect = sane ? av_d2q(av_q2d(aspect), UINT16_MAX) : (AVRational){1, 1};
    video->crop = (nvt_rect){0};
    video->transpose = video->flip_x = video->flip_y = false;
    video->padding = 1;
}

static void swap_sides(nvt_video_params *video)
{
    FFSWAP(int, video->width, video->height);
    video->pixel_aspect = av_inv_q(video->pixel_aspect);
}

void nvt_geometry_of_file(nvt_video_params *video, const nvt_input *input, AVFrame *picture, nvt_message_list *changes)
{
    AVRational aspect = av_guess_sample_aspect_ratio(input->info.format, input->video, picture);
    if (nvt_is_woven(picture) && picture->width * av_q2d(aspect) < picture->height) /* stated for a field's lines */
        aspect = av_mul_q(aspect, (AVRational){2, 1});
    nvt_geometry_reset(video, picture, aspect);
    cut_hidden_border(video, input->video);
    decide_turn(video, input->video, picture, changes);
    if (video->transpose)
        swap_sides(video);
}

/* A right angle clockwise is a transposition, and then a flip from left to right. */
static void turn_clockwise(nvt_video_params *video)
{
    bool flip_x = video->flip_x;
    video->transpose = !video->transpose;
    video->flip_x = !video->flip_y;
    video->flip_y = flip_x;
    swap_sides(video);
}

static void cut_bars(nvt_video_params *video, nvt_rect used, nvt_message_list *changes)
{
    nvt_rect shown = video->crop.width ? video->crop : (nvt_rect){0, 0, video->stored_width, video->stored_height};
    nvt_rect r = {FFMAX(used.x, shown.x), FFMAX(used.y, shown.y), 0, 0};
    r.width = FFMIN(used.x + used.width, shown.x + shown.width) - r.x;
    r.height = FFMIN(used.y + used.height, shown.y + shown.height) - r.y;
    if (r.width < 2 || r.height < 2)
        return;
    video->crop = r;
    video->width = video->transpose ? r.height : r.width;
    video->height = video->transpose ? r.width : r.height;
    nvt_change_add(changes, NVT_CHANGE_GEOMETRY, NVT_MAIN_VIDEO, "cut black bars, which leaves %dx%d", video->width,
                   video->height);
}

static double display_aspect(const nvt_video_params *video)
{
    return av_q2d(video->pixel_aspect) * video->width / video->height;
}

static int even(double length)
{
    return 2 * FFMAX(1, (int)lround(length / 2));
}

/* The largest size of that shape, in square pixels, within the box. */
static nvt_size fit_into(double aspect, int width, int height)
{
    return (nvt_size){FFMAX(2, FFMIN(width & ~1, even(height * aspect))),
                      FFMAX(2, FFMIN(height & ~1, even(width / aspect))), 0};
}

static void limit_resolution(nvt_video_params *video, nvt_size most)
{
    double aspect = display_aspect(video), pixel = av_q2d(video->pixel_aspect);
    int longer = most.shorter ? NVT_MAX_SIDE : FFMAX(most.width, most.height);
    int shorter = most.shorter ? most.shorter : FFMIN(most.width, most.height);
    int width = aspect < 1 ? shorter : longer, height = aspect < 1 ? longer : shorter;
    if (round(video->width * pixel) > width || video->height > height)
        video->size = fit_into(aspect, width, height);
    else if (video->width > width) /* narrow pixels */
        video->size = fit_into(aspect, width, video->height);
}

static nvt_status meet_size(nvt_video_params *video, int shape, nvt_size size, nvt_message_list *changes,
                            nvt_error *err)
{
    double widening = display_aspect(video) * size.height / size.width;
    if (fabs(widening - 1) <= SAME_SHAPE + 2.0 / FFMIN(size.width, size.height) && shape != NVT_SHAPE_STRETCH)
        return NVT_OK;
    if (shape == NVT_SHAPE_AUTO) {
        if (video->pixel_aspect.num == video->pixel_aspect.den)
            nvt_change_add(changes, NVT_CHANGE_GEOMETRY, NVT_MAIN_VIDEO,
                           "kept its shape in %dx%d with non-square pixels; shape can pad, crop or stretch", size.width,
                           size.height);
        return NVT_OK;
    }
    if (shape == NVT_SHAPE_CONTAIN) {
        video->size = fit_into(display_aspect(video), size.width, size.height);
        return NVT_OK;
    }
    nvt_rect middle = {-1, -1, FFMIN(video->width, even(video->width / widening)),
                       FFMIN(video->height, even(video->height * widening))};
    nvt_status status = shape == NVT_SHAPE_CROP ? decide_crop(video, middle, err) : NVT_OK;
    video->padding = shape == NVT_SHAPE_PAD ? widening : 1;
    video->reframed |= shape != NVT_SHAPE_STRETCH;
    video->width = size.width;
    video->height = size.height;
    video->pixel_aspect = (AVRational){1, 1};
    return status;
}

/* What the picture becomes in a rung's shape, at its own scale. Rungs larger than that would enlarge it. */
static nvt_size in_shape_of(const nvt_video_params *video, int shape, nvt_size rung)
{
    double aspect = (double)rung.width / rung.height, height = video->height / fmin(av_q2d(video->pixel_aspect), 1);
    double widening = display_aspect(video) / aspect;
    height *= shape == NVT_SHAPE_CROP ? fmin(widening, 1) : fmax(widening, 1);
    return (nvt_size){even(height * aspect), even(height), 0};
}

nvt_status nvt_geometry_apply(nvt_video_params *video, const nvt_job_spec *spec, nvt_rect used,
                              nvt_message_list *changes, nvt_error *err)
{
    const nvt_picture_spec *p = &spec->picture;
    for (int i = 0; i < p->turns; i++)
        turn_clockwise(video);
    cut_bars(video, used, changes);
    video->reframed = used.width || p->crop.width || video->transpose || video->flip_x || video->flip_y;
    nvt_status status = decide_crop(video, p->crop, err);
    nvt_size size = video->size = spec->ladder.named ? (nvt_size){0} : spec->settings->size;
    if (spec->ladder.named && p->shape != NVT_SHAPE_AUTO)
        size = in_shape_of(video, p->shape, spec->ladder.rungs[0].size);
    if (p->max_resolution.width || p->max_resolution.shorter) {
        video->size = (nvt_size){0};
        limit_resolution(video, p->max_resolution);
    } else if (status == NVT_OK && size.width) {
        status = meet_size(video, p->shape, size, changes, err);
    }
    return status;
}
