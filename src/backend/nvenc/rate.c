#include "backend/nvenc/rate.h"

#include "backend/nvenc/levels.h"
#include "backend/nvenc/limits.h"

#include <math.h>

static bool any_set(nvt_qps qp)
{
    return qp.i != NVT_AUTO || qp.p != NVT_AUTO || qp.b != NVT_AUTO;
}

static NV_ENC_QP qps(nvt_qps qp, int unset)
{
    return (NV_ENC_QP){.qpIntra = qp.i != NVT_AUTO ? qp.i : unset,
                       .qpInterP = qp.p != NVT_AUTO ? qp.p : unset,
                       .qpInterB = qp.b != NVT_AUTO ? qp.b : unset};
}

/* In 8.8 fixed point. The driver reads 0 as "no target", so the best that can be asked for is 1. */
static unsigned target_quality(const nvt_settings *settings)
{
    if (!nvenc_aims_at_quality(settings))
        return 0;
    double quality = settings->codec == NVT_AV1 ? settings->quality * 63 / 51 : settings->quality;
    return (unsigned)(fmax(quality, 1) * 256);
}

/* Two seconds let quality even out, and one frame keeps every frame within the link's rate. Otherwise the driver
 * chooses, as it must under a stated level, which limits the buffer, and under constant quality, which misbehaves with
 * any other. */
static uint32_t buffer_size(const nvt_settings *settings, uint32_t bitrate)
{
    if (nvenc_aims_at_quality(settings))
        return 0;
    if (settings->buffer_size > 0 || NVT_ASKED(settings, buffer_size))
        return settings->buffer_size;
    if (settings->tune == NVT_TUNE_LL || settings->level > 0)
        return 0;
    double seconds = settings->tune == NVT_TUNE_ULL ? (double)settings->frame_rate.den / settings->frame_rate.num : 2;
    return (uint32_t)fmin(bitrate * seconds, UINT32_MAX);
}

/* The presets name no bitrate, so a mode that needs one and has none gets a tenth of a bit for each pixel.
 * Under VBR the user's own 0 goes to the driver, which then chooses. */
static uint32_t average_bitrate(const nvt_settings *settings)
{
    bool needed = settings->rate_control == NVT_RC_CBR ||
                  (settings->rate_control == NVT_RC_VBR && settings->quality < 0 && !NVT_ASKED(settings, bitrate));
    if (settings->bitrate > 0 || !needed)
        return settings->bitrate;
    double pixels =
        (double)settings->size.width * settings->size.height * settings->frame_rate.num / settings->frame_rate.den;
    int64_t most = settings->max_bitrate > 0 ? settings->max_bitrate
                   : settings->level > 0     ? nvenc_level_peak(settings, nvenc_stated_level(settings))
                                             : 200000000;
    return (uint32_t)fmin(fmax(pixels / 10, 1e6), (double)most);
}

void nvenc_set_rate_targets(NV_ENC_RC_PARAMS *rc, const nvt_settings *settings)
{
    int mode = settings->rate_control;
    rc->rateControlMode = mode == NVT_RC_QP    ? NV_ENC_PARAMS_RC_CONSTQP
                          : mode == NVT_RC_CBR ? NV_ENC_PARAMS_RC_CBR
                                               : NV_ENC_PARAMS_RC_VBR;
    if (mode == NVT_RC_QP)
        rc->constQP = qps(settings->qp, 0);
    rc->averageBitRate = average_bitrate(settings);
    rc->maxBitRate = mode == NVT_RC_QP ? 0 : settings->max_bitrate;
    rc->vbvBufferSize = mode == NVT_RC_QP ? 0 : buffer_size(settings, rc->averageBitRate);
    rc->vbvInitialDelay = 0;
    unsigned quality = target_quality(settings);
    rc->targetQuality = quality >> 8;
    rc->targetQualityLSB = quality & 0xff;
}

static void set_lookahead(NV_ENC_RC_PARAMS *rc, const int32_t *caps, nvt_settings *settings)
{
    if (settings->lookahead == NVT_AUTO) {
        int room = caps[NVT_CAP_LOOKAHEAD] && settings->gop.frames != 1 ? NVENC_MAX_DELAY - settings->bframes : 0;
        int preset = rc->enableLookahead ? rc->lookaheadDepth : 0;
        settings->lookahead = preset < room ? preset : room;
    }
    if (settings->lookahead == 0) {
        nvenc_disable_lookahead(rc);
        return;
    }
    rc->enableLookahead = 1;
    rc->lookaheadDepth = settings->lookahead;
    if (settings->scenecut != NVT_AUTO)
        rc->disableIadapt = !settings->scenecut;
    if (settings->b_adapt != NVT_AUTO)
        rc->disableBadapt = !settings->b_adapt;
    settings->scenecut = !rc->disableIadapt;
    settings->b_adapt = !rc->disableBadapt;
}

static void set_aq(NV_ENC_RC_PARAMS *rc, const int32_t *caps, nvt_settings *settings)
{
    if (settings->spatial_aq == NVT_AUTO)
        settings->spatial_aq = rc->enableAQ || settings->aq_strength > 0;
    if (settings->temporal_aq == NVT_AUTO)
        settings->temporal_aq = rc->enableTemporalAQ && caps[NVT_CAP_TEMPORAL_AQ];
    if (settings->tune == NVT_TUNE_LOSSLESS)
        settings->spatial_aq = settings->temporal_aq = 0;
    rc->enableAQ = settings->spatial_aq;
    rc->enableTemporalAQ = settings->temporal_aq;
    if (settings->spatial_aq && settings->aq_strength > 0)
        rc->aqStrength = settings->aq_strength;
}

static void set_multipass(NV_ENC_RC_PARAMS *rc, nvt_settings *settings)
{
    static const NV_ENC_MULTI_PASS passes[] = {[NVT_MULTIPASS_OFF] = NV_ENC_MULTI_PASS_DISABLED,
                                               [NVT_MULTIPASS_QUARTER] = NV_ENC_TWO_PASS_QUARTER_RESOLUTION,
                                               [NVT_MULTIPASS_FULL] = NV_ENC_TWO_PASS_FULL_RESOLUTION};
    if (settings->multipass != NVT_MULTIPASS_AUTO)
        rc->multiPass = passes[settings->multipass];
    for (int mode = NVT_MULTIPASS_OFF; mode <= NVT_MULTIPASS_FULL; mode++)
        if (passes[mode] == rc->multiPass)
            settings->multipass = mode;
}

void nvenc_set_rate_tools(NV_ENC_RC_PARAMS *rc, const int32_t *caps, nvt_settings *settings)
{
    set_lookahead(rc, caps, settings);
    set_aq(rc, caps, settings);
    set_multipass(rc, settings);
    /* From driver 555, 10-bit VBR gets a quarter of its bitrate unless there is a lowest QP, be it 0. */
    bool variable = settings->rate_control == NVT_RC_VBR || settings->rate_control == NVT_RC_QUALITY;
    if (any_set(settings->min_qp) || (variable && settings->bit_depth == NVT_DEPTH_10)) {
        rc->enableMinQP = 1;
        rc->minQP = qps(settings->min_qp, 0);
    }
    if (any_set(settings->max_qp)) {
        rc->enableMaxQP = 1;
        rc->maxQP = qps(settings->max_qp, settings->codec == NVT_AV1 ? 255 : 51);
    }
    rc->cbQPIndexOffset = (int8_t)settings->cb_qp_offset;
    rc->crQPIndexOffset = (int8_t)settings->cr_qp_offset;
    rc->qpMapMode = settings->qp_map == 1 ? NV_ENC_QP_MAP_DELTA : NV_ENC_QP_MAP_DISABLED;
    rc->strictGOPTarget |= settings->strict_gop == 1;
    rc->enableNonRefP |= settings->nonref_p == 1;
    rc->zeroReorderDelay |= settings->zero_latency == 1;
}
