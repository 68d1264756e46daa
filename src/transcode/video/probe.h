/** @file
 *  What an input's video really is. Containers are often wrong, so this decodes a picture and measures the rate. */
#ifndef NVT_TRANSCODE_VIDEO_PROBE_H
#define NVT_TRANSCODE_VIDEO_PROBE_H

#include "transcode/common/job_spec.h"
#include "transcode/input/input.h"

typedef struct nvt_probe {
    AVFrame *picture; /* the first, or the key frame before "start"; the caller frees it, also on failure */
    AVRational frame_rate;
    AVRational base_rate;    /* that all times keep to, as FFmpeg guesses: higher where frames were dropped */
    AVRational rounded_rate; /* a steady, common rate whose period the container could not state exactly; or 0/0 */
    int64_t rounding;        /* how far that may put one picture from another, in microseconds */
    int64_t first;           /* the input's time of the first picture that is taken, or else of `picture` */
    int64_t skipped;         /* from the input's start to the origin */
    int64_t origin;          /* the input's time that becomes 0 */
    int64_t end;             /* of the video under "duration", from the origin; else INT64_MAX */
    double duration;         /* in seconds, of what will be taken; 0 if unknown */
} nvt_probe;

/** Only looks ahead, and leaves the input at the first packet that "start" needs. */
nvt_status nvt_probe_video(const nvt_input_spec *range, nvt_input *input, nvt_probe *probe, nvt_error *err);

#endif
