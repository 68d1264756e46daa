/** @file
 *  Copies of what an AVFormatContext says about its streams. Results are FFmpeg's codes. */
#ifndef NVT_TRANSCODE_COMMON_STREAM_LIST_H
#define NVT_TRANSCODE_COMMON_STREAM_LIST_H

#include <libavformat/avformat.h>

int nvt_stream_list_add_stream(AVFormatContext *to, const AVStream *from);

/** Copies the tags, the chapters and the streams from @p first on. */
int nvt_stream_list_copy(AVFormatContext *to, const AVFormatContext *from, unsigned first);

#endif
