#include "transcode/output/adts.h"

#include "transcode/common/av_compat.h"

#include <libavutil/intreadwrite.h>

#define MAX_HELD 4096
#define MAX_HELD_BYTES (32 << 20)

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
    if (config && audio->extradata_size == 0 && nvt_adts_waiting(adts)) {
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

bool nvt_adts_waiting(const nvt_adts *adts)
{
    return adts->awaited > 0 && adts->held.count < MAX_HELD && adts->held.bytes < MAX_HELD_BYTES;
}

int nvt_adts_hold(nvt_adts *adts, AVPacket *packet)
{
    return nvt_packet_queue_add(&adts->held, packet) ? 0 : AVERROR(ENOMEM);
}

bool nvt_adts_release(nvt_adts *adts, AVPacket *packet)
{
    adts->awaited = 0;
    if (adts->held.count == 0)
        return false;
    nvt_packet_queue_take(&adts->held, packet);
    return true;
}

void nvt_adts_end(nvt_adts *adts)
{
    nvt_packet_queue_free(&adts->held);
    for (unsigned i = 0; adts->filters && i < adts->stream_list->nb_streams; i++)
        av_bsf_free(&adts->filters[i]);
    av_free(adts->filters);
    *adts = (nvt_adts){0};
}
