/** @file
 *  For crop=auto: finds the part of the picture that is ever used, anywhere in the film. Each sample can only widen it,
 *  so dark scenes do no harm. A short film is decoded whole, and a long one at evenly spaced key frames. */
#ifndef NVT_TRANSCODE_VIDEO_BLACK_BARS_H
#define NVT_TRANSCODE_VIDEO_BLACK_BARS_H

#include "transcode/video/probe.h"

/** Reads the input again. @p used is in the stored pixels of the probe's picture, on even ones; all 0 for the whole. */
nvt_status nvt_black_bars_find(const nvt_input *input, const nvt_probe *probe, nvt_rect *used, nvt_error *err);

#endif
