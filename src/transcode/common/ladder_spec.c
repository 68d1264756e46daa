#include "transcode/common/ladder_spec.h"

#include "core/error.h"
#include "core/values.h"

#include <libavutil/avstring.h>
#include <libavutil/common.h>

enum { MAX_WORD = 80, MAX_FPS_TEXT = 20 };

/* Ends the text at the separator, and returns what follows it, or NULL. */
static char *split(char *text, char separator)
{
    char *rest = text ? strchr(text, separator) : NULL;
    if (rest)
        *rest++ = '\0';
    return rest;
}

static bool read_bits(const char *text, int64_t *bits)
{
    return !text || (nvt_parse_rate(text, bits) && *bits >= NVT_MIN_BITS && *bits <= NVT_MAX_BITS);
}

static bool read_fps(const char *text, nvt_rung *rung)
{
    rung->half = text && av_strcasecmp(text, "half") == 0;
    if (!text || rung->half)
        return true;
    nvt_ratio fps;
    if (strlen(text) > MAX_FPS_TEXT || text[strspn(text, "0123456789./")] || !nvt_parse_ratio(text, &fps))
        return false;
    rung->max_fps = (AVRational){fps.num, fps.den};
    return av_q2d(rung->max_fps) >= 1.0 / 3600;
}

static void name_rung(nvt_rung *rung, const char *fps)
{
    if (rung->size.shorter)
        snprintf(rung->name, sizeof rung->name, "%dp", rung->size.shorter);
    else
        snprintf(rung->name, sizeof rung->name, "%dx%d", rung->size.width, rung->size.height);
    if (fps)
        av_strlcatf(rung->name, sizeof rung->name, "@%s", rung->half ? "half" : fps);
    char *slash = strchr(rung->name, '/'); /* it would make a folder */
    if (slash)
        *slash = '_';
}

static nvt_status parse_rung(const char *text, size_t length, nvt_rung *rung, nvt_error *err)
{
    char word[MAX_WORD] = "";
    size_t used = 0;
    for (size_t i = 0; i < length && used + 1 < sizeof word; i++)
        if (!av_isspace(text[i]))
            word[used++] = text[i];
    const int shown = (int)FFMIN(length, MAX_WORD);
    char *rate = split(word, ':'), *peak = split(rate, ':'), *fps = split(word, '@');
    if (av_strcasecmp(word, NVT_COPY_RUNG) == 0) {
        *rung = (nvt_rung){.name = NVT_COPY_RUNG, .copy = true};
        return rate || fps
                   ? nvt_fail(err, NVT_ERR_INVALID,
                              "ladder: '%.*s' keeps the input's frame rate and bitrate; write copy alone", shown, text)
                   : NVT_OK;
    }
    if (used + 1 == sizeof word || !nvt_parse_size(word, &rung->size) || !(rung->size.shorter || rung->size.width) ||
        !read_fps(fps, rung) || !read_bits(rate, &rung->bitrate) || !read_bits(peak, &rung->peak))
        return nvt_fail(err, NVT_ERR_INVALID,
                        "ladder: '%.*s' is not a rung; write copy or SIZE[@FPS][:RATE[:PEAK]], as in "
                        "1080p,720p@30:3M:4M,640x360@half",
                        shown, text);
    if (peak && rung->peak < rung->bitrate)
        return nvt_fail(err, NVT_ERR_INVALID, "ladder: '%.*s' has a peak below its bitrate; give the bitrate first",
                        shown, text);
    name_rung(rung, fps);
    return NVT_OK;
}

static nvt_status name_apart(nvt_ladder *ladder, nvt_error *err)
{
    bool twin[NVT_MAX_RUNGS] = {0};
    for (int i = 0; i < ladder->count; i++) {
        const nvt_rung *rung = &ladder->rungs[i];
        for (int k = 0; k < i; k++) {
            if (strcmp(ladder->rungs[k].name, rung->name) != 0)
                continue;
            if (ladder->rungs[k].bitrate / 1000 == rung->bitrate / 1000)
                return nvt_fail(err, NVT_ERR_INVALID, "ladder has %s twice; %s", rung->name,
                                rung->copy ? "leave one out" : "give each another bitrate");
            twin[i] = twin[k] = true;
        }
    }
    for (int i = 0; i < ladder->count; i++) {
        nvt_rung *rung = &ladder->rungs[i];
        if (twin[i] && rung->bitrate)
            av_strlcatf(rung->name, sizeof rung->name, "-%lldk", (long long)rung->bitrate / 1000);
    }
    return NVT_OK;
}

/* The option that asks for what a copy cannot have, or NULL. */
static const char *against_copy(const nvt_settings *s)
{
    return *s->crop                                     ? "crop"
           : s->rotate                                  ? "rotate"
           : *s->filter                                 ? "filter"
           : *s->watermark                              ? "watermark"
           : *s->burn_subtitles                         ? "burn-subtitles"
           : s->deinterlace == NVT_DEINTERLACE_FIELD    ? "deinterlace=field"
           : s->deinterlace == NVT_DEINTERLACE_TELECINE ? "deinterlace=telecine"
                                                        : NULL;
}

static nvt_status check_copy(const nvt_settings *s, nvt_error *err)
{
    if (against_copy(s))
        return nvt_fail(err, NVT_ERR_INVALID,
                        "%s does not go with the rung copy, whose pictures stay as they are; leave it out, or give "
                        "that rung a size",
                        against_copy(s));
    if (s->fps.num || s->max_fps.num)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "%s does not go with the rung copy, which keeps every frame; give the other rungs a rate, as "
                        "in 720p@30",
                        s->fps.num ? "fps" : "max-fps");
    if (NVT_ASKED(s, gop))
        return nvt_fail(err, NVT_ERR_INVALID,
                        "gop does not go with the rung copy, whose key frames the other rungs follow; leave it out");
    if (s->start > 0)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "start does not go with the rung copy, which cannot begin between key frames; leave it out, or "
                        "give that rung a size");
    return NVT_OK;
}

nvt_status nvt_ladder_parse(const nvt_settings *s, nvt_ladder *ladder, nvt_error *err)
{
    *ladder = (nvt_ladder){.named = *s->ladder, .count = !*s->ladder};
    if (!ladder->named)
        return NVT_OK;
    if (NVT_ASKED(s, size) && (s->size.width || s->size.shorter))
        return nvt_fail(err, NVT_ERR_INVALID, "size does not go with ladder, whose rungs have their own; leave it out");
    for (const char *at = s->ladder;; at++) {
        if (ladder->count == NVT_MAX_RUNGS)
            return nvt_fail(err, NVT_ERR_INVALID, "ladder has more than %d rungs; split it over several jobs",
                            NVT_MAX_RUNGS);
        size_t length = strcspn(at, ",");
        nvt_status status = parse_rung(at, length, &ladder->rungs[ladder->count++], err);
        if (status != NVT_OK)
            return status;
        at += length;
        if (!*at)
            break;
    }
    nvt_status status = name_apart(ladder, err);
    return status == NVT_OK && nvt_ladder_copy(ladder) ? check_copy(s, err) : status;
}
