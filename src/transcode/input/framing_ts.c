/* What the packets of one PID of MPEG-TS say of those that are missing. */
#include "transcode/input/framing_reader.h"

#include <libavutil/intreadwrite.h>

enum {
    TS_PAT = 0,
    TS_PAYLOAD = 184,
    NEARBY = 4096, /* packets, within which any stream has another */
    PES_HEADER = 9,
};

static bool is_readable(const nvt_framing *framing)
{
    return framing->kind == NVT_FRAMING_TS && framing->fd >= 0 && framing->unit_size >= TS_PACKET;
}

static int ts_pid(const uint8_t *p)
{
    return AV_RB16(p + 1) & 0x1fff;
}

bool nvt_framing_counter_skips(const nvt_framing *framing, int pid, int64_t from, int64_t to)
{
    if (!is_readable(framing) || from < 0)
        return false;
    reader r;
    start_reading(&r, framing);
    int counter = -1;
    for (int64_t at = ts_start(framing, from); at < to && ts_end(&r, at); at += framing->unit_size) {
        const uint8_t *p = ts_packet(&r, at);
        bool starts = p[1] & 0x40, has_payload = p[3] & 0x10, announced = (p[3] & 0x20) && p[4] && (p[5] & 0x80);
        if (ts_pid(p) != pid || !has_payload)
            continue;
        if ((p[1] & 0x80) || (counter >= 0 && ((p[3] - counter) & 15) > 1 && !starts && !announced))
            return true;
        counter = p[3] & 15;
    }
    return false;
}

bool nvt_framing_is_join(const nvt_framing *framing, int pid, int64_t from, int64_t to)
{
    if (!is_readable(framing) || from < 0)
        return false;
    reader r;
    start_reading(&r, framing);
    bool restarted = false;
    for (int64_t at = ts_start(framing, from); at <= ts_start(framing, to) && ts_end(&r, at);
         at += framing->unit_size) {
        const uint8_t *p = ts_packet(&r, at);
        int own = ts_pid(p);
        bool first = (p[1] & 0x40) && (p[3] & 0x1f) == 0x10;
        if (own == pid && restarted && first)
            return true;
        restarted = own != pid && (restarted || (own == TS_PAT && first));
    }
    return false;
}

static int payload_size(const uint8_t *p)
{
    return FFMAX(0, p[3] & 0x20 ? TS_PAYLOAD - 1 - p[4] : TS_PAYLOAD);
}

/* The header of a PES packet of sound or pictures, if the payload begins with one; else NULL. */
static const uint8_t *pes_header(const uint8_t *p)
{
    const uint8_t *header = p + TS_PACKET - payload_size(p);
    return payload_size(p) >= PES_HEADER && AV_RB24(header) == 1 && header[3] >= 0xbd ? header : NULL;
}

/* Behind its times, a header with no other fields has only stuffing. */
static bool has_wrong_length(const uint8_t *header, const uint8_t *end)
{
    int times = header[7] >> 6 == 3 ? 10 : header[7] >> 6 == 2 ? 5 : 0;
    if (header[6] >> 6 != 2 || (header[7] & 0x3f))
        return false;
    const uint8_t *stuffing = header + PES_HEADER + times;
    for (int i = 1; i < header[8] - times && i < end - stuffing; i++)
        if (stuffing[i] != stuffing[0])
            return true;
    return header[8] < times;
}

/* PCM may well begin like a header, but not go on like one with a time. */
static bool starts_wrongly(const uint8_t *p, const uint8_t *header)
{
    int size = payload_size(p);
    if (p[1] & 0x40)
        return header ? has_wrong_length(header, p + TS_PACKET) || !(p[3] & 0x10)
                      : (p[3] & 0x10) && (!size || size >= PES_HEADER);
    return header && size >= PES_HEADER + 5 && header[3] < 0xf0 && header[6] >> 6 == 2 && (header[7] & 0xbf) == 0x80 &&
           header[8] >= 5 && (header[9] & 0xe1) == 0x21;
}

/* Whether no packet of its PID goes on from the one at @p at. */
static bool is_stray(reader *r, int64_t at)
{
    int pid = ts_pid(ts_packet(r, at)), counter = ts_packet(r, at)[3];
    for (int i = 1; i < NEARBY && ts_end(r, at += r->framing->unit_size); i++) {
        const uint8_t *p = ts_packet(r, at);
        if (ts_pid(p) == pid && (p[3] & 0x10))
            return ((p[3] - counter) & 15) != 1;
    }
    return true;
}

bool nvt_framing_pes_is_broken(const nvt_framing *framing, int pid, int64_t from, int64_t to)
{
    if (!is_readable(framing) || from < 0)
        return false;
    reader r;
    start_reading(&r, framing);
    int64_t other = -1;       /* the latest packet of another PID that begins a PES packet */
    int64_t left = INT64_MAX; /* of the bytes that the present one states */
    int counter = -1;
    for (int64_t at = from ? ts_start(framing, from) : 0; at < to && ts_end(&r, at); at += framing->unit_size) {
        const uint8_t *p = ts_packet(&r, at), *header = pes_header(p);
        bool starts = p[1] & 0x40, legible = !(p[1] & 0x80) && !(p[3] & 0xc0);
        if (ts_pid(p) != pid && starts && header)
            other = at;
        if (ts_pid(p) != pid || !legible)
            continue;
        if (starts_wrongly(p, header))
            return true;
        if (!(p[3] & 0x10))
            continue;
        if (starts)
            left = header && AV_RB16(header + 4) ? 6 + AV_RB16(header + 4) : INT64_MAX;
        if (counter != (p[3] & 15) && (left -= payload_size(p)) < -TS_PAYLOAD)
            return true;
        bool follows = counter >= 0 && ((p[3] - counter) & 15) <= 1;
        counter = p[3] & 15;
        if (!starts && !follows && other >= 0 && ((ts_packet(&r, other)[3] + 1) & 15) == counter && is_stray(&r, other))
            return true;
    }
    return false;
}
