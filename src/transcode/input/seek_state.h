/** @file
 *  The decoder state that a seek has jumped over.
 *
 *  Only reading can tell it for sure, so the video is read up to the landing point, by a second source and without
 *  decoding. Far into a file, or over a network, that costs much of what the seek saved, so there it is left out
 *  if the key frame brings its own headers, as one that is made for random access does. */
#ifndef NVT_TRANSCODE_INPUT_SEEK_STATE_H
#define NVT_TRANSCODE_INPUT_SEEK_STATE_H

#include "transcode/input/input.h"

/** input->skipped has had the first packet, and is brought up to @p landing. */
nvt_status nvt_seek_state_recall(nvt_input *input, const AVPacket *landing, nvt_error *err);

#endif
