#include "transcode/input/framing.h"

#include "transcode/input/framing_reader.h"

#include <libavutil/crc.h>
#include <libavutil/intreadwrite.h>

enum {
    FILLER = 32,          /* equal bytes in a row, where a unit should start */
    TS_LAST_TABLE = 0x1f, /* the PIDs up to here are reserved for tables */
    PS_SECTOR = 2048,
    PS_MAX_ZEROS = 32, /* between the packs of a Video CD */
    ASF_DATA_HEADER = 50,
    ASF_MAX_PAYLOADS = 63,
    FLV_TAG_HEADER = 11,
    NUT_FILE_ID = 25,
    OGG_HEADER = 27,
    OGG_LAST_PAGE = 4,
    MATROSKA_SEGMENT = 0x18538067,
    MATROSKA_CLUSTER = 0x1f43b675,
};

/* The offset behind the unit at @p at, which may lie beyond the file; 0 if no unit starts there. */
typedef int64_t unit_end_fn(reader *r, int64_t at);

static bool is_filler(reader *r, int64_t at)
{
    const uint8_t *p = look(r, at, FILLER);
    return at + FILLER <= r->size && memcmp(p, p + 1, FILLER - 1) == 0;
}

static bool is_four_cc(const uint8_t *p)
{
    for (int i = 0; i < 4; i++)
        if ((p[i] < ' ' || p[i] > '~') && p[i] != 0xa9)
            return false;
    return true;
}

static int64_t ps_end(reader *r, int64_t at)
{
    const uint8_t *p = look(r, at, PS_MAX_ZEROS + 16);
    for (int zeros = 0; zeros < PS_MAX_ZEROS && !AV_RB24(p); zeros++, at++)
        p++;
    if (AV_RB24(p) != 1 || p[3] < 0xb9)
        return 0;
    if (p[3] == 0xba)
        return at + (p[4] >> 6 == 1 ? 14 + (p[13] & 7) : 12);
    return p[3] == 0xb9 ? at + 4 : at + 6 + AV_RB16(p + 4);
}

static int64_t flv_end(reader *r, int64_t at)
{
    const uint8_t *p = look(r, at, FLV_TAG_HEADER);
    int type = p[0] & 0x1f;
    bool known = (type == 8 || type == 9 || type == 15 || type == 18) && !AV_RB24(p + 8);
    return known ? at + FLV_TAG_HEADER + AV_RB24(p + 1) + 4 : 0;
}

/* A list is entered, not passed over. */
static int64_t avi_end(reader *r, int64_t at)
{
    const uint8_t *p = look(r, at, 8);
    if (!is_four_cc(p))
        return 0;
    bool list = !memcmp(p, "LIST", 4) || !memcmp(p, "RIFF", 4);
    return list ? at + 12 : at + 8 + FFALIGN((int64_t)AV_RL32(p + 4), 2);
}

static int64_t ogg_end(reader *r, int64_t at)
{
    uint8_t header[OGG_HEADER + UINT8_MAX];
    memcpy(header, look(r, at, sizeof header), sizeof header);
    if (memcmp(header, "OggS", 4) != 0)
        return 0;
    int segments = header[OGG_HEADER - 1];
    int64_t body = at + OGG_HEADER + segments, end = body;
    for (int i = 0; i < segments; i++)
        end += header[OGG_HEADER + i];
    const AVCRC *table = av_crc_get_table(AV_CRC_32_IEEE);
    uint32_t stated = AV_RB32(header + 22);
    memset(header + 22, 0, 4);
    uint32_t crc = av_crc(table, 0, header, (size_t)OGG_HEADER + segments);
    for (int count; (count = (int)FFMIN(end - body, WINDOW)) > 0; body += count)
        crc = av_crc(table, crc, look(r, body, count), (size_t)count);
    return crc == stated || end > r->size ? end : 0;
}

/* A field whose two-bit @p type says that it has 0, 1, 2 or 4 bytes. */
static uint32_t asf_field(reader *r, int64_t *at, int type)
{
    int bytes = (type & 3) == 3 ? 4 : type & 3;
    uint32_t value = AV_RL32(look(r, *at, 4));
    *at += bytes;
    return bytes == 4 ? value : value & ((1U << 8 * bytes) - 1);
}

/* A part of a frame. With a size of 0 it is several whole ones, or does not say. */
typedef struct asf_payload {
    uint32_t stream, frame, offset, length, frame_size;
} asf_payload;

/* Returns how many the packet at @p start holds; 0 if their chain is broken. */
static int asf_payloads(reader *r, int64_t start, asf_payload found[ASF_MAX_PAYLOADS])
{
    int64_t at = start, end = start + r->framing->unit_size;
    uint32_t flags = asf_field(r, &at, 1);
    if (flags & 0x80) { /* error correction */
        if (flags != 0x82 || asf_field(r, &at, 2))
            return 0;
        flags = asf_field(r, &at, 1);
    }
    int types = (int)asf_field(r, &at, 1);
    if (types >> 6 != 1)
        return 0;
    uint32_t length = asf_field(r, &at, (int)flags >> 5);
    asf_field(r, &at, (int)flags >> 1); /* its number */
    int64_t filled = (length ? start + length : end) - asf_field(r, &at, (int)flags >> 3);
    at += 6;
    int payloads = flags & 1 ? (int)asf_field(r, &at, 1) : 1;
    for (asf_payload *p = found; p < found + (payloads & ASF_MAX_PAYLOADS); p++) {
        p->stream = asf_field(r, &at, 1) & 0x7f;
        p->frame = asf_field(r, &at, types >> 4);
        p->offset = asf_field(r, &at, types >> 2);
        uint32_t replicated = asf_field(r, &at, types);
        p->frame_size = replicated >= 8 ? AV_RL32(look(r, at, 4)) : 0;
        at += replicated;
        p->length = flags & 1 ? asf_field(r, &at, payloads >> 6) : (uint32_t)FFMAX(0, FFMIN(filled, end) - at);
        at += p->length;
        if (!p->stream || at > end || (replicated > 1 && replicated < 8) || !replicated)
            return 0;
    }
    return payloads & ASF_MAX_PAYLOADS;
}

/* One packet holds many small pictures, so the chain of its payloads counts too. */
static int64_t asf_end(reader *r, int64_t start)
{
    asf_payload payloads[ASF_MAX_PAYLOADS];
    return asf_payloads(r, start, payloads) ? start + r->framing->unit_size : 0;
}

/* @return INT64_MAX for an element of unknown size. */
static int64_t ebml_end(reader *r, int64_t at, uint32_t *id, int64_t *content)
{
    const uint8_t *p = look(r, at, 12);
    int id_length = p[0] >> 4 == 1 ? 4 : 1;
    *id = id_length == 4 ? AV_RB32(p) : p[0];
    p += id_length;
    static const char short_ids[] = "\xec\xbf\xe7\xa7\xab\xa3\xa0"; /* a void, a CRC, and what a cluster holds */
    if (!p[0] || (id_length == 1 && !memchr(short_ids, (int)*id, sizeof short_ids - 1)))
        return 0;
    int length = 8 - av_log2(p[0]);
    uint64_t all_ones = (UINT64_C(1) << 7 * length) - 1, size = (AV_RB64(p) >> (64 - 8 * length)) & all_ones;
    *content = at + id_length + length;
    return size == all_ones ? INT64_MAX : *content + (int64_t)size;
}

static int64_t matroska_segment_end(reader *r, int64_t *content)
{
    uint32_t id;
    int64_t at = ebml_end(r, 0, &id, content), end = at && at < INT64_MAX ? ebml_end(r, at, &id, content) : 0;
    return id == MATROSKA_SEGMENT ? end : 0;
}

static int64_t matroska_end(reader *r, int64_t at)
{
    uint32_t id;
    int64_t content;
    return ebml_end(r, at, &id, &content);
}

static int64_t mp4_end(reader *r, int64_t at)
{
    const uint8_t *p = look(r, at, 16);
    if (!is_four_cc(p + 4))
        return 0;
    uint64_t size = AV_RB32(p) == 1 ? AV_RB64(p + 8) : AV_RB32(p);
    return !size ? r->size : size < 8 || size > INT64_MAX / 2 ? 0 : at + (int64_t)size;
}

/* Where the chain from @p at on breaks, or first reaches @p to. @p last is the start of the unit before. */
static int64_t walk(reader *r, unit_end_fn *unit_end, int64_t at, int64_t to, int64_t *last)
{
    for (int64_t end; at < to && (end = unit_end(r, at)) > at; at = end)
        *last = at;
    return at;
}

/* NULL where a packet's position is not that of a unit. A Video CD's sectors have headers between the packs. */
static unit_end_fn *packet_units(const nvt_framing *framing)
{
    if (framing->fd < 0)
        return NULL;
    switch (framing->kind) {
    case NVT_FRAMING_ASF:
        return framing->unit_size > 0 ? asf_end : NULL;
    case NVT_FRAMING_FLV:
        return flv_end;
    case NVT_FRAMING_OGG:
        return ogg_end;
    case NVT_FRAMING_PS:
        return AV_RB24(framing->head) == 1 ? ps_end : NULL;
    case NVT_FRAMING_TS:
        return framing->unit_size >= TS_PACKET ? ts_end : NULL;
    default:
        return NULL;
    }
}

static int64_t unit_start(const nvt_framing *framing, int64_t position)
{
    return framing->kind == NVT_FRAMING_TS ? ts_start(framing, position) : position;
}

int64_t nvt_framing_stated_size(const nvt_framing *framing)
{
    static const char asf_file_properties[] = "\xa1\xdc\xab\x8c\x47\xa9\xcf\x11\x8e\xe4\x00\xc0\x0c\x20\x53\x65";
    reader r;
    start_reading(&r, framing);
    int64_t end = 0, content;
    if (framing->kind == NVT_FRAMING_MATROSKA)
        end = matroska_segment_end(&r, &content);
    for (const uint8_t *p;
         framing->kind == NVT_FRAMING_AVI && !memcmp(p = look(&r, end, 8), "RIFF", 4) && AV_RL32(p + 4) != UINT32_MAX;)
        end += 8 + (int64_t)AV_RL32(p + 4);
    const uint8_t *asf =
        framing->kind == NVT_FRAMING_ASF ? memmem(framing->head, NVT_HEAD_SIZE - 104, asf_file_properties, 16) : NULL;
    if (asf && !(asf[88] & 1) /* a broadcast has no size */ && AV_RL64(asf + 56) < UINT32_MAX)
        end = (int64_t)(AV_RL32(framing->head + 16) + ASF_DATA_HEADER + AV_RL64(asf + 56) * AV_RL32(asf + 96));
    return end == INT64_MAX ? 0 : end;
}

bool nvt_framing_breaks(const nvt_framing *framing, int64_t from, int64_t to)
{
    unit_end_fn *unit_end = packet_units(framing);
    if (!unit_end || from < 0 || from > to)
        return false;
    reader r;
    start_reading(&r, framing);
    int64_t last = from;
    to = unit_start(framing, to);
    /* A pack header or padding may end in the zeros that the packet's start code begins with. */
    int64_t reached = walk(&r, unit_end, unit_start(framing, from), to, &last);
    return reached < to || (reached > to && !(framing->kind == NVT_FRAMING_PS && to - last <= PS_MAX_ZEROS)) ||
           (framing->kind == NVT_FRAMING_ASF && !asf_end(&r, to));
}

static bool matroska_start_is_lost(reader *r, int64_t first_packet)
{
    int64_t at, content;
    uint32_t id = 0;
    if (!matroska_segment_end(r, &at))
        return false;
    while (at < first_packet) {
        int64_t end = ebml_end(r, at, &id, &content);
        /* A cluster that is too small for a picture may be empty. */
        if (!end || (id == MATROSKA_CLUSTER && end < first_packet && end - content > FILLER))
            return true;
        at = end;
    }
    return false;
}

/* The headers lead to a sync point, from which the first frame follows. */
static bool nut_start_is_lost(reader *r, int64_t first_packet)
{
    int64_t at = NUT_FILE_ID;
    for (bool synced = false; !synced;) {
        const uint8_t *p = look(r, at, 16), *length = p + 8;
        if (at >= first_packet || p[0] != 'N')
            return true;
        synced = !memcmp(p, NVT_NUT_SYNC_POINT, 8);
        int64_t size = *length & 127;
        while (*length++ & 128 && length < p + 13)
            size = size << 7 | (*length & 127);
        at += length - p + size + (size > 4096 ? 4 : 0); /* a long header's length has a checksum */
    }
    for (; at < first_packet; at++)
        if (!memcmp(look(r, at, 8), NVT_NUT_SYNC_POINT, 8))
            return true;
    return false;
}

bool nvt_framing_start_is_lost(const nvt_framing *framing, int64_t first_packet, int64_t first_key)
{
    reader r;
    start_reading(&r, framing);
    if (framing->kind == NVT_FRAMING_MATROSKA && framing->fd >= 0)
        return matroska_start_is_lost(&r, first_packet);
    if (framing->kind == NVT_FRAMING_NUT && framing->fd >= 0)
        return nut_start_is_lost(&r, first_packet);
    unit_end_fn *unit_end = packet_units(framing);
    int64_t start = framing->kind == NVT_FRAMING_ASF   ? (int64_t)AV_RL32(framing->head + 16) + ASF_DATA_HEADER
                    : framing->kind == NVT_FRAMING_FLV ? (int64_t)AV_RB32(framing->head + 5) + 4
                                                       : 0;
    int64_t last = 0, to = unit_start(framing, first_key),
            reached = unit_end ? walk(&r, unit_end, start, to, &last) : to;
    if (reached >= to || framing->kind != NVT_FRAMING_TS)
        return reached < to;
    /* A broadcast's recording may begin in the middle of a packet, even at a byte that looks like a start. */
    return reached > framing->unit_size || (reached > 0 && (AV_RB16(ts_packet(&r, 0) + 1) & 0x1fff) <= TS_LAST_TABLE);
}

/* Writers that do not count their frames are let be. */
static bool asf_follows(const asf_payload *last, const asf_payload *next)
{
    if (!last->frame_size || !next->frame_size)
        return true;
    uint64_t reached = (uint64_t)last->offset + last->length;
    uint8_t step = (uint8_t)(next->frame - last->frame);
    return next->offset ? !step && next->offset == reached && next->frame_size == last->frame_size
                        : step <= 1 && reached == last->frame_size;
}

bool nvt_framing_frames_skip(const nvt_framing *framing, int stream, int64_t from, int64_t to)
{
    if (packet_units(framing) != asf_end || from < 0)
        return false;
    reader r;
    start_reading(&r, framing);
    asf_payload payloads[ASF_MAX_PAYLOADS], last = {0};
    for (int count; from <= to && (count = asf_payloads(&r, from, payloads)); from += framing->unit_size) {
        for (const asf_payload *p = payloads; p < payloads + count; p++) {
            if (p->stream == (uint32_t)stream && !asf_follows(&last, p))
                return true;
            last = p->stream == (uint32_t)stream ? *p : last;
        }
    }
    return false;
}

bool nvt_framing_has_other_stream(const nvt_framing *framing, const bool known[128], int64_t from, int packets)
{
    if (packet_units(framing) != asf_end || from < 0)
        return false;
    reader r;
    start_reading(&r, framing);
    asf_payload payloads[ASF_MAX_PAYLOADS];
    for (int count; packets-- > 0 && (count = asf_payloads(&r, from, payloads)); from += framing->unit_size)
        while (count-- > 0)
            if (!known[payloads[count].stream])
                return true;
    return false;
}

typedef struct boxes {
    int64_t reached, media;
    bool fragmented, ends_in_index;
} boxes;

static boxes walk_boxes(reader *r)
{
    boxes found = {0};
    bool in_fragments = false;
    for (int64_t end; found.reached < r->size && (end = mp4_end(r, found.reached)); found.reached = end) {
        const uint8_t *p = look(r, found.reached, 8);
        found.fragmented |= !memcmp(p + 4, "moof", 4);
        found.ends_in_index = !memcmp(p + 4, "moov", 4);
        /* Media that the movie's own index describes may have unused space. */
        in_fragments |= !memcmp(p + 4, "moof", 4);
        if (in_fragments && !memcmp(p + 4, "mdat", 4))
            found.media += FFMIN(end, r->size) - found.reached - (AV_RB32(p) == 1 ? 16 : 8);
        /* Its first fragment may be the one that is lost. */
        for (int64_t at = found.reached + 8, next;
             at < end && !memcmp(look(r, found.reached + 4, 4), "moov", 4) && (next = mp4_end(r, at)) > at; at = next)
            found.fragmented |= !memcmp(look(r, at + 4, 4), "mvex", 4);
    }
    return found;
}

int64_t nvt_framing_fragment_bytes(const nvt_framing *framing)
{
    if (framing->kind != NVT_FRAMING_MP4 || framing->fd < 0)
        return 0;
    reader r;
    start_reading(&r, framing);
    return walk_boxes(&r).media;
}

bool nvt_framing_chunks_break(const nvt_framing *framing)
{
    if (framing->kind != NVT_FRAMING_AVI || framing->fd < 0)
        return false;
    reader r;
    start_reading(&r, framing);
    int64_t last, end = FFMIN(r.size, nvt_framing_stated_size(framing));
    return walk(&r, avi_end, 0, end, &last) < end - 8;
}

static bool chain_end_is_lost(reader *r, unit_end_fn *unit_end, int64_t from)
{
    int64_t last = from, reached = walk(r, unit_end, from, r->size, &last);
    switch (r->framing->kind) {
    case NVT_FRAMING_OGG:
        return reached > r->size || !(look(r, last, OGG_HEADER)[5] & OGG_LAST_PAGE) ||
               !memcmp(look(r, reached, 4), "OggS", 4);
    case NVT_FRAMING_PS: /* discs fill up the last sector, and add empty ones behind the end code */
        if (reached > r->size || AV_RB32(look(r, last, 4)) == 0x1b9)
            return reached > r->size;
        return r->size - reached >= PS_SECTOR || (r->size - reached >= FILLER && !is_filler(r, reached));
    case NVT_FRAMING_TS:
        return reached > r->size || r->size - reached >= TS_PACKET;
    case NVT_FRAMING_FLV:
        return reached > r->size + 4 || r->size - reached >= FILLER;
    default: /* the size of an ASF file's data is stated, and an index follows it */
        return reached < FFMIN(r->size, nvt_framing_stated_size(r->framing));
    }
}

/* A hole in the last cluster has no packet behind it to show a gap. */
static bool matroska_end_is_lost(reader *r)
{
    int64_t at = 0, content = 0, blocks = 0, cluster_end = 0, last;
    int64_t end = matroska_segment_end(r, &at);
    uint32_t id;
    for (int64_t next; at < FFMIN(end, r->size) && (next = ebml_end(r, at, &id, &content)) > at; at = next) {
        if (id == MATROSKA_CLUSTER) {
            blocks = content;
            cluster_end = next;
        }
    }
    if (cluster_end == INT64_MAX)
        return false;
    return cluster_end > r->size || walk(r, matroska_end, blocks, cluster_end, &last) < cluster_end - FILLER;
}

bool nvt_framing_end_is_lost(const nvt_framing *framing, int64_t last)
{
    if (framing->fd < 0)
        return false;
    reader r;
    start_reading(&r, framing);
    if (packet_units(framing))
        return last >= 0 && chain_end_is_lost(&r, packet_units(framing), unit_start(framing, last));
    switch (framing->kind) {
    case NVT_FRAMING_MP4: { /* without fragments the index tells all, and cameras append data of their own */
        boxes found = walk_boxes(&r);
        return found.reached > r.size ? found.fragmented || found.ends_in_index
                                      : found.fragmented && r.size - found.reached >= FILLER;
    }
    case NVT_FRAMING_MATROSKA:
        return matroska_end_is_lost(&r);
    case NVT_FRAMING_NUT: {
        uint64_t index = r.size > 12 ? AV_RB64(look(&r, r.size - 12, 8)) : 0;
        return index > (uint64_t)r.size || memcmp(look(&r, r.size - (int64_t)index, 8), NVT_NUT_INDEX, 8) != 0;
    }
    case NVT_FRAMING_DV:
        return last >= 0 && framing->unit_size > 0 && (r.size - last) % framing->unit_size != 0;
    default:
        return false;
    }
}
