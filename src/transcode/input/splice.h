/** @file
 *  Makes the connections of a live input look like one: the same streams, and times that run on. */
#ifndef NVT_TRANSCODE_INPUT_SPLICE_H
#define NVT_TRANSCODE_INPUT_SPLICE_H

#include "transcode/input/source.h"

#define NVT_KNOWN_KEYS 256

typedef struct nvt_key_frame {
    int64_t time;
    int size;
} nvt_key_frame;

typedef struct nvt_splice {
    AVFormatContext *streams;      /* as the first connection had them */
    const AVFormatContext *from;   /* the present connection */
    int map[NVT_MAX_STREAMS];      /* from its streams to ours, or -1 */
    bool joining[NVT_MAX_STREAMS]; /* this stream of ours has had no packet from it yet */
    bool renewed[NVT_MAX_STREAMS]; /* it has been given other extradata than its first */
    bool follows_audio;            /* the owner sets it: audio may come back in any codec, and then says which */
    bool needs_key, reconnected;
    int64_t shift, boundary, end; /* microseconds: added to its times; where it took over; how far the video has come */
    int64_t delay;                /* by which its next DTS lies before that */

    /* A playlist that is opened again begins some segments before its end, which may have been read already. */
    nvt_key_frame keys[NVT_KNOWN_KEYS]; /* the latest */
    unsigned key_count;
    int64_t reached[NVT_MAX_STREAMS]; /* the last DTS of each stream of ours, in microseconds before the shift */
    bool may_repeat;                  /* the owner sets it */
    bool repeating;
} nvt_splice;

/** False if memory ran out. Free splice->streams in either case. */
bool nvt_splice_start(nvt_splice *splice, const AVFormatContext *from);

/** False if the new connection has no video of the same codec. */
bool nvt_splice_resume(nvt_splice *splice, const AVFormatContext *from);

/** Rewrites a packet of the present connection; false if it is to be dropped. */
bool nvt_splice_packet(nvt_splice *splice, AVPacket *packet, bool *resumed);

#endif
