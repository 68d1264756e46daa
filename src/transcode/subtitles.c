/* Copies a subtitle track, or converts its text to what the container takes. */
#include "core/error.h"
#include "transcode/track.h"

enum { MAX_CUE = 1 << 16 };

static const AVRational milliseconds = {1, 1000};

typedef struct rewriter {
    AVCodecContext *decoder, *encoder;
    uint8_t text[MAX_CUE];
} rewriter;

/* Takes a packet that starts and lasts as given, in microseconds on the input's clock. */
static nvt_status write_cue(nvt_track *t, AVPacket *packet, int64_t start, int64_t duration, nvt_error *err)
{
    if (start == AV_NOPTS_VALUE)
        return NVT_OK;
    start -= t->origin;
    if (start >= t->end || (start < 0 && start + duration <= 0))
        return NVT_OK;
    packet->pts = nvt_ticks(FFMAX(start, 0), milliseconds);
    packet->duration = nvt_ticks(FFMIN(start + duration, t->end), milliseconds) - packet->pts;
    return nvt_track_write(t, packet, err);
}

static nvt_status copy(nvt_track *t, AVPacket *packet, nvt_error *err)
{
    if (!packet)
        return NVT_OK;
    return write_cue(t, packet, nvt_packet_time(packet, t->in), nvt_microseconds(packet->duration, t->in->time_base),
                     err);
}

static nvt_status rewrite(nvt_track *t, AVPacket *packet, nvt_error *err)
{
    rewriter *r = t->state;
    AVSubtitle cue = {0};
    int found = 0;
    if (!packet || !packet->size)
        return NVT_OK;
    int size = avcodec_decode_subtitle2(r->decoder, &cue, &found, packet);
    int64_t start = cue.pts != AV_NOPTS_VALUE ? cue.pts : nvt_packet_time(packet, t->in);
    int64_t duration = cue.end_display_time == UINT32_MAX ? 0 : (int64_t)cue.end_display_time * 1000;
    cue.start_display_time = 0;
    if (size >= 0)
        size = found && cue.num_rects ? avcodec_encode_subtitle(r->encoder, r->text, sizeof r->text, &cue) : 0;
    avsubtitle_free(&cue);
    t->broken += size < 0;
    if (size <= 0)
        return NVT_OK;
    av_packet_unref(packet);
    if (av_new_packet(packet, size) < 0)
        return nvt_no_memory(err);
    memcpy(packet->data, r->text, (size_t)size);
    packet->flags = AV_PKT_FLAG_KEY;
    return write_cue(t, packet, start, duration, err);
}

static void close_rewriter(nvt_track *t)
{
    rewriter *r = t->state;
    avcodec_free_context(&r->decoder);
    avcodec_free_context(&r->encoder);
    free(r);
}

static bool open_encoder(rewriter *r, enum AVCodecID codec)
{
    const AVCodec *kind = avcodec_find_encoder(codec);
    r->encoder = kind ? avcodec_alloc_context3(kind) : NULL;
    if (!r->encoder)
        return false;
    r->encoder->time_base = milliseconds;
    size_t size = (size_t)r->decoder->subtitle_header_size;
    r->encoder->subtitle_header = av_mallocz(size + 1);
    if (!r->encoder->subtitle_header || !size)
        return false;
    memcpy(r->encoder->subtitle_header, r->decoder->subtitle_header, size);
    r->encoder->subtitle_header_size = (int)size;
    return avcodec_open2(r->encoder, kind, NULL) >= 0;
}

nvt_status nvt_subtitles_open(nvt_track *t, const nvt_track_setup *setup, nvt_error *err)
{
    const nvt_container *container = setup->container;
    enum AVCodecID codec = t->in->codecpar->codec_id;
    if (nvt_container_carries(container, codec)) {
        t->take = copy;
        return nvt_track_add_stream(t, setup->layout, NULL, milliseconds, err);
    }
    const AVCodecDescriptor *kind = avcodec_descriptor_get(codec);
    if (kind && (kind->props & AV_CODEC_PROP_TEXT_SUB) && container->subtitles != AV_CODEC_ID_NONE) {
        rewriter *r = t->state = calloc(1, sizeof *r);
        if (!r)
            return nvt_no_memory(err);
        t->take = rewrite;
        t->close = close_rewriter;
        r->decoder = nvt_track_open_decoder(t);
        if (r->decoder && open_encoder(r, container->subtitles)) {
            nvt_note(setup->changes, "converted %s subtitles to %s", kind->name,
                     avcodec_get_name(container->subtitles));
            return nvt_track_add_stream(t, setup->layout, r->encoder, milliseconds, err);
        }
    }
    nvt_note(setup->changes, "dropped %s subtitles, which %s cannot hold", avcodec_get_name(codec), container->name);
    return NVT_OK;
}
