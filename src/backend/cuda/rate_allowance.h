/** @file
 *  What the settings allow, in bits and QP. Shared by the two halves of rate control, rate.c and rate_settle.c. */
#ifndef NVT_BACKEND_CUDA_RATE_ALLOWANCE_H
#define NVT_BACKEND_CUDA_RATE_ALLOWANCE_H

#include "backend/cuda/rate.h"

#include <math.h>

/** Shares of all that a variable bitrate has allowed: a miss that is not worth mending, and half of the largest. */
#define NVT_SMALL_MISS 0.01
#define NVT_SAFE_MISS 0.025
/** Seconds from which on that limit holds. */
#define NVT_SHORTEST_CLIP 10.0

static inline double nvt_aimed_bitrate(const nvt_settings *settings)
{
    return (double)settings->bitrate * exp2(settings->bitrate_correction);
}

/** A picture that is shown for longer gets more bits, by as much as it does in software. A large one would look softer
 *  than there, so from 640x480 to 1080p the QP falls by a step. */
static inline double nvt_quality_qp(const nvt_settings *settings)
{
    double rate = fmin(fmax(nvt_fps(settings), 1), 100);
    double large =
        log2(settings->size.width * settings->size.height / (640.0 * 480)) / log2(1920.0 * 1080 / (640 * 480));
    return settings->quality < 0 ? NVT_LOWEST_BASE_QP
                                 : fmax(settings->quality + 2.4 * log2(rate / 30) - fmin(fmax(large, 0), 1), 0);
}

/** That count towards the average, of the window's pictures from @p first to before @p end. */
static inline double nvt_periods_of(const nvt_rate_window *window, int first, int end)
{
    double periods = 0;
    for (int i = first; i < end; i++)
        periods += window->pictures[i]->counted;
    return periods;
}

static inline double nvt_waiting_periods(const nvt_rate_window *window)
{
    return nvt_periods_of(window, window->in_flight, window->count);
}

/** What is saved or owed keeps its proportion to a bitrate that changes. */
static inline void nvt_follow_bitrate(nvt_rate *rate)
{
    double allowed = nvt_aimed_bitrate(rate->settings) / nvt_fps(rate->settings);
    if (rate->allowed > 0)
        rate->surplus *= allowed / rate->allowed;
    rate->allowed = allowed;
}

/** Likewise for a picture that was coded before the change. */
static inline double nvt_saved_by(const nvt_rate *rate, const nvt_cuda_picture *picture, double bits)
{
    return picture->allowed > 0 ? rate->allowed * picture->counted - bits * (rate->allowed / picture->allowed) : 0;
}

/** Since the encoder was opened: what one chunk leaves over, its next one makes up for. */
static inline double nvt_all_allowed(const nvt_rate *rate, const nvt_rate_window *window)
{
    return rate->allowed * (rate->periods + nvt_periods_of(window, 0, window->count));
}

/** Bits by which the clip may be off if it ends with the window. */
static inline double nvt_safe_miss(const nvt_rate *rate, const nvt_rate_window *window)
{
    return NVT_SAFE_MISS * fmax(nvt_all_allowed(rate, window), NVT_SHORTEST_CLIP * nvt_aimed_bitrate(rate->settings));
}

#endif
