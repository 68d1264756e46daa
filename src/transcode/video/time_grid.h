/** @file
 *  A job's own clock for video: from the input's timestamps to ticks since the output's start. The decoder times its
 *  frames by it, and the splitter the packets that will become them. */
#ifndef NVT_TRANSCODE_VIDEO_TIME_GRID_H
#define NVT_TRANSCODE_VIDEO_TIME_GRID_H

#include "transcode/input/timestamps.h"

/** The times that pictures at a steady rate had before their container rounded them. Zeroed, it changes nothing. */
typedef struct nvt_time_grid {
    AVRational period; /* in ticks */
    int64_t anchor;    /* the time of one picture */
    int64_t tolerance; /* a time that is further from the grid than this many ticks was meant to be */
} nvt_time_grid;

static inline int64_t nvt_time_grid_snap(const nvt_time_grid *grid, int64_t time)
{
    if (!grid->tolerance)
        return time;
    int64_t number = av_rescale(time - grid->anchor, grid->period.den, grid->period.num);
    int64_t exact = grid->anchor + av_rescale(number, grid->period.num, grid->period.den);
    return FFABS(exact - time) <= grid->tolerance ? exact : time;
}

/** @p origin is the input's time that becomes 0, in microseconds. */
static inline int64_t nvt_video_time(int64_t pts, AVRational from, AVRational time_base, int64_t origin,
                                     const nvt_time_grid *grid)
{
    return nvt_time_grid_snap(grid, av_rescale_q(pts, from, time_base) - nvt_ticks(origin, time_base));
}

#endif
