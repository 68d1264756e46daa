/** @file
 *  Subtitles for HLS and DASH, as one WebVTT file that both can use. */
#ifndef NVT_TRANSCODE_OUTPUT_WEBVTT_H
#define NVT_TRANSCODE_OUTPUT_WEBVTT_H

#include <libavcodec/avcodec.h>
#include <libavutil/bprint.h>

/** The caller finalises @p file, which becomes incomplete beyond 256 MiB. */
void nvt_webvtt_start(AVBPrint *file);

/** Whatever the cue's text holds, it stays one cue. */
void nvt_webvtt_add(AVBPrint *file, const AVPacket *cue, AVRational time_base);

#endif
