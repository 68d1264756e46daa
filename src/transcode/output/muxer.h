/** @file
 *  libavformat's muxers, set up so that players take their output. Results are FFmpeg's codes. */
#ifndef NVT_TRANSCODE_OUTPUT_MUXER_H
#define NVT_TRANSCODE_OUTPUT_MUXER_H

#include "transcode/output/output.h"

/** Makes a muxer with the output's streams; the caller gives it somewhere to write, and frees it even on failure. */
int nvt_muxer_create(const nvt_output *output, const char *url, AVFormatContext **muxer);

/** Writes the header, and frees @p options. */
int nvt_muxer_start(AVFormatContext *muxer, AVDictionary **options);

/** Takes a packet in the stream list's time base. */
int nvt_muxer_write(AVFormatContext *muxer, const nvt_output *output, AVPacket *packet);

#endif
