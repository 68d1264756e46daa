/** @file
 *  Estimates from a rung's packets how few and how many bits the same pictures could take under the same settings. */
#ifndef NVT_TRANSCODE_VIDEO_RATE_RANGE_H
#define NVT_TRANSCODE_VIDEO_RATE_RANGE_H

#include "encoder/internal.h"

/** Sums over all of a rung's encoders. Start it zeroed. */
typedef struct nvt_rate_range {
    _Atomic int64_t frames;
    _Atomic int64_t least, most; /* bits */
} nvt_rate_range;

/** One encoder's part in that. */
typedef struct nvt_rate_meter {
    nvt_rate_range *range; /* NULL if it adds to none */
    int min_qp, max_qp;
    double inflow;       /* bits for each tick; 0 with no peak */
    double buffer, held; /* bits */
    int64_t last_dts;
} nvt_rate_meter;

/** For the encoder's present session. It adds to @p range, which may be NULL, only if the back end heeds
 *  bitrate_correction. */
nvt_rate_meter nvt_rate_meter_for(nvt_encoder *encoder, nvt_rate_range *range);

void nvt_rate_meter_add(nvt_rate_meter *meter, const nvt_packet *packet);

#endif
