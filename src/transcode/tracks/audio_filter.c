#include "transcode/tracks/audio_filter.h"

#include "core/error.h"
#include "transcode/common/filter_graph.h"
#include "transcode/tracks/audio_sync.h"

#include <libavutil/opt.h>
#include <libswresample/swresample.h>

/* A chain counts as endless once it has given this many seconds more than so many times what it got. */
enum { MAX_ADDED = 3600, MAX_STRETCH = 64 };
enum { SILENCE = 1024 /* samples at a time */ };

struct nvt_audio_filter {
    nvt_track *track;
    nvt_audio_format format; /* of what the chain gets */
    AVRational time_base;    /* one such sample */
    nvt_audio_sync sync;
    SwrContext *resampler;
    AVFrame *samples, *filtered;
    nvt_audio_encoder *encoder; /* NULL while the chain is tried */
    int64_t position;           /* of the next sample; AV_NOPTS_VALUE before the first */
    int64_t surplus;            /* samples still to cut */

    nvt_filter_graph *graph; /* NULL until there is sound, and in a long pause */
    nvt_filter_graph_output output;
    uint64_t output_mask;
    bool ended;          /* the chain wants no more */
    double taken, given; /* seconds */
};

static nvt_status open_graph(nvt_audio_filter *f, nvt_error *err)
{
    char source[128];
    snprintf(source, sizeof source, "time_base=1/%d:sample_rate=%d:sample_fmt=fltp:channel_layout=0x%" PRIx64,
             f->format.rate, f->format.rate, f->format.mask);
    nvt_filter_graph_params params = {AVMEDIA_TYPE_AUDIO, source, "", f->track->context->spec->filter};
    f->ended = false;
    f->taken = f->given = 0;
    return nvt_filter_graph_open(&params, &f->graph, &f->output, err);
}

static nvt_status hand_on(nvt_audio_filter *f, nvt_error *err)
{
    f->output_mask = nvt_av_channel_mask(f->filtered);
    f->given += (double)f->filtered->nb_samples / f->output.sample_rate;
    if (f->given > MAX_ADDED + MAX_STRETCH * f->taken)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "audio-filter=%.200s: its sound does not end; give it a length, as in apad=pad_dur=2",
                        f->track->context->spec->filter);
    int64_t time = nvt_microseconds(f->filtered->pts, f->output.time_base);
    time = time == AV_NOPTS_VALUE ? time : time + f->track->origin;
    return f->encoder ? nvt_audio_encoder_send(f->encoder, f->filtered, time, err) : NVT_OK;
}

/* With no samples it takes the last out of the chain, and closes that. */
static nvt_status run_chain(nvt_audio_filter *f, AVFrame *samples, nvt_error *err)
{
    nvt_status status = f->graph || !samples ? NVT_OK : open_graph(f, err);
    if (!f->graph)
        return status;
    f->taken += samples ? (double)samples->nb_samples / f->format.rate : 0;
    status = f->ended ? NVT_END : nvt_filter_graph_send(f->graph, samples, err);
    while (status == NVT_OK && (status = nvt_filter_graph_receive(f->graph, f->filtered, err)) == NVT_OK) {
        status = hand_on(f, err);
        av_frame_unref(f->filtered);
    }
    f->ended = status == NVT_END;
    if (!samples)
        nvt_filter_graph_close(&f->graph);
    return status == NVT_AGAIN || status == NVT_END ? NVT_OK : status;
}

static void blank_samples(nvt_audio_filter *f)
{
    av_frame_unref(f->samples);
    f->samples->format = AV_SAMPLE_FMT_FLTP;
    f->samples->sample_rate = f->format.rate;
    nvt_av_set_channels(f->samples, f->format.mask);
}

/* Filters f->samples, but for those that are surplus. */
static nvt_status append(nvt_audio_filter *f, nvt_error *err)
{
    AVFrame *s = f->samples;
    int skip = (int)FFMIN(f->surplus, s->nb_samples);
    int count = s->nb_samples - skip;
    f->surplus -= skip;
    if (count <= 0)
        return NVT_OK;
    if (skip)
        av_samples_copy(s->extended_data, s->extended_data, 0, skip, count, f->format.channels, s->format);
    s->nb_samples = count;
    s->pts = f->position;
    f->position += count;
    nvt_audio_tame(s);
    return run_chain(f, s, err);
}

static nvt_status add_silence(nvt_audio_filter *f, int64_t count, nvt_error *err)
{
    nvt_status status = NVT_OK;
    for (; count > 0 && status == NVT_OK; count -= SILENCE) {
        blank_samples(f);
        f->samples->nb_samples = (int)FFMIN(count, SILENCE);
        if (av_frame_get_buffer(f->samples, 0) < 0)
            return nvt_no_memory(err);
        av_samples_set_silence(f->samples->extended_data, 0, f->samples->nb_samples, f->format.channels,
                               AV_SAMPLE_FMT_FLTP);
        status = append(f, err);
    }
    return status;
}

/* Moves the samples to come by @p shift microseconds. Many filters only count samples, so behind a long pause the
 * chain starts anew. */
static nvt_status keep_time(nvt_audio_filter *f, int64_t shift, nvt_error *err)
{
    int64_t ahead = nvt_ticks(shift, f->time_base), gap = FFMAX(0, ahead - f->surplus);
    f->surplus = FFMAX(0, f->surplus - ahead);
    f->track->overlap += f->position > 0 ? FFMAX(0, -shift) : 0;
    if (gap <= nvt_ticks(NVT_MAX_PAUSE, f->time_base))
        return add_silence(f, gap, err);
    f->position += gap;
    return run_chain(f, NULL, err);
}

/* With no frame it gives what the resampler still holds. */
static bool resample(nvt_audio_filter *f, const AVFrame *frame)
{
    blank_samples(f);
    return swr_convert_frame(f->resampler, f->samples, frame) >= 0;
}

static nvt_status drain_resampler(nvt_audio_filter *f, nvt_error *err)
{
    nvt_status status = swr_is_initialized(f->resampler) && resample(f, NULL) ? append(f, err) : NVT_OK;
    swr_close(f->resampler);
    return status;
}

static nvt_status take_frame(nvt_audio_filter *f, AVFrame *frame, nvt_error *err)
{
    nvt_audio_name_speakers(frame);
    if (resample(f, frame))
        return append(f, err);
    nvt_status status = drain_resampler(f, err); /* the rate or the channels have changed */
    if (status == NVT_OK && resample(f, frame))
        return append(f, err);
    nvt_track_note_broken(f->track, nvt_microseconds(f->position, f->time_base));
    return status;
}

nvt_status nvt_audio_filter_send(nvt_audio_filter *f, AVFrame *frame, int64_t time, nvt_audio_encoder *encoder,
                                 nvt_error *err)
{
    f->encoder = encoder;
    if (frame && f->position == AV_NOPTS_VALUE) {
        time = time == AV_NOPTS_VALUE ? f->track->origin : time;
        int64_t start = nvt_ticks(time - f->track->origin, f->time_base);
        f->position = FFMAX(start, 0);
        f->surplus = f->position - start;
    }
    if (frame && !nvt_audio_sync_add(&f->sync, frame, time))
        return nvt_no_memory(err);
    nvt_status status = NVT_OK;
    int64_t shift;
    for (AVFrame *ready; status == NVT_OK && (ready = nvt_audio_sync_take(&f->sync, !frame, &shift));) {
        status = keep_time(f, shift, err);
        if (status == NVT_OK)
            status = take_frame(f, ready, err);
        av_frame_free(&ready);
    }
    if (frame || status != NVT_OK)
        return status;
    status = drain_resampler(f, err);
    if (status == NVT_OK)
        status = run_chain(f, NULL, err);
    return status == NVT_OK ? nvt_audio_encoder_send(encoder, NULL, AV_NOPTS_VALUE, err) : status;
}

/* Some silence shows what the chain gives, and whether it ends, before any picture is encoded. */
static nvt_status try_chain(nvt_audio_filter *f, nvt_error *err)
{
    nvt_status status = open_graph(f, err);
    if (status == NVT_OK)
        status = add_silence(f, SILENCE, err);
    f->position = AV_NOPTS_VALUE;
    return status == NVT_OK ? run_chain(f, NULL, err) : status;
}

nvt_status nvt_audio_filter_open(nvt_track *t, nvt_audio_format *sound, nvt_audio_filter **filter, nvt_error *err)
{
    nvt_audio_filter *f = *filter = calloc(1, sizeof *f);
    if (!f)
        return nvt_no_memory(err);
    f->track = t;
    f->format.rate = sound->rate > 0 ? sound->rate : 48000;
    f->format.channels = av_clip(sound->channels, 1, NVT_MAX_SPEAKERS);
    f->format.mask =
        av_popcount64(sound->mask) == f->format.channels ? sound->mask : nvt_audio_speakers(f->format.channels);
    f->time_base = (AVRational){1, f->format.rate};
    f->sync.patience = nvt_audio_patience(t);
    f->resampler = swr_alloc();
    f->samples = av_frame_alloc();
    f->filtered = av_frame_alloc();
    nvt_status status = f->resampler && f->samples && f->filtered ? try_chain(f, err) : nvt_no_memory(err);
    if (status != NVT_OK) {
        nvt_audio_filter_close(filter);
        return status;
    }
    av_opt_set_double(f->resampler, "rematrix_maxval", 1, 0);
    *sound = (nvt_audio_format){sound->codec, f->output.sample_rate, f->output.channels, f->output_mask};
    return NVT_OK;
}

void nvt_audio_filter_close(nvt_audio_filter **filter)
{
    nvt_audio_filter *f = *filter;
    if (!f)
        return;
    nvt_filter_graph_close(&f->graph);
    nvt_audio_sync_clear(&f->sync);
    swr_free(&f->resampler);
    av_frame_free(&f->samples);
    av_frame_free(&f->filtered);
    free(f);
    *filter = NULL;
}
