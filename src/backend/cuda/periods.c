#include "backend/cuda/periods.h"

#include "core/error.h"
#include "core/vbv.h"

#include <math.h>

/* Seconds between two pictures that earn bits. Filler for all of a longer gap might not fit in memory. */
#define LONGEST_STEP 10.0
/* In frame periods: how far the rounding of times may move a step, and a step that brings next to no bits. */
#define JITTER 0.25
#define SHORTEST_STEP 0.01
/* Seconds. A live stream does not make up for a longer pause, which would send it over its bitrate for as long. */
#define LONGEST_LIVE_STEP 1.0
/* Seconds by which a live stream's times may stray either way, under a buffer that is too short for that. */
#define LIVE_JITTER 0.25
/* Seconds over which a live stream's usual step is averaged. */
#define USUAL_STEP_SPAN 0.5

/* Whether a picture can be held until the time of the next is known. */
static bool sees_times_ahead(const nvt_cuda_coder *coder)
{
    return coder->settings.true_times && !coder->plan.live;
}

static double periods_between(const nvt_settings *s, int64_t from, int64_t to)
{
    double ticks = fmin((double)(to - from), LONGEST_STEP * s->time_base.den / s->time_base.num);
    return ticks * s->time_base.num * s->frame_rate.num / ((double)s->time_base.den * s->frame_rate.den);
}

static void count_step(nvt_cuda_coder *coder, double periods)
{
    coder->uncounted += periods;
    coder->unsteady |= fabs(periods - 1) > JITTER;
}

static double step_before(const nvt_cuda_coder *coder, uint64_t number)
{
    return coder->steps[number % NVT_COUNT(coder->steps)];
}

/* In frame periods. */
static double buffer_length(const nvt_settings *s)
{
    return nvt_cuda_buffered(s) ? nvt_buffer_size(s) / nvt_inflow(s) : INFINITY;
}

/* Too short to hold frames that come in a burst. */
static bool has_short_buffer(const nvt_settings *s)
{
    return buffer_length(s) < 2 * LIVE_JITTER * nvt_fps(s);
}

/* Under a short buffer only a lasting drift counts. */
static double without_jitter(nvt_cuda_coder *coder, double step)
{
    double most = has_short_buffer(&coder->settings) ? LIVE_JITTER * nvt_fps(&coder->settings) : 0;
    double drift = coder->jitter + step - 1;
    coder->jitter = fmin(fmax(drift, -most), most);
    return fmax(1 + drift - coder->jitter, SHORTEST_STEP);
}

/* A mean that fades with time, so that the frames of a burst do not outweigh the pause before them. It falls at once
 * when motion follows a pause, which would otherwise spend the buffer in two frames. */
static double usual_step(nvt_cuda_coder *coder, double step)
{
    double span = USUAL_STEP_SPAN * nvt_fps(&coder->settings), fading = exp(-step / span);
    if (coder->recent_steps == 0)
        coder->recent_periods = coder->recent_steps = span;
    coder->recent_periods = coder->recent_periods * fading + step;
    coder->recent_steps = coder->recent_steps * fading + 1;
    return fmin(coder->recent_periods / coder->recent_steps, fmax(1.5 * step, 1));
}

/* Gives the step before the picture with that number. Rate control had to guess it if the last picture has left. */
static double follow_live_step(nvt_cuda_coder *coder, uint64_t number, double periods)
{
    double step = fmin(without_jitter(coder, periods), fmax(LONGEST_LIVE_STEP * nvt_fps(&coder->settings), 1));
    coder->rate.usual_step = usual_step(coder, step);
    /* A longer burst may underflow a short buffer, rather than get the highest QP. */
    if (has_short_buffer(&coder->settings))
        step = fmax(step, coder->rate.usual_step * 2 / 3);
    if (coder->plan.levels == 0 && coder->launched == number)
        nvt_rate_add_periods(&coder->rate, step - nvt_cuda_picture_at(coder, number - 1)->periods);
    return step;
}

/* Filler for a step that turns out shorter must leave the next picture some bits. */
static double guessed_step(const nvt_cuda_coder *coder)
{
    return fmin(coder->rate.usual_step, fmax(buffer_length(&coder->settings) / 2, 1));
}

/* A buffer cannot afford to misjudge even the first odd step, which may be in a chunk that another encoder has. */
bool nvt_periods_may_vary(const nvt_cuda_coder *coder)
{
    return coder->unsteady || (sees_times_ahead(coder) && coder->plan.verified);
}

/* For the first DTS values after a drain. They are the chunk before's, whose steps may have been as short as any. Only
 * a stream's first are made up, and fill the buffer as its first step would. */
static double leading_step(const nvt_cuda_coder *coder)
{
    bool made_up = coder->first_pts <= 0 && coder->received > coder->drained + 1;
    return made_up ? fmin(step_before(coder, coder->drained + 1), 1) : SHORTEST_STEP;
}

/* A DTS is the PTS of the picture that came as many places earlier as there are levels. */
static void set_periods(const nvt_cuda_coder *coder, uint64_t place, nvt_cuda_picture *picture)
{
    int64_t next = (int64_t)place + 1 - coder->plan.levels;
    bool leading = next <= (int64_t)coder->drained, timed = coder->settings.true_times;
    if (leading && (coder->unsteady || (timed && coder->plan.verified))) {
        picture->periods = leading_step(coder);
        /* A file's average gets this time from nvt_periods_share_out() instead. */
        picture->counted = coder->plan.live ? picture->periods : SHORTEST_STEP;
    } else if (timed && !leading && next < (int64_t)coder->received) {
        picture->counted = picture->periods = step_before(coder, (uint64_t)next);
    } else {
        picture->counted = picture->periods = nvt_periods_may_vary(coder) ? SHORTEST_STEP : guessed_step(coder);
    }
}

/* The last steps before a drain lie between no two of its DTS values, yet they count towards the average. */
void nvt_periods_share_out(const nvt_cuda_coder *coder, const nvt_rate_window *window)
{
    double left = coder->uncounted;
    for (int i = window->in_flight; i < window->count; i++) {
        nvt_cuda_picture *picture = window->pictures[i];
        set_periods(coder, coder->settled + (uint64_t)i, picture);
        left -= picture->counted;
        if (window->ends && i + 1 == window->count)
            picture->counted += fmax(left, 0);
    }
}

void nvt_periods_add(nvt_cuda_coder *coder, uint64_t number, int64_t pts)
{
    if (number == coder->drained) {
        coder->first_pts = pts;
    } else if (coder->settings.true_times) {
        double step = periods_between(&coder->settings, coder->last_pts, pts);
        if (sees_times_ahead(coder))
            count_step(coder, step);
        else
            step = follow_live_step(coder, number, step);
        coder->steps[number % NVT_COUNT(coder->steps)] = step;
    }
    coder->last_pts = pts;
}

void nvt_periods_end(nvt_cuda_coder *coder, int64_t end)
{
    if (sees_times_ahead(coder) && coder->received > coder->drained)
        count_step(coder, end > coder->last_pts ? periods_between(&coder->settings, coder->last_pts, end) : 1);
}
