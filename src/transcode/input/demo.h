/** @file
 *  The input "demo:": six seconds of a moving test picture, with a beep each time its ball lands. */
#ifndef NVT_TRANSCODE_INPUT_DEMO_H
#define NVT_TRANSCODE_INPUT_DEMO_H

#include <libavformat/avformat.h>

/** Its streams, for the caller to free; NULL if memory ran out. */
AVFormatContext *nvt_demo_describe(void);

/** Makes the packet with this number: picture and sound take turns. Returns FFmpeg's codes. */
int nvt_demo_packet(int64_t number, AVPacket *packet);

/** The number of the packet to read from for this time, in microseconds. */
int64_t nvt_demo_find(int64_t time);

#endif
