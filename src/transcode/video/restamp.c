#include "transcode/video/restamp.h"

void nvt_restamp(nvt_restamper *r, AVPacket *packet, AVRational time_base)
{
    const int64_t room = FF_ARRAY_ELEMS(r->recent);
    if (!r->started)
        r->start = packet->pts;
    r->started = true;
    int64_t earliest = r->start;
    for (int64_t i = 0; packet->dts < r->start && i < FFMIN(r->count, room); i++)
        if (r->recent[i] > r->last_dts)
            earliest = FFMIN(earliest, r->recent[i]);
    if (earliest < r->start)
        packet->dts = earliest;
    /* This encoder reorders more than the one before. Matroska and FLV tell only whole milliseconds apart. */
    if (r->count && packet->dts <= r->last_dts) {
        int64_t millisecond = av_rescale_rnd(1, time_base.den, 1000 * (int64_t)time_base.num, AV_ROUND_UP);
        packet->dts = FFMAX(r->last_dts + 1, FFMIN(r->last_dts + millisecond, packet->pts));
    }
    packet->pts = FFMAX(packet->pts, packet->dts);
    r->last_dts = packet->dts;
    r->recent[r->count++ % room] = packet->pts;
}
