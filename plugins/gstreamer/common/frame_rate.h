/** @file
 *  The frame rate of a stream whose caps name none (0/1), measured from its timestamps. Rate control divides the
 * bitrate by it, so a guess would miss the bitrate by as much as it is wrong. */
#ifndef NVT_GST_COMMON_FRAME_RATE_H
#define NVT_GST_COMMON_FRAME_RATE_H

#include <gst/gst.h>
#include <stdbool.h>

#define GST_NVT_RATE_INTERVALS 64

/** The streaming thread's. Zeroed, it knows nothing. */
typedef struct GstNvtFrameRate {
    int centihertz; /* the rate for the encoder, or 0 before the first frame; atomic, as the output thread reads it */
    GstClockTime intervals[GST_NVT_RATE_INTERVALS]; /* a ring of the times between frames */
    guint64 count;                                  /* of intervals so far */
    GstClockTime last_pts;
    GstClockTime since_change; /* of centihertz */
    bool measured;             /* centihertz is no longer the first guess */
} GstNvtFrameRate;

/** Takes the next frame's times, and says whether centihertz has changed.
 *  @param costly a change costs a key frame, so make few. */
bool gst_nvt_frame_rate_add(GstNvtFrameRate *rate, GstClockTime pts, GstClockTime duration, bool costly);

#endif
