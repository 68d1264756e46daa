/** @file
 *  Tells a gap or an overlap in the sound from times that merely wander. A frame whose time is off is held back until
 *  those behind it show whether the error lasts. Times are microseconds. */
#ifndef NVT_TRANSCODE_TRACKS_AUDIO_SYNC_H
#define NVT_TRANSCODE_TRACKS_AUDIO_SYNC_H

#include <libavutil/frame.h>

#include <stdbool.h>

#define NVT_MAX_HELD_FRAMES 1024

/** Set patience, and zero the rest. */
typedef struct nvt_audio_sync {
    int64_t patience; /* for how long an error must last */
    bool started;
    double next;   /* where the frame after all so far would begin */
    double jitter; /* the largest error that did not last */
    int first, count;
    struct nvt_held_frame {
        AVFrame *frame;
        double start; /* if it follows on */
        double error; /* of its own time from that */
    } held[NVT_MAX_HELD_FRAMES];
} nvt_audio_sync;

/** Takes the frame's contents; false if memory ran out. Take all that is ready before the next.
 *  @param time AV_NOPTS_VALUE if it has none. */
bool nvt_audio_sync_add(nvt_audio_sync *sync, AVFrame *frame, int64_t time);

/** The next frame that is ready, for the caller to free; else NULL.
 *  @param shift the silence that belongs before it, or below 0 how much to cut. */
AVFrame *nvt_audio_sync_take(nvt_audio_sync *sync, bool ended, int64_t *shift);

void nvt_audio_sync_clear(nvt_audio_sync *sync);

#endif
