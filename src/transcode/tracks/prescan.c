#include "transcode/tracks/prescan.h"

#include "core/error.h"
#include "transcode/common/stream_list.h"
#include "transcode/input/audio_frames.h"

#define MAX_LAG (3 * NVT_MAX_PAUSE) /* of one stream behind another, in the order of a file's packets */

typedef struct listener {
    nvt_stream_facts *facts;
    nvt_audio_decoder *decoder;
} listener;

static void note_format(nvt_stream_facts *f, nvt_audio_format format)
{
    if (!f->first.codec)
        f->first = f->widest = format;
    f->varies |= nvt_audio_format_differs(format, f->first);
    int rate = FFMAX(f->widest.rate, format.rate);
    if (format.channels > f->widest.channels)
        f->widest = format;
    f->widest.rate = rate;
}

static nvt_status take_frame(void *user, AVFrame *frame, nvt_error *err)
{
    (void)frame, (void)err;
    const listener *l = user;
    if (nvt_audio_decoder_settled(l->decoder))
        note_format(l->facts, nvt_audio_decoder_format(l->decoder));
    return NVT_OK;
}

static nvt_status read_range(nvt_prescan *p, nvt_input *input, listener *listeners, int64_t origin, int64_t length,
                             nvt_error *err)
{
    AVPacket *packet = av_packet_alloc();
    nvt_status status = packet ? NVT_OK : nvt_no_memory(err);
    while (status >= 0 && (status = nvt_input_read(input, packet, err)) == NVT_OK) {
        const AVStream *stream = input->info.format->streams[packet->stream_index];
        listener *l = &listeners[stream->index];
        int64_t time = nvt_packet_time(packet, stream);
        bool timed = time != AV_NOPTS_VALUE, audio = stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO;
        if (timed ? time >= origin && time - origin < length : l->facts != NULL) {
            if (!l->facts && audio && nvt_input_wants(input, stream))
                l->decoder = nvt_audio_decoder_open(stream, input->broadcast, take_frame, l);
            l->facts = &p->facts[stream->index];
            l->facts->has_packets = true;
            l->facts->included = nvt_input_includes(input, stream);
            if (l->decoder)
                status = nvt_audio_decoder_send(l->decoder, packet, err);
        }
        av_packet_unref(packet);
        if (timed && time - origin - MAX_LAG > length)
            break;
    }
    av_packet_free(&packet);
    return status < 0 ? status : NVT_OK;
}

/* The demuxer's own description is of the last packet that it saw. */
static void describe_sound(AVCodecParameters *p, nvt_stream_facts *f)
{
    nvt_audio_format format = f->first;
    f->varies |= !nvt_audio_same_family(p->codec_id, format.codec);
    p->sample_rate = format.rate;
    if (nvt_av_channels(p) != format.channels)
        nvt_av_set_channels(p, format.mask ? format.mask : nvt_av_default_mask(format.channels));
}

nvt_status nvt_prescan_run(nvt_prescan *p, const nvt_input *original, int64_t origin, int64_t length, nvt_error *err)
{
    listener listeners[NVT_MAX_STREAMS] = {0};
    nvt_input *input;
    nvt_status status = nvt_input_open(original->settings, original->cancel, &input, err);
    if (status == NVT_OK)
        status = read_range(p, input, listeners, origin, length, err);
    if (status == NVT_OK &&
        (!(p->streams = avformat_alloc_context()) || nvt_stream_list_copy(p->streams, input->info.format, 0) < 0))
        status = nvt_no_memory(err);
    for (unsigned i = 0; i < NVT_MAX_STREAMS; i++) {
        nvt_stream_facts *f = &p->facts[i];
        if (listeners[i].decoder && !f->first.codec)
            note_format(f, nvt_audio_decoder_format(listeners[i].decoder));
        if (status == NVT_OK && f->first.codec)
            describe_sound(p->streams->streams[i]->codecpar, f);
        f->merged = status == NVT_OK && !f->has_packets && nvt_router_is_merged(&input->router, (int)i);
        nvt_audio_decoder_close(&listeners[i].decoder);
    }
    nvt_input_close(&input);
    return status;
}

void nvt_prescan_free(nvt_prescan *p)
{
    avformat_free_context(p->streams);
    p->streams = NULL;
}
