#include "backend/nvenc/fit.h"

#include "backend/fit.h"
#include "backend/nvenc/levels.h"
#include "backend/nvenc/limits.h"
#include "core/log.h"

/* For a demand that cannot be refused, since the stream is still what it was meant to be, or the nearest that works. */
#define NOTE(fit, ...) ((fit)->quiet || (fit)->status != NVT_OK ? (void)0 : nvt_log(NVT_LOG_NOTICE, __VA_ARGS__))

static void fit_level(nvt_fitting *fit)
{
    nvt_settings *s = fit->settings;
    int tenths = nvenc_stated_level(s).tenths;
    if (tenths && !nvenc_has_level(s->codec, tenths)) {
        nvt_fit_lacks(fit, NVT_OPT_level, "does not have that level; use the next lower or higher, or level=auto");
        s->level = NVT_AUTO;
    }
}

static void fit_rates(nvt_fitting *fit)
{
    nvt_settings *s = fit->settings;
    nvenc_level level = nvenc_stated_level(s);
    int64_t allowed = level.tenths ? nvenc_level_bitrate(s, level) : INT64_MAX;
    int64_t peak = level.tenths ? nvenc_level_peak(s, level) : s->codec == NVT_AV1 ? NVENC_AV1_MAX_PEAK : INT64_MAX;
    const char *remedy = level.tenths ? " at this level; lower it, or raise the level" : "; lower it";
    if (s->bitrate > peak) {
        nvt_fit_lacks(fit, NVT_OPT_bitrate, "takes at most %lld kbit/s%s", (long long)peak / 1000, remedy);
        s->bitrate = peak;
    }
    if (s->max_bitrate > allowed)
        nvt_fit_lacks(fit, NVT_OPT_max_bitrate, "takes at most %lld kbit/s%s", (long long)peak / 1000, remedy);
    else if (s->max_bitrate > peak)
        NOTE(fit, "max-bitrate is lowered to %lld kbit/s, the most that %s takes here", (long long)peak / 1000,
             fit->encoder);
    if (s->max_bitrate > peak)
        s->max_bitrate = peak;
    if (s->buffer_size > 0 && nvenc_aims_at_quality(s)) {
        if (NVT_ASKED(s, buffer_size))
            NOTE(fit, "buffer-size is not used, since NVENC misses a constant quality with one; for a strict buffer "
                      "set a bitrate");
        s->buffer_size = 0;
    }
}

static void fit_tools(nvt_fitting *fit)
{
    nvt_settings *s = fit->settings;
    if (s->codec == NVT_AV1 && s->cr_qp_offset != 0 && s->cr_qp_offset != s->cb_qp_offset) {
        nvt_fit_lacks(fit, NVT_OPT_cr_qp_offset, "applies cb-qp-offset to both planes; set that one");
        s->cr_qp_offset = s->cb_qp_offset;
    }
    if (s->tune == NVT_TUNE_UHQ && !fit->caps[NVT_CAP_ULTRA_HIGH_QUALITY]) {
        nvt_fit_lacks(fit, NVT_OPT_tune,
                      "does not have it: it needs Turing or later, and API 12.2 for HEVC or 13.0 for AV1; "
                      "use tune=high-quality");
        s->tune = NVT_TUNE_HQ;
    }
    if (s->codec == NVT_H264 && s->cabac == 1 && (!fit->caps[NVT_CAP_CABAC] || s->chroma == NVT_CHROMA_444)) {
        nvt_fit_lacks(fit, NVT_OPT_cabac, "has no CABAC for this chroma format; use cabac=auto");
        s->cabac = 0;
    }
    int rows = nvenc_blocks(s->size.height, nvenc_block_size(s->codec));
    nvt_fit_at_most(fit, NVT_OPT_slices, &s->slices, s->codec == NVT_AV1 ? 1 : rows);
}

static void fit_split(nvt_fitting *fit)
{
    nvt_settings *s = fit->settings;
    if (s->split_frame < NVT_SPLIT_ON)
        return;
    int most = fit->caps[NVT_CAP_SPLIT_FRAME];
    int strips = s->split_frame == NVT_SPLIT_ON ? 2 : s->split_frame - NVT_SPLIT_2 + 2;
    if (most < 2) {
        nvt_fit_lacks(fit, NVT_OPT_split_frame,
                      "cannot split frames: that takes HEVC or AV1, an Ada or later card with several "
                      "engines, driver 555 and API 12.1; use split-frame=auto");
        s->split_frame = NVT_SPLIT_AUTO;
    } else if (s->weighted_prediction == 1) {
        nvt_fit_lacks(fit, NVT_OPT_split_frame, "cannot split frames under weighted-prediction; drop one of the two");
        s->split_frame = NVT_SPLIT_AUTO;
    } else if (strips > most) {
        nvt_fit_lacks(fit, NVT_OPT_split_frame, "cuts at most %d strips; use split-frame=on", most);
        s->split_frame = NVT_SPLIT_ON;
    }
}

static void fit_references(nvt_fitting *fit)
{
    static const int most[] = {[NVT_H264] = 16, [NVT_HEVC] = 15, [NVT_AV1] = 8};
    nvt_settings *s = fit->settings;
    nvt_fit_at_most(fit, NVT_OPT_refs, &s->refs, most[s->codec]);
    /* A preset keeps more to recover from a loss, which such a card cannot. */
    if (s->refs > 1 && !NVT_ASKED(s, refs) && !fit->caps[NVT_CAP_MULTIPLE_REFS] && s->bframes == 0 &&
        s->ltr_frames == 0 && s->temporal_layers == 1)
        nvt_fit_at_most(fit, NVT_OPT_refs, &s->refs, 1);
    if (s->refs == NVT_AUTO)
        return;
    if (s->b_ref > NVT_BREF_OFF && s->refs < NVENC_B_REF_REFS) {
        nvt_fit_lacks(fit, NVT_OPT_b_ref, "needs refs=%d or more for it", NVENC_B_REF_REFS);
        s->b_ref = NVT_BREF_OFF;
    }
    int for_layers = (s->temporal_layers - 2) * 2, least = s->ltr_frames < for_layers ? for_layers : s->ltr_frames + 1;
    if (s->refs < least) {
        nvt_fit_lacks(fit, NVT_OPT_refs, "needs at least %d for these ltr-frames and temporal-layers; raise it", least);
        s->refs = least;
    }
}

static void fit_bframes(nvt_fitting *fit)
{
    nvt_settings *s = fit->settings;
    /* A general preset's few B-frames would switch off the filter for which that tuning is chosen. */
    if (s->tune == NVT_TUNE_UHQ && NVT_ASKED(s, tune) && !NVT_ASKED(s, bframes) && s->bframes > 0 &&
        s->bframes < NVENC_FILTER_BFRAMES)
        s->bframes = NVT_AUTO;
    if (NVT_ASKED(s, bframes) && s->bframes > 0 && s->gop.frames == NVT_INFINITE && !NVT_ASKED(s, gop) &&
        s->intra_refresh.frames == 0) {
        nvt_fit_lacks(fit, NVT_OPT_gop, "needs a finite GOP for B-frames");
        s->gop = (nvt_span){.frames = NVT_AUTO};
    }
    int room = nvenc_room_for_bframes(s);
    if (s->bframes > room) {
        nvt_fit_lacks(fit, NVT_OPT_bframes, "allows at most %d with this %s; change one of the two", room,
                      s->refs == 1 ? "refs" : "gop");
        s->bframes = room;
    }
}

static void fit_lookahead(nvt_fitting *fit)
{
    nvt_settings *s = fit->settings;
    nvt_fit_at_most(fit, NVT_OPT_lookahead, &s->lookahead, NVENC_MAX_DELAY);
    if (s->bframes + s->lookahead <= NVENC_MAX_DELAY)
        return;
    bool yield_bframes = NVT_ASKED(s, lookahead) && !NVT_ASKED(s, bframes);
    nvt_fit_lacks(fit, yield_bframes ? NVT_OPT_bframes : NVT_OPT_lookahead,
                  "allows at most %d of lookahead and bframes together; lower one of them", NVENC_MAX_DELAY);
    if (yield_bframes)
        s->bframes = NVENC_MAX_DELAY - s->lookahead;
    else
        s->lookahead = NVENC_MAX_DELAY - s->bframes;
}

/* Whether there will be B-frames of which none is a reference. The slow presets have three where they have room. */
static bool has_only_plain_bframes(const nvt_fitting *fit)
{
    const nvt_settings *s = fit->settings;
    int count = s->bframes != NVT_AUTO ? s->bframes : nvenc_room_for_bframes(s);
    if (s->lookahead > NVENC_MAX_DELAY - count)
        count = NVENC_MAX_DELAY - s->lookahead;
    bool too_few_refs = s->refs != NVT_AUTO && s->refs < NVENC_B_REF_REFS;
    return count > 0 && (s->b_ref == NVT_BREF_OFF || too_few_refs || (count == 1 && s->b_ref != NVT_BREF_EACH));
}

static void fit_effort(nvt_fitting *fit)
{
    enum { FIRST_SOUND_DRIVER = 550 };
    nvt_settings *s = fit->settings;
    if (s->codec != NVT_H264 || s->effort < NVENC_SLOW_EFFORT || !has_only_plain_bframes(fit) ||
        !nvenc_driver_before(FIRST_SOUND_DRIVER))
        return;
    s->effort = NVENC_SLOW_EFFORT - 1;
    NOTE(fit,
         "effort is lowered to %d, since drivers before %d break H.264 at more unless B-frames are references; use "
         "b-ref=middle with 2 or more bframes, or a newer driver",
         s->effort, FIRST_SOUND_DRIVER);
}

nvt_status nvenc_fit(const nvt_backend *copy, const nvt_card *card, nvt_settings *settings, bool quiet, nvt_error *err)
{
    if (settings->motion_only)
        return NVT_OK;
    nvt_fitting fit = nvt_fit_begin(copy, card, settings, quiet, err);
    fit_level(&fit);
    fit_rates(&fit);
    fit_tools(&fit);
    fit_split(&fit);
    fit_references(&fit);
    fit_bframes(&fit);
    fit_lookahead(&fit);
    fit_effort(&fit);
    return fit.status;
}

const nvt_option_id nvenc_options[] = {NVT_OPT_quality,
                                       NVT_OPT_chroma_location,
                                       NVT_OPT_bitrate,
                                       NVT_OPT_max_bitrate,
                                       NVT_OPT_gop,
                                       NVT_OPT_bframes,
                                       NVT_OPT_lookahead,
                                       NVT_OPT_effort,
                                       NVT_OPT_tune,
                                       NVT_OPT_rate_control,
                                       NVT_OPT_buffer_size,
                                       NVT_OPT_filler,
                                       NVT_OPT_multipass,
                                       NVT_OPT_qp,
                                       NVT_OPT_min_qp,
                                       NVT_OPT_max_qp,
                                       NVT_OPT_cb_qp_offset,
                                       NVT_OPT_cr_qp_offset,
                                       NVT_OPT_qp_map,
                                       NVT_OPT_spatial_aq,
                                       NVT_OPT_temporal_aq,
                                       NVT_OPT_aq_strength,
                                       NVT_OPT_b_ref,
                                       NVT_OPT_b_adapt,
                                       NVT_OPT_scenecut,
                                       NVT_OPT_strict_gop,
                                       NVT_OPT_nonref_p,
                                       NVT_OPT_zero_latency,
                                       NVT_OPT_refs,
                                       NVT_OPT_weighted_prediction,
                                       NVT_OPT_split_frame,
                                       NVT_OPT_profile,
                                       NVT_OPT_level,
                                       NVT_OPT_tier,
                                       NVT_OPT_cabac,
                                       NVT_OPT_slices,
                                       NVT_OPT_intra_refresh,
                                       NVT_OPT_refresh_length,
                                       NVT_OPT_single_slice,
                                       NVT_OPT_ltr_frames,
                                       NVT_OPT_temporal_layers,
                                       NVT_OPT_aud,
                                       NVT_OPTION_COUNT};
