#include "transcode/common/stream_list.h"

#include <libavcodec/version.h>

/* From FFmpeg 6.1 on, side data is part of the codec's parameters. */
static int copy_side_data(AVStream *to, const AVStream *from)
{
#if LIBAVCODEC_VERSION_INT < AV_VERSION_INT(60, 30, 100)
    for (int i = 0; i < from->nb_side_data; i++) {
        const AVPacketSideData *side = &from->side_data[i];
        uint8_t *data = av_stream_new_side_data(to, side->type, side->size);
        if (!data)
            return AVERROR(ENOMEM);
        memcpy(data, side->data, side->size);
    }
#else
    (void)to;
    (void)from;
#endif
    return 0;
}

int nvt_stream_list_add_stream(AVFormatContext *to, const AVStream *from)
{
    AVStream *stream = avformat_new_stream(to, NULL);
    if (!stream)
        return AVERROR(ENOMEM);
    stream->time_base = from->time_base;
    stream->pts_wrap_bits = from->pts_wrap_bits;
    stream->start_time = from->start_time;
    stream->avg_frame_rate = from->avg_frame_rate;
    stream->r_frame_rate = from->r_frame_rate;
    stream->sample_aspect_ratio = from->sample_aspect_ratio;
    stream->disposition = from->disposition;
    int code = avcodec_parameters_copy(stream->codecpar, from->codecpar);
    if (code >= 0)
        code = av_dict_copy(&stream->metadata, from->metadata, 0);
    return code < 0 ? code : copy_side_data(stream, from);
}

static int add_chapter(AVFormatContext *to, const AVChapter *from)
{
    AVChapter **chapters = av_realloc_array(to->chapters, to->nb_chapters + 1, sizeof *chapters);
    if (!chapters)
        return AVERROR(ENOMEM);
    to->chapters = chapters;
    AVChapter *chapter = av_memdup(from, sizeof *from);
    if (!chapter)
        return AVERROR(ENOMEM);
    chapter->metadata = NULL;
    chapters[to->nb_chapters++] = chapter;
    return av_dict_copy(&chapter->metadata, from->metadata, 0);
}

int nvt_stream_list_copy(AVFormatContext *to, const AVFormatContext *from, unsigned first)
{
    int code = av_dict_copy(&to->metadata, from->metadata, 0);
    for (unsigned i = first; code >= 0 && i < from->nb_streams; i++)
        code = nvt_stream_list_add_stream(to, from->streams[i]);
    for (unsigned i = 0; code >= 0 && i < from->nb_chapters; i++)
        code = add_chapter(to, from->chapters[i]);
    return code;
}
