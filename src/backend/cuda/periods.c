#include "backend/cuda/periods.h"

#include "core/error.h"

#include <math.h>

/* Seconds between two pictures that earn bits. Filler for all of a longer gap might not fit in memory. */
#define LONGEST_STEP 10.0
/* Frame periods by which the rounding of times may move a step. */
#define JITTER 0.25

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

/* Gives the step before the picture with that number. Rate control had to guess it if the last picture has left. */
static double follow_live_step(nvt_cuda_coder *coder, uint64_t number, double periods)
{
    nvt_live_step step = nvt_live_steps_add(&coder->live_steps, &coder->settings, periods);
    coder->rate.usual_step = step.usual;
    nvt_rate_count_periods(&coder->rate, step.earned - step.buffered);
    if (coder->plan.levels == 0 && coder->launched == number)
        nvt_rate_add_periods(&coder->rate, step.buffered - nvt_cuda_picture_at(coder, number - 1)->periods);
    return step.buffered;
}

/* Filler for a step that turns out shorter must leave the next picture some bits. */
static double guessed_step(const nvt_cuda_coder *coder)
{
    return fmin(coder->rate.usual_step, fmax(nvt_buffer_periods(&coder->settings) / 2, 1));
}

/* A buffer cannot afford to misjudge even the first odd step, which may be in a chunk that another encoder has. */
bool nvt_periods_may_vary(const nvt_cuda_coder *coder)
{
    return coder->unsteady || (sees_times_ahead(coder) && coder->plan.verified);
}

/* A short buffer's steps are not the true ones anyway. */
bool nvt_periods_guesses_step(const nvt_cuda_coder *coder)
{
    return coder->plan.live && !nvt_has_short_buffer(&coder->settings);
}

/* For the first DTS values after a drain. They are the chunk before's, whose steps may have been as short as any. Only
 * a stream's first are made up, and fill the buffer as its first step would. */
static double leading_step(const nvt_cuda_coder *coder)
{
    bool made_up = coder->first_pts <= 0 && coder->received > coder->drained + 1;
    return made_up ? fmin(step_before(coder, coder->drained + 1), 1) : NVT_SHORTEST_STEP;
}

/* A DTS is the PTS of the picture that came as many places earlier as there are levels. */
static void set_periods(const nvt_cuda_coder *coder, uint64_t place, nvt_cuda_picture *picture)
{
    int64_t next = (int64_t)place + 1 - coder->plan.levels;
    bool leading = next <= (int64_t)coder->drained, timed = coder->settings.true_times;
    if (leading && (coder->unsteady || (timed && coder->plan.verified))) {
        picture->periods = leading_step(coder);
        /* A file's average gets this time from nvt_periods_share_out() instead. */
        picture->counted = coder->plan.live ? picture->periods : NVT_SHORTEST_STEP;
    } else if (timed && !leading && next < (int64_t)coder->received) {
        picture->counted = picture->periods = step_before(coder, (uint64_t)next);
    } else {
        picture->counted = picture->periods = nvt_periods_may_vary(coder) ? NVT_SHORTEST_STEP : guessed_step(coder);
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
