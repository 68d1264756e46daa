#include "transcode/tracks/resampler.h"

#include "core/error.h"
#include "transcode/tracks/audio_sync.h"

#include <libavutil/opt.h>
#include <libswresample/swresample.h>

enum { SILENCE = 1024 /* samples at a time */ };

struct nvt_resampler {
    nvt_resampler_params params;
    AVRational time_base; /* one sample */
    nvt_audio_sync sync;
    SwrContext *swr;
    AVFrame *samples;
    int64_t position; /* of the next sample; AV_NOPTS_VALUE before the first */
    int64_t surplus;  /* samples still to cut */
};

/* Beyond eight, the first count as 7.1 and the rest as speakers that no mix has. */
uint64_t nvt_audio_speakers(int channels)
{
    return channels <= 8 ? nvt_av_default_mask(channels)
                         : AV_CH_LAYOUT_7POINT1 | ((UINT64_C(1) << (channels - 8)) - 1) << 18;
}

static void reset_frame(AVFrame *frame, nvt_sample_format format)
{
    av_frame_unref(frame);
    frame->format = format.type;
    frame->sample_rate = format.rate;
    nvt_av_set_channels(frame, format.mask);
}

bool nvt_audio_silence(AVFrame *frame, nvt_sample_format format, int count)
{
    reset_frame(frame, format);
    frame->nb_samples = count;
    if (av_frame_get_buffer(frame, 0) < 0)
        return false;
    av_samples_set_silence(frame->extended_data, 0, count, nvt_av_channels(frame), format.type);
    return true;
}

/* Damaged input can decode to floats out of all range, which an encoder would refuse. */
static void zero_wild_floats(AVFrame *frame)
{
    bool planar = frame->format == AV_SAMPLE_FMT_FLTP;
    int channels = nvt_av_channels(frame), count = frame->nb_samples * (planar ? 1 : channels);
    for (int plane = 0; plane < (planar ? channels : frame->format == AV_SAMPLE_FMT_FLT); plane++)
        for (float *sample = (float *)frame->extended_data[plane], *end = sample + count; sample < end; sample++)
            *sample = *sample > -16 && *sample < 16 ? *sample : 0;
}

/* Hands on r->samples, but for those that are surplus. */
static nvt_status hand_on(nvt_resampler *r, nvt_error *err)
{
    AVFrame *s = r->samples;
    int skip = (int)FFMIN(r->surplus, s->nb_samples);
    int count = s->nb_samples - skip;
    r->surplus -= skip;
    if (count <= 0)
        return NVT_OK;
    if (skip)
        av_samples_copy(s->extended_data, s->extended_data, 0, skip, count, nvt_av_channels(s), s->format);
    s->nb_samples = count;
    s->pts = r->position;
    r->position += count;
    zero_wild_floats(s);
    return r->params.take(r->params.user, s, err);
}

/* Moves the samples to come by @p shift microseconds. A long pause stays one in the timestamps. */
static nvt_status keep_time(nvt_resampler *r, int64_t shift, nvt_error *err)
{
    int64_t ahead = nvt_ticks(shift, r->time_base), gap = FFMAX(0, ahead - r->surplus);
    r->surplus = FFMAX(0, r->surplus - ahead);
    r->params.track->overlap += r->position > 0 ? FFMAX(0, -shift) : 0;
    if (gap > nvt_ticks(NVT_MAX_PAUSE, r->time_base)) {
        r->position += gap;
        return NVT_OK;
    }
    nvt_status status = NVT_OK;
    for (; gap > 0 && status == NVT_OK; gap -= SILENCE)
        status = nvt_audio_silence(r->samples, r->params.format, (int)FFMIN(gap, SILENCE)) ? hand_on(r, err)
                                                                                           : nvt_no_memory(err);
    return status;
}

/* With no frame it gives what swresample still holds. */
static bool convert(nvt_resampler *r, const AVFrame *frame)
{
    reset_frame(r->samples, r->params.format);
    return swr_convert_frame(r->swr, r->samples, frame) >= 0;
}

static nvt_status drain(nvt_resampler *r, nvt_error *err)
{
    nvt_status status = swr_is_initialized(r->swr) && convert(r, NULL) ? hand_on(r, err) : NVT_OK;
    swr_close(r->swr);
    return status;
}

static nvt_status take_frame(nvt_resampler *r, AVFrame *frame, nvt_error *err)
{
    int channels = nvt_av_channels(frame);
    if (!nvt_av_has_native_order(frame) && channels <= NVT_MAX_SPEAKERS)
        nvt_av_set_channels(frame, nvt_audio_speakers(channels));
    if (convert(r, frame))
        return hand_on(r, err);
    nvt_status status = drain(r, err); /* the rate or the channels have changed */
    if (status != NVT_OK)
        return status;
    if (convert(r, frame))
        return hand_on(r, err);
    nvt_track_note_broken(r->params.track, nvt_microseconds(r->position, r->time_base));
    return NVT_OK;
}

nvt_status nvt_resampler_send(nvt_resampler *r, AVFrame *frame, int64_t time, nvt_error *err)
{
    if (frame && r->position == AV_NOPTS_VALUE) {
        int64_t origin = r->params.track->origin;
        time = time == AV_NOPTS_VALUE ? origin + nvt_microseconds(r->params.first, r->time_base) : time;
        int64_t start = nvt_ticks(time - origin, r->time_base);
        r->position = FFMAX(start, r->params.first);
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
    return frame || status != NVT_OK ? status : drain(r, err);
}

nvt_resampler *nvt_resampler_open(const nvt_resampler_params *params)
{
    nvt_resampler *r = calloc(1, sizeof *r);
    if (!r)
        return NULL;
    r->params = *params;
    r->time_base = (AVRational){1, params->format.rate};
    r->position = AV_NOPTS_VALUE;
    /* A live output cannot wait long for its sound. */
    r->sync.patience = params->track->context->live ? NVT_SECOND : 3 * NVT_SECOND;
    r->swr = swr_alloc();
    r->samples = av_frame_alloc();
    if (r->swr && r->samples) /* or a mix of floats into fewer channels would clip */
        av_opt_set_double(r->swr, "rematrix_maxval", 1, 0);
    else
        nvt_resampler_close(&r);
    return r;
}

void nvt_resampler_close(nvt_resampler **resampler)
{
    nvt_resampler *r = *resampler;
    if (!r)
        return;
    nvt_audio_sync_clear(&r->sync);
    swr_free(&r->swr);
    av_frame_free(&r->samples);
    free(r);
    *resampler = NULL;
}
