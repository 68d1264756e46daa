/** @file
 *  Where a stage that keeps state over pictures gets them: from the decoder, or from the stage before. */
#ifndef NVT_TRANSCODE_VIDEO_PICTURE_FEED_H
#define NVT_TRANSCODE_VIDEO_PICTURE_FEED_H

#include <nvtranscode/base.h>

#include <libavutil/frame.h>

typedef struct nvt_picture_feed {
    /** As nvt_decoder_receive(). */
    nvt_status (*receive)(void *source, AVFrame *frame, nvt_error *err);
    void *source;
} nvt_picture_feed;

#endif
