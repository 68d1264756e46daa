/** @file
 *  Conversion to a constant frame rate. Output frame N is at N periods from time 0, and shows the picture that is on
 *  screen half a period later. So a range's frames depend on its pictures' times alone. */
#ifndef NVT_TRANSCODE_VIDEO_FRAME_RATE_H
#define NVT_TRANSCODE_VIDEO_FRAME_RATE_H

#include "transcode/video/video_params.h"

/** The number of the first output frame that a picture at this time can fill. */
static inline int64_t nvt_frame_number_at(const nvt_video_params *video, int64_t time)
{
    return av_rescale_q(time, video->time_base, av_inv_q(video->frame_rate));
}

static inline int64_t nvt_frame_time(const nvt_video_params *video, int64_t number)
{
    return av_rescale_q(number, av_inv_q(video->frame_rate), video->time_base);
}

/** The PTS that a picture at this time gets, at any kind of rate. */
static inline int64_t nvt_output_time(const nvt_video_params *video, int64_t time)
{
    return video->constant_rate && time != INT64_MIN ? nvt_frame_time(video, nvt_frame_number_at(video, time)) : time;
}

#endif
