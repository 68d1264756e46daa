#include "transcode/tracks/audio_filter.h"

#include "core/error.h"
#include "transcode/common/filter_graph.h"

/* A chain counts as endless once it has given this many seconds more than so many times what it got. */
enum { MAX_ADDED = 3600, MAX_STRETCH = 64 };
enum { TRIAL_SAMPLES = 1024 };

struct nvt_audio_filter {
    nvt_track *track;
    nvt_sample_format format; /* of what the chain gets */
    nvt_resampler *resampler;
    AVFrame *filtered;
    nvt_audio_encoder *encoder; /* NULL while the chain is tried */
    int64_t position;           /* of the next sample, if no pause comes */

    nvt_filter_graph *graph; /* NULL until there is sound */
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

/* Many filters only count samples, so behind a long pause the chain starts anew. */
static nvt_status take_samples(void *user, AVFrame *samples, nvt_error *err)
{
    nvt_audio_filter *f = user;
    nvt_status status = samples->pts == f->position ? NVT_OK : run_chain(f, NULL, err);
    f->position = samples->pts + samples->nb_samples;
    return status == NVT_OK ? run_chain(f, samples, err) : status;
}

nvt_status nvt_audio_filter_send(nvt_audio_filter *f, AVFrame *frame, int64_t time, nvt_audio_encoder *encoder,
                                 nvt_error *err)
{
    f->encoder = encoder;
    nvt_status status = nvt_resampler_send(f->resampler, frame, time, err);
    if (frame || status != NVT_OK)
        return status;
    status = run_chain(f, NULL, err);
    return status == NVT_OK ? nvt_audio_encoder_send(encoder, NULL, AV_NOPTS_VALUE, err) : status;
}

/* Some silence shows what the chain gives, and whether it ends, before any picture is encoded. */
static nvt_status try_chain(nvt_audio_filter *f, nvt_error *err)
{
    AVFrame *silence = av_frame_alloc();
    if (!silence || !nvt_audio_silence(silence, f->format, TRIAL_SAMPLES)) {
        av_frame_free(&silence);
        return nvt_no_memory(err);
    }
    silence->pts = 0;
    nvt_status status = run_chain(f, silence, err);
    av_frame_free(&silence);
    return status == NVT_OK ? run_chain(f, NULL, err) : status;
}

nvt_status nvt_audio_filter_open(nvt_track *t, nvt_audio_format *sound, nvt_audio_filter **filter, nvt_error *err)
{
    nvt_audio_filter *f = *filter = calloc(1, sizeof *f);
    if (!f)
        return nvt_no_memory(err);
    f->track = t;
    int channels = av_clip(sound->channels, 1, NVT_MAX_SPEAKERS);
    f->format =
        (nvt_sample_format){AV_SAMPLE_FMT_FLTP, sound->rate > 0 ? sound->rate : 48000,
                            av_popcount64(sound->mask) == channels ? sound->mask : nvt_audio_speakers(channels)};
    f->resampler = nvt_resampler_open(&(nvt_resampler_params){t, f->format, 0, take_samples, f});
    f->filtered = av_frame_alloc();
    nvt_status status = f->resampler && f->filtered ? try_chain(f, err) : nvt_no_memory(err);
    if (status != NVT_OK) {
        nvt_audio_filter_close(filter);
        return status;
    }
    *sound = (nvt_audio_format){sound->codec, f->output.sample_rate, f->output.channels, f->output_mask};
    return NVT_OK;
}

void nvt_audio_filter_close(nvt_audio_filter **filter)
{
    nvt_audio_filter *f = *filter;
    if (!f)
        return;
    nvt_filter_graph_close(&f->graph);
    nvt_resampler_close(&f->resampler);
    av_frame_free(&f->filtered);
    free(f);
    *filter = NULL;
}
