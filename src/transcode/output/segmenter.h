/** @file
 *  Cuts one stream into segments of MPEG-TS or fragmented MP4, in memory. They hold none of the input's tags but the
 *  language, since they are for publishing. Results are FFmpeg's codes. */
#ifndef NVT_TRANSCODE_OUTPUT_SEGMENTER_H
#define NVT_TRANSCODE_OUTPUT_SEGMENTER_H

#include "transcode/common/packet_queue.h"
#include "transcode/output/rendition.h"
#include "transcode/output/sample_entry.h"

/** More than an encoder can lag behind the copy rung, should each key frame change the parameter sets. */
#define NVT_KEPT_CUTS 256

/** The latest key frames at which the copy rung started a segment though none was due. */
typedef struct nvt_copy_cuts {
    int64_t pts[NVT_KEPT_CUTS];
    int64_t count;
} nvt_copy_cuts;

typedef struct nvt_segmenter nvt_segmenter;

/** Keeps an initialisation segment, which may come again changed, if @p segment is NULL; or else a segment. */
typedef int nvt_segment_fn(nvt_segmenter *from, const nvt_segment *segment, const uint8_t *data, int size);

struct nvt_segmenter {
    /* The owner sets these, and zeroes the rest. */
    nvt_rendition *rendition; /* gets its time base and codec here */
    const nvt_presentation *presentation;
    bool fragments;
    int64_t origin; /* where time 0 is on the segments' clock, in microseconds */
    int64_t grid;   /* the PTS that segments are counted from; AV_NOPTS_VALUE for the first */
    nvt_segment_fn *store;
    void *user;
    bool leads;          /* new parameter sets start a segment: it is the copy rung, or the only one */
    nvt_copy_cuts *cuts; /* shared by the rungs of a ladder that has a copy rung; else NULL */

    AVFormatContext *format;
    int header; /* the number of the latest initialisation segment */
    bool header_due;
    uint8_t *header_data;
    int header_size;
    bool mixed;   /* the parameter sets have changed within the present segment */
    bool follows; /* an earlier run, whose last segment is the one before */
    nvt_sample_entry entry;
    nvt_packet_queue held; /* an MP4 sample's length is known only from the next */
    bool first_placed;     /* the oldest that is held has been given its segment */
    int64_t number;        /* that count for the present one; -1 at first */
    int64_t start, end;    /* of the present one; start is AV_NOPTS_VALUE while it is empty */
    int64_t latest;        /* its highest PTS */
    int64_t last_dts;
    int written;
};

int nvt_segmenter_start(nvt_segmenter *segmenter);

/** Before the first packet, if the rendition holds the segments of an earlier run. @p origin replaces the first, and
 *  @p header, which may be NULL, is one that must serve the new segments too. */
int nvt_segmenter_follow(nvt_segmenter *segmenter, int64_t origin, const uint8_t *header, int size);

/** Takes a packet in the time base of the rendition's stream. */
int nvt_segmenter_write(nvt_segmenter *segmenter, AVPacket *packet);

int nvt_segmenter_finish(nvt_segmenter *segmenter);
void nvt_segmenter_free(nvt_segmenter *segmenter);

#endif
