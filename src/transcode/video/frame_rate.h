/** @file
 *  From a picture's time in the input to the times of its frames. Each step depends on that one time alone, so a chunk
 *  gets the frames that a serial run has there. Times are in the video's time base.
 *
 *  1. A steady rate whose times the container has rounded, as Matroska does to milliseconds, is made exact again.
 *  2. At a constant output rate, frame N is at N periods from time 0, and shows the picture that is on screen about
 *     half a period later. That moment is chosen to fall between the input's pictures, where no rounding can tip it. */
#ifndef NVT_TRANSCODE_VIDEO_FRAME_RATE_H
#define NVT_TRANSCODE_VIDEO_FRAME_RATE_H

#include "transcode/video/video_params.h"

/** Sets the origin, and the rates of the input and of its deinterlaced pictures. */
void nvt_frame_rate_of_input(nvt_video_params *video, const nvt_probe *probe);

/** Then sets the output's rate, the time base, the grid and the offset, as `legacy_times` allows. */
void nvt_frame_rate_decide(nvt_video_params *video, const nvt_picture_spec *spec, AVRational input_base,
                           const nvt_probe *probe, nvt_message_list *changes);

/** When a picture that is shown from @p time has to be repeated to start a segment, or else @p until.
 *  @p first is the PTS that segments are counted from. */
int64_t nvt_repeat_time(const nvt_video_params *video, int64_t first, int64_t time, int64_t until);

/** The number of the first output frame that a picture at this time can fill. */
static inline int64_t nvt_frame_number_at(const nvt_video_params *video, int64_t time)
{
    return av_rescale_q(av_sat_add64(time, video->rate_offset), video->time_base, av_inv_q(video->frame_rate));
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
