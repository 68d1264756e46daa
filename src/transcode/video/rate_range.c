#include "transcode/video/rate_range.h"

#include "encoder/capacity.h"

#include <math.h>

enum { FIXED_BYTES = 20 /* of a picture that only repeats another, whatever its QP */ };

nvt_rate_meter nvt_rate_meter_for(nvt_encoder *encoder, nvt_rate_range *range)
{
    nvt_stats stats = {.size = sizeof stats};
    nvt_encoder_stats(encoder, &stats, NULL);
    nvt_settings s = nvt_encoder_settings(encoder);
    double buffer = (double)(s.buffer_size > 0 ? s.buffer_size : s.max_bitrate);
    return (nvt_rate_meter){.range = nvt_backend_calibrates(nvt_backend_named(stats.backend)) ? range : NULL,
                            .min_qp = s.min_qp.p == NVT_AUTO ? 0 : s.min_qp.p,
                            .max_qp = s.max_qp.p == NVT_AUTO ? 51 : s.max_qp.p,
                            .inflow = (double)s.max_bitrate * s.time_base.num / s.time_base.den,
                            .buffer = buffer,
                            .held = buffer};
}

/* Six steps of QP double the bits, roughly. */
static double bits_at(const nvt_packet *packet, int qp)
{
    double fixed = fmin((double)packet->size, FIXED_BYTES);
    return 8 * (fixed + ((double)packet->size - fixed) * exp2((packet->qp - qp) / 6.0));
}

void nvt_rate_meter_add(nvt_rate_meter *meter, const nvt_packet *packet)
{
    if (!meter->range)
        return;
    double most = bits_at(packet, meter->min_qp);
    if (meter->inflow > 0) {
        meter->held =
            fmin(meter->held + meter->inflow * fabs((double)packet->dts - (double)meter->last_dts), meter->buffer);
        meter->last_dts = packet->dts;
        most = fmin(most, meter->held);
        meter->held -= most;
    }
    meter->range->frames++;
    meter->range->least += llround(bits_at(packet, meter->max_qp));
    meter->range->most += llround(most);
}
