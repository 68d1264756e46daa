#include "transcode/tracks/tracks.h"

#include "core/error.h"
#include "core/log.h"
#include "transcode/common/stream_list.h"
#include "transcode/tracks/tags.h"

#include <libavutil/threadmessage.h>

enum { QUEUE = 256 };

#define MIN_OVERLAP_TOLD (NVT_SECOND / 10)

typedef struct slot {
    nvt_track track;
    const AVPacket *cover;
    bool opened;   /* its stream was there at the start, and has been kept or said to be dropped */
    bool complete; /* it has been sent all of its length */
} slot;

struct nvt_tracks {
    nvt_track_context context;
    const nvt_input *input;
    nvt_prescan *prescan;
    AVFormatContext *streams; /* copies of the input's */
    int64_t origin, length;
    int moves; /* of the input's streams, that have been looked at */
    int audio_tracks;
    nvt_message_list left_out;

    AVThreadMessageQueue *queue; /* of AVPacket pointers */
    pthread_t thread;
    bool running;
    nvt_error error; /* the thread's, until it has been joined, as are the losses */
    nvt_message_list losses;

    slot slots[NVT_MAX_STREAMS];
};

/* Matroska keeps cover art as an attached file. */
static nvt_status attach_cover(nvt_track *t, const AVPacket *picture, bool png, nvt_error *err)
{
    AVStream *out = avformat_new_stream(t->context->stream_list, NULL);
    uint8_t *data = out ? av_mallocz((size_t)picture->size + AV_INPUT_BUFFER_PADDING_SIZE) : NULL;
    if (!data)
        return nvt_no_memory(err);
    out->codecpar->codec_type = AVMEDIA_TYPE_ATTACHMENT;
    out->codecpar->extradata = memcpy(data, picture->data, (size_t)picture->size);
    out->codecpar->extradata_size = picture->size;
    av_dict_set(&out->metadata, "filename", png ? "cover.png" : "cover.jpg", 0);
    av_dict_set(&out->metadata, "mimetype", png ? "image/png" : "image/jpeg", 0);
    return nvt_tags_copy(&out->metadata, t->in->metadata, err);
}

static nvt_status open_cover(nvt_track *t, const AVPacket *picture, nvt_error *err)
{
    const nvt_track_context *setup = t->context;
    const AVCodecParameters *in = t->in->codecpar;
    bool png = in->codec_id == AV_CODEC_ID_PNG;
    bool usable = (png || in->codec_id == AV_CODEC_ID_MJPEG) && picture->size > 0;
    if (usable && setup->container->attachments)
        return attach_cover(t, picture, png, err);
    if (usable && setup->container->cover_art && in->width > 0 && in->height > 0)
        return nvt_track_add_stream(t, setup->stream_list, NULL, (AVRational){1, 90000}, err);
    nvt_message_add(setup->changes, "dropped the cover art");
    return NVT_OK;
}

static nvt_status open_attachment(nvt_track *t, nvt_error *err)
{
    const nvt_track_context *setup = t->context;
    const AVDictionary *tags = t->in->metadata;
    if (setup->container->attachments && av_dict_get(tags, "filename", NULL, 0) &&
        av_dict_get(tags, "mimetype", NULL, 0))
        return nvt_track_add_stream(t, setup->stream_list, NULL, (AVRational){1, 1000}, err);
    nvt_message_add(setup->changes, "dropped attached files, such as fonts");
    return NVT_OK;
}

static bool has_sound(const AVStream *stream)
{
    const AVCodecParameters *p = stream->codecpar;
    return p->codec_type == AVMEDIA_TYPE_AUDIO && p->sample_rate > 0 && nvt_av_channels(p) > 0;
}

static bool holds_more_audio(const nvt_tracks *all, nvt_message_list *changes)
{
    const nvt_container *container = all->context.container;
    if (all->audio_tracks < container->audio_tracks)
        return true;
    nvt_message_add(changes,
                    all->audio_tracks ? "dropped further audio tracks, which %s cannot hold"
                                      : "dropped the audio, which %s cannot hold",
                    container->name);
    return false;
}

static nvt_status open_audio(nvt_tracks *all, slot *s, nvt_error *err)
{
    nvt_track *t = &s->track;
    if (all->context.settings->audio == NVT_AUDIO_NONE || !holds_more_audio(all, all->context.changes))
        return NVT_OK;
    s->opened = has_sound(t->in); /* else its sound may begin later */
    nvt_status status = s->opened ? nvt_audio_open(t, &all->prescan->facts[t->in->index], err) : NVT_OK;
    all->audio_tracks += t->out != NULL;
    return status;
}

/* Chapters and time codes go on as such, not as the tracks that hold them in MP4. */
static bool is_kept_otherwise(const nvt_tracks *all, const AVCodecParameters *data)
{
    return (data->codec_id == AV_CODEC_ID_BIN_DATA && all->input->info.format->nb_chapters) ||
           (data->codec_tag == MKTAG('t', 'm', 'c', 'd') &&
            av_dict_get(all->input->video->metadata, "timecode", NULL, 0));
}

static nvt_status open_track(nvt_tracks *all, slot *s, nvt_error *err)
{
    nvt_track *t = &s->track;
    const AVCodecParameters *in = t->in->codecpar;
    const nvt_stream_facts *facts = &all->prescan->facts[t->in->index];
    nvt_message_list *changes = all->context.changes;
    s->opened = facts->has_packets || !nvt_input_is_scripts(all->input, t->in->index);
    if (facts->merged || !s->opened)
        return NVT_OK;
    if (s->cover)
        return open_cover(t, s->cover, err);
    if (!(facts->has_packets ? facts->included : nvt_input_includes(all->input, t->in)))
        nvt_message_add(changes, "dropped the other programmes");
    else if (in->codec_type == AVMEDIA_TYPE_AUDIO)
        return open_audio(all, s, err);
    else if (in->codec_type == AVMEDIA_TYPE_SUBTITLE)
        return nvt_subtitles_open(t, err);
    else if (in->codec_type == AVMEDIA_TYPE_ATTACHMENT)
        return open_attachment(t, err);
    else if (in->codec_type == AVMEDIA_TYPE_VIDEO && all->input->router.active)
        s->opened = false; /* the main video may go on in it */
    else if (in->codec_type == AVMEDIA_TYPE_VIDEO)
        nvt_message_add(changes, "dropped further video tracks");
    else if (!is_kept_otherwise(all, in))
        nvt_message_add(changes, "dropped data tracks");
    return NVT_OK;
}

/* Muxers want the streams with no packets last. */
static bool goes_last(const AVStream *stream)
{
    return stream->codecpar->codec_type == AVMEDIA_TYPE_ATTACHMENT ||
           (stream->disposition & AV_DISPOSITION_ATTACHED_PIC);
}

static void free_message(void *message)
{
    av_packet_free(message);
}

static bool awaits_all_sound(const nvt_tracks *all)
{
    const AVFormatContext *format = all->input->info.format;
    bool declared = false;
    for (unsigned i = 0; i < format->nb_streams; i++) {
        const AVStream *stream = format->streams[i];
        if (stream->codecpar->codec_type != AVMEDIA_TYPE_AUDIO || !nvt_input_wants(all->input, stream))
            continue;
        if (has_sound(stream))
            return false;
        declared = true;
    }
    return declared && all->context.container->audio_tracks;
}

static nvt_status find_streams(nvt_tracks *all, nvt_error *err)
{
    const nvt_input *input = all->input;
    nvt_prescan *prescan = all->prescan;
    nvt_status status = NVT_OK;
    if (!prescan->streams && (prescan->wanted || (input->info.seekable && awaits_all_sound(all))))
        status = nvt_prescan_run(prescan, input, all->origin, all->length, err);
    all->context.scanned = prescan->streams;
    all->context.may_start_over &= !prescan->streams;
    if (status != NVT_OK)
        return status;
    all->streams = avformat_alloc_context();
    if (!all->streams ||
        nvt_stream_list_copy(all->streams, prescan->streams ? prescan->streams : input->info.format, 0) < 0)
        return nvt_no_memory(err);
    return NVT_OK;
}

static nvt_status open_tracks(nvt_tracks *all, nvt_error *err)
{
    const AVFormatContext *in = all->input->info.format;
    unsigned count = FFMIN(all->streams->nb_streams, NVT_MAX_STREAMS);
    nvt_status status = NVT_OK;
    for (unsigned i = 0; i < 2 * count && status == NVT_OK; i++) {
        const AVStream *stream = all->streams->streams[i % count];
        if (stream->index == all->input->video->index || goes_last(stream) != (i >= count))
            continue;
        slot *s = &all->slots[stream->index];
        s->track = (nvt_track){
            .context = &all->context, .in = stream, .origin = all->origin, .end = all->length, .losses = &all->losses};
        if ((stream->disposition & AV_DISPOSITION_ATTACHED_PIC) && i % count < in->nb_streams)
            s->cover = &in->streams[stream->index]->attached_pic;
        status = open_track(all, s, err);
    }
    return status;
}

nvt_status nvt_tracks_open(const nvt_input *input, const nvt_track_context *context, nvt_prescan *prescan,
                           int64_t origin, int64_t length, nvt_tracks **tracks, nvt_error *err)
{
    const AVFormatContext *in = input->info.format;
    nvt_tracks *all = *tracks = calloc(1, sizeof *all);
    if (!all)
        return nvt_no_memory(err);
    all->context = *context;
    all->context.live = input->info.live || context->container->live;
    all->context.broadcast = input->broadcast;
    all->input = input;
    all->prescan = prescan;
    all->origin = origin;
    all->length = length;
    nvt_status status = find_streams(all, err);
    if (status == NVT_OK)
        status = nvt_tags_copy(&context->stream_list->metadata, in->metadata, err);
    if (status == NVT_OK)
        status = open_tracks(all, err);
    if (status == NVT_OK && context->container->chapters)
        status = nvt_chapters_copy(context->stream_list, in, origin, length, err);
    else if (in->nb_chapters)
        nvt_message_add(context->changes, "dropped the chapters");
    if (status == NVT_OK && av_thread_message_queue_alloc(&all->queue, QUEUE, sizeof(AVPacket *)) < 0)
        status = nvt_no_memory(err);
    if (status != NVT_OK) {
        nvt_tracks_close(tracks);
        return status;
    }
    av_thread_message_queue_set_free_func(all->queue, free_message);
    return NVT_OK;
}

static bool has_packets(const nvt_track *t)
{
    return t->out && t->take;
}

static void *work(void *arg)
{
    nvt_tracks *all = arg;
    nvt_status status = NVT_OK;
    AVPacket *packet;
    int result = 0;
    while (status == NVT_OK && (result = av_thread_message_queue_recv(all->queue, &packet, 0)) >= 0) {
        nvt_track *t = &all->slots[packet->stream_index].track;
        status = t->take(t, packet, &all->error);
        av_packet_free(&packet);
    }
    for (slot *s = all->slots; s < all->slots + NVT_MAX_STREAMS && status == NVT_OK && result == AVERROR_EOF; s++)
        if (has_packets(&s->track))
            status = s->track.take(&s->track, NULL, &all->error);
    all->error.status = status;
    av_thread_message_queue_set_err_send(all->queue, AVERROR_EXIT);
    return NULL;
}

static nvt_status write_cover(slot *s, nvt_error *err)
{
    AVPacket *packet = av_packet_clone(s->cover);
    if (!packet)
        return nvt_no_memory(err);
    packet->pts = 0;
    nvt_status status = nvt_track_write(&s->track, packet, err);
    av_packet_free(&packet);
    return status;
}

nvt_status nvt_tracks_start(nvt_tracks *all, nvt_sink *sink, nvt_error *err)
{
    nvt_status status = NVT_OK;
    for (slot *s = all->slots; s < all->slots + NVT_MAX_STREAMS && status == NVT_OK; s++) {
        s->track.sink = sink;
        if (s->cover && s->track.out)
            status = write_cover(s, err);
    }
    if (status == NVT_OK)
        status = nvt_thread_start(&all->thread, "nvt-tracks", work, all, err);
    all->running = status == NVT_OK;
    return status;
}

static nvt_status join(nvt_tracks *all, int reason, nvt_error *err)
{
    if (all->running) {
        av_thread_message_queue_set_err_recv(all->queue, reason);
        pthread_join(all->thread, NULL);
    }
    all->running = false;
    return all->error.status == NVT_OK ? NVT_OK : nvt_pass_error(err, &all->error);
}

static nvt_status ask_to_start_over(nvt_tracks *all, nvt_status status)
{
    all->prescan->wanted |= status == NVT_TRACKS_CHANGED;
    return status;
}

/* The first packet of a stream that has no track yet. */
static nvt_status meet_late_stream(nvt_tracks *all, const AVStream *stream, double seconds, nvt_error *err)
{
    enum AVMediaType type = stream->codecpar->codec_type;
    const char *kind = av_get_media_type_string(type);
    nvt_message_list dropped = {0};
    bool kept = false;
    if (!nvt_input_includes(all->input, stream))
        nvt_message_add(&dropped, "dropped the other programmes");
    else if (type == AVMEDIA_TYPE_AUDIO)
        kept = nvt_input_wants(all->input, stream) && holds_more_audio(all, &dropped);
    else if (type == AVMEDIA_TYPE_SUBTITLE && nvt_subtitles_fit(all->context.container, stream->codecpar->codec_id))
        kept = true;
    else if (type == AVMEDIA_TYPE_VIDEO)
        nvt_message_add(&dropped, "dropped further video tracks");
    else
        nvt_message_add(&dropped, "dropped stream %d (%s), which %s cannot hold", stream->index,
                        avcodec_get_name(stream->codecpar->codec_id), all->context.container->name);
    if (kept && all->context.may_start_over)
        return nvt_fail(err, NVT_TRACKS_CHANGED, "stream %d (%s) begins only at %.1f s", stream->index, kind, seconds);
    if (kept)
        nvt_message_add(&all->left_out, "stream %d (%s), which %s at %.1f s", stream->index, kind,
                        all->context.scanned ? "does not decode" : "begins only", seconds);
    if (dropped.text[0] && !strstr(all->context.changes->text, dropped.text)) {
        nvt_message_add(all->context.changes, "%s", dropped.text);
        nvt_log(NVT_LOG_NOTICE, "%s: %s", all->input->info.name, dropped.text);
    }
    return NVT_OK;
}

/* A short input shows all its streams at the start, also those that later only go on with others. */
static nvt_status check_moves(nvt_tracks *all, nvt_error *err)
{
    const nvt_router *router = &all->input->router;
    for (int i = 0; all->moves != router->moves && i < NVT_MAX_STREAMS; i++) {
        if (!nvt_router_is_merged(router, i))
            continue;
        if (all->slots[i].track.out && all->context.may_start_over)
            return nvt_fail(err, NVT_TRACKS_CHANGED, "stream %d only goes on with another", i);
        all->slots[i].complete = true;
    }
    all->moves = router->moves;
    return NVT_OK;
}

static nvt_status send(nvt_tracks *all, AVPacket *packet, nvt_error *err)
{
    slot *s = &all->slots[packet->stream_index];
    const AVStream *stream = all->input->info.format->streams[packet->stream_index];
    int64_t time = nvt_packet_time(packet, stream);
    time = time != AV_NOPTS_VALUE ? time : all->input->timestamps.now;
    time = time != AV_NOPTS_VALUE ? time - all->origin : 0;
    s->complete |= time >= all->length;
    nvt_status status = check_moves(all, err);
    bool carried = nvt_input_wants(all->input, stream);
    if (status == NVT_OK && !s->opened && (!carried || (time >= 0 && !s->complete))) {
        s->opened = true;
        status = meet_late_stream(all, stream, (double)time / NVT_SECOND, err);
    }
    if (status != NVT_OK || !has_packets(&s->track))
        return status;
    AVPacket *queued = av_packet_alloc();
    if (!queued)
        return nvt_no_memory(err);
    av_packet_move_ref(queued, packet);
    if (av_thread_message_queue_send(all->queue, &queued, 0) >= 0)
        return NVT_OK;
    av_packet_free(&queued);
    return join(all, AVERROR_EXIT, err);
}

nvt_status nvt_tracks_send(nvt_tracks *all, AVPacket *packet, nvt_error *err)
{
    nvt_status status = send(all, packet, err);
    av_packet_unref(packet);
    return ask_to_start_over(all, status);
}

bool nvt_tracks_complete(const nvt_tracks *all)
{
    for (int i = 0; i < NVT_MAX_STREAMS; i++) {
        const slot *s = &all->slots[i];
        if (!s->complete && has_packets(&s->track) && s->track.in->codecpar->codec_type == AVMEDIA_TYPE_AUDIO)
            return false;
    }
    return true;
}

static void tell_track(const nvt_tracks *all, const slot *s, nvt_message_list *losses)
{
    const nvt_track *t = &s->track;
    enum AVMediaType type = t->in->codecpar->codec_type;
    double from = (double)t->broken_from / NVT_SECOND, to = (double)t->broken_to / NVT_SECOND;
    char when[64];
    snprintf(when, sizeof when, to - from < 0.1 ? "at %.1f s" : "from %.1f to %.1f s", from, to);
    if (t->broken)
        nvt_message_add(losses, "%d %s packet%s of stream %d did not decode, %s", t->broken,
                        av_get_media_type_string(type), nvt_plural(t->broken), t->in->index, when);
    if (t->overlap >= MIN_OVERLAP_TOLD)
        nvt_log(NVT_LOG_NOTICE, "%s: cut %.1f s of sound from stream %d, where its times overlap",
                all->input->info.name, (double)t->overlap / NVT_SECOND, t->in->index);
    if (!s->opened && type == AVMEDIA_TYPE_AUDIO)
        nvt_log(NVT_LOG_NOTICE, "%s: dropped stream %d, an audio track with no sound to be found",
                all->input->info.name, t->in->index);
}

nvt_status nvt_tracks_finish(nvt_tracks *all, nvt_message_list *losses, nvt_error *err)
{
    nvt_status status = join(all, AVERROR_EOF, err);
    if (status != NVT_OK)
        return ask_to_start_over(all, status);
    for (int i = 0; i < NVT_MAX_STREAMS; i++)
        if (all->slots[i].track.in)
            tell_track(all, &all->slots[i], losses);
    nvt_message_add(losses, "%s", all->losses.text);
    nvt_message_add(losses, "%s", all->left_out.text);
    return NVT_OK;
}

void nvt_tracks_close(nvt_tracks **tracks)
{
    nvt_tracks *all = *tracks;
    if (!all)
        return;
    if (all->queue)
        av_thread_message_flush(all->queue);
    join(all, AVERROR_EXIT, NULL);
    av_thread_message_queue_free(&all->queue);
    for (slot *s = all->slots; s < all->slots + NVT_MAX_STREAMS; s++)
        if (s->track.close)
            s->track.close(&s->track);
    avformat_free_context(all->streams);
    free(all);
    *tracks = NULL;
}
