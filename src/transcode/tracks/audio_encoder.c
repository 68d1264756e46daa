#include "transcode/tracks/audio_encoder.h"

#include "core/error.h"
#include "transcode/tracks/limiter.h"

#include <libavutil/audio_fifo.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/opt.h>

enum { MAX_CHANNELS = 8, RATE_PER_CHANNEL = 64000, MIN_RATE = 96000, ANY_FRAME_SIZE = 1024, ADTS_HEADER = 7 };

struct nvt_audio_encoder {
    nvt_track *track;
    AVCodecContext *encoder;
    nvt_sample_format format; /* the encoder's */
    nvt_resampler *resampler;
    AVAudioFifo *fifo;
    AVFrame *samples;
    AVPacket *packet;
    nvt_leveller *leveller; /* NULL leaves the loudness alone */
    int64_t position;       /* of the end of the fifo, in the output's samples; AV_NOPTS_VALUE before the first */
    int64_t copied;         /* the last time of the packets that the track has had before */
    bool adts;              /* they had such headers */
};

static nvt_status check(int result, nvt_error *err)
{
    if (result == AVERROR(ENOMEM))
        return nvt_no_memory(err);
    return result >= 0 ? NVT_OK
                       : nvt_fail(err, NVT_ERR_CODEC, "encoding the audio failed (%s); set audio to copy or none",
                                  av_err2str(result));
}

static int add_adts_header(AVPacket *packet, const uint8_t *config)
{
    int size = packet->size, result = av_grow_packet(packet, ADTS_HEADER);
    if (result < 0)
        return result;
    memmove(packet->data + ADTS_HEADER, packet->data, (size_t)size);
    unsigned rate = AV_RB16(config) >> 7 & 15, channels = config[1] >> 3 & 15;
    AV_WB24(packet->data, 0xfff140 | rate << 2 | channels >> 2); /* low complexity, with no CRC */
    AV_WB32(packet->data + 3, (channels & 3) << 30 | (unsigned)packet->size << 13 | 0x1ffc);
    return 0;
}

static nvt_status write_packet(nvt_audio_encoder *r, nvt_error *err)
{
    if (r->packet->pts <= r->copied) /* the encoder's priming */
        return NVT_OK;
    nvt_status status = r->adts ? check(add_adts_header(r->packet, r->encoder->extradata), err) : NVT_OK;
    return status == NVT_OK ? nvt_track_write(r->track, r->packet, err) : status;
}

static nvt_status encode(nvt_audio_encoder *r, const AVFrame *frame, nvt_error *err)
{
    if (r->track->context->measures)
        return NVT_OK;
    int result = avcodec_send_frame(r->encoder, frame);
    nvt_status status = NVT_OK;
    while (result >= 0 && status == NVT_OK && (result = avcodec_receive_packet(r->encoder, r->packet)) >= 0)
        status = write_packet(r, err);
    return status != NVT_OK || result == AVERROR(EAGAIN) || result == AVERROR_EOF ? status : check(result, err);
}

static int frame_size(const nvt_audio_encoder *r)
{
    return r->encoder->frame_size ? r->encoder->frame_size : ANY_FRAME_SIZE;
}

static int look_ahead(const nvt_audio_encoder *r)
{
    return r->leveller ? NVT_LIMITER_LOOK_AHEAD : 0;
}

static nvt_status encode_fifo(nvt_audio_encoder *r, int least, nvt_error *err)
{
    nvt_status status = NVT_OK;
    for (int waiting; status == NVT_OK && (waiting = av_audio_fifo_size(r->fifo)) >= least;) {
        int count = FFMIN(waiting, frame_size(r));
        if (!nvt_audio_silence(r->samples, r->format, FFMIN(waiting, count + look_ahead(r))))
            return nvt_no_memory(err);
        av_audio_fifo_peek(r->fifo, (void **)r->samples->data, r->samples->nb_samples);
        av_audio_fifo_drain(r->fifo, count);
        r->samples->pts = r->position - waiting;
        if (r->leveller && !nvt_leveller_run(r->leveller, r->samples, count))
            return nvt_no_memory(err);
        r->samples->nb_samples = count;
        status = encode(r, r->samples, err);
    }
    return status;
}

static nvt_status append(nvt_audio_encoder *r, const AVFrame *samples, int count, nvt_error *err)
{
    r->position += count;
    return check(av_audio_fifo_write(r->fifo, (void **)samples->extended_data, count), err);
}

/* Silence completes the last frame. */
static nvt_status encode_before_pause(nvt_audio_encoder *r, nvt_error *err)
{
    int fill = (frame_size(r) - av_audio_fifo_size(r->fifo) % frame_size(r)) % frame_size(r);
    nvt_status status = NVT_OK;
    if (fill)
        status = nvt_audio_silence(r->samples, r->format, fill) ? append(r, r->samples, fill, err) : nvt_no_memory(err);
    return status == NVT_OK ? encode_fifo(r, frame_size(r), err) : status;
}

static nvt_status take_samples(void *user, AVFrame *samples, nvt_error *err)
{
    nvt_audio_encoder *r = user;
    int64_t count = samples->nb_samples;
    if (r->track->end != INT64_MAX)
        count = FFMIN(count, nvt_ticks(r->track->end, r->encoder->time_base) - samples->pts);
    if (count <= 0)
        return NVT_OK;
    nvt_status status = samples->pts == r->position ? NVT_OK : encode_before_pause(r, err);
    r->position = samples->pts;
    if (status == NVT_OK)
        status = append(r, samples, (int)count, err);
    return status == NVT_OK ? encode_fifo(r, frame_size(r) + look_ahead(r), err) : status;
}

nvt_status nvt_audio_encoder_send(nvt_audio_encoder *r, AVFrame *frame, int64_t time, nvt_error *err)
{
    nvt_status status = nvt_resampler_send(r->resampler, frame, time, err);
    if (frame || status != NVT_OK)
        return status;
    status = encode_fifo(r, 1, err);
    if (status == NVT_OK && r->position != AV_NOPTS_VALUE)
        status = encode(r, NULL, err);
    if (r->leveller && r->track->context->measures)
        nvt_leveller_conclude(r->leveller);
    return status;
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
static uint64_t choose_layout(enum AVCodecID codec, nvt_audio_format in)
{
    static const uint64_t layouts[MAX_CHANNELS] = {
        AV_CH_LAYOUT_MONO,         AV_CH_LAYOUT_STEREO,       AV_CH_LAYOUT_SURROUND, AV_CH_LAYOUT_4POINT0,
        AV_CH_LAYOUT_5POINT0_BACK, AV_CH_LAYOUT_5POINT1_BACK, AV_CH_LAYOUT_7POINT1,  AV_CH_LAYOUT_7POINT1};
    int count = av_clip(in.channels, 1, MAX_CHANNELS);
    bool quad = (in.mask & (AV_CH_BACK_LEFT | AV_CH_SIDE_LEFT)) || codec == AV_CODEC_ID_OPUS;
    if (count > 2 && count < 6 && (in.mask & AV_CH_LOW_FREQUENCY))
        return AV_CH_LAYOUT_5POINT1_BACK;
    return count == 4 && quad ? AV_CH_LAYOUT_5POINT0_BACK : layouts[count - 1];
}

nvt_audio_format nvt_audio_encoder_fit(enum AVCodecID codec, nvt_audio_format sound, int most)
{
    const AVCodec *kind = avcodec_find_encoder(codec);
    uint64_t mask = choose_layout(codec, sound);
    for (int count = most; most && av_popcount64(mask) > most; count--)
        mask = choose_layout(codec, (nvt_audio_format){.channels = count});
    int rate = codec == AV_CODEC_ID_OPUS || !kind ? 48000 : choose_rate(kind, sound.rate);
    return (nvt_audio_format){codec, rate, av_popcount64(mask), mask};
}

static nvt_status open_codec(nvt_audio_encoder *r, nvt_audio_format out, int64_t bit_rate, nvt_error *err)
{
    const AVCodec *kind = avcodec_find_encoder(out.codec);
    if (!kind || (kind->capabilities & AV_CODEC_CAP_EXPERIMENTAL))
        return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                        "this FFmpeg cannot encode %s; set audio to another codec, or to copy",
                        avcodec_get_name(out.codec));
    AVCodecContext *e = r->encoder = avcodec_alloc_context3(kind);
    if (!e)
        return nvt_no_memory(err);
    const enum AVSampleFormat *format = nvt_av_sample_formats(kind);
    for (e->sample_fmt = format ? *format : AV_SAMPLE_FMT_FLTP; format && *format != AV_SAMPLE_FMT_NONE; format++)
        if (av_get_packed_sample_fmt(*format) == AV_SAMPLE_FMT_FLT)
            e->sample_fmt = *format;
    e->sample_rate = out.rate;
    e->time_base = (AVRational){1, e->sample_rate};
    nvt_av_set_channels(e, out.mask ? out.mask : nvt_av_default_mask(out.channels));
    e->bit_rate =
        bit_rate ? bit_rate : FFMIN(FFMAX(MIN_RATE, out.channels * RATE_PER_CHANNEL), 3 * out.channels * out.rate);
    if (r->track->context->container->global_headers)
        e->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    /* With its default, FFmpeg's libopus wrapper swaps the speakers of 5.0 and 6.1. */
    if (out.codec == AV_CODEC_ID_OPUS && out.channels > 2)
        av_opt_set_int(e, "mapping_family", 1, AV_OPT_SEARCH_CHILDREN);
    if (avcodec_open2(e, kind, NULL) < 0)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "%s does not take %d channel%s at %lld bits a second; change audio-bitrate",
                        avcodec_get_name(out.codec), out.channels, nvt_plural(out.channels), (long long)e->bit_rate);
    return NVT_OK;
}

nvt_status nvt_audio_encoder_open(nvt_track *t, nvt_audio_format format, int64_t bit_rate, nvt_audio_encoder **encoder,
                                  nvt_error *err)
{
    nvt_audio_encoder *r = *encoder = calloc(1, sizeof *r);
    if (!r)
        return nvt_no_memory(err);
    r->track = t;
    r->position = AV_NOPTS_VALUE;
    r->copied = t->out ? t->last_dts : INT64_MIN;
    r->adts = t->out && format.codec == AV_CODEC_ID_AAC && !t->in->codecpar->extradata_size;
    nvt_status status = open_codec(r, format, bit_rate, err);
    if (status == NVT_OK) {
        r->format = (nvt_sample_format){r->encoder->sample_fmt, format.rate, nvt_av_channel_mask(r->encoder)};
        int64_t first = r->copied == INT64_MIN ? 0 : r->copied + frame_size(r);
        r->resampler = nvt_resampler_open(&(nvt_resampler_params){t, r->format, first, take_samples, r});
        r->fifo = av_audio_fifo_alloc(r->encoder->sample_fmt, format.channels, frame_size(r));
        r->samples = av_frame_alloc();
        r->packet = av_packet_alloc();
        status = r->resampler && r->fifo && r->samples && r->packet ? NVT_OK : nvt_no_memory(err);
    }
    if (status == NVT_OK && t->context->spec->loudness)
        status =
            nvt_leveller_open(r->encoder, t->context->spec->loudness, t->gain, t->context->measures, &r->leveller, err);
    if (status != NVT_OK)
        nvt_audio_encoder_close(encoder);
    return status;
}

const AVCodecContext *nvt_audio_encoder_context(const nvt_audio_encoder *r)
{
    return r->encoder;
}

void nvt_audio_encoder_close(nvt_audio_encoder **encoder)
{
    nvt_audio_encoder *r = *encoder;
    if (!r)
        return;
    avcodec_free_context(&r->encoder);
    nvt_resampler_close(&r->resampler);
    if (r->fifo)
        av_audio_fifo_free(r->fifo);
    nvt_leveller_close(&r->leveller);
    av_frame_free(&r->samples);
    av_packet_free(&r->packet);
    free(r);
    *encoder = NULL;
}
