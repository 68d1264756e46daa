#include "transcode/input/source.h"

#include "core/error.h"
#include "core/log.h"
#include "transcode/common/job_spec.h"
#include "transcode/common/url.h"
#include "transcode/input/caller_input.h"
#include "transcode/input/demo.h"
#include "transcode/input/demuxer.h"
#include "transcode/input/images.h"
#include "transcode/input/read_thread.h"
#include "transcode/input/splice.h"

#include <libavutil/avstring.h>

/* Failed reads in a row, after which the rest counts as unreadable. */
#define MAX_FAILURES 1000
#define TS_PACKET 188

struct nvt_source {
    nvt_source_info info;
    nvt_settings settings; /* of its texts, only input and tls_ca are ours */
    char *name, *shown, *tls_ca;
    AVFormatContext *demo;
    int64_t demo_position;
    bool from_caller;
    nvt_images images;
    nvt_demuxer demuxer;
    nvt_splice splice; /* has streams if a dropped connection is to be retried, or with info.fills */
    nvt_retry retry;
    nvt_reply_start *reply_start; /* of the HTTP reply that ended last */
    int64_t opened;
    bool reconnected;
    int failures;
    int64_t packet_end; /* the position after the last packet */
    bool ended, told_of_limit;

    /* With info.fills. While the thread reads, its caller uses nothing but the splice's streams. */
    nvt_read_thread *thread;
    AVPacket *fetched;
    nvt_cancel closing; /* or the job is cancelled */
};

static bool is_format(const nvt_demuxer *demuxer, const char *names)
{
    return av_match_name(demuxer->format->iformat->name, names);
}

static bool is_live(const nvt_demuxer *demuxer)
{
    if (!demuxer->scheme)
        return !demuxer->seekable && demuxer->settings->realtime != NVT_REALTIME_OFF;
    bool endless = demuxer->format->duration <= 0;
    switch (demuxer->scheme->transport) {
    case NVT_HTTP:
        return endless && (is_format(demuxer, "hls") ||
                           (avio_size(demuxer->io) <= 0 && is_format(demuxer, "flv,live_flv,mpegts,mpjpeg")));
    case NVT_RTSP:
        return endless;
    default:
        return true;
    }
}

static nvt_status connect_first(nvt_source *source, nvt_error *err)
{
    nvt_demuxer *demuxer = &source->demuxer;
    nvt_retry retry = nvt_retry_start(source->settings.wait_for_input ? source->settings.reconnect : 0);
    for (bool first = true;; first = false) {
        nvt_error cause;
        source->opened = nvt_now();
        if (nvt_demuxer_open(demuxer, nvt_connect_time(source->name, &source->settings), &cause) == NVT_OK)
            return NVT_OK;
        if (cause.status != NVT_ERR_INPUT || !demuxer->scheme || nvt_now() >= retry.give_up)
            return nvt_pass_error(err, &cause);
        nvt_log(first ? NVT_LOG_NOTICE : NVT_LOG_INFO, "waiting for the input: %s", cause.message);
        if (!nvt_retry_wait(&retry, demuxer->watch.cancel) && nvt_cancelled(demuxer->watch.cancel))
            return nvt_fail(err, NVT_ERR_CANCELLED, "cancelled");
    }
}

static nvt_status open_demuxer(nvt_source *source, nvt_error *err)
{
    nvt_demuxer *demuxer = &source->demuxer;
    nvt_status status = connect_first(source, err);
    if (status != NVT_OK)
        return status;
    source->info.format = demuxer->format;
    source->info.live = is_live(demuxer);
    source->info.seekable = demuxer->seekable && !source->info.live;
    source->info.fd = demuxer->seekable && !demuxer->scheme ? demuxer->fd : -1;
    source->packet_end = -1;
    source->info.fills = source->info.live && source->closing.fd >= 0;
    if (!source->info.live || (!demuxer->scheme && !source->info.fills))
        return NVT_OK;
    if (!nvt_splice_start(&source->splice, demuxer->format))
        return nvt_no_memory(err);
    source->splice.may_repeat = is_format(demuxer, "hls");
    source->splice.follows_audio = source->info.fills;
    source->info.format = source->splice.streams;
    return NVT_OK;
}

static nvt_status open_source(nvt_source *source, const nvt_cancel *cancel, nvt_error *err)
{
    nvt_url_kind kind = nvt_url_kind_of(source->name);
    source->shown = kind == NVT_URL_PIPE     ? strdup("standard input")
                    : kind == NVT_URL_CALLER ? strdup("the program's input")
                                             : nvt_url_redact(source->name);
    if (!source->shown)
        return nvt_no_memory(err);
    source->settings.input = source->name;
    source->settings.tls_ca = source->tls_ca;
    source->info.name = source->shown;
    source->info.fd = -1;
    source->info.head = source->demuxer.head;
    if (nvt_fills_lost_input(&source->settings)) {
        nvt_status status = nvt_cancel_init(&source->closing, err);
        if (status != NVT_OK)
            return status;
        source->closing.parent = cancel;
        cancel = &source->closing;
    }
    source->demuxer =
        (nvt_demuxer){.settings = &source->settings, .shown = source->shown, .watch.cancel = cancel, .fd = -1};
    source->from_caller = kind == NVT_URL_CALLER;
    if (source->from_caller) {
        source->info.live = source->settings.realtime != NVT_REALTIME_OFF;
        return nvt_caller_input_open(&source->settings, &source->info.format, err);
    }
    if (source->settings.images) {
        nvt_status status = nvt_images_open(&source->images, &source->settings, err);
        source->info.format = source->images.format;
        source->info.remark = source->images.gaps;
        source->info.seekable = true;
        return status;
    }
    if (kind != NVT_URL_DEMO)
        return open_demuxer(source, err);
    source->info.format = source->demo = nvt_demo_describe();
    source->info.seekable = true;
    return source->demo ? NVT_OK : nvt_no_memory(err);
}

nvt_status nvt_source_open(const nvt_settings *settings, const nvt_cancel *cancel, nvt_source **source, nvt_error *err)
{
    nvt_source *made = *source = calloc(1, sizeof *made);
    if (!made)
        return nvt_no_memory(err);
    made->settings = *settings;
    made->demuxer.fd = made->closing.fd = -1;
    made->name = strdup(settings->input);
    made->tls_ca = strdup(settings->tls_ca);
    if (made->name)
        nvt_url_guard(made->name, true);
    nvt_status status = made->name && made->tls_ca ? open_source(made, cancel, err) : nvt_no_memory(err);
    if (status != NVT_OK)
        nvt_source_close(source);
    return status;
}

const nvt_source_info *nvt_source_describe(const nvt_source *source)
{
    return &source->info;
}

/* One reply that holds a whole stream, which may be a file or may be live. */
static bool is_web_stream(const nvt_demuxer *demuxer)
{
    return nvt_demuxer_downloads(demuxer) && !is_format(demuxer, "hls");
}

/* Then it is no live stream, though it may state no length. */
static bool outruns_clock(const nvt_source *source)
{
    int64_t start = source->splice.streams->start_time;
    return !source->reconnected && start != AV_NOPTS_VALUE &&
           av_sat_sub64(source->splice.end, start) > 3 * (nvt_now() - source->opened) + AV_TIME_BASE;
}

static void remember_reply(nvt_source *source)
{
    if (!source->reply_start)
        source->reply_start = malloc(sizeof *source->reply_start);
    if (source->reply_start)
        *source->reply_start = *nvt_download_start(source->demuxer.io);
}

static bool repeats_reply(const nvt_source *source)
{
    if (!source->reply_start || !is_web_stream(&source->demuxer))
        return false;
    const nvt_reply_start *before = source->reply_start, *now = nvt_download_start(source->demuxer.io);
    return memcmp(before->data, now->data, FFMIN(before->size, now->size)) == 0;
}

static bool has_video(const AVFormatContext *format)
{
    for (unsigned i = 0; i < format->nb_streams; i++)
        if (format->streams[i]->codecpar->codec_type == AVMEDIA_TYPE_VIDEO)
            return true;
    return false;
}

/* NVT_AGAIN once it is back, and NVT_END if it stays away or turns out to be a file. */
static nvt_status reconnect(nvt_source *source, int code, nvt_error *err)
{
    nvt_demuxer *demuxer = &source->demuxer;
    /* A connection that brought no picture does not start the time again. */
    if (!source->splice.needs_key) {
        char text[AV_ERROR_MAX_STRING_SIZE];
        nvt_log(NVT_LOG_WARNING, "lost %s (%s)%s", source->shown, nvt_io_watch_cause(&demuxer->watch, code, text),
                source->settings.reconnect == 0 ? "" : "; reconnecting");
        source->retry = nvt_retry_start(source->settings.reconnect);
    }
    if (is_web_stream(demuxer))
        remember_reply(source);
    nvt_demuxer_close(demuxer);
    while (nvt_retry_wait(&source->retry, demuxer->watch.cancel)) {
        nvt_error cause;
        if (nvt_demuxer_open(demuxer, source->settings.network_timeout, &cause) != NVT_OK) {
            nvt_log(NVT_LOG_INFO, "%s", cause.message);
            continue;
        }
        if (!has_video(demuxer->format)) {
            nvt_log(NVT_LOG_INFO, "%s has no video yet", source->shown);
            nvt_demuxer_close(demuxer);
            continue;
        }
        if (repeats_reply(source)) {
            nvt_log(NVT_LOG_NOTICE, "%s starts over, so it is a file and ends here", source->shown);
            return NVT_END;
        }
        if (!nvt_splice_resume(&source->splice, demuxer->format))
            return nvt_fail(err, NVT_ERR_INPUT, "%s came back with another video codec; start again", source->shown);
        source->info.reconnections++;
        nvt_log(NVT_LOG_NOTICE, "reconnected to %s", source->shown);
        source->reconnected = true;
        return NVT_AGAIN;
    }
    if (nvt_cancelled(demuxer->watch.cancel))
        return nvt_fail(err, NVT_ERR_CANCELLED, "cancelled");
    nvt_log(NVT_LOG_NOTICE, "%s has not come back, so the stream ends here", source->shown);
    return NVT_END;
}

/* A reply that is cut inside a chunk can look like one that ends with its connection. */
static bool ends_in_ts_packet(const nvt_demuxer *demuxer)
{
    return is_format(demuxer, "mpegts") && demuxer->head[0] == 'G' && demuxer->head[TS_PACKET] == 'G' &&
           demuxer->io->pos % TS_PACKET != 0;
}

/* Over HTTP, unlike the others, a stream that has ended can mostly be told from one that broke off. */
static nvt_status end_web_stream(nvt_source *source, int code, nvt_error *err)
{
    nvt_demuxer *demuxer = &source->demuxer;
    bool closed = nvt_download_was_closed(demuxer->io);
    if (code == AVERROR_EOF && !closed)
        return NVT_END;
    bool broken = code != AVERROR_EOF || ends_in_ts_packet(demuxer);
    bool is_file = demuxer->web.gave_up || (code == AVERROR_EOF && outruns_clock(source));
    nvt_status status = is_file ? NVT_END : reconnect(source, code, err);
    if (status == NVT_END && broken)
        return nvt_fail(err, NVT_ERR_INPUT, "the server's reply for %s broke off before its end", source->shown);
    return status;
}

static nvt_status end_connection(nvt_source *source, int code, nvt_error *err)
{
    const nvt_demuxer *demuxer = &source->demuxer;
    if (is_web_stream(demuxer))
        return end_web_stream(source, code, err);
    if (demuxer->parts.failed)
        return reconnect(source, demuxer->parts.error, err);
    return code == AVERROR_EOF && demuxer->scheme->transport == NVT_HTTP ? NVT_END : reconnect(source, code, err);
}

static bool wanted(nvt_source *source, const AVPacket *packet)
{
    const AVStream *stream = source->info.format->streams[packet->stream_index];
    if (packet->stream_index < NVT_MAX_STREAMS)
        return stream->discard < AVDISCARD_ALL;
    if (!source->told_of_limit)
        nvt_log(NVT_LOG_NOTICE, "%s: left out the streams beyond the first %d", source->shown, NVT_MAX_STREAMS);
    source->told_of_limit = true;
    return false;
}

/* Y4M's demuxer takes half a picture for the end. */
static bool ends_in_picture(nvt_source *source)
{
    const nvt_demuxer *demuxer = &source->demuxer;
    bool cut =
        source->packet_end >= 0 && is_format(demuxer, "yuv4mpegpipe") && avio_tell(demuxer->io) > source->packet_end;
    source->packet_end = -1;
    return cut;
}

static nvt_status handle_failure(nvt_source *source, int code, nvt_error *err)
{
    nvt_demuxer *demuxer = &source->demuxer;
    if (nvt_cancelled(demuxer->watch.cancel) || demuxer->parts.strayed)
        return nvt_demuxer_fail(demuxer, code, err);
    if ((code == AVERROR(EAGAIN) || code == AVERROR_INVALIDDATA) && ++source->failures < MAX_FAILURES)
        return code == AVERROR(EAGAIN) ? NVT_AGAIN : NVT_DAMAGED;
    if (source->splice.streams && demuxer->scheme)
        return end_connection(source, code, err);
    if (code == AVERROR_EOF && demuxer->parts.failed + demuxer->parts.lost > 0) {
        demuxer->parts.lost += demuxer->parts.failed;
        demuxer->parts.failed = 0;
        source->ended = true;
        return NVT_AGAIN;
    }
    if (code == AVERROR_EOF)
        return ends_in_picture(source) ? NVT_DAMAGED : NVT_END;
    return nvt_demuxer_fail(demuxer, code, err);
}

/* All that may block. NVT_AGAIN if there is no packet yet. */
static nvt_status fetch(nvt_source *source, AVPacket *packet, nvt_error *err)
{
    if (nvt_cancelled(source->demuxer.watch.cancel))
        return nvt_fail(err, NVT_ERR_CANCELLED, "cancelled");
    if (source->demuxer.parts.lost > 0) {
        source->demuxer.parts.lost--;
        return NVT_DAMAGED;
    }
    if (source->ended)
        return NVT_END;
    if (source->images.format)
        return nvt_images_read(&source->images, packet, err);
    /* A live stream is not taken up at the byte where it broke off. */
    if (source->splice.streams && is_web_stream(&source->demuxer))
        source->demuxer.web.patience = outruns_clock(source) ? source->settings.reconnect : 0;
    if (source->from_caller)
        return nvt_caller_input_read(&source->settings, source->demuxer.watch.cancel, packet, err);
    if (source->demo) {
        int code = nvt_demo_packet(source->demo_position++, packet);
        return code >= 0 ? NVT_OK : code == AVERROR_EOF ? NVT_END : nvt_no_memory(err);
    }
    int code = nvt_demuxer_read(&source->demuxer, packet);
    if (code < 0)
        return handle_failure(source, code, err);
    source->failures = 0;
    source->packet_end = source->demuxer.io ? avio_tell(source->demuxer.io) : -1;
    return NVT_OK;
}

static nvt_status fetch_on_thread(void *user, nvt_error *err)
{
    nvt_source *source = user;
    return fetch(source, source->fetched, err);
}

static nvt_status start_thread(nvt_source *source, nvt_error *err)
{
    source->fetched = av_packet_alloc();
    return source->fetched ? nvt_read_thread_start(fetch_on_thread, source, &source->thread, err) : nvt_no_memory(err);
}

static nvt_status admit(nvt_source *source, AVPacket *packet, bool *resumed)
{
    if (source->images.format ||
        (source->splice.streams ? nvt_splice_packet(&source->splice, packet, resumed) : wanted(source, packet)))
        return NVT_OK;
    av_packet_unref(packet);
    return NVT_AGAIN;
}

nvt_status nvt_source_read_until(nvt_source *source, int64_t deadline, AVPacket *packet, bool *resumed, nvt_error *err)
{
    *resumed = false;
    nvt_status status = source->info.fills && !source->fetched ? start_thread(source, err) : NVT_OK;
    if (status != NVT_OK)
        return status;
    do {
        if (!source->thread)
            status = fetch(source, packet, err);
        else if (nvt_read_thread_await(source->thread, deadline, &status, err))
            av_packet_move_ref(packet, source->fetched);
        else
            return NVT_AGAIN;
        if (status == NVT_OK)
            status = admit(source, packet, resumed);
    } while (status == NVT_AGAIN);
    source->ended |= status != NVT_OK && status != NVT_DAMAGED;
    return status;
}

nvt_status nvt_source_read(nvt_source *source, AVPacket *packet, bool *resumed, nvt_error *err)
{
    return nvt_source_read_until(source, NVT_NEVER, packet, resumed, err);
}

nvt_status nvt_source_seek(nvt_source *source, int stream, int64_t time, nvt_error *err)
{
    if (!source->info.seekable)
        return nvt_fail(err, NVT_ERR_INPUT, "%s can only be read from start to end", source->shown);
    source->ended = false;
    source->failures = 0;
    source->packet_end = -1;
    if (source->images.format) {
        source->images.next = av_clip64(time, 0, source->images.count - 1);
        return NVT_OK;
    }
    if (source->demo) {
        source->demo_position =
            nvt_demo_find(av_rescale_q(time, source->demo->streams[stream]->time_base, AV_TIME_BASE_Q));
        return NVT_OK;
    }
    nvt_io_watch_start(&source->demuxer.watch, NVT_NO_LIMIT);
    int code = av_seek_frame(source->demuxer.format, stream, time, AVSEEK_FLAG_BACKWARD);
    return code < 0 ? nvt_demuxer_fail(&source->demuxer, code, err) : NVT_OK;
}

void nvt_source_close(nvt_source **source)
{
    nvt_source *closing = *source;
    if (!closing)
        return;
    if (closing->thread)
        nvt_cancel_set(&closing->closing);
    nvt_read_thread_stop(&closing->thread);
    av_packet_free(&closing->fetched);
    nvt_demuxer_close(&closing->demuxer);
    nvt_cancel_destroy(&closing->closing);
    avformat_free_context(closing->splice.streams);
    avformat_free_context(closing->demo);
    nvt_images_close(&closing->images);
    if (closing->name)
        nvt_url_guard(closing->name, false);
    free(closing->name);
    free(closing->shown);
    free(closing->tls_ca);
    free(closing->reply_start);
    free(closing);
    *source = NULL;
}
