#include "transcode/chunks/random_access.h"

#include "bitstream/nal.h"

#include <libavutil/intreadwrite.h>

#include <string.h>

enum { H264_SLICE = 1, H264_IDR = 5, H264_SEI = 6, H264_SPS = 7, H264_PPS = 8, SEI_RECOVERY_POINT = 6 };
enum { HEVC_FIRST_IRAP = 16, HEVC_IDR = 19, HEVC_IDR_ALONE = 20, HEVC_LAST_IRAP = 21, HEVC_SPS = 33, HEVC_PPS = 34 };

typedef struct contents {
    bool clean; /* the picture refers to none before it, nor do those shown after it */
    bool idr, sps, pps, new_sets;
    bool picture; /* it has begun, so the rest does not matter */
} contents;

bool nvt_random_access_known(enum AVCodecID codec)
{
    static const enum AVCodecID known[] = {AV_CODEC_ID_H264, AV_CODEC_ID_HEVC,       AV_CODEC_ID_AV1,   AV_CODEC_ID_VP8,
                                           AV_CODEC_ID_VP9,  AV_CODEC_ID_MPEG2VIDEO, AV_CODEC_ID_MPEG4, AV_CODEC_ID_PNG,
                                           AV_CODEC_ID_FFV1, AV_CODEC_ID_MPEG1VIDEO};
    for (size_t i = 0; i < FF_ARRAY_ELEMS(known); i++)
        if (codec == known[i])
            return true;
    const AVCodecDescriptor *about = avcodec_descriptor_get(codec);
    return about && (about->props & AV_CODEC_PROP_INTRA_ONLY);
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

/* A recovery point whose count of frames is 0, which is coded as a single 1. */
static bool recovers_at_once(const uint8_t *at, const uint8_t *end)
{
    while (at < end) {
        size_t type = read_sei_number(&at, end), size = read_sei_number(&at, end);
        if (size > (size_t)(end - at))
            return false;
        if (type == SEI_RECOVERY_POINT)
            return size > 0 && (*at & 0x80);
        at += size;
    }
    return false;
}

static void track_unit(const AVCodecParameters *codec, const uint8_t *data, size_t size, contents *found)
{
    if (size < 2)
        return;
    bool h264 = codec->codec_id == AV_CODEC_ID_H264;
    int type = h264 ? data[0] & 0x1f : data[0] >> 1 & 0x3f;
    bool sps = type == (h264 ? H264_SPS : HEVC_SPS), pps = type == (h264 ? H264_PPS : HEVC_PPS);
    while (size > 1 && !data[size - 1])
        size--;
    found->sps |= sps;
    found->pps |= pps;
    if (sps || pps)
        found->new_sets |= !codec->extradata || !memmem(codec->extradata, (size_t)codec->extradata_size, data, size);
    found->picture = h264 ? type >= H264_SLICE && type <= H264_IDR : type <= HEVC_LAST_IRAP;
    found->idr |= h264 ? type == H264_IDR : type == HEVC_IDR || type == HEVC_IDR_ALONE;
    if (h264)
        found->clean |= type == H264_IDR || (type == H264_SEI && recovers_at_once(data + 1, data + size));
    else
        found->clean |= type >= HEVC_FIRST_IRAP && type <= HEVC_LAST_IRAP;
}

/* The bytes that give each unit's length, as avcC or hvcC states them; 0 for start codes. */
static size_t length_size(const AVCodecParameters *codec)
{
    int at = codec->codec_id == AV_CODEC_ID_H264 ? 4 : 21;
    return codec->extradata_size > at && AV_RB24(codec->extradata) > 1 ? (codec->extradata[at] & 3) + 1U : 0;
}

static contents read_units(const AVCodecParameters *codec, const AVPacket *packet)
{
    contents found = {0};
    nvt_nal_reader units = {codec->codec_id == AV_CODEC_ID_H264 ? NVT_H264 : NVT_HEVC, packet->data,
                            packet->data + packet->size};
    size_t prefix = length_size(codec);
    for (nvt_nal_unit unit; !prefix && !found.picture && nvt_nal_next(&units, &unit);)
        track_unit(codec, unit.data, unit.size, &found);
    while (prefix && !found.picture && (size_t)(units.end - units.at) > prefix) {
        size_t size = 0;
        for (size_t i = 0; i < prefix; i++)
            size = size << 8 | *units.at++;
        size = FFMIN(size, (size_t)(units.end - units.at));
        track_unit(codec, units.at, size, &found);
        units.at += size;
    }
    return found;
}

/* An MPEG-1 or MPEG-2 sequence header may change the size and the matrices, and need not come with each key frame. */
static bool has_sequence_header(const AVPacket *packet)
{
    return memmem(packet->data, (size_t)FFMIN(packet->size, 1024), "\0\0\1\xb3", 4) != NULL;
}

bool nvt_is_idr(const AVCodecParameters *codec, const AVPacket *packet)
{
    return (codec->codec_id == AV_CODEC_ID_H264 || codec->codec_id == AV_CODEC_ID_HEVC) &&
           read_units(codec, packet).idr;
}

bool nvt_is_random_access_point(nvt_random_access *state, const AVPacket *packet)
{
    enum AVCodecID id = state->codec->codec_id;
    bool own_headers = av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, NULL) != NULL, clean = true;
    state->headers_changed |= own_headers;
    if (id == AV_CODEC_ID_H264 || id == AV_CODEC_ID_HEVC) {
        contents found = read_units(state->codec, packet);
        state->headers_changed |= found.new_sets;
        own_headers |= found.sps && found.pps;
        clean = found.clean;
    } else if (id == AV_CODEC_ID_MPEG1VIDEO || id == AV_CODEC_ID_MPEG2VIDEO) {
        clean = has_sequence_header(packet);
    }
    bool key = (packet->flags & (AV_PKT_FLAG_KEY | AV_PKT_FLAG_CORRUPT)) == AV_PKT_FLAG_KEY;
    return key && clean && (own_headers || !state->headers_changed);
}
