#include "backend/nvenc/fit.h"

#include "backend/nvenc/limits.h"
#include "core/error.h"
#include "core/resolve.h"

#include <stdarg.h>
#include <stdio.h>

typedef struct fitting {
    nvt_settings *settings;
    const int32_t *caps;
    char encoder[192]; /* "the hevc encoder of NVIDIA L4" */
    bool quiet;
    nvt_error *err;
    nvt_status status; /* the first refusal */
} fitting;

/* The caller lowers the field afterwards, which no longer matters if this was a refusal. */
__attribute__((format(printf, 3, 4))) static void lacks(fitting *fit, nvt_option_id id, const char *format, ...)
{
    if (fit->status != NVT_OK)
        return;
    char reason[256];
    va_list args;
    va_start(args, format);
    vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    fit->status = nvt_settings_lacks(fit->settings, id, fit->quiet, fit->err, "%s %s", fit->encoder, reason);
}

static void need(fitting *fit, nvt_option_id id, int *on, nvt_cap cap)
{
    if (*on == 1 && !fit->caps[cap]) {
        lacks(fit, id, "does not have it; turn it off, or use another codec or GPU");
        *on = 0;
    }
}

static void at_most(fitting *fit, nvt_option_id id, int *value, int most)
{
    if (*value > most) {
        lacks(fit, id, "allows at most %d; lower it, or use another codec or GPU", most);
        *value = most;
    }
}

/* Stepping down would break the promise that nothing is lost, so whoever chose lossless, this is a refusal. */
static void fit_lossless(fitting *fit)
{
    const nvt_settings *s = fit->settings;
    const char *missing = !fit->caps[NVT_CAP_LOSSLESS]                                 ? "lossless mode"
                          : s->bit_depth == NVT_DEPTH_10 && !fit->caps[NVT_CAP_10_BIT] ? "10-bit mode"
                          : s->chroma == NVT_CHROMA_444 && !fit->caps[NVT_CAP_444]     ? "4:4:4 mode"
                                                                                       : NULL;
    if (s->tune == NVT_TUNE_LOSSLESS && missing)
        fit->status = nvt_fail(fit->err, NVT_ERR_UNSUPPORTED,
                               "tune=lossless: %s has no %s; use another codec or GPU, or backend=software",
                               fit->encoder, missing);
}

static void fit_format(fitting *fit)
{
    nvt_settings *s = fit->settings;
    bool ten_bits = fit->caps[NVT_CAP_10_BIT], full_chroma = fit->caps[NVT_CAP_444];
    if (s->bit_depth == NVT_DEPTH_10 && !ten_bits) {
        lacks(fit, NVT_OPT_bit_depth, "has only 8 bits; use bit-depth=8, or another codec or GPU");
        s->bit_depth = NVT_DEPTH_8;
    }
    if (s->chroma == NVT_CHROMA_444 && !full_chroma) {
        lacks(fit, NVT_OPT_chroma, "has only 4:2:0; use chroma=420, or another codec or GPU");
        s->chroma = NVT_CHROMA_420;
    }
    bool deep = s->profile == NVT_PROFILE_HIGH10 || s->profile == NVT_PROFILE_MAIN10;
    bool full = s->profile == NVT_PROFILE_HIGH444 || s->profile == NVT_PROFILE_REXT;
    if ((deep && !ten_bits) || (full && !full_chroma)) {
        lacks(fit, NVT_OPT_profile, "does not have that profile; use profile=auto");
        s->profile = NVT_PROFILE_AUTO;
    }
}

static bool level_exists(nvt_codec codec, int tenths)
{
    /* The highest minor number of levels 1 to 7. */
    static const int minors[NVT_CODEC_COUNT][7] = {
        [NVT_H264] = {3, 2, 2, 2, 2, 2, -1}, [NVT_HEVC] = {0, 1, 1, 1, 2, 2, -1}, [NVT_AV1] = {-1, 3, 3, 3, 3, 3, 3}};
    return tenths >= 10 && tenths < 80 && tenths % 10 <= minors[codec][tenths / 10 - 1];
}

static void fit_level(fitting *fit)
{
    nvt_settings *s = fit->settings;
    int level = nvenc_level_tenths(s), most = fit->caps[NVT_CAP_MAX_LEVEL];
    if (level && (!level_exists(s->codec, level) || (most && level > most))) {
        lacks(fit, NVT_OPT_level, "does not have that level (its highest is %d.%d); use level=auto", most / 10,
              most % 10);
        s->level = NVT_AUTO;
        level = 0;
    }
    if (s->tier == NVT_TIER_HIGH && (s->codec == NVT_H264 || (level && level < 40))) {
        lacks(fit, NVT_OPT_tier, "has no such tier, which HEVC and AV1 have from level 4; use tier=main");
        s->tier = NVT_TIER_MAIN;
    }
}

static void fit_rate_control(fitting *fit)
{
    nvt_settings *s = fit->settings;
    if (s->buffer_size > 0 && !fit->caps[NVT_CAP_BUFFER_SIZE]) {
        lacks(fit, NVT_OPT_buffer_size, "chooses the buffer's size itself; leave it at 0");
        s->buffer_size = 0;
    }
    if (s->codec == NVT_AV1 && s->cr_qp_offset != 0 && s->cr_qp_offset != s->cb_qp_offset) {
        lacks(fit, NVT_OPT_cr_qp_offset, "applies cb-qp-offset to both planes; set that one");
        s->cr_qp_offset = s->cb_qp_offset;
    }
    need(fit, NVT_OPT_temporal_aq, &s->temporal_aq, NVT_CAP_TEMPORAL_AQ);
}

static void fit_tools(fitting *fit)
{
    nvt_settings *s = fit->settings;
    if (s->tune == NVT_TUNE_UHQ && !fit->caps[NVT_CAP_ULTRA_HIGH_QUALITY]) {
        lacks(fit, NVT_OPT_tune,
              "does not have it: it needs Turing or later, and API 12.2 for HEVC or 13.0 for AV1; "
              "use tune=high-quality");
        s->tune = NVT_TUNE_HQ;
    }
    need(fit, NVT_OPT_weighted_prediction, &s->weighted_prediction, NVT_CAP_WEIGHTED_PREDICTION);
    if (s->codec == NVT_H264 && s->cabac == 1 && (!fit->caps[NVT_CAP_CABAC] || s->chroma == NVT_CHROMA_444)) {
        lacks(fit, NVT_OPT_cabac, "has no CABAC for this chroma format; use cabac=auto");
        s->cabac = 0;
    }
    int rows = nvenc_blocks(s->size.height, nvenc_block_size(s->codec));
    at_most(fit, NVT_OPT_slices, &s->slices, s->codec == NVT_AV1 ? 1 : rows);
}

static void fit_split(fitting *fit)
{
    nvt_settings *s = fit->settings;
    if (s->split_frame < NVT_SPLIT_ON)
        return;
    int most = fit->caps[NVT_CAP_SPLIT_FRAME];
    int strips = s->split_frame == NVT_SPLIT_ON ? 2 : s->split_frame - NVT_SPLIT_2 + 2;
    if (most < 2) {
        lacks(fit, NVT_OPT_split_frame,
              "cannot split frames: that takes HEVC or AV1, an Ada or later card with several "
              "engines, driver 555 and API 12.1; use split-frame=auto");
        s->split_frame = NVT_SPLIT_AUTO;
    } else if (s->weighted_prediction == 1) {
        lacks(fit, NVT_OPT_split_frame, "cannot split frames under weighted-prediction; drop one of the two");
        s->split_frame = NVT_SPLIT_AUTO;
    } else if (strips > most) {
        lacks(fit, NVT_OPT_split_frame, "cuts at most %d strips; use split-frame=on", most);
        s->split_frame = NVT_SPLIT_ON;
    }
}

static void fit_recovery(fitting *fit)
{
    nvt_settings *s = fit->settings;
    if (s->intra_refresh.frames > 0 && !fit->caps[NVT_CAP_INTRA_REFRESH]) {
        lacks(fit, NVT_OPT_intra_refresh, "does not have it; use gop instead");
        s->gop = s->intra_refresh;
        s->intra_refresh = (nvt_span){0};
    }
    need(fit, NVT_OPT_single_slice, &s->single_slice, NVT_CAP_SINGLE_SLICE);
    at_most(fit, NVT_OPT_ltr_frames, &s->ltr_frames, fit->caps[NVT_CAP_LTR_FRAMES]);
    at_most(fit, NVT_OPT_temporal_layers, &s->temporal_layers, fit->caps[NVT_CAP_TEMPORAL_LAYERS]);
}

static void fit_references(fitting *fit)
{
    static const int most[] = {[NVT_H264] = 16, [NVT_HEVC] = 15, [NVT_AV1] = 8};
    nvt_settings *s = fit->settings;
    at_most(fit, NVT_OPT_refs, &s->refs, most[s->codec]);

    int modes = fit->caps[NVT_CAP_B_REF];
    if (s->b_ref == NVT_BREF_EACH && !(modes & NVENC_B_REF_EACH)) {
        lacks(fit, NVT_OPT_b_ref, "does not have that mode; use b-ref=auto");
        s->b_ref = modes ? NVT_BREF_MIDDLE : NVT_BREF_OFF;
    } else if (s->b_ref == NVT_BREF_MIDDLE && !modes) {
        lacks(fit, NVT_OPT_b_ref, "cannot refer to B-frames; use b-ref=auto");
        s->b_ref = NVT_BREF_OFF;
    }
    if (s->refs == NVT_AUTO)
        return;
    if (s->b_ref > NVT_BREF_OFF && s->refs < NVENC_B_REF_REFS) {
        lacks(fit, NVT_OPT_b_ref, "needs refs=%d or more for it", NVENC_B_REF_REFS);
        s->b_ref = NVT_BREF_OFF;
    }
    int for_layers = (s->temporal_layers - 2) * 2, least = s->ltr_frames < for_layers ? for_layers : s->ltr_frames + 1;
    if (s->refs < least) {
        lacks(fit, NVT_OPT_refs, "needs at least %d for these ltr-frames and temporal-layers; raise it", least);
        s->refs = least;
    }
}

static void fit_bframes(fitting *fit)
{
    nvt_settings *s = fit->settings;
    /* A general preset's few B-frames would switch off the filter for which that tuning is chosen. */
    if (s->tune == NVT_TUNE_UHQ && NVT_ASKED(s, tune) && !NVT_ASKED(s, bframes) && s->bframes > 0 &&
        s->bframes < NVENC_FILTER_BFRAMES)
        s->bframes = NVT_AUTO;
    at_most(fit, NVT_OPT_bframes, &s->bframes, fit->caps[NVT_CAP_BFRAMES]);
    if (NVT_ASKED(s, bframes) && s->bframes > 0 && s->gop.frames == NVT_INFINITE && !NVT_ASKED(s, gop) &&
        s->intra_refresh.frames == 0) {
        lacks(fit, NVT_OPT_gop, "needs a finite GOP for B-frames");
        s->gop = (nvt_span){.frames = NVT_AUTO};
    }
    int room = nvenc_room_for_bframes(s);
    if (s->bframes > room) {
        lacks(fit, NVT_OPT_bframes, "allows at most %d with this %s; change one of the two", room,
              s->refs == 1 ? "refs" : "gop");
        s->bframes = room;
    }
}

static void fit_lookahead(fitting *fit)
{
    nvt_settings *s = fit->settings;
    at_most(fit, NVT_OPT_lookahead, &s->lookahead, fit->caps[NVT_CAP_LOOKAHEAD] ? NVENC_MAX_DELAY : 0);
    if (s->bframes + s->lookahead <= NVENC_MAX_DELAY)
        return;
    bool yield_bframes = NVT_ASKED(s, lookahead) && !NVT_ASKED(s, bframes);
    lacks(fit, yield_bframes ? NVT_OPT_bframes : NVT_OPT_lookahead,
          "allows at most %d of lookahead and bframes together; lower one of them", NVENC_MAX_DELAY);
    if (yield_bframes)
        s->bframes = NVENC_MAX_DELAY - s->lookahead;
    else
        s->lookahead = NVENC_MAX_DELAY - s->bframes;
}

static nvt_status refuse_codec(int api, const nvt_card *card, nvt_codec codec, nvt_error *err)
{
    if (codec == NVT_AV1 && api < 1200)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                        "codec=av1: NVENC API %d.%d, which is in use, has no AV1; it takes a build with ffnvcodec "
                        "headers 12.0 or later, a driver as new as those, and an Ada or later card",
                        api / 100, api % 100);
    return nvt_fail(err, NVT_ERR_UNSUPPORTED, "codec=%s: %s cannot encode it; use another codec or GPU",
                    nvt_codec_name(codec), card->gpu->name);
}

static nvt_status fit_motion(fitting *fit)
{
    if (!fit->caps[NVT_CAP_MOTION])
        return nvt_fail(fit->err, NVT_ERR_UNSUPPORTED, "codec=%s: %s cannot estimate motion; try codec=h264",
                        nvt_codec_name(fit->settings->codec), fit->encoder);
    /* The search reads 8-bit luma, whatever the frames hold. */
    fit->settings->bit_depth = NVT_DEPTH_8;
    fit->settings->chroma = NVT_CHROMA_420;
    return NVT_OK;
}

nvt_status nvenc_fit(int api, const nvt_card *card, nvt_settings *settings, bool quiet, nvt_error *err)
{
    fitting fit = {.settings = settings, .caps = card->caps->of[settings->codec], .quiet = quiet, .err = err};
    if (!fit.caps[NVT_CAP_SUPPORTED])
        return refuse_codec(api, card, settings->codec, err);
    nvt_status status = nvenc_fit_size(card, settings, quiet, err);
    if (status != NVT_OK)
        return status;
    snprintf(fit.encoder, sizeof fit.encoder, "the %s encoder of %s (NVENC API %d.%d)", nvt_codec_name(settings->codec),
             card->gpu->name, api / 100, api % 100);
    if (settings->motion_only)
        return fit_motion(&fit);
    fit_lossless(&fit);
    fit_format(&fit);
    fit_level(&fit);
    fit_rate_control(&fit);
    fit_tools(&fit);
    fit_split(&fit);
    fit_recovery(&fit);
    fit_references(&fit);
    fit_bframes(&fit);
    fit_lookahead(&fit);
    return fit.status;
}
