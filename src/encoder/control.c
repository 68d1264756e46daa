/* Changes to a running stream, from any thread. */
#include "encoder/encoder.h"

#include "core/error.h"
#include "core/resolve.h"
#include "encoder/lane.h"

nvt_status nvt_stream_control(nvt_stream *stream, nvt_error *err)
{
    if (!stream->lane) {
        stream->control.kind = NVT_CONTROL_NONE;
        return stream->error.status == NVT_OK ? NVT_AGAIN : nvt_pass_error(err, &stream->error);
    }
    pthread_cond_signal(&stream->lane->work);
    while (stream->control.kind != NVT_CONTROL_NONE)
        pthread_cond_wait(&stream->settled, &stream->lock);
    const nvt_error *result = &stream->control.result;
    return result->status < 0 ? nvt_pass_error(err, result) : result->status;
}

nvt_status nvt_stream_check_flags(const nvt_stream *stream, unsigned flags, nvt_error *err)
{
    if (flags & ~(unsigned)NVT_ALL_FRAME_FLAGS)
        return nvt_fail(err, NVT_ERR_INVALID, "%#x holds unknown frame flags; use NVT_FRAME_ values", flags);
    if (flags & NVT_FRAME_REFRESH && stream->ignores_refresh)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED, "the %s back end cannot start intra refresh on request; force an IDR",
                        stream->backend->name);
    if (flags & NVT_FRAME_REFRESH && stream->settings.intra_refresh.frames <= 0)
        return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                        "intra refresh is off; open the encoder with intra-refresh, or force an IDR");
    return NVT_OK;
}

nvt_status nvt_encoder_request(nvt_encoder *encoder, unsigned frame_flags, nvt_error *err)
{
    nvt_status status;
    nvt_stream *stream = nvt_encoder_stream(encoder, &status, err);
    if (!stream)
        return status;
    pthread_mutex_lock(&stream->lock);
    if ((status = nvt_stream_check_flags(stream, frame_flags, err)) == NVT_OK)
        stream->requested_flags |= frame_flags;
    pthread_mutex_unlock(&stream->lock);
    return status;
}

nvt_status nvt_encoder_headers(nvt_encoder *encoder, const nvt_packet **headers, nvt_error *err)
{
    if (!headers)
        return nvt_null_argument(err);
    *headers = NULL;
    nvt_status status;
    nvt_stream *stream = nvt_encoder_stream(encoder, &status, err);
    if (!stream)
        return status;
    pthread_mutex_lock(&stream->lock);
    nvt_parcel *parcel = nvt_parcel_of_headers(&stream->packing, &stream->headers);
    nvt_size size = stream->settings.size;
    pthread_mutex_unlock(&stream->lock);
    if (!parcel)
        return nvt_no_memory(err);
    parcel->packet.width = size.width;
    parcel->packet.height = size.height;
    *headers = &parcel->packet;
    return NVT_OK;
}

nvt_status nvt_encoder_invalidate(nvt_encoder *encoder, int64_t pts, nvt_error *err)
{
    nvt_status status;
    nvt_stream *stream = nvt_encoder_stream(encoder, &status, err);
    if (!stream)
        return status;
    pthread_mutex_lock(&stream->control_lock);
    pthread_mutex_lock(&stream->lock);
    if (stream->backend->invalidate) {
        stream->control.kind = NVT_CONTROL_INVALIDATE;
        stream->control.pts = pts;
        status = nvt_stream_control(stream, err);
    } else {
        status = nvt_fail(err, NVT_ERR_UNSUPPORTED, "the %s back end cannot invalidate references; force an IDR",
                          stream->backend->name);
    }
    pthread_mutex_unlock(&stream->lock);
    pthread_mutex_unlock(&stream->control_lock);
    return status == NVT_AGAIN ? NVT_OK : status; /* a failover ends with an IDR */
}

static bool same_value(const nvt_settings *a, const nvt_settings *b, nvt_option_id id)
{
    char one[256] = "", other[256] = "";
    nvt_settings_print(a, id, one, sizeof one);
    nvt_settings_print(b, id, other, sizeof other);
    return strcmp(one, other) == 0;
}

static nvt_status check_live(const nvt_stream *stream, const nvt_settings *changes, nvt_error *err)
{
    for (nvt_option_id id = 0; id < NVT_OPTION_COUNT; id++) {
        const nvt_option *option = nvt_option_at(id);
        bool fixed = option->flags & NVT_OPTION_ENCODER && !(option->flags & NVT_OPTION_LIVE);
        if (fixed && changes->origin[id] == NVT_FROM_USER &&
            !same_value(changes, nvt_config_settings(stream->config), id) &&
            !same_value(changes, &stream->settings, id))
            return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                            "%s cannot change while a stream runs; drain, and open the encoder again", option->name);
    }
    return NVT_OK;
}

/* Copies what an update changed, so that what the back end settled for the rest stays. */
static void apply(nvt_settings *settings, const nvt_settings *before, const nvt_settings *after)
{
#define CARRY(field)                                                        \
    if (!same_value(before, after, NVT_OPT_##field)) {                      \
        settings->field = after->field;                                     \
        settings->origin[NVT_OPT_##field] = after->origin[NVT_OPT_##field]; \
    }
    CARRY(quality)
    CARRY(bitrate)
    CARRY(max_bitrate)
    CARRY(buffer_size)
    CARRY(qp)
    CARRY(frame_rate)
    CARRY(input_size)
    CARRY(size)
    CARRY(pixel_aspect)
#undef CARRY
}

static nvt_status update(nvt_stream *stream, const nvt_config *merged, nvt_error *err)
{
    /* Neither the mode of rate control nor the largest size can change. */
    nvt_settings after = *nvt_config_settings(merged);
    after.rate_control = stream->wanted.rate_control;
    after.origin[NVT_OPT_rate_control] = NVT_FROM_USER;
    after.max_size = stream->wanted.max_size;
    nvt_status status = nvt_settings_resolve(&after, err);
    if (status != NVT_OK)
        return status;
    stream->control.kind = NVT_CONTROL_UPDATE;
    stream->control.settings = stream->settings;
    apply(&stream->control.settings, &stream->wanted, &after);
    if ((status = nvt_stream_control(stream, err)) == NVT_OK)
        apply(&stream->wanted, &stream->wanted, &after);
    return status;
}

nvt_status nvt_encoder_update(nvt_encoder *encoder, const nvt_config *changes, nvt_error *err)
{
    nvt_status status;
    nvt_stream *stream = nvt_encoder_stream(encoder, &status, err);
    if (!stream || !changes)
        return stream ? nvt_null_argument(err) : status;
    pthread_mutex_lock(&stream->control_lock);
    nvt_config *merged = nvt_config_copy(stream->updated_config ? stream->updated_config : stream->config);
    status = merged ? nvt_config_merge(merged, changes, NVT_OPTION_LIVE, err) : nvt_no_memory(err);
    pthread_mutex_lock(&stream->lock);
    if (status == NVT_OK)
        status = check_live(stream, nvt_config_settings(changes), err);
    if (status == NVT_OK)
        status = update(stream, merged, err);
    pthread_mutex_unlock(&stream->lock);
    nvt_config_destroy(status == NVT_OK ? &stream->updated_config : &merged);
    if (status == NVT_OK)
        stream->updated_config = merged;
    pthread_mutex_unlock(&stream->control_lock);
    return status;
}
