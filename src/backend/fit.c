#include "backend/fit.h"

#include "core/error.h"
#include "core/options.h"
#include "core/resolve.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The encoder options that a back end need not declare. An option that is missing here and in a back end's own list is
 * refused by that back end. */
static const nvt_option_id common_options[] = {
    /* Carried out by the scheduler and the encoder, or of no effect on the stream. */
    NVT_OPT_preset, NVT_OPT_backend, NVT_OPT_gpu, NVT_OPT_when_full, NVT_OPT_wait_timeout, NVT_OPT_realtime,
    NVT_OPT_failover, NVT_OPT_hang_timeout, NVT_OPT_threads, NVT_OPT_adjustable, NVT_OPT_time_base, NVT_OPT_headers,
    NVT_OPT_bitstream, NVT_OPT_queue, NVT_OPT_drop_oldest,
    /* What every back end must honour, within its caps. */
    NVT_OPT_codec, NVT_OPT_size, NVT_OPT_max_size, NVT_OPT_fit_size, NVT_OPT_bit_depth, NVT_OPT_chroma,
    NVT_OPT_input_size, NVT_OPT_input_format, NVT_OPT_frame_rate, NVT_OPT_pixel_aspect, NVT_OPT_color_matrix,
    NVT_OPT_color_primaries, NVT_OPT_color_transfer, NVT_OPT_color_range, NVT_OPTION_COUNT};

nvt_fitting nvt_fit_begin(const nvt_backend *backend, const nvt_card *card, nvt_settings *settings, bool quiet,
                          nvt_error *err)
{
    nvt_fitting fit = {.settings = settings,
                       .caps = card->caps ? card->caps->of[settings->codec] : NULL,
                       .way_out = "another backend",
                       .quiet = quiet,
                       .err = err};
    const char *codec = nvt_codec_name(settings->codec);
    int api = backend->model.api;
    if (backend->model.resource == NVT_RESOURCE_NVENC) {
        snprintf(fit.encoder, sizeof fit.encoder, "the %s encoder of %s (NVENC API %d.%d)", codec, card->gpu->name,
                 api / 100, api % 100);
        fit.way_out = "another codec or GPU";
    } else {
        snprintf(fit.encoder, sizeof fit.encoder, "the %s back end", backend->name);
    }
    return fit;
}

void nvt_fit_lacks(nvt_fitting *fit, nvt_option_id id, const char *reason, ...)
{
    if (fit->status != NVT_OK)
        return;
    char text[256];
    va_list args;
    va_start(args, reason);
    vsnprintf(text, sizeof text, reason, args);
    va_end(args);
    fit->status = nvt_settings_lacks(fit->settings, id, fit->quiet, fit->err, "%s %s", fit->encoder, text);
}

void nvt_fit_at_most(nvt_fitting *fit, nvt_option_id id, int *value, int most)
{
    if (*value > most) {
        nvt_fit_lacks(fit, id, "allows at most %d; lower it, or use %s", most, fit->way_out);
        *value = most;
    }
}

static void need(nvt_fitting *fit, nvt_option_id id, int *on, nvt_cap cap)
{
    if (*on == 1 && !fit->caps[cap]) {
        nvt_fit_lacks(fit, id, "does not have it; turn it off, or use %s", fit->way_out);
        *on = 0;
    }
}

/* Stepping down would break the promise that nothing is lost, so whoever chose lossless, this is a refusal. */
static void fit_lossless(nvt_fitting *fit)
{
    const nvt_settings *s = fit->settings;
    const char *missing = !fit->caps[NVT_CAP_LOSSLESS]                                 ? "lossless mode"
                          : s->bit_depth == NVT_DEPTH_10 && !fit->caps[NVT_CAP_10_BIT] ? "10-bit mode"
                          : s->chroma == NVT_CHROMA_444 && !fit->caps[NVT_CAP_444]     ? "4:4:4 mode"
                                                                                       : NULL;
    if (s->tune == NVT_TUNE_LOSSLESS && missing && fit->status == NVT_OK)
        fit->status = nvt_fail(fit->err, NVT_ERR_UNSUPPORTED, "tune=lossless: %s has no %s; use backend=software",
                               fit->encoder, missing);
}

static void fit_format(nvt_fitting *fit)
{
    nvt_settings *s = fit->settings;
    bool ten_bits = fit->caps[NVT_CAP_10_BIT], full_chroma = fit->caps[NVT_CAP_444];
    if (s->bit_depth == NVT_DEPTH_10 && !ten_bits) {
        nvt_fit_lacks(fit, NVT_OPT_bit_depth, "has only 8 bits; use bit-depth=8, or %s", fit->way_out);
        s->bit_depth = NVT_DEPTH_8;
    }
    if (s->chroma == NVT_CHROMA_444 && !full_chroma) {
        nvt_fit_lacks(fit, NVT_OPT_chroma, "has only 4:2:0; use chroma=420, or %s", fit->way_out);
        s->chroma = NVT_CHROMA_420;
    }
    bool deep = s->profile == NVT_PROFILE_HIGH10 || s->profile == NVT_PROFILE_MAIN10;
    bool full = s->profile == NVT_PROFILE_HIGH444 || s->profile == NVT_PROFILE_REXT;
    if ((deep && !ten_bits) || (full && !full_chroma)) {
        nvt_fit_lacks(fit, NVT_OPT_profile, "does not have that profile; use profile=auto");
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

static void fit_level(nvt_fitting *fit)
{
    nvt_settings *s = fit->settings;
    int level = s->level > 0 ? (int)lround(s->level * 10) : 0, most = fit->caps[NVT_CAP_MAX_LEVEL];
    if (level && (!level_exists(s->codec, level) || (most && level > most))) {
        nvt_fit_lacks(fit, NVT_OPT_level, "does not have that level (its highest is %d.%d); use level=auto", most / 10,
                      most % 10);
        s->level = NVT_AUTO;
        level = 0;
    }
    if (s->tier == NVT_TIER_HIGH && (s->codec == NVT_H264 || (level && level < 40))) {
        nvt_fit_lacks(fit, NVT_OPT_tier, "has no such tier, which HEVC and AV1 have from level 4; use tier=main");
        s->tier = NVT_TIER_MAIN;
    }
}

static void fit_tools(nvt_fitting *fit)
{
    nvt_settings *s = fit->settings;
    if (s->buffer_size > 0 && !fit->caps[NVT_CAP_BUFFER_SIZE]) {
        nvt_fit_lacks(fit, NVT_OPT_buffer_size, "chooses the buffer's size itself; leave it at 0");
        s->buffer_size = 0;
    }
    need(fit, NVT_OPT_temporal_aq, &s->temporal_aq, NVT_CAP_TEMPORAL_AQ);
    need(fit, NVT_OPT_weighted_prediction, &s->weighted_prediction, NVT_CAP_WEIGHTED_PREDICTION);
    if (!fit->caps[NVT_CAP_LOOKAHEAD])
        nvt_fit_at_most(fit, NVT_OPT_lookahead, &s->lookahead, 0);
}

static void fit_recovery(nvt_fitting *fit)
{
    nvt_settings *s = fit->settings;
    if (s->intra_refresh.frames > 0 && !fit->caps[NVT_CAP_INTRA_REFRESH]) {
        nvt_fit_lacks(fit, NVT_OPT_intra_refresh, "does not have it; use gop instead");
        s->gop = s->intra_refresh;
        s->intra_refresh = (nvt_span){0};
    }
    need(fit, NVT_OPT_single_slice, &s->single_slice, NVT_CAP_SINGLE_SLICE);
    nvt_fit_at_most(fit, NVT_OPT_ltr_frames, &s->ltr_frames, fit->caps[NVT_CAP_LTR_FRAMES]);
    int layers = fit->caps[NVT_CAP_TEMPORAL_LAYERS];
    nvt_fit_at_most(fit, NVT_OPT_temporal_layers, &s->temporal_layers, layers > 1 ? layers : 1);
}

static void fit_bframes(nvt_fitting *fit)
{
    nvt_settings *s = fit->settings;
    int modes = fit->caps[NVT_CAP_B_REF];
    if (s->b_ref == NVT_BREF_EACH && !(modes & NVT_B_REF_EACH)) {
        nvt_fit_lacks(fit, NVT_OPT_b_ref, "does not have that mode; use b-ref=auto");
        s->b_ref = modes ? NVT_BREF_MIDDLE : NVT_BREF_OFF;
    } else if (s->b_ref == NVT_BREF_MIDDLE && !modes) {
        nvt_fit_lacks(fit, NVT_OPT_b_ref, "cannot refer to B-frames; use b-ref=auto");
        s->b_ref = NVT_BREF_OFF;
    }
    nvt_fit_at_most(fit, NVT_OPT_bframes, &s->bframes, fit->caps[NVT_CAP_BFRAMES]);
}

static nvt_status refuse_codec(const nvt_backend *backend, const nvt_card *card, nvt_codec codec, nvt_error *err)
{
    int api = backend->model.api;
    if (backend->model.resource != NVT_RESOURCE_NVENC)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                        "codec=%s: the %s back end cannot encode it; use codec=h264, or backend=auto",
                        nvt_codec_name(codec), backend->name);
    if (codec == NVT_AV1 && api < 1200)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                        "codec=av1: NVENC API %d.%d, which is in use, has no AV1; it takes a build with ffnvcodec "
                        "headers 12.0 or later, a driver as new as those, and an Ada or later card",
                        api / 100, api % 100);
    return nvt_fail(err, NVT_ERR_UNSUPPORTED, "codec=%s: %s cannot encode it; use another codec or GPU",
                    nvt_codec_name(codec), card->gpu->name);
}

static void fit_motion(nvt_fitting *fit)
{
    if (!fit->caps[NVT_CAP_MOTION] && fit->status == NVT_OK)
        fit->status = nvt_fail(fit->err, NVT_ERR_UNSUPPORTED, "codec=%s: %s cannot estimate motion; try codec=h264",
                               nvt_codec_name(fit->settings->codec), fit->encoder);
    /* The search reads 8-bit luma, whatever the frames hold. */
    fit->settings->bit_depth = NVT_DEPTH_8;
    fit->settings->chroma = NVT_CHROMA_420;
}

static void fit_caps(nvt_fitting *fit)
{
    nvt_size least = {.width = fit->caps[NVT_CAP_MIN_WIDTH], .height = fit->caps[NVT_CAP_MIN_HEIGHT]};
    nvt_size most = {.width = fit->caps[NVT_CAP_MAX_WIDTH], .height = fit->caps[NVT_CAP_MAX_HEIGHT]};
    nvt_fit_size(fit, least, most);
    nvt_fit_max_size(fit, least, most);
    if (fit->settings->motion_only) {
        fit_motion(fit);
        return;
    }
    fit_lossless(fit);
    fit_format(fit);
    fit_level(fit);
    fit_tools(fit);
    fit_recovery(fit);
    fit_bframes(fit);
}

static bool is_listed(const nvt_option_id *list, nvt_option_id id)
{
    while (*list != id && *list != NVT_OPTION_COUNT)
        list++;
    return *list == id;
}

/* An encoder that lacks a feature meets a demand to go without it. But a QP of 0 is a value, and cabac=off asks for
 * CAVLC. */
static void fit_undeclared(nvt_fitting *fit, nvt_option_id id)
{
    const char *initial = nvt_option_at(id)->initial;
    bool can_be_off = id != NVT_OPT_cabac && id != NVT_OPT_quality && id != NVT_OPT_qp && id != NVT_OPT_min_qp &&
                      id != NVT_OPT_max_qp;
    char value[64];
    nvt_settings_print(fit->settings, id, value, sizeof value);
    if (strcmp(value, initial) == 0 || (can_be_off && (strcmp(value, "off") == 0 || strcmp(value, "0") == 0)))
        return;
    nvt_fit_lacks(fit, id, "does not have it; leave it out, or use %s", fit->way_out);
    if (!can_be_off || nvt_settings_parse(fit->settings, id, "off", NULL) != NVT_OK)
        nvt_settings_parse(fit->settings, id, initial, NULL);
}

nvt_status nvt_backend_fit(const nvt_backend *backend, const nvt_card *card, nvt_settings *settings, bool quiet,
                           nvt_error *err)
{
    nvt_fitting fit = nvt_fit_begin(backend, card, settings, quiet, err);
    if (fit.caps && !fit.caps[NVT_CAP_SUPPORTED])
        return refuse_codec(backend, card, settings->codec, err);
    if (fit.caps)
        fit_caps(&fit);
    for (nvt_option_id id = 0; id < NVT_OPTION_COUNT; id++)
        if (nvt_option_at(id)->flags & NVT_OPTION_ENCODER && !is_listed(common_options, id) &&
            !is_listed(backend->options, id))
            fit_undeclared(&fit, id);
    return fit.status == NVT_OK ? backend->fit(card, settings, quiet, err) : fit.status;
}
