/** @file
 *  A picture with transparency, made ready to be laid on frames of one format and colour. It is counted and never
 *  changes, so a converter uploads it once. */
#ifndef NVT_CONVERT_OVERLAY_H
#define NVT_CONVERT_OVERLAY_H

#include "convert/workspace.h"

/** sRGB, already multiplied by its alpha. */
typedef struct nvt_canvas {
    nvt_rect rect;   /* in the frame, on even pixels unless it ends at an odd edge */
    uint8_t *pixels; /* R, G, B, A; rows follow each other with no gap */
} nvt_canvas;

/** Makes a transparent canvas that covers what of @p wanted lies in a frame of that size, for the caller to free().
 *  Its width is 0 if nothing does. False if memory ran out. */
bool nvt_canvas_init(nvt_canvas *canvas, nvt_rect wanted, int width, int height);

/** Lays a pixel, multiplied by its alpha, at that place of the frame, unless that lies outside the canvas. */
void nvt_canvas_put(nvt_canvas *canvas, int x, int y, const uint8_t rgba[4]);

/** On PQ and HLG, white gets the brightness of SDR white. NULL if memory ran out.
 *  @param height of the frames, by which an unknown matrix is guessed. */
nvt_overlay *nvt_overlay_create(const nvt_canvas *canvas, nvt_format format, nvt_color color, int height);

nvt_overlay *nvt_overlay_ref(nvt_overlay *overlay); /* also takes NULL */
void nvt_overlay_unref(nvt_overlay **overlay);

/** Lays a conversion's overlays on its result, which lies where the workspace works. */
nvt_status nvt_overlays_blend(nvt_workspace *space, nvt_overlay *const overlays[NVT_MAX_OVERLAYS],
                              const nvt_image *image, nvt_error *err);

#endif
