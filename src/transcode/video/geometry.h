/** @file
 *  Where a picture's pixels go: the file's own border and rotation, then rotate, crop, and shape or max-resolution.
 *  These set the fields of the video params from `crop` to `pixel_aspect`, and note what they change. */
#ifndef NVT_TRANSCODE_VIDEO_GEOMETRY_H
#define NVT_TRANSCODE_VIDEO_GEOMETRY_H

#include "transcode/video/video_params.h"

/** Takes the picture as it is: the whole of it, not turned. */
void nvt_geometry_reset(nvt_video_params *video, const AVFrame *picture, AVRational pixel_aspect);

/** As the file says that the picture is displayed. */
void nvt_geometry_of_file(nvt_video_params *video, const nvt_input *input, AVFrame *picture, nvt_message_list *changes);

/** Then what the job asks for. @p used is the part within black bars, in stored pixels; or all 0. */
nvt_status nvt_geometry_apply(nvt_video_params *video, const nvt_job_spec *spec, nvt_rect used,
                              nvt_message_list *changes, nvt_error *err);

#endif
