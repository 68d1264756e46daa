/* A connection. A thread of its own sends, so that a slow or absent peer never holds up a live input. */
#include "core/error.h"
#include "core/log.h"
#include "transcode/common/avio_fd.h"
#include "transcode/common/network.h"
#include "transcode/common/tls.h"
#include "transcode/output/muxer.h"

#define QUEUE_PACKETS 4096
#define QUEUE_BYTES (32 << 20)
/* The rest are microseconds. */
#define QUEUE_TIME (10 * (int64_t)AV_TIME_BASE) /* how far behind a live input the peer may fall */
#define READ_AHEAD AV_TIME_BASE                 /* how far ahead of the peer a file is encoded */
#define KEY_WAIT (12 * (int64_t)AV_TIME_BASE)   /* a stream with intra refresh has no key frame to wait for */
#define POLL_TIME 50000

typedef struct live_output {
    const nvt_scheme *scheme;
    nvt_cancel stop; /* the output is being destroyed */
    pthread_t thread;
    bool running;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    AVPacket *queue[QUEUE_PACKETS];
    int first, count;
    int64_t queued_bytes;
    bool gap;     /* packets were dropped before the first in the queue */
    bool ending;  /* no more will come */
    bool stopped; /* the sender takes no more; error says why, if it failed */
    nvt_error error;

    /* The sender's own. */
    nvt_io_watch watch;
    nvt_muxer muxer;
    AVIOContext *io;
    int64_t skip_until;   /* while waiting for a key frame, when to give that up; else AV_NOPTS_VALUE */
    int64_t clock_offset; /* the wall's time less the stream's, or AV_NOPTS_VALUE */
    bool skipping;
} live_output;

static int64_t time_of(const nvt_output *output, const AVPacket *packet)
{
    return av_rescale_q(packet->dts, output->stream_list->streams[packet->stream_index]->time_base, AV_TIME_BASE_Q);
}

static bool interrupted(const nvt_output *output)
{
    const live_output *state = output->state;
    return nvt_cancelled(&state->stop) || nvt_cancelled(output->cancel);
}

static int should_stop(void *opaque)
{
    live_output *state = opaque;
    AVIOInterruptCB watch = nvt_io_watch_callback(&state->watch);
    return nvt_cancelled(&state->stop) || watch.callback(watch.opaque);
}

static void disconnect(live_output *state)
{
    if (!state->muxer.format)
        return;
    if (!state->watch.expired)
        nvt_io_watch_start(&state->watch, NVT_GRACE);
    avio_closep(&state->io);
    nvt_muxer_free(&state->muxer);
}

static int connect_peer(nvt_output *output, double timeout)
{
    live_output *state = output->state;
    nvt_io_watch_start(&state->watch, timeout);
    AVDictionary *options = nvt_scheme_options(state->scheme, true, output->settings);
    AVIOInterruptCB callback = {should_stop, state};
    int code = nvt_muxer_create(&state->muxer, output, output->stream_list, NVT_MUX_STREAM);
    if (code >= 0)
        state->muxer.format->interrupt_callback = callback;
    if (code >= 0 && state->scheme->transport != NVT_RTSP)
        code = avio_open2(&state->io, output->name, AVIO_FLAG_WRITE, &callback, &options);
    if (code >= 0)
        code = nvt_muxer_start(&state->muxer, state->io, &options);
    av_dict_free(&options);
    code = nvt_tls_diagnose(output->name, code, output->settings, &callback);
    if (code < 0)
        disconnect(state);
    state->clock_offset = AV_NOPTS_VALUE;
    return code;
}

/* RTSP's muxer closes its connections only in its trailer. */
static void drop_connection(live_output *state)
{
    if (state->muxer.format && state->scheme->transport == NVT_RTSP) {
        state->watch.expired = true;
        nvt_muxer_finish(&state->muxer);
    }
    disconnect(state);
}

static nvt_status fail(const nvt_output *output, int code, const char *what, nvt_error *err)
{
    const live_output *state = output->state;
    if (interrupted(output))
        return nvt_fail(err, NVT_ERR_CANCELLED, "cancelled");
    char text[AV_ERROR_MAX_STRING_SIZE];
    const char *usual = "; check the address and the key, and that the server is running";
    return nvt_fail(err, NVT_ERR_OUTPUT, "%s %s: %s%s%s", what, output->shown,
                    nvt_io_watch_cause(&state->watch, code, text), code == NVT_AVERROR_CERTIFICATE ? "" : usual,
                    nvt_tls_remedy(output->name, code, output->settings));
}

static nvt_status reconnect(nvt_output *output, int code, nvt_error *err)
{
    live_output *state = output->state;
    char text[AV_ERROR_MAX_STRING_SIZE];
    if (!interrupted(output) && output->settings->reconnect != 0)
        nvt_log(NVT_LOG_WARNING, "lost %s (%s); reconnecting", output->shown,
                nvt_io_watch_cause(&state->watch, code, text));
    nvt_status status = fail(output, code, "lost", err);
    output->health->state = NVT_OUTPUT_RECONNECTING;
    drop_connection(state);
    nvt_retry retry = nvt_retry_start(output->settings->reconnect);
    while (!interrupted(output) && nvt_retry_wait(&retry, &state->stop)) {
        code = connect_peer(output, output->settings->network_timeout);
        if (code >= 0) {
            nvt_log(NVT_LOG_NOTICE, "reconnected to %s", output->shown);
            output->gaps++;
            output->health->reconnections++;
            output->health->state = NVT_OUTPUT_WRITING;
            state->skipping = true;
            state->skip_until = AV_NOPTS_VALUE;
            return NVT_OK;
        }
        status = fail(output, code, "gave up reconnecting to", err);
    }
    return interrupted(output) ? fail(output, code, "lost", err) : status;
}

/* After a gap the stream goes on from a key frame. */
static bool skip(const nvt_output *output, const AVPacket *packet)
{
    live_output *state = output->state;
    if (!state->skipping)
        return false;
    int64_t time = time_of(output, packet);
    if (state->skip_until == AV_NOPTS_VALUE)
        state->skip_until = time + KEY_WAIT;
    state->skipping = packet->stream_index != 0 || (!(packet->flags & AV_PKT_FLAG_KEY) && time < state->skip_until);
    output->health->dropped += state->skipping && packet->stream_index == 0;
    return state->skipping;
}

/* Servers and players expect a file at the speed at which it plays. */
static void pace(const nvt_output *output, const AVPacket *packet)
{
    live_output *state = output->state;
    if (output->live_input || packet->stream_index != 0)
        return;
    int64_t time = time_of(output, packet);
    if (state->clock_offset == AV_NOPTS_VALUE)
        state->clock_offset = nvt_now() - time;
    for (int64_t now; !interrupted(output) && (now = nvt_now()) < state->clock_offset + time;)
        nvt_sleep(&state->stop, FFMIN(state->clock_offset + time, now + POLL_TIME));
}

static AVPacket *pop(live_output *state)
{
    AVPacket *packet = state->queue[state->first];
    state->first = (state->first + 1) % QUEUE_PACKETS;
    state->count--;
    state->queued_bytes -= packet->size;
    return packet;
}

static void clear_queue(live_output *state)
{
    while (state->count > 0) {
        AVPacket *packet = pop(state);
        av_packet_free(&packet);
    }
}

/* NULL at the end. */
static AVPacket *next_packet(live_output *state)
{
    pthread_mutex_lock(&state->lock);
    while (state->count == 0 && !state->ending)
        pthread_cond_wait(&state->changed, &state->lock);
    AVPacket *packet = state->count > 0 ? pop(state) : NULL;
    if (state->gap) {
        state->skipping = true;
        state->skip_until = AV_NOPTS_VALUE;
        state->gap = false;
    }
    pthread_cond_broadcast(&state->changed);
    pthread_mutex_unlock(&state->lock);
    return packet;
}

static nvt_status end_stream(nvt_output *output, nvt_error *err)
{
    live_output *state = output->state;
    nvt_io_watch_start(&state->watch, output->settings->network_timeout);
    int code = nvt_muxer_finish(&state->muxer);
    /* SRT discards what its peer has not played out when the connection closes. */
    if (code >= 0 && state->scheme->transport == NVT_SRT)
        nvt_sleep(&state->stop, nvt_deadline(0.5));
    nvt_status status = code < 0 ? fail(output, code, "lost", err) : NVT_OK;
    disconnect(state);
    return status;
}

static void *send_all(void *opaque)
{
    nvt_output *output = opaque;
    live_output *state = output->state;
    nvt_error error = {0};
    nvt_status status = NVT_OK;
    for (AVPacket *packet; status == NVT_OK && (packet = next_packet(state)); av_packet_free(&packet)) {
        if (skip(output, packet))
            continue;
        pace(output, packet);
        bool is_video = packet->stream_index == 0;
        nvt_io_watch_start(&state->watch, output->settings->network_timeout);
        int code = nvt_muxer_write(&state->muxer, packet);
        /* RTSP's muxer overlooks a write that timed out. */
        if (code < 0 || state->watch.expired) {
            output->health->dropped += is_video;
            status = reconnect(output, code, &error);
        }
    }
    if (status == NVT_OK)
        status = end_stream(output, &error);

    pthread_mutex_lock(&state->lock);
    state->stopped = true;
    /* A peer that is away when the user stops the job is no failure. */
    if (status != NVT_OK && status != NVT_ERR_CANCELLED)
        state->error = error;
    if (status != NVT_OK)
        output->health->state = NVT_OUTPUT_FAILED;
    pthread_cond_broadcast(&state->changed);
    pthread_mutex_unlock(&state->lock);
    return NULL;
}

static nvt_status create(nvt_output *output, nvt_error *err)
{
    live_output *state = calloc(1, sizeof *state);
    if (!state)
        return nvt_no_memory(err);
    nvt_status status = nvt_cancel_init(&state->stop, err);
    if (status != NVT_OK) {
        free(state);
        return status;
    }
    output->state = state;
    state->watch = (nvt_io_watch){.cancel = output->cancel, .grace = NVT_GRACE};
    pthread_mutex_init(&state->lock, NULL);
    nvt_cond_init(&state->changed);
    status = nvt_tls_check_settings(output->settings, err);
    return status == NVT_OK ? nvt_scheme_find(output->name, true, &state->scheme, err) : status;
}

static nvt_status start(nvt_output *output, nvt_error *err)
{
    live_output *state = output->state;
    nvt_tls_warn(output->name, output->settings);
    int code = connect_peer(output, nvt_connect_time(output->name, output->settings));
    if (code < 0)
        return fail(output, code, "cannot connect to", err);
    nvt_status status = nvt_thread_start(&state->thread, "nvt-send", send_all, output, err);
    state->running = status == NVT_OK;
    return status;
}

static bool is_full(const nvt_output *output, const AVPacket *next)
{
    const live_output *state = output->state;
    if (state->count == 0)
        return false;
    int64_t span = time_of(output, next) - time_of(output, state->queue[state->first]);
    return state->count == QUEUE_PACKETS || state->queued_bytes > QUEUE_BYTES ||
           span > (output->live_input ? QUEUE_TIME : READ_AHEAD);
}

static nvt_status write_packet(nvt_output *output, AVPacket *packet, nvt_error *err)
{
    live_output *state = output->state;
    AVPacket *kept = av_packet_alloc();
    if (!kept || av_packet_ref(kept, packet) < 0) {
        av_packet_free(&kept);
        return nvt_no_memory(err);
    }
    pthread_mutex_lock(&state->lock);
    while (!output->live_input && !state->stopped && is_full(output, kept))
        pthread_cond_wait(&state->changed, &state->lock);
    if (!state->stopped && is_full(output, kept)) {
        if (!state->gap)
            nvt_log(NVT_LOG_WARNING, "%s does not keep up; dropping video until it does", output->shown);
        for (int i = 0; i < state->count; i++)
            output->health->dropped += state->queue[(state->first + i) % QUEUE_PACKETS]->stream_index == 0;
        clear_queue(state);
        state->gap = true;
    }
    if (state->stopped) {
        av_packet_free(&kept);
    } else {
        state->queue[(state->first + state->count++) % QUEUE_PACKETS] = kept;
        state->queued_bytes += kept->size;
        pthread_cond_broadcast(&state->changed);
    }
    nvt_status status = state->error.status < 0 ? nvt_pass_error(err, &state->error) : NVT_OK;
    pthread_mutex_unlock(&state->lock);
    return status;
}

static void join_sender(live_output *state, bool discard)
{
    pthread_mutex_lock(&state->lock);
    if (discard)
        clear_queue(state);
    state->ending = true;
    pthread_cond_broadcast(&state->changed);
    pthread_mutex_unlock(&state->lock);
    if (state->running)
        pthread_join(state->thread, NULL);
    state->running = false;
}

static nvt_status complete(nvt_output *output, nvt_error *err)
{
    live_output *state = output->state;
    join_sender(state, false);
    return state->error.status < 0 ? nvt_pass_error(err, &state->error) : NVT_OK;
}

static void destroy(nvt_output *output)
{
    live_output *state = output->state;
    nvt_cancel_set(&state->stop);
    join_sender(state, true);
    drop_connection(state);
    pthread_cond_destroy(&state->changed);
    pthread_mutex_destroy(&state->lock);
    nvt_cancel_destroy(&state->stop);
    free(state);
}

const nvt_output_ops nvt_live_output = {create, start, write_packet, complete, NULL, NULL, destroy};
