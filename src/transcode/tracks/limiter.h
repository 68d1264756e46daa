/** @file
 *  Applies a gain to sound, and keeps its true peaks below a ceiling. It looks ahead instead of delaying. */
#ifndef NVT_TRANSCODE_TRACKS_LIMITER_H
#define NVT_TRANSCODE_TRACKS_LIMITER_H

#include <libavutil/frame.h>

#include <stdbool.h>

/** dBTP. The limit that we state is -1, and a lossy encoder adds peaks of its own. */
#define NVT_LIMITER_CEILING (-2.5)
/** Samples behind those to be changed, by which the gain has time to fall. */
#define NVT_LIMITER_LOOK_AHEAD 256
#define NVT_LIMITER_TAPS 12
#define NVT_LIMITER_CHANNELS 8

typedef struct nvt_limiter {
    float phases[3][NVT_LIMITER_TAPS]; /* for the three points between two samples */
    float history[NVT_LIMITER_CHANNELS][NVT_LIMITER_TAPS / 2];
    float reduction; /* of the latest sample; 1 for none */
    float *room;
    unsigned room_size;
} nvt_limiter;

void nvt_limiter_init(nvt_limiter *limiter);

/** Changes the first @p count samples of a frame of floats, whose gain goes evenly from one factor to the other. The
 *  frame's other samples must be the first of the next. False if memory ran out. */
bool nvt_limiter_run(nvt_limiter *limiter, AVFrame *frame, int count, float from, float to);

void nvt_limiter_free(nvt_limiter *limiter);

#endif
