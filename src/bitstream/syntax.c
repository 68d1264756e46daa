#include "bitstream/syntax.h"

#include <string.h>

typedef struct bit_reader {
    const uint8_t *at, *end;
    int zeros; /* bytes in a row, after two of which a 3 is an escape */
    int byte, bits_left;
    bool overrun;
} bit_reader;

static unsigned read_bit(bit_reader *r)
{
    if (!r->bits_left) {
        if (r->zeros >= 2 && r->at < r->end && *r->at == 3) {
            r->at++;
            r->zeros = 0;
        }
        r->overrun |= r->at >= r->end;
        r->byte = r->overrun ? UINT8_MAX : *r->at++; /* ones end any code */
        r->zeros = r->byte ? 0 : r->zeros + 1;
        r->bits_left = 8;
    }
    return (unsigned)r->byte >> --r->bits_left & 1;
}

/* Of more than 32, the last are kept. */
static unsigned read_bits(bit_reader *r, int count)
{
    unsigned value = 0;
    while (count-- > 0)
        value = value << 1 | read_bit(r);
    return value;
}

/* ue(v); se(v) takes as many bits. */
static unsigned read_golomb(bit_reader *r)
{
    int zeros = 0;
    while (zeros < 31 && !read_bit(r))
        zeros++;
    return (1U << zeros) - 1 + read_bits(r, zeros);
}

static void skip_hevc_profile_tier_level(bit_reader *r, unsigned sub_layers)
{
    enum { PROFILE_BITS = 88, LEVEL_BITS = 8 };
    read_bits(r, PROFILE_BITS + LEVEL_BITS);
    int further = 0;
    for (unsigned i = 0; sub_layers && i < 8; i++) {
        unsigned present = read_bits(r, 2);
        further += i < sub_layers ? (present & 2 ? PROFILE_BITS : 0) + (present & 1 ? LEVEL_BITS : 0) : 0;
    }
    read_bits(r, further);
}

static unsigned read_own_id(bit_reader *r, nvt_codec codec, nvt_nal_kind kind)
{
    if (kind == NVT_NAL_VPS)
        return read_bits(r, 4);
    if (kind == NVT_NAL_SPS && codec == NVT_H264)
        read_bits(r, 24);
    else if (kind == NVT_NAL_SPS)
        skip_hevc_profile_tier_level(r, read_bits(r, 8) >> 1 & 7);
    return read_golomb(r);
}

nvt_set_ids nvt_parameter_set_ids(nvt_codec codec, const nvt_nal_unit *unit)
{
    const nvt_set_ids none = {-1, -1};
    if (unit->kind != NVT_NAL_VPS && unit->kind != NVT_NAL_SPS && unit->kind != NVT_NAL_PPS)
        return none;
    bit_reader r = {.at = unit->data, .end = unit->data + unit->size};
    unsigned header = read_bits(&r, codec == NVT_H264 ? 8 : 16), layer = codec == NVT_H264 ? 0 : header >> 3 & 63;
    unsigned own = read_own_id(&r, codec, unit->kind);
    bool pps = unit->kind == NVT_NAL_PPS;
    unsigned sps = pps ? read_golomb(&r) : own, sps_ids = codec == NVT_H264 ? 32 : 16;
    if (r.overrun || layer || sps >= sps_ids || own >= (codec == NVT_H264 ? 256U : 64U))
        return none;
    return (nvt_set_ids){(int)own, pps ? (int)sps : -1};
}

static void skip_scaling_list(bit_reader *r, int size)
{
    for (unsigned next = 8; size-- > 0 && next;) {
        unsigned code = read_golomb(r);
        next = (code & 1 ? next + (code + 1) / 2 : next - code / 2) & UINT8_MAX;
    }
}

/* What the High profiles add to an SPS. */
static void skip_h264_format(bit_reader *r)
{
    bool chroma_444 = read_golomb(r) == 3;
    read_bits(r, chroma_444);
    read_golomb(r); /* the bit depths */
    read_golomb(r);
    read_bit(r);
    int lists = !read_bit(r) ? 0 : chroma_444 ? 12 : 8;
    for (int i = 0; i < lists; i++)
        if (read_bit(r))
            skip_scaling_list(r, i < 6 ? 16 : 64);
}

static void skip_h264_picture_order(bit_reader *r)
{
    unsigned type = read_golomb(r);
    if (type == 0)
        read_golomb(r);
    if (type != 1)
        return;
    read_bit(r);
    read_golomb(r);
    read_golomb(r);
    for (unsigned cycle = read_golomb(r) & UINT8_MAX; cycle > 0; cycle--)
        read_golomb(r);
}

bool nvt_h264_allows_fields(const nvt_nal_unit *sps)
{
    static const uint8_t high_profiles[] = {100, 110, 122, 244, 44, 83, 86, 118, 128, 138, 139, 134, 135};
    bit_reader r = {.at = sps->data, .end = sps->data + sps->size};
    unsigned profile = read_bits(&r, 32) >> 16 & UINT8_MAX;
    read_golomb(&r); /* its id */
    if (memchr(high_profiles, (int)profile, sizeof high_profiles))
        skip_h264_format(&r);
    read_golomb(&r); /* log2_max_frame_num */
    skip_h264_picture_order(&r);
    read_golomb(&r); /* the references, and whether gaps are allowed */
    read_bit(&r);
    read_golomb(&r); /* the size */
    read_golomb(&r);
    return !read_bit(&r); /* frame_mbs_only_flag */
}

static size_t read_sei_number(const uint8_t **at, const uint8_t *end)
{
    size_t number = 0;
    while (*at < end) {
        number += **at;
        if (*(*at)++ != UINT8_MAX)
            break;
    }
    return number;
}

const uint8_t *nvt_h264_find_sei(const nvt_nal_unit *unit, size_t type, size_t *size)
{
    enum { SEI = 6 };
    const uint8_t *at = unit->data + 1, *end = unit->data + unit->size;
    while ((unit->data[0] & 31) == SEI && at < end) {
        size_t own = read_sei_number(&at, end);
        *size = read_sei_number(&at, end);
        if (*size > (size_t)(end - at))
            return NULL;
        if (own == type)
            return at;
        at += *size;
    }
    return NULL;
}
