/** @file
 *  A decoded picture's brightness, whatever its format, for looking at it. */
#ifndef NVT_TRANSCODE_VIDEO_LUMA_H
#define NVT_TRANSCODE_VIDEO_LUMA_H

#include <libavutil/frame.h>

#include <stdbool.h>

/** Start it zeroed. Samples have 8 bits and the picture's own range; of RGB, the brightest counts. */
typedef struct nvt_luma {
    uint8_t *samples; /* rows follow each other with no gap */
    int width, height;
} nvt_luma;

/** Of a picture in host memory. False if memory ran out. */
bool nvt_luma_read(nvt_luma *luma, const AVFrame *picture);

void nvt_luma_free(nvt_luma *luma);

#endif
