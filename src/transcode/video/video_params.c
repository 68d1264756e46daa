#include "transcode/video/video_params.h"

#include "core/error.h"
#include "core/resolve.h"
#include "transcode/common/av_compat.h"
#include "transcode/common/caller_frame.h"
#include "transcode/video/fields.h"
#include "transcode/video/frame_import.h"
#include "transcode/video/frame_rate.h"

#include <libavutil/dovi_meta.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/pixdesc.h>

#include <math.h>

enum { HD_HEIGHT = 720 };

/* The matrix takes a stored x, y to m[0] x + m[3] y, m[1] x + m[4] y. */
static void decide_turn(nvt_video_params *video_params, const AVStream *stream, const AVFrame *picture,
                        nvt_message_list *changes)
{
    int32_t m[9];
    const AVPacketSideData *stated = nvt_av_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, sizeof m);
    const AVFrameSideData *coded = av_frame_get_side_data(picture, AV_FRAME_DATA_DISPLAYMATRIX);
    if (!stated && !(coded && (size_t)coded->size >= sizeof m))
        return;
    memcpy(m, stated ? stated->data : coded->data, sizeof m);
    double straight = fabs((double)m[0]), across = fabs((double)m[1]);
    video_params->transpose = across > straight;
    video_params->flip_x = m[video_params->transpose ? 3 : 0] < 0;
    video_params->flip_y = m[video_params->transpose ? 1 : 4] < 0;
    if (fmin(straight, across) > fmax(straight, across) / 50)
        nvt_message_add(changes, "rounded its rotation to a right angle");
    if (video_params->transpose || video_params->flip_x || video_params->flip_y)
        nvt_message_add(changes, "turned the picture as it is displayed");
}

static nvt_status decide_crop(nvt_video_params *video_params, nvt_rect r, nvt_error *err)
{
    if (!r.width)
        return NVT_OK;
    if (r.x < 0) {
        r.x = FFMAX(0, video_params->width - r.width) / 4 * 2;
        r.y = FFMAX(0, video_params->height - r.height) / 4 * 2;
    }
    if (r.x + r.width > video_params->width || r.y + r.height > video_params->height)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "crop=%dx%d+%d+%d reaches beyond the picture of %dx%d; choose a smaller part", r.width,
                        r.height, r.x, r.y, video_params->width, video_params->height);
    if (video_params->flip_x)
        r.x = video_params->width - r.x - r.width;
    if (video_params->flip_y)
        r.y = video_params->height - r.y - r.height;
    nvt_rect shown = video_params->crop;
    video_params->crop = video_params->transpose ? (nvt_rect){r.y, r.x, r.height, r.width} : r;
    video_params->crop.x += shown.x;
    video_params->crop.y += shown.y;
    video_params->width = r.width;
    video_params->height = r.height;
    return NVT_OK;
}

static void cut_hidden_border(nvt_video_params *video_params, const AVStream *stream)
{
    const AVPacketSideData *border = nvt_av_cropping(stream);
    if (!border || video_params->legacy_times)
        return;
    int64_t top = AV_RL32(border->data), left = AV_RL32(border->data + 8);
    int64_t height = video_params->height - top - AV_RL32(border->data + 4);
    int64_t width = video_params->width - left - AV_RL32(border->data + 12);
    if (width < 2 || height < 2 || (width == video_params->width && height == video_params->height))
        return;
    video_params->crop = (nvt_rect){(int)left, (int)top, (int)width, (int)height};
    video_params->width = (int)width;
    video_params->height = (int)height;
}

static void decide_shape(nvt_video_params *video_params, const nvt_input *input, AVFrame *picture,
                         nvt_message_list *changes)
{
    video_params->stored_width = video_params->width = picture->width;
    video_params->stored_height = video_params->height = picture->height;
    video_params->coded_aspect = picture->sample_aspect_ratio;
    AVRational aspect = av_guess_sample_aspect_ratio(input->info.format, input->video, picture);
    if (nvt_is_woven(picture) && picture->width * av_q2d(aspect) < picture->height) /* stated for a field's lines */
        aspect = av_mul_q(aspect, (AVRational){2, 1});
    bool sane = aspect.num > 0 && av_q2d(aspect) < 100 && av_q2d(aspect) > 0.01;
    video_params->pixel_aspect = sane ? av_d2q(av_q2d(aspect), UINT16_MAX) : (AVRational){1, 1};
    cut_hidden_border(video_params, input->video);
    decide_turn(video_params, input->video, picture, changes);
    if (video_params->transpose) {
        FFSWAP(int, video_params->width, video_params->height);
        video_params->pixel_aspect = av_inv_q(video_params->pixel_aspect);
    }
}

double nvt_video_params_widening(const nvt_video_params *video_params, int width, int height, AVRational pixel_aspect)
{
    const double alike = 1.03; /* standard-definition television counts 704 or 720 columns as its width */
    double widening = (double)width * video_params->stored_height / height / video_params->stored_width;
    if (pixel_aspect.num > 0 && pixel_aspect.den > 0 && video_params->coded_aspect.num > 0)
        widening *= av_q2d(pixel_aspect) / av_q2d(video_params->coded_aspect);
    return widening < alike && widening > 1 / alike ? 1 : video_params->transpose ? 1 / widening : widening;
}

/* Many codecs have no flag for it, and then only the container knows. MPEG-2's flags are always right. */
static nvt_field stated_field(const AVCodecParameters *stated, const AVFrame *picture)
{
    if (nvt_av_is_interlaced(picture) || stated->codec_id == AV_CODEC_ID_MPEG2VIDEO || picture->repeat_pict)
        return NVT_PROGRESSIVE;
    enum AVFieldOrder order = stated->field_order;
    return order == AV_FIELD_TT || order == AV_FIELD_TB   ? NVT_TOP_FIRST
           : order == AV_FIELD_BB || order == AV_FIELD_BT ? NVT_BOTTOM_FIRST
                                                          : NVT_PROGRESSIVE;
}

nvt_field nvt_video_params_field(const nvt_video_params *video_params, const AVFrame *picture)
{
    if (!nvt_av_is_interlaced(picture))
        return video_params->field;
    return nvt_av_is_top_first(picture) ? NVT_TOP_FIRST : NVT_BOTTOM_FIRST;
}

static nvt_status check_dynamic_hdr(const nvt_input *input, const AVFrame *picture, nvt_message_list *changes,
                                    nvt_error *err)
{
    const AVPacketSideData *data =
        nvt_av_side_data(input->video, AV_PKT_DATA_DOVI_CONF, offsetof(AVDOVIDecoderConfigurationRecord, dv_level));
    if (data && data->data[offsetof(AVDOVIDecoderConfigurationRecord, dv_profile)] == 5)
        return nvt_fail(
            err, NVT_ERR_INPUT,
            "%s is Dolby Vision profile 5, whose colours are wrong without Dolby's processing; use an HDR10 "
            "or SDR version",
            input->info.name);
    if (data)
        nvt_message_add(changes, "dropped the Dolby Vision data");
    if (av_frame_get_side_data(picture, AV_FRAME_DATA_DYNAMIC_HDR_PLUS))
        nvt_message_add(changes, "dropped the HDR10+ data");
    return NVT_OK;
}

/* HDR is described as 10-bit even where it was stored in 8, so that "auto" keeps it. */
static nvt_format described_format(const nvt_video_params *video_params)
{
    return video_params->keep_hdr && nvt_format_describe(video_params->format)->depth == 8 ? NVT_FORMAT_P010
                                                                                           : video_params->format;
}

static void report_reductions(const nvt_video_params *video_params, const nvt_settings *out, const AVFrame *picture,
                              nvt_message_list *changes)
{
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(picture->format);
    const nvt_format_info *info = nvt_format_describe(video_params->format);
    int depth = out->bit_depth == NVT_DEPTH_10 ? 10 : 8;
    bool raw = NVT_ASKED(out, input_size); /* whose fourth byte is seldom meant as transparency */
    if (!video_params->tone_map && nvt_caller_frame_in(picture->buf[0])) /* a program knows what it sends */
        return;
    if (video_params->tone_map)
        nvt_message_add(changes, "tone-mapped HDR to 8-bit BT.709 (10-bit HEVC or AV1 keeps it)");
    else if (format->comp[0].depth > depth)
        nvt_message_add(changes, "reduced %d bits to %d", format->comp[0].depth, depth);
    if (info->rgb || (!info->shift_y && out->chroma == NVT_CHROMA_420))
        nvt_message_add(changes, "converted %s to %s", format->name, out->chroma == NVT_CHROMA_420 ? "4:2:0" : "4:4:4");
    if (!raw && (format->flags & AV_PIX_FMT_FLAG_ALPHA) && !(format->flags & AV_PIX_FMT_FLAG_PAL))
        nvt_message_add(changes, "dropped the transparency");
    if (nvt_frame_importer_is_linear(picture))
        nvt_message_add(changes, "converted linear light to sRGB");
}

/* Chroma that is not resampled stays where it is. Left is what players assume. */
static int kept_chroma_location(const nvt_video_params *video_params, const AVFrame *picture)
{
    bool resampled = !nvt_format_describe(video_params->format)->shift_y || video_params->tone_map ||
                     video_params->transpose || video_params->flip_x || video_params->flip_y;
    bool unusual = picture->chroma_location > AVCHROMA_LOC_LEFT && picture->chroma_location <= AVCHROMA_LOC_BOTTOM;
    return unusual && !resampled && !video_params->legacy_times ? (int)picture->chroma_location : 0;
}

static nvt_status decide_color(nvt_video_params *video_params, const nvt_job_spec *spec, const nvt_input *input,
                               const AVFrame *picture, nvt_message_list *changes, nvt_error *err)
{
    const AVCodecParameters *p = input->video->codecpar;
    video_params->stored_color = nvt_frame_importer_color(
        picture, (nvt_color){p->color_space, p->color_primaries, p->color_trc, p->color_range});
    video_params->color = video_params->stored_color;
    video_params->keep_hdr =
        video_params->color.transfer == NVT_TRANSFER_PQ || video_params->color.transfer == NVT_TRANSFER_HLG;
    nvt_hdr10_from_stream(&video_params->hdr, input->video);
    nvt_hdr10_from_frame(&video_params->hdr, picture);

    nvt_settings out = *spec->settings;
    out.input_format = described_format(video_params);
    out.input_size = (nvt_size){video_params->width, video_params->height, 0};
    nvt_status status = nvt_settings_resolve(&out, err);
    if (status != NVT_OK)
        return status;
    video_params->tone_map = video_params->keep_hdr && out.bit_depth != NVT_DEPTH_10;
    video_params->keep_hdr &= !video_params->tone_map;
    if (video_params->tone_map)
        video_params->color = (nvt_color){NVT_COLOR_BT709, NVT_COLOR_BT709, NVT_COLOR_BT709, NVT_RANGE_LIMITED};
    /* Players guess a missing matrix from the size, so state their guess when the size may change. */
    bool rgb = video_params->color.matrix == NVT_COLOR_GBR, hd = video_params->stored_height >= HD_HEIGHT;
    bool resized = spec->ladder.named || hd != (out.size.height >= HD_HEIGHT);
    if (rgb || (video_params->color.matrix == NVT_COLOR_UNSPECIFIED && resized))
        video_params->color.matrix = video_params->color.primaries == NVT_COLOR_BT2020 ? NVT_COLOR_BT2020
                                     : hd                                              ? NVT_COLOR_BT709
                                                                                       : NVT_COLOR_BT601;
    if (rgb)
        video_params->color.range = NVT_RANGE_LIMITED;
    report_reductions(video_params, &out, picture, changes);
    if (av_frame_get_side_data(picture, AV_FRAME_DATA_ICC_PROFILE) ||
        nvt_av_side_data(input->video, AV_PKT_DATA_ICC_PROFILE, 1))
        nvt_message_add(changes, "dropped the ICC profile, so the colours may differ");
    video_params->chroma_location = out.chroma == NVT_CHROMA_420 ? kept_chroma_location(video_params, picture) : 0;
    return NVT_OK;
}

nvt_status nvt_video_params_make(const nvt_job_spec *spec, bool legacy_times, const nvt_input *input,
                                 const nvt_probe *probe, nvt_video_params *video_params, nvt_message_list *changes,
                                 nvt_error *err)
{
    AVFrame *picture = probe->picture;
    *video_params = (nvt_video_params){.format = nvt_frame_importer_format(picture),
                                       .field = stated_field(input->video->codecpar, picture)};
    video_params->legacy_times = legacy_times;
    nvt_frame_rate_decide(video_params, spec->picture.fps, input->video->time_base, probe);
    video_params->interlaced = nvt_video_params_field(video_params, picture) != NVT_PROGRESSIVE;
    if (video_params->interlaced)
        nvt_message_add(changes, "deinterlaced");
    decide_shape(video_params, input, picture, changes);
    nvt_status status = decide_crop(video_params, spec->picture.crop, err);
    if (status == NVT_OK)
        status = decide_color(video_params, spec, input, picture, changes, err);
    return status == NVT_OK ? check_dynamic_hdr(input, picture, changes, err) : status;
}

void nvt_video_params_configure(const nvt_video_params *video_params, nvt_settings *s)
{
    NVT_DEMAND(s, input_size, (nvt_size){video_params->width, video_params->height, 0});
    NVT_DEMAND(s, input_format, described_format(video_params));
    NVT_DEMAND(s, frame_rate, (nvt_ratio){video_params->frame_rate.num, video_params->frame_rate.den});
    NVT_DEMAND(s, time_base, (nvt_ratio){video_params->time_base.num, video_params->time_base.den});
    NVT_DEMAND(s, pixel_aspect, (nvt_ratio){video_params->pixel_aspect.num, video_params->pixel_aspect.den});
    NVT_DEMAND(s, color_matrix, video_params->color.matrix);
    NVT_DEMAND(s, color_primaries, video_params->color.primaries);
    NVT_DEMAND(s, color_transfer, video_params->color.transfer);
    NVT_DEMAND(s, color_range, video_params->color.range);
    s->chroma_location = video_params->chroma_location; /* no demand: it is not worth another back end */
    if (video_params->keep_hdr)
        NVT_DEMAND(s, bit_depth, NVT_DEPTH_10);
}
