#include "encoder/stats.h"

#include "core/error.h"

#include <stdlib.h>

void nvt_stats_count_packet(nvt_stats_counters *counters, const nvt_packet *packet, int64_t latency_us)
{
    counters->latencies_ms[counters->stats.packets++ % NVT_COUNT(counters->latencies_ms)] = (float)latency_us / 1000;
    counters->stats.bytes += packet->size;
    if (packet->qp >= 0) {
        counters->qp_sum += (uint64_t)packet->qp;
        counters->qp_count++;
    }
}

static int ascending(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

void nvt_stats_finish(nvt_stats_counters *counters)
{
    nvt_stats *stats = &counters->stats;
    size_t count =
        stats->packets < NVT_COUNT(counters->latencies_ms) ? stats->packets : NVT_COUNT(counters->latencies_ms);
    if (counters->qp_count)
        stats->average_qp = (double)counters->qp_sum / (double)counters->qp_count;
    if (count == 0)
        return;
    qsort(counters->latencies_ms, count, sizeof(float), ascending);
    stats->latency_p50_ms = counters->latencies_ms[count / 2];
    stats->latency_p99_ms = counters->latencies_ms[count * 99 / 100];
    stats->latency_max_ms = counters->latencies_ms[count - 1];
}
