#include "transcode/common/track_spec.h"

#include "core/error.h"

#include <libavutil/avstring.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SEPARATORS ", \t"

enum { QUIETEST = -70, LOUDEST = -5 /* LUFS */ };

bool nvt_track_list_next(const char **list, nvt_track_name *name)
{
    const char *text = *list + strspn(*list, SEPARATORS);
    size_t length = strcspn(text, SEPARATORS);
    *list = text;
    *name = (nvt_track_name){.text = text, .length = (int)length};
    char word[NVT_LANGUAGE_SIZE];
    if (!length || length >= sizeof word)
        return false;
    av_strlcpy(word, text, length + 1);
    if (strspn(word, "0123456789") == length && length < 5)
        name->number = (int)strtol(word, NULL, 10);
    if (!name->number && av_strcasecmp(word, "und") != 0 &&
        (!av_strcasecmp(word, "all") || !nvt_language_tag(word, name->language)))
        return false;
    *list += length;
    return true;
}

const char *nvt_added_file_path(const char *value, char language[NVT_LANGUAGE_SIZE])
{
    size_t length = strcspn(value, "=");
    char word[NVT_LANGUAGE_SIZE] = "";
    if (value[length] && length < sizeof word && access(value, F_OK) != 0)
        av_strlcpy(word, value, length + 1);
    return nvt_language_tag(word, language) ? value + length + 1 : value;
}

static nvt_status parse_choice(const char *option, const char *text, nvt_track_choice *choice, nvt_error *err)
{
    static const char *const words[] = {"all", "none", "default"};
    *choice = (nvt_track_choice){option, NVT_CHOOSE_LIST, text};
    for (size_t i = 0; i < NVT_COUNT(words); i++)
        if (!av_strcasecmp(text, words[i]))
            choice->mode = (nvt_choice_mode)i;
    int count = 0;
    for (nvt_track_name name; choice->mode == NVT_CHOOSE_LIST && nvt_track_list_next(&text, &name);)
        count++;
    if (choice->mode != NVT_CHOOSE_LIST || (count && !*text))
        return NVT_OK;
    return nvt_fail(err, NVT_ERR_INVALID,
                    "%s=%s is not understood; use all, none, default, or a list of language codes and numbers from 1, "
                    "such as en,ja or 2",
                    option, choice->list);
}

static nvt_status parse_loudness(const char *text, double *loudness, nvt_error *err)
{
    if (!av_strcasecmp(text, "off"))
        return NVT_OK;
    int used = 0;
    av_sscanf(text, "%lf%n", loudness, &used);
    const char *unit = text + used + strspn(text + used, " ");
    if (*loudness >= QUIETEST && *loudness <= LOUDEST && (!*unit || av_match_name(unit, "lufs,lkfs")))
        return NVT_OK;
    return nvt_fail(err, NVT_ERR_INVALID, "loudness=%s is not understood; use off, or LUFS from %d to %d, such as -16",
                    text, QUIETEST, LOUDEST);
}

static nvt_status check_together(const nvt_settings *s, const nvt_track_spec *spec, nvt_error *err)
{
    const char *changing = spec->filter     ? "audio-filter"
                           : spec->loudness ? "loudness"
                           : spec->channels ? "audio-channels"
                                            : NULL;
    if (changing && s->audio == NVT_AUDIO_COPY)
        return nvt_fail(err, NVT_ERR_INVALID, "%s is for audio that is encoded; leave it out, or set audio to auto",
                        changing);
    if (s->audio == NVT_AUDIO_NONE && (*s->add_audio || spec->audio.mode >= NVT_CHOOSE_DEFAULT))
        return nvt_fail(err, NVT_ERR_INVALID, "audio=none leaves no audio for %s; leave it out%s",
                        *s->add_audio ? "add-audio" : "audio-tracks",
                        *s->add_audio ? ", and set audio-tracks to none to replace the input's" : "");
    if (s->further[NVT_OPT_add_audio] >= NVT_MAX_ADDED_FILES ||
        s->further[NVT_OPT_add_subtitles] >= NVT_MAX_ADDED_FILES)
        return nvt_fail(err, NVT_ERR_INVALID, "a job can add %d files of audio, and as many of subtitles",
                        NVT_MAX_ADDED_FILES);
    return NVT_OK;
}

nvt_status nvt_track_spec_parse(const nvt_settings *s, nvt_track_spec *spec, nvt_error *err)
{
    *spec = (nvt_track_spec){.filter = *s->audio_filter ? s->audio_filter : NULL,
                             .channels = s->audio_channels == NVT_AUTO ? 0 : s->audio_channels};
    nvt_status status = parse_choice("audio-tracks", s->audio_tracks, &spec->audio, err);
    if (status == NVT_OK)
        status = parse_choice("subtitles", s->subtitles, &spec->subtitles, err);
    if (status == NVT_OK)
        status = parse_loudness(s->loudness, &spec->loudness, err);
    if (status == NVT_OK)
        status = check_together(s, spec, err);
    if (s->audio == NVT_AUDIO_NONE)
        spec->audio.mode = NVT_CHOOSE_NONE;
    return status;
}
