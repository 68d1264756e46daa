#include "transcode/input/damage.h"

#include "transcode/common/av_compat.h"
#include "transcode/input/audio_frames.h"
#include "transcode/input/nut_end.h"
#include "transcode/input/payload.h"

#include <libavutil/avstring.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/opt.h>

#include <unistd.h>

enum {
    DOUBT_PACKETS = 8,     /* after one marked corrupt, in which a gap in time confirms it */
    MAX_FRAMING = 128,     /* bytes between two packets of a container that packs them tightly */
    MAX_HELD_BACK = 32,    /* packets by which a parser may delay another */
    MAX_HELD_BYTES = 8192, /* of one that it may delay for longer */
    MIN_SKIPS = 8,
    IVF_LENGTH = 24, /* its place in the header */
    HOLES_TOLD = 3,
    ASF_SAMPLE = 256, /* packets, among which every stream has some */
};

#define SAME_HOLE (NVT_SECOND / 2)
#define MAX_HELD_TIME (NVT_SECOND / 2) /* of video, if that is longer: TrueHD alone has 1200 packets a second */

enum {
    TIGHT = 1,        /* each byte belongs to a packet, or to a little framing before it */
    INDEXED = 2,      /* an index lists every packet */
    COUNTED = 4,      /* frames are numbered, so there is no pause, and the stated duration is exact */
    TIMED = 8,        /* the stated duration is right to a second */
    TRANSPORTED = 16, /* in small numbered packets, which also skip where two streams were joined */
    BROADCAST = 32,   /* it may begin anywhere, even inside a picture */
    UNTIMED = 64,     /* the demuxer counts times on from packet to packet, so a hole may leave no gap */
    ANNEX_B = 128,    /* bare NAL units */
};

static const struct {
    const char *names;
    unsigned traits;
    nvt_framing_kind framing;
} containers[] = {
    {"mov", INDEXED, NVT_FRAMING_MP4},
    {"matroska", TIGHT, NVT_FRAMING_MATROSKA},
    {"flv", TIGHT | TIMED, NVT_FRAMING_FLV},
    {"nut", TIGHT, NVT_FRAMING_NUT},
    {"ivf", TIGHT, NVT_FRAMING_NONE},
    {"avi", INDEXED, NVT_FRAMING_AVI},
    {"asf", TIMED, NVT_FRAMING_ASF},
    {"rm", TIMED, NVT_FRAMING_NONE},
    {"mxf", COUNTED, NVT_FRAMING_NONE},
    {"dv", 0, NVT_FRAMING_DV},
    {"ogg", UNTIMED, NVT_FRAMING_OGG},
    {"mpeg", BROADCAST, NVT_FRAMING_PS},
    {"mpegts", BROADCAST | TRANSPORTED, NVT_FRAMING_TS},
    {"hls,rtsp,rtp,sdp", BROADCAST | TRANSPORTED, NVT_FRAMING_NONE},
    {"h264,hevc", BROADCAST | ANNEX_B, NVT_FRAMING_NONE},
    {"mpegvideo,m4v,wtv,live_flv", BROADCAST, NVT_FRAMING_NONE},
};

static bool is(const AVFormatContext *format, const char *names)
{
    return av_match_list(format->iformat->name, names, ',') > 0;
}

void nvt_damage_init(nvt_damage *d, const nvt_source_info *info, const AVStream *video, bool sought, int64_t wanted)
{
    *d = (nvt_damage){.format = info->format,
                      .video = video,
                      .framing = {.fd = info->fd, .head = info->head, .unit_size = (int)info->format->packet_size},
                      .sought = sought,
                      .first_position = -1,
                      .key_position = -1,
                      .wanted = wanted};
    for (size_t i = 0; i < FF_ARRAY_ELEMS(containers); i++) {
        if (is(d->format, containers[i].names)) {
            d->traits = containers[i].traits;
            d->framing.kind = containers[i].framing;
        }
    }
    int64_t size;
    if (d->framing.kind == NVT_FRAMING_TS && info->fd >= 0 &&
        av_opt_get_int(d->format, "ts_packetsize", AV_OPT_SEARCH_CHILDREN, &size) >= 0)
        d->framing.unit_size = (int)size;
    for (int i = 0; i < NVT_MAX_STREAMS; i++) {
        nvt_stream_account *s = &d->streams[i];
        s->time = s->end = s->shown_until = s->dts = s->gap_at = AV_NOPTS_VALUE;
        memset(s->positions, -1, sizeof s->positions);
    }
}

/* A stated duration is that of the longest stream. */
bool nvt_damage_needs_all(const nvt_damage *d)
{
    return d->traits & (TIGHT | TIMED);
}

static void add_hole(nvt_hole_list *list, nvt_hole hole)
{
    hole.to = FFMAX(hole.from, hole.to);
    for (int i = FFMIN(list->count, NVT_MAX_HOLES); i-- > 0;) {
        nvt_hole *old = &list->kept[i];
        if (old->stream == hole.stream && hole.from <= old->to + SAME_HOLE && hole.to >= old->from - SAME_HOLE) {
            *old = (nvt_hole){hole.stream, FFMIN(old->from, hole.from), FFMAX(old->to, hole.to)};
            return;
        }
    }
    if (list->count < NVT_MAX_HOLES)
        list->kept[list->count] = hole;
    list->count += list->count < INT_MAX;
}

static int64_t start_time(const nvt_damage *d)
{
    int64_t start = nvt_microseconds(d->format->start_time, AV_TIME_BASE_Q);
    return start == AV_NOPTS_VALUE ? 0 : start;
}

static int64_t time_or_start(const nvt_damage *d, int64_t time)
{
    return time == AV_NOPTS_VALUE ? start_time(d) : time;
}

static void add_gaps(nvt_hole_list *holes, const nvt_skip *skip)
{
    for (int i = 0; skip->left > 0 && i < FFMIN(skip->gaps.count, NVT_MAX_HOLES); i++)
        add_hole(holes, skip->gaps.kept[i]);
}

/* A parser holds its stream's last packet before a pause for as long as that lasts. So a skip that may be one is kept
 * open, in place of the oldest. */
static void settle_skipped_bytes(nvt_damage *d)
{
    nvt_skip *open = &d->open_skips[d->next_open % NVT_OPEN_SKIPS];
    if (d->skip.left > 0 && d->skip.gaps.count && d->holds_back && d->skip.left <= MAX_HELD_BYTES) {
        add_gaps(&d->holes, open);
        *open = d->skip;
        d->next_open++;
    } else {
        add_gaps(&d->holes, &d->skip);
    }
    d->skip.left = d->skip.age = d->skip.gaps.count = 0;
}

static void fill_skip(nvt_skip *skip, const AVPacket *late)
{
    if (late->pos >= skip->from && late->pos < skip->to)
        skip->left -= late->size + MAX_FRAMING;
}

/* Parsers hold packets back, so bytes that seem to have been skipped may still come; and a file may have unused space,
 * so time must be missing too. Of several skips at a time, the largest is followed. */
static void find_skipped_bytes(nvt_damage *d, const AVPacket *packet, const nvt_hole *gap)
{
    nvt_skip *skip = &d->skip;
    int64_t now = time_or_start(d, d->streams[d->video->index].time);
    if (d->position > 0 && packet->pos > d->position + MAX_FRAMING) {
        d->skips++;
        if (packet->pos - d->position > skip->left) {
            skip->from = d->block;
            skip->to = packet->pos;
            skip->left = packet->pos - d->position;
            skip->age = 0;
            skip->time = now;
        }
    } else if (packet->pos >= 0 && packet->pos < d->block) {
        d->skips--;
        d->holds_back = true;
        fill_skip(skip, packet);
        for (int i = 0; i < NVT_OPEN_SKIPS; i++)
            fill_skip(&d->open_skips[i], packet);
    }
    if (gap)
        add_hole(&skip->gaps, *gap);
    skip->age += skip->age < MAX_HELD_BACK;
    if (skip->left <= 0 || (skip->age >= MAX_HELD_BACK && llabs(now - skip->time) >= MAX_HELD_TIME))
        settle_skipped_bytes(d);
}

/* Laced packets share one position. */
static void track_position(nvt_damage *d, const AVPacket *packet)
{
    int64_t size = packet->size;
    for (int i = 0; i < packet->side_data_elems; i++)
        size += (int64_t)packet->side_data[i].size;
    if (packet->pos < 0 || packet->pos == d->block) {
        d->position += size;
    } else if (packet->pos > d->block) {
        d->block = packet->pos;
        d->position = packet->pos + size;
    }
}

static int64_t oldest_position(const nvt_stream_account *s)
{
    for (int i = 0; i < NVT_RECENT_PACKETS; i++)
        if (s->positions[i] >= 0)
            return s->positions[i];
    return -1;
}

/* The demuxer marks the packet before the one whose counter skipped, and a parser moves the mark back by one more. So
 * where streams were joined, a key frame follows within two packets. A skip inside it shows only at the next. */
static void weigh_doubt(nvt_damage *d, const AVPacket *packet, const nvt_hole *gap, nvt_advance step)
{
    nvt_stream_account *s = &d->streams[packet->stream_index];
    const AVStream *stream = d->format->streams[packet->stream_index];
    if (packet->flags & AV_PKT_FLAG_CORRUPT)
        s->doubted = DOUBT_PACKETS;
    if (!s->doubted)
        return;
    int age = DOUBT_PACKETS - s->doubted--;
    nvt_hole here = {stream->index, time_or_start(d, s->time), time_or_start(d, s->end)};
    bool video = stream == d->video && d->had_key;
    bool skips =
        video && age <= 2 && nvt_framing_counter_skips(&d->framing, stream->id, oldest_position(s), packet->pos);
    bool joined = nvt_framing_is_join(&d->framing, stream->id, oldest_position(s), packet->pos);
    bool after_key = age == 2 && s->keyed;
    bool lost = skips || (step == NVT_ADVANCE_GAP && !joined && !after_key);
    s->keyed = video && (packet->flags & AV_PKT_FLAG_KEY);
    if (lost)
        add_hole(&d->holes, gap ? *gap : here);
    if (lost || joined || after_key || (age == 2 && s->keyed) || step == NVT_ADVANCE_JUMP)
        s->doubted = 0;
    else if (video && age == 3)
        add_hole(&d->doubts, here);
}

/* A program stream can lose whole packs and keep its framing. No recorder resumes from a pause without a key frame. */
static bool resumes_without_key(const nvt_damage *d, const AVPacket *packet, const nvt_hole *gap)
{
    if (d->framing.kind != NVT_FRAMING_PS)
        return false;
    bool video = packet->stream_index == d->video->index;
    for (int i = 0; i < NVT_MAX_STREAMS; i++) {
        int64_t other = d->streams[i].gap_at;
        if (other != AV_NOPTS_VALUE && (i == d->video->index) != video && llabs(other - gap->from) < NVT_SECOND)
            return true;
    }
    return false;
}

static bool breaks_between(const nvt_damage *d, int stream, int64_t from, int64_t to)
{
    int id = d->format->streams[stream]->id;
    return nvt_framing_breaks(&d->framing, from, to) || nvt_framing_pes_is_broken(&d->framing, id, from, to) ||
           nvt_framing_frames_skip(&d->framing, id, from, to);
}

static void weigh_gap(nvt_damage *d, const AVPacket *packet, const nvt_hole *gap, nvt_advance step)
{
    nvt_stream_account *s = &d->streams[packet->stream_index];
    bool video = packet->stream_index == d->video->index;
    bool unkeyed = step == NVT_ADVANCE_GAP && !(video && (packet->flags & AV_PKT_FLAG_KEY));
    int64_t position = packet->pos >= 0 ? packet->pos : d->block;
    if ((video && (d->traits & COUNTED)) || (unkeyed && resumes_without_key(d, packet, gap)) ||
        breaks_between(d, packet->stream_index, oldest_position(s), position))
        add_hole(&d->holes, *gap);
    s->gap_at = unkeyed ? gap->from : AV_NOPTS_VALUE;
}

/* A stream's first packet has no gap before it, and in some containers none has. */
static void check_framing(nvt_damage *d, const AVPacket *packet, nvt_hole own)
{
    if ((d->traits & UNTIMED) && d->block > 0 && nvt_framing_breaks(&d->framing, d->block, packet->pos))
        add_hole(&d->holes, own);
    int64_t from = d->traits & TRANSPORTED ? d->key_position : d->first_position;
    if (!d->streams[own.stream].packets && breaks_between(d, own.stream, from, packet->pos))
        add_hole(&d->holes, (nvt_hole){own.stream, FFMIN(start_time(d), own.from), own.from});
}

static void inspect_picture(nvt_damage *d, const AVPacket *packet, nvt_hole own)
{
    int64_t before = d->streams[own.stream].positions[NVT_RECENT_PACKETS - 1];
    /* The first key frame may have no packet before it to bear the demuxer's mark. */
    if (before == d->key_position && nvt_framing_counter_skips(&d->framing, d->video->id, before, packet->pos))
        add_hole(&d->holes, own);
    if (!d->had_key && (packet->flags & AV_PKT_FLAG_KEY)) {
        d->had_key = true;
        d->key_position = packet->pos;
        nvt_hole start = {own.stream, FFMIN(start_time(d), own.from), own.from};
        bool lost =
            !d->sought && (d->missed_key || nvt_framing_start_is_lost(&d->framing, d->first_position, packet->pos) ||
                           nvt_framing_pes_is_broken(&d->framing, d->video->id, 0, packet->pos));
        if (lost)
            add_hole(d->traits & TIGHT ? &d->lost_start : &d->holes, start);
    }
    if (!d->had_key && (d->traits & BROADCAST))
        d->missed_key |= nvt_payload_was_key_frame(d->video->codecpar->codec_id, packet->data, (size_t)packet->size);
    if ((d->had_key || !(d->traits & BROADCAST)) &&
        nvt_payload_inspect(d->video->codecpar, packet->data, (size_t)packet->size) == NVT_PAYLOAD_BROKEN)
        add_hole(&d->holes, own);
}

/* A frame of NUT whose stated size is wrong takes in those behind it. A larger one's size has a checksum. */
static bool holds_other_frames(const nvt_damage *d, const AVPacket *packet)
{
    return d->framing.kind == NVT_FRAMING_NUT && packet->size > 0 && packet->size <= 2 * UINT16_MAX &&
           (memmem(packet->data, (size_t)packet->size, NVT_NUT_SYNC_POINT, 8) ||
            memmem(packet->data, (size_t)packet->size, NVT_NUT_INDEX, 8));
}

/* Encoders pad these codecs with units of filler, and a recorder that failed leaves zeros. */
static bool ends_in_zeros(const AVPacket *packet)
{
    static const uint8_t zeros[2 * MAX_FRAMING];
    return (size_t)packet->size >= sizeof zeros &&
           !memcmp(packet->data + packet->size - sizeof zeros, zeros, sizeof zeros);
}

void nvt_damage_packet(nvt_damage *d, const AVPacket *packet, bool carried, nvt_advance step)
{
    const AVStream *stream = d->format->streams[packet->stream_index];
    if (stream != d->video && (stream->disposition & AV_DISPOSITION_ATTACHED_PIC)) /* it comes from the header */
        return;
    nvt_stream_account *s = &d->streams[stream->index];
    int64_t shown = nvt_packet_time(packet, stream), duration = nvt_microseconds(packet->duration, stream->time_base);
    int64_t time = packet->dts != AV_NOPTS_VALUE ? nvt_microseconds(packet->dts, stream->time_base) : shown;
    if (time == AV_NOPTS_VALUE)
        time = time_or_start(d, s->end);
    duration = FFMAX(duration, 0);
    nvt_hole own = {stream->index, time, time + duration}, span = {stream->index, time_or_start(d, s->end), time};
    const nvt_hole *gap = carried && step != NVT_ADVANCE_EVEN ? &span : NULL;
    if (d->first_position < 0)
        d->first_position = packet->pos;
    if ((d->traits & TIGHT) && packet->pos >= 0 && packet->pos < d->first_position) { /* a parser held it back */
        d->first_position = packet->pos;
        if (d->lost_start.count && !nvt_framing_start_is_lost(&d->framing, packet->pos, d->key_position))
            d->lost_start.count = 0;
    }

    if (d->traits & TIGHT)
        find_skipped_bytes(d, packet, gap);
    if (gap)
        weigh_gap(d, packet, gap, step);
    if (carried && packet->pos > d->block && stream->codecpar->codec_type != AVMEDIA_TYPE_SUBTITLE)
        check_framing(d, packet, own);
    if (carried && (d->traits & TRANSPORTED))
        weigh_doubt(d, packet, gap, step);
    else if (carried && (packet->flags & AV_PKT_FLAG_CORRUPT))
        add_hole(&d->holes, own);
    if (holds_other_frames(d, packet))
        add_hole(&d->holes, own);
    if (stream == d->video)
        inspect_picture(d, packet, own);
    if (stream == d->video && d->framing.kind == NVT_FRAMING_DV)
        d->framing.unit_size = packet->size;

    track_position(d, packet);
    if (packet->pos > s->positions[NVT_RECENT_PACKETS - 1]) {
        memmove(s->positions, s->positions + 1, sizeof s->positions - sizeof *s->positions);
        s->positions[NVT_RECENT_PACKETS - 1] = packet->pos;
    }
    s->unfinished = carried && nvt_audio_has_headers(stream->codecpar->codec_id) &&
                    nvt_audio_header_parse(packet->data, (size_t)packet->size).size > (size_t)packet->size;
    if (d->traits & ANNEX_B)
        s->unfinished = ends_in_zeros(packet);
    s->packets += carried;
    s->bytes += carried ? packet->size : 0;
    s->time = own.from;
    s->end = own.to;
    s->dts = FFMAX(s->dts, packet->dts);
    if (shown != AV_NOPTS_VALUE)
        s->shown_until = FFMAX(s->shown_until, shown + duration);
}

bool nvt_damage_is_in_doubt(const nvt_damage *d)
{
    return d->skip.gaps.count && d->skip.gaps.kept[0].from - start_time(d) < d->wanted;
}

void nvt_damage_unreadable(nvt_damage *d)
{
    int64_t time = time_or_start(d, d->streams[d->video->index].end);
    add_hole(&d->holes, (nvt_hole){d->video->index, time, time});
}

void nvt_damage_forgive(nvt_damage *d)
{
    d->holes.count = d->doubts.count = d->lost_start.count = 0;
    memset(d->open_skips, 0, sizeof d->open_skips);
    for (int i = 0; i < NVT_MAX_STREAMS; i++)
        d->streams[i].doubted = 0;
}

void nvt_damage_leave_out(nvt_damage *d, int stream)
{
    nvt_stream_account *s = &d->streams[stream];
    s->packets = s->bytes = 0;
    s->unfinished = false;
    s->left_out = true;
}

/* Whether more follows the last packet that was read than the tables with which a file may end. */
static bool stopped_short(const nvt_damage *d, int64_t size)
{
    static const char *const tables[] = {"\x1c\x53\xbb\x6b", "\x12\x54\xc3\x67", "\x19\x41\xa4\x69", "\x10\x43\xa7\x70",
                                         "\x11\x4d\x9b\x74", "onMeta",           "onLast",           "NX\xdd\x67"};
    uint8_t around[4 * MAX_FRAMING];
    if (d->framing.fd < 0 || size - d->position <= MAX_FRAMING)
        return false;
    ssize_t got = pread(d->framing.fd, around, sizeof around, FFMAX(0, d->position - 3 * MAX_FRAMING));
    for (size_t i = 0; i < FF_ARRAY_ELEMS(tables) && got > 0; i++)
        if (memmem(around, (size_t)got, tables[i], strlen(tables[i])))
            return false;
    return true;
}

/* Returns the bytes that the index lists. */
static int64_t check_index(nvt_damage *d, AVStream *stream, int64_t size)
{
    const nvt_stream_account *s = &d->streams[stream->index];
    const AVIndexEntry *last = NULL;
    int64_t bytes = 0;
    for (int i = 0; i < avformat_index_get_entries_count(stream); i++) {
        const AVIndexEntry *entry = avformat_index_get_entry(stream, i);
        bytes += entry->size;
        last = entry->size > 0 ? entry : last;
    }
    if (!last || !s->packets)
        return bytes;
    /* AVI's times are counted as it is read, so a hole shows only in how far they get. */
    int64_t listed = nvt_microseconds(last->timestamp, stream->time_base);
    bool short_of_index = stream == d->video ? last->timestamp > s->dts && s->dts != AV_NOPTS_VALUE
                                             : d->framing.kind == NVT_FRAMING_MP4 && listed > s->end + NVT_SECOND;
    if (size > 0 && av_sat_add64(last->pos, last->size) > size)
        d->cut = true;
    else if (short_of_index && listed != AV_NOPTS_VALUE)
        add_hole(&d->holes, (nvt_hole){stream->index, s->end, listed});
    return bytes;
}

/* AVI's header counts the frames even where the index is gone. Empty chunks, which repeat a picture, count too, so the
 * chain must be broken as well. */
static void check_counts(nvt_damage *d, const AVStream *stream, int64_t listed_bytes)
{
    const nvt_stream_account *s = &d->streams[stream->index];
    bool video = stream == d->video;
    int64_t stated = nvt_microseconds(stream->nb_frames, stream->time_base);
    bool falls_short = s->bytes < listed_bytes || (video ? s->dts + 1 < stream->nb_frames : s->end < stated);
    if (s->packets && falls_short && !d->cut && nvt_framing_chunks_break(&d->framing))
        add_hole(&d->holes, (nvt_hole){stream->index, s->end, stated});
}

/* The demuxer passes over the blocks of a track whose description is damaged. */
static bool hides_track(const nvt_damage *d)
{
    return d->framing.kind == NVT_FRAMING_MATROSKA && d->skips > MIN_SKIPS + d->streams[d->video->index].packets / 16;
}

/* What is left of a track whose description is damaged. An empty track of sound is common, but not in ASF. */
static bool is_ruined(const nvt_damage *d, AVStream *stream)
{
    const AVCodecParameters *p = stream->codecpar;
    if (d->framing.kind == NVT_FRAMING_MP4)
        return !p->codec_id && !p->codec_tag && !avformat_index_get_entries_count(stream);
    return d->framing.kind == NVT_FRAMING_ASF && !d->sought && p->codec_type == AVMEDIA_TYPE_AUDIO &&
           !d->streams[stream->index].left_out && !d->streams[stream->index].packets;
}

/* Its header holds the number of frames, or from some writers their length in ticks. Only with a frame to each tick
 * are those the same. */
static bool ivf_falls_short(const nvt_damage *d)
{
    const nvt_stream_account *s = &d->streams[d->video->index];
    uint32_t stated = AV_RL32(d->framing.head + IVF_LENGTH);
    return is(d->format, "ivf") && av_q2d(d->video->time_base) > 0.002 && s->dts == s->packets - 1 &&
           stated != UINT32_MAX && s->packets < stated;
}

/* Of the audio or video stream that stopped first. */
static int64_t last_position(const nvt_damage *d)
{
    int64_t position = d->block;
    for (unsigned i = 0; i < FFMIN(d->format->nb_streams, NVT_MAX_STREAMS); i++) {
        int64_t own = d->streams[i].positions[NVT_RECENT_PACKETS - 1];
        if (d->streams[i].packets && own >= 0 && d->format->streams[i]->codecpar->codec_type != AVMEDIA_TYPE_SUBTITLE)
            position = FFMIN(position, own);
    }
    return position;
}

/* The demuxer passes over what belongs to no stream of the header's. In between, that leaves a gap. */
static bool asf_hides_stream(const nvt_damage *d)
{
    bool known[128] = {0};
    for (unsigned i = 0; i < d->format->nb_streams; i++)
        known[d->format->streams[i]->id & 127] = true;
    return nvt_framing_has_other_stream(&d->framing, known, d->first_position, ASF_SAMPLE) ||
           nvt_framing_has_other_stream(&d->framing, known, last_position(d), ASF_SAMPLE);
}

static bool end_is_lost(const nvt_damage *d, int64_t size)
{
    int64_t time = d->streams[d->video->index].dts;
    return nvt_framing_end_is_lost(&d->framing, last_position(d)) &&
           !(d->framing.kind == NVT_FRAMING_NUT &&
             nvt_nut_ends_with_frame(d->framing.fd, size, d->video->index, time == AV_NOPTS_VALUE ? 0 : time));
}

/* No gap follows a stream's last packets. */
static void check_last_packets(nvt_damage *d, const AVStream *stream)
{
    const nvt_stream_account *s = &d->streams[stream->index];
    int64_t last = s->positions[NVT_RECENT_PACKETS - 1];
    if (s->packets && stream->codecpar->codec_type != AVMEDIA_TYPE_SUBTITLE &&
        (nvt_framing_pes_is_broken(&d->framing, stream->id, last, INT64_MAX) ||
         (stream == d->video && nvt_framing_counter_skips(&d->framing, stream->id, last, INT64_MAX))))
        add_hole(&d->holes, (nvt_hole){stream->index, s->end, s->end});
}

/* Of a pipe, only if all of it was read. */
static int64_t input_size(const nvt_damage *d)
{
    AVIOContext *io = d->format->pb;
    int64_t size = io && io->seekable ? avio_size(io) : 0;
    return size > 0 || !io || !io->eof_reached ? size : io->pos;
}

void nvt_damage_end(nvt_damage *d)
{
    AVFormatContext *format = d->format;
    int64_t size = input_size(d), listed = 0, reached = AV_NOPTS_VALUE;
    settle_skipped_bytes(d);
    for (int i = 0; i < NVT_OPEN_SKIPS; i++)
        add_gaps(&d->holes, &d->open_skips[i]);
    for (unsigned i = 0; i < FFMIN(format->nb_streams, NVT_MAX_STREAMS); i++) {
        reached = FFMAX(reached, d->streams[i].shown_until);
        int64_t bytes = d->traits & INDEXED ? check_index(d, format->streams[i], size) : 0;
        listed += bytes;
        d->unlisted |= is_ruined(d, format->streams[i]);
        d->cut |= (d->framing.kind == NVT_FRAMING_PS || (d->traits & ANNEX_B)) && d->streams[i].unfinished;
        check_last_packets(d, format->streams[i]);
        if (d->framing.kind == NVT_FRAMING_AVI && !d->sought)
            check_counts(d, format->streams[i], bytes);
    }
    /* Some containers count their duration from 0, and some from their start: take the earlier end. */
    bool stated = format->duration > 0 && format->duration_estimation_method == AVFMT_DURATION_FROM_STREAM;
    if (stated)
        d->missing = ((double)format->duration - (double)FFMAX(reached, 0)) / NVT_SECOND;
    const nvt_stream_account *video = &d->streams[d->video->index];
    int64_t stated_size = nvt_framing_stated_size(&d->framing);
    bool timed = (d->traits & TIMED) || (d->framing.kind == NVT_FRAMING_MATROSKA && d->framing.fd < 0 && !stated_size);

    d->cut |= size > 0 && size < stated_size;
    d->cut |= ivf_falls_short(d);
    d->cut |= timed && d->missing > 1;
    d->cut |= (d->traits & TIGHT) && (d->missing > 0.01 || !stated) && stopped_short(d, size);
    d->cut |= end_is_lost(d, size);
    d->cut |= is(format, "yuv4mpegpipe") && d->position > 0 && avio_tell(format->pb) > d->position;
    if ((d->traits & COUNTED) && !d->sought && video->packets < d->video->duration)
        add_hole(&d->holes, (nvt_hole){d->video->index, time_or_start(d, video->end), format->duration});
    d->unlisted |= hides_track(d) || asf_hides_stream(d) ||
                   (!d->cut && !d->sought && nvt_framing_fragment_bytes(&d->framing) > listed + MAX_FRAMING);
}

static double seconds(const nvt_damage *d, int64_t time)
{
    return (double)FFMAX(0, time - start_time(d)) / NVT_SECOND;
}

static void tell_holes(const nvt_damage *d, const nvt_hole_list *list, int *told, nvt_message_list *losses)
{
    for (int i = 0; i < FFMIN(list->count, NVT_MAX_HOLES); i++) {
        const nvt_hole *hole = &list->kept[i];
        if (hole->from - start_time(d) >= d->wanted || ++*told > HOLES_TOLD)
            continue;
        const char *type = av_get_media_type_string(d->format->streams[hole->stream]->codecpar->codec_type);
        double from = seconds(d, hole->from), to = seconds(d, hole->to);
        if (to - from < 0.1)
            nvt_message_add(losses, "stream %d (%s) is damaged at %.1f s", hole->stream, type ? type : "data", from);
        else
            nvt_message_add(losses, "stream %d (%s) is missing or damaged from %.1f to %.1f s", hole->stream,
                            type ? type : "data", from, to);
    }
    if (list->count > NVT_MAX_HOLES && list->kept[NVT_MAX_HOLES - 1].from - start_time(d) < d->wanted)
        *told += FFMIN(list->count - NVT_MAX_HOLES, INT_MAX / 4);
}

void nvt_damage_tell(const nvt_damage *d, bool decoder_checks, nvt_message_list *losses)
{
    int places = 0;
    tell_holes(d, &d->lost_start, &places, losses);
    tell_holes(d, &d->holes, &places, losses);
    if (!decoder_checks)
        tell_holes(d, &d->doubts, &places, losses);
    if (places > HOLES_TOLD)
        nvt_message_add(losses, "there is damage in %d more place%s", places - HOLES_TOLD,
                        nvt_plural(places - HOLES_TOLD));
    if (d->unlisted)
        nvt_message_add(losses, "it holds pictures or sound that its damaged index or header does not list");
    double end = seconds(d, time_or_start(d, d->streams[d->video->index].shown_until));
    if (d->cut && d->missing >= 0.05)
        nvt_message_add(losses, "it ends %.1f s early, at %.1f s", d->missing, end);
    else if (d->cut)
        nvt_message_add(losses, "it is cut off or unreadable after %.1f s", end);
}
