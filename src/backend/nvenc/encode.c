/* A picture's way through a session. */
#include "backend/nvenc/session.h"

#include "backend/nvenc/codec.h"
#include "backend/nvenc/limits.h"
#include "backend/qp_map.h"
#include "core/log.h"
#include "core/wait.h"

#include <string.h>

#define BUSY_PAUSE 0.002 /* seconds */
#define BUSY_TRIES 1000
#define CEILING_PICTURES 60 /* over which the bitrate is compared with the ceiling */

nvt_status nvenc_stage(nvt_session *base, const nvt_picture *picture, nvt_error *err)
{
    nvenc_session *session = (nvenc_session *)base;
    nvenc_slot *slot = nvenc_slot_at(session, session->staged);
    nvt_status status = nvt_context_push(session->context, err);
    if (status != NVT_OK)
        return status;
    status = nvenc_slot_unmap(session, slot, err);
    nvt_context_pop(session->context);
    if (status == NVT_OK)
        status = nvenc_slot_fill(session, slot, picture->frame, picture->fence, err);
    if (status == NVT_OK)
        session->staged++;
    return status;
}

static bool read_word(const nvt_picture *picture, nvt_side_type type, uint32_t *word)
{
    const nvt_side_data *found = nvt_side_data_find(picture->side_data, type);
    if (found)
        memcpy(word, found->data, sizeof *word);
    return found != NULL;
}

static void set_pic_params(const nvt_settings *settings, const nvt_picture *picture, NV_ENC_PIC_PARAMS *params)
{
    nvenc_pic_params pic_params = {.slices = nvenc_slices(settings)};
    bool idr = picture->flags & NVT_FRAME_IDR;
    if (idr)
        params->encodePicFlags = NV_ENC_PIC_FLAG_FORCEIDR;
    else if (picture->flags & NVT_FRAME_REFRESH && settings->intra_refresh.frames > 0)
        pic_params.refresh_length = settings->refresh_length;
    if (settings->ltr_frames > 0) {
        pic_params.mark = read_word(picture, NVT_SIDE_LTR_MARK, &pic_params.mark_index);
        pic_params.use = !idr && read_word(picture, NVT_SIDE_LTR_USE, &pic_params.use_bitmap);
    }
    nvenc_codec_of(settings->codec)->mark(&params->codecPicParams, &pic_params);
}

static void set_qp_map(const nvt_settings *settings, const nvt_picture *picture, int8_t *map, NV_ENC_PIC_PARAMS *params)
{
    int block = nvenc_block_size(settings->codec);
    if (map && nvt_qp_map_fill(picture, settings->size, block, map)) {
        params->qpDeltaMap = map;
        params->qpDeltaMapSize = nvenc_blocks(settings->size.width, block) * nvenc_blocks(settings->size.height, block);
    }
}

/* "Busy" asks for the same call again in a few milliseconds; the driver offers nothing to wait on. */
static NVENCSTATUS encode(const nvenc_handle *handle, NV_ENC_PIC_PARAMS *params)
{
    NVENCSTATUS result = handle->api.nvEncEncodePicture(handle->encoder, params);
    for (int tries = 1; result == NV_ENC_ERR_ENCODER_BUSY && tries < BUSY_TRIES; tries++) {
        nvt_sleep(NULL, nvt_deadline(BUSY_PAUSE));
        result = handle->api.nvEncEncodePicture(handle->encoder, params);
    }
    return result;
}

/* Makes all outputs ready but the newest @p held, and says how many that adds. */
static int release(nvenc_session *session, uint64_t held)
{
    uint64_t pending = session->submitted - session->released;
    uint64_t ready = pending > held ? pending - held : 0;
    session->released += ready;
    return (int)ready;
}

static nvt_status submit_slot(nvenc_session *session, nvenc_slot *slot, const nvt_picture *picture, int *ready,
                              nvt_error *err)
{
    const nvt_settings *settings = &session->settings;
    NV_ENC_PIC_PARAMS params = {.version = NV_ENC_PIC_PARAMS_VER,
                                .inputWidth = settings->size.width,
                                .inputHeight = settings->size.height,
                                .inputPitch = slot->surface->image.strides[0],
                                .frameIdx = (uint32_t)session->submitted,
                                .inputTimeStamp = picture->id,
                                .inputBuffer = slot->mapped,
                                .outputBitstream = slot->output,
                                .bufferFmt = session->format,
                                .pictureStruct = NV_ENC_PIC_STRUCT_FRAME};
    set_pic_params(settings, picture, &params);
    set_qp_map(settings, picture, slot->qp_map, &params);
    NVENCSTATUS result = encode(&session->handle, &params);
    /* "More input" means that the picture was taken and its output must wait for a later success. */
    if (result != NV_ENC_SUCCESS && result != NV_ENC_ERR_NEED_MORE_INPUT)
        return nvenc_check(&session->handle, result, "nvEncEncodePicture", err);
    session->submitted++;
    session->needs_flush = true;
    if (picture->flags & NVT_FRAME_IDR)
        session->forced_key = picture->id;
    /* Even a success leaves the lookahead's pictures unencoded, and locking their outputs is an error. */
    if (result == NV_ENC_SUCCESS)
        *ready = release(session, nvenc_held_outputs(settings));
    return NVT_OK;
}

nvt_status nvenc_submit(nvt_session *base, const nvt_picture *picture, int *ready, nvt_error *err)
{
    nvenc_session *session = (nvenc_session *)base;
    nvenc_slot *slot = nvenc_slot_at(session, session->submitted);
    *ready = 0;
    /* Mapping waits only for the default stream, and the converter has its own. */
    nvt_status status = nvt_converter_finish(session->converter, err);
    if (status == NVT_OK)
        status = nvt_context_push(session->context, err);
    if (status != NVT_OK)
        return status;
    status = nvenc_slot_map(session, slot, err);
    if (status == NVT_OK)
        status = submit_slot(session, slot, picture, ready, err);
    nvt_context_pop(session->context);
    return status;
}

static nvt_status flush(nvenc_session *session, nvt_error *err)
{
    if (!session->needs_flush)
        return NVT_OK;
    NV_ENC_PIC_PARAMS params = {.version = NV_ENC_PIC_PARAMS_VER, .encodePicFlags = NV_ENC_PIC_FLAG_EOS};
    nvt_status status = nvenc_check(&session->handle, encode(&session->handle, &params), "nvEncEncodePicture", err);
    session->needs_flush = status != NVT_OK;
    return status;
}

nvt_status nvenc_drain(nvt_session *base, int64_t end, int *ready, nvt_error *err)
{
    (void)end;
    nvenc_session *session = (nvenc_session *)base;
    *ready = 0;
    nvt_status status = nvt_context_push(session->context, err);
    if (status != NVT_OK)
        return status;
    status = flush(session, err);
    nvt_context_pop(session->context);
    if (status == NVT_OK)
        *ready = release(session, 0);
    return status;
}

static char picture_type(NV_ENC_PIC_TYPE type)
{
    if (type == NV_ENC_PIC_TYPE_IDR || type == NV_ENC_PIC_TYPE_I)
        return 'I';
    return type == NV_ENC_PIC_TYPE_B || type == NV_ENC_PIC_TYPE_BI ? 'B' : 'P';
}

void nvenc_watch_ceiling(nvenc_session *session)
{
    const nvt_settings *s = &session->settings;
    session->ceiling = nvenc_quality_ceiling(s, session->config.level) * s->frame_rate.den / s->frame_rate.num;
}

/* The driver gives no sign that the level, and not the quality, is deciding the size. */
static void check_ceiling(nvenc_session *session, size_t bytes)
{
    session->recent_bits += 8 * (int64_t)bytes;
    if (session->collected % CEILING_PICTURES)
        return;
    int64_t ceiling = session->ceiling;
    if (ceiling > 0 && !session->told_of_ceiling && session->recent_bits / CEILING_PICTURES > ceiling * 9 / 10) {
        session->told_of_ceiling = true;
        nvt_log(NVT_LOG_NOTICE, "the stream has reached the highest bitrate of its level, so it is below the quality "
                                "asked for; for more room set max-bitrate, or a higher level or tier");
    }
    session->recent_bits = 0;
}

static nvt_status take_output(nvenc_session *session, nvt_coded_picture_fn *take, void *user, nvt_error *err)
{
    nvenc_slot *slot = nvenc_slot_at(session, session->collected);
    NV_ENC_LOCK_BITSTREAM lock;
    nvt_status status = nvenc_slot_lock(session, slot, &lock, err);
    if (status != NVT_OK)
        return status;
    session->collected++;
    nvt_coded_picture output = {.id = lock.outputTimeStamp,
                                .data = lock.bitstreamBufferPtr,
                                .size = lock.bitstreamSizeInBytes,
                                .key = lock.pictureType == NV_ENC_PIC_TYPE_IDR,
                                .type = picture_type(lock.pictureType),
                                .qp = (int)lock.frameAvgQP,
                                .temporal_layer = session->layered ? (int)lock.temporalId : 0};
    if (output.key)
        session->collected_key = output.id;
    check_ceiling(session, output.size);
    if (take)
        take(user, &output);
    return nvenc_slot_unlock(session, slot, err);
}

nvt_status nvenc_collect(nvt_session *base, nvt_coded_picture_fn *take, void *user, nvt_error *err)
{
    nvenc_session *session = (nvenc_session *)base;
    nvt_status status = nvt_context_push(session->context, err);
    if (status != NVT_OK)
        return status;
    status = take_output(session, take, user, err);
    nvt_context_pop(session->context);
    return status;
}

void nvenc_discard_outputs(nvenc_session *session)
{
    if (session->handle.gone)
        return;
    if (flush(session, NULL) == NVT_OK)
        release(session, 0);
    while (session->collected < session->released && !session->handle.gone) {
        uint64_t before = session->collected;
        take_output(session, NULL, NULL, NULL);
        if (session->collected == before)
            break;
    }
}
