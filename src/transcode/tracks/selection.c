#include "transcode/tracks/selection.h"

#include <libavutil/avstring.h>

static void language_of(const AVStream *stream, char tag[NVT_LANGUAGE_SIZE])
{
    const AVDictionaryEntry *entry = av_dict_get(stream->metadata, "language", NULL, 0);
    char first[NVT_LANGUAGE_SIZE] = "";
    if (entry) /* a broadcast's track may list several */
        av_strlcpy(first, entry->value, FFMIN(sizeof first, strcspn(entry->value, ",") + 1));
    nvt_language_tag(first, tag);
}

/* A region counts only where both have one, since most containers cannot store it. */
static bool speaks(const AVStream *stream, const char *language)
{
    char own[NVT_LANGUAGE_SIZE];
    language_of(stream, own);
    size_t length = strcspn(own, "-");
    if (length != strcspn(language, "-") || strncmp(own, language, length) != 0)
        return false;
    return !own[length] || !language[length] || !av_strcasecmp(own, language);
}

static void choose(nvt_track_selection *s, int place)
{
    for (int i = 0; i < s->chosen_count; i++)
        if (s->chosen[i] == place)
            return;
    s->chosen[s->chosen_count++] = place;
}

static void choose_listed(nvt_track_selection *s, const char *list)
{
    for (nvt_track_name name; nvt_track_list_next(&list, &name);) {
        bool found = false;
        for (int i = 0; i < s->count; i++) {
            if (name.number ? name.number != i + 1 : !speaks(s->candidates[i], name.language))
                continue;
            choose(s, i);
            found = true;
        }
        if (!found)
            av_strlcatf(s->missing, sizeof s->missing, "%s%.*s", *s->missing ? ", " : "", name.length, name.text);
    }
}

static bool choose_flagged(nvt_track_selection *s)
{
    for (int i = 0; i < s->own && !s->chosen_count; i++)
        if (s->candidates[i]->disposition & AV_DISPOSITION_DEFAULT)
            choose(s, i);
    return s->chosen_count;
}

void nvt_selection_take_default(nvt_track_selection *s)
{
    if (!choose_flagged(s) && s->own)
        choose(s, 0);
}

void nvt_selection_make(nvt_track_selection *s, const nvt_track_choice *choice, enum AVMediaType type)
{
    s->chosen_count = 0;
    s->missing[0] = '\0';
    if (choice->mode == NVT_CHOOSE_LIST)
        choose_listed(s, choice->list);
    else if (choice->mode == NVT_CHOOSE_DEFAULT && type == AVMEDIA_TYPE_AUDIO)
        nvt_selection_take_default(s);
    else if (choice->mode == NVT_CHOOSE_DEFAULT)
        choose_flagged(s);
    for (int i = choice->mode == NVT_CHOOSE_ALL ? 0 : s->own; i < s->count; i++)
        choose(s, i);
}

bool nvt_choice_takes_late(const nvt_track_choice *choice, const AVStream *stream)
{
    const char *list = choice->list;
    for (nvt_track_name name; choice->mode == NVT_CHOOSE_LIST && nvt_track_list_next(&list, &name);)
        if (!name.number && speaks(stream, name.language))
            return true;
    return choice->mode == NVT_CHOOSE_ALL;
}

void nvt_selection_describe(const nvt_track_selection *s, char *text, size_t size)
{
    av_strlcpy(text, s->count ? "" : "none", size);
    for (int i = 0; i < s->count; i++) {
        char language[NVT_LANGUAGE_SIZE];
        language_of(s->candidates[i], language);
        av_strlcatf(text, size, "%s%d (%s, %s)", i ? ", " : "", i + 1, *language ? language : "und",
                    avcodec_get_name(s->candidates[i]->codecpar->codec_id));
    }
}
