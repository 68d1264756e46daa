#include "transcode/output/hls.h"

#include "transcode/common/av_compat.h"

#include <libavutil/avstring.h>

#include <math.h>

/* Whatever the locale of the program that links us. */
static void print_decimal(AVBPrint *out, double value, int digits)
{
    int64_t unit = llround(pow(10, digits)), scaled = llround(value * (double)unit);
    av_bprintf(out, "%" PRId64 ".%0*" PRId64, scaled / unit, digits, scaled % unit);
}

static bool is_audio(const nvt_rendition *r)
{
    return nvt_rendition_is(r, AVMEDIA_TYPE_AUDIO);
}

static bool is_text(const nvt_rendition *r)
{
    return nvt_rendition_is(r, AVMEDIA_TYPE_SUBTITLE);
}

/* A quoted string has no escapes, so what would end it or start a variable is replaced. */
static void name_of(const nvt_rendition *r, char name[NVT_LABEL_SIZE])
{
    nvt_clean_title(r->stream->metadata, name);
    for (char *at = name; *at; at++)
        *at = (char)(*at == '"' ? '\'' : *at == '{' && at[1] == '$' ? '(' : *at);
    if (!*name && !nvt_rendition_language(r, name))
        av_strlcpy(name, is_text(r) ? "Subtitles" : "Audio", NVT_LABEL_SIZE);
}

/* Names must differ within a group. */
static void print_name(const nvt_presentation *p, int index, AVBPrint *out)
{
    char name[NVT_LABEL_SIZE], other[NVT_LABEL_SIZE];
    name_of(&p->renditions[index], name);
    bool repeated = false;
    for (int i = p->rungs; i < index; i++) {
        name_of(&p->renditions[i], other);
        repeated |= strcmp(name, other) == 0 && is_text(&p->renditions[i]) == is_text(&p->renditions[index]);
    }
    av_bprintf(out, ",NAME=\"%s", name);
    if (repeated)
        av_bprintf(out, " (%d)", index - p->rungs + 1);
    av_bprintf(out, "\"");
}

static bool serves_alike(const nvt_rendition *a, const nvt_rendition *b)
{
    char first[NVT_LANGUAGE_SIZE], second[NVT_LANGUAGE_SIZE];
    nvt_rendition_language(a, first);
    nvt_rendition_language(b, second);
    int telling = is_text(a) ? AV_DISPOSITION_FORCED | AV_DISPOSITION_HEARING_IMPAIRED : AV_DISPOSITION_VISUAL_IMPAIRED;
    return is_text(a) == is_text(b) && strcmp(first, second) == 0 &&
           !((a->stream->disposition ^ b->stream->disposition) & telling);
}

/* A player picks by language and characteristics, so only one track of each kind is for it to pick; never commentary.
 */
static bool is_automatic(const nvt_presentation *p, int index, int chosen)
{
    const nvt_rendition *own = &p->renditions[index];
    bool automatic = !(own->stream->disposition & AV_DISPOSITION_COMMENT) &&
                     (chosen < 0 || !serves_alike(own, &p->renditions[chosen]));
    for (const nvt_rendition *r = &p->renditions[p->rungs]; r < own; r++)
        automatic &= r->count == 0 || (r->stream->disposition & AV_DISPOSITION_COMMENT) || !serves_alike(own, r);
    return automatic || index == chosen;
}

static void print_track(const nvt_presentation *p, int index, int chosen, AVBPrint *out)
{
    const nvt_rendition *r = &p->renditions[index];
    int disposition = r->stream->disposition;
    av_bprintf(out, "#EXT-X-MEDIA:TYPE=%s",
               is_text(r) ? "SUBTITLES,GROUP-ID=\"subtitles\"" : "AUDIO,GROUP-ID=\"audio\"");
    print_name(p, index, out);
    char language[NVT_LANGUAGE_SIZE];
    if (nvt_rendition_language(r, language))
        av_bprintf(out, ",LANGUAGE=\"%s\"", language);
    av_bprintf(out, ",DEFAULT=%s,AUTOSELECT=%s", index == chosen ? "YES" : "NO",
               is_automatic(p, index, chosen) ? "YES" : "NO");
    if (is_text(r) && (disposition & AV_DISPOSITION_FORCED))
        av_bprintf(out, ",FORCED=YES");
    if (is_text(r) && (disposition & AV_DISPOSITION_HEARING_IMPAIRED))
        av_bprintf(out, ",CHARACTERISTICS=\"public.accessibility.transcribes-spoken-dialog,"
                        "public.accessibility.describes-music-and-sound\"");
    if (is_audio(r) && (disposition & AV_DISPOSITION_VISUAL_IMPAIRED))
        av_bprintf(out, ",CHARACTERISTICS=\"public.accessibility.describes-video\"");
    if (is_audio(r))
        av_bprintf(out, ",CHANNELS=\"%d\"", nvt_av_channels(r->stream->codecpar));
    av_bprintf(out, ",URI=\"%s/" NVT_STREAM_PREFIX "%d.m3u8\"\n", p->folder, index);
}

/* What the other renditions add to each rung. */
typedef struct groups {
    int64_t peak, average;
    char codecs[128]; /* each after a comma */
    bool subtitles;
    unsigned caption_channels;
    uint64_t caption_services;
} groups;

static void print_audio_group(const nvt_presentation *p, groups *found, AVBPrint *out)
{
    int chosen = nvt_default_audio(p);
    for (int i = p->rungs; i < (int)p->stream_list->nb_streams; i++) {
        const nvt_rendition *audio = &p->renditions[i];
        if (!is_audio(audio))
            continue;
        print_track(p, i, chosen, out);
        found->peak = FFMAX(found->peak, audio->peak);
        found->average = FFMAX(found->average, nvt_bit_rate(audio->total));
        if (!av_match_name(audio->codec, found->codecs))
            av_strlcatf(found->codecs, sizeof found->codecs, ",%s", audio->codec);
    }
}

static void print_subtitle_group(const nvt_presentation *p, groups *found, AVBPrint *out)
{
    int count = (int)p->stream_list->nb_streams, chosen = -1;
    for (int i = count - 1; i >= p->rungs; i--)
        if (is_text(&p->renditions[i]) && (p->renditions[i].stream->disposition & AV_DISPOSITION_DEFAULT))
            chosen = i;
    for (int i = p->rungs; i < count; i++) {
        if (is_text(&p->renditions[i]))
            print_track(p, i, chosen, out);
        found->subtitles |= is_text(&p->renditions[i]);
    }
}

static void print_captions(const char *kind, int number, bool first, AVBPrint *out)
{
    av_bprintf(out,
               "#EXT-X-MEDIA:TYPE=CLOSED-CAPTIONS,GROUP-ID=\"captions\",NAME=\"%s%d\",DEFAULT=NO,AUTOSELECT=%s,"
               "INSTREAM-ID=\"%s%d\"\n",
               kind, number, first ? "YES" : "NO", kind, number);
}

static void print_caption_group(const groups *found, AVBPrint *out)
{
    int count = 0;
    for (int i = 0; i < 4; i++)
        if (found->caption_channels >> i & 1)
            print_captions("CC", i + 1, count++ == 0, out);
    for (int i = 1; i < 64; i++)
        if (found->caption_services >> i & 1)
            print_captions("SERVICE", i, count++ == 0, out);
}

static void print_rung(const nvt_presentation *p, const nvt_rendition *video, const groups *found, AVBPrint *out)
{
    const AVCodecParameters *codec = video->stream->codecpar;
    av_bprintf(out, "#EXT-X-STREAM-INF:BANDWIDTH=%" PRId64 ",AVERAGE-BANDWIDTH=%" PRId64 ",CODECS=\"%s%s%s%s\"",
               video->peak + found->peak, nvt_bit_rate(video->total) + found->average, video->codec,
               *video->first_codec ? "," : "", video->first_codec, found->codecs);
    av_bprintf(out, ",RESOLUTION=%dx%d", codec->width, codec->height);
    AVRational rate = nvt_rendition_frame_rate(video);
    if (rate.num > 0) {
        av_bprintf(out, ",FRAME-RATE=");
        print_decimal(out, av_q2d(rate), 3);
    }
    if (codec->color_trc == AVCOL_TRC_SMPTE2084 || codec->color_trc == AVCOL_TRC_ARIB_STD_B67)
        av_bprintf(out, ",VIDEO-RANGE=%s", codec->color_trc == AVCOL_TRC_SMPTE2084 ? "PQ" : "HLG");
    if (found->codecs[0])
        av_bprintf(out, ",AUDIO=\"audio\"");
    if (found->subtitles)
        av_bprintf(out, ",SUBTITLES=\"subtitles\"");
    if (found->caption_channels || found->caption_services)
        av_bprintf(out, ",CLOSED-CAPTIONS=\"captions\"");
    else if (!p->live) /* else players offer a track that is empty */
        av_bprintf(out, ",CLOSED-CAPTIONS=NONE");
    av_bprintf(out, "\n%s/" NVT_STREAM_PREFIX "%d.m3u8\n", p->folder, video->stream->index);
}

void nvt_hls_print_master(const nvt_presentation *p, AVBPrint *out)
{
    groups found = {0};
    for (int i = 0; i < p->rungs; i++) {
        found.caption_channels |= p->renditions[i].caption_channels;
        found.caption_services |= p->renditions[i].caption_services;
    }
    av_bprintf(out, "#EXTM3U\n#EXT-X-VERSION:%d\n#EXT-X-INDEPENDENT-SEGMENTS\n", found.caption_services ? 7 : 6);
    print_audio_group(p, &found, out);
    print_subtitle_group(p, &found, out);
    print_caption_group(&found, out);
    for (int i = 0; i < p->rungs; i++)
        if (p->renditions[i].count > 0)
            print_rung(p, &p->renditions[i], &found, out);
}

void nvt_hls_print_media(const nvt_presentation *p, const nvt_rendition *r, AVBPrint *out)
{
    /* Subtitles are one segment, and may have a target of their own. */
    int target = is_text(r) ? (int)fmin(ceil(r->longest), 1e9) : p->target;
    av_bprintf(out, "#EXTM3U\n#EXT-X-VERSION:6\n#EXT-X-TARGETDURATION:%d\n#EXT-X-MEDIA-SEQUENCE:%" PRId64 "\n", target,
               r->first + r->unlisted);
    if (r->discontinuities > 0)
        av_bprintf(out, "#EXT-X-DISCONTINUITY-SEQUENCE:%" PRId64 "\n", r->discontinuities);
    if (p->window == 0)
        av_bprintf(out, "#EXT-X-PLAYLIST-TYPE:%s\n", p->grows ? "EVENT" : "VOD");
    av_bprintf(out, "#EXT-X-INDEPENDENT-SEGMENTS\n");
    char name[NVT_FILE_NAME_SIZE];
    for (int i = r->unlisted, header = 0; i < r->count - r->withheld; header = r->segments[i++].header) {
        const nvt_segment *segment = &r->segments[i];
        if (segment->discontinuity)
            av_bprintf(out, "#EXT-X-DISCONTINUITY\n");
        if (segment->header != header) {
            nvt_header_name(r, segment->header, name);
            av_bprintf(out, "#EXT-X-MAP:URI=\"%s\"\n", name);
        }
        nvt_segment_name(r, i, name);
        av_bprintf(out, "#EXTINF:");
        print_decimal(out, nvt_rendition_seconds(r, segment->duration), 6);
        av_bprintf(out, ",\n%s\n", name);
    }
    if (p->ended)
        av_bprintf(out, "#EXT-X-ENDLIST\n");
}
