/** @file
 *  What HLS playlists and DASH manifests say: a presentation's streams, measured from their packets and segments. */
#ifndef NVT_TRANSCODE_OUTPUT_RENDITION_H
#define NVT_TRANSCODE_OUTPUT_RENDITION_H

#include "core/settings.h"
#include "transcode/common/language.h"
#include "transcode/output/codec_string.h"

#include <libavformat/avformat.h>

/** All files of stream N start with this and N. */
#define NVT_STREAM_PREFIX "stream"

/** Segments have no edit lists, which players ignore, and no negative times. So time 0 is this many seconds on their
 *  clock, which leaves room for reordering and for an audio encoder's priming. */
#define NVT_SEGMENT_ORIGIN 10

#define NVT_FILE_NAME_SIZE 48
#define NVT_LABEL_SIZE 400
#define NVT_RATE_FRAMES 4

typedef struct nvt_segment {
    int64_t start, duration; /* in the rendition's time base, on the segments' clock */
    int header;              /* which initialisation segment it needs, from 1; 0 for MPEG-TS */
    bool discontinuity;      /* it is the first of a later run */
} nvt_segment;

typedef struct nvt_segment_size {
    int64_t bytes;
    double seconds;
} nvt_segment_size;

/** Starts zeroed, but for the first three. */
typedef struct nvt_rendition {
    const AVStream *stream;
    AVRational time_base;
    int64_t first; /* the number in the name of segments[0] */

    nvt_segment *segments; /* those on disk; from av_realloc() */
    int count, capacity;
    int unlisted;            /* the oldest, which have left the playlist */
    int withheld;            /* the newest, which are not in it yet */
    int64_t discontinuities; /* among all that have left it */

    char codec[NVT_CODEC_STRING_SIZE];
    char first_codec[NVT_CODEC_STRING_SIZE]; /* that of the first header, where a later one differs */
    nvt_segment_size total, last;
    double longest; /* seconds */
    int64_t peak;   /* bits a second */

    double frame_rate; /* the highest */
    int64_t frames, times[NVT_RATE_FRAMES];
    unsigned caption_channels; /* of CEA-608: bit 0 is CC1 */
    uint64_t caption_services; /* of CEA-708: bit 1 is service 1 */
} nvt_rendition;

typedef struct nvt_presentation {
    const AVFormatContext *stream_list;
    int rungs;
    nvt_rendition *renditions; /* one for each stream */
    const char *folder;        /* of the streams' files, beside the playlist; needs no escaping */
    double segment;            /* the seconds that one is meant to last */
    int target;                /* HLS's bound on that, which a live playlist may never change */
    int window;                /* how many segments are listed at least; 0 for all */
    bool live, ended;
    bool grows;    /* it is live, or a later run may add to it */
    int64_t began; /* the wall's time at time 0, in microseconds from 1970 */
} nvt_presentation;

/** Whether it is of that kind, and has a segment. */
static inline bool nvt_rendition_is(const nvt_rendition *rendition, enum AVMediaType kind)
{
    return rendition->count > 0 && rendition->stream->codecpar->codec_type == kind;
}

/** False if memory ran out. */
bool nvt_rendition_add(nvt_rendition *rendition, nvt_segment segment);

/** Counts a segment into the bitrates. @p usual is the length that segments are meant to have. */
void nvt_rendition_measure(nvt_rendition *rendition, nvt_segment_size segment, double usual);

/** Notes the frame rate and the captions of a video packet in the stream's time base. */
void nvt_rendition_see(nvt_rendition *rendition, const AVPacket *packet);

/** Moves the window on. Returns how many of the oldest segments are due for removal, by nvt_rendition_forget(). */
int nvt_rendition_slide(nvt_rendition *rendition, const nvt_presentation *presentation);
void nvt_rendition_forget(nvt_rendition *rendition, int count);

double nvt_rendition_seconds(const nvt_rendition *rendition, int64_t ticks);
int64_t nvt_bit_rate(nvt_segment_size size);

/** Of its last segment, in seconds on the segments' clock; 0 if it has none. */
double nvt_rendition_end(const nvt_rendition *rendition);

/** The stated rate, unless a higher one was measured. */
AVRational nvt_rendition_frame_rate(const nvt_rendition *rendition);

/** The name of the file of segments[index], and that of an initialisation segment. */
void nvt_segment_name(const nvt_rendition *rendition, int index, char name[NVT_FILE_NAME_SIZE]);
void nvt_header_name(const nvt_rendition *rendition, int header, char name[NVT_FILE_NAME_SIZE]);

/** False, and "", if the stream has none. */
bool nvt_rendition_language(const nvt_rendition *rendition, char tag[NVT_LANGUAGE_SIZE]);

/** The start of a "title" tag as one line of valid UTF-8, or "". */
void nvt_clean_title(const AVDictionary *tags, char title[NVT_LABEL_SIZE]);

/** The audio that plays unless the viewer chooses, or -1. */
int nvt_default_audio(const nvt_presentation *presentation);

#endif
