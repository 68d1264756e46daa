#include "transcode/common/random_access.h"

#include "bitstream/syntax.h"

#include <libavutil/avstring.h>

enum { H264_LAST_SLICE = 5, HEVC_RASL_N = 8, HEVC_RASL_R = 9, HEVC_FIRST_IRAP = 16, HEVC_LAST_IRAP = 21 };

/* Of an H.264 or HEVC packet, up to its first slice. */
typedef struct contents {
    bool clean;   /* the picture refers to none before it, nor do those shown after it */
    bool gradual; /* it begins an intra refresh */
    bool idr, rasl, sps, pps;
    bool new_sets; /* that the extradata lacks */
    bool picture;
} contents;

bool nvt_random_access_known(enum AVCodecID codec)
{
    static const enum AVCodecID known[] = {
        AV_CODEC_ID_H264,           AV_CODEC_ID_HEVC,  AV_CODEC_ID_AV1, AV_CODEC_ID_VP8,  AV_CODEC_ID_VP9,
        AV_CODEC_ID_MPEG2VIDEO,     AV_CODEC_ID_MPEG4, AV_CODEC_ID_PNG, AV_CODEC_ID_FFV1, AV_CODEC_ID_MPEG1VIDEO,
        AV_CODEC_ID_WRAPPED_AVFRAME};
    for (size_t i = 0; i < FF_ARRAY_ELEMS(known); i++)
        if (codec == known[i])
            return true;
    const AVCodecDescriptor *about = avcodec_descriptor_get(codec);
    return about && (about->props & AV_CODEC_PROP_INTRA_ONLY);
}

bool nvt_codec_can_restart(enum AVCodecID codec)
{
    return nvt_random_access_known(codec) ||
           av_match_name(avcodec_get_name(codec),
                         "h261,h263,h263p,flv1,msmpeg4v1,msmpeg4v2,msmpeg4v3,wmv1,wmv2,wmv3,vc1,"
                         "rv10,rv20,rv30,rv40,theora,vp6,vp6a,vp6f");
}

static void track_unit(nvt_codec codec, const nvt_nal_unit *unit, contents *found)
{
    found->sps |= unit->kind == NVT_NAL_SPS;
    found->pps |= unit->kind == NVT_NAL_PPS;
    found->idr |= unit->kind == NVT_NAL_IDR;
    int type = codec == NVT_H264 ? unit->data[0] & 31 : unit->data[0] >> 1 & 63;
    if (codec == NVT_HEVC) {
        found->picture = type <= HEVC_LAST_IRAP;
        found->rasl = type == HEVC_RASL_N || type == HEVC_RASL_R;
        found->clean |= type >= HEVC_FIRST_IRAP && found->picture;
        return;
    }
    size_t size;
    const uint8_t *recovery = nvt_h264_find_sei(unit, NVT_SEI_RECOVERY_POINT, &size);
    bool at_once = recovery && size > 0 && (*recovery & 0x80); /* a count of 0 frames is coded as a single 1 */
    found->picture = unit->kind >= NVT_NAL_PICTURE && type <= H264_LAST_SLICE;
    found->clean |= found->idr || at_once;
    found->gradual |= recovery && !at_once;
}

static contents read_units(nvt_nal_reader units, const uint8_t *extradata, size_t size)
{
    contents found = {0};
    for (nvt_nal_unit unit; !found.picture && nvt_nal_next(&units, &unit);) {
        track_unit(units.codec, &unit, &found);
        if (unit.kind == NVT_NAL_SPS || unit.kind == NVT_NAL_PPS)
            found.new_sets |= !extradata || !memmem(extradata, size, unit.data, unit.size);
    }
    return found;
}

static contents read_packet(const AVCodecParameters *codec, const AVPacket *packet)
{
    size_t size = (size_t)codec->extradata_size;
    nvt_nal_reader units = {codec->codec_id == AV_CODEC_ID_H264 ? NVT_H264 : NVT_HEVC, packet->data,
                            packet->data + packet->size, nvt_length_size(codec->codec_id, codec->extradata, size)};
    return read_units(units, codec->extradata, size);
}

bool nvt_can_start_at(const nvt_decoder_state *state, const AVPacket *packet)
{
    if (!(packet->flags & AV_PKT_FLAG_KEY) || !nvt_codec_can_restart(state->codec))
        return false;
    if (state->codec != AV_CODEC_ID_H264)
        return true;
    contents found = read_units(nvt_decoder_state_units(state, packet), NULL, 0);
    return found.clean || !found.gradual;
}

/* An MPEG-1 or MPEG-2 sequence header may change the size and the matrices, and need not come with each key frame. */
static bool has_sequence_header(const AVPacket *packet)
{
    return memmem(packet->data, (size_t)FFMIN(packet->size, 1024), "\0\0\1\xb3", 4) != NULL;
}

bool nvt_is_idr(const AVCodecParameters *codec, const AVPacket *packet)
{
    return (codec->codec_id == AV_CODEC_ID_H264 || codec->codec_id == AV_CODEC_ID_HEVC) &&
           read_packet(codec, packet).idr;
}

bool nvt_is_rasl(const AVCodecParameters *codec, const AVPacket *packet)
{
    return codec->codec_id == AV_CODEC_ID_HEVC && read_packet(codec, packet).rasl;
}

bool nvt_is_random_access_point(nvt_random_access *state, const AVPacket *packet)
{
    enum AVCodecID id = state->codec->codec_id;
    bool own_headers = av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, NULL) != NULL, clean = true;
    state->headers_changed |= own_headers;
    if (id == AV_CODEC_ID_H264 || id == AV_CODEC_ID_HEVC) {
        contents found = read_packet(state->codec, packet);
        state->headers_changed |= found.new_sets;
        own_headers |= found.sps && found.pps;
        clean = found.clean;
    } else if (id == AV_CODEC_ID_MPEG1VIDEO || id == AV_CODEC_ID_MPEG2VIDEO) {
        clean = has_sequence_header(packet);
    }
    bool key = (packet->flags & (AV_PKT_FLAG_KEY | AV_PKT_FLAG_CORRUPT)) == AV_PKT_FLAG_KEY;
    return key && clean && (own_headers || !state->headers_changed);
}
