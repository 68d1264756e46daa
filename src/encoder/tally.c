#include "encoder/tally.h"

#include "core/error.h"

#include <stdlib.h>

void nvt_tally_packet(nvt_tally *tally, const nvt_packet *packet, int64_t latency_us)
{
    tally->latencies_ms[tally->stats.packets++ % NVT_COUNT(tally->latencies_ms)] = (float)latency_us / 1000;
    tally->stats.bytes += packet->size;
    if (packet->qp >= 0) {
        tally->qp_sum += (uint64_t)packet->qp;
        tally->qp_count++;
    }
}

static int ascending(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

void nvt_tally_finish(nvt_tally *tally)
{
    nvt_stats *stats = &tally->stats;
    size_t count = stats->packets < NVT_COUNT(tally->latencies_ms) ? stats->packets : NVT_COUNT(tally->latencies_ms);
    if (tally->qp_count)
        stats->average_qp = (double)tally->qp_sum / (double)tally->qp_count;
    if (count == 0)
        return;
    qsort(tally->latencies_ms, count, sizeof(float), ascending);
    stats->latency_p50_ms = tally->latencies_ms[count / 2];
    stats->latency_p99_ms = tally->latencies_ms[count * 99 / 100];
    stats->latency_max_ms = tally->latencies_ms[count - 1];
}
