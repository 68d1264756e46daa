/** @file
 *  Makes the connections of a live input look like one: the same streams, and times that run on. */
#ifndef NVT_TRANSCODE_INPUT_SPLICE_H
#define NVT_TRANSCODE_INPUT_SPLICE_H

#include "transcode/input/source.h"

typedef struct nvt_splice {
    AVFormatContext *streams;      /* as the first connection had them */
    const AVFormatContext *from;   /* the present connection */
    int map[NVT_MAX_STREAMS];      /* from its streams to ours, or -1 */
    bool joining[NVT_MAX_STREAMS]; /* this stream of ours has had no packet from it yet */
    bool needs_key;
    int64_t shift, boundary, end; /* microseconds: added to its times; where it took over; how far the video has come */
} nvt_splice;

/** False if memory ran out. Free splice->streams in either case. */
bool nvt_splice_start(nvt_splice *splice, const AVFormatContext *from);

/** False if the new connection has no video of the same codec. */
bool nvt_splice_resume(nvt_splice *splice, const AVFormatContext *from);

/** Rewrites a packet of the present connection; false if it is to be dropped. */
bool nvt_splice_packet(nvt_splice *splice, AVPacket *packet, bool *resumed);

#endif
