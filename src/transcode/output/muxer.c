#include "transcode/output/muxer.h"

#include "transcode/common/stream_list.h"
#include "transcode/output/mp4_tags.h"

#include <libavcodec/avcodec.h>
#include <libavutil/avstring.h>

/* How far an MPEG-TS clock runs ahead of decoding, which hardware players need to fill their buffers. */
#define TS_DELAY (AV_TIME_BASE * 7 / 10)

static bool is_format(const AVFormatContext *muxer, const char *names)
{
    return av_match_name(muxer->oformat->name, names);
}

static void prepare_stream(const AVFormatContext *muxer, AVStream *stream)
{
    AVCodecParameters *codec = stream->codecpar;
    codec->codec_tag = 0;
    /* Apple's players refuse the muxer's own choice, hev1. */
    if (codec->codec_id == AV_CODEC_ID_HEVC && is_format(muxer, "mp4,mov,hls,dash"))
        codec->codec_tag = MKTAG('h', 'v', 'c', '1');
    if (!stream->sample_aspect_ratio.num)
        stream->sample_aspect_ratio = codec->sample_aspect_ratio;
}

int nvt_muxer_create(const nvt_output *output, const char *url, AVFormatContext **muxer)
{
    int code = avformat_alloc_output_context2(muxer, output->container->format, NULL, url);
    if (code < 0)
        return code;
    AVFormatContext *made = *muxer;
    code = nvt_stream_list_copy(made, output->stream_list, 0);
    for (unsigned i = 0; code >= 0 && i < made->nb_streams; i++)
        prepare_stream(made, made->streams[i]);
    made->strict_std_compliance = FF_COMPLIANCE_EXPERIMENTAL; /* FLAC in MP4, before FFmpeg 6 */
    if (is_format(made, "mpegts,hls"))
        made->max_delay = TS_DELAY;
    if (output->live_input || output->container->live)
        made->max_interleave_delta = AV_TIME_BASE;
    return code;
}

int nvt_muxer_start(AVFormatContext *muxer, AVDictionary **options)
{
    bool seekable = muxer->pb && muxer->pb->seekable;
    if (is_format(muxer, "mp4,mov")) {
        av_dict_set(options, "movflags", seekable ? "+faststart" : "+frag_keyframe+delay_moov+default_base_moof", 0);
        if (!seekable)
            av_dict_set_int(options, "frag_duration", 2 * AV_TIME_BASE, 0);
    }
    if (is_format(muxer, "flv") && !seekable)
        av_dict_set(options, "flvflags", "+no_duration_filesize", 0);
    if (is_format(muxer, "matroska,webm"))
        av_dict_set(options, "default_mode", "passthrough", 0);
    int code =
        is_format(muxer, "mp4,mov") ? nvt_mp4_write_header(muxer, options) : avformat_write_header(muxer, options);
    av_dict_free(options);
    return code;
}

int nvt_muxer_write(AVFormatContext *muxer, const nvt_output *output, AVPacket *packet)
{
    int index = packet->stream_index;
    av_packet_rescale_ts(packet, output->stream_list->streams[index]->time_base, muxer->streams[index]->time_base);
    packet->pos = -1;
    /* These hold one description of AAC; told a second, FFmpeg 5's Matroska muxer writes over its own header. */
    const AVCodecParameters *codec = muxer->streams[index]->codecpar;
    if (codec->codec_id == AV_CODEC_ID_AAC && codec->extradata_size > 0 && is_format(muxer, "matroska,mp4,mov") &&
        av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, NULL))
        av_packet_free_side_data(packet);
    int code = av_interleaved_write_frame(muxer, packet);
    return muxer->pb && muxer->pb->error < 0 ? muxer->pb->error : code;
}
