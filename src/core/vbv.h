/** @file
 *  The decoder's buffer that a constant bitrate or a peak implies, in resolved settings. NVENC and software may choose
 * another size. */
#ifndef NVT_CORE_VBV_H
#define NVT_CORE_VBV_H

#include "core/settings.h"

#include <math.h>

/** At a stream's start, as a share of its size. */
#define NVT_FIRST_FULLNESS 0.9

/** Bits a second that reach the decoder; 0 where there is no buffer. */
static inline double nvt_peak(const nvt_settings *settings)
{
    return (double)(settings->rate_control == NVT_RC_CBR ? settings->bitrate : settings->max_bitrate);
}

/** Bits that reach the decoder in a frame period. */
static inline double nvt_inflow(const nvt_settings *settings)
{
    return nvt_peak(settings) / nvt_fps(settings);
}

static inline double nvt_buffer_size(const nvt_settings *settings)
{
    double usual = nvt_inflow(settings) * (settings->tune == NVT_TUNE_ULL ? 2 : nvt_fps(settings));
    return fmax(settings->buffer_size > 0 ? (double)settings->buffer_size : usual, nvt_inflow(settings));
}

/** Bits in the buffer with which a chunk may begin, since the one before leaves as many. 0 for a whole stream. */
static inline double nvt_chunk_reserve(const nvt_settings *settings)
{
    return fmin(nvt_buffer_size(settings) / 2, nvt_peak(settings) * settings->joined.shortest_chunk / 4);
}

/** At the first picture of a stream or a chunk, by its PTS. */
static inline double nvt_first_fullness(const nvt_settings *settings, int64_t pts)
{
    bool follows = settings->joined.shortest_chunk > 0 && pts > 0;
    return follows ? nvt_chunk_reserve(settings) / nvt_buffer_size(settings) : NVT_FIRST_FULLNESS;
}

/** What a change from that peak and size does to the share that is full. A buffer that changes with the peak stands for
 *  the same delay, and keeps its share. One that grows by more has no more bits for that. */
static inline double nvt_fullness_kept(double peak, double size, const nvt_settings *now)
{
    return fmin(fmax(nvt_peak(now) / peak, 1) * size / nvt_buffer_size(now), 1);
}

#endif
