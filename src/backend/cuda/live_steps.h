/** @file
 *  What rate control makes of the steps between a live stream's times, which it cannot see ahead. All are in frame
 *  periods. */
#ifndef NVT_BACKEND_CUDA_LIVE_STEPS_H
#define NVT_BACKEND_CUDA_LIVE_STEPS_H

#include "core/settings.h"

/** A step that brings next to no bits. */
#define NVT_SHORTEST_STEP 0.01

/** Starts zeroed. */
typedef struct nvt_live_steps {
    double jitter;                       /* by which the times are later than the buffer's steps add up to */
    double recent_periods, recent_steps; /* fading sums of those steps, and of their number */
    double last_step, even_step;         /* the latest, and the latest that was even */
    double unearned;                     /* of the pause before a burst */
} nvt_live_steps;

typedef struct nvt_live_step {
    double buffered; /* for which bits reach the decoder's buffer */
    double earned;   /* that count towards the average */
    double usual;    /* what the next steps are likely to be */
} nvt_live_step;

/** How long the peak takes to fill the decoder's buffer; INFINITY if there is none. */
double nvt_buffer_periods(const nvt_settings *settings);

/** Whether it is too short to hold frames that come in a burst. */
bool nvt_has_short_buffer(const nvt_settings *settings);

/** Takes the step before a picture, as its times have it. */
nvt_live_step nvt_live_steps_add(nvt_live_steps *steps, const nvt_settings *settings, double periods);

#endif
