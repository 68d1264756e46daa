#include "transcode/tracks/loudness.h"

#include "core/error.h"

#ifdef NVT_HAS_EBUR128

#include "transcode/common/av_compat.h"
#include "transcode/tracks/limiter.h"

#include <ebur128.h>

#include <math.h>

enum { MAX_MEASUREMENTS = 4 };

#define NEAR_ENOUGH 0.15    /* LU */
#define MAX_LIMITING 12.0   /* dB off the highest peak; more would be heard */
#define MAX_LIVE_GAIN 20.0  /* dB, so that a quiet start does not raise its noise without end */
#define LIVE_GAIN_SLOPE 6.0 /* dB a second */

struct nvt_leveller {
    nvt_gain *gain;
    double target, now;
    bool measures;
    ebur128_state *meter; /* NULL if the gain is known */
    nvt_limiter limiter;
    float *interleaved;
    unsigned interleaved_size;
};

static void weigh_channels(ebur128_state *meter, uint64_t mask)
{
    const uint64_t surround =
        AV_CH_BACK_LEFT | AV_CH_BACK_RIGHT | AV_CH_BACK_CENTER | AV_CH_SIDE_LEFT | AV_CH_SIDE_RIGHT;
    for (unsigned channel = 0; mask; mask &= mask - 1) {
        uint64_t speaker = mask & -mask;
        ebur128_set_channel(meter, channel++,
                            speaker == AV_CH_LOW_FREQUENCY ? EBUR128_UNUSED
                            : speaker & surround           ? EBUR128_LEFT_SURROUND
                                                           : EBUR128_CENTER);
    }
}

nvt_status nvt_leveller_open(const AVCodecContext *encoder, double target, nvt_gain *gain, bool measures,
                             nvt_leveller **leveller, nvt_error *err)
{
    nvt_leveller *l = *leveller = calloc(1, sizeof *l);
    if (!l)
        return nvt_no_memory(err);
    *l = (nvt_leveller){.gain = gain, .target = target, .now = gain->gain, .measures = measures};
    nvt_limiter_init(&l->limiter);
    if (gain->settled)
        return NVT_OK;
    int mode = EBUR128_MODE_I | EBUR128_MODE_HISTOGRAM | (measures && !gain->measurements ? EBUR128_MODE_TRUE_PEAK : 0);
    l->meter = ebur128_init((unsigned)nvt_av_channels(encoder), (unsigned long)encoder->sample_rate, mode);
    if (!l->meter) {
        nvt_leveller_close(leveller);
        return nvt_no_memory(err);
    }
    weigh_channels(l->meter, nvt_av_channel_mask(encoder));
    return NVT_OK;
}

static bool measure(nvt_leveller *l, const AVFrame *frame, int count)
{
    size_t channels = (size_t)nvt_av_channels(frame);
    const float *samples = (const float *)frame->data[0];
    if (frame->format == AV_SAMPLE_FMT_FLTP) {
        av_fast_malloc(&l->interleaved, &l->interleaved_size, (size_t)count * channels * sizeof *samples);
        for (size_t i = 0; l->interleaved && i < (size_t)count * channels; i++)
            l->interleaved[i] = ((const float *)frame->data[i % channels])[i / channels];
        samples = l->interleaved;
    }
    return samples && ebur128_add_frames_float(l->meter, samples, (size_t)count) == EBUR128_SUCCESS;
}

/* Not finite for silence. */
static double loudness(const nvt_leveller *l)
{
    double value = -HUGE_VAL;
    ebur128_loudness_global(l->meter, &value);
    return value;
}

static float factor(double decibels)
{
    return (float)pow(10, decibels / 20);
}

static void amplify(AVFrame *frame, int count, float gain)
{
    bool planar = frame->format == AV_SAMPLE_FMT_FLTP;
    int channels = nvt_av_channels(frame);
    for (int plane = 0; plane < (planar ? channels : 1); plane++)
        for (int i = 0; i < count * (planar ? 1 : channels); i++)
            ((float *)frame->data[plane])[i] *= gain;
}

static bool follow(nvt_leveller *l, AVFrame *frame, int count)
{
    if (!measure(l, frame, count))
        return false;
    double before = l->now, so_far = loudness(l), step = LIVE_GAIN_SLOPE * count / frame->sample_rate;
    if (isfinite(so_far))
        l->now = av_clipd(fmin(l->target - so_far, MAX_LIVE_GAIN), before - step, before + step);
    return nvt_limiter_run(&l->limiter, frame, count, factor(before), factor(l->now));
}

bool nvt_leveller_run(nvt_leveller *l, AVFrame *frame, int count)
{
    if (l->meter && !l->measures)
        return follow(l, frame, count);
    if (!l->gain->limited)
        amplify(frame, count, factor(l->now));
    else if (!nvt_limiter_run(&l->limiter, frame, count, factor(l->now), factor(l->now)))
        return false;
    return !l->meter || measure(l, frame, count);
}

static double true_peak(const nvt_leveller *l)
{
    double most = 0;
    for (unsigned channel = 0; channel < l->meter->channels; channel++) {
        double peak = 0;
        ebur128_true_peak(l->meter, channel, &peak);
        most = fmax(most, peak);
    }
    return 20 * log10(most);
}

void nvt_leveller_conclude(nvt_leveller *l)
{
    nvt_gain *g = l->gain;
    if (!l->meter)
        return;
    double measured = loudness(l), lack = isfinite(measured) ? l->target - measured : 0;
    if (g->measurements++ == 0) {
        double headroom = NVT_LIMITER_CEILING - true_peak(l);
        g->most = headroom + MAX_LIMITING;
        g->limited = lack > headroom;
        g->settled = !g->limited;
        g->reached = isfinite(measured) ? l->target : NAN;
    } else {
        g->settled = fabs(lack) < NEAR_ENOUGH || g->gain >= g->most || g->measurements == MAX_MEASUREMENTS;
        g->reached = l->target - lack;
        lack *= g->settled ? 0 : 1.5; /* the limiter takes back part of any gain */
    }
    g->gain = fmin(g->gain + lack, g->most);
}

void nvt_leveller_close(nvt_leveller **leveller)
{
    nvt_leveller *l = *leveller;
    if (!l)
        return;
    if (l->meter)
        ebur128_destroy(&l->meter);
    nvt_limiter_free(&l->limiter);
    av_free(l->interleaved);
    free(l);
    *leveller = NULL;
}

#else

nvt_status nvt_leveller_open(const AVCodecContext *encoder, double target, nvt_gain *gain, bool measures,
                             nvt_leveller **leveller, nvt_error *err)
{
    (void)encoder, (void)target, (void)gain, (void)measures;
    *leveller = NULL;
    return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                    "loudness needs libebur128, which this build lacks; install libebur128-dev, and build it again");
}

bool nvt_leveller_run(nvt_leveller *leveller, AVFrame *frame, int count)
{
    (void)leveller, (void)frame, (void)count;
    return false;
}

void nvt_leveller_conclude(nvt_leveller *leveller)
{
    (void)leveller;
}

void nvt_leveller_close(nvt_leveller **leveller)
{
    (void)leveller;
}

#endif
