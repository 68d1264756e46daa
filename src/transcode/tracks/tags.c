#include "transcode/tracks/tags.h"

#include "core/error.h"
#include "transcode/input/timestamps.h"
#include "transcode/output/mp4_tags.h"

#include <libavutil/avstring.h>

static bool is_stale(const char *key)
{
    static const char *const starts[] = {
        "encoder", "major_brand", "minor_version", "compatible_brands", "vendor_id", "rotate",          "duration",
        "bps",     "number_of_",  "_statistics_",  "source_id",         "filesize",  "variant_bitrate", "alpha_mode"};
    for (size_t i = 0; i < NVT_COUNT(starts); i++)
        if (av_stristart(key, starts[i], NULL))
            return true;
    return false;
}

nvt_status nvt_tags_copy(AVDictionary **to, const AVDictionary *from, nvt_error *err)
{
    for (const AVDictionaryEntry *tag = NULL; (tag = av_dict_get(from, "", tag, AV_DICT_IGNORE_SUFFIX));) {
        /* Muxers know a phone's position and the name of an MP4's track under other keys than demuxers give. */
        const char *key = !strcmp(tag->key, NVT_APPLE_LOCATION)                               ? "location"
                          : !strcmp(tag->key, "name") && !av_dict_get(from, "title", NULL, 0) ? "title"
                                                                                              : tag->key;
        if (!is_stale(key) && av_dict_set(to, key, tag->value, 0) < 0)
            return nvt_no_memory(err);
    }
    return NVT_OK;
}

static bool is_removed(const char *key, int metadata)
{
    if (metadata == NVT_METADATA_NONE) /* tracks and attached files cannot be used without these */
        return !av_match_name(key, "language,filename,mimetype");
    return av_stristr(key, "location") || av_stristr(key, "gps") || av_stristr(key, "latitude") ||
           av_stristr(key, "longitude") || av_stristr(key, "xyz");
}

static void filter(AVDictionary **tags, int metadata)
{
    for (const AVDictionaryEntry *tag = NULL; (tag = av_dict_get(*tags, "", tag, AV_DICT_IGNORE_SUFFIX));) {
        if (is_removed(tag->key, metadata) && av_dict_set(tags, tag->key, NULL, AV_DICT_MATCH_CASE) >= 0)
            tag = NULL; /* the entries have moved */
    }
}

void nvt_tags_filter(AVFormatContext *list, int metadata)
{
    if (metadata == NVT_METADATA_KEEP)
        return;
    filter(&list->metadata, metadata);
    for (unsigned i = 0; i < list->nb_streams; i++)
        filter(&list->streams[i]->metadata, metadata);
    for (unsigned i = 0; i < list->nb_chapters; i++)
        filter(&list->chapters[i]->metadata, metadata);
}

nvt_status nvt_chapters_copy(AVFormatContext *to, const AVFormatContext *from, int64_t origin, int64_t length,
                             nvt_error *err)
{
    const AVRational base = {1, 1000};
    int64_t earliest = 0;
    for (unsigned i = 0; i < from->nb_chapters; i++) {
        const AVChapter *in = from->chapters[i];
        int64_t start = nvt_microseconds(in->start, in->time_base), end = nvt_microseconds(in->end, in->time_base);
        if (start == AV_NOPTS_VALUE || start - origin >= length || (start < origin && end <= origin))
            continue;
        AVChapter *out = av_mallocz(sizeof *out);
        int count = (int)to->nb_chapters;
        if (!out || av_dynarray_add_nofree(&to->chapters, &count, out) < 0) {
            av_free(out);
            return nvt_no_memory(err);
        }
        out->id = to->nb_chapters = (unsigned)count;
        out->time_base = base;
        out->start = FFMAX(nvt_ticks(start - origin, base), earliest);
        out->end = FFMAX(nvt_ticks(FFMIN(FFMAX(start, end) - origin, length), base), out->start);
        earliest = out->start + 1;
        if (av_dict_copy(&out->metadata, in->metadata, 0) < 0)
            return nvt_no_memory(err);
    }
    return NVT_OK;
}
