/** @file
 *  Closed captions and HDR10 data on their way from decoded pictures to encoded frames, of which there may be more or
 *  fewer. */
#ifndef NVT_TRANSCODE_VIDEO_SIDE_DATA_H
#define NVT_TRANSCODE_VIDEO_SIDE_DATA_H

#include "transcode/video/video_params.h"

typedef struct nvt_side_data_carrier {
    uint8_t captions[3 * 1024]; /* CEA-708 triplets that wait for a frame */
    size_t caption_bytes;
    nvt_hdr10 hdr; /* as the latest picture had it */
    bool keep_hdr;
    bool hdr_sent; /* since it last changed */
} nvt_side_data_carrier;

void nvt_side_data_reset(nvt_side_data_carrier *carrier, const nvt_video_params *video);

void nvt_side_data_collect(nvt_side_data_carrier *carrier, const AVFrame *picture);

/** Replaces the frame's side data with as many captions as it can carry, and HDR data that is new or to be repeated. */
nvt_status nvt_side_data_attach(nvt_side_data_carrier *carrier, nvt_frame *frame, bool repeat_hdr, nvt_error *err);

/** Before pictures are decoded again. */
void nvt_side_data_drop_captions(nvt_side_data_carrier *carrier);

#endif
