/* An encoder's life: create, open, cancel, close; and what it tells of itself. */
#include "encoder/encoder.h"

#include "core/error.h"
#include "encoder/job_support.h"
#include "encoder/lane.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

nvt_status nvt_encoder_create(void *cuda_context, nvt_encoder **out, nvt_error *err)
{
    if (!out)
        return nvt_null_argument(err);
    nvt_encoder *encoder = *out = calloc(1, sizeof *encoder);
    if (!encoder)
        return nvt_no_memory(err);
    pthread_mutex_init(&encoder->lock, NULL);
    encoder->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    nvt_status status = nvt_cancel_init(&encoder->cancel, err);
    if (status == NVT_OK && encoder->fd < 0)
        status = nvt_fail(err, NVT_ERR_NO_MEMORY, "cannot make a descriptor; raise the limit on files (ulimit -n)");
    if (status == NVT_OK && cuda_context)
        status = nvt_context_wrap(cuda_context, &encoder->given_context, err);
    if (status != NVT_OK)
        nvt_encoder_close(out);
    return status;
}

static nvt_claim *stop(nvt_encoder *encoder)
{
    pthread_mutex_lock(&encoder->lock);
    nvt_stream *stream = encoder->stream;
    encoder->stream = NULL;
    pthread_mutex_unlock(&encoder->lock);
    return nvt_stream_stop(&stream);
}

static void release(nvt_claim *claim)
{
    if (claim)
        nvt_claim_release(&claim);
}

void nvt_encoder_close(nvt_encoder **pointer)
{
    nvt_encoder *encoder = pointer ? *pointer : NULL;
    if (!encoder)
        return;
    *pointer = NULL;
    release(stop(encoder));
    nvt_context_unref(&encoder->given_context);
    nvt_cancel_destroy(&encoder->cancel);
    if (encoder->fd >= 0)
        close(encoder->fd);
    pthread_mutex_destroy(&encoder->lock);
    free(encoder);
}

/* With the encoder's lock. */
static void tell_cancel(nvt_encoder *encoder)
{
    nvt_stream *stream = encoder->stream;
    if (!stream)
        return;
    pthread_mutex_lock(&stream->lock);
    stream->cancelled = nvt_cancelled(&encoder->cancel);
    pthread_cond_broadcast(&stream->room);
    pthread_cond_broadcast(&stream->arrived);
    nvt_stream_signal(stream);
    pthread_mutex_unlock(&stream->lock);
}

void nvt_encoder_cancel(nvt_encoder *encoder)
{
    if (!encoder)
        return;
    pthread_mutex_lock(&encoder->lock);
    nvt_cancel_set(&encoder->cancel);
    tell_cancel(encoder);
    pthread_mutex_unlock(&encoder->lock);
}

static nvt_status discard(nvt_stream *stream, nvt_error *err)
{
    pthread_mutex_lock(&stream->control_lock);
    pthread_mutex_lock(&stream->lock);
    nvt_stream_drop_frames(stream);
    stream->control.kind = NVT_CONTROL_DISCARD;
    nvt_status status = nvt_stream_control(stream, err);
    nvt_stream_drop_packets(stream);
    stream->draining = stream->send_refused = stream->room_to_report = stream->timeline.started = false;
    stream->last_sent_pts = NVT_NO_PTS;
    nvt_stream_signal(stream);
    pthread_mutex_unlock(&stream->lock);
    pthread_mutex_unlock(&stream->control_lock);
    return status == NVT_AGAIN ? NVT_OK : status; /* a failover discards as well */
}

nvt_status nvt_encoder_reset(nvt_encoder *encoder, nvt_error *err)
{
    if (!encoder)
        return nvt_null_argument(err);
    pthread_mutex_lock(&encoder->lock);
    nvt_cancel_clear(&encoder->cancel);
    tell_cancel(encoder);
    pthread_mutex_unlock(&encoder->lock);
    return encoder->stream ? discard(encoder->stream, err) : NVT_OK;
}

static nvt_status check_group(nvt_encoder *const *encoders, nvt_config *const *configs, size_t count, nvt_error *err)
{
    if (!encoders || !configs)
        return nvt_null_argument(err);
    if (count < 1 || count > NVT_MAX_GROUP)
        return nvt_fail(err, NVT_ERR_INVALID, "cannot open %zu encoders together; give 1 to %d", count, NVT_MAX_GROUP);
    for (size_t i = 0; i < count; i++) {
        if (!encoders[i] || !configs[i])
            return nvt_null_argument(err);
        for (size_t j = 0; j < i; j++)
            if (encoders[i] == encoders[j])
                return nvt_fail(err, NVT_ERR_INVALID, "an encoder is listed twice; create one for each config");
    }
    return NVT_OK;
}

/* The GPU that an open encoder is on, which is where its caller will have put the frames; else NULL. */
static const nvt_gpu *present_gpu(nvt_encoder *encoder)
{
    nvt_context *context = nvt_encoder_context(encoder);
    const nvt_gpu *gpu = context ? nvt_context_gpu(context) : NULL;
    nvt_context_unref(&context);
    return gpu;
}

static nvt_status open_group(nvt_encoder *const *encoders, nvt_config *const *configs, size_t count, nvt_seat *room,
                             nvt_stream **streams, nvt_error *err)
{
    nvt_seat *seats[NVT_MAX_GROUP] = {room};
    nvt_status status = NVT_OK;
    for (size_t i = 0; i < count; i++) {
        seats[i] = &room[i];
        room[i] = (nvt_seat){.given_context = encoders[i]->given_context, .near = present_gpu(encoders[i])};
        room[i].claim = stop(encoders[i]);
        if (status == NVT_OK && nvt_cancelled(&encoders[i]->cancel))
            status = nvt_fail(err, NVT_ERR_CANCELLED, "the encoder was cancelled; reset it before opening it");
        if (status == NVT_OK)
            status = nvt_stream_create(nvt_config_copy(configs[i]), room[i].given_context, &streams[i], err);
        if (status == NVT_OK)
            room[i].wanted = streams[i]->wanted;
    }
    if (status == NVT_OK)
        status = nvt_seats_take(seats, count, &encoders[0]->cancel, err);
    for (size_t i = 0; i < count; i++) {
        if (status == NVT_OK)
            status = nvt_stream_start(streams[i], seats[i], encoders[i]->fd, err);
        else
            nvt_seat_leave(seats[i]);
    }
    return status;
}

nvt_status nvt_encoder_open_all(nvt_encoder *const *encoders, nvt_config *const *configs, size_t count, nvt_error *err)
{
    nvt_status status = check_group(encoders, configs, count, err);
    if (status != NVT_OK)
        return status;
    nvt_stream *streams[NVT_MAX_GROUP] = {0};
    nvt_seat *seats = calloc(count, sizeof *seats);
    status = seats ? open_group(encoders, configs, count, seats, streams, err) : nvt_no_memory(err);
    free(seats);
    for (size_t i = 0; i < count; i++) {
        if (status != NVT_OK) {
            release(stop(encoders[i]));
            release(nvt_stream_stop(&streams[i]));
        }
        pthread_mutex_lock(&encoders[i]->lock);
        encoders[i]->stream = streams[i];
        tell_cancel(encoders[i]);
        pthread_mutex_unlock(&encoders[i]->lock);
    }
    return status;
}

nvt_status nvt_encoder_open(nvt_encoder *encoder, const nvt_config *config, nvt_error *err)
{
    return nvt_encoder_open_all(&encoder, &(nvt_config *){(nvt_config *)config}, 1, err);
}

nvt_stream *nvt_encoder_stream(nvt_encoder *encoder, nvt_status *status, nvt_error *err)
{
    if (!encoder)
        *status = nvt_fail(err, NVT_ERR_INVALID, "the encoder is NULL; make one with nvt_encoder_create()");
    else if (!encoder->stream)
        *status = nvt_fail(err, NVT_ERR_STATE, "the encoder is not open; call nvt_encoder_open() first");
    else
        *status = NVT_OK;
    return encoder ? encoder->stream : NULL;
}

int nvt_encoder_fd(const nvt_encoder *encoder)
{
    return encoder ? encoder->fd : -1;
}

nvt_status nvt_encoder_stats(nvt_encoder *encoder, nvt_stats *stats, nvt_error *err)
{
    if (!encoder || !stats)
        return nvt_null_argument(err);
    if (stats->size < sizeof stats->size)
        return nvt_fail(err, NVT_ERR_INVALID, "stats->size is %zu; set it to sizeof(nvt_stats)", stats->size);
    nvt_tally tally;
    nvt_status status;
    pthread_mutex_lock(&encoder->lock);
    nvt_stream *stream = nvt_encoder_stream(encoder, &status, err);
    if (stream) {
        pthread_mutex_lock(&stream->lock);
        tally = stream->tally;
        tally.stats.queued =
            stream->queue_count + (stream->lane ? (int)(stream->lane->staged_count - stream->lane->collected) : 0);
        pthread_mutex_unlock(&stream->lock);
    }
    pthread_mutex_unlock(&encoder->lock);
    if (!stream)
        return status;
    nvt_tally_finish(&tally);
    tally.stats.size = stats->size;
    memcpy(stats, &tally.stats, stats->size < sizeof *stats ? stats->size : sizeof *stats);
    return NVT_OK;
}

nvt_settings nvt_encoder_settings(nvt_encoder *encoder)
{
    pthread_mutex_lock(&encoder->stream->lock);
    nvt_settings settings = encoder->stream->settings;
    pthread_mutex_unlock(&encoder->stream->lock);
    return settings;
}

nvt_status nvt_encoder_get(nvt_encoder *encoder, const char *name, char *value, size_t size, nvt_error *err)
{
    nvt_status status;
    if (!nvt_encoder_stream(encoder, &status, err))
        return status;
    nvt_settings settings = nvt_encoder_settings(encoder);
    return nvt_settings_get(&settings, name, value, size, err);
}

nvt_context *nvt_encoder_context(nvt_encoder *encoder)
{
    nvt_stream *stream = encoder->stream;
    if (!stream)
        return NULL;
    pthread_mutex_lock(&stream->lock);
    nvt_context *context = stream->lane ? nvt_context_ref(stream->lane->seat.context) : NULL;
    pthread_mutex_unlock(&stream->lock);
    return context;
}
