#include "transcode/tracks/tracks.h"

#include "core/error.h"
#include "core/log.h"
#include "transcode/tracks/tags.h"

#include <libavutil/threadmessage.h>

enum { QUEUE = 256 };

struct nvt_tracks {
    AVThreadMessageQueue *queue; /* of AVPacket pointers */
    pthread_t thread;
    bool running, told_of_late_stream;
    nvt_error error; /* the thread's, until it has been joined */
    bool complete[NVT_MAX_STREAMS];
    unsigned count;
    nvt_track tracks[]; /* one for each stream of the input */
};

/* Matroska keeps cover art as an attached file. */
static nvt_status attach_cover(nvt_track *t, AVFormatContext *stream_list, bool png, nvt_error *err)
{
    const AVPacket *picture = &t->in->attached_pic;
    AVStream *out = avformat_new_stream(stream_list, NULL);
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

static nvt_status open_cover(nvt_track *t, const nvt_track_setup *setup, nvt_error *err)
{
    const AVCodecParameters *in = t->in->codecpar;
    bool png = in->codec_id == AV_CODEC_ID_PNG;
    bool usable = (png || in->codec_id == AV_CODEC_ID_MJPEG) && t->in->attached_pic.size > 0;
    if (usable && setup->container->attachments)
        return attach_cover(t, setup->stream_list, png, err);
    if (usable && setup->container->cover_art && in->width > 0 && in->height > 0)
        return nvt_track_add_stream(t, setup->stream_list, NULL, (AVRational){1, 90000}, err);
    nvt_message_add(setup->changes, "dropped the cover art");
    return NVT_OK;
}

static nvt_status open_attachment(nvt_track *t, const nvt_track_setup *setup, nvt_error *err)
{
    const AVDictionary *tags = t->in->metadata;
    if (setup->container->attachments && av_dict_get(tags, "filename", NULL, 0) &&
        av_dict_get(tags, "mimetype", NULL, 0))
        return nvt_track_add_stream(t, setup->stream_list, NULL, (AVRational){1, 1000}, err);
    nvt_message_add(setup->changes, "dropped attached files, such as fonts");
    return NVT_OK;
}

static nvt_status open_audio(nvt_track *t, const nvt_track_setup *setup, nvt_error *err)
{
    if (setup->settings->audio == NVT_AUDIO_NONE)
        return NVT_OK;
    int taken = 0;
    for (unsigned i = 0; i < setup->stream_list->nb_streams; i++)
        taken += setup->stream_list->streams[i]->codecpar->codec_type == AVMEDIA_TYPE_AUDIO;
    if (taken < setup->container->audio_tracks)
        return nvt_audio_open(t, setup, err);
    nvt_message_add(setup->changes,
                    taken ? "dropped further audio tracks, which %s cannot hold"
                          : "dropped the audio, which %s cannot hold",
                    setup->container->name);
    return NVT_OK;
}

static nvt_status open_track(nvt_track *t, const nvt_input *input, const nvt_track_setup *setup, nvt_error *err)
{
    const AVCodecParameters *in = t->in->codecpar;
    if (t->in->disposition & AV_DISPOSITION_ATTACHED_PIC)
        return open_cover(t, setup, err);
    if (!nvt_input_includes(input, t->in))
        nvt_message_add(setup->changes, "dropped the other programmes");
    else if (in->codec_type == AVMEDIA_TYPE_AUDIO)
        return open_audio(t, setup, err);
    else if (in->codec_type == AVMEDIA_TYPE_SUBTITLE)
        return nvt_subtitles_open(t, setup, err);
    else if (in->codec_type == AVMEDIA_TYPE_ATTACHMENT)
        return open_attachment(t, setup, err);
    else if (in->codec_type == AVMEDIA_TYPE_VIDEO)
        nvt_message_add(setup->changes, "dropped further video tracks");
    else if (in->codec_id != AV_CODEC_ID_BIN_DATA || !input->info.format->nb_chapters) /* which MP4 keeps in one */
        nvt_message_add(setup->changes, "dropped data tracks");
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

nvt_status nvt_tracks_open(const nvt_input *input, const nvt_track_setup *setup, int64_t origin, int64_t length,
                           nvt_tracks **tracks, nvt_error *err)
{
    const AVFormatContext *in = input->info.format;
    unsigned count = FFMIN(in->nb_streams, NVT_MAX_STREAMS);
    nvt_tracks *all = *tracks = calloc(1, sizeof *all + count * sizeof *all->tracks);
    if (!all)
        return nvt_no_memory(err);
    all->count = count;
    nvt_status status = nvt_tags_copy(&setup->stream_list->metadata, in->metadata, err);
    for (unsigned i = 0; i < 2 * all->count && status == NVT_OK; i++) {
        const AVStream *stream = in->streams[i % all->count];
        if (stream == input->video || goes_last(stream) != (i >= all->count))
            continue;
        nvt_track *t = &all->tracks[stream->index];
        *t = (nvt_track){.in = stream, .origin = origin, .end = length};
        status = open_track(t, input, setup, err);
    }
    if (status == NVT_OK && setup->container->chapters)
        status = nvt_chapters_copy(setup->stream_list, in, origin, length, err);
    else if (in->nb_chapters)
        nvt_message_add(setup->changes, "dropped the chapters");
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
        nvt_track *t = &all->tracks[packet->stream_index];
        status = t->take(t, packet, &all->error);
        av_packet_free(&packet);
    }
    for (unsigned i = 0; i < all->count && status == NVT_OK && result == AVERROR_EOF; i++)
        if (has_packets(&all->tracks[i]))
            status = all->tracks[i].take(&all->tracks[i], NULL, &all->error);
    all->error.status = status;
    av_thread_message_queue_set_err_send(all->queue, AVERROR_EXIT);
    return NULL;
}

static nvt_status write_cover(nvt_track *t, nvt_error *err)
{
    AVPacket *packet = av_packet_clone(&t->in->attached_pic);
    if (!packet)
        return nvt_no_memory(err);
    packet->pts = 0;
    nvt_status status = nvt_track_write(t, packet, err);
    av_packet_free(&packet);
    return status;
}

nvt_status nvt_tracks_start(nvt_tracks *all, nvt_sink *sink, nvt_error *err)
{
    nvt_status status = NVT_OK;
    for (unsigned i = 0; i < all->count && status == NVT_OK; i++) {
        nvt_track *t = &all->tracks[i];
        t->sink = sink;
        all->complete[i] = !has_packets(t) || t->in->codecpar->codec_type != AVMEDIA_TYPE_AUDIO;
        if (t->out && (t->out->disposition & AV_DISPOSITION_ATTACHED_PIC))
            status = write_cover(t, err);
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

nvt_status nvt_tracks_send(nvt_tracks *all, AVPacket *packet, nvt_error *err)
{
    const nvt_track *t = (unsigned)packet->stream_index < all->count ? &all->tracks[packet->stream_index] : NULL;
    if (!t && !all->told_of_late_stream)
        nvt_log(NVT_LOG_NOTICE, "left out a stream that begins only part-way");
    all->told_of_late_stream |= !t;
    if (!t || !has_packets(t)) {
        av_packet_unref(packet);
        return NVT_OK;
    }
    int64_t time = nvt_packet_time(packet, t->in);
    all->complete[packet->stream_index] |= time != AV_NOPTS_VALUE && time - t->origin >= t->end;
    AVPacket *queued = av_packet_alloc();
    if (!queued)
        return nvt_no_memory(err);
    av_packet_move_ref(queued, packet);
    if (av_thread_message_queue_send(all->queue, &queued, 0) >= 0)
        return NVT_OK;
    av_packet_free(&queued);
    return join(all, AVERROR_EXIT, err);
}

bool nvt_tracks_complete(const nvt_tracks *all)
{
    return !memchr(all->complete, false, all->count);
}

nvt_status nvt_tracks_finish(nvt_tracks *all, nvt_message_list *losses, nvt_error *err)
{
    nvt_status status = join(all, AVERROR_EOF, err);
    for (unsigned i = 0; i < all->count; i++) {
        const nvt_track *t = &all->tracks[i];
        if (t->broken)
            nvt_message_add(losses, "%d %s packet%s of stream %u did not decode", t->broken,
                            av_get_media_type_string(t->in->codecpar->codec_type), nvt_plural(t->broken), i);
    }
    return status;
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
    for (unsigned i = 0; i < all->count; i++)
        if (all->tracks[i].close)
            all->tracks[i].close(&all->tracks[i]);
    free(all);
    *tracks = NULL;
}
