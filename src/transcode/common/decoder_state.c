#include "transcode/common/decoder_state.h"

#include "bitstream/syntax.h"

#include <libavutil/intreadwrite.h>

enum { MAX_HEADER_SIZE = 60000, MAX_HEADERS = 512, MAX_FRAMING = 4 /* a length, start code or marker */ };

/* A header's rank. Those of MPEG-1, 2 and 4 go in the same places. */
enum { VIDEO_SET, SEQUENCE_SET, PICTURE_SET, JPEG_QUANTISERS, JPEG_HUFFMAN, ENCODER_NAME };

enum { JPEG_DHT = 0xc4, JPEG_SOI = 0xd8, JPEG_SOS = 0xda, JPEG_DQT = 0xdb };

/* A header in a packet, without what frames it there. */
typedef struct found_header {
    int rank, id;
    int parent; /* the id of an HEVC PPS's SPS; else -1 */
    const uint8_t *data;
    size_t size;
} found_header;

typedef struct nvt_kept_header {
    int rank, id, parent;
    AVBufferRef *bytes;
} kept_header;

typedef void header_fn(void *user, found_header header);

static bool has_nal_units(enum AVCodecID codec)
{
    return codec == AV_CODEC_ID_H264 || codec == AV_CODEC_ID_HEVC;
}

static bool has_start_codes(enum AVCodecID codec)
{
    return codec == AV_CODEC_ID_MPEG1VIDEO || codec == AV_CODEC_ID_MPEG2VIDEO || codec == AV_CODEC_ID_MPEG4;
}

int nvt_length_size(enum AVCodecID codec, const uint8_t *extradata, size_t size)
{
    size_t at = codec == AV_CODEC_ID_H264 ? 4 : 21;
    return size > at && AV_RB24(extradata) > 1 ? (extradata[at] & 3) + 1 : 0;
}

nvt_nal_reader nvt_decoder_state_units(const nvt_decoder_state *s, const AVPacket *packet)
{
    size_t size;
    const uint8_t *own = av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, &size);
    int length_size = own            ? nvt_length_size(s->codec, own, size)
                      : s->extradata ? nvt_length_size(s->codec, s->extradata->data, (size_t)s->extradata->size)
                                     : 0;
    /* libavcodec takes start codes in spite of avcC. */
    bool start_code = s->codec == AV_CODEC_ID_H264 && length_size == 4 && packet->size > 8 &&
                      AV_RB32(packet->data) == 1 && AV_RB32(packet->data + 5) > (unsigned)packet->size;
    return (nvt_nal_reader){s->codec == AV_CODEC_ID_H264 ? NVT_H264 : NVT_HEVC, packet->data,
                            packet->data + packet->size, start_code ? 0 : length_size};
}

static bool names_x264(const nvt_nal_unit *unit)
{
    static const char name[] = "x264 - core ";
    size_t size;
    const uint8_t *text = nvt_h264_find_sei(unit, NVT_SEI_USER_DATA, &size);
    return text && memmem(text, size, name, sizeof name - 1);
}

static void find_in_nal_units(nvt_nal_reader units, header_fn *found, void *user)
{
    for (nvt_nal_unit unit; nvt_nal_next(&units, &unit);) {
        nvt_set_ids ids = nvt_parameter_set_ids(units.codec, &unit);
        int rank = unit.kind == NVT_NAL_VPS ? VIDEO_SET : unit.kind == NVT_NAL_SPS ? SEQUENCE_SET : PICTURE_SET;
        if (ids.own >= 0)
            found(user, (found_header){rank, ids.own, units.codec == NVT_HEVC ? ids.sps : -1, unit.data, unit.size});
        else if (units.codec == NVT_H264 && names_x264(&unit))
            found(user, (found_header){ENCODER_NAME, 0, -1, unit.data, unit.size});
    }
}

/* Sets rank and id, or the former to -1 for what need not be kept. False at the picture. The data has two bytes. */
static bool classify_mpeg(enum AVCodecID codec, found_header *h)
{
    enum { FIRST_LAYER = 0x20, LAST_LAYER = 0x2f, LAST_SLICE = 0xaf, OBJECT_SEQUENCE = 0xb0 };
    enum { USER_DATA = 0xb2, SEQUENCE = 0xb3, EXTENSION = 0xb5, VISUAL_OBJECT = 0xb5, OBJECT_PLANE = 0xb6 };
    int code = h->data[0];
    h->rank = -1;
    if (codec != AV_CODEC_ID_MPEG4) {
        if (code == SEQUENCE || code == EXTENSION)
            h->rank = code == SEQUENCE ? SEQUENCE_SET : PICTURE_SET;
        h->id = code == EXTENSION ? h->data[1] >> 4 : 0;
        return code > LAST_SLICE;
    }
    if (code == OBJECT_SEQUENCE || code == VISUAL_OBJECT)
        h->rank = VIDEO_SET;
    else if (code >= FIRST_LAYER && code <= LAST_LAYER)
        h->rank = SEQUENCE_SET;
    else if (code == USER_DATA)
        h->rank = ENCODER_NAME;
    h->id = code == USER_DATA ? h->data[1] : h->rank == VIDEO_SET ? code : 0; /* Xvid also names DivX */
    return code != OBJECT_PLANE;
}

static void find_after_start_codes(enum AVCodecID codec, const AVPacket *packet, header_fn *found, void *user)
{
    const uint8_t *end = packet->data + packet->size, *code = memmem(packet->data, (size_t)packet->size, "\0\0\1", 3);
    while (code && end - code >= 5) {
        found_header header = {.parent = -1, .data = code + 3};
        if (!classify_mpeg(codec, &header))
            return;
        code = memmem(code + 4, (size_t)(end - code - 4), "\0\0\1", 3);
        header.size = (size_t)((code ? code : end) - header.data);
        if (header.rank >= 0)
            found(user, header);
    }
}

/* A segment may hold several tables, each of which replaces one. */
static void find_in_jpeg_segment(int marker, const uint8_t *at, const uint8_t *end, header_fn *found, void *user)
{
    enum { CODE_LENGTHS = 16, COEFFICIENTS = 64 };
    while (end - at > CODE_LENGTHS) {
        size_t size = 1 + (marker == JPEG_DHT ? CODE_LENGTHS : *at >> 4 ? 2 * COEFFICIENTS : COEFFICIENTS);
        for (int i = 1; marker == JPEG_DHT && i <= CODE_LENGTHS; i++)
            size += at[i];
        if (size > (size_t)(end - at))
            return;
        found(user, marker == JPEG_DHT ? (found_header){JPEG_HUFFMAN, *at, -1, at, size}
                                       : (found_header){JPEG_QUANTISERS, *at & 15, -1, at, size});
        at += size;
    }
}

static bool is_jpeg(const AVPacket *packet)
{
    return packet->size >= 2 && packet->data[0] == UINT8_MAX && packet->data[1] == JPEG_SOI;
}

static void find_in_jpeg(const AVPacket *packet, header_fn *found, void *user)
{
    const uint8_t *at = packet->data + 2, *end = packet->data + packet->size;
    while (end - at >= 4 && at[0] == UINT8_MAX && at[1] != JPEG_SOS) {
        int size = at[1] == UINT8_MAX ? 1 : 2 + AV_RB16(at + 2); /* a marker may be padded */
        if (size > end - at)
            return;
        if (at[1] == JPEG_DHT || at[1] == JPEG_DQT)
            find_in_jpeg_segment(at[1], at + 4, at + size, found, user);
        at += size;
    }
}

static void find_headers(const nvt_decoder_state *s, const AVPacket *packet, header_fn *found, void *user)
{
    if (!packet->size || (packet->flags & AV_PKT_FLAG_CORRUPT))
        return;
    if (has_nal_units(s->codec))
        find_in_nal_units(nvt_decoder_state_units(s, packet), found, user);
    else if (has_start_codes(s->codec))
        find_after_start_codes(s->codec, packet, found, user);
    else if (s->codec == AV_CODEC_ID_MJPEG && is_jpeg(packet))
        find_in_jpeg(packet, found, user);
}

static void store(nvt_decoder_state *s, AVBufferRef **buffer, const uint8_t *data, size_t size)
{
    av_buffer_unref(buffer);
    *buffer = av_buffer_alloc((int)size);
    if (*buffer)
        memcpy((*buffer)->data, data, size);
    s->out_of_memory |= !*buffer;
}

static void remove_header(nvt_decoder_state *s, size_t index)
{
    av_buffer_unref(&s->headers[index].bytes);
    memmove(s->headers + index, s->headers + index + 1, (--s->header_count - index) * sizeof *s->headers);
}

static void insert_header(nvt_decoder_state *s, size_t index, found_header h)
{
    kept_header *headers = realloc(s->headers, (s->header_count + 1) * sizeof *headers);
    s->out_of_memory |= !headers;
    if (!headers)
        return;
    s->headers = headers;
    memmove(headers + index + 1, headers + index, (s->header_count++ - index) * sizeof *headers);
    headers[index] = (kept_header){h.rank, h.id, h.parent, NULL};
    store(s, &headers[index].bytes, h.data, h.size);
    if (!headers[index].bytes)
        remove_header(s, index);
}

static void keep_header(void *state, found_header h)
{
    nvt_decoder_state *s = state;
    size_t index = 0;
    while (index < s->header_count &&
           (s->headers[index].rank < h.rank || (s->headers[index].rank == h.rank && s->headers[index].id < h.id)))
        index++;
    if (index < s->header_count && s->headers[index].rank == h.rank && s->headers[index].id == h.id) {
        const AVBufferRef *old = s->headers[index].bytes;
        if ((size_t)old->size == h.size && !memcmp(old->data, h.data, h.size))
            return;
        remove_header(s, index);
    }
    for (size_t i = s->header_count; h.rank == SEQUENCE_SET && i-- > index;)
        if (s->headers[i].parent == h.id) /* a new SPS voids them */
            remove_header(s, i);
    if (h.size <= MAX_HEADER_SIZE && s->header_count < MAX_HEADERS)
        insert_header(s, index, h);
}

/* New extradata takes the place of the parameter sets that came before. */
static bool is_voided(const nvt_decoder_state *s, const kept_header *header, const AVPacket *packet)
{
    return has_nal_units(s->codec) && header->rank != ENCODER_NAME &&
           av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, NULL);
}

void nvt_decoder_state_note(nvt_decoder_state *s, const AVPacket *packet)
{
    size_t size;
    const uint8_t *data = av_packet_get_side_data(packet, AV_PKT_DATA_PALETTE, &size);
    if (data)
        store(s, &s->palette, data, size);
    if ((data = av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, &size))) {
        store(s, &s->extradata, data, size);
        s->extradata_is_new = true;
        for (size_t i = s->header_count; i-- > 0;)
            if (is_voided(s, &s->headers[i], packet))
                remove_header(s, i);
    }
    find_headers(s, packet, keep_header, s);
}

typedef struct renewal {
    const nvt_decoder_state *state;
    bool replaced[MAX_HEADERS];
} renewal;

static void mark_replaced(void *user, found_header h)
{
    renewal *r = user;
    for (size_t i = 0; i < r->state->header_count; i++)
        r->replaced[i] |= r->state->headers[i].rank == h.rank && r->state->headers[i].id == h.id;
}

static bool is_in_extradata(const nvt_decoder_state *s, const kept_header *header)
{
    return s->extradata &&
           memmem(s->extradata->data, (size_t)s->extradata->size, header->bytes->data, (size_t)header->bytes->size);
}

/* Whether a kept header is left in force by this packet. With @p only_sent_once, one that is no name and that the
 * extradata lacks. */
static bool outlasts(const nvt_decoder_state *s, const AVPacket *packet, bool only_sent_once)
{
    renewal r = {.state = s};
    find_headers(s, packet, mark_replaced, &r);
    for (size_t i = 0; i < s->header_count; i++) {
        const kept_header *h = &s->headers[i];
        if (!r.replaced[i] && !is_voided(s, h, packet) &&
            !(only_sent_once && (h->rank == ENCODER_NAME || is_in_extradata(s, h))))
            return true;
    }
    return false;
}

static void note_rank(void *ranks, found_header h)
{
    *(unsigned *)ranks |= 1U << h.rank;
}

bool nvt_decoder_state_is_needed(const nvt_decoder_state *s, const AVPacket *packet)
{
    unsigned own = 0, needed = has_nal_units(s->codec)         ? 1U << SEQUENCE_SET | 1U << PICTURE_SET
                               : has_start_codes(s->codec)     ? 1U << SEQUENCE_SET
                               : s->codec == AV_CODEC_ID_MJPEG ? 1U << JPEG_QUANTISERS
                                                               : 0;
    find_headers(s, packet, note_rank, &own);
    return (needed & ~own) || (s->palette && !av_packet_get_side_data(packet, AV_PKT_DATA_PALETTE, NULL)) ||
           outlasts(s, packet, true);
}

bool nvt_decoder_state_may_change(const nvt_decoder_state *s)
{
    return s->palette || has_nal_units(s->codec) || has_start_codes(s->codec) || s->codec == AV_CODEC_ID_MJPEG;
}

/* Returns the end. A header whose length the stream's framing can no longer state is left out. */
static uint8_t *put_header(uint8_t *at, const kept_header *header, int length_size)
{
    size_t size = (size_t)header->bytes->size;
    if (header->rank == JPEG_QUANTISERS || header->rank == JPEG_HUFFMAN) {
        AV_WB16(at, 0xff00 | (header->rank == JPEG_HUFFMAN ? JPEG_DHT : JPEG_DQT));
        AV_WB16(at + 2, size + 2);
        at += 4;
    } else if (!length_size) {
        AV_WB24(at, 1);
        at += 3;
    } else if (size >> 8 * length_size) {
        return at;
    }
    while (length_size-- > 0)
        *at++ = (uint8_t)(size >> 8 * length_size);
    return mempcpy(at, header->bytes->data, size);
}

static bool prepend_headers(const nvt_decoder_state *s, const AVPacket *packet, AVPacket *primed)
{
    size_t room = (size_t)packet->size, start = s->codec == AV_CODEC_ID_MJPEG ? 2 : 0; /* JPEG's start of image */
    for (size_t i = 0; i < s->header_count; i++)
        room += MAX_FRAMING + (size_t)s->headers[i].bytes->size;
    if (room > INT_MAX || av_new_packet(primed, (int)room) < 0 || av_packet_copy_props(primed, packet) < 0)
        return false;
    int length_size = has_nal_units(s->codec) ? nvt_decoder_state_units(s, packet).length_size : 0;
    uint8_t *at = mempcpy(primed->data, packet->data, start);
    for (size_t i = 0; i < s->header_count; i++)
        if (!is_voided(s, &s->headers[i], packet))
            at = put_header(at, &s->headers[i], length_size);
    at = mempcpy(at, packet->data + start, (size_t)packet->size - start);
    av_shrink_packet(primed, (int)(at - primed->data));
    return true;
}

static bool add_side_data(AVPacket *packet, enum AVPacketSideDataType type, const AVBufferRef *bytes)
{
    if (!bytes || av_packet_get_side_data(packet, type, NULL))
        return true;
    uint8_t *data = av_packet_new_side_data(packet, type, bytes->size);
    return data && memcpy(data, bytes->data, (size_t)bytes->size);
}

bool nvt_decoder_state_prime(const nvt_decoder_state *s, const AVPacket *packet, AVPacket *primed)
{
    bool prepend = packet->size && (s->codec != AV_CODEC_ID_MJPEG || is_jpeg(packet)) && outlasts(s, packet, false);
    return !s->out_of_memory && (prepend ? prepend_headers(s, packet, primed) : av_packet_ref(primed, packet) >= 0) &&
           add_side_data(primed, AV_PKT_DATA_PALETTE, s->palette) &&
           add_side_data(primed, AV_PKT_DATA_NEW_EXTRADATA, s->extradata_is_new ? s->extradata : NULL);
}

/* avcC and hvcC hold arrays of units, each unit after its size. */
static void find_in_record(nvt_codec codec, const uint8_t *record, size_t size, header_fn *found, void *user)
{
    enum { AVCC_ARRAYS = 5, HVCC_ARRAYS = 23 };
    const bool hevc = codec == NVT_HEVC;
    const size_t head = hevc ? 3 : 1;
    size_t at = hevc ? HVCC_ARRAYS : AVCC_ARRAYS;
    for (int i = 0; at + head <= size && i < (hevc ? record[HVCC_ARRAYS - 1] : 2); i++) {
        int count = hevc ? AV_RB16(record + at + 1) : i == 0 ? record[at] & 31 : record[at];
        size_t first = at += head;
        for (; count > 0 && at + 2 <= size; count--)
            at += 2 + (size_t)AV_RB16(record + at);
        find_in_nal_units((nvt_nal_reader){codec, record + first, record + FFMIN(at, size), 2}, found, user);
    }
}

bool nvt_decoder_state_sets(const nvt_decoder_state *s, nvt_parameter_sets *sets)
{
    nvt_codec codec = s->codec == AV_CODEC_ID_H264 ? NVT_H264 : NVT_HEVC;
    nvt_decoder_state all = {.codec = s->codec};
    const uint8_t *extradata = s->extradata ? s->extradata->data : NULL;
    size_t size = s->extradata ? (size_t)s->extradata->size : 0;
    if (nvt_length_size(s->codec, extradata, size))
        find_in_record(codec, extradata, size, keep_header, &all);
    else if (size)
        find_in_nal_units((nvt_nal_reader){codec, extradata, extradata + size, 0}, keep_header, &all);
    for (const kept_header *h = s->headers; h && h < s->headers + s->header_count; h++)
        keep_header(&all, (found_header){h->rank, h->id, h->parent, h->bytes->data, (size_t)h->bytes->size});

    uint8_t units[NVT_MAX_HEADERS];
    nvt_writer writer = {.data = units, .codec = codec};
    bool fits = !all.out_of_memory;
    for (size_t i = 0; i < all.header_count && all.headers[i].rank <= PICTURE_SET && fits; i++) {
        const AVBufferRef *bytes = all.headers[i].bytes;
        fits = writer.size + MAX_FRAMING + (size_t)bytes->size <= sizeof units;
        if (fits)
            nvt_put_nal(&writer, bytes->data, (size_t)bytes->size);
    }
    nvt_decoder_state_free(&all);
    return fits && nvt_parameter_sets_find(codec, units, writer.size, sets);
}

static bool extradata_allows_fields(const uint8_t *data, size_t size)
{
    enum { AVCC_FIRST_SET = 6 };
    bool avcc = size > AVCC_FIRST_SET && nvt_length_size(AV_CODEC_ID_H264, data, size);
    nvt_nal_reader units = {NVT_H264, data + (avcc ? AVCC_FIRST_SET : 0), data + size, avcc ? 2 : 0};
    for (nvt_nal_unit unit; nvt_nal_next(&units, &unit);)
        if (unit.kind == NVT_NAL_SPS)
            return nvt_h264_allows_fields(&unit);
    return false;
}

bool nvt_decoder_state_allows_fields(const nvt_decoder_state *s)
{
    if (s->codec != AV_CODEC_ID_H264)
        return s->codec == AV_CODEC_ID_MPEG2VIDEO;
    for (const kept_header *h = s->headers; h && h < s->headers + s->header_count; h++)
        if (h->rank == SEQUENCE_SET &&
            nvt_h264_allows_fields(&(nvt_nal_unit){h->bytes->data, (size_t)h->bytes->size, NVT_NAL_SPS}))
            return true;
    return s->extradata && extradata_allows_fields(s->extradata->data, (size_t)s->extradata->size);
}

void nvt_decoder_state_init(nvt_decoder_state *s, const AVCodecParameters *codec)
{
    *s = (nvt_decoder_state){.codec = codec->codec_id};
    if (codec->extradata_size > 0)
        store(s, &s->extradata, codec->extradata, (size_t)codec->extradata_size);
}

void nvt_decoder_state_copy(nvt_decoder_state *s, const nvt_decoder_state *from)
{
    nvt_decoder_state_free(s);
    *s = (nvt_decoder_state){
        .codec = from->codec, .extradata_is_new = from->extradata_is_new, .out_of_memory = from->out_of_memory};
    s->out_of_memory |= av_buffer_replace(&s->extradata, from->extradata) < 0;
    s->out_of_memory |= av_buffer_replace(&s->palette, from->palette) < 0;
    for (size_t i = 0; i < from->header_count; i++) {
        const kept_header *h = &from->headers[i];
        insert_header(s, s->header_count,
                      (found_header){h->rank, h->id, h->parent, h->bytes->data, (size_t)h->bytes->size});
    }
}

void nvt_decoder_state_free(nvt_decoder_state *s)
{
    while (s->header_count)
        remove_header(s, s->header_count - 1);
    free(s->headers);
    av_buffer_unref(&s->extradata);
    av_buffer_unref(&s->palette);
    *s = (nvt_decoder_state){0};
}
