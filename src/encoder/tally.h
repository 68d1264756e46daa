/** @file
 *  The counts behind nvt_stats. */
#ifndef NVT_ENCODER_TALLY_H
#define NVT_ENCODER_TALLY_H

#include <nvtranscode/encoder.h>

/** Starts zeroed. */
typedef struct nvt_tally {
    nvt_stats stats; /* but for the averages and percentiles */
    uint64_t qp_sum, qp_count;
    float latencies_ms[1024];
} nvt_tally;

void nvt_tally_packet(nvt_tally *tally, const nvt_packet *packet, int64_t latency_us);

/** Works out the rest of stats. It sorts the latencies, so call it on a copy. */
void nvt_tally_finish(nvt_tally *tally);

#endif
