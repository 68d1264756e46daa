/** @file
 *  Draws text cues through libass. One thread at a time. */
#ifndef NVT_TRANSCODE_VIDEO_TEXT_RENDERER_H
#define NVT_TRANSCODE_VIDEO_TEXT_RENDERER_H

#include "convert/overlay.h"
#include "transcode/video/cues.h"

typedef struct nvt_text_renderer nvt_text_renderer;

/** NVT_ERR_UNSUPPORTED if this build has none. */
nvt_status nvt_text_renderer_check(nvt_error *err);

/** For frames of that size and shape of pixel. NULL if memory ran out. */
nvt_text_renderer *nvt_text_renderer_create(const nvt_cues *cues, int width, int height, double pixel_aspect);

/** Draws what is shown at that many microseconds, on a canvas for the caller to free.
 *  @return NVT_AGAIN, with no canvas, if that is the same as at the last call; NVT_ERR_NO_MEMORY. */
nvt_status nvt_text_renderer_draw(nvt_text_renderer *renderer, int64_t time, nvt_canvas *canvas);

void nvt_text_renderer_destroy(nvt_text_renderer **renderer);

#endif
