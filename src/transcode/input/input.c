#include "transcode/input/input.h"

#include "core/error.h"
#include "core/log.h"
#include "transcode/common/av_compat.h"
#include "transcode/common/random_access.h"
#include "transcode/common/url.h"
#include "transcode/input/seek_state.h"

#include <libavutil/avstring.h>

#define PREROLL NVT_SECOND /* for audio decoders to settle */

static bool is_video(const AVStream *stream)
{
    return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
           !(stream->disposition & (AV_DISPOSITION_ATTACHED_PIC | AV_DISPOSITION_TIMED_THUMBNAILS));
}

/* One that a later table has withdrawn has no streams. */
static int count_programs(const AVFormatContext *format)
{
    int count = 0;
    for (unsigned i = 0; i < format->nb_programs; i++)
        count += format->programs[i]->nb_stream_indexes > 0;
    return count;
}

/* Among equals the first wins, except that of a broadcast's or playlist's programmes the largest does. */
static int64_t merit(const AVFormatContext *format, const AVStream *stream)
{
    const AVCodecParameters *p = stream->codecpar;
    int rank = 8 * (avcodec_find_decoder(p->codec_id) != NULL) + 4 * (p->width > 0) +
               2 * (stream->nb_frames != 1 && !(stream->disposition & AV_DISPOSITION_STILL_IMAGE)) +
               !!(stream->disposition & AV_DISPOSITION_DEFAULT);
    return ((int64_t)rank << 32) +
           (count_programs(format) > 1 ? av_clip64((int64_t)p->width * p->height, 0, INT_MAX) : 0);
}

static nvt_status choose_video(nvt_input *in, nvt_error *err)
{
    const AVFormatContext *format = in->info.format;
    bool audio = false;
    for (unsigned i = 0; i < format->nb_streams; i++) {
        AVStream *stream = format->streams[i];
        audio |= stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO;
        if (is_video(stream) && (!in->video || merit(format, stream) > merit(format, in->video)))
            in->video = stream;
    }
    if (!in->video)
        return nvt_fail(err, NVT_ERR_INPUT, "%s has no video stream%s; give a video file", in->info.name,
                        audio ? ", only audio" : "");
    if (!avcodec_find_decoder(in->video->codecpar->codec_id))
        return nvt_fail(err, NVT_ERR_INPUT, "%s: this FFmpeg has no decoder for its video (%s); install one that has",
                        in->info.name, avcodec_get_name(in->video->codecpar->codec_id));
    return NVT_OK;
}

static const AVProgram *main_program(const nvt_input *in)
{
    const AVFormatContext *format = in->info.format;
    for (unsigned i = 0; i < format->nb_programs; i++)
        if (format->programs[i]->id == in->router.routes[in->video->index].program)
            return format->programs[i]->nb_stream_indexes ? format->programs[i] : NULL;
    return av_find_program_from_stream(in->info.format, NULL, in->video->index);
}

bool nvt_input_includes(const nvt_input *in, const AVStream *stream)
{
    const AVProgram *own = main_program(in);
    if (!own || (stream->index < NVT_MAX_STREAMS && in->router.wanted[stream->index]) ||
        !av_find_program_from_stream(in->info.format, NULL, stream->index))
        return true;
    for (unsigned i = 0; i < own->nb_stream_indexes; i++)
        if (own->stream_index[i] == (unsigned)stream->index)
            return true;
    return false;
}

bool nvt_input_wants(const nvt_input *in, const AVStream *stream)
{
    enum AVMediaType type = stream->codecpar->codec_type;
    return stream == in->video ||
           (type != AVMEDIA_TYPE_DATA && !is_video(stream) &&
            (type != AVMEDIA_TYPE_AUDIO || in->settings->audio != NVT_AUDIO_NONE) && nvt_input_includes(in, stream));
}

static bool is_flv_text(const nvt_input *in, const AVStream *stream)
{
    return stream->codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE &&
           av_match_name(in->info.format->iformat->name, "flv,live_flv");
}

/* The demuxer indexes only real cues. */
bool nvt_input_is_scripts(const nvt_input *in, int index)
{
    const AVFormatContext *format = in->info.format;
    return (unsigned)index < format->nb_streams && is_flv_text(in, format->streams[index]) &&
           !avformat_index_get_entries_count(format->streams[index]);
}

/* One begins with its name, as a string of AMF. */
static bool is_script(const nvt_input *in, const AVPacket *packet)
{
    return packet->size >= 2 && packet->data[0] == 2 && !packet->data[1] &&
           is_flv_text(in, in->info.format->streams[packet->stream_index]);
}

void nvt_input_tell_losses(const nvt_input *in, nvt_message_list *losses)
{
    const nvt_router *r = &in->router;
    bool whole = in->settings->start == 0 && in->settings->duration < 0; /* the gap may lie outside a range */
    if (whole && nvt_picture_order_has_gaps(&in->order))
        nvt_message_add(losses, "stream 0 (video) lacks pictures, first behind picture %" PRId64, in->order.first_gap);
    if (in->ended && in->settings->duration < 0 && !in->damage.cut &&
        nvt_last_picture_is_cut(&in->last, in->video->codecpar))
        nvt_message_add(losses, "it is cut off in its last picture");
    if (r->other_codec)
        nvt_message_add(losses, "the video after it changes from %s to %s",
                        avcodec_get_name(in->video->codecpar->codec_id), avcodec_get_name(r->other_codec));
    if (r->dropped)
        nvt_message_add(losses, "%d packet%s where its streams move to new numbers, which only a file can give back",
                        r->dropped, nvt_plural(r->dropped));
}

static nvt_status fetch_late_packets(void *input, nvt_packet_queue *late, nvt_error *err)
{
    const nvt_input *in = input;
    nvt_input *second;
    nvt_status status = nvt_input_open(in->settings, in->cancel, &second, err);
    if (status != NVT_OK)
        return status;
    second->router.collects = true;
    while ((status = nvt_input_read(second, second->packet, err)) == NVT_OK)
        av_packet_unref(second->packet);
    FFSWAP(nvt_packet_queue, *late, second->router.late);
    nvt_input_close(&second);
    return status == NVT_END ? NVT_OK : status;
}

static void forget(nvt_input *in, bool sought)
{
    const AVInputFormat *kind = in->info.format->iformat;
    nvt_timestamps_init(&in->timestamps,
                        in->info.live || (kind->flags & AVFMT_TS_DISCONT) || !strcmp(kind->name, "flv"));
    nvt_packet_queue_drop(&in->ahead, in->ahead.count);
    const nvt_settings *s = in->settings;
    int64_t wanted = s->duration < 0 ? INT64_MAX : (int64_t)(FFMIN(s->start + s->duration, 1e9) * NVT_SECOND);
    nvt_damage_init(&in->damage, &in->info, in->video, sought, wanted);
    in->ended = false;
}

static void discard_if_unwanted(const nvt_input *in, AVStream *stream)
{
    if (!nvt_damage_needs_all(&in->damage) && !nvt_input_wants(in, stream))
        stream->discard = AVDISCARD_ALL;
}

/* One that may move is still followed, or its successor would pass for a new track. */
void nvt_input_leave_out(nvt_input *in, int stream)
{
    in->left_out[stream] = true;
    nvt_damage_leave_out(&in->damage, stream);
    if (!in->router.active && !nvt_damage_needs_all(&in->damage) && (unsigned)stream < in->info.format->nb_streams)
        in->info.format->streams[stream]->discard = AVDISCARD_ALL;
}

nvt_status nvt_input_open(const nvt_settings *settings, const nvt_cancel *cancel, nvt_input **input, nvt_error *err)
{
    nvt_input *in = *input = calloc(1, sizeof *in);
    if (!in)
        return nvt_no_memory(err);
    in->settings = settings;
    in->cancel = cancel;
    in->packet = av_packet_alloc();
    nvt_status status = in->packet ? nvt_source_open(settings, cancel, &in->source, err) : nvt_no_memory(err);
    if (status == NVT_OK) {
        in->info = *nvt_source_describe(in->source);
        status = choose_video(in, err);
    }
    if (status != NVT_OK) {
        nvt_input_close(input);
        return status;
    }
    nvt_decoder_state_init(&in->skipped, in->video->codecpar);
    forget(in, false);
    AVFormatContext *format = in->info.format;
    in->broadcast = av_match_name(format->iformat->name, "mpegts,mpeg,hls");
    nvt_router_init(&in->router, in->source, in->info.seekable ? fetch_late_packets : NULL, in);
    for (unsigned i = 0; i < format->nb_streams && !in->router.active; i++) {
        discard_if_unwanted(in, format->streams[i]);
        if (!nvt_input_wants(in, format->streams[i]))
            nvt_damage_leave_out(&in->damage, (int)i);
    }
    return NVT_OK;
}

static void end(nvt_input *in, const nvt_error *cause)
{
    in->ended = true;
    if (cause) {
        nvt_log(NVT_LOG_WARNING, "%s", cause->message);
        in->damage.cut = true;
    }
    if (!in->info.live) {
        nvt_damage_end(&in->damage);
        nvt_picture_order_add(&in->order, NULL);
    }
}

/* Decoders make noise or grey pictures of such packets, and NVDEC does so without an error. */
static bool is_encrypted(const AVStream *stream, const AVPacket *packet)
{
    char tag[AV_FOURCC_MAX_STRING_SIZE];
    return av_packet_get_side_data(packet, AV_PKT_DATA_ENCRYPTION_INFO, NULL) ||
           av_dict_get(stream->metadata, "enc_key_id", NULL, 0) ||
           av_match_name(av_fourcc_make_string(tag, stream->codecpar->codec_tag), "encv,enca,drmi,drms");
}

/* False if memory ran out. */
static bool note_hevc(nvt_input *in, const AVPacket *packet)
{
    bool raw = !strcmp(in->info.format->iformat->name, "hevc");
    bool may_be_cut = in->video->codecpar->codec_id == AV_CODEC_ID_HEVC && (raw || in->broadcast) && !in->info.live;
    return (!raw || nvt_picture_order_add(&in->order, packet)) &&
           (!may_be_cut || nvt_last_picture_note(&in->last, in->video->codecpar, packet));
}

static nvt_status take(nvt_input *in, AVPacket *packet, nvt_error *err)
{
    AVStream *stream = in->info.format->streams[packet->stream_index];
    bool wanted = in->router.wanted[stream->index] = nvt_input_wants(in, stream);
    if (!wanted) /* only its first packet could show that it does not replace one that is */
        discard_if_unwanted(in, stream);
    wanted &= !in->left_out[stream->index];
    if (wanted && is_encrypted(stream, packet)) {
        av_packet_unref(packet);
        return nvt_fail(err, NVT_ERR_INPUT, "%s: stream %d is encrypted; use a copy that is not", in->info.name,
                        stream->index);
    }
    if (stream == in->video && !note_hevc(in, packet)) {
        av_packet_unref(packet);
        return nvt_no_memory(err);
    }
    nvt_advance step = nvt_timestamps_repair(&in->timestamps, stream, packet);
    /* Another publisher has taken over, with headers and a clock of its own. No time is missing. */
    bool restarts = in->info.live && av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, NULL);
    nvt_damage_packet(&in->damage, packet, wanted, restarts ? NVT_ADVANCE_EVEN : step);
    return NVT_OK;
}

static nvt_status fetch(nvt_input *in, int64_t deadline, AVPacket *packet, nvt_error *err)
{
    while (!in->ended) {
        if (nvt_cancelled(in->cancel))
            return nvt_fail(err, NVT_ERR_CANCELLED, "the job was stopped");
        nvt_error cause;
        nvt_status status = nvt_router_read(&in->router, deadline, packet, &cause);
        if (status == NVT_AGAIN)
            return status;
        if (status == NVT_OK) {
            status = take(in, packet, err);
            if (status != NVT_OK || !is_script(in, packet))
                return status;
            av_packet_unref(packet);
        } else if (status == NVT_DAMAGED)
            nvt_damage_unreadable(&in->damage);
        else if (status == NVT_END || status == NVT_ERR_INPUT)
            end(in, status == NVT_END ? NULL : &cause);
        else
            return nvt_pass_error(err, &cause);
    }
    return NVT_END;
}

nvt_status nvt_input_read(nvt_input *in, AVPacket *packet, nvt_error *err)
{
    return nvt_input_read_until(in, NVT_NEVER, packet, err);
}

nvt_status nvt_input_read_until(nvt_input *in, int64_t deadline, AVPacket *packet, nvt_error *err)
{
    if (!in->ahead.count)
        return fetch(in, deadline, packet, err);
    nvt_packet_queue_take(&in->ahead, packet);
    return NVT_OK;
}

nvt_status nvt_input_peek(nvt_input *in, size_t *index, const AVPacket **packet, nvt_error *err)
{
    do {
        if (*index == in->ahead.count) {
            nvt_status status = nvt_packet_queue_full(&in->ahead) ? NVT_END : fetch(in, NVT_NEVER, in->packet, err);
            if (status != NVT_OK)
                return status;
            if (!nvt_packet_queue_add(&in->ahead, in->packet))
                return nvt_no_memory(err);
        }
        *packet = nvt_packet_queue_at(&in->ahead, (*index)++)->packet;
    } while ((*packet)->stream_index != in->video->index);
    return NVT_OK;
}

/* Whether decoding from this packet on gives every picture from @p time on. A DTS runs ahead of its picture, and
 * so does the PTS that FFmpeg gives an open GOP's key frame at the start of a segment. */
static bool leads_to(const nvt_input *in, const AVPacket *packet, int64_t time)
{
    int64_t own = nvt_packet_time(packet, in->video);
    bool may_be_open = !strcmp(in->info.format->iformat->name, "hls") && in->video->codecpar->video_delay > 0;
    int64_t lead = packet->pts == AV_NOPTS_VALUE || may_be_open ? NVT_SECOND : 0;
    return own != AV_NOPTS_VALUE && own + lead <= time && nvt_can_start_at(&in->skipped, packet);
}

/* Containers land behind the target at times, so each try is checked, and the next goes further back. */
static nvt_status seek(nvt_input *in, int64_t time, int64_t beginning, nvt_error *err)
{
    for (int64_t margin = PREROLL;; margin *= 4) {
        int64_t target = FFMAX(time - margin, beginning);
        nvt_status status = nvt_source_seek(in->source, in->video->index, nvt_ticks(target, in->video->time_base), err);
        if (status != NVT_OK) /* reading on will get there, unless an earlier try has gone too far */
            return status == NVT_ERR_CANCELLED || margin > PREROLL ? status : NVT_OK;
        forget(in, true);
        size_t index = 0;
        const AVPacket *packet;
        status = nvt_input_peek(in, &index, &packet, err);
        if (status < 0)
            return status;
        if (target == beginning || (status == NVT_OK && leads_to(in, packet, time)))
            return status == NVT_OK ? nvt_seek_state_recall(in, packet, err) : NVT_OK;
    }
}

typedef struct goal {
    const nvt_input *input;
    int64_t time;
} goal;

static bool matters(void *user, const AVPacket *packet)
{
    const goal *g = user;
    const AVStream *stream = g->input->info.format->streams[packet->stream_index];
    int64_t time = nvt_packet_time(packet, stream);
    return stream != g->input->video && time != AV_NOPTS_VALUE &&
           time + nvt_microseconds(packet->duration, stream->time_base) > g->time - PREROLL;
}

static void note_skipped(nvt_input *in, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const AVPacket *packet = nvt_packet_queue_at(&in->ahead, i)->packet;
        if (packet->stream_index == in->video->index)
            nvt_decoder_state_note(&in->skipped, packet);
    }
}

nvt_status nvt_input_skip_to(nvt_input *in, int64_t time, bool with_previous, int64_t *first, nvt_error *err)
{
    size_t index = 0;
    const AVPacket *packet;
    *first = AV_NOPTS_VALUE;
    nvt_status status = nvt_input_peek(in, &index, &packet, err);
    if (status != NVT_OK || (in->info.format->iformat->flags & AVFMT_NOTIMESTAMPS))
        return status < 0 ? status : NVT_OK;
    int64_t beginning = nvt_packet_time(packet, in->video);
    int64_t needed = time - with_previous;
    if (in->info.seekable && !in->timestamps.may_jump && beginning != AV_NOPTS_VALUE &&
        time - beginning > 2 * PREROLL && nvt_codec_can_restart(in->skipped.codec)) {
        nvt_decoder_state_note(&in->skipped, packet);
        status = seek(in, needed, beginning, err);
    }

    bool timed = true;
    for (index = 0; status == NVT_OK && (status = nvt_input_peek(in, &index, &packet, err)) == NVT_OK;) {
        if (leads_to(in, packet, needed)) {
            note_skipped(in, index - 1);
            index -= nvt_packet_queue_sift(&in->ahead, index - 1, matters, &(goal){in, time});
            nvt_damage_forgive(&in->damage);
        }
        int64_t own = nvt_packet_time(packet, in->video), dts = nvt_microseconds(packet->dts, in->video->time_base);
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

void nvt_input_close(nvt_input **input)
{
    nvt_input *in = *input;
    if (!in)
        return;
    nvt_packet_queue_free(&in->ahead);
    nvt_decoder_state_free(&in->skipped);
    nvt_router_free(&in->router);
    nvt_picture_order_free(&in->order);
    nvt_last_picture_free(&in->last);
    av_packet_free(&in->packet);
    nvt_source_close(&in->source);
    free(in);
    *input = NULL;
}
