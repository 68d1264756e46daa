/** @file
 *  Joins the packets of several encoders, one after another, into a stream whose DTS rises: after a failover, and from
 *  chunk to chunk. An encoder makes up the DTS values that lie before its first picture. One that had run all along
 *  would have used the PTS values of the last pictures before, so those take their place. */
#ifndef NVT_TRANSCODE_VIDEO_RESTAMP_H
#define NVT_TRANSCODE_VIDEO_RESTAMP_H

#include <libavcodec/avcodec.h>

#include <stdbool.h>

/** Start it zeroed. Times are in the packets' time base. */
typedef struct nvt_restamper {
    int64_t count;      /* packets so far */
    int64_t last_dts;   /* of the last of those */
    int64_t recent[64]; /* the PTS of each, at its count modulo the size */
    bool started;       /* the present encoder has given a packet */
    int64_t start;      /* that packet's PTS */
} nvt_restamper;

/** The next packet is the first of another encoder. */
static inline void nvt_restamper_switch(nvt_restamper *restamper)
{
    restamper->started = false;
}

/** The PTS moves only if it leaves no room for a DTS. */
void nvt_restamp(nvt_restamper *restamper, AVPacket *packet, AVRational time_base);

#endif
