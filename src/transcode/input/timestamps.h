/** @file
 *  Mends the times of an input whose clock jumps or wraps, so that all its streams run on together.
 *  Unless a time base is named, times in this folder are microseconds, and AV_NOPTS_VALUE stands for none. */
#ifndef NVT_TRANSCODE_INPUT_TIMESTAMPS_H
#define NVT_TRANSCODE_INPUT_TIMESTAMPS_H

#include "transcode/input/source.h"

#define NVT_SECOND ((int64_t)AV_TIME_BASE)

/** A step forwards of more than this is a jump of the clock, not a pause. */
#define NVT_MAX_PAUSE (10 * NVT_SECOND)

typedef enum nvt_advance { NVT_ADVANCE_EVEN, NVT_ADVANCE_GAP, NVT_ADVANCE_JUMP } nvt_advance;

typedef struct nvt_timestamps {
    bool may_jump;
    int64_t offset; /* since the latest jump */
    int64_t now;    /* the furthest that audio or video has come */
    int jumps;
    struct nvt_stream_timestamps {
        int64_t offset;
        int64_t last, next; /* the DTS of the packet before, and its end */
        int64_t end;        /* of all that it has shown */
        bool ordered;       /* that packet had a DTS, which Matroska's first lack; else its PTS stands in */
    } streams[NVT_MAX_STREAMS];
} nvt_timestamps;

/** AV_NOPTS_VALUE for a time that is missing, or too far out to be meant. */
int64_t nvt_microseconds(int64_t time, AVRational base);

static inline int64_t nvt_ticks(int64_t microseconds, AVRational base)
{
    return av_rescale_q(microseconds, AV_TIME_BASE_Q, base);
}

/** Its PTS, or failing that its DTS. */
int64_t nvt_packet_time(const AVPacket *packet, const AVStream *stream);

void nvt_timestamps_init(nvt_timestamps *timestamps, bool may_jump);

/** Corrects the packet's times, and says how it follows the one before it in its stream. */
nvt_advance nvt_timestamps_repair(nvt_timestamps *timestamps, const AVStream *stream, AVPacket *packet);

#endif
