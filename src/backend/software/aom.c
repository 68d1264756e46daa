/* libaom. SVT-AV1 is faster, but only the environment can silence it, and FFmpeg 5 cannot force its key frames. */
#include "backend/software/codec.h"

#include "core/resolve.h"

enum { MAX_QUANTIZER = 63, MAX_INDEX = 255, DEFAULT_LAG = 19, FIRST_SLOW_EFFORT = 5 };
#define LACKING "libaom does not have it; leave it out"

static bool real_time(const nvt_settings *settings)
{
    return settings->effort < FIRST_SLOW_EFFORT && settings->lookahead <= 0 && settings->tune != NVT_TUNE_LOSSLESS;
}

static nvt_status fit(nvt_settings *settings, bool quiet, nvt_error *err)
{
    nvt_qps qp = settings->qp;
    NVT_LACKS(settings->bframes > 0, bframes, 0, "libaom chooses its own structure; set lookahead to let it reorder");
    NVT_LACKS(qp.i != qp.p || qp.b != qp.p, qp, ((nvt_qps){qp.p, qp.p, qp.p}), "libaom takes one for all frame types");
    NVT_LACKS(settings->intra_refresh.frames > 0, intra_refresh, ((nvt_span){0}), LACKING);
    NVT_LACKS(settings->b_ref == NVT_BREF_MIDDLE, b_ref, NVT_BREF_AUTO, LACKING);
    NVT_LACKS(settings->b_adapt == 1, b_adapt, NVT_AUTO, LACKING);
    NVT_LACKS(settings->temporal_aq == 1, temporal_aq, NVT_AUTO, LACKING);
    NVT_LACKS(settings->aq_strength != NVT_AUTO, aq_strength, NVT_AUTO, LACKING);
    NVT_LACKS(settings->cb_qp_offset, cb_qp_offset, 0, LACKING);
    NVT_LACKS(settings->cr_qp_offset, cr_qp_offset, 0, LACKING);
    NVT_LACKS(settings->qp_map, qp_map, 0, LACKING);
    NVT_LACKS(settings->filler, filler, 0, LACKING);
    NVT_LACKS(settings->weighted_prediction, weighted_prediction, 0, LACKING);
    NVT_LACKS(settings->slices > 1, slices, NVT_AUTO, LACKING);
    NVT_LACKS(settings->refs != NVT_AUTO, refs, NVT_AUTO, LACKING);
    NVT_LACKS(settings->level > 0, level, NVT_AUTO, LACKING);
    NVT_LACKS(settings->tier == NVT_TIER_HIGH, tier, NVT_TIER_MAIN, LACKING);
    NVT_LACKS(settings->cabac == 0, cabac, NVT_AUTO, LACKING);
    settings->bframes = 0;
    if (settings->lookahead == NVT_AUTO)
        settings->lookahead = real_time(settings) || nvt_software_codec_low_latency(settings) ? 0 : DEFAULT_LAG;
    return NVT_OK;
}

static int quantizer(int index)
{
    return (index * MAX_QUANTIZER + MAX_INDEX / 2) / MAX_INDEX;
}

static void configure_rate(const nvt_settings *settings, AVCodecContext *codec, AVDictionary **options,
                           AVDictionary **params)
{
    if (settings->min_qp.p != NVT_AUTO)
        codec->qmin = quantizer(settings->min_qp.p);
    if (settings->max_qp.p != NVT_AUTO)
        codec->qmax = quantizer(settings->max_qp.p);
    if (settings->rate_control == NVT_RC_QP) {
        codec->qmin = codec->qmax = quantizer(settings->qp.p);
        av_dict_set_int(options, "crf", codec->qmin, 0);
    } else if (settings->rate_control == NVT_RC_QUALITY) {
        int level = (int)lrint(settings->quality * MAX_QUANTIZER / 51);
        av_dict_set_int(options, "crf",
                        av_clip(level, FFMAX(codec->qmin, 1), codec->qmax > 0 ? codec->qmax : MAX_QUANTIZER), 0);
        codec->bit_rate = codec->rc_max_rate; /* beside a quality, libaom takes it for a ceiling */
    } else if (codec->rc_max_rate == codec->bit_rate) {
        codec->rc_min_rate = codec->bit_rate;
    }
    if (settings->tune == NVT_TUNE_LOSSLESS)
        av_dict_set(params, "lossless", "1", 0);
}

static void configure(const nvt_settings *settings, AVCodecContext *codec, AVDictionary **options,
                      AVDictionary **params)
{
    /* Above speed 6 libaom leaves moving colour uncoded where the brightness fits, badly so in 10 bits. */
    static const int speeds[] = {8, 8, 6, 6, 6, 5, 4};
    bool hasty = real_time(settings) && settings->bit_depth == NVT_DEPTH_8;
    av_dict_set(options, "usage", real_time(settings) ? "realtime" : "good", 0);
    av_dict_set_int(options, "cpu-used", FFMIN(speeds[settings->effort - 1], hasty ? 8 : 6), 0);
    av_dict_set_int(options, "lag-in-frames", settings->lookahead, 0);
    av_dict_set(options, "row-mt", "1", 0);
    if (settings->spatial_aq != NVT_AUTO && settings->rate_control != NVT_RC_QP)
        av_dict_set_int(options, "aq-mode", settings->spatial_aq, 0);
    if (!settings->scenecut)
        codec->keyint_min = codec->gop_size;
    configure_rate(settings, codec, options, params);
}

static int delay(const nvt_settings *settings)
{
    return settings->lookahead ? 2 * settings->lookahead + 2 : 0;
}

const nvt_software_codec nvt_aom = {"libaom-av1", "aom-params", 2, 16384, fit, configure, delay, NULL};
