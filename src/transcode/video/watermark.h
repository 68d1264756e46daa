/** @file
 *  The option "watermark": a picture that is laid on every frame, at a share of its width. */
#ifndef NVT_TRANSCODE_VIDEO_WATERMARK_H
#define NVT_TRANSCODE_VIDEO_WATERMARK_H

#include "convert/overlay.h"
#include "core/wait.h"
#include "transcode/common/job_spec.h"

/** Decodes the file's first picture into RGBA that is multiplied by its alpha, for the caller to free. */
nvt_status nvt_picture_load(const nvt_settings *settings, const char *file, const nvt_cancel *cancel, AVFrame **picture,
                            nvt_error *err);

/** That, for the option's file. */
nvt_status nvt_watermark_load(const nvt_job_spec *spec, const nvt_cancel *cancel, AVFrame **picture, nvt_error *err);

/** Draws it for frames of that size and shape of pixel, on a canvas for the caller to free. False if memory ran out. */
bool nvt_watermark_draw(const AVFrame *picture, const nvt_watermark_spec *spec, int width, int height,
                        double pixel_aspect, nvt_canvas *canvas);

/** Scales an RGBA picture to that part of the frame, and lays it on the canvas. False if memory ran out. */
bool nvt_canvas_draw(nvt_canvas *canvas, const uint8_t *pixels, int stride, int width, int height, nvt_rect to);

#endif
