#include "transcode/input/payload.h"

#include "bitstream/nal.h"

#include <libavutil/intreadwrite.h>

enum {
    STRIDE = 128,   /* a zeroed sector spans several */
    MAX_SLACK = 64, /* bytes that some muxers leave in a packet, or make a packet of */
    LAST_ROW = 0xaf,
    MAX_PLAIN_HEIGHT = 2800, /* above it MPEG-2 counts rows otherwise */
    AVCC_SIZE = 7,
    HVCC_SIZE = 23,
};

/* In these codecs a run of zeros can only be padding, which a start code or the end follows. */
static bool has_zeroed_part(const uint8_t *data, size_t size)
{
    for (size_t at = 0; at + 16 <= size; at += STRIDE) {
        if (AV_RN64(data + at) || AV_RN64(data + at + 8))
            continue;
        while (at < size && !data[at])
            at++;
        if (at < size && data[at] != 1)
            return true;
    }
    return false;
}

static bool is_slice(enum AVCodecID codec, uint8_t header)
{
    switch (codec) {
    case AV_CODEC_ID_H264:
        return (header & 0x9f) == 1 || (header & 0x9f) == 2 || (header & 0x9f) == 5;
    case AV_CODEC_ID_HEVC:
        return header >> 1 <= 21;
    case AV_CODEC_ID_MPEG4:
        return header == 0xb6;
    default:
        return header == 0;
    }
}

/* HEVC's RASL pictures are left out where decoding starts or streams were joined, and MPEG-4's may be placeholders. */
static nvt_payload classify_slice(enum AVCodecID codec, uint8_t header)
{
    bool optional = codec == AV_CODEC_ID_MPEG4 || (codec == AV_CODEC_ID_HEVC && (header >> 1 == 8 || header >> 1 == 9));
    return optional ? NVT_PAYLOAD_UNKNOWN : NVT_PAYLOAD_PICTURE;
}

/* A slice's start code is its row. Rows only rise from a picture's header on, and in MPEG-2 none is left out. */
static bool skips_rows(enum AVCodecID codec, const uint8_t *at, const uint8_t *end)
{
    for (int row = -1; at && end - at > 3; at = memmem(at + 3, (size_t)(end - at - 3), "\0\0\1", 3)) {
        if (at[3] > LAST_ROW)
            continue;
        if (at[3] && (row < 0 || at[3] < row || (codec == AV_CODEC_ID_MPEG2VIDEO && at[3] > row + 1)))
            return true;
        row = at[3];
    }
    return false;
}

static nvt_payload inspect_start_codes(enum AVCodecID codec, const uint8_t *data, size_t size)
{
    const uint8_t *end = data + size, *first = memmem(data, size, "\0\0\1", 3);
    for (const uint8_t *at = first; at && end - at > 3; at = memmem(at + 3, (size_t)(end - at - 3), "\0\0\1", 3))
        if (is_slice(codec, at[3]))
            return has_zeroed_part(at, (size_t)(end - at)) ? NVT_PAYLOAD_BROKEN : classify_slice(codec, at[3]);
    /* MPEG-4's short header has no such start code. */
    bool short_header = codec == AV_CODEC_ID_MPEG4 && size > 3 && AV_RB24(data) >> 2 == 0x20;
    bool headers = first && first - data <= 1;
    return headers || short_header || size <= MAX_SLACK / 8 ? NVT_PAYLOAD_UNKNOWN : NVT_PAYLOAD_BROKEN;
}

static nvt_payload inspect_lengths(enum AVCodecID codec, size_t prefix, const uint8_t *data, size_t size)
{
    nvt_payload found = NVT_PAYLOAD_UNKNOWN;
    bool any = false;
    for (size_t at = 0, length; at + prefix < size; at += length) {
        length = 0;
        for (size_t i = 0; i < prefix; i++)
            length = length << 8 | data[at++];
        if (length > size - at)
            return any && size - at < MAX_SLACK ? found : NVT_PAYLOAD_BROKEN;
        if (!length)
            continue;
        any = true;
        if (!is_slice(codec, data[at]))
            continue;
        if (has_zeroed_part(data + at, length))
            return NVT_PAYLOAD_BROKEN;
        found = classify_slice(codec, data[at]);
    }
    return any || size <= MAX_SLACK / 8 ? found : NVT_PAYLOAD_BROKEN;
}

/* The bytes of a NAL unit's length, or 0 for start codes. */
static size_t length_prefix(const AVCodecParameters *codec)
{
    const uint8_t *config = codec->extradata;
    if (codec->codec_id == AV_CODEC_ID_H264 && codec->extradata_size >= AVCC_SIZE && config[0] == 1)
        return (config[4] & 3) + 1U;
    if (codec->codec_id == AV_CODEC_ID_HEVC && codec->extradata_size >= HVCC_SIZE && AV_RB24(config) > 1)
        return (config[21] & 3) + 1U;
    return 0;
}

nvt_payload nvt_payload_inspect(const AVCodecParameters *codec, const uint8_t *data, size_t size)
{
    enum AVCodecID id = codec->codec_id;
    bool nal_units = id == AV_CODEC_ID_H264 || id == AV_CODEC_ID_HEVC;
    if (!size ||
        !(nal_units || id == AV_CODEC_ID_MPEG1VIDEO || id == AV_CODEC_ID_MPEG2VIDEO || id == AV_CODEC_ID_MPEG4))
        return NVT_PAYLOAD_UNKNOWN;
    if ((id == AV_CODEC_ID_MPEG1VIDEO || id == AV_CODEC_ID_MPEG2VIDEO) && codec->height <= MAX_PLAIN_HEIGHT &&
        skips_rows(id, memmem(data, size, "\0\0\1", 3), data + size))
        return NVT_PAYLOAD_BROKEN;
    size_t prefix = length_prefix(codec);
    if (!prefix)
        return inspect_start_codes(id, data, size);
    /* Some muxers declare lengths and then write start codes, which decoders forgive. */
    bool start_code = size > 4 && AV_RB32(data) == 1;
    return start_code ? inspect_start_codes(id, data, size) : inspect_lengths(id, prefix, data, size);
}

/* These encoders put their name only before a key frame. */
static bool names_encoder(const nvt_nal_unit *unit)
{
    return unit->kind == NVT_NAL_OTHER &&
           (memmem(unit->data, unit->size, "x264 - core ", 12) || memmem(unit->data, unit->size, "x265 (build ", 12));
}

/* An SPS alone proves nothing: a camera's recorder writes one before whatever comes first. */
bool nvt_payload_was_key_frame(enum AVCodecID codec, const uint8_t *data, size_t size)
{
    enum { FIRST_IRAP = 16, LAST_IRAP = 21 };
    if (codec == AV_CODEC_ID_MPEG1VIDEO || codec == AV_CODEC_ID_MPEG2VIDEO)
        return memmem(data, size, "\0\0\1\xb8", 4); /* a group of pictures */
    if (codec != AV_CODEC_ID_H264 && codec != AV_CODEC_ID_HEVC)
        return false;
    nvt_nal_reader units = {codec == AV_CODEC_ID_H264 ? NVT_H264 : NVT_HEVC, data, data + size, 0};
    bool delimited = false, sps = false;
    for (nvt_nal_unit unit; nvt_nal_next(&units, &unit);) {
        int type = unit.data[0] >> 1 & 63;
        if (unit.kind >= NVT_NAL_PICTURE)
            return sps &&
                   (units.codec == NVT_H264 ? unit.kind == NVT_NAL_IDR : type >= FIRST_IRAP && type <= LAST_IRAP);
        if (names_encoder(&unit) || (unit.kind == NVT_NAL_DELIMITER && delimited && sps))
            return true;
        delimited |= unit.kind == NVT_NAL_DELIMITER && !sps;
        sps |= unit.kind == NVT_NAL_SPS;
    }
    return false;
}
