#include "transcode/video/picture_account.h"

#include "transcode/common/av_compat.h"
#include "transcode/input/payload.h"

typedef struct nvt_awaited_picture awaited;

static void give_up(nvt_picture_account *a, awaited *picture)
{
    a->lost += picture->packet && a->showing && a->lost < INT_MAX;
    picture->packet = 0;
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
    awaited *picture = &a->awaited[number % NVT_AWAITED_PICTURES];
    give_up(a, picture);
    /* With no time, nothing tells a picture that leads the first key frame. */
    if (packet->pts != AV_NOPTS_VALUE && !(packet->flags & AV_PKT_FLAG_DISCARD) &&
        nvt_payload_inspect(codec, packet->data, (size_t)packet->size) == NVT_PAYLOAD_PICTURE)
        *picture = (awaited){number, packet->pts};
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
    if (nvt_av_is_interlaced(frame) || frame->repeat_pict) /* its second field may have a packet of its own */
        settle(a, number + 1);
}

void nvt_picture_account_end(nvt_picture_account *a)
{
    for (int i = 0; i < NVT_AWAITED_PICTURES; i++)
        give_up(a, &a->awaited[i]);
}
