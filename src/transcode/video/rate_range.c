#include "transcode/video/rate_range.h"

#include "transcode/common/packet_marks.h"

#include <math.h>

enum { FIXED_BYTES = 20 /* of a picture that only repeats another, whatever its QP */ };

nvt_rate_range nvt_rate_range_for(const nvt_settings *rung, AVRational time_base)
{
    int64_t peak = rung->max_bitrate < rung->bitrate ? 0 : rung->max_bitrate; /* a preset's gives way */
    double buffer = (double)(rung->buffer_size > 0 ? rung->buffer_size : peak);
    return (nvt_rate_range){.min_qp = rung->min_qp.p == NVT_AUTO ? 0 : rung->min_qp.p,
                            .max_qp = rung->max_qp.p == NVT_AUTO ? 51 : rung->max_qp.p,
                            .padded = rung->filler == 1,
                            .inflow = (double)peak * av_q2d(time_base),
                            .buffer = buffer,
                            .held = buffer};
}

/* Six steps of QP double the bits, roughly. */
static double bits_at(const AVPacket *packet, int qp)
{
    double fixed = fmin(packet->size, FIXED_BYTES);
    return 8 * (fixed + (packet->size - fixed) * exp2((nvt_marked_qp(packet) - qp) / 6.0));
}

void nvt_rate_range_add(nvt_rate_range *range, const AVPacket *packet)
{
    if (nvt_marked_qp(packet) < 0)
        return;
    double most = range->padded ? INFINITY : bits_at(packet, range->min_qp);
    if (range->inflow > 0) {
        range->held =
            fmin(range->held + range->inflow * fabs((double)packet->dts - (double)range->last_dts), range->buffer);
        range->last_dts = packet->dts;
        most = fmin(most, range->held);
        range->held -= most;
    }
    range->frames++;
    range->least += bits_at(packet, range->max_qp);
    range->most += most;
}
