/** @file
 *  Where an input is cut into chunks. chunks/plan.c works it out, and a work folder stores it. Times are seconds. */
#ifndef NVT_TRANSCODE_COMMON_CHUNK_PLAN_H
#define NVT_TRANSCODE_COMMON_CHUNK_PLAN_H

#include <stdbool.h>

typedef struct nvt_chunk_plan {
    double total;         /* or 0 if unknown */
    double length, least; /* only the last chunk may be shorter than the latter */
    bool tapers;          /* chunks shrink towards the end, so that all sessions finish together */
    double grid, early;   /* boundaries lie on the first picture of a cell, whose lines are this much early; or 0 */
    double preroll;       /* what a new encoder is given before its chunk, for its rate control to settle; or 0 */
} nvt_chunk_plan;

#endif
