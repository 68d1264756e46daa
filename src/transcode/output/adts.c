#include "transcode/output/adts.h"

#include "transcode/common/av_compat.h"

#include <libavutil/intreadwrite.h>

bool nvt_aac_lists_channels(const AVCodecParameters *audio)
{
    enum { ESCAPED_TYPE = 31, ESCAPED_RATE = 15 };
    if (audio->codec_id != AV_CODEC_ID_AAC)
        return false;
    if (audio->extradata_size >= 2) {
        unsigned config = AV_RB16(audio->extradata);
        return config >> 11 != ESCAPED_TYPE && (config >> 7 & 15) != ESCAPED_RATE && (config >> 3 & 15) == 0;
    }
    /* ADTS has no description in front, so only the layout can tell. */
    static const uint64_t numbered[] = {AV_CH_LAYOUT_MONO,    AV_CH_LAYOUT_STEREO,           AV_CH_LAYOUT_SURROUND,
                                        AV_CH_LAYOUT_4POINT0, AV_CH_LAYOUT_5POINT0_BACK,     AV_CH_LAYOUT_5POINT1_BACK,
                                        AV_CH_LAYOUT_7POINT1, AV_CH_LAYOUT_7POINT1_WIDE_BACK};
    bool listed = nvt_av_channels(audio) > 2;
    for (size_t i = 0; i < FF_ARRAY_ELEMS(numbered); i++)
        listed &= nvt_av_channel_mask(audio) != numbered[i];
    return listed;
}

int nvt_adts_start(nvt_adts *adts, AVFormatContext *stream_list)
{
    const AVBitStreamFilter *filter = av_bsf_get_by_name("aac_adtstoasc");
    adts->stream_list = stream_list;
    adts->filters = av_calloc(stream_list->nb_streams, sizeof *adts->filters);
    int code = adts->filters ? 0 : AVERROR(ENOMEM);
    for (unsigned i = 0; filter && code >= 0 && i < stream_list->nb_streams; i++) {
        const AVCodecParameters *audio = stream_list->streams[i]->codecpar;
        if (audio->codec_id != AV_CODEC_ID_AAC)
            continue;
        adts->awaited += audio->extradata_size == 0;
        code = av_bsf_alloc(filter, &adts->filters[i]);
        if (code >= 0) {
            adts->filters[i]->par_in->codec_id = AV_CODEC_ID_AAC;
            code = av_bsf_init(adts->filters[i]);
        }
    }
    return code;
}

bool nvt_adts_strip(nvt_adts *adts, AVPacket *packet)
{
    AVBSFContext *filter = adts->filters ? adts->filters[packet->stream_index] : NULL;
    if (!filter || packet->size < 2 || AV_RB16(packet->data) >> 4 != 0xfff)
        return true;
    if (av_bsf_send_packet(filter, packet) < 0 || av_bsf_receive_packet(filter, packet) < 0)
        return false;
    size_t size = 0;
    const uint8_t *config = av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, &size);
    AVCodecParameters *audio = adts->stream_list->streams[packet->stream_index]->codecpar;
    if (config && audio->extradata_size == 0 && adts->awaited > 0) {
        av_free(audio->extradata);
        audio->extradata = av_mallocz(size + AV_INPUT_BUFFER_PADDING_SIZE);
        if (audio->extradata) {
            memcpy(audio->extradata, config, size);
            audio->extradata_size = (int)size;
            adts->awaited--;
        }
    }
    return true;
}

void nvt_adts_end(nvt_adts *adts)
{
    for (unsigned i = 0; adts->filters && i < adts->stream_list->nb_streams; i++)
        av_bsf_free(&adts->filters[i]);
    av_free(adts->filters);
    *adts = (nvt_adts){0};
}
