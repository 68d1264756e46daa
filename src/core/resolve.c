#include "core/resolve.h"

#include "core/error.h"
#include "core/log.h"

#include <libavutil/rational.h>

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

enum { DEFAULT_QUALITY = 25, DEFAULT_RATE = 30, DEFAULT_WAVE = 30, MAX_H26X_QP = 51 };

/* "name=value", in a buffer that lasts to the end of the caller's block. */
#define SPELL(settings, id) spell((settings), (id), (char[128]){0})

static const char *spell(const nvt_settings *s, nvt_option_id id, char *text)
{
    int length = snprintf(text, 128, "%s=", nvt_option_at(id)->name);
    nvt_settings_print(s, id, text + length, (size_t)(128 - length));
    return text;
}

nvt_status nvt_settings_lacks(const nvt_settings *settings, nvt_option_id id, bool quiet, nvt_error *err,
                              const char *reason, ...)
{
    char why[512];
    va_list args;
    va_start(args, reason);
    vsnprintf(why, sizeof why, reason, args);
    va_end(args);
    if (settings->origin[id] == NVT_FROM_USER)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED, "%s: %s", SPELL(settings, id), why);
    if (!quiet)
        nvt_log(NVT_LOG_INFO, "stepping down from the preset's %s: %s", SPELL(settings, id), why);
    return NVT_OK;
}

static bool is_set(nvt_qps qps)
{
    return qps.i != NVT_AUTO || qps.p != NVT_AUTO || qps.b != NVT_AUTO;
}

static bool is_on(nvt_span span)
{
    return span.frames > 0 || span.seconds > 0;
}

static bool low_latency(const nvt_settings *s)
{
    return s->tune == NVT_TUNE_LL || s->tune == NVT_TUNE_ULL;
}

/* The mode that an option of at least this origin calls for. */
static int mode_from(const nvt_settings *s, nvt_origin origin)
{
    if (s->origin[NVT_OPT_rate_control] >= origin && s->rate_control != NVT_RC_AUTO)
        return s->rate_control;
    if (s->origin[NVT_OPT_qp] >= origin && is_set(s->qp))
        return NVT_RC_QP;
    if (s->origin[NVT_OPT_bitrate] >= origin && s->bitrate > 0) {
        if (s->rate_control == NVT_RC_VBR || (s->rate_control == NVT_RC_CBR && s->max_bitrate <= s->bitrate))
            return s->rate_control;
        bool level = s->max_bitrate == s->bitrate || (low_latency(s) && s->max_bitrate == 0);
        return level ? NVT_RC_CBR : NVT_RC_VBR;
    }
    return s->origin[NVT_OPT_quality] >= origin && s->quality >= 0 ? NVT_RC_QUALITY : NVT_RC_AUTO;
}

static int rate_mode(const nvt_settings *s)
{
    int mode = s->tune == NVT_TUNE_LOSSLESS ? NVT_RC_QP : mode_from(s, NVT_FROM_USER);
    if (mode == NVT_RC_AUTO)
        mode = mode_from(s, NVT_FROM_PRESET);
    return mode == NVT_RC_AUTO ? NVT_RC_QUALITY : mode;
}

static nvt_status clash(const nvt_settings *s, nvt_option_id a, nvt_option_id b, const char *remedy, nvt_error *err)
{
    return nvt_fail(err, NVT_ERR_INVALID, "%s does not go with %s; %s", SPELL(s, a), SPELL(s, b), remedy);
}

static nvt_status check_rate(const nvt_settings *s, nvt_error *err)
{
    int mode = rate_mode(s);
    bool lossless = s->tune == NVT_TUNE_LOSSLESS, named = NVT_ASKED(s, rate_control);
    nvt_option_id cause = lossless            ? NVT_OPT_tune
                          : named             ? NVT_OPT_rate_control
                          : mode == NVT_RC_QP ? NVT_OPT_qp
                                              : NVT_OPT_bitrate;
    if (lossless && named && s->rate_control != NVT_RC_QP)
        return clash(s, NVT_OPT_rate_control, cause, "leave it out", err);
    if (NVT_ASKED(s, bitrate) && s->bitrate > 0 && (mode == NVT_RC_QP || mode == NVT_RC_QUALITY))
        return clash(s, NVT_OPT_bitrate, cause, "leave one out", err);
    if (NVT_ASKED(s, max_bitrate) && s->max_bitrate > 0 && mode == NVT_RC_QP)
        return clash(s, NVT_OPT_max_bitrate, is_set(s->qp) && !lossless ? NVT_OPT_qp : cause, "leave one out", err);
    if (NVT_ASKED(s, quality) && mode != NVT_RC_QUALITY && !(named && mode == NVT_RC_VBR))
        return clash(s, NVT_OPT_quality, cause, "leave one out; max-bitrate is what caps constant quality", err);
    if (NVT_ASKED(s, qp) && is_set(s->qp) && (mode != NVT_RC_QP || (lossless && s->qp.p > 0)))
        return clash(s, NVT_OPT_qp, cause, "leave one out", err);
    if (NVT_ASKED(s, max_bitrate) && s->max_bitrate > 0 && s->max_bitrate < s->bitrate && mode == NVT_RC_VBR)
        return clash(s, NVT_OPT_max_bitrate, NVT_OPT_bitrate, "the peak must be at least the average", err);
    return NVT_OK;
}

static bool above(nvt_qps a, nvt_qps b)
{
    return (b.i != NVT_AUTO && a.i > b.i) || (b.p != NVT_AUTO && a.p > b.p) || (b.b != NVT_AUTO && a.b > b.b);
}

static nvt_status check_qps(const nvt_settings *s, nvt_error *err)
{
    nvt_qps top = {MAX_H26X_QP, MAX_H26X_QP, MAX_H26X_QP};
    nvt_option_id id = above(s->qp, top) ? NVT_OPT_qp : above(s->min_qp, top) ? NVT_OPT_min_qp : NVT_OPT_max_qp;
    if (s->codec != NVT_AV1 && (id != NVT_OPT_max_qp || above(s->max_qp, top)))
        return clash(s, id, NVT_OPT_codec, "its QPs end at 51", err);
    if (above(s->min_qp, s->max_qp))
        return clash(s, NVT_OPT_min_qp, NVT_OPT_max_qp, "the lowest must not pass the highest", err);
    return NVT_OK;
}

/* The option that leaves no room for B-frames, or NVT_OPTION_COUNT. */
static nvt_option_id against_bframes(const nvt_settings *s)
{
    return is_on(s->intra_refresh)              ? NVT_OPT_intra_refresh
           : s->ltr_frames > 0                  ? NVT_OPT_ltr_frames
           : s->temporal_layers > 1             ? NVT_OPT_temporal_layers
           : s->weighted_prediction             ? NVT_OPT_weighted_prediction
           : s->zero_latency                    ? NVT_OPT_zero_latency
           : s->profile == NVT_PROFILE_BASELINE ? NVT_OPT_profile
           : s->gop.frames == 1                 ? NVT_OPT_gop
                                                : NVT_OPTION_COUNT;
}

static bool profile_is_deep(int profile)
{
    return profile == NVT_PROFILE_HIGH10 || profile == NVT_PROFILE_MAIN10;
}

static bool profile_is_444(int profile)
{
    return profile == NVT_PROFILE_HIGH444 || profile == NVT_PROFILE_REXT;
}

static bool profile_is_shallow(const nvt_settings *s)
{
    return s->profile != NVT_PROFILE_AUTO && s->codec != NVT_AV1 && !profile_is_deep(s->profile) &&
           !profile_is_444(s->profile);
}

static nvt_status check_profile(const nvt_settings *s, nvt_error *err)
{
    static const char *const known[] = {"use baseline, main, high, high10 or high444", "use main, main10 or rext",
                                        "use main"};
    if (s->profile == NVT_PROFILE_AUTO)
        return NVT_OK;
    nvt_codec owner = s->profile >= NVT_PROFILE_MAIN10 ? NVT_HEVC : NVT_H264;
    if (s->profile != NVT_PROFILE_MAIN && s->codec != (int)owner)
        return clash(s, NVT_OPT_profile, NVT_OPT_codec, known[s->codec], err);
    if (s->bit_depth == NVT_DEPTH_10 && profile_is_shallow(s))
        return clash(s, NVT_OPT_profile, NVT_OPT_bit_depth, "leave the profile out", err);
    if (s->chroma == NVT_CHROMA_444 && !profile_is_444(s->profile))
        return clash(s, NVT_OPT_profile, NVT_OPT_chroma, "leave the profile out", err);
    if (s->tune == NVT_TUNE_LOSSLESS && s->codec == NVT_H264 && s->profile != NVT_PROFILE_HIGH444)
        return clash(s, NVT_OPT_profile, NVT_OPT_tune, "lossless H.264 is high444", err);
    if (s->profile == NVT_PROFILE_BASELINE && (s->cabac == 1 || s->weighted_prediction))
        return clash(s, NVT_OPT_profile, s->cabac == 1 ? NVT_OPT_cabac : NVT_OPT_weighted_prediction,
                     "use main or high", err);
    return NVT_OK;
}

nvt_status nvt_settings_check(const nvt_settings *s, nvt_error *err)
{
    nvt_option_id rival = against_bframes(s);
    if (NVT_ASKED(s, bframes) && s->bframes > 0 && rival != NVT_OPTION_COUNT)
        return clash(s, NVT_OPT_bframes, rival, "set bframes to 0", err);
    if (s->gop.frames == 0 && s->gop.seconds <= 0)
        return nvt_fail(err, NVT_ERR_INVALID, "gop cannot be 0; give 1 for key frames only, or infinite for just one");
    if (is_on(s->intra_refresh) && NVT_ASKED(s, gop) && s->gop.frames != NVT_INFINITE)
        return clash(s, NVT_OPT_gop, NVT_OPT_intra_refresh, "refresh replaces key frames, so leave gop out", err);
    if (!is_on(s->intra_refresh) && (s->single_slice || s->refresh_length != NVT_AUTO))
        return clash(s, s->single_slice ? NVT_OPT_single_slice : NVT_OPT_refresh_length, NVT_OPT_intra_refresh,
                     "set a period", err);
    if (s->bitstream == NVT_LENGTH_PREFIXED && s->codec == NVT_AV1)
        return clash(s, NVT_OPT_bitstream, NVT_OPT_codec, "its OBUs carry their own sizes, so leave it out", err);
    if (s->hang_timeout >= 0 && s->hang_timeout < 0.1)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "hang-timeout is so short that a healthy GPU would fail; give 100ms or more");
    nvt_status status = check_rate(s, err);
    if (status == NVT_OK)
        status = check_qps(s, err);
    return status == NVT_OK ? check_profile(s, err) : status;
}

static void resolve_format(nvt_settings *s)
{
    if (!s->input_format)
        s->input_format = NVT_FORMAT_NV12;
    const nvt_format_info *input = nvt_format_describe(s->input_format);
    if (s->bit_depth == NVT_DEPTH_AUTO) {
        bool deep = input->depth > 8 && s->codec != NVT_H264 && !profile_is_shallow(s);
        s->bit_depth = deep || profile_is_deep(s->profile) ? NVT_DEPTH_10 : NVT_DEPTH_8;
    }
    if (s->chroma == NVT_CHROMA_AUTO) {
        bool allowed = s->profile == NVT_PROFILE_AUTO || profile_is_444(s->profile);
        s->chroma = s->tune == NVT_TUNE_LOSSLESS && input->shift_y == 0 && allowed ? NVT_CHROMA_444 : NVT_CHROMA_420;
    }
    if (s->color_range == NVT_RANGE_UNSPECIFIED)
        s->color_range = NVT_RANGE_LIMITED;
}

static int nearest_multiple(double length, int step)
{
    return (int)fmax(step, fmin(round(length / step) * step, NVT_MAX_SIDE));
}

static nvt_size shape(const nvt_settings *s, nvt_size asked, double aspect)
{
    int step = s->chroma == NVT_CHROMA_420 ? 2 : 1;
    if (asked.width)
        return asked;
    if (!asked.shorter) {
        nvt_size in = s->input_size;
        return (nvt_size){nearest_multiple(in.width - in.width % step, step),
                          nearest_multiple(in.height - in.height % step, step), 0};
    }
    return (nvt_size){nearest_multiple(asked.shorter * fmax(aspect, 1), 2),
                      nearest_multiple(asked.shorter / fmin(aspect, 1), 2), 0};
}

/* The pixel aspect that keeps the displayed shape: square, or as before, if that is right to within the rounding. */
static nvt_ratio keep_shape(const nvt_settings *s, double aspect)
{
    double exact = aspect * s->size.height / s->size.width;
    double slack = 1.01 / s->size.width + 1.01 / s->size.height;
    double before = (double)s->pixel_aspect.num / s->pixel_aspect.den;
    double chosen = fabs(exact / before - 1) <= slack ? before : fabs(exact - 1) <= slack ? 1 : exact;
    AVRational ratio = av_d2q(fmin(fmax(chosen, 1.0 / UINT16_MAX), UINT16_MAX), UINT16_MAX);
    return (nvt_ratio){ratio.num, ratio.den};
}

static nvt_status resolve_size(nvt_settings *s, nvt_error *err)
{
    if (!s->input_size.width)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "input-size is needed; set it to the frames' width and height, such as 1920x1080");
    if (s->chroma == NVT_CHROMA_420 && (s->size.width % 2 || s->size.height % 2))
        return nvt_fail(err, NVT_ERR_INVALID, "%s: 4:2:0 video needs even sides; use %dx%d", SPELL(s, NVT_OPT_size),
                        s->size.width + s->size.width % 2, s->size.height + s->size.height % 2);
    if (!s->pixel_aspect.num)
        s->pixel_aspect = (nvt_ratio){1, 1};
    double aspect = (double)s->input_size.width * s->pixel_aspect.num / s->pixel_aspect.den / s->input_size.height;
    s->size = shape(s, s->size, aspect);
    s->max_size = s->max_size.width || s->max_size.shorter ? shape(s, s->max_size, aspect) : s->size;
    if (s->size.width > s->max_size.width || s->size.height > s->max_size.height)
        return clash(s, NVT_OPT_size, NVT_OPT_max_size, "open the encoder with a larger max-size", err);
    if (s->chroma == NVT_CHROMA_420)
        s->max_size = (nvt_size){s->max_size.width & ~1, s->max_size.height & ~1, 0};
    s->pixel_aspect = keep_shape(s, aspect);

    /* Players that ignore the label guess by size. */
    if (nvt_format_describe(s->input_format)->rgb &&
        (s->color_matrix == NVT_COLOR_UNSPECIFIED || s->color_matrix == NVT_COLOR_GBR))
        s->color_matrix = s->color_primaries == NVT_COLOR_BT2020 ? NVT_COLOR_BT2020
                          : s->max_size.height >= 720            ? NVT_COLOR_BT709
                                                                 : NVT_COLOR_BT601;
    return NVT_OK;
}

static void resolve_rate(nvt_settings *s)
{
    /* Whoever names vbr and a quality together means both. */
    bool both = s->rate_control == NVT_RC_VBR && s->origin[NVT_OPT_quality] >= s->origin[NVT_OPT_rate_control];
    s->rate_control = rate_mode(s);
    if (s->rate_control == NVT_RC_QP) {
        int scale = s->codec == NVT_AV1 ? 5 : 1;
        int p = s->qp.p != NVT_AUTO   ? s->qp.p
                : s->qp.i != NVT_AUTO ? s->qp.i
                : s->qp.b != NVT_AUTO ? s->qp.b
                                      : DEFAULT_QUALITY * scale;
        s->qp = s->tune == NVT_TUNE_LOSSLESS
                    ? (nvt_qps){0, 0, 0}
                    : (nvt_qps){s->qp.i != NVT_AUTO ? s->qp.i : p, p, s->qp.b != NVT_AUTO ? s->qp.b : p};
        s->max_bitrate = 0;
    } else {
        s->qp = (nvt_qps){NVT_AUTO, NVT_AUTO, NVT_AUTO};
    }
    if (s->rate_control == NVT_RC_QP || s->rate_control == NVT_RC_QUALITY)
        s->bitrate = 0;
    if (s->rate_control == NVT_RC_CBR && s->bitrate == 0) /* a back end's own choice could pass the peak */
        s->bitrate = s->max_bitrate;
    if (s->max_bitrate < s->bitrate || s->rate_control == NVT_RC_CBR)
        s->max_bitrate = 0;
    if (s->rate_control == NVT_RC_QUALITY && s->quality < 0)
        s->quality = DEFAULT_QUALITY;
    else if (s->rate_control != NVT_RC_QUALITY && !(both && s->rate_control == NVT_RC_VBR))
        s->quality = NVT_AUTO;
}

static nvt_span in_frames(nvt_span span, nvt_ratio rate)
{
    if (span.seconds <= 0)
        return span;
    return (nvt_span){(int)fmax(1, fmin(round(span.seconds * rate.num / rate.den), NVT_INFINITE)), 0};
}

static nvt_status resolve_structure(nvt_settings *s, nvt_error *err)
{
    if (!s->frame_rate.num)
        s->frame_rate = (nvt_ratio){DEFAULT_RATE, 1};
    if (!s->time_base.num)
        s->time_base = (nvt_ratio){s->frame_rate.den, s->frame_rate.num};
    s->gop = in_frames(s->gop, s->frame_rate);
    s->intra_refresh = in_frames(s->intra_refresh, s->frame_rate);
    if (s->intra_refresh.frames > 0) {
        s->gop.frames = NVT_INFINITE;
        if (s->refresh_length == NVT_AUTO)
            s->refresh_length = s->intra_refresh.frames == NVT_INFINITE ? DEFAULT_WAVE : s->intra_refresh.frames - 1;
        if (s->refresh_length < 1 || s->refresh_length >= s->intra_refresh.frames)
            return clash(s, NVT_OPT_refresh_length, NVT_OPT_intra_refresh, "a wave must be shorter than the period",
                         err);
    }
    if (against_bframes(s) != NVT_OPTION_COUNT)
        s->bframes = 0;
    if (low_latency(s) && s->bframes == NVT_AUTO)
        s->bframes = 0;
    if (low_latency(s) && !NVT_ASKED(s, lookahead))
        s->lookahead = 0;
    return NVT_OK;
}

nvt_status nvt_settings_resolve(nvt_settings *settings, nvt_error *err)
{
    nvt_status status = nvt_settings_check(settings, err);
    if (status != NVT_OK)
        return status;
    _Static_assert(NVT_RAW_RGB24 == NVT_FORMAT_GBR_16 + 1,
                   "a new nvt_format needs a place among input-format's values");
    if (settings->input_format >= NVT_RAW_RGB24)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "%s is no frame's format; make frames with nvt_frame_import(), and give theirs: gbr or yuv422",
                        SPELL(settings, NVT_OPT_input_format));
    resolve_format(settings);
    resolve_rate(settings);
    status = resolve_size(settings, err);
    return status == NVT_OK ? resolve_structure(settings, err) : status;
}

int64_t nvt_settings_average_bitrate(const nvt_settings *unresolved)
{
    nvt_settings s = *unresolved;
    return nvt_settings_resolve(&s, NULL) == NVT_OK && s.rate_control == NVT_RC_VBR && s.quality < 0 ? s.bitrate : 0;
}

nvt_format nvt_settings_surface(const nvt_settings *settings)
{
    bool deep = settings->bit_depth == NVT_DEPTH_10;
    if (settings->chroma == NVT_CHROMA_444)
        return deep ? NVT_FORMAT_YUV444_16 : NVT_FORMAT_YUV444;
    return deep ? NVT_FORMAT_P010 : NVT_FORMAT_NV12;
}

nvt_color nvt_settings_color(const nvt_settings *settings)
{
    return (nvt_color){settings->color_matrix, settings->color_primaries, settings->color_transfer,
                       settings->color_range};
}

bool nvt_settings_reshaped(const nvt_settings *before, const nvt_settings *after)
{
    nvt_ratio one = before->pixel_aspect, other = after->pixel_aspect;
    return before->size.width != after->size.width || before->size.height != after->size.height ||
           (int64_t)one.num * other.den != (int64_t)other.num * one.den;
}
