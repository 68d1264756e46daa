#include "backend/cuda/fit.h"

#include "backend/cuda/level.h"
#include "backend/cuda/plan.h"
#include "backend/fit.h"
#include "core/error.h"
#include "core/log.h"
#include "core/vbv.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

const nvt_option_id nvt_cuda_options[] = {
    NVT_OPT_quality,      NVT_OPT_bitrate,         NVT_OPT_max_bitrate, NVT_OPT_gop,          NVT_OPT_bframes,
    NVT_OPT_lookahead,    NVT_OPT_effort,          NVT_OPT_tune,        NVT_OPT_rate_control, NVT_OPT_buffer_size,
    NVT_OPT_filler,       NVT_OPT_multipass,       NVT_OPT_qp,          NVT_OPT_min_qp,       NVT_OPT_max_qp,
    NVT_OPT_cb_qp_offset, NVT_OPT_cr_qp_offset,    NVT_OPT_spatial_aq,  NVT_OPT_temporal_aq,  NVT_OPT_aq_strength,
    NVT_OPT_b_ref,        NVT_OPT_b_adapt,         NVT_OPT_scenecut,    NVT_OPT_zero_latency, NVT_OPT_refs,
    NVT_OPT_profile,      NVT_OPT_level,           NVT_OPT_tier,        NVT_OPT_cabac,        NVT_OPT_slices,
    NVT_OPT_aud,          NVT_OPT_chroma_location, NVT_OPTION_COUNT};

nvt_status nvt_cuda_probe(const nvt_gpu *gpu, nvt_caps *caps, nvt_error *err)
{
    if (gpu->compute_major < 8)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                        "%s has compute capability %d.%d, and the CUDA encoder needs 8.0; use backend=auto", gpu->name,
                        gpu->compute_major, gpu->compute_minor);
    int32_t *of = caps->of[NVT_H264];
    of[NVT_CAP_SUPPORTED] = of[NVT_CAP_ENGINES] = of[NVT_CAP_LOOKAHEAD] = of[NVT_CAP_TEMPORAL_AQ] = 1;
    of[NVT_CAP_CABAC] = of[NVT_CAP_BUFFER_SIZE] = of[NVT_CAP_CHANGE_BITRATE] = of[NVT_CAP_CHANGE_SIZE] = 1;
    of[NVT_CAP_INVALIDATION] = 1;
    of[NVT_CAP_MIN_WIDTH] = of[NVT_CAP_MIN_HEIGHT] = 16;
    of[NVT_CAP_MAX_WIDTH] = of[NVT_CAP_MAX_HEIGHT] = 16 * NVT_MAX_MB_COLUMNS;
    of[NVT_CAP_MAX_LEVEL] = NVT_HIGHEST_LEVEL;
    of[NVT_CAP_BFRAMES] = NVT_CUDA_MAX_BFRAMES;
    of[NVT_CAP_B_REF] = NVT_B_REF_MIDDLE;
    return NVT_OK;
}

/* Measured on an H200, which has 132 multiprocessors, at 1080p. Other GPUs are taken to go by their number. */
double nvt_cuda_speed(const nvt_gpu *gpu, const nvt_settings *settings)
{
    static const double by_effort[7] = {4200, 3250, 3000, 2850, 2150, 1600, 1000};
    /* Live streams code few pictures at a time, and small pictures do not fill the GPU. */
    double most = nvt_cuda_live(settings) ? 0.7 * by_effort[settings->effort - 1] : by_effort[settings->effort - 1];
    double share = 0.3 + 0.7 * settings->size.width * settings->size.height / (1920 * 1080);
    return most / share * fmax(gpu->multiprocessors, 1) / 132;
}

int64_t nvt_cuda_memory(const nvt_settings *settings)
{
    nvt_settings chosen = *settings;
    nvt_cuda_choose(&chosen);
    return (int64_t)nvt_cuda_plan_for(&chosen, false).size;
}

static void choose(int *field, int value)
{
    *field = *field == NVT_AUTO ? value : *field;
}

static bool has_built_in_preset(const nvt_settings *settings)
{
    const nvt_preset *preset;
    for (size_t i = 0; (preset = nvt_preset_at(i)); i++)
        if (strcasecmp(preset->name, settings->preset) == 0)
            return true;
    return false;
}

void nvt_cuda_choose(nvt_settings *s)
{
    bool prompt = s->tune == NVT_TUNE_LL || s->tune == NVT_TUNE_ULL || s->zero_latency == 1;
    bool adaptive = s->rate_control != NVT_RC_QP;
    /* The built-in presets save NVENC and x264 time with fewer B-frames. Here more are both faster and smaller. */
    bool any_refs = s->refs == NVT_AUTO || s->refs >= 4;
    if (!prompt && !NVT_ASKED(s, bframes) && any_refs && s->b_ref != NVT_BREF_OFF && s->gop.frames != 1 &&
        has_built_in_preset(s)) {
        if (!s->preferred[NVT_OPT_bframes])
            s->bframes = NVT_CUDA_MAX_BFRAMES;
        if (s->bframes == NVT_CUDA_MAX_BFRAMES && s->lookahead == 0 && !NVT_ASKED(s, lookahead) &&
            !s->preferred[NVT_OPT_lookahead])
            s->lookahead = NVT_AUTO;
    }
    choose(&s->bframes, prompt || s->refs == 1 ? 0 : s->refs == 3 ? 3 : NVT_CUDA_MAX_BFRAMES);
    choose(&s->lookahead, prompt || !adaptive ? 0 : 20);
    choose(&s->gop.frames, 250);
    choose(&s->aq_strength, 8);
    choose(&s->b_adapt, 1);
    choose(&s->scenecut, s->lookahead > 0);
    s->spatial_aq = adaptive && s->spatial_aq == 1;
    s->temporal_aq = adaptive && s->lookahead > 0 && s->temporal_aq != 0;
    if (s->b_ref == NVT_BREF_AUTO)
        s->b_ref = s->bframes > 1 && s->refs != 2 ? NVT_BREF_MIDDLE : NVT_BREF_OFF;
    /* As for NVENC when it is given no bitrate: about what ordinary footage needs, which is more for each pixel of a
     * small picture. */
    if (s->bitrate == 0 && (s->rate_control == NVT_RC_VBR || s->rate_control == NVT_RC_CBR))
        s->bitrate = llround(fmax(0.1 * s->size.width * s->size.height * s->frame_rate.num / s->frame_rate.den, 1e6));
}

static void fit_references(nvt_fitting *fit)
{
    nvt_settings *s = fit->settings, chosen = *s;
    nvt_cuda_choose(&chosen);
    int needed = nvt_cuda_references(&chosen);
    if (s->refs == NVT_AUTO || s->refs == needed)
        return;
    if (s->refs > needed) {
        nvt_fit_at_most(fit, NVT_OPT_refs, &s->refs, needed);
    } else if (s->refs == 2 && !NVT_ASKED(s, b_ref)) {
        s->b_ref = NVT_BREF_OFF;
    } else if (!NVT_ASKED(s, bframes)) {
        s->bframes = (1 << (s->refs - 1)) - 1;
    } else {
        nvt_fit_lacks(fit, NVT_OPT_refs, "needs %d for these B-frames; use refs=auto, or fewer bframes", needed);
        s->refs = NVT_AUTO;
    }
}

/* Each picture of the lookahead takes memory, and the kernels' offsets reach 4 GiB. */
static void fit_lookahead(nvt_fitting *fit)
{
    nvt_settings *s = fit->settings, chosen = *s;
    nvt_cuda_choose(&chosen);
    int wanted = chosen.lookahead;
    while (chosen.lookahead > 0 && nvt_cuda_plan_for(&chosen, false).size > (nvt_offset)-1)
        chosen.lookahead--;
    if (chosen.lookahead < wanted) {
        if (s->lookahead != NVT_AUTO)
            nvt_fit_lacks(fit, NVT_OPT_lookahead, "has room for at most %d at this size; lower it", chosen.lookahead);
        s->lookahead = chosen.lookahead;
    }
    if (s->temporal_aq == 1 && chosen.lookahead == 0 && s->rate_control != NVT_RC_QP) {
        nvt_fit_lacks(fit, NVT_OPT_temporal_aq, "has it only with a lookahead; set one, or turn it off");
        s->temporal_aq = 0;
    }
}

static void fit_level(nvt_fitting *fit)
{
    nvt_settings *s = fit->settings, chosen = *s;
    nvt_cuda_choose(&chosen);
    int least = nvt_least_level(&chosen);
    if (s->level > 0 && lround(s->level * 10) < least) {
        nvt_fit_lacks(fit, NVT_OPT_level,
                      "needs level %d.%d for this size, frame rate and bitrate; use that, or level=auto", least / 10,
                      least % 10);
        s->level = NVT_AUTO;
    }
}

static void tell_small_buffer(const nvt_fitting *fit)
{
    const nvt_settings *s = fit->settings;
    if (!fit->quiet && fit->status == NVT_OK && s->buffer_size > 0 && (double)s->buffer_size < floor(nvt_inflow(s)))
        nvt_log(NVT_LOG_NOTICE, "raising buffer-size from %" PRId64 " to %.0f, the bits that arrive for one frame",
                s->buffer_size, nvt_buffer_size(s));
}

static void take_joined_rate(nvt_settings *s)
{
    if (s->joined.shortest_chunk == 0)
        return;
    s->bitrate = s->joined.bitrate;
    s->max_bitrate = s->joined.max_bitrate;
    s->buffer_size = s->joined.buffer_size;
}

nvt_status nvt_cuda_fit(const nvt_card *card, nvt_settings *settings, bool quiet, nvt_error *err)
{
    nvt_fitting fit = nvt_fit_begin(&nvt_backend_cuda, card, settings, quiet, err);
    if (settings->profile != NVT_PROFILE_AUTO && settings->profile != NVT_PROFILE_HIGH) {
        nvt_fit_lacks(&fit, NVT_OPT_profile, "has only the High profile; use profile=high, or %s", fit.way_out);
        settings->profile = NVT_PROFILE_AUTO;
    }
    if (settings->cabac == 0) {
        nvt_fit_lacks(&fit, NVT_OPT_cabac, "always uses CABAC; leave it on, or use %s", fit.way_out);
        settings->cabac = NVT_AUTO;
    }
    if (settings->tune == NVT_TUNE_UHQ) {
        nvt_fit_lacks(&fit, NVT_OPT_tune, "does not have that tuning; use effort=7");
        settings->tune = NVT_TUNE_HQ;
    }
    if (settings->multipass == NVT_MULTIPASS_OFF || settings->multipass == NVT_MULTIPASS_FULL) {
        nvt_fit_lacks(&fit, NVT_OPT_multipass, "always makes a first pass at quarter size; use multipass=auto");
        settings->multipass = NVT_MULTIPASS_AUTO;
    }
    nvt_fit_at_most(&fit, NVT_OPT_slices, &settings->slices, 1);
    take_joined_rate(settings);
    fit_references(&fit);
    fit_lookahead(&fit);
    fit_level(&fit);
    tell_small_buffer(&fit);
    return fit.status;
}
