/** @file
 *  FFmpeg's frames as ours: in place where we have the format, and else through swscale. One thread at a time. */
#ifndef NVT_TRANSCODE_VIDEO_FRAME_IMPORT_H
#define NVT_TRANSCODE_VIDEO_FRAME_IMPORT_H

#include "core/frame.h"

#include <libavutil/frame.h>

/** Start it zeroed. */
typedef struct nvt_frame_importer {
    struct SwsContext *scaler;
    int format, width, height; /* that it was made for */
    uint16_t *curve;           /* from linear light to sRGB */
} nvt_frame_importer;

/** The format that a picture will have once it is imported. */
nvt_format nvt_frame_importer_format(const AVFrame *picture);

/** Floating-point pictures hold linear light, which players would show dark. They are imported as sRGB. */
bool nvt_frame_importer_is_linear(const AVFrame *picture);

/** What the picture states, else what its format implies, else @p fallback. */
nvt_color nvt_frame_importer_color(const AVFrame *picture, nvt_color fallback);

/** The frame takes a reference of its own to the pixels. */
nvt_status nvt_frame_importer_run(nvt_frame_importer *importer, const AVFrame *picture, nvt_color fallback,
                                  nvt_frame **frame, nvt_error *err);

void nvt_frame_importer_free(nvt_frame_importer *importer);

#endif
