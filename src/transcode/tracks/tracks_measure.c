/* Runs the audio tracks once without an output, so that each is measured just as it will be encoded. */
#include "core/error.h"
#include "core/log.h"
#include "transcode/tracks/tracks_state.h"

#define MAX_LAG (3 * NVT_MAX_PAUSE) /* of one stream behind another, in the order of a file's packets */
#define MAX_SHORTFALL 0.3           /* LU */

static bool is_unsettled(const nvt_tracks *all, const nvt_track_slot *s)
{
    const nvt_track *t = &s->track;
    return nvt_track_has_packets(t) && t->in->codecpar->codec_type == AVMEDIA_TYPE_AUDIO && !t->gain->settled &&
           (s->added || all->context.input->info.seekable);
}

static nvt_status read_input(nvt_tracks *all, AVPacket *packet, nvt_error *err)
{
    const nvt_track_context *c = &all->context;
    nvt_input *input;
    nvt_status status = nvt_input_open(c->settings, c->input->cancel, &input, err);
    if (status != NVT_OK)
        return status;
    for (unsigned i = 0; i < FFMIN(input->info.format->nb_streams, NVT_MAX_STREAMS) && !input->timestamps.may_jump; i++)
        if (!is_unsettled(all, &all->slots[i]))
            input->info.format->streams[i]->discard = AVDISCARD_ALL;
    for (; status == NVT_OK && (status = nvt_input_read(input, packet, err)) == NVT_OK; av_packet_unref(packet)) {
        nvt_track_slot *s = &all->slots[packet->stream_index];
        int64_t time = is_unsettled(all, s) ? nvt_packet_time(packet, s->track.in) : AV_NOPTS_VALUE;
        if (time != AV_NOPTS_VALUE && time - c->origin - MAX_LAG > c->length)
            status = NVT_END;
        else if (is_unsettled(all, s) && (time == AV_NOPTS_VALUE || time > c->origin - NVT_SECOND))
            status = s->track.take(&s->track, packet, err);
    }
    nvt_input_close(&input);
    return status == NVT_END ? NVT_OK : status;
}

static nvt_status read_added(nvt_track_slot *s, AVPacket *packet, nvt_error *err)
{
    nvt_status status = NVT_OK;
    for (; status == NVT_OK && (status = nvt_added_file_read(&s->added->file, packet, err)) == NVT_OK;
         av_packet_unref(packet))
        status = s->track.take(&s->track, packet, err);
    return status == NVT_END ? NVT_OK : status;
}

static nvt_status conclude(const nvt_tracks *all, nvt_track *t, nvt_message_list *changes, nvt_error *err)
{
    nvt_status status = t->take(t, NULL, err);
    if (status != NVT_OK || !t->gain->settled || isnan(t->gain->reached))
        return status;
    char text[200];
    snprintf(text, sizeof text, "%s reaches %.1f LUFS, with a gain of %+.1f dB%s", t->name, t->gain->reached,
             t->gain->gain, t->gain->limited ? " and its peaks limited" : "");
    if (t->gain->reached < all->context.spec->loudness - MAX_SHORTFALL)
        nvt_change_add(changes, NVT_CHANGE_AUDIO, nvt_track_stream(t), "%s", text);
    else
        nvt_log(NVT_LOG_INFO, "%s: %s", all->context.input->info.name, text);
    return NVT_OK;
}

/* NVT_END if there was nothing to measure. */
static nvt_status measure(nvt_tracks *all, AVPacket *packet, nvt_message_list *changes, nvt_error *err)
{
    bool own = false, any = false;
    for (int i = 0; i < NVT_MAX_STREAMS; i++)
        own |= is_unsettled(all, &all->slots[i]);
    nvt_status status = own ? read_input(all, packet, err) : NVT_OK;
    for (nvt_track_slot *s = all->slots; s < all->slots + all->slot_count && status == NVT_OK; s++) {
        if (!is_unsettled(all, s))
            continue;
        any = true;
        status = s->added ? read_added(s, packet, err) : NVT_OK;
        if (status == NVT_OK)
            status = conclude(all, &s->track, changes, err);
    }
    return status == NVT_OK && !any ? NVT_END : status;
}

nvt_status nvt_tracks_prepare(const nvt_track_context *given, nvt_error *err)
{
    const nvt_track_spec *spec = given->spec;
    if (!spec->loudness && !spec->filter && spec->audio.mode != NVT_CHOOSE_LIST &&
        spec->subtitles.mode != NVT_CHOOSE_LIST && !*given->settings->add_audio && !*given->settings->add_subtitles)
        return NVT_OK;
    AVPacket *packet = av_packet_alloc();
    nvt_status status = packet ? NVT_OK : nvt_no_memory(err);
    while (status == NVT_OK) {
        nvt_message_list changes = {0};
        nvt_track_context context = *given;
        context.stream_list = avformat_alloc_context();
        context.changes = &changes;
        context.measures = true;
        context.may_start_over = false;
        nvt_tracks *all = NULL;
        status = context.stream_list ? nvt_tracks_open(&context, &all, err) : nvt_no_memory(err);
        if (status == NVT_OK)
            status = spec->loudness ? measure(all, packet, given->changes, err) : NVT_END;
        nvt_tracks_close(&all);
        avformat_free_context(context.stream_list);
    }
    av_packet_free(&packet);
    return status == NVT_END ? NVT_OK : status;
}
