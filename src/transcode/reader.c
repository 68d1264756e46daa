#include "transcode/reader.h"

#include "core/error.h"
#include "core/log.h"
#include "transcode/io/name.h"

#define PREROLL NVT_SECOND /* for audio decoders to settle */

static bool is_video(const AVStream *stream)
{
    return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
           !(stream->disposition & (AV_DISPOSITION_ATTACHED_PIC | AV_DISPOSITION_TIMED_THUMBNAILS));
}

/* Among equals the first wins, except that of a broadcast's or playlist's programmes the largest does. */
static int64_t merit(const AVFormatContext *format, const AVStream *stream)
{
    const AVCodecParameters *p = stream->codecpar;
    int rank = 8 * (avcodec_find_decoder(p->codec_id) != NULL) + 4 * (p->width > 0) +
               2 * (stream->nb_frames != 1 && !(stream->disposition & AV_DISPOSITION_STILL_IMAGE)) +
               !!(stream->disposition & AV_DISPOSITION_DEFAULT);
    return ((int64_t)rank << 32) + (format->nb_programs > 1 ? av_clip64((int64_t)p->width * p->height, 0, INT_MAX) : 0);
}

static nvt_status choose_video(nvt_reader *r, nvt_error *err)
{
    const AVFormatContext *format = r->info.format;
    bool audio = false;
    for (unsigned i = 0; i < format->nb_streams; i++) {
        AVStream *stream = format->streams[i];
        audio |= stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO;
        if (is_video(stream) && (!r->video || merit(format, stream) > merit(format, r->video)))
            r->video = stream;
    }
    if (!r->video)
        return nvt_fail(err, NVT_ERR_INPUT, "%s has no video stream%s; give a video file", r->info.name,
                        audio ? ", only audio" : "");
    if (!avcodec_find_decoder(r->video->codecpar->codec_id))
        return nvt_fail(err, NVT_ERR_INPUT, "%s: this FFmpeg has no decoder for its video (%s); install one that has",
                        r->info.name, avcodec_get_name(r->video->codecpar->codec_id));
    return NVT_OK;
}

bool nvt_reader_includes(const nvt_reader *r, const AVStream *stream)
{
    AVProgram *own = av_find_program_from_stream(r->info.format, NULL, r->video->index);
    if (!own || !av_find_program_from_stream(r->info.format, NULL, stream->index))
        return true;
    for (unsigned i = 0; i < own->nb_stream_indexes; i++)
        if (own->stream_index[i] == (unsigned)stream->index)
            return true;
    return false;
}

static bool is_wanted(const nvt_reader *r, const AVStream *stream)
{
    enum AVMediaType type = stream->codecpar->codec_type;
    return stream == r->video || (nvt_reader_includes(r, stream) && type != AVMEDIA_TYPE_DATA && !is_video(stream) &&
                                  (type != AVMEDIA_TYPE_AUDIO || r->settings->audio != NVT_AUDIO_NONE));
}

static void forget(nvt_reader *r)
{
    const AVInputFormat *kind = r->info.format->iformat;
    nvt_clock_init(&r->clock, r->info.live || (kind->flags & AVFMT_TS_DISCONT) || !strcmp(kind->name, "flv"));
    nvt_backlog_drop(&r->ahead, r->ahead.count);
    r->audit = (nvt_audit){0};
    r->ended = false;
}

nvt_status nvt_reader_open(const nvt_settings *settings, const nvt_cancel *cancel, nvt_reader **reader, nvt_error *err)
{
    nvt_reader *r = *reader = calloc(1, sizeof *r);
    if (!r)
        return nvt_no_memory(err);
    r->settings = settings;
    r->cancel = cancel;
    r->packet = av_packet_alloc();
    nvt_status status = r->packet ? nvt_source_open(settings, cancel, &r->source, err) : nvt_no_memory(err);
    if (status == NVT_OK) {
        r->info = *nvt_source_describe(r->source);
        status = choose_video(r, err);
    }
    if (status != NVT_OK) {
        nvt_reader_close(reader);
        return status;
    }
    AVFormatContext *format = r->info.format;
    for (unsigned i = 0; i < format->nb_streams && !nvt_audit_needs_all(format); i++)
        if (!is_wanted(r, format->streams[i]))
            format->streams[i]->discard = AVDISCARD_ALL;
    forget(r);
    return NVT_OK;
}

static void end(nvt_reader *r, const nvt_error *cause)
{
    r->ended = true;
    if (cause) {
        nvt_log(NVT_LOG_WARNING, "%s", cause->message);
        r->audit.cut = true;
    }
    const char *input = r->settings->input;
    bool file = r->info.seekable && nvt_name_kind_of(input) == NVT_NAME_FILE;
    if (!r->info.live)
        nvt_audit_end(&r->audit, r->info.format, r->video, file ? input : NULL);
}

static nvt_status fetch(nvt_reader *r, AVPacket *packet, nvt_error *err)
{
    while (!r->ended) {
        if (nvt_cancelled(r->cancel))
            return nvt_fail(err, NVT_ERR_CANCELLED, "the job was stopped");
        nvt_error cause;
        bool resumed;
        nvt_status status = nvt_source_read(r->source, packet, &resumed, &cause);
        if (status == NVT_OK) {
            const AVStream *stream = r->info.format->streams[packet->stream_index];
            nvt_audit_packet(&r->audit, r->info.format, packet, nvt_clock_mend(&r->clock, stream, packet));
            return NVT_OK;
        }
        if (status == NVT_DAMAGED)
            r->audit.holes++;
        else if (status == NVT_END || status == NVT_ERR_INPUT)
            end(r, status == NVT_END ? NULL : &cause);
        else
            return nvt_pass_error(err, &cause);
    }
    return NVT_END;
}

nvt_status nvt_reader_read(nvt_reader *r, AVPacket *packet, nvt_error *err)
{
    if (!r->ahead.count)
        return fetch(r, packet, err);
    nvt_backlog_take(&r->ahead, packet);
    return NVT_OK;
}

nvt_status nvt_reader_peek(nvt_reader *r, size_t *index, const AVPacket **packet, nvt_error *err)
{
    do {
        if (*index == r->ahead.count) {
            nvt_status status = nvt_backlog_full(&r->ahead) ? NVT_END : fetch(r, r->packet, err);
            if (status != NVT_OK)
                return status;
            if (!nvt_backlog_add(&r->ahead, r->packet))
                return nvt_no_memory(err);
        }
        *packet = nvt_backlog_at(&r->ahead, (*index)++)->packet;
    } while ((*packet)->stream_index != r->video->index);
    return NVT_OK;
}

/* Whether decoding from this packet on gives every picture from @p time on. A DTS runs ahead of its picture. */
static bool leads_to(const nvt_reader *r, const AVPacket *packet, int64_t time)
{
    int64_t own = nvt_packet_time(packet, r->video);
    int64_t lead = packet->pts == AV_NOPTS_VALUE ? NVT_SECOND : 0;
    return (packet->flags & AV_PKT_FLAG_KEY) && own != AV_NOPTS_VALUE && own + lead <= time;
}

/* Containers land behind the target at times, so each try is checked, and the next goes further back. */
static nvt_status seek(nvt_reader *r, int64_t time, int64_t beginning, nvt_error *err)
{
    for (int64_t margin = PREROLL;; margin *= 4) {
        int64_t target = FFMAX(time - margin, beginning);
        nvt_status status = nvt_source_seek(r->source, r->video->index, nvt_ticks(target, r->video->time_base), err);
        if (status != NVT_OK) /* reading on will get there, unless an earlier try has gone too far */
            return status == NVT_ERR_CANCELLED || margin > PREROLL ? status : NVT_OK;
        forget(r);
        size_t index = 0;
        const AVPacket *packet;
        status = nvt_reader_peek(r, &index, &packet, err);
        if (status < 0)
            return status;
        if (target == beginning || (status == NVT_OK && leads_to(r, packet, time)))
            return NVT_OK;
    }
}

typedef struct goal {
    const nvt_reader *reader;
    int64_t time;
} goal;

static bool matters(void *user, const AVPacket *packet)
{
    const goal *g = user;
    const AVStream *stream = g->reader->info.format->streams[packet->stream_index];
    int64_t time = nvt_packet_time(packet, stream);
    return stream != g->reader->video && time != AV_NOPTS_VALUE &&
           time + nvt_microseconds(packet->duration, stream->time_base) > g->time - PREROLL;
}

nvt_status nvt_reader_skip_to(nvt_reader *r, int64_t time, int64_t *first, nvt_error *err)
{
    size_t index = 0;
    const AVPacket *packet;
    *first = AV_NOPTS_VALUE;
    nvt_status status = nvt_reader_peek(r, &index, &packet, err);
    if (status != NVT_OK || (r->info.format->iformat->flags & AVFMT_NOTIMESTAMPS))
        return status < 0 ? status : NVT_OK;
    int64_t beginning = nvt_packet_time(packet, r->video);
    if (r->info.seekable && !r->clock.may_jump && beginning != AV_NOPTS_VALUE && time - beginning > 2 * PREROLL)
        status = seek(r, time, beginning, err);

    bool timed = true;
    for (index = 0; status == NVT_OK && (status = nvt_reader_peek(r, &index, &packet, err)) == NVT_OK;) {
        if (leads_to(r, packet, time)) {
            index -= nvt_backlog_sift(&r->ahead, index - 1, matters, &(goal){r, time});
            r->audit.holes = r->audit.doubts = 0;
            memset(r->audit.doubted_lately, 0, sizeof r->audit.doubted_lately);
        }
        int64_t own = nvt_packet_time(packet, r->video), dts = nvt_microseconds(packet->dts, r->video->time_base);
        if (own >= time && !(packet->flags & AV_PKT_FLAG_DISCARD)) {
            *first = *first == AV_NOPTS_VALUE ? own : FFMIN(*first, own);
            timed &= packet->pts != AV_NOPTS_VALUE;
        }
        if (*first != AV_NOPTS_VALUE && (dts >= *first || own > *first + NVT_MAX_PAUSE))
            break;
    }
    if (!timed)
        *first = AV_NOPTS_VALUE;
    return status < 0 ? status : NVT_OK;
}

void nvt_reader_close(nvt_reader **reader)
{
    nvt_reader *r = *reader;
    if (!r)
        return;
    nvt_backlog_free(&r->ahead);
    av_packet_free(&r->packet);
    nvt_source_close(&r->source);
    free(r);
    *reader = NULL;
}
