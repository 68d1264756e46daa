/** @file
 *  Draws the cues of DVD, Blu-ray and DVB subtitles. They are scaled with the frame's width, and keep their distance
 *  from the nearer edge, so those that lay in a black bar that was cut move into the picture. */
#ifndef NVT_TRANSCODE_VIDEO_BITMAP_RENDERER_H
#define NVT_TRANSCODE_VIDEO_BITMAP_RENDERER_H

#include "convert/overlay.h"
#include "transcode/video/cues.h"

/** The one that is shown at that many microseconds, or NULL. */
const nvt_cue *nvt_bitmap_cue_at(const nvt_cues *cues, int64_t time);

/** For frames of that size and shape of pixel, on a canvas for the caller to free. False if memory ran out. */
bool nvt_bitmap_cue_draw(const nvt_cues *cues, const nvt_cue *cue, int width, int height, double pixel_aspect,
                         nvt_canvas *canvas);

#endif
