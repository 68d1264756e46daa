/** @file
 *  From a ladder as it was asked for to the encoders that make it. */
#ifndef NVT_TRANSCODE_LADDER_H
#define NVT_TRANSCODE_LADDER_H

#include "transcode/video/video_params.h"

/** Leaves out the rungs that would scale up. If all would, the lowest stays, at the input's size. The rest get their
 *  index and step. */
void nvt_ladder_fit(nvt_ladder *ladder, const nvt_video_params *video_params, nvt_message_list *changes);

/** Without its copy rung. */
nvt_ladder nvt_ladder_encoded(const nvt_ladder *ladder);

/** Sets what the video params say of key frames. Refuses rungs that have no frame in common for longer than @p segment.
 */
nvt_status nvt_ladder_align(const nvt_ladder *ladder, double segment, nvt_video_params *video_params, nvt_error *err);

/** A rung's settings, which borrow their texts from the job's.
 *  @param segment seconds between the IDRs that the job forces, or 0. */
nvt_settings nvt_ladder_configure(const nvt_ladder *ladder, int index, const nvt_settings *job,
                                  const nvt_video_params *video_params, double segment);

/** The most rungs that the machine's session limit lets run at once, or NVT_MAX_RUNGS. */
int nvt_ladder_room(const nvt_settings *settings);

#endif
