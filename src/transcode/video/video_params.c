#include "transcode/video/video_params.h"

#include "core/error.h"
#include "core/resolve.h"
#include "transcode/common/av_compat.h"
#include "transcode/common/caller_frame.h"
#include "transcode/video/black_bars.h"
#include "transcode/video/frame_import.h"
#include "transcode/video/frame_rate.h"
#include "transcode/video/geometry.h"
#include "transcode/video/watermark.h"

#include <libavutil/avstring.h>
#include <libavutil/dovi_meta.h>
#include <libavutil/pixdesc.h>

#include <math.h>

enum { HD_HEIGHT = 720 };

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
    if (video_params->ignores_fields)
        return NVT_PROGRESSIVE;
    if (!nvt_av_is_interlaced(picture))
        return video_params->field;
    return nvt_av_is_top_first(picture) ? NVT_TOP_FIRST : NVT_BOTTOM_FIRST;
}

/* Then nothing that is decided for encoding changes a picture. */
static bool is_only_copied(const nvt_job_spec *spec)
{
    return spec->ladder.count == 1 && spec->ladder.rungs[0].copy;
}

static nvt_status check_dynamic_hdr(const nvt_job_spec *spec, const nvt_input *input, const AVFrame *picture,
                                    nvt_message_list *changes, nvt_error *err)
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
        nvt_change_add(changes, NVT_CHANGE_DROPPED_HDR, NVT_MAIN_VIDEO, "dropped the Dolby Vision data");
    if (!is_only_copied(spec) && av_frame_get_side_data(picture, AV_FRAME_DATA_DYNAMIC_HDR_PLUS))
        nvt_change_add(changes, NVT_CHANGE_DROPPED_HDR, NVT_MAIN_VIDEO, "dropped the HDR10+ data");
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
        nvt_change_add(changes, NVT_ASKED(out, bit_depth) ? NVT_CHANGE_COLOR : NVT_CHANGE_DROPPED_HDR, NVT_MAIN_VIDEO,
                       "tone-mapped HDR to 8-bit BT.709 (10-bit HEVC or AV1 keeps it)");
    else if (format->comp[0].depth > depth)
        nvt_change_add(changes, NVT_CHANGE_COLOR, NVT_MAIN_VIDEO, "reduced %d bits to %d", format->comp[0].depth,
                       depth);
    if (info->rgb || (!info->shift_y && out->chroma == NVT_CHROMA_420))
        nvt_change_add(changes, NVT_CHANGE_COLOR, NVT_MAIN_VIDEO, "converted %s to %s", format->name,
                       out->chroma == NVT_CHROMA_420 ? "4:2:0" : "4:4:4");
    if (!raw && (format->flags & AV_PIX_FMT_FLAG_ALPHA) && !(format->flags & AV_PIX_FMT_FLAG_PAL))
        nvt_change_add(changes, NVT_CHANGE_DROPPED_DATA, NVT_MAIN_VIDEO, "dropped the transparency");
    if (nvt_frame_importer_is_linear(picture))
        nvt_change_add(changes, NVT_CHANGE_COLOR, NVT_MAIN_VIDEO, "converted linear light to sRGB");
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
    out.size = video_params->size;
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
    if (!is_only_copied(spec))
        report_reductions(video_params, &out, picture, changes);
    const AVDictionaryEntry *alpha = av_dict_get(input->video->metadata, "alpha_mode", NULL, 0);
    if (alpha && strcmp(alpha->value, "1") == 0) /* WebM has it beside the picture, where the decoder does not look */
        nvt_change_add(changes, NVT_CHANGE_DROPPED_DATA, NVT_MAIN_VIDEO, "dropped the transparency");
    if (av_frame_get_side_data(picture, AV_FRAME_DATA_ICC_PROFILE) ||
        nvt_av_side_data(input->video, AV_PKT_DATA_ICC_PROFILE, 1))
        nvt_change_add(changes, NVT_CHANGE_DROPPED_DATA, NVT_MAIN_VIDEO,
                       "dropped the ICC profile, so the colours may differ");
    video_params->chroma_location = out.chroma == NVT_CHROMA_420 ? kept_chroma_location(video_params, picture) : 0;
    return NVT_OK;
}

static void decide_fields(nvt_video_params *video, int mode, const AVCodecParameters *stated, const AVFrame *picture,
                          nvt_message_list *changes)
{
    video->ignores_fields = mode == NVT_DEINTERLACE_OFF;
    video->both_fields = mode == NVT_DEINTERLACE_FIELD;
    video->telecine = mode == NVT_DEINTERLACE_TELECINE;
    video->field = video->ignores_fields || video->telecine ? NVT_PROGRESSIVE : stated_field(stated, picture);
    if ((mode == NVT_DEINTERLACE_FRAME || video->both_fields) &&
        nvt_video_params_field(video, picture) == NVT_PROGRESSIVE)
        video->field = NVT_TOP_FIRST; /* whoever asks knows better than the flags */
    video->interlaced = !video->telecine && nvt_video_params_field(video, picture) != NVT_PROGRESSIVE;
    if (video->interlaced && mode == NVT_DEINTERLACE_AUTO)
        nvt_change_add(changes, NVT_CHANGE_DEINTERLACED, NVT_MAIN_VIDEO, "deinterlaced");
}

/* What the video params would do to the picture before the job's own geometry, as a filter chain. */
static void describe_before_filter(const nvt_video_params *video, const AVFrame *picture,
                                   nvt_user_filter_params *filter)
{
    char *text = filter->before;
    const size_t room = sizeof filter->before;
    const nvt_rect *r = &video->crop;
    AVRational aspect = filter->pixel_aspect;
    snprintf(text, room, "scale=%d:%d,format=%s,setsar=%d/%d:%d,", picture->width, picture->height,
             av_get_pix_fmt_name(picture->format), aspect.num, aspect.den, UINT16_MAX);
    if (video->interlaced || video->telecine)
        av_strlcatf(text, room, "bwdif=mode=%d:deint=%s:parity=%s,", video->both_fields,
                    video->field ? "all" : "interlaced",
                    video->field == NVT_TOP_FIRST      ? "tff"
                    : video->field == NVT_BOTTOM_FIRST ? "bff"
                                                       : "auto");
    if (r->width)
        av_strlcatf(text, room, "crop=%d:%d:%d:%d,", r->width, r->height, r->x, r->y);
    av_strlcatf(text, room, "%s%s%s", video->transpose ? "transpose=cclock_flip," : "", video->flip_x ? "hflip," : "",
                video->flip_y ? "vflip," : "");
}

/* The filter sees the picture as it is displayed, and all later steps see what it gives. */
static nvt_status try_filter(nvt_video_params *video, const char *chain, const AVFrame *picture, AVFrame **filtered,
                             nvt_message_list *changes, nvt_error *err)
{
    video->filter =
        (nvt_user_filter_params){.chain = chain,
                                 .width = picture->width,
                                 .height = picture->height,
                                 .format = picture->format,
                                 .pixel_aspect = video->transpose ? av_inv_q(video->pixel_aspect) : video->pixel_aspect,
                                 .rate = video->telecine ? video->picture_rate : video->stored_rate};
    describe_before_filter(video, picture, &video->filter);
    nvt_status status = nvt_user_filter_try(&video->filter, picture, filtered, &video->picture_rate, err);
    if (status != NVT_OK)
        return status;
    nvt_geometry_reset(video, *filtered, (*filtered)->sample_aspect_ratio);
    video->ignores_fields = true;
    video->interlaced = video->both_fields = false;
    nvt_change_add(changes, NVT_CHANGE_NOTE, NVT_NO_STREAM, "ran the filter serially, on the CPU");
    return NVT_OK;
}

static nvt_status decide_picture(nvt_video_params *video, const nvt_job_spec *spec, const nvt_input *input,
                                 const nvt_probe *probe, const AVFrame *picture, nvt_message_list *changes,
                                 nvt_error *err)
{
    video->format = nvt_frame_importer_format(picture);
    nvt_frame_rate_decide(video, spec, input->video->time_base, probe, changes);
    nvt_rect used = {0};
    nvt_status status = spec->picture.crop_bars ? nvt_black_bars_find(input, probe, &used, err) : NVT_OK;
    if (status == NVT_OK)
        status = nvt_geometry_apply(video, spec, used, changes, err);
    if (status == NVT_OK)
        status = decide_color(video, spec, input, picture, changes, err);
    return status == NVT_OK ? check_dynamic_hdr(spec, input, picture, changes, err) : status;
}

nvt_status nvt_video_params_make(const nvt_job_spec *spec, bool legacy_times, const nvt_input *input,
                                 const nvt_probe *probe, nvt_video_params *video, nvt_message_list *changes,
                                 nvt_error *err)
{
    *video =
        (nvt_video_params){.legacy_times = legacy_times, .watermark_spec = spec->picture.watermark, .changes = changes};
    if (spec->picture.stateful && nvt_caller_frame_in(probe->picture->buf[0]))
        return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                        "%s works on pictures that the job decodes, not on a program's frames; leave it out",
                        spec->picture.stateful);
    nvt_message_list untold = {0}, *of_encoding = is_only_copied(spec) ? &untold : changes;
    decide_fields(video, spec->picture.deinterlace, input->video->codecpar, probe->picture, of_encoding);
    nvt_frame_rate_of_input(video, probe);
    nvt_geometry_of_file(video, input, probe->picture, of_encoding);
    AVFrame *filtered = NULL;
    nvt_status status = spec->picture.filter
                            ? try_filter(video, spec->picture.filter, probe->picture, &filtered, changes, err)
                            : NVT_OK;
    if (status == NVT_OK)
        status = decide_picture(video, spec, input, probe, filtered ? filtered : probe->picture, changes, err);
    av_frame_free(&filtered);
    if (status == NVT_OK && spec->picture.watermark.file && !spec->run.join)
        status = nvt_watermark_load(spec, input->cancel, &video->watermark, err);
    if (status == NVT_OK)
        status = nvt_stills_create(spec, probe->duration, changes, &video->stills, err);
    const nvt_burn_spec *burn = &spec->picture.burn;
    if (status == NVT_OK && (burn->track || burn->file || burn->forced) && !spec->run.join)
        status = nvt_cues_load(spec, input, probe, spec->tracks.lenient, &video->cues, changes, err);
    return status;
}

void nvt_video_params_free(nvt_video_params *video)
{
    av_frame_free(&video->watermark);
    nvt_cues_free(&video->cues);
    nvt_stills_destroy(&video->stills);
}

void nvt_video_params_configure(const nvt_video_params *video_params, nvt_settings *s)
{
    NVT_DEMAND(s, input_size, (nvt_size){video_params->width, video_params->height, 0});
    s->size = video_params->size;
    NVT_DEMAND(s, input_format, described_format(video_params));
    NVT_DEMAND(s, frame_rate, (nvt_ratio){video_params->frame_rate.num, video_params->frame_rate.den});
    NVT_DEMAND(s, time_base, (nvt_ratio){video_params->time_base.num, video_params->time_base.den});
    s->true_times = true;
    NVT_DEMAND(s, pixel_aspect, (nvt_ratio){video_params->pixel_aspect.num, video_params->pixel_aspect.den});
    NVT_DEMAND(s, color_matrix, video_params->color.matrix);
    NVT_DEMAND(s, color_primaries, video_params->color.primaries);
    NVT_DEMAND(s, color_transfer, video_params->color.transfer);
    NVT_DEMAND(s, color_range, video_params->color.range);
    s->chroma_location = video_params->chroma_location; /* no demand: it is not worth another back end */
    if (video_params->keep_hdr)
        NVT_DEMAND(s, bit_depth, NVT_DEPTH_10);
}
