/** @file
 *  HDR10's static data, between FFmpeg's form and ours. */
#ifndef NVT_TRANSCODE_VIDEO_HDR10_H
#define NVT_TRANSCODE_VIDEO_HDR10_H

#include <nvtranscode/frame.h>

#include <libavformat/avformat.h>

/** What is absent is all 0. */
typedef struct nvt_hdr10 {
    nvt_mastering_display display;
    nvt_light_level light;
} nvt_hdr10;

/** These two change only what the stream or frame states. */
void nvt_hdr10_from_stream(nvt_hdr10 *hdr, const AVStream *stream);
void nvt_hdr10_from_frame(nvt_hdr10 *hdr, const AVFrame *frame);

/** The brightest that the content gets, in cd/m², or 0 if that is unknown. */
float nvt_hdr10_peak(const nvt_hdr10 *hdr);

nvt_status nvt_hdr10_to_frame(const nvt_hdr10 *hdr, nvt_frame *frame, nvt_error *err);
nvt_status nvt_hdr10_to_stream(const nvt_hdr10 *hdr, AVStream *stream, nvt_error *err);

#endif
