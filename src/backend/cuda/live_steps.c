#include "backend/cuda/live_steps.h"

#include "backend/cuda/plan.h"
#include "core/vbv.h"

#include <math.h>

/* A pause is made up for only up to the longer of these, since that sends the stream over its bitrate for as long. */
#define LONGEST_SECONDS 1.0
#define LONGEST_PERIODS 3.0
/* Seconds by which the times may stray either way, under a buffer that is too short for that. */
#define JITTER 0.25
/* Seconds over which the usual step is averaged. */
#define USUAL_STEP_SPAN 0.5
/* The longest step within a burst. */
#define BURST_STEP 0.2
/* Shares of a step: by how much even ones may differ, and how much of each pays back what a burst has overdrawn. */
#define EVEN_SPREAD 0.15
#define REPAID_SHARE 0.1

double nvt_buffer_periods(const nvt_settings *settings)
{
    return nvt_cuda_buffered(settings) ? nvt_buffer_size(settings) / nvt_inflow(settings) : INFINITY;
}

bool nvt_has_short_buffer(const nvt_settings *settings)
{
    return nvt_buffer_periods(settings) < 2 * JITTER * nvt_fps(settings);
}

static bool is_alike(double step, double other)
{
    return fabs(step - other) <= EVEN_SPREAD * other;
}

/* Whether frames come evenly, at whatever rate, or do so again after some were dropped. */
static bool note_evenness(nvt_live_steps *steps, double step)
{
    bool even = step > BURST_STEP && (is_alike(step, steps->last_step) || is_alike(step, steps->even_step));
    steps->last_step = step;
    steps->even_step = even ? step : steps->even_step;
    return even;
}

/* An even step counts as it is, less a repayment. Any other counts as one period, until the times have strayed too far.
 */
static double without_jitter(nvt_live_steps *steps, const nvt_settings *settings, double step, bool even)
{
    double most = JITTER * nvt_fps(settings), due = steps->jitter + step;
    double wanted = even ? fmin(step, fmax(due, (1 - REPAID_SHARE) * step)) : 1;
    steps->jitter = fmin(fmax(due - wanted, -most), most);
    return due - steps->jitter;
}

/* A mean that fades with time, so that the frames of a burst do not outweigh the pause before them. It falls at once
 * when motion follows a pause, which would otherwise spend the buffer in two frames. */
static double usual_step(nvt_live_steps *steps, const nvt_settings *settings, double step)
{
    double span = USUAL_STEP_SPAN * nvt_fps(settings), fading = exp(-step / span);
    if (steps->recent_steps == 0)
        steps->recent_periods = steps->recent_steps = span;
    steps->recent_periods = steps->recent_periods * fading + step;
    steps->recent_steps = steps->recent_steps * fading + 1;
    return fmin(steps->recent_periods / steps->recent_steps, fmax(1.5 * step, 1));
}

/* Frames that come in a burst after a pause were only held up, so they earn the part of it that was not made up for. */
static double late_periods(nvt_live_steps *steps, double periods, double step)
{
    bool burst = periods <= BURST_STEP;
    double late = burst ? fmin(steps->unearned, 1 - step) : 0;
    steps->unearned = burst ? steps->unearned - late : periods - step;
    return late;
}

nvt_live_step nvt_live_steps_add(nvt_live_steps *steps, const nvt_settings *settings, double periods)
{
    double longest = fmax(LONGEST_SECONDS * nvt_fps(settings), LONGEST_PERIODS);
    double step = fmin(fmax(periods, NVT_SHORTEST_STEP), longest);
    double earned = step + late_periods(steps, periods, step);
    if (!nvt_has_short_buffer(settings))
        return (nvt_live_step){step, earned, usual_step(steps, settings, step)};
    bool even = note_evenness(steps, step);
    step = without_jitter(steps, settings, step, even);
    double usual = usual_step(steps, settings, step);
    if (even)
        return (nvt_live_step){step, earned, step};
    /* A longer burst may underflow the buffer, rather than get the highest QP. */
    return (nvt_live_step){fmax(step, usual * 2 / 3), earned, usual};
}
