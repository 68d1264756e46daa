/** @file
 *  From a ladder as it was asked for to the encoders that make it. */
#ifndef NVT_TRANSCODE_LADDER_H
#define NVT_TRANSCODE_LADDER_H

#include "transcode/video/video_params.h"

/** Leaves out the rungs that would scale up. If all would, the lowest stays, at the input's size. */
void nvt_ladder_fit(nvt_ladder *ladder, const nvt_video_params *video_params, nvt_message_list *changes);

/** A rung's settings, which borrow their texts from the job's.
 *  @param segment seconds between the IDRs that the job forces, or 0. */
nvt_settings nvt_ladder_configure(const nvt_ladder *ladder, int index, const nvt_settings *job,
                                  const nvt_video_params *video_params, double segment);

/** The most rungs that the machine's session limit lets run at once, or NVT_MAX_RUNGS. */
int nvt_ladder_room(const nvt_settings *settings);

#endif
