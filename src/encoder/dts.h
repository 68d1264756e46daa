/** @file
 *  Decoding times, which no back end gives. With pictures reordered by up to D places, packet n takes the PTS of
 *  frame n - D: that rises, never passes the packet's own PTS, and suits a variable frame rate. */
#ifndef NVT_ENCODER_DTS_H
#define NVT_ENCODER_DTS_H

#include "backend/backend.h"

/** Starts zeroed. */
typedef struct nvt_dts_generator {
    int64_t due[2 * NVT_MAX_DEPTH]; /* a ring of the DTS values that packets are still to take */
    unsigned first;
    unsigned count;
    bool started;     /* the next segment may go on from this one */
    int64_t last_pts; /* added last */
    int64_t last_dts; /* taken last */
} nvt_dts_generator;

/** Before the first frame of a segment, with no picture in flight. DTS goes on rising if PTS does. */
void nvt_dts_begin(nvt_dts_generator *dts_generator, int64_t pts, int64_t duration, int reorder);

void nvt_dts_add(nvt_dts_generator *dts_generator, int64_t pts);

/** Takes back the last @p count frames, which got no packet. @p last_pts is that of the frame before them, or
 *  NVT_NO_PTS if they began the segment. */
void nvt_dts_forget(nvt_dts_generator *dts_generator, unsigned count, int64_t last_pts);

/** The next packet's DTS. */
int64_t nvt_dts_take(nvt_dts_generator *dts_generator);

#endif
