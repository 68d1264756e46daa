/* Chooses between copying and encoding an audio track, and does the copying. */
#include "core/error.h"
#include "transcode/common/av_compat.h"
#include "transcode/tracks/track.h"

enum { OPUS_PREROLL = 3840 };

typedef struct copier {
    AVPacket *preroll; /* the last packet that is not to be heard, which the first that is builds on */
    int64_t next;      /* where the packet before ended, in samples on the input's clock */
    bool started;
} copier;

/* Containers round times, often to milliseconds; a packet that follows on within that rounding gets no gap. */
static void set_time(const nvt_track *t, copier *c, AVPacket *packet)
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

static nvt_status copy(nvt_track *t, AVPacket *packet, nvt_error *err)
{
    copier *c = t->state;
    if (!packet || !packet->size)
        return NVT_OK;
    set_time(t, c, packet);
    if ((packet->flags & AV_PKT_FLAG_DISCARD) || (packet->pts < 0 && packet->pts + packet->duration <= 0)) {
        av_packet_unref(c->preroll);
        av_packet_move_ref(c->preroll, packet);
        return NVT_OK;
    }
    /* Sound that overlaps what came before, as at a splice, would push all the rest out of sync. */
    bool overlaps = c->started && packet->pts + t->out->time_base.den / 500 < t->last_dts;
    if (overlaps || (t->end != INT64_MAX && packet->pts >= nvt_ticks(t->end, t->out->time_base)))
        return NVT_OK;
    nvt_status status = NVT_OK;
    if (!c->started && c->preroll->size && c->preroll->pts + 2 * c->preroll->duration > packet->pts)
        status = nvt_track_write(t, c->preroll, err);
    c->started = true;
    return status == NVT_OK ? nvt_track_write(t, packet, err) : status;
}

static void close_copier(nvt_track *t)
{
    copier *c = t->state;
    av_packet_free(&c->preroll);
    free(c);
}

static nvt_status open_copier(nvt_track *t, const nvt_track_setup *setup, nvt_error *err)
{
    copier *c = t->state = calloc(1, sizeof *c);
    if (!c)
        return nvt_no_memory(err);
    t->take = copy;
    t->close = close_copier;
    c->next = AV_NOPTS_VALUE;
    c->preroll = av_packet_alloc();
    if (!c->preroll)
        return nvt_no_memory(err);
    nvt_status status =
        nvt_track_add_stream(t, setup->stream_list, NULL, (AVRational){1, t->in->codecpar->sample_rate}, err);
    /* The padding can be all that an edit list hides, of which only a packet is kept. */
    AVCodecParameters *out = status == NVT_OK ? t->out->codecpar : NULL;
    if (out)
        out->initial_padding =
            FFMIN(out->initial_padding, out->codec_id == AV_CODEC_ID_OPUS ? OPUS_PREROLL : out->frame_size);
    return status;
}

static bool should_copy(const nvt_track_setup *setup, const AVCodecParameters *in)
{
    const nvt_container *container = setup->container;
    if (setup->settings->audio != NVT_AUDIO_AUTO || setup->settings->audio_bitrate > 0)
        return false;
    /* MP4 and FLV define MP3 only at the higher rates. */
    if (in->codec_id == AV_CODEC_ID_MP3 && in->sample_rate != 44100 && in->sample_rate != 48000 &&
        strcmp(container->format->name, "matroska") != 0)
        return false;
    bool web = in->codec_id == AV_CODEC_ID_AAC || in->codec_id == AV_CODEC_ID_MP3;
    return nvt_container_carries(container, in->codec_id) && (web || !container->web_audio);
}

nvt_status nvt_audio_open(nvt_track *t, const nvt_track_setup *setup, nvt_error *err)
{
    const AVCodecParameters *in = t->in->codecpar;
    const nvt_container *container = setup->container;
    int mode = setup->settings->audio;
    if (in->sample_rate <= 0 || nvt_av_channels(in) <= 0) {
        nvt_message_add(setup->changes, "dropped stream %d, an audio track with no sound to be found", t->in->index);
        return NVT_OK;
    }
    enum AVCodecID codec = mode == NVT_AUDIO_COPY   ? in->codec_id
                           : mode == NVT_AUDIO_AAC  ? AV_CODEC_ID_AAC
                           : mode == NVT_AUDIO_OPUS ? AV_CODEC_ID_OPUS
                                                    : container->audio;
    if (!nvt_container_carries(container, codec))
        return nvt_fail(err, NVT_ERR_INVALID, "%s cannot hold %s audio; set audio to auto, or write Matroska (.mkv)",
                        container->name, avcodec_get_name(codec));
    if (mode == NVT_AUDIO_COPY || should_copy(setup, in))
        return open_copier(t, setup, err);
    nvt_status status = nvt_audio_open_encoder(t, setup, codec, err);
    if (t->out && mode == NVT_AUDIO_AUTO && !setup->settings->audio_bitrate)
        nvt_message_add(setup->changes, "encoded %s audio as %s", avcodec_get_name(in->codec_id),
                        avcodec_get_name(codec));
    return status;
}
