#include "transcode/tracks/audio_encoder.h"

#include "core/error.h"
#include "transcode/tracks/audio_sync.h"
#include "transcode/tracks/limiter.h"

#include <libavutil/audio_fifo.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/opt.h>
#include <libswresample/swresample.h>

enum { MAX_CHANNELS = 8, RATE_PER_CHANNEL = 64000, MIN_RATE = 96000, ANY_FRAME_SIZE = 1024, ADTS_HEADER = 7 };

struct nvt_audio_encoder {
    nvt_track *track;
    AVCodecContext *encoder;
    SwrContext *resampler;
    AVAudioFifo *fifo;
    AVFrame *samples;
    AVPacket *packet;
    nvt_audio_sync sync;
    nvt_leveller *leveller; /* NULL leaves the loudness alone */
    int64_t position;       /* of the end of the fifo, in the output's samples; AV_NOPTS_VALUE before the first */
    int64_t surplus;        /* samples still to cut */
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

/* With a count of 0 it gets no buffer. */
static int blank_samples(nvt_audio_encoder *r, int count)
{
    av_frame_unref(r->samples);
    r->samples->format = r->encoder->sample_fmt;
    r->samples->sample_rate = r->encoder->sample_rate;
    r->samples->nb_samples = count;
    nvt_av_set_channels(r->samples, nvt_av_channel_mask(r->encoder));
    return count ? av_frame_get_buffer(r->samples, 0) : 0;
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

void nvt_audio_tame(AVFrame *frame)
{
    bool planar = frame->format == AV_SAMPLE_FMT_FLTP;
    int channels = nvt_av_channels(frame), count = frame->nb_samples * (planar ? 1 : channels);
    for (int plane = 0; plane < (planar ? channels : frame->format == AV_SAMPLE_FMT_FLT); plane++)
        for (float *sample = (float *)frame->extended_data[plane], *end = sample + count; sample < end; sample++)
            *sample = *sample > -16 && *sample < 16 ? *sample : 0;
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
        status = check(blank_samples(r, FFMIN(waiting, count + look_ahead(r))), err);
        if (status != NVT_OK)
            break;
        av_audio_fifo_peek(r->fifo, (void **)r->samples->data, r->samples->nb_samples);
        av_audio_fifo_drain(r->fifo, count);
        r->samples->pts = r->position - waiting;
        nvt_audio_tame(r->samples);
        if (r->leveller && !nvt_leveller_run(r->leveller, r->samples, count))
            return nvt_no_memory(err);
        r->samples->nb_samples = count;
        status = encode(r, r->samples, err);
    }
    return status;
}

/* Adds r->samples, but for those that are surplus or lie behind the end. */
static nvt_status append(nvt_audio_encoder *r, nvt_error *err)
{
    int channels = nvt_av_channels(r->encoder), skip = (int)FFMIN(r->surplus, r->samples->nb_samples);
    int64_t count = r->samples->nb_samples - skip;
    r->surplus -= skip;
    if (r->track->end != INT64_MAX)
        count = FFMIN(count, nvt_ticks(r->track->end, r->encoder->time_base) - r->position);
    if (count <= 0)
        return NVT_OK;
    if (skip)
        av_samples_copy(r->samples->data, r->samples->data, 0, skip, (int)count, channels, r->encoder->sample_fmt);
    r->position += count;
    nvt_status status = check(av_audio_fifo_write(r->fifo, (void **)r->samples->data, (int)count), err);
    return status == NVT_OK ? encode_fifo(r, frame_size(r) + look_ahead(r), err) : status;
}

static nvt_status add_silence(nvt_audio_encoder *r, int64_t count, nvt_error *err)
{
    nvt_status status = NVT_OK;
    for (; count > 0 && status == NVT_OK; count -= frame_size(r)) {
        status = check(blank_samples(r, (int)FFMIN(count, frame_size(r))), err);
        if (status != NVT_OK)
            break;
        av_samples_set_silence(r->samples->data, 0, r->samples->nb_samples, nvt_av_channels(r->encoder),
                               r->encoder->sample_fmt);
        status = append(r, err);
    }
    return status;
}

/* Moves the samples to come by @p shift microseconds. */
static nvt_status keep_time(nvt_audio_encoder *r, int64_t shift, nvt_error *err)
{
    int64_t ahead = nvt_ticks(shift, r->encoder->time_base), gap = FFMAX(0, ahead - r->surplus);
    r->surplus = FFMAX(0, r->surplus - ahead);
    r->track->overlap += r->position > 0 ? FFMAX(0, -shift) : 0;
    if (gap <= nvt_ticks(NVT_MAX_PAUSE, r->encoder->time_base))
        return add_silence(r, gap, err);
    /* A long pause stays one in the timestamps. */
    int fill = (frame_size(r) - av_audio_fifo_size(r->fifo) % frame_size(r)) % frame_size(r);
    nvt_status status = add_silence(r, fill, err);
    if (status == NVT_OK)
        status = encode_fifo(r, frame_size(r), err);
    r->position += gap - fill;
    return status;
}

/* With no frame it gives what the resampler still holds. */
static int resample(nvt_audio_encoder *r, const AVFrame *frame)
{
    int result = blank_samples(r, 0);
    return result < 0 ? result : swr_convert_frame(r->resampler, r->samples, frame);
}

static nvt_status drain_resampler(nvt_audio_encoder *r, nvt_error *err)
{
    nvt_status status = swr_is_initialized(r->resampler) && resample(r, NULL) >= 0 ? append(r, err) : NVT_OK;
    swr_close(r->resampler);
    return status;
}

/* Beyond eight, the first count as 7.1 and the rest as speakers that no mix has. */
uint64_t nvt_audio_speakers(int channels)
{
    return channels <= MAX_CHANNELS ? nvt_av_default_mask(channels)
                                    : AV_CH_LAYOUT_7POINT1 | ((UINT64_C(1) << (channels - MAX_CHANNELS)) - 1) << 18;
}

void nvt_audio_name_speakers(AVFrame *frame)
{
    int channels = nvt_av_channels(frame);
    if (!nvt_av_has_native_order(frame) && channels <= NVT_MAX_SPEAKERS)
        nvt_av_set_channels(frame, nvt_audio_speakers(channels));
}

static nvt_status take_frame(nvt_audio_encoder *r, AVFrame *frame, nvt_error *err)
{
    nvt_audio_name_speakers(frame);
    nvt_status status = NVT_OK;
    int result = resample(r, frame);
    if (result < 0) { /* the rate or the channels have changed */
        status = drain_resampler(r, err);
        result = resample(r, frame);
    }
    if (result < 0)
        nvt_track_note_broken(r->track, nvt_microseconds(r->position, r->encoder->time_base));
    return result < 0 || status != NVT_OK ? status : append(r, err);
}

static nvt_status finish(nvt_audio_encoder *r, nvt_error *err)
{
    if (r->position == AV_NOPTS_VALUE)
        return NVT_OK;
    nvt_status status = drain_resampler(r, err);
    if (status == NVT_OK)
        status = encode_fifo(r, 1, err);
    return status == NVT_OK ? encode(r, NULL, err) : status;
}

nvt_status nvt_audio_encoder_send(nvt_audio_encoder *r, AVFrame *frame, int64_t time, nvt_error *err)
{
    const nvt_track *t = r->track;
    if (frame && r->position == AV_NOPTS_VALUE) {
        int64_t copied = r->copied == INT64_MIN ? 0 : r->copied + frame_size(r);
        time = time == AV_NOPTS_VALUE ? t->origin + nvt_microseconds(copied, r->encoder->time_base) : time;
        int64_t start = nvt_ticks(time - t->origin, r->encoder->time_base);
        r->position = FFMAX(start, copied);
        r->surplus = r->position - start;
    }
    if (frame && !nvt_audio_sync_add(&r->sync, frame, time))
        return nvt_no_memory(err);
    nvt_status status = NVT_OK;
    int64_t shift;
    for (AVFrame *ready; status == NVT_OK && (ready = nvt_audio_sync_take(&r->sync, !frame, &shift));) {
        status = keep_time(r, shift, err);
        if (status == NVT_OK)
            status = take_frame(r, ready, err);
        av_frame_free(&ready);
    }
    if (frame || status != NVT_OK)
        return status;
    status = finish(r, err);
    if (r->leveller && t->context->measures)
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
    r->sync.patience = nvt_audio_patience(t);
    nvt_status status = open_codec(r, format, bit_rate, err);
    if (status == NVT_OK) {
        r->resampler = swr_alloc();
        r->fifo = av_audio_fifo_alloc(r->encoder->sample_fmt, format.channels, frame_size(r));
        r->samples = av_frame_alloc();
        r->packet = av_packet_alloc();
        status = r->resampler && r->fifo && r->samples && r->packet ? NVT_OK : nvt_no_memory(err);
    }
    if (status == NVT_OK) /* or a mix of floats into fewer channels would clip */
        av_opt_set_double(r->resampler, "rematrix_maxval", 1, 0);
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
    swr_free(&r->resampler);
    if (r->fifo)
        av_audio_fifo_free(r->fifo);
    nvt_audio_sync_clear(&r->sync);
    nvt_leveller_close(&r->leveller);
    av_frame_free(&r->samples);
    av_packet_free(&r->packet);
    free(r);
    *encoder = NULL;
}
