#include "transcode/video/cues.h"

#include "core/error.h"
#include "transcode/common/stream_list.h"
#include "transcode/tracks/added_file.h"
#include "transcode/tracks/selection.h"
#include "transcode/video/text_renderer.h"

#define MAX_BITMAP_BYTES ((size_t)1 << 30)
#define UNKNOWN_END INT64_MAX

typedef struct cue_reader {
    const nvt_job_spec *spec;
    const nvt_input *input;
    nvt_added_file file; /* or only its source, for the input's own tracks */
    nvt_track_selection selection;
    const AVStream *stream;
    bool only_forced; /* of the cues of a track that is not itself flagged */
    int64_t origin;   /* the stream's time that becomes 0, in microseconds */
    nvt_packet_queue packets;
    AVPacket *packet;
    size_t bitmap_bytes;
    int broken;
} cue_reader;

static bool has_property(const AVStream *stream, int property)
{
    const AVCodecDescriptor *codec = avcodec_descriptor_get(stream->codecpar->codec_id);
    return codec && (codec->props & property);
}

static const char *language_of(const AVStream *stream)
{
    const AVDictionaryEntry *entry = av_dict_get(stream->metadata, "language", NULL, 0);
    return entry ? entry->value : "";
}

/* A track that is flagged as forced, else one of a disc's, whose cues have flags; in the sound's language if possible.
 */
static void choose_forced(cue_reader *r, AVFormatContext *format)
{
    int audio = av_find_best_stream(format, AVMEDIA_TYPE_AUDIO, -1, -1, NULL, 0), best = 0;
    for (int i = 0; i < r->selection.count; i++) {
        const AVStream *stream = r->selection.candidates[i];
        enum AVCodecID codec = stream->codecpar->codec_id;
        bool flagged = stream->disposition & AV_DISPOSITION_FORCED;
        bool spoken = audio >= 0 && !strcmp(language_of(stream), language_of(format->streams[audio]));
        int merit = flagged || codec == AV_CODEC_ID_DVD_SUBTITLE || codec == AV_CODEC_ID_HDMV_PGS_SUBTITLE
                        ? 1 + flagged + 2 * spoken
                        : 0;
        if (merit > best) {
            best = merit;
            r->stream = stream;
            r->only_forced = !flagged;
        }
    }
}

static void choose(cue_reader *r, AVFormatContext *format)
{
    nvt_track_selection *s = &r->selection;
    s->count = 0;
    for (unsigned i = 0; i < FFMIN(format->nb_streams, NVT_MAX_STREAMS); i++)
        if (format->streams[i]->codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE &&
            (i >= r->input->info.format->nb_streams || nvt_input_includes(r->input, r->input->info.format->streams[i])))
            s->candidates[s->count++] = format->streams[i];
    s->own = s->count;
    if (r->spec->picture.burn.forced) {
        choose_forced(r, format);
        return;
    }
    nvt_selection_make(s, &(nvt_track_choice){.mode = NVT_CHOOSE_LIST, .list = r->spec->picture.burn.track},
                       AVMEDIA_TYPE_SUBTITLE);
    /* Of a language's tracks, the whole one is meant. */
    for (int i = s->chosen_count - 1; i >= 0; i--)
        if (!r->stream || !(s->candidates[s->chosen[i]]->disposition & AV_DISPOSITION_FORCED))
            r->stream = s->candidates[s->chosen[i]];
}

static nvt_status keep_packet(cue_reader *r, nvt_error *err)
{
    if (nvt_packet_queue_full(&r->packets))
        return nvt_fail(err, NVT_ERR_INPUT, "burn-subtitles: the track holds more than 256 MiB; burn another");
    return nvt_packet_queue_add(&r->packets, r->packet) ? NVT_OK : nvt_no_memory(err);
}

/* A program stream's tracks show only with their first packet, so there the choice waits for the end. */
static nvt_status read_track(cue_reader *r, nvt_error *err)
{
    if (!r->input->info.seekable)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "burn-subtitles needs an input that can be read twice, or the name of a subtitle file");
    nvt_status status = nvt_source_open(r->spec->settings, r->input->cancel, &r->file.source, err);
    if (status != NVT_OK)
        return status;
    AVFormatContext *format = nvt_source_describe(r->file.source)->format;
    bool may_come = !strcmp(format->iformat->name, "mpeg"), may_jump = r->input->timestamps.may_jump;
    if (!may_come)
        choose(r, format);
    for (unsigned i = 0; i < format->nb_streams && !may_jump; i++)
        format->streams[i]->discard = format->streams[i] == r->stream ? AVDISCARD_DEFAULT : AVDISCARD_ALL;
    nvt_timestamps timestamps;
    nvt_timestamps_init(&timestamps, may_jump);
    for (; (may_come || r->stream) && (status == NVT_OK || status == NVT_DAMAGED); av_packet_unref(r->packet)) {
        if ((status = nvt_source_read(r->file.source, r->packet, &(bool){false}, err)) != NVT_OK)
            continue;
        const AVStream *stream = format->streams[r->packet->stream_index];
        nvt_timestamps_repair(&timestamps, stream, r->packet);
        if (may_come ? stream->codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE : stream == r->stream)
            status = keep_packet(r, err);
    }
    if (may_come)
        choose(r, format);
    bool cut = status == NVT_ERR_INPUT && !nvt_packet_queue_full(&r->packets); /* the job's own reading tells of it */
    return status == NVT_END || cut ? NVT_OK : status;
}

static nvt_status read_file(cue_reader *r, nvt_error *err)
{
    nvt_status status = nvt_added_file_open(&r->file, r->spec->picture.burn.file, AVMEDIA_TYPE_SUBTITLE,
                                            r->spec->settings, NULL, r->input->cancel, err);
    if (status == NVT_OK)
        r->stream = nvt_source_describe(r->file.source)->format->streams[r->file.index];
    while (status == NVT_OK && (status = nvt_added_file_read(&r->file, r->packet, err)) == NVT_OK)
        status = keep_packet(r, err);
    if (r->file.damaged)
        return nvt_fail(err, NVT_ERR_INPUT, "%s is damaged; burn a whole copy", r->file.name);
    return status == NVT_END ? NVT_OK : status;
}

static nvt_status open_decoder(const cue_reader *r, nvt_cues *c, nvt_error *err)
{
    const AVCodec *kind = avcodec_find_decoder(r->stream->codecpar->codec_id);
    c->text = !has_property(r->stream, AV_CODEC_PROP_BITMAP_SUB);
    c->decoder = avcodec_alloc_context3(kind);
    if (!c->decoder || avcodec_parameters_to_context(c->decoder, r->stream->codecpar) < 0)
        return nvt_no_memory(err);
    c->decoder->pkt_timebase = r->stream->time_base;
    AVDictionary *options = NULL;
#if LIBAVCODEC_VERSION_MAJOR < 59
    av_dict_set(&options, "sub_text_format", "ass", 0); /* else the times would be in the text */
#endif
    int code = kind ? avcodec_open2(c->decoder, kind, &options) : AVERROR_DECODER_NOT_FOUND;
    av_dict_free(&options);
    if (code < 0)
        return nvt_fail(err, NVT_ERR_INPUT, "burn-subtitles: this FFmpeg cannot decode %s (%s); choose another track",
                        avcodec_get_name(r->stream->codecpar->codec_id), av_err2str(code));
    return c->text ? nvt_text_renderer_check(err) : NVT_OK;
}

static bool is_wanted(cue_reader *r, const AVSubtitle *subtitle)
{
    bool wanted = false;
    for (unsigned i = 0; i < subtitle->num_rects; i++)
        wanted |= !r->only_forced || (subtitle->rects[i]->flags & AV_SUBTITLE_FLAG_FORCED);
    for (unsigned i = 0; i < subtitle->num_rects && wanted; i++)
        r->bitmap_bytes += (size_t)subtitle->rects[i]->w * subtitle->rects[i]->h;
    return wanted;
}

static nvt_status decode(cue_reader *r, nvt_cues *c, AVPacket *packet, nvt_error *err)
{
    nvt_cue cue = {0};
    int got = 0;
    r->broken += avcodec_decode_subtitle2(c->decoder, &cue.subtitle, &got, packet) < 0;
    if (!got)
        return NVT_OK;
    int64_t time = cue.subtitle.pts != AV_NOPTS_VALUE ? cue.subtitle.pts : nvt_packet_time(packet, r->stream);
    uint32_t length = cue.subtitle.end_display_time;
    bool timed = time != AV_NOPTS_VALUE;
    time = timed ? time - r->origin : 0;
    cue.start = time + 1000 * (int64_t)cue.subtitle.start_display_time;
    cue.end = length && length != UINT32_MAX ? time + 1000 * (int64_t)length : UNKNOWN_END;
    /* A bitmap, even an empty one, replaces the one before. */
    nvt_cue *last = c->count ? &c->list[c->count - 1] : NULL;
    if (timed && last && (!c->text || last->end == UNKNOWN_END))
        last->end = FFMIN(last->end, cue.start);
    if (!timed || !is_wanted(r, &cue.subtitle)) {
        avsubtitle_free(&cue.subtitle);
        return NVT_OK;
    }
    c->list[c->count++] = cue;
    if (r->bitmap_bytes > MAX_BITMAP_BYTES)
        return nvt_fail(err, NVT_ERR_INPUT, "burn-subtitles: the track's pictures take more than 1 GiB; burn another");
    return NVT_OK;
}

static nvt_status copy_fonts(const AVFormatContext *format, nvt_cues *c, nvt_error *err)
{
    c->fonts = avformat_alloc_context();
    for (unsigned i = 0; i < format->nb_streams && c->fonts; i++)
        if (format->streams[i]->codecpar->codec_type == AVMEDIA_TYPE_ATTACHMENT &&
            nvt_stream_list_add_stream(c->fonts, format->streams[i]) < 0)
            return nvt_no_memory(err);
    return c->fonts ? NVT_OK : nvt_no_memory(err);
}

static nvt_status decode_all(cue_reader *r, const AVFrame *picture, nvt_cues **cues, nvt_error *err)
{
    nvt_cues *c = *cues = calloc(1, sizeof *c);
    if (c)
        c->list = calloc(r->packets.count + 1, sizeof *c->list);
    nvt_status status = c && c->list ? open_decoder(r, c, err) : nvt_no_memory(err);
    for (size_t i = 0; i < r->packets.count && status == NVT_OK; i++) {
        AVPacket *packet = nvt_packet_queue_at(&r->packets, i)->packet;
        if (packet->stream_index == r->stream->index)
            status = decode(r, c, packet, err);
    }
    if (status != NVT_OK)
        return status;
    if (c->decoder->width <= 0 || c->decoder->height <= 0) {
        c->decoder->width = picture->width;
        c->decoder->height = picture->height;
    }
    AVRational aspect = av_guess_sample_aspect_ratio(r->input->info.format, r->input->video, (AVFrame *)picture);
    c->pixel_aspect = c->decoder->width == picture->width && aspect.num > 0 ? av_q2d(aspect) : 1;
    return copy_fonts(r->input->info.format, c, err);
}

static nvt_status tell_missing(const cue_reader *r, bool lenient, nvt_message_list *changes, nvt_error *err)
{
    char others[300];
    const char *wanted = r->spec->picture.burn.forced ? "forced" : r->spec->picture.burn.track;
    nvt_selection_describe(&r->selection, others, sizeof others);
    if (!lenient)
        return nvt_fail(err, NVT_ERR_INPUT, "burn-subtitles=%s: %s has no such subtitles; it has %s", wanted,
                        r->input->info.name, others);
    nvt_change_add(changes, NVT_CHANGE_MISSING_TRACK, NVT_NO_STREAM, "burnt in no subtitles, since none are %s",
                   wanted);
    return NVT_OK;
}

nvt_status nvt_cues_load(const nvt_job_spec *spec, const nvt_input *input, const nvt_probe *probe, bool lenient,
                         nvt_cues **cues, nvt_message_list *changes, nvt_error *err)
{
    *cues = NULL;
    bool from_file = spec->picture.burn.file;
    cue_reader r = {.spec = spec,
                    .input = input,
                    .origin = from_file ? probe->skipped : probe->origin,
                    .packet = av_packet_alloc()};
    nvt_status status = !r.packet ? nvt_no_memory(err) : from_file ? read_file(&r, err) : read_track(&r, err);
    if (status == NVT_OK)
        status = r.stream ? decode_all(&r, probe->picture, cues, err) : tell_missing(&r, lenient, changes, err);
    if (status == NVT_OK && r.broken)
        nvt_change_add(changes, NVT_CHANGE_SUBTITLES, NVT_NO_STREAM, "left out %d subtitle%s that did not decode",
                       r.broken, nvt_plural(r.broken));
    bool empty = status == NVT_OK && *cues && !(*cues)->count;
    if (empty)
        nvt_change_add(changes, NVT_CHANGE_MISSING_TRACK, NVT_NO_STREAM,
                       "burnt in no subtitles, since the track has no %scue", r.only_forced ? "forced " : "");
    if (empty || status != NVT_OK)
        nvt_cues_free(cues);
    nvt_packet_queue_free(&r.packets);
    av_packet_free(&r.packet);
    nvt_added_file_close(&r.file);
    return status;
}

void nvt_cues_free(nvt_cues **cues)
{
    nvt_cues *c = *cues;
    if (!c)
        return;
    for (size_t i = 0; i < c->count; i++)
        avsubtitle_free(&c->list[i].subtitle);
    free(c->list);
    avcodec_free_context(&c->decoder);
    avformat_free_context(c->fonts);
    free(c);
    *cues = NULL;
}
