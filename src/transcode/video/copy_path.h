/** @file
 *  The video path of a ladder with a copy rung. It hands on the input's packets as an encoder's would be: in Annex B,
 *  with the parameter sets in each key frame, and on the job's clock. Another path makes the other rungs. */
#ifndef NVT_TRANSCODE_VIDEO_COPY_PATH_H
#define NVT_TRANSCODE_VIDEO_COPY_PATH_H

#include "transcode/video/video_path.h"

/** Refuses an input whose video cannot be copied. It only looks ahead. */
nvt_status nvt_copy_check(nvt_input *input, nvt_error *err);

/** Puts itself in the place of the path for the encoders of @p params, which is NULL if there are none. The copy is the
 *  rung after those. The caller closes @p path, whatever the result. */
nvt_status nvt_copy_open(const nvt_pipeline_params *params, nvt_input *input, const nvt_probe *probe,
                         nvt_video_path **path, nvt_error *err);

#endif
