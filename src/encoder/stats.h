/** @file
 *  The counts behind nvt_stats. */
#ifndef NVT_ENCODER_STATS_H
#define NVT_ENCODER_STATS_H

#include <nvtranscode/encoder.h>

/** Starts zeroed. */
typedef struct nvt_stats_counters {
    nvt_stats stats; /* but for the averages and percentiles */
    uint64_t qp_sum, qp_count;
    float latencies_ms[1024];
} nvt_stats_counters;

void nvt_stats_count_packet(nvt_stats_counters *counters, const nvt_packet *packet, int64_t latency_us);

/** Works out the rest of stats. It sorts the latencies, so call it on a copy. */
void nvt_stats_finish(nvt_stats_counters *counters);

#endif
