#include "transcode/tracks/limiter.h"

#include "transcode/common/av_compat.h"

#include <math.h>

enum { TAPS = NVT_LIMITER_TAPS, BEFORE = TAPS / 2 };

#define RELEASE 0.2F /* seconds from silence back to no reduction */

void nvt_limiter_init(nvt_limiter *l)
{
    *l = (nvt_limiter){.reduction = 1};
    for (int phase = 0; phase < 3; phase++) {
        for (int tap = 0; tap < TAPS; tap++) {
            double x = M_PI * (tap - BEFORE + (phase + 1) / 4.0);
            l->phases[phase][tap] = (float)(sin(x) / x * (1 + cos(x / BEFORE)) / 2);
        }
    }
}

static float *channel_of(const AVFrame *frame, int channel, ptrdiff_t *step)
{
    bool planar = frame->format == AV_SAMPLE_FMT_FLTP;
    *step = planar ? 1 : nvt_av_channels(frame);
    return planar ? (float *)frame->data[channel] : (float *)frame->data[0] + channel;
}

/* Raises each peak to this channel's: that of the sample, or of the wave just before it. */
static void find_peaks(nvt_limiter *l, const AVFrame *frame, int channel, int count, float *peaks, float *line)
{
    ptrdiff_t step;
    const float *samples = channel_of(frame, channel, &step);
    memcpy(line, l->history[channel], sizeof l->history[channel]);
    for (int i = 0; i < frame->nb_samples + BEFORE; i++)
        line[BEFORE + i] = samples[FFMIN(i, frame->nb_samples - 1) * step];
    memcpy(l->history[channel], line + count, sizeof l->history[channel]);
    for (int i = 0; i < frame->nb_samples; i++) {
        float peak = FFMAX(peaks[i], fabsf(line[BEFORE + i]));
        for (int phase = 0; phase < 3; phase++) {
            float sum = 0;
            for (int tap = 0; tap < TAPS; tap++)
                sum += l->phases[phase][tap] * line[i + tap];
            peak = FFMAX(peak, fabsf(sum));
        }
        peaks[i] = peak;
    }
}

bool nvt_limiter_run(nvt_limiter *l, AVFrame *frame, int count, float from, float to)
{
    int total = frame->nb_samples, channels = nvt_av_channels(frame);
    av_fast_malloc(&l->room, &l->room_size, (2 * (size_t)total + TAPS) * sizeof *l->room);
    if (!l->room)
        return false;
    float *gains = memset(l->room, 0, (size_t)total * sizeof *l->room); /* peaks at first */
    for (int channel = 0; channel < channels; channel++)
        find_peaks(l, frame, channel, count, gains, l->room + total);

    float most = (float)pow(10, NVT_LIMITER_CEILING / 20) / FFMAX(from, to), allowed = 1;
    for (int i = total - 1; i >= 0; i--) {
        allowed = FFMIN(allowed + 1.0F / (NVT_LIMITER_LOOK_AHEAD - TAPS), gains[i] > most ? most / gains[i] : 1);
        gains[i] = allowed;
    }
    for (int i = 0; i < count; i++) {
        l->reduction = FFMIN(gains[i], l->reduction + 1 / (RELEASE * (float)frame->sample_rate));
        gains[i] = l->reduction * (from + (to - from) * (float)(i + 1) / (float)count);
    }
    for (int channel = 0; channel < channels; channel++) {
        ptrdiff_t step;
        float *samples = channel_of(frame, channel, &step);
        for (int i = 0; i < count; i++)
            samples[i * step] *= gains[i];
    }
    return true;
}

void nvt_limiter_free(nvt_limiter *l)
{
    av_freep(&l->room);
}
