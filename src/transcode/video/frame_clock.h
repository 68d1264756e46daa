/** @file
 *  Gives each decoded frame its time in the job, and mends those that are missing, wrong or equal. */
#ifndef NVT_TRANSCODE_VIDEO_FRAME_CLOCK_H
#define NVT_TRANSCODE_VIDEO_FRAME_CLOCK_H

#include "transcode/video/decoder.h"

typedef struct nvt_frame_clock {
    int64_t last;       /* the latest time that it gave, or INT64_MIN */
    int64_t following;  /* the end of that frame, in the stream's time base; or AV_NOPTS_VALUE */
    bool met_stamped;   /* some frame had a PTS of its own */
    bool met_unstamped; /* some had none */
    bool doubted;       /* the last such PTS was not believed */
    int mistimed;       /* frames whose time was far back */
} nvt_frame_clock;

#define NVT_NEW_FRAME_CLOCK ((nvt_frame_clock){.last = INT64_MIN, .following = AV_NOPTS_VALUE})

/** For each frame once, in display order. The result rises, and is in the time base of @p params; @p duration is in the
 *  stream's. */
int64_t nvt_frame_clock_next(nvt_frame_clock *clock, const nvt_decoder_params *params, enum AVCodecID codec,
                             const AVFrame *frame, int64_t duration);

#endif
