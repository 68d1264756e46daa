/** @file
 *  Where an input is cut into chunks. chunks/plan.c works it out, and a work folder stores it. Times are seconds. */
#ifndef NVT_TRANSCODE_COMMON_CHUNK_PLAN_H
#define NVT_TRANSCODE_COMMON_CHUNK_PLAN_H

#include <stdbool.h>

/** The longest that a work folder stores. No input outlasts it, whatever duration it states. */
#define NVT_ENDLESS_CHUNK 1e9

typedef struct nvt_chunk_plan {
    double total;      /* of the video; 0 if unknown */
    double length;     /* that a chunk should have */
    double least;      /* only the last chunk may be shorter */
    bool tapers;       /* chunks shrink towards the end, so that all sessions finish together */
    double grid;       /* boundaries lie only on the first picture after a multiple of this; or 0 */
    double early;      /* a picture this much before such a multiple counts as after it */
    double preroll;    /* what a new encoder is given before its chunk, for its rate control to settle; or 0 */
    int late_pictures; /* of the input, that a chunk needs after 3/4 of `least`, unless its rate is made constant */
    bool legacy_times; /* as in nvt_video_params */
} nvt_chunk_plan;

#endif
