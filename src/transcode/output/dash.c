#include "transcode/output/dash.h"

#include "transcode/common/av_compat.h"

#include <libavutil/time.h>

#include <math.h>
#include <time.h>

static void print_span(AVBPrint *out, const char *name, double seconds)
{
    int64_t ms = (int64_t)ceil(fmax(seconds, 0) * 1000 - 1e-6);
    av_bprintf(out, " %s=\"PT%" PRId64 ".%03dS\"", name, ms / 1000, (int)(ms % 1000));
}

static void print_date(AVBPrint *out, const char *name, int64_t microseconds)
{
    struct tm date = {0};
    gmtime_r(&(time_t){microseconds / AV_TIME_BASE}, &date);
    av_bprintf(out, " %s=\"", name);
    av_bprint_strftime(out, "%Y-%m-%dT%H:%M:%S", &date);
    av_bprintf(out, ".%03dZ\"", (int)(microseconds / 1000 % 1000));
}

static void print_title(AVBPrint *out, const AVDictionary *tags, const char *before, const char *after)
{
    char title[NVT_LABEL_SIZE];
    nvt_clean_title(tags, title);
    if (!*title)
        return;
    av_bprintf(out, "%s", before);
    av_bprint_escape(out, title, NULL, AV_ESCAPE_MODE_XML, 0);
    av_bprintf(out, "%s\n", after);
}

static void print_descriptor(AVBPrint *out, const char *element, const char *scheme, const char *value)
{
    av_bprintf(out, "      <%s schemeIdUri=\"%s\"", element, scheme);
    if (value)
        av_bprintf(out, " value=\"%s\"", value);
    av_bprintf(out, "/>\n");
}

static void print_role(AVBPrint *out, const char *role)
{
    print_descriptor(out, "Role", "urn:mpeg:dash:role:2011", role);
}

/* Seconds on the segments' clock. What is left of a stream with a window starts where that does. */
static double period_start(const nvt_presentation *p)
{
    const nvt_rendition *video = &p->renditions[0];
    bool cut = p->ended && video->unlisted > 0;
    return cut ? nvt_rendition_seconds(video, video->segments[video->unlisted].start) : NVT_SEGMENT_ORIGIN;
}

static void print_timeline(const nvt_presentation *p, const nvt_rendition *r, AVBPrint *out)
{
    char header[NVT_FILE_NAME_SIZE];
    nvt_header_name(r, 1, header);
    av_bprintf(out,
               "        <SegmentTemplate timescale=\"%d\" presentationTimeOffset=\"%lld\" initialization=\"%s/%s\" "
               "media=\"%s/" NVT_STREAM_PREFIX "%d-$Number%%05d$.m4s\" startNumber=\"%" PRId64 "\">\n"
               "          <SegmentTimeline>\n",
               r->time_base.den, llround(period_start(p) * r->time_base.den), p->folder, header, p->folder,
               r->stream->index, r->first + r->unlisted);
    int64_t end = -1;
    for (int i = r->unlisted, count = r->count - r->withheld; i < count;) {
        nvt_segment first = r->segments[i];
        int run = 1;
        while (i + run < count && r->segments[i + run].duration == first.duration &&
               r->segments[i + run].start == first.start + run * first.duration)
            run++;
        av_bprintf(out, "            <S");
        if (first.start != end)
            av_bprintf(out, " t=\"%" PRId64 "\"", first.start);
        av_bprintf(out, " d=\"%" PRId64 "\"", first.duration);
        if (run > 1)
            av_bprintf(out, " r=\"%d\"", run - 1);
        av_bprintf(out, "/>\n");
        end = first.start + run * first.duration;
        i += run;
    }
    av_bprintf(out, "          </SegmentTimeline>\n        </SegmentTemplate>\n      </Representation>\n");
}

static void open_representation(const nvt_rendition *r, const char *kind, AVBPrint *out)
{
    av_bprintf(out, "      <Representation id=\"%d\" mimeType=\"%s/mp4\" codecs=\"%s\" bandwidth=\"%" PRId64 "\"",
               r->stream->index, kind, r->codec, r->peak);
}

static void print_colors(const AVCodecParameters *video, AVBPrint *out)
{
    const struct {
        const char *name;
        int code;
    } codes[] = {{"ColourPrimaries", video->color_primaries},
                 {"TransferCharacteristics", video->color_trc},
                 {"MatrixCoefficients", video->color_space}};
    for (size_t i = 0; i < sizeof codes / sizeof *codes; i++)
        av_bprintf(out, "      <SupplementalProperty schemeIdUri=\"urn:mpeg:mpegB:cicp:%s\" value=\"%d\"/>\n",
                   codes[i].name, codes[i].code);
}

static void print_video(const nvt_presentation *p, AVBPrint *out)
{
    const nvt_rendition *first = &p->renditions[0];
    av_bprintf(out,
               "    <AdaptationSet id=\"0\" contentType=\"video\" segmentAlignment=\"true\" startWithSAP=\"1\">\n");
    enum AVColorTransferCharacteristic transfer = first->stream->codecpar->color_trc;
    if (transfer == AVCOL_TRC_SMPTE2084 || transfer == AVCOL_TRC_ARIB_STD_B67)
        print_colors(first->stream->codecpar, out);
    if (first->caption_channels)
        print_descriptor(out, "Accessibility", "urn:scte:dash:cc:cea-608:2015", NULL);
    if (first->caption_services)
        print_descriptor(out, "Accessibility", "urn:scte:dash:cc:cea-708:2015", NULL);
    print_role(out, "main");
    for (const nvt_rendition *r = first; r < first + p->rungs; r++) {
        if (r->count == 0)
            continue;
        const AVCodecParameters *video = r->stream->codecpar;
        AVRational pixel = video->sample_aspect_ratio.num ? video->sample_aspect_ratio : (AVRational){1, 1};
        AVRational rate = nvt_rendition_frame_rate(r);
        open_representation(r, "video", out);
        av_bprintf(out, " width=\"%d\" height=\"%d\" sar=\"%d:%d\"", video->width, video->height, pixel.num, pixel.den);
        if (rate.num > 0)
            av_bprintf(out, " frameRate=\"%d/%d\"", rate.num, rate.den);
        av_bprintf(out, ">\n");
        print_timeline(p, r, out);
    }
    av_bprintf(out, "    </AdaptationSet>\n");
}

/* Closes the tag of an adaptation set. */
static void print_language_and_label(const nvt_rendition *r, AVBPrint *out)
{
    char language[NVT_LANGUAGE_SIZE];
    if (nvt_rendition_language(r, language))
        av_bprintf(out, " lang=\"%s\"", language);
    av_bprintf(out, ">\n");
    print_title(out, r->stream->metadata, "      <Label>", "</Label>");
}

static void print_audio(const nvt_presentation *p, const nvt_rendition *r, AVBPrint *out)
{
    int index = r->stream->index, disposition = r->stream->disposition;
    av_bprintf(out, "    <AdaptationSet id=\"%d\" contentType=\"audio\" segmentAlignment=\"true\" startWithSAP=\"1\"",
               index - p->rungs + 1);
    if (index == nvt_default_audio(p)) /* dash.js goes by this and then by the bitrate, not by the role */
        av_bprintf(out, " selectionPriority=\"2\"");
    print_language_and_label(r, out);
    if (disposition & AV_DISPOSITION_VISUAL_IMPAIRED)
        print_descriptor(out, "Accessibility", "urn:mpeg:dash:role:2011", "description");
    print_role(out, index == nvt_default_audio(p)          ? "main"
                    : disposition & AV_DISPOSITION_COMMENT ? "commentary"
                    : disposition & AV_DISPOSITION_DUB     ? "dub"
                                                           : "alternate");
    open_representation(r, "audio", out);
    av_bprintf(out,
               " audioSamplingRate=\"%d\">\n        <AudioChannelConfiguration "
               "schemeIdUri=\"urn:mpeg:dash:23003:3:audio_channel_configuration:2011\" value=\"%d\"/>\n",
               r->stream->codecpar->sample_rate, nvt_av_channels(r->stream->codecpar));
    print_timeline(p, r, out);
    av_bprintf(out, "    </AdaptationSet>\n");
}

static void print_subtitles(const nvt_presentation *p, const nvt_rendition *r, AVBPrint *out)
{
    int index = r->stream->index, disposition = r->stream->disposition;
    av_bprintf(out, "    <AdaptationSet id=\"%d\" contentType=\"text\" mimeType=\"text/vtt\"", index - p->rungs + 1);
    print_language_and_label(r, out);
    print_role(out, disposition & AV_DISPOSITION_FORCED             ? "forced-subtitle"
                    : disposition & AV_DISPOSITION_HEARING_IMPAIRED ? "caption"
                                                                    : "subtitle");
    if (disposition & AV_DISPOSITION_DEFAULT)
        print_role(out, "main");
    char name[NVT_FILE_NAME_SIZE];
    nvt_segment_name(r, 0, name);
    av_bprintf(out,
               "      <Representation id=\"%d\" bandwidth=\"%" PRId64 "\">\n        <BaseURL>%s/%s</BaseURL>\n"
               "      </Representation>\n    </AdaptationSet>\n",
               index, r->peak, p->folder, name);
}

static void print_timing(const nvt_presentation *p, AVBPrint *out)
{
    double longest = 0, end = 0;
    for (const nvt_rendition *r = p->renditions; r < p->renditions + p->stream_list->nb_streams; r++) {
        longest = nvt_rendition_is(r, AVMEDIA_TYPE_SUBTITLE) ? longest : FFMAX(longest, r->longest);
        end = FFMAX(end, nvt_rendition_end(r));
    }
    av_bprintf(out, " type=\"%s\"", p->ended ? "static" : "dynamic");
    if (p->ended) {
        print_span(out, "mediaPresentationDuration", end - period_start(p));
    } else {
        longest = FFMAX(longest, p->target + 0.5);
        print_date(out, "availabilityStartTime", p->began);
        print_date(out, "publishTime", av_gettime());
        print_span(out, "minimumUpdatePeriod", p->segment);
        print_span(out, "suggestedPresentationDelay", 2 * p->segment);
    }
    if (!p->ended && p->window > 0)
        print_span(out, "timeShiftBufferDepth", p->window * p->segment);
    print_span(out, "maxSegmentDuration", longest);
    print_span(out, "minBufferTime", 2 * longest);
}

void nvt_dash_print(const nvt_presentation *p, AVBPrint *out)
{
    av_bprintf(out, "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<MPD xmlns=\"urn:mpeg:dash:schema:mpd:2011\" "
                    "profiles=\"urn:mpeg:dash:profile:isoff-live:2011\"");
    print_timing(p, out);
    av_bprintf(out, ">\n");
    print_title(out, p->stream_list->metadata, "  <ProgramInformation><Title>", "</Title></ProgramInformation>");
    av_bprintf(out, "  <Period id=\"0\" start=\"PT0S\">\n");
    print_video(p, out);
    for (const nvt_rendition *r = p->renditions + p->rungs; r < p->renditions + p->stream_list->nb_streams; r++)
        if (r->count > 0)
            (nvt_rendition_is(r, AVMEDIA_TYPE_AUDIO) ? print_audio : print_subtitles)(p, r, out);
    av_bprintf(out, "  </Period>\n</MPD>\n");
}
