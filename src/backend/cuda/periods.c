#include "backend/cuda/periods.h"

#include "core/error.h"

#include <math.h>

/* Seconds between two pictures that earn bits. Filler for all of a longer gap might not fit in memory. */
#define LONGEST_STEP 10.0
/* In frame periods: how far the rounding of times may move a step, and a step that brings next to no bits. */
#define JITTER 0.25
#define SHORTEST_STEP 0.01

/* A live stream's times jitter too much for a small buffer, so it goes by frames. */
static bool goes_by_time(const nvt_cuda_coder *coder)
{
    return coder->settings.true_times && !coder->plan.live;
}

static int64_t time_of(const nvt_cuda_coder *coder, uint64_t number)
{
    return coder->times[number % NVT_COUNT(coder->times)];
}

static double periods_between(const nvt_settings *s, int64_t from, int64_t to)
{
    double ticks = fmin((double)(to - from), LONGEST_STEP * s->time_base.den / s->time_base.num);
    return ticks * s->time_base.num * s->frame_rate.num / ((double)s->time_base.den * s->frame_rate.den);
}

static void count_step(nvt_cuda_coder *coder, int64_t from, int64_t to)
{
    double periods = periods_between(&coder->settings, from, to);
    coder->uncounted += periods;
    coder->unsteady |= fabs(periods - 1) > JITTER;
}

static double step_before(const nvt_cuda_coder *coder, uint64_t number)
{
    return periods_between(&coder->settings, time_of(coder, number - 1), time_of(coder, number));
}

/* A buffer cannot afford to misjudge even the first odd step, which may be in a chunk that another encoder has. */
bool nvt_periods_may_vary(const nvt_cuda_coder *coder)
{
    return coder->unsteady || (goes_by_time(coder) && coder->plan.verified);
}

/* A DTS is the PTS of the picture that came as many places earlier as there are levels. Where that step is not known,
 * as when it is in the chunk before, a varying frame rate may have made it as short as any. Only a stream's first DTS
 * values are made up, and fill the buffer as its first step would. */
static void set_periods(const nvt_cuda_coder *coder, uint64_t place, nvt_cuda_picture *picture)
{
    int64_t next = (int64_t)place + 1 - coder->plan.levels, first = (int64_t)coder->drained;
    bool varies = nvt_periods_may_vary(coder);
    bool known = goes_by_time(coder) && next > first && next < (int64_t)coder->received;
    picture->counted = picture->periods = known ? step_before(coder, (uint64_t)next) : varies ? SHORTEST_STEP : 1;
    if (varies && next <= first && coder->received > coder->drained + 1 && time_of(coder, coder->drained) <= 0)
        picture->periods = fmin(step_before(coder, coder->drained + 1), 1);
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
    coder->times[number % NVT_COUNT(coder->times)] = pts;
    if (goes_by_time(coder) && number > coder->drained)
        count_step(coder, time_of(coder, number - 1), pts);
}

void nvt_periods_end(nvt_cuda_coder *coder, int64_t end)
{
    if (goes_by_time(coder) && coder->received > coder->drained) {
        int64_t last = time_of(coder, coder->received - 1);
        if (end > last)
            count_step(coder, last, end);
        else
            coder->uncounted += 1;
    }
}
