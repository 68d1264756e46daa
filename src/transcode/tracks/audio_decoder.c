#include "transcode/tracks/audio_decoder.h"

#include "core/error.h"
#include "transcode/common/packet_marks.h"
#include "transcode/input/audio_frames.h"

enum { SETTLING_FRAMES = 4, LEADING_PACKETS = 3 };

struct nvt_audio_decoder {
    AVCodecContext *codec;
    AVFrame *frame;
    AVPacket *part;
    AVPacket *rest;               /* the start of a frame that the next packet completes */
    nvt_audio_parameters *stated; /* by the latest packet that had any */
    nvt_audio_consumer *consumer;
    void *user;
    bool broadcast;
    bool recut; /* the codec has changed, so a packet may end anywhere */
    bool failed, lacks_feature;
    int packets;
    nvt_audio_format format;
    int run;
};

nvt_audio_format nvt_audio_format_of(const AVCodecParameters *p)
{
    return (nvt_audio_format){p->codec_id, p->sample_rate, nvt_av_channels(p), nvt_av_channel_mask(p)};
}

bool nvt_audio_format_differs(nvt_audio_format a, nvt_audio_format b)
{
    return !nvt_audio_same_family(a.codec, b.codec) || a.rate != b.rate || a.channels != b.channels;
}

static AVCodecContext *open_codec(enum AVCodecID id, const AVCodecParameters *parameters, AVRational time_base)
{
    const AVCodec *kind = avcodec_find_decoder(id);
    AVCodecContext *codec = kind ? avcodec_alloc_context3(kind) : NULL;
    if (!codec)
        return NULL;
    codec->pkt_timebase = time_base;
    codec->err_recognition = AV_EF_CRCCHECK;
    if ((parameters && avcodec_parameters_to_context(codec, parameters) < 0) || avcodec_open2(codec, kind, NULL) < 0)
        avcodec_free_context(&codec);
    return codec;
}

bool nvt_audio_headers_are_broken(const AVCodecParameters *parameters)
{
    const AVCodec *kind = avcodec_find_decoder(parameters->codec_id);
    AVCodecContext *codec = kind ? avcodec_alloc_context3(kind) : NULL;
    int result = codec && avcodec_parameters_to_context(codec, parameters) >= 0 ? avcodec_open2(codec, kind, NULL) : 0;
    avcodec_free_context(&codec);
    return result < 0 && result != AVERROR_PATCHWELCOME && result != AVERROR(ENOSYS) && result != AVERROR_EXPERIMENTAL;
}

nvt_audio_decoder *nvt_audio_decoder_open(const AVStream *stream, bool broadcast, nvt_audio_consumer *consumer,
                                          void *user)
{
    nvt_audio_decoder *d = calloc(1, sizeof *d);
    if (!d)
        return NULL;
    *d = (nvt_audio_decoder){.codec = open_codec(stream->codecpar->codec_id, stream->codecpar, stream->time_base),
                             .frame = av_frame_alloc(),
                             .part = av_packet_alloc(),
                             .rest = av_packet_alloc(),
                             .consumer = consumer,
                             .user = user,
                             .broadcast = broadcast && nvt_audio_has_headers(stream->codecpar->codec_id)};
    if (!d->codec || !d->frame || !d->part || !d->rest)
        nvt_audio_decoder_close(&d);
    return d;
}

static nvt_status give(nvt_audio_decoder *d, nvt_error *err)
{
    const AVFrame *frame = d->frame;
    nvt_audio_format format = {d->codec->codec_id, frame->sample_rate, nvt_av_channels(frame),
                               nvt_av_channel_mask(frame)};
    d->run = nvt_audio_format_differs(format, d->format) ? 1 : FFMIN(d->run + 1, SETTLING_FRAMES);
    d->format = format;
    d->failed |= frame->decode_error_flags != 0;
    nvt_status status = d->consumer(d->user, d->frame, err);
    av_frame_unref(d->frame);
    return status;
}

static nvt_status decode(nvt_audio_decoder *d, const AVPacket *packet, nvt_error *err)
{
    nvt_status status = NVT_OK;
    int result = avcodec_send_packet(d->codec, packet);
    d->failed |= result < 0;
    d->lacks_feature |= result == AVERROR_PATCHWELCOME || result == AVERROR(ENOSYS);
    while (status == NVT_OK && (result = avcodec_receive_frame(d->codec, d->frame)) >= 0)
        status = give(d, err);
    d->failed |= result < 0 && result != AVERROR(EAGAIN) && result != AVERROR_EOF;
    return status;
}

static nvt_status decode_as(nvt_audio_decoder *d, enum AVCodecID id, uint8_t *data, size_t size, int64_t pts,
                            nvt_error *err)
{
    if (!nvt_audio_same_family(id, d->codec->codec_id)) {
        AVCodecContext *codec = open_codec(id, NULL, d->codec->pkt_timebase);
        d->failed |= !codec;
        if (!codec)
            return NVT_OK;
        avcodec_free_context(&d->codec);
        d->codec = codec;
    }
    d->part->data = data; /* the decoder copies a packet that has no buffer */
    d->part->size = (int)size;
    d->part->pts = pts;
    return decode(d, d->part, err);
}

/* Decodes the whole frames of the bytes so far. Only one that begins its packet has the packet's time. */
static nvt_status decode_recut(nvt_audio_decoder *d, const AVPacket *packet, nvt_error *err)
{
    size_t kept = (size_t)d->rest->size, size = kept + (size_t)packet->size, at = 0;
    if (av_grow_packet(d->rest, packet->size) < 0)
        return nvt_no_memory(err);
    uint8_t *data = d->rest->data;
    memcpy(data + kept, packet->data, (size_t)packet->size);
    nvt_status status = NVT_OK;
    while (status == NVT_OK && size - at >= NVT_AUDIO_HEADER_SIZE) {
        nvt_audio_header header = nvt_audio_header_parse(data + at, size - at);
        if (!header.codec) {
            d->failed = true;
            at += FFMAX(1, nvt_audio_frames_find(data + at, size - at));
            continue;
        }
        int frames;
        size_t whole = nvt_audio_frames_span(data + at, size - at, &frames);
        if (!frames)
            break;
        /* E-AC-3's further channels come in frames of their own, which must stay with the first. */
        size_t length = nvt_audio_same_family(header.codec, AV_CODEC_ID_AC3) ? whole : header.size;
        status = decode_as(d, header.codec, data + at, length, at || kept ? AV_NOPTS_VALUE : packet->pts, err);
        at += length;
    }
    memmove(data, data + at, size - at);
    av_shrink_packet(d->rest, (int)(size - at));
    return status;
}

static bool is_other_codec(const nvt_audio_decoder *d, const AVPacket *packet)
{
    size_t size = (size_t)packet->size;
    int frames;
    bool own = nvt_audio_same_family(nvt_audio_header_parse(packet->data, size).codec, d->codec->codec_id);
    size_t at = own ? nvt_audio_frames_span(packet->data, size, &frames) : 0;
    if (!nvt_audio_header_parse(packet->data + at, size - at).codec)
        at += nvt_audio_frames_find(packet->data + at, size - at);
    enum AVCodecID codec = nvt_audio_header_parse(packet->data + at, size - at).codec;
    return codec && !nvt_audio_same_family(codec, d->codec->codec_id);
}

static AVCodecContext *open_stated(const nvt_audio_parameters *stated, AVRational time_base)
{
    AVCodecParameters *p = avcodec_parameters_alloc();
    AVCodecContext *codec = NULL;
    if (p && (p->extradata = av_mallocz(stated->extradata_size + AV_INPUT_BUFFER_PADDING_SIZE))) {
        p->codec_type = AVMEDIA_TYPE_AUDIO;
        p->codec_id = stated->codec;
        p->sample_rate = stated->rate;
        nvt_av_set_channels(p, nvt_av_default_mask(stated->channels));
        p->block_align = stated->block_align;
        p->bits_per_coded_sample = stated->bits_per_coded_sample;
        memcpy(p->extradata, stated->extradata, p->extradata_size = stated->extradata_size);
        codec = open_codec(stated->codec, p, time_base);
    }
    avcodec_parameters_free(&p);
    return codec;
}

/* False if the packet states audio that cannot be decoded. */
static bool follow_parameters(nvt_audio_decoder *d, const AVPacket *packet)
{
    size_t size;
    const uint8_t *data = av_packet_get_side_data(packet, NVT_PKT_DATA_AUDIO_PARAMETERS, &size);
    if (!data || (d->stated && size == sizeof *d->stated + d->stated->extradata_size && !memcmp(data, d->stated, size)))
        return true;
    AVCodecContext *codec = open_stated((const nvt_audio_parameters *)data, d->codec->pkt_timebase);
    if (!codec)
        return false;
    avcodec_free_context(&d->codec);
    d->codec = codec;
    av_free(d->stated);
    d->stated = av_memdup(data, size);
    av_packet_unref(d->rest);
    d->recut = false;
    d->broadcast &= nvt_audio_has_headers(codec->codec_id);
    return true;
}

nvt_status nvt_audio_decoder_send(nvt_audio_decoder *d, const AVPacket *packet, nvt_error *err)
{
    if (packet && !packet->size)
        return NVT_OK;
    if (packet && !follow_parameters(d, packet))
        return NVT_DAMAGED;
    d->failed = false;
    d->recut |= packet && d->broadcast && is_other_codec(d, packet);
    nvt_status status = packet && d->recut ? decode_recut(d, packet, err) : decode(d, packet, err);
    /* A recording may begin in the middle of a packet. */
    bool leading = d->packets < LEADING_PACKETS;
    d->packets += leading;
    return status == NVT_OK && d->failed && !leading ? NVT_DAMAGED : status;
}

nvt_audio_format nvt_audio_decoder_format(const nvt_audio_decoder *d)
{
    return d->format;
}

bool nvt_audio_decoder_lacks_feature(const nvt_audio_decoder *d)
{
    return d->lacks_feature;
}

bool nvt_audio_decoder_settled(const nvt_audio_decoder *d)
{
    return d->run == SETTLING_FRAMES;
}

void nvt_audio_decoder_close(nvt_audio_decoder **decoder)
{
    nvt_audio_decoder *d = *decoder;
    if (!d)
        return;
    avcodec_free_context(&d->codec);
    av_frame_free(&d->frame);
    av_packet_free(&d->part);
    av_packet_free(&d->rest);
    av_free(d->stated);
    free(d);
    *decoder = NULL;
}
