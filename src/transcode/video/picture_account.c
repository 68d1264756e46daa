#include "transcode/video/picture_account.h"

#include "transcode/common/av_compat.h"
#include "transcode/common/decoder_state.h"
#include "transcode/input/payload.h"

typedef struct nvt_awaited_picture awaited;

enum { MAX_LEADING = 16 /* pictures of H.264 */ };

static void give_up(nvt_picture_account *a, awaited *picture)
{
    a->lost += picture->packet > a->excused && a->showing && a->lost < INT_MAX;
    picture->packet = 0;
}

/* Whether it is a RASL picture. Those are rightly left out where decoding starts, or where the stream says that it
 * does. The decoder also leaves them out when the SPS changes unannounced. */
static bool note_hevc(nvt_picture_account *a, const AVCodecParameters *codec, const AVPacket *packet, int64_t number)
{
    enum { RASL_N = 8, RASL_R, FIRST_IRAP = 16, CRA = 21, END_OF_SEQUENCE = 36, END_OF_STREAM, HEADER = 2 };
    nvt_nal_reader units = {NVT_HEVC, packet->data, packet->data + packet->size,
                            nvt_length_size(codec->codec_id, codec->extradata, (size_t)codec->extradata_size)};
    bool starts = number == a->key || av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, NULL);
    bool leading = false;
    for (nvt_nal_unit unit; nvt_nal_next(&units, &unit);) {
        int type = unit.data[0] >> 1 & 63;
        leading |= type == RASL_N || type == RASL_R;
        if (type >= FIRST_IRAP && type <= CRA) {
            starts |= a->sequence_ended || type != CRA;
            a->open_key = starts ? 0 : number;
            a->sequence_ended = false;
        }
        a->sequence_ended |= (type == END_OF_SEQUENCE || type == END_OF_STREAM) && unit.size == HEADER;
    }
    return leading;
}

void nvt_picture_account_sent(nvt_picture_account *a, const AVCodecParameters *codec, const AVPacket *packet,
                              int64_t number)
{
    enum AVCodecID id = codec->codec_id;
    bool first = !a->latest, mpeg = id == AV_CODEC_ID_MPEG1VIDEO || id == AV_CODEC_ID_MPEG2VIDEO;
    if (number <= a->latest || !(id == AV_CODEC_ID_H264 || id == AV_CODEC_ID_HEVC || (mpeg && first)))
        return;
    a->latest = number;
    if (first && id != AV_CODEC_ID_H264)
        a->key = number;
    if (first)
        a->first = (awaited){.packet = number, .pts = packet->pts};
    /* At the start of a segment, FFmpeg gives an open GOP's key frame the time of the first picture that leads it. */
    else if (id == AV_CODEC_ID_H264 && packet->pts != AV_NOPTS_VALUE && packet->pts == a->first.pts &&
             number <= a->first.packet + MAX_LEADING)
        a->excused = a->first.packet + MAX_LEADING;
    awaited *picture = &a->awaited[number % NVT_AWAITED_PICTURES];
    give_up(a, picture);
    int64_t leads = id == AV_CODEC_ID_HEVC && note_hevc(a, codec, packet, number) ? a->open_key : 0;
    /* With no time, only HEVC tells a picture that leads the first key frame. */
    if ((packet->pts != AV_NOPTS_VALUE || id == AV_CODEC_ID_HEVC) && !(packet->flags & AV_PKT_FLAG_DISCARD) &&
        (leads || nvt_payload_inspect(codec, packet->data, (size_t)packet->size) == NVT_PAYLOAD_PICTURE))
        *picture = (awaited){number, packet->pts, .leads = leads};
}

static void settle(nvt_picture_account *a, int64_t number)
{
    if (number > 0 && a->awaited[number % NVT_AWAITED_PICTURES].packet == number)
        a->awaited[number % NVT_AWAITED_PICTURES].packet = 0;
}

void nvt_picture_account_decoded(nvt_picture_account *a, const AVFrame *frame, int64_t number)
{
    /* Under intra refresh the first pictures are rightly held back. */
    for (awaited *picture = a->awaited; !a->showing && picture < a->awaited + NVT_AWAITED_PICTURES; picture++)
        if (picture->packet != a->key && (picture->packet < number || picture->pts < frame->pts))
            picture->packet = 0;
    a->showing = true;
    settle(a, number);
    for (int i = 0; i < NVT_AWAITED_PICTURES && nvt_av_is_key(frame); i++)
        a->awaited[i].overdue |= a->awaited[i].leads == number;
    if (nvt_av_is_interlaced(frame) || frame->repeat_pict) /* its second field may have a packet of its own */
        settle(a, number + 1);
}

int nvt_picture_account_lost(const nvt_picture_account *a)
{
    int lost = a->lost;
    for (int i = 0; i < NVT_AWAITED_PICTURES; i++)
        lost += a->awaited[i].packet && a->awaited[i].overdue && lost < INT_MAX;
    return lost;
}

void nvt_picture_account_end(nvt_picture_account *a)
{
    for (int i = 0; i < NVT_AWAITED_PICTURES; i++)
        give_up(a, &a->awaited[i]);
}
