/** @file
 *  The top playlists of HLS and DASH. libavformat's own guess at bandwidths, and leave out the profile and level of
 *  some codecs; players choose by both. */
#ifndef NVT_TRANSCODE_OUTPUT_PLAYLIST_H
#define NVT_TRANSCODE_OUTPUT_PLAYLIST_H

#include <libavformat/avformat.h>
#include <libavutil/bprint.h>

#include <stdbool.h>

/** All files of stream N start with this and N. */
#define NVT_STREAM_PREFIX "stream"

typedef struct nvt_segment_size {
    int64_t bytes;
    double seconds;
} nvt_segment_size;

/** What is known of one stream from its files. */
typedef struct nvt_rendition {
    char codec[48]; /* as in RFC 6381 */
    int segments;
    long next_number; /* in the name of the first segment that is not counted yet */
    nvt_segment_size total, last;
    double longest; /* seconds */
    int64_t peak;   /* bits a second */
} nvt_rendition;

/** Names the codec as far as its parameters tell. */
void nvt_rendition_start(nvt_rendition *rendition, const AVCodecParameters *codec);

/** Names the video codec from the record in an MP4 initialisation segment. */
void nvt_rendition_read_init(nvt_rendition *rendition, const uint8_t *data, size_t size);

/** @p target is the length that segments are meant to have. */
void nvt_rendition_add(nvt_rendition *rendition, nvt_segment_size segment, double target);

typedef struct nvt_presentation {
    const AVFormatContext *stream_list;
    int rungs;
    const nvt_rendition *renditions; /* one for each stream */
    const char *folder;              /* of the streams' files, beside the playlist; needs no escaping */
} nvt_presentation;

void nvt_print_master(const nvt_presentation *presentation, AVBPrint *out);

/** Copies the DASH muxer's manifest with the true codecs, bandwidths, longest segment and folder. */
void nvt_print_manifest(const nvt_presentation *presentation, const char *draft, AVBPrint *out);

/** The stream's language tag, or NULL if it has none that is well formed. */
const char *nvt_playlist_language(const AVStream *stream);

#endif
