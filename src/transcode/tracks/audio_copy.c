#include "transcode/tracks/audio_copy.h"

#include "core/error.h"

enum { OPUS_PREROLL = 3840 };

/* Containers round times, often to milliseconds; a packet that follows on within that rounding gets no gap. */
static void set_time(const nvt_track *t, nvt_audio_copier *c, AVPacket *packet)
{
    AVRational from = t->in->time_base, to = t->out->time_base;
    int64_t stated = packet->pts != AV_NOPTS_VALUE ? packet->pts : packet->dts;
    int64_t origin = nvt_ticks(t->origin, to), time = c->next == AV_NOPTS_VALUE ? origin : c->next;
    int64_t rounding = av_rescale_q_rnd(1, from, to, AV_ROUND_UP);
    int samples = av_get_audio_frame_duration2(t->in->codecpar, packet->size);
    int64_t duration = av_rescale_q(packet->duration, from, to);
    if (samples > 0 && (!duration || llabs(duration - samples) < rounding))
        duration = samples;
    if (stated != AV_NOPTS_VALUE) {
        int64_t own = av_rescale_q(stated, from, to);
        if (c->next == AV_NOPTS_VALUE || llabs(own - time) >= FFMIN(rounding, duration / 2))
            time = own;
    }
    c->next = time + duration;
    packet->pts = time - origin;
    packet->duration = duration;
}

nvt_status nvt_audio_copier_send(nvt_audio_copier *c, nvt_track *t, AVPacket *packet, nvt_error *err)
{
    set_time(t, c, packet);
    if ((packet->flags & AV_PKT_FLAG_DISCARD) || (packet->pts < 0 && packet->pts + packet->duration <= 0)) {
        av_packet_unref(c->preroll);
        av_packet_move_ref(c->preroll, packet);
        return NVT_OK;
    }
    if (t->end != INT64_MAX && packet->pts >= nvt_ticks(t->end, t->out->time_base))
        return NVT_OK;
    /* Sound that overlaps what came before, as at a splice, would push all the rest out of sync. */
    if (c->started && packet->pts + t->out->time_base.den / 500 < t->last_dts) {
        t->overlap += nvt_microseconds(packet->duration, t->out->time_base);
        return NVT_OK;
    }
    nvt_status status = NVT_OK;
    if (!c->started && c->preroll->size && c->preroll->pts + 2 * c->preroll->duration > packet->pts)
        status = nvt_track_write(t, c->preroll, err);
    c->started = true;
    return status == NVT_OK ? nvt_track_write(t, packet, err) : status;
}

nvt_status nvt_audio_copier_open(nvt_audio_copier *c, nvt_track *t, AVFormatContext *stream_list, nvt_error *err)
{
    *c = (nvt_audio_copier){.preroll = av_packet_alloc(), .next = AV_NOPTS_VALUE};
    if (!c->preroll)
        return nvt_no_memory(err);
    nvt_status status = nvt_track_add_stream(t, stream_list, NULL, (AVRational){1, t->in->codecpar->sample_rate}, err);
    /* The padding can be all that an edit list hides, of which only a packet is kept. */
    AVCodecParameters *out = status == NVT_OK ? t->out->codecpar : NULL;
    if (out)
        out->initial_padding =
            FFMIN(out->initial_padding, out->codec_id == AV_CODEC_ID_OPUS ? OPUS_PREROLL : out->frame_size);
    return status;
}

void nvt_audio_copier_close(nvt_audio_copier *c)
{
    av_packet_free(&c->preroll);
}
