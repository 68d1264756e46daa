#include "transcode/io/muxer.h"

#include "transcode/io/layout.h"

#include <libavcodec/avcodec.h>
#include <libavutil/avstring.h>
#include <libavutil/intreadwrite.h>

/* How far an MPEG-TS clock runs ahead of decoding, which hardware players need to fill their buffers. */
#define TS_DELAY (AV_TIME_BASE * 7 / 10)

static bool is_format(const AVFormatContext *muxer, const char *names)
{
    return av_match_name(muxer->oformat->name, names);
}

/* AAC from MPEG-TS describes itself only in its packets, too late for a header that cannot be written again. */
static int describe_aac(AVCodecParameters *audio)
{
    static const int rates[] = {96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000};
    enum { LOW_COMPLEXITY = 1 };
    int channels = audio->ch_layout.nb_channels;
    if (audio->extradata_size > 0 || audio->profile != LOW_COMPLEXITY || channels < 1 || channels > 6)
        return 0;
    for (size_t i = 0; i < FF_ARRAY_ELEMS(rates); i++) {
        if (rates[i] != audio->sample_rate)
            continue;
        av_freep(&audio->extradata);
        audio->extradata = av_mallocz(2 + AV_INPUT_BUFFER_PADDING_SIZE);
        if (!audio->extradata)
            return AVERROR(ENOMEM);
        audio->extradata_size = 2;
        AV_WB16(audio->extradata, (LOW_COMPLEXITY + 1) << 11 | i << 7 | channels << 3);
    }
    return 0;
}

static int prepare_stream(const AVFormatContext *muxer, AVStream *stream)
{
    AVCodecParameters *codec = stream->codecpar;
    codec->codec_tag = 0;
    /* Apple's players refuse the muxer's own choice, hev1. */
    if (codec->codec_id == AV_CODEC_ID_HEVC && is_format(muxer, "mp4,mov,hls,dash"))
        codec->codec_tag = MKTAG('h', 'v', 'c', '1');
    if (!stream->sample_aspect_ratio.num)
        stream->sample_aspect_ratio = codec->sample_aspect_ratio;
    return codec->codec_id == AV_CODEC_ID_AAC ? describe_aac(codec) : 0;
}

int nvt_muxer_create(const nvt_target *target, const char *url, AVFormatContext **muxer)
{
    int code = avformat_alloc_output_context2(muxer, target->container->format, NULL, url);
    if (code < 0)
        return code;
    AVFormatContext *made = *muxer;
    code = nvt_layout_copy(made, target->layout, 0);
    for (unsigned i = 0; code >= 0 && i < made->nb_streams; i++)
        code = prepare_stream(made, made->streams[i]);
    made->strict_std_compliance = FF_COMPLIANCE_EXPERIMENTAL; /* FLAC in MP4, before FFmpeg 6 */
    if (is_format(made, "mpegts,hls"))
        made->max_delay = TS_DELAY;
    if (target->live_input || target->container->live)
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
    int code = avformat_write_header(muxer, options);
    av_dict_free(options);
    return code;
}

int nvt_muxer_write(AVFormatContext *muxer, const nvt_target *target, AVPacket *packet)
{
    int index = packet->stream_index;
    av_packet_rescale_ts(packet, target->layout->streams[index]->time_base, muxer->streams[index]->time_base);
    packet->pos = -1;
    int code = av_interleaved_write_frame(muxer, packet);
    return muxer->pb && muxer->pb->error < 0 ? muxer->pb->error : code;
}
