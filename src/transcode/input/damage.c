#include "transcode/input/damage.h"

#include "transcode/common/av_compat.h"

#include <libavutil/avstring.h>
#include <libavutil/intreadwrite.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LATELY = 8,        /* packets after a sign of damage in which a gap in time confirms it */
    MAX_FRAMING = 128, /* bytes that Matroska or FLV puts between two packets */
    MAX_HELD_BACK = 32,
};

static bool is(const AVFormatContext *format, const char *names)
{
    return av_match_list(format->iformat->name, names, ',') > 0;
}

bool nvt_damage_needs_all(const AVFormatContext *format)
{
    return is(format, "matroska,flv");
}

/* These demuxers skip to the next place that they can read. Parsers hold packets back, so bytes that seem to have
 * been skipped may still come; and a file may have unused space, so time must be missing too. */
static void find_skipped_bytes(nvt_damage *damage, const AVPacket *packet, nvt_advance step)
{
    if (damage->position > 0 && packet->pos > damage->position + MAX_FRAMING)
        damage->skipped += packet->pos - damage->position;
    else if (packet->pos >= 0 && packet->pos < damage->block)
        damage->skipped -= packet->size + MAX_FRAMING;
    damage->gap_since |= step == NVT_ADVANCE_GAP;
    if (damage->skipped > 0 && ++damage->packets_since < MAX_HELD_BACK)
        return;
    damage->holes += damage->skipped > 0 && damage->gap_since;
    damage->skipped = damage->packets_since = 0;
    damage->gap_since = false;
}

/* A transport stream's packet count also skips where two intact recordings were joined. */
static void weigh_doubt(nvt_damage *damage, const AVPacket *packet, nvt_advance step)
{
    uint8_t *lately = &damage->doubted_lately[packet->stream_index];
    if (packet->flags & AV_PKT_FLAG_CORRUPT) {
        damage->doubts += !*lately;
        *lately = LATELY;
    }
    if (*lately && step != NVT_ADVANCE_EVEN) {
        damage->doubts--;
        damage->holes += step == NVT_ADVANCE_GAP;
        *lately = 0;
    }
    *lately -= *lately > 0;
}

/* Laced packets share one position. */
static void track_position(nvt_damage *damage, const AVPacket *packet)
{
    int64_t size = packet->size;
    for (int i = 0; i < packet->side_data_elems; i++)
        size += (int64_t)packet->side_data[i].size;
    if (packet->pos < 0 || packet->pos == damage->block) {
        damage->position += size;
    } else if (packet->pos > damage->block) {
        damage->block = packet->pos;
        damage->position = packet->pos + size;
    }
}

void nvt_damage_packet(nvt_damage *damage, const AVFormatContext *format, const AVPacket *packet, nvt_advance step)
{
    const AVStream *stream = format->streams[packet->stream_index];
    enum AVMediaType type = stream->codecpar->codec_type;
    if (nvt_damage_needs_all(format))
        find_skipped_bytes(damage, packet, step);
    if (type != AVMEDIA_TYPE_DATA && is(format, "mpegts,hls,rtsp,rtp,sdp"))
        weigh_doubt(damage, packet, step);
    else if (type != AVMEDIA_TYPE_DATA && (packet->flags & AV_PKT_FLAG_CORRUPT))
        damage->holes++;
    track_position(damage, packet);
    if (type == AVMEDIA_TYPE_VIDEO)
        damage->video_dts = FFMAX(damage->video_dts, packet->dts);
    int64_t time = nvt_packet_time(packet, stream);
    if (time != AV_NOPTS_VALUE)
        damage->reached = FFMAX(damage->reached, time + nvt_microseconds(packet->duration, stream->time_base));
}

/* The offset behind the EBML element at @p at, whose ID has four bytes, or 0 if its size is not known. */
static int64_t element_end(int fd, int64_t at)
{
    uint8_t head[12];
    if (pread(fd, head, sizeof head, at) != sizeof head || !head[4])
        return 0;
    int length = 8 - av_log2(head[4]);
    uint64_t all_ones = (UINT64_C(1) << 7 * length) - 1, size = (AV_RB64(head + 4) >> (64 - 8 * length)) & all_ones;
    return size == all_ones ? 0 : at + 4 + length + (int64_t)size;
}

static int64_t matroska_size(int fd)
{
    int64_t segment = element_end(fd, 0);
    return segment ? element_end(fd, segment) : 0;
}

static int64_t avi_size(int fd)
{
    uint8_t head[8];
    int64_t end = 0;
    while (pread(fd, head, sizeof head, end) == sizeof head && !memcmp(head, "RIFF", 4) &&
           AV_RL32(head + 4) != UINT32_MAX)
        end += (int64_t)sizeof head + AV_RL32(head + 4);
    return end;
}

static int64_t indexed_size(AVFormatContext *format)
{
    int64_t end = 0;
    for (unsigned i = 0; i < format->nb_streams; i++) {
        AVStream *stream = format->streams[i];
        const AVIndexEntry *last = avformat_index_get_entry(stream, avformat_index_get_entries_count(stream) - 1);
        if (last && stream->codecpar->codec_type != AVMEDIA_TYPE_DATA)
            end = FFMAX(end, av_sat_add64(last->pos, last->size));
    }
    return end;
}

/* Whether more follows the last packet that was read than the tables with which a file may end. */
static bool stopped_short(const nvt_damage *damage, int fd, int64_t size)
{
    static const char *const tables[] = {"\x1c\x53\xbb\x6b",
                                         "\x12\x54\xc3\x67",
                                         "\x19\x41\xa4\x69",
                                         "\x10\x43\xa7\x70",
                                         "\x11\x4d\x9b\x74",
                                         "onMeta",
                                         "onLast"};
    uint8_t around[4 * MAX_FRAMING];
    if (size - damage->position <= MAX_FRAMING)
        return false;
    ssize_t got = pread(fd, around, sizeof around, FFMAX(0, damage->position - 3 * MAX_FRAMING));
    for (size_t i = 0; i < FF_ARRAY_ELEMS(tables) && got > 0; i++)
        if (memmem(around, (size_t)got, tables[i], strlen(tables[i])))
            return false;
    return true;
}

/* As a download does that was given its full size and never completed. */
static bool ends_in_filler(int fd, int64_t size)
{
    enum { SYNC = 0x47, LONGEST_PACKET = 204 };
    uint8_t tail[LONGEST_PACKET];
    return pread(fd, tail, sizeof tail, size - LONGEST_PACKET) == sizeof tail && !memchr(tail, SYNC, sizeof tail);
}

static bool file_is_cut(const nvt_damage *damage, AVFormatContext *format, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    int64_t stated = is(format, "matroska") ? matroska_size(fd)
                     : is(format, "avi")    ? avi_size(fd)
                     : is(format, "mov")    ? indexed_size(format)
                                            : 0;
    bool suspect = nvt_damage_needs_all(format) && damage->missing > 0.01;
    struct stat file;
    bool cut =
        fstat(fd, &file) == 0 && (file.st_size < stated || (suspect && stopped_short(damage, fd, file.st_size)) ||
                                  (is(format, "mpegts") && ends_in_filler(fd, file.st_size)));
    close(fd);
    return cut;
}

void nvt_damage_end(nvt_damage *damage, AVFormatContext *format, AVStream *video, const char *path)
{
    /* Some containers count their duration from 0, and some from their start: take the earlier end. */
    if (format->duration > 0 && format->duration_estimation_method == AVFMT_DURATION_FROM_STREAM)
        damage->missing = ((double)format->duration - (double)damage->reached) / NVT_SECOND;
    damage->cut |= path && file_is_cut(damage, format, path);
    damage->cut |= damage->missing > 1 && is(format, path ? "flv,asf,mxf" : "flv,asf,mxf,matroska");
    damage->cut |= is(format, "yuv4mpegpipe") && damage->position > 0 && avio_tell(format->pb) > damage->position;
    damage->holes += damage->skipped > 0 && damage->gap_since;
    /* AVI's times are counted as it is read, so a hole shows only in how far they get. */
    const AVIndexEntry *last = avformat_index_get_entry(video, avformat_index_get_entries_count(video) - 1);
    damage->holes += is(format, "avi") && last && last->size > 0 && last->timestamp > damage->video_dts;
}

void nvt_damage_tell(const nvt_damage *damage, bool decoder_checks, nvt_message_list *losses)
{
    int places = damage->holes + (decoder_checks ? 0 : damage->doubts);
    if (places > 0)
        nvt_message_add(losses, "data is missing or unreadable in %d place%s", places, nvt_plural(places));
    if (damage->cut && damage->missing >= 0.05)
        nvt_message_add(losses, "it ends %.1f s early", damage->missing);
    else if (damage->cut)
        nvt_message_add(losses, "its end is cut off");
}
