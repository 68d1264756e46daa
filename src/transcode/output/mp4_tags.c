#include "transcode/output/mp4_tags.h"

#include <stdbool.h>

/* A phone's make, model and zoned date need the form of tags that takes any key, which has no place for cover art. */
static int keep_phone_keys(AVFormatContext *muxer, AVDictionary **options)
{
    for (unsigned i = 0; i < muxer->nb_streams; i++)
        if (muxer->streams[i]->disposition & AV_DISPOSITION_ATTACHED_PIC)
            return 0;
    bool apple = av_dict_get(muxer->metadata, "com.apple.quicktime.", NULL, AV_DICT_IGNORE_SUFFIX);
    if (!apple && !av_dict_get(muxer->metadata, "com.android.", NULL, AV_DICT_IGNORE_SUFFIX))
        return 0;
    const AVDictionaryEntry *location = av_dict_get(muxer->metadata, "location", NULL, 0);
    int code = apple && location ? av_dict_set(&muxer->metadata, NVT_APPLE_LOCATION, location->value, 0) : 0;
    return code < 0 ? code : av_dict_set(options, "movflags", "+use_metadata_tags", AV_DICT_APPEND);
}

/* Later versions of the muxer take a track's name from another key. */
static int keep_track_name(AVStream *stream)
{
    const AVDictionaryEntry *title = av_dict_get(stream->metadata, "title", NULL, 0);
    return title ? av_dict_set(&stream->metadata, "name", title->value, 0) : 0;
}

/* The muxer turns the first subtitles on if none are. It does so only at the header, and never for data. */
static int write_header(AVFormatContext *muxer, AVDictionary **options)
{
    bool *hidden = av_calloc(muxer->nb_streams, sizeof *hidden);
    if (!hidden)
        return AVERROR(ENOMEM);
    for (unsigned i = 0; i < muxer->nb_streams; i++) {
        AVStream *stream = muxer->streams[i];
        hidden[i] = stream->codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE &&
                    !(stream->disposition & (AV_DISPOSITION_DEFAULT | AV_DISPOSITION_FORCED));
        if (hidden[i])
            stream->codecpar->codec_type = AVMEDIA_TYPE_DATA;
    }
    unsigned count = muxer->nb_streams;
    int code = avformat_write_header(muxer, options);
    for (unsigned i = 0; i < count; i++)
        if (hidden[i])
            muxer->streams[i]->codecpar->codec_type = AVMEDIA_TYPE_SUBTITLE;
    av_free(hidden);
    return code;
}

int nvt_mp4_write_header(AVFormatContext *muxer, AVDictionary **options)
{
    int code = keep_phone_keys(muxer, options);
    for (unsigned i = 0; code >= 0 && i < muxer->nb_streams; i++)
        code = keep_track_name(muxer->streams[i]);
    return code < 0 ? code : write_header(muxer, options);
}
