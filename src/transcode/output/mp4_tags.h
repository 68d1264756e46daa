/** @file
 *  Gets tags and flags through FFmpeg's muxer of MP4 and QuickTime, which would drop or change them. */
#ifndef NVT_TRANSCODE_OUTPUT_MP4_TAGS_H
#define NVT_TRANSCODE_OUTPUT_MP4_TAGS_H

#include <libavformat/avformat.h>

#define NVT_APPLE_LOCATION "com.apple.quicktime.location.ISO6709"

/** In place of avformat_write_header(). */
int nvt_mp4_write_header(AVFormatContext *muxer, AVDictionary **options);

#endif
