#include "transcode/output/earlier_run.h"

#include "core/error.h"

#include <libavutil/avstring.h>
#include <libavutil/bprint.h>
#include <libavutil/eval.h>
#include <libavutil/parseutils.h>
#include <libavutil/time.h>

#include <math.h>
#include <sys/stat.h>

#define MAX_FILE_SIZE (256 << 20)
#define MAX_SEGMENTS 5000000
#define MAX_NUMBER (INT64_C(1) << 40) /* of segments or seconds; far from any overflow */
#define MAX_TICKS (INT64_C(1) << 56)

/* With a zero byte after it. NULL if it cannot be read. */
static char *read_file(const char *folder, const char *name, int *size)
{
    char *path = folder ? av_asprintf("%s/%s", folder, name) : av_strdup(name);
    struct stat about;
    bool plain = path && stat(path, &about) == 0 && S_ISREG(about.st_mode) && about.st_size <= MAX_FILE_SIZE;
    FILE *file = plain ? fopen(path, "re") : NULL;
    av_free(path);
    if (!file)
        return NULL;
    char *data = av_mallocz(about.st_size + 1);
    *size = data ? (int)fread(data, 1, about.st_size, file) : 0;
    fclose(file);
    return data;
}

static int64_t number_in(const char *text, int64_t most)
{
    return av_clip64(strtoll(text, NULL, 10), 0, most);
}

static int64_t end_of(const nvt_rendition *r)
{
    return r->count ? r->segments[r->count - 1].start + r->segments[r->count - 1].duration
                    : av_rescale_q(NVT_SEGMENT_ORIGIN, (AVRational){1, 1}, r->time_base);
}

static bool add(nvt_rendition *r, nvt_segment segment)
{
    return r->count < MAX_SEGMENTS && segment.duration > 0 && segment.start <= MAX_TICKS &&
           nvt_rendition_add(r, segment);
}

bool nvt_hls_parse_media(const char *text, nvt_rendition *r, int *target)
{
    nvt_segment next = {0};
    for (const char *line = text, *rest; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        if (av_strstart(line, "#EXT-X-TARGETDURATION:", &rest)) {
            *target = FFMAX(*target, (int)number_in(rest, 1000000));
        } else if (av_strstart(line, "#EXT-X-MEDIA-SEQUENCE:", &rest) && r->count == 0) {
            r->first = number_in(rest, MAX_NUMBER);
        } else if (av_strstart(line, "#EXT-X-DISCONTINUITY-SEQUENCE:", &rest)) {
            r->discontinuities = number_in(rest, MAX_NUMBER);
        } else if (av_strstart(line, "#EXT-X-DISCONTINUITY", NULL)) {
            next.discontinuity = true;
        } else if (av_strstart(line, "#EXT-X-MAP:URI=\"" NVT_STREAM_PREFIX, &rest)) {
            rest += strspn(rest, "0123456789");
            next.header = av_strstart(rest, "-init-", &rest) ? (int)number_in(rest, INT_MAX / 2) : 1;
        } else if (av_strstart(line, "#EXTINF:", &rest)) {
            double seconds = av_strtod(rest, NULL);
            next.duration = seconds > 0 && seconds < 1e6 ? llround(seconds / av_q2d(r->time_base)) : 0;
        } else if (!strchr("#\r\n", *line)) {
            char name[NVT_FILE_NAME_SIZE];
            next.start = end_of(r);
            if (!add(r, next))
                return false;
            nvt_segment_name(r, r->count - 1, name);
            if (!av_strstart(line, name, NULL))
                return false;
            next = (nvt_segment){.header = next.header};
        }
    }
    return r->count > 0;
}

/* Of the element that starts at @p element; -1 if it has none. */
static int64_t attribute(const char *element, const char *name, int64_t most)
{
    char start[32];
    snprintf(start, sizeof start, " %s=\"", name);
    const char *found = memmem(element, strcspn(element, ">"), start, strlen(start));
    return found ? number_in(found + strlen(start), most) : -1;
}

static const char *find_representation(const char *text, int index)
{
    char start[40];
    snprintf(start, sizeof start, "<Representation id=\"%d\"", index);
    return strstr(text, start);
}

bool nvt_dash_parse_timeline(const char *text, nvt_rendition *r)
{
    const char *at = find_representation(text, r->stream->index);
    at = at ? strstr(at, "<SegmentTemplate") : NULL;
    const char *end = at ? strstr(at, "</SegmentTemplate>") : NULL;
    if (!end || attribute(at, "timescale", INT_MAX) != r->time_base.den ||
        attribute(at, "presentationTimeOffset", MAX_TICKS) < 0)
        return false;
    r->first = FFMAX(attribute(at, "startNumber", MAX_NUMBER), 0);
    while ((at = strstr(at + 1, "<S ")) && at < end) {
        int64_t start = attribute(at, "t", MAX_TICKS), duration = attribute(at, "d", MAX_NUMBER);
        for (int64_t left = FFMAX(attribute(at, "r", MAX_SEGMENTS), 0); left >= 0; left--, start = -1)
            if (!add(r, (nvt_segment){start >= 0 ? start : end_of(r), duration, 1, false}))
                return false;
    }
    return r->count > 0;
}

static int count_of(const char *text, const char *part)
{
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static bool size_on_disk(const nvt_earlier_run *run, const nvt_rendition *r, int index, int64_t *size)
{
    char name[NVT_FILE_NAME_SIZE];
    nvt_segment_name(r, index, name);
    char *path = av_asprintf("%s/%s", run->folder, name);
    struct stat about;
    bool found = path && stat(path, &about) == 0;
    *size = found ? about.st_size : 0;
    av_free(path);
    return found;
}

/* The rungs' playlists are written one after another, so a run that ended in between has left some a segment short. */
static void catch_up(const nvt_earlier_run *run, nvt_rendition *r, const nvt_rendition *ahead)
{
    for (int64_t at, size; (at = r->first + r->count - ahead->first) >= 0 && at < ahead->count;) {
        nvt_segment next = ahead->segments[at];
        next.start = end_of(r);
        next.header = r->segments[r->count - 1].header + (run->fragments && next.discontinuity);
        if (!add(r, next))
            return;
        if (!size_on_disk(run, r, r->count - 1, &size)) {
            r->count--;
            return;
        }
    }
}

/* A track that had no sound yet has no playlist. */
static bool read_hls(const nvt_earlier_run *run, nvt_presentation *p)
{
    int size, count = (int)p->stream_list->nb_streams;
    char *text = read_file(NULL, run->hls, &size);
    bool fits = text && count_of(text, "\n#EXT-X-STREAM-INF:") == p->rungs;
    for (int i = 0; fits && i <= count; i++) {
        char name[NVT_FILE_NAME_SIZE];
        snprintf(name, sizeof name, NVT_STREAM_PREFIX "%d.m3u8", i);
        av_free(text);
        text = read_file(run->folder, name, &size);
        nvt_rendition *r = &p->renditions[i];
        if (!text || i == count)
            fits = !text && i >= p->rungs;
        else
            fits = nvt_hls_parse_media(text, r, &p->target) && (r->segments[r->count - 1].header > 0) == run->fragments;
    }
    av_free(text);
    for (int i = 1; fits && i < p->rungs; i++)
        catch_up(run, &p->renditions[i], &p->renditions[0]);
    return fits;
}

/* Where both list the same segments, HLS knows their headers and DASH their times. */
static bool read_timeline(const char *text, nvt_rendition *r)
{
    if (r->count == 0)
        return nvt_dash_parse_timeline(text, r);
    nvt_rendition timed = {.stream = r->stream, .time_base = r->time_base};
    bool fits = nvt_dash_parse_timeline(text, &timed);
    for (int i = 0; fits && i < r->count; i++) {
        int64_t at = r->first + i - timed.first;
        nvt_segment *segment = &r->segments[i];
        if (at >= 0 && at < timed.count) {
            segment->start = timed.segments[at].start;
            segment->duration = timed.segments[at].duration;
        } else if (i > 0) {
            segment->start = segment[-1].start + segment[-1].duration;
        }
    }
    av_free(timed.segments);
    return fits;
}

static bool read_dash(const nvt_earlier_run *run, nvt_presentation *p, int64_t *began)
{
    int size, count = (int)p->stream_list->nb_streams;
    char *text = read_file(NULL, run->dash, &size);
    bool fits = text && count_of(text, " mimeType=\"video/") == p->rungs && !find_representation(text, count);
    for (int i = 0; fits && i < count; i++)
        fits = find_representation(text, i) ? read_timeline(text, &p->renditions[i]) : i >= p->rungs;
    static const char mark[] = " availabilityStartTime=\"";
    char *date = fits ? strstr(text, mark) : NULL;
    if (date) {
        date += strlen(mark);
        *strchrnul(date, '"') = '\0';
        fits = av_parse_time(began, date, 0) >= 0;
    }
    av_free(text);
    return fits;
}

/* Segments that have left the playlist are still to be removed in their turn. */
static void take_stock(const nvt_earlier_run *run, nvt_rendition *r, double usual)
{
    int64_t size;
    for (int i = 0; i < r->count; i++)
        if (size_on_disk(run, r, i, &size))
            nvt_rendition_measure(r, (nvt_segment_size){size, nvt_rendition_seconds(r, r->segments[i].duration)},
                                  usual);
    while (r->count > 0 && r->first > 0) {
        r->first--;
        if (!size_on_disk(run, r, 0, &size) || !nvt_rendition_add(r, r->segments[0])) {
            r->first++;
            break;
        }
        memmove(r->segments + 1, r->segments, (r->count - 1) * sizeof *r->segments);
        r->unlisted++;
    }
}

nvt_status nvt_earlier_run_read(nvt_earlier_run *run, nvt_presentation *p, nvt_error *err)
{
    const int64_t origin = NVT_SEGMENT_ORIGIN * (int64_t)AV_TIME_BASE, priming = AV_TIME_BASE / 4;
    int64_t began = AV_NOPTS_VALUE, now = av_gettime();
    if ((run->hls && !read_hls(run, p)) || (run->dash && !read_dash(run, p, &began)))
        return nvt_fail(
            err, NVT_ERR_OUTPUT,
            "cannot go on with %s: it has other rungs, tracks or segments than this job, or another program "
            "wrote it; use the options that made it, or --overwrite and not --append",
            run->hls ? run->hls : run->dash);
    run->end = origin;
    for (nvt_rendition *r = p->renditions; r < p->renditions + p->stream_list->nb_streams; r++) {
        run->end = FFMAX(run->end, av_rescale_q(end_of(r), r->time_base, AV_TIME_BASE_Q));
        take_stock(run, r, p->segment);
    }
    run->end += priming; /* the new sound starts before time 0, and may not overlap the old */
    if (began != AV_NOPTS_VALUE && p->live)
        run->end = FFMAX(run->end, origin + now - began);
    p->began = began != AV_NOPTS_VALUE ? began : now - (run->end - origin);
    return NVT_OK;
}

uint8_t *nvt_earlier_header(const nvt_earlier_run *run, const nvt_rendition *r, int *size)
{
    char name[NVT_FILE_NAME_SIZE];
    nvt_header_name(r, 1, name);
    return (uint8_t *)read_file(run->folder, name, size);
}
