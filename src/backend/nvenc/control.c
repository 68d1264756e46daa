/* What can be asked of a running session. */
#include "backend/nvenc/session.h"

#include "core/error.h"
#include "core/resolve.h"

nvt_status nvenc_headers(nvt_session *base, uint8_t data[NVT_MAX_HEADERS], size_t *size, nvt_error *err)
{
    nvenc_session *session = (nvenc_session *)base;
    uint32_t written = 0;
    NV_ENC_SEQUENCE_PARAM_PAYLOAD params = {.version = NV_ENC_SEQUENCE_PARAM_PAYLOAD_VER,
                                            .inBufferSize = NVT_MAX_HEADERS,
                                            .spsppsBuffer = data,
                                            .outSPSPPSPayloadSize = &written};
    nvt_status status = nvt_context_push(session->context, err);
    if (status != NVT_OK)
        return status;
    status = NVENC_CALL(&session->handle, err, nvEncGetSequenceParams, &params);
    nvt_context_pop(session->context);
    *size = written;
    return status;
}

static bool resizes(const nvenc_config *now, const nvenc_config *next)
{
    return next->init.encodeWidth != now->init.encodeWidth || next->init.encodeHeight != now->init.encodeHeight;
}

static nvt_status check_change(const nvenc_session *session, const nvenc_config *next, nvt_error *err)
{
    const char *card = nvt_context_gpu(session->context)->name;
    const NV_ENC_RC_PARAMS *from = &session->config.encode.rcParams, *to = &next->encode.rcParams;
    nvt_size most = session->settings.max_size;
    if (to->rateControlMode != from->rateControlMode)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                        "rate-control: NVENC cannot change its mode in mid-stream; open the encoder again");
    if ((to->averageBitRate != from->averageBitRate || to->maxBitRate != from->maxBitRate) &&
        !session->caps[NVT_CAP_CHANGE_BITRATE])
        return nvt_fail(err, NVT_ERR_UNSUPPORTED, "bitrate: %s cannot change it in mid-stream; open the encoder again",
                        card);
    if (resizes(&session->config, next) && !session->caps[NVT_CAP_CHANGE_SIZE])
        return nvt_fail(err, NVT_ERR_UNSUPPORTED, "size: %s cannot change it in mid-stream; open the encoder again",
                        card);
    if ((int)next->init.encodeWidth > most.width || (int)next->init.encodeHeight > most.height)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                        "size=%ux%u: the session's max-size is %dx%d; open it with a larger one",
                        next->init.encodeWidth, next->init.encodeHeight, most.width, most.height);
    return NVT_OK;
}

/* Only these: the rest of the session's settings hold what the preset chose, which the caller's may not. */
static void take_live(nvt_settings *to, const nvt_settings *from)
{
    for (nvt_option_id id = 0; id < NVT_OPTION_COUNT; id++)
        if (nvt_option_at(id)->flags & NVT_OPTION_LIVE || id == NVT_OPT_pixel_aspect || id == NVT_OPT_rate_control)
            nvt_settings_copy(to, from, id);
}

nvt_status nvenc_update(nvt_session *base, const nvt_settings *settings, nvt_error *err)
{
    nvenc_session *session = (nvenc_session *)base;
    nvenc_config next = session->config;
    nvenc_config_set_live(&next, settings);
    nvt_status status = check_change(session, &next, err);
    if (status == NVT_OK)
        status = nvt_context_push(session->context, err);
    if (status != NVT_OK)
        return status;

    /* A reset costs an IDR, which only a new size or shape needs. */
    bool restart = nvt_settings_reshaped(&session->settings, settings);
    NV_ENC_RECONFIGURE_PARAMS params = {.version = NV_ENC_RECONFIGURE_PARAMS_VER,
                                        .reInitEncodeParams = next.init,
                                        .resetEncoder = restart,
                                        .forceIDR = restart};
    params.reInitEncodeParams.encodeConfig = &next.encode;
    status = NVENC_CALL_AS(nvenc_check_settings, &session->handle, err, nvEncReconfigureEncoder, &params);
    nvt_context_pop(session->context);
    if (status == NVT_OK) {
        session->config = next;
        take_live(&session->settings, settings);
        nvenc_watch_ceiling(session);
    }
    return status;
}

/* Whether a picture from before @p first is sure to be still kept. A count that the driver chose is not known, and
 * pictures that it holds back for B-frames or lookahead cannot be invalidated yet. A card that predicts from one
 * reference only is not trusted to fall back on an older. */
static bool can_recover(const nvenc_session *session, uint64_t first, uint64_t last)
{
    const nvt_settings *settings = &session->settings;
    int kept = settings->refs - settings->ltr_frames;
    return session->caps[NVT_CAP_INVALIDATION] && session->caps[NVT_CAP_MULTIPLE_REFS] && session->base.delay == 0 &&
           first > session->forced_key && first > session->collected_key && kept > 0 &&
           last - first + 1 < (uint64_t)kept;
}

nvt_status nvenc_invalidate(nvt_session *base, uint64_t first, uint64_t last, nvt_error *err)
{
    nvenc_session *session = (nvenc_session *)base;
    /* A loss that joins the one before must reach back past both. */
    bool joins = first <= session->lost_next && first > session->lost_first;
    uint64_t oldest = joins ? session->lost_first : first;
    if (!can_recover(session, oldest, last))
        return NVT_AGAIN;
    nvt_status status = nvt_context_push(session->context, err);
    if (status != NVT_OK)
        return status;
    for (uint64_t id = joins ? session->lost_next : first; id <= last && status == NVT_OK; id++)
        status = NVENC_CALL_AS(nvenc_check_settings, &session->handle, err, nvEncInvalidateRefFrames, id);
    nvt_context_pop(session->context);
    session->lost_first = oldest;
    session->lost_next = last + 1;
    return status == NVT_ERR_UNSUPPORTED ? NVT_AGAIN : status;
}
