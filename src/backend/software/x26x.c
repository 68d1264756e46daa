/* x264 and x265, whose settings are much alike. */
#include "backend/software/codec.h"

#include "core/resolve.h"

#include <libavutil/opt.h>

enum { MAX_BFRAMES = 16, MAX_FRAME_THREADS = 6 };

/* By effort. The lookahead and B-frames are set outright, so that the delay is known. */
static const struct {
    const char *preset;
    int lookahead, bframes;
} efforts[] = {{"ultrafast", 0, 0}, {"superfast", 0, 3}, {"veryfast", 10, 3}, {"faster", 20, 3},
               {"medium", 32, 3},   {"slow", 32, 3},     {"slower", 32, 4}};

static nvt_status fit_both(nvt_settings *settings, bool quiet, nvt_error *err)
{
    bool fixed = settings->rate_control == NVT_RC_QP, lossless = settings->tune == NVT_TUNE_LOSSLESS;
    NVT_LACKS(settings->bframes > MAX_BFRAMES, bframes, MAX_BFRAMES, "software encoders allow %d at most", MAX_BFRAMES);
    NVT_LACKS(settings->bframes > 0 && lossless && settings->codec == NVT_H264, bframes, 0,
              "lossless x264 has no B-frames");
    NVT_LACKS(settings->qp_map && fixed, qp_map, 0, "software encoders take none under a constant QP; use quality");
    NVT_LACKS(settings->spatial_aq == 1 && fixed, spatial_aq, 0, "software encoders have none under a constant QP");
    NVT_LACKS(settings->temporal_aq == 1 && (fixed || settings->lookahead == 0), temporal_aq, 0,
              "in software it needs a lookahead, and no constant QP");
    NVT_LACKS(settings->intra_refresh.frames == NVT_INFINITE, intra_refresh, ((nvt_span){0}),
              "software encoders cannot refresh on request; give a period");
    NVT_LACKS(settings->intra_refresh.frames > 0 && settings->refresh_length != settings->intra_refresh.frames - 1,
              refresh_length, settings->intra_refresh.frames - 1, "in software a wave takes the whole period");
    bool at_once = nvt_software_codec_low_latency(settings);
    if (settings->bframes == NVT_AUTO)
        settings->bframes = at_once || lossless ? 0 : efforts[settings->effort - 1].bframes;
    if (settings->lookahead == NVT_AUTO)
        settings->lookahead =
            at_once ? 0 : FFMAX(efforts[settings->effort - 1].lookahead, settings->temporal_aq == 1 ? 10 : 0);
    return NVT_OK;
}

static void set_unless_auto(AVDictionary **params, const char *key, int value)
{
    if (value != NVT_AUTO)
        av_dict_set_int(params, key, value, 0);
}

/* The libraries parse these numbers by the locale, which is why the fractions are given to libavcodec where it has a
 * place for them. */
static void configure_both(const nvt_settings *settings, AVCodecContext *codec, AVDictionary **options,
                           AVDictionary **params)
{
    av_dict_set(options, "preset", efforts[settings->effort - 1].preset, 0);
    av_dict_set(options, "forced-idr", "1", 0);
    if (nvt_software_codec_low_latency(settings))
        av_dict_set(options, "tune", "zerolatency", 0);
    if (settings->rate_control == NVT_RC_QP) {
        av_dict_set_int(options, "qp", settings->qp.p, 0);
        codec->i_quant_factor = (float)exp2((settings->qp.i - settings->qp.p) / 6.0);
        codec->b_quant_factor = (float)exp2((settings->qp.b - settings->qp.p) / 6.0);
    }
    av_dict_set_int(params, "bframes", settings->bframes, 0);
    av_dict_set_int(params, "aud", settings->aud, 0);
    av_dict_set_int(params, "intra-refresh", settings->intra_refresh.frames > 0, 0);
    av_dict_set(params, "open-gop", "0", 0);
    if (!settings->scenecut)
        av_dict_set(params, "scenecut", "0", 0);
    if (settings->weighted_prediction)
        av_dict_set(params, "weightp", "1", 0);
    if (settings->qp_map || settings->spatial_aq == 0)
        av_dict_set_int(params, "aq-mode", settings->qp_map, 0);
    else if (settings->spatial_aq == 1 && settings->effort <= 2)
        av_dict_set(params, "aq-mode", "1", 0);
    if (settings->aq_strength != NVT_AUTO)
        nvt_software_codec_set_real(params, "aq-strength", settings->aq_strength / 8.0);
    set_unless_auto(params, "b-adapt", settings->b_adapt);
    set_unless_auto(params, "ref", settings->refs);
    set_unless_auto(params, "slices", settings->slices);
    set_unless_auto(params, "qpmin", settings->min_qp.p);
    set_unless_auto(params, "qpmax", settings->max_qp.p);
}

static nvt_status fit_x264(nvt_settings *settings, bool quiet, nvt_error *err)
{
    NVT_LACKS(settings->cr_qp_offset != settings->cb_qp_offset && NVT_ASKED(settings, cr_qp_offset), cr_qp_offset, 0,
              "x264 has one offset for both planes; make cb-qp-offset the same");
    NVT_LACKS(settings->cr_qp_offset != settings->cb_qp_offset, cb_qp_offset, settings->cr_qp_offset,
              "x264 has one offset for both planes; make cr-qp-offset the same");
    NVT_LACKS(settings->tier == NVT_TIER_HIGH, tier, NVT_TIER_MAIN, "H.264 has no tiers");
    return fit_both(settings, quiet, err);
}

/* At the same number x264 spends fewer bits than NVENC does; and 0 would mean lossless. */
static double x264_crf(const nvt_settings *settings)
{
    return fmax(settings->quality - 2, 1);
}

static void configure_x264(const nvt_settings *settings, AVCodecContext *codec, AVDictionary **options,
                           AVDictionary **params)
{
    static const char *const profiles[NVT_PROFILE_REXT + 1] = {NULL, "baseline", "main", "high", "high10", "high444"};
    configure_both(settings, codec, options, params);
    bool at_once = nvt_software_codec_low_latency(settings);
    /* Threads on slices keep the delay at none, but make as many slices. */
    codec->thread_type = at_once ? FF_THREAD_SLICE : FF_THREAD_FRAME;
    if (at_once && (settings->single_slice || settings->slices != NVT_AUTO))
        codec->thread_count = FFMAX(settings->slices, 1);
    if (settings->level > 0)
        codec->level = (int)lrint(settings->level * 10);
    if (settings->rate_control == NVT_RC_QUALITY)
        av_opt_set_double(codec->priv_data, "crf", x264_crf(settings), 0);
    av_dict_set(options, "profile", profiles[settings->profile], 0);
    /* x264 labels a stream by the tools it uses. */
    if (settings->profile > NVT_PROFILE_BASELINE)
        av_dict_set(params, "cabac", "1", 0);
    if (settings->profile > NVT_PROFILE_MAIN)
        av_dict_set(params, "8x8dct", "1", 0);
    av_dict_set(params, "stitchable", "1", 0); /* the same parameter sets at every rate */
    av_dict_set(params, "force-cfr", "1", 0);
    av_dict_set_int(params, "rc-lookahead", settings->lookahead, 0);
    av_dict_set_int(params, "filler", settings->filler && settings->rate_control == NVT_RC_CBR, 0);
    av_dict_set_int(params, "chroma-qp-offset", settings->cb_qp_offset, 0);
    if (settings->b_ref != NVT_BREF_AUTO)
        av_dict_set(params, "b-pyramid", settings->b_ref == NVT_BREF_OFF ? "none" : "normal", 0);
    set_unless_auto(params, "cabac", settings->cabac);
    set_unless_auto(params, "mbtree", settings->temporal_aq);
}

static int delay_x264(const nvt_settings *settings)
{
    if (nvt_software_codec_low_latency(settings))
        return 0;
    int decision = settings->effort == 7 ? FFMAX(settings->bframes, 3) * 4 : settings->bframes;
    return FFMAX(decision, settings->lookahead) + settings->threads + settings->bframes + 1;
}

/* libavcodec hands changed fields to x264, which follows a new bitrate only if that is also the peak, and cannot start
 * or stop minding a peak. It keeps the bitrate in whole kbit. */
static bool change_rate_x264(const nvt_settings *settings, AVCodecContext *codec)
{
    int64_t average = codec->bit_rate, peak = codec->rc_max_rate;
    int buffer = codec->rc_buffer_size;
    nvt_software_codec_set_rates(settings, codec);
    bool possible = settings->rate_control == NVT_RC_QUALITY
                        ? (peak > 0) == (codec->rc_max_rate > 0)
                        : average > 0 && average / 1000 == peak / 1000 && codec->bit_rate == codec->rc_max_rate;
    if (!possible) {
        codec->bit_rate = average;
        codec->rc_max_rate = peak;
        codec->rc_buffer_size = buffer;
    } else if (settings->rate_control == NVT_RC_QUALITY) {
        av_opt_set_double(codec->priv_data, "crf", x264_crf(settings), 0);
    }
    return possible;
}

const nvt_software_codec nvt_x264 = {"libx264", "x264-params",  2,          16384,
                                     fit_x264,  configure_x264, delay_x264, change_rate_x264};

static nvt_status fit_x265(nvt_settings *settings, bool quiet, nvt_error *err)
{
    NVT_LACKS(settings->cabac == 0, cabac, 1, "HEVC always uses it");
    NVT_LACKS(settings->filler && settings->rate_control == NVT_RC_CBR, filler, 0,
              "x265 cannot pad; leave it out, or use NVENC");
    nvt_status status = fit_both(settings, quiet, err);
    if (settings->bframes > 0 && settings->lookahead <= settings->bframes)
        settings->lookahead = settings->bframes + 1; /* which is where x265 places them */
    return status;
}

static int frame_threads(const nvt_settings *settings)
{
    return nvt_software_codec_low_latency(settings) ? 1 : av_clip(settings->threads / 4 + 1, 1, MAX_FRAME_THREADS);
}

static void configure_x265(const nvt_settings *settings, AVCodecContext *codec, AVDictionary **options,
                           AVDictionary **params)
{
    configure_both(settings, codec, options, params);
    codec->thread_count = frame_threads(settings);
    if (settings->rate_control == NVT_RC_QUALITY)
        av_opt_set_double(codec->priv_data, "crf", settings->quality, 0);
    av_dict_set(params, "log-level", "none", 0);
    av_dict_set(params, "info", "0", 0); /* its settings, as text, among the parameter sets */
    av_dict_set_int(params, "pools", settings->threads, 0);
    av_dict_set_int(params, "rc-lookahead", settings->lookahead, 0);
    av_dict_set_int(params, "lossless", settings->tune == NVT_TUNE_LOSSLESS, 0);
    av_dict_set_int(params, "cbqpoffs", settings->cb_qp_offset, 0);
    av_dict_set_int(params, "crqpoffs", settings->cr_qp_offset, 0);
    av_dict_set_int(params, "high-tier", settings->tier == NVT_TIER_HIGH, 0);
    if (settings->level > 0)
        av_dict_set_int(params, "level-idc", lrint(settings->level * 10), 0);
    if (settings->b_ref != NVT_BREF_AUTO)
        av_dict_set_int(params, "b-pyramid", settings->b_ref != NVT_BREF_OFF, 0);
    set_unless_auto(params, "cutree", settings->temporal_aq);
}

static int delay_x265(const nvt_settings *settings)
{
    return nvt_software_codec_low_latency(settings)
               ? 0
               : settings->lookahead + settings->bframes + frame_threads(settings) + 3;
}

const nvt_software_codec nvt_x265 = {"libx265", "x265-params", 16, 16384, fit_x265, configure_x265, delay_x265, NULL};
