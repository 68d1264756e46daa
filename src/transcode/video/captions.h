/** @file
 *  Closed captions on their way from decoded frames to encoded ones, of which there may be more or fewer. */
#ifndef NVT_TRANSCODE_VIDEO_CAPTIONS_H
#define NVT_TRANSCODE_VIDEO_CAPTIONS_H

#include <nvtranscode/frame.h>

#include <libavutil/frame.h>

/** Start it zeroed. */
typedef struct nvt_captions {
    uint8_t waiting[3 * 1024];
    size_t size;
} nvt_captions;

void nvt_captions_collect(nvt_captions *captions, const AVFrame *frame);

/** Hands as many as one frame can carry to it, or with NULL forgets them. */
nvt_status nvt_captions_attach(nvt_captions *captions, nvt_frame *frame, nvt_error *err);

#endif
