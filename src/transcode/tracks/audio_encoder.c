/* Decodes, resamples and encodes an audio track. Gaps are filled and overlaps cut, so that the count of samples keeps
 * to the input's clock however long it runs. */
#include "core/error.h"
#include "transcode/common/av_compat.h"
#include "transcode/tracks/track.h"

#include <libavutil/audio_fifo.h>
#include <libswresample/swresample.h>

enum {
    MAX_CHANNELS = 8,
    RATE_PER_CHANNEL = 64000,
    MIN_RATE = 96000,
    DRIFTS_PER_SECOND = 50, /* times within 20 ms are jitter */
    ANY_FRAME_SIZE = 1024,
    LEADING_PACKETS = 3,
};

typedef struct recoder {
    AVCodecContext *decoder, *encoder;
    SwrContext *resampler;
    AVAudioFifo *fifo;
    AVFrame *decoded, *samples;
    AVPacket *packet;
    int64_t position; /* of the end of the fifo, in the output's samples; AV_NOPTS_VALUE before the first */
    int64_t surplus;  /* samples still to cut */
    int packets;
} recoder;

static nvt_status check(int result, nvt_error *err)
{
    if (result == AVERROR(ENOMEM))
        return nvt_no_memory(err);
    return result >= 0 ? NVT_OK
                       : nvt_fail(err, NVT_ERR_CODEC, "encoding the audio failed (%s); set audio to copy or none",
                                  av_err2str(result));
}

/* With a count of 0 it gets no buffer. */
static int blank_samples(recoder *r, int count)
{
    av_frame_unref(r->samples);
    r->samples->format = r->encoder->sample_fmt;
    r->samples->sample_rate = r->encoder->sample_rate;
    r->samples->nb_samples = count;
    nvt_av_set_channels(r->samples, nvt_av_channel_mask(r->encoder));
    return count ? av_frame_get_buffer(r->samples, 0) : 0;
}

static nvt_status encode(nvt_track *t, const AVFrame *frame, nvt_error *err)
{
    recoder *r = t->state;
    int result = avcodec_send_frame(r->encoder, frame);
    nvt_status status = NVT_OK;
    while (result >= 0 && status == NVT_OK && (result = avcodec_receive_packet(r->encoder, r->packet)) >= 0)
        status = nvt_track_write(t, r->packet, err);
    return status != NVT_OK || result == AVERROR(EAGAIN) || result == AVERROR_EOF ? status : check(result, err);
}

/* Damaged input can decode to values that the encoder refuses. */
static void tame(AVFrame *frame)
{
    bool planar = frame->format == AV_SAMPLE_FMT_FLTP;
    int channels = nvt_av_channels(frame), count = frame->nb_samples * (planar ? 1 : channels);
    for (int plane = 0; plane < (planar ? channels : frame->format == AV_SAMPLE_FMT_FLT); plane++)
        for (float *sample = (float *)frame->data[plane], *end = sample + count; sample < end; sample++)
            *sample = *sample > -16 && *sample < 16 ? *sample : 0;
}

static int frame_size(const recoder *r)
{
    return r->encoder->frame_size ? r->encoder->frame_size : ANY_FRAME_SIZE;
}

static nvt_status encode_fifo(nvt_track *t, int least, nvt_error *err)
{
    recoder *r = t->state;
    nvt_status status = NVT_OK;
    for (int waiting; status == NVT_OK && (waiting = av_audio_fifo_size(r->fifo)) >= least;) {
        status = check(blank_samples(r, FFMIN(waiting, frame_size(r))), err);
        if (status != NVT_OK)
            break;
        av_audio_fifo_read(r->fifo, (void **)r->samples->data, r->samples->nb_samples);
        r->samples->pts = r->position - waiting;
        tame(r->samples);
        status = encode(t, r->samples, err);
    }
    return status;
}

/* Adds r->samples, but for those that are surplus or lie behind the end. */
static nvt_status append(nvt_track *t, nvt_error *err)
{
    recoder *r = t->state;
    int channels = nvt_av_channels(r->encoder), skip = (int)FFMIN(r->surplus, r->samples->nb_samples);
    int64_t count = r->samples->nb_samples - skip;
    r->surplus -= skip;
    if (t->end != INT64_MAX)
        count = FFMIN(count, nvt_ticks(t->end, r->encoder->time_base) - r->position);
    if (count <= 0)
        return NVT_OK;
    if (skip)
        av_samples_copy(r->samples->data, r->samples->data, 0, skip, (int)count, channels, r->encoder->sample_fmt);
    r->position += count;
    nvt_status status = check(av_audio_fifo_write(r->fifo, (void **)r->samples->data, (int)count), err);
    return status == NVT_OK ? encode_fifo(t, frame_size(r), err) : status;
}

static nvt_status add_silence(nvt_track *t, int64_t count, nvt_error *err)
{
    recoder *r = t->state;
    nvt_status status = NVT_OK;
    for (; count > 0 && status == NVT_OK; count -= frame_size(r)) {
        status = check(blank_samples(r, (int)FFMIN(count, frame_size(r))), err);
        if (status != NVT_OK)
            break;
        av_samples_set_silence(r->samples->data, 0, r->samples->nb_samples, nvt_av_channels(r->encoder),
                               r->encoder->sample_fmt);
        status = append(t, err);
    }
    return status;
}

/* Arranges for the next samples to land at the frame's time. */
static nvt_status keep_time(nvt_track *t, const AVFrame *frame, nvt_error *err)
{
    recoder *r = t->state;
    int rate = r->encoder->sample_rate;
    int64_t stated = nvt_microseconds(frame->pts, t->in->time_base);
    int64_t time = stated == AV_NOPTS_VALUE ? 0 : nvt_ticks(stated - t->origin, r->encoder->time_base);
    if (r->position == AV_NOPTS_VALUE) {
        r->position = FFMAX(time, 0);
        r->surplus = r->position - time;
    }
    int64_t delay = swr_is_initialized(r->resampler) ? swr_get_delay(r->resampler, rate) : 0;
    int64_t ahead = time - (r->position - r->surplus + delay);
    if (stated == AV_NOPTS_VALUE || llabs(ahead) <= rate / DRIFTS_PER_SECOND)
        return NVT_OK;
    int64_t gap = FFMAX(0, ahead - r->surplus);
    r->surplus = FFMAX(0, r->surplus - ahead);
    if (gap <= nvt_ticks(NVT_MAX_PAUSE, r->encoder->time_base))
        return add_silence(t, gap, err);
    /* A long pause stays one in the timestamps. */
    int fill = (frame_size(r) - av_audio_fifo_size(r->fifo)) % frame_size(r);
    nvt_status status = add_silence(t, fill, err);
    r->position += gap - fill;
    return status;
}

/* With no frame it gives what the resampler still holds. */
static int resample(recoder *r, const AVFrame *frame)
{
    int result = blank_samples(r, 0);
    return result < 0 ? result : swr_convert_frame(r->resampler, r->samples, frame);
}

static nvt_status take_frame(nvt_track *t, AVFrame *frame, nvt_error *err)
{
    recoder *r = t->state;
    int channels = nvt_av_channels(frame);
    if (!nvt_av_has_native_order(frame) && channels < 64) {
        /* Beyond eight, the first count as 7.1 and the rest as speakers that no mix has. */
        uint64_t mask = channels <= MAX_CHANNELS
                            ? nvt_av_default_mask(channels)
                            : AV_CH_LAYOUT_7POINT1 | ((UINT64_C(1) << (channels - MAX_CHANNELS)) - 1) << 18;
        nvt_av_set_channels(frame, mask);
    }
    nvt_status status = keep_time(t, frame, err);
    if (status != NVT_OK)
        return status;
    int result = resample(r, frame);
    if (result < 0) { /* the rate or the channels have changed */
        swr_close(r->resampler);
        result = resample(r, frame);
    }
    t->broken += result < 0;
    return result < 0 ? NVT_OK : append(t, err);
}

static nvt_status finish(nvt_track *t, nvt_error *err)
{
    recoder *r = t->state;
    if (r->position == AV_NOPTS_VALUE)
        return NVT_OK;
    nvt_status status = swr_is_initialized(r->resampler) && resample(r, NULL) >= 0 ? append(t, err) : NVT_OK;
    if (status == NVT_OK)
        status = encode_fifo(t, 1, err);
    return status == NVT_OK ? encode(t, NULL, err) : status;
}

static nvt_status take(nvt_track *t, AVPacket *packet, nvt_error *err)
{
    recoder *r = t->state;
    if (packet && !packet->size)
        return NVT_OK;
    nvt_status status = NVT_OK;
    int result = avcodec_send_packet(r->decoder, packet);
    bool failed = result < 0;
    while (status == NVT_OK && (result = avcodec_receive_frame(r->decoder, r->decoded)) >= 0) {
        status = take_frame(t, r->decoded, err);
        av_frame_unref(r->decoded);
    }
    failed |= result < 0 && result != AVERROR(EAGAIN) && result != AVERROR_EOF;
    /* A recording may begin in the middle of a packet. */
    t->broken += failed && r->packets >= LEADING_PACKETS;
    r->packets += r->packets < LEADING_PACKETS;
    return packet || status != NVT_OK ? status : finish(t, err);
}

static void close_recoder(nvt_track *t)
{
    recoder *r = t->state;
    avcodec_free_context(&r->decoder);
    avcodec_free_context(&r->encoder);
    swr_free(&r->resampler);
    if (r->fifo)
        av_audio_fifo_free(r->fifo);
    av_frame_free(&r->decoded);
    av_frame_free(&r->samples);
    av_packet_free(&r->packet);
    free(r);
}

/* The lowest that loses nothing, up to 48 kHz, which every player takes. */
static int choose_rate(const AVCodec *kind, int input)
{
    int best = 48000;
    for (const int *rate = nvt_av_sample_rates(kind); rate && *rate; rate++)
        if (*rate >= input && *rate < best)
            best = *rate;
    return best;
}

/* Only the layouts that the codec has a number for: players refuse the others. */
static uint64_t choose_layout(enum AVCodecID codec, const AVCodecParameters *in)
{
    static const uint64_t layouts[MAX_CHANNELS] = {
        AV_CH_LAYOUT_MONO,         AV_CH_LAYOUT_STEREO,       AV_CH_LAYOUT_SURROUND, AV_CH_LAYOUT_4POINT0,
        AV_CH_LAYOUT_5POINT0_BACK, AV_CH_LAYOUT_5POINT1_BACK, AV_CH_LAYOUT_7POINT1,  AV_CH_LAYOUT_7POINT1};
    int count = FFMIN(nvt_av_channels(in), MAX_CHANNELS);
    bool quad = (nvt_av_channel_mask(in) & (AV_CH_BACK_LEFT | AV_CH_SIDE_LEFT)) || codec == AV_CODEC_ID_OPUS;
    if (count > 2 && count < 6 && (nvt_av_channel_mask(in) & AV_CH_LOW_FREQUENCY))
        return AV_CH_LAYOUT_5POINT1_BACK;
    return count == 4 && quad ? AV_CH_LAYOUT_5POINT0_BACK : layouts[count - 1];
}

static nvt_status open_encoder(nvt_track *t, const nvt_track_setup *setup, enum AVCodecID codec, nvt_error *err)
{
    recoder *r = t->state;
    const AVCodecParameters *in = t->in->codecpar;
    const AVCodec *kind = avcodec_find_encoder(codec);
    if (!kind || (kind->capabilities & AV_CODEC_CAP_EXPERIMENTAL))
        return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                        "this FFmpeg cannot encode %s; set audio to another codec, or to copy",
                        avcodec_get_name(codec));
    AVCodecContext *e = r->encoder = avcodec_alloc_context3(kind);
    if (!e)
        return nvt_no_memory(err);
    const enum AVSampleFormat *format = nvt_av_sample_formats(kind);
    for (e->sample_fmt = format ? *format : AV_SAMPLE_FMT_FLTP; format && *format != AV_SAMPLE_FMT_NONE; format++)
        if (av_get_packed_sample_fmt(*format) == AV_SAMPLE_FMT_FLT)
            e->sample_fmt = *format;
    e->sample_rate = codec == AV_CODEC_ID_OPUS ? 48000 : choose_rate(kind, in->sample_rate);
    e->time_base = (AVRational){1, e->sample_rate};
    nvt_av_set_channels(e, choose_layout(codec, in));
    int channels = nvt_av_channels(e);
    e->bit_rate = setup->settings->audio_bitrate;
    if (!e->bit_rate)
        e->bit_rate = FFMIN(FFMAX(MIN_RATE, channels * RATE_PER_CHANNEL), 3 * channels * e->sample_rate);
    if (setup->container->global_headers)
        e->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    if (avcodec_open2(e, kind, NULL) < 0)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "%s does not take %d channel%s at %lld bits a second; change audio-bitrate",
                        avcodec_get_name(codec), channels, nvt_plural(channels), (long long)e->bit_rate);
    if (channels < nvt_av_channels(in))
        nvt_message_add(setup->changes, "kept %d of %d audio channels", channels, nvt_av_channels(in));
    return NVT_OK;
}

nvt_status nvt_audio_open_encoder(nvt_track *t, const nvt_track_setup *setup, enum AVCodecID codec, nvt_error *err)
{
    recoder *r = t->state = calloc(1, sizeof *r);
    if (!r)
        return nvt_no_memory(err);
    t->take = take;
    t->close = close_recoder;
    r->position = AV_NOPTS_VALUE;
    r->decoder = nvt_track_open_decoder(t);
    if (!r->decoder) {
        nvt_message_add(setup->changes, "dropped stream %d, audio (%s) that cannot be decoded", t->in->index,
                        avcodec_get_name(t->in->codecpar->codec_id));
        return NVT_OK;
    }
    nvt_status status = open_encoder(t, setup, codec, err);
    if (status != NVT_OK)
        return status;
    r->resampler = swr_alloc();
    r->fifo = av_audio_fifo_alloc(r->encoder->sample_fmt, nvt_av_channels(r->encoder), frame_size(r));
    r->decoded = av_frame_alloc();
    r->samples = av_frame_alloc();
    r->packet = av_packet_alloc();
    if (!r->resampler || !r->fifo || !r->decoded || !r->samples || !r->packet)
        return nvt_no_memory(err);
    return nvt_track_add_stream(t, setup->stream_list, r->encoder, r->encoder->time_base, err);
}
