#include "transcode/input/timestamps.h"

#include "transcode/input/audio_frames.h"

#include <math.h>

#define MAX_SECONDS 4e9 /* above the seconds since 1970, which some recorders count from */
#define MAX_TICKS 2e18  /* a few can be added without overflow */
#define MAX_DURATION (86400 * NVT_SECOND)
#define MAX_DTS_SLIP (NVT_SECOND / 10)
#define MAX_PTS_SLIP NVT_SECOND /* reordering */
#define MAX_SKEW (2 * NVT_SECOND)

typedef struct nvt_stream_timestamps stream_clock;

int64_t nvt_microseconds(int64_t time, AVRational base)
{
    double ticks = fabs((double)time);
    if (base.num <= 0 || base.den <= 0 || ticks > MAX_TICKS || ticks * av_q2d(base) > MAX_SECONDS)
        return AV_NOPTS_VALUE;
    return av_rescale_q(time, base, AV_TIME_BASE_Q);
}

int64_t nvt_packet_time(const AVPacket *packet, const AVStream *stream)
{
    return nvt_microseconds(packet->pts != AV_NOPTS_VALUE ? packet->pts : packet->dts, stream->time_base);
}

void nvt_timestamps_init(nvt_timestamps *timestamps, bool may_jump)
{
    *timestamps = (nvt_timestamps){.may_jump = may_jump, .now = AV_NOPTS_VALUE};
    for (int i = 0; i < NVT_MAX_STREAMS; i++)
        timestamps->streams[i] = (stream_clock){0, AV_NOPTS_VALUE, AV_NOPTS_VALUE, AV_NOPTS_VALUE, false};
}

static void drop_nonsense(AVPacket *packet, AVRational base, bool may_jump)
{
    int64_t pts = nvt_microseconds(packet->pts, base), dts = nvt_microseconds(packet->dts, base);
    int64_t duration = nvt_microseconds(packet->duration, base);
    if (duration < 0 || duration > MAX_DURATION)
        packet->duration = duration = 0;
    if (dts == AV_NOPTS_VALUE)
        packet->dts = AV_NOPTS_VALUE;
    if (pts == AV_NOPTS_VALUE || (may_jump && dts != AV_NOPTS_VALUE && llabs(pts - dts) > NVT_MAX_PAUSE + 4 * duration))
        packet->pts = AV_NOPTS_VALUE;
}

static bool has_jumped(const nvt_timestamps *c, const stream_clock *own, int64_t time, int64_t slip)
{
    if (c->now == AV_NOPTS_VALUE)
        return false;
    int64_t earliest = own->last != AV_NOPTS_VALUE ? own->last - slip : c->now - NVT_MAX_PAUSE;
    return time < earliest || time > c->now + NVT_MAX_PAUSE;
}

/* The first stream to meet a jump settles its size. The others follow by as much, which keeps them in sync. */
static void follow_jump(nvt_timestamps *c, stream_clock *own, int64_t dts, int64_t pts)
{
    if (own->offset == c->offset || has_jumped(c, own, dts + c->offset, MAX_SKEW)) {
        bool current = own->next != AV_NOPTS_VALUE && own->next > c->now - MAX_SKEW;
        c->offset = current ? FFMAX(own->next - dts, own->end - pts) : c->now - dts;
        c->jumps++;
    }
    own->offset = c->offset;
}

static void shift(AVPacket *packet, int64_t offset, AVRational base)
{
    int64_t ticks = nvt_ticks(offset, base);
    if (packet->pts != AV_NOPTS_VALUE)
        packet->pts = av_sat_add64(packet->pts, ticks);
    if (packet->dts != AV_NOPTS_VALUE)
        packet->dts = av_sat_add64(packet->dts, ticks);
    drop_nonsense(packet, base, false);
}

/* Only the first frame of a PES packet has a time. The demuxer counts on from it at the rate that AAC had at first. */
static void follow_aac_rate(const stream_clock *own, AVPacket *packet, AVRational base)
{
    int64_t duration = nvt_adts_duration(packet->data, (size_t)packet->size);
    if (!duration || llabs(nvt_microseconds(packet->duration, base) - duration) < NVT_SECOND / 1000)
        return;
    packet->duration = nvt_ticks(duration, base);
    if (packet->pos < 0 && own->next != AV_NOPTS_VALUE)
        packet->pts = packet->dts = nvt_ticks(own->next - own->offset, base);
}

nvt_advance nvt_timestamps_repair(nvt_timestamps *c, const AVStream *stream, AVPacket *packet)
{
    AVRational base = stream->time_base;
    enum AVMediaType type = stream->codecpar->codec_type;
    drop_nonsense(packet, base, c->may_jump);
    if (type == AVMEDIA_TYPE_AUDIO && c->may_jump)
        follow_aac_rate(&c->streams[stream->index], packet, base);
    int64_t pts = nvt_packet_time(packet, stream);
    if (pts == AV_NOPTS_VALUE || (type != AVMEDIA_TYPE_VIDEO && type != AVMEDIA_TYPE_AUDIO)) {
        shift(packet, c->offset, base);
        return NVT_ADVANCE_EVEN;
    }

    stream_clock *own = &c->streams[stream->index];
    bool ordered = packet->dts != AV_NOPTS_VALUE;
    int64_t dts = ordered ? nvt_microseconds(packet->dts, base) : pts;
    int64_t duration = packet->duration ? nvt_microseconds(packet->duration, base) : 0;
    if (own->last == AV_NOPTS_VALUE)
        own->offset = c->offset;
    bool jumped =
        c->may_jump && has_jumped(c, own, dts + own->offset, ordered && own->ordered ? MAX_DTS_SLIP : MAX_PTS_SLIP);
    if (jumped)
        follow_jump(c, own, dts, pts);
    shift(packet, own->offset, base);

    dts += own->offset;
    bool gap = own->next != AV_NOPTS_VALUE && dts > own->next + FFMAX(duration / 2, NVT_SECOND / 200);
    if (!duration && own->last != AV_NOPTS_VALUE)
        duration = av_clip64(dts - own->last, 0, NVT_SECOND / 10);
    own->last = dts;
    own->ordered = ordered;
    own->next = dts + duration;
    own->end = FFMAX(own->end, pts + own->offset + duration);
    c->now = FFMAX(c->now, own->next);
    return jumped ? NVT_ADVANCE_JUMP : gap ? NVT_ADVANCE_GAP : NVT_ADVANCE_EVEN;
}
