/** @file
 *  Estimates from a rung's packets how few and how many bits the same pictures could take under the same settings. */
#ifndef NVT_TRANSCODE_VIDEO_RATE_RANGE_H
#define NVT_TRANSCODE_VIDEO_RATE_RANGE_H

#include "core/settings.h"

#include <libavcodec/packet.h>

typedef struct nvt_rate_range {
    int64_t frames;     /* that had a QP, and so are counted */
    double least, most; /* bits */
    int min_qp, max_qp;
    bool padded;         /* so only a peak limits its bits */
    double inflow;       /* bits for each tick; 0 with no peak */
    double buffer, held; /* bits */
    int64_t last_dts;
} nvt_rate_range;

/** An empty one, for packets in that time base. */
nvt_rate_range nvt_rate_range_for(const nvt_settings *rung, AVRational time_base);

void nvt_rate_range_add(nvt_rate_range *range, const AVPacket *packet);

#endif
