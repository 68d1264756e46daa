/** @file
 *  Cuts one stream into segments of MPEG-TS or fragmented MP4, in memory. They hold none of the input's tags but the
 *  language, since they are for publishing. Results are FFmpeg's codes. */
#ifndef NVT_TRANSCODE_OUTPUT_SEGMENTER_H
#define NVT_TRANSCODE_OUTPUT_SEGMENTER_H

#include "transcode/common/packet_queue.h"
#include "transcode/output/rendition.h"
#include "transcode/output/sample_entry.h"

typedef struct nvt_segmenter nvt_segmenter;

/** Keeps an initialisation segment, if @p segment is NULL, or else a segment. It may change the data. */
typedef int nvt_segment_fn(nvt_segmenter *from, const nvt_segment *segment, uint8_t *data, int size);

struct nvt_segmenter {
    /* The owner sets these, and zeroes the rest. */
    nvt_rendition *rendition; /* gets its time base and codec here */
    const nvt_presentation *presentation;
    bool fragments;
    int64_t origin; /* where time 0 is on the segments' clock, in microseconds */
    int header;     /* the number of the latest initialisation segment */
    nvt_segment_fn *store;
    void *user;

    AVFormatContext *format;
    bool header_due;
    nvt_sample_entry entry;
    nvt_packet_queue held; /* an MP4 sample's length is known only from the next */
    bool first_placed;     /* the oldest that is held has been given its segment */
    int64_t grid, number;  /* the PTS that segments are counted from, and the count for the present one */
    int64_t start, end;    /* of the present one; start is AV_NOPTS_VALUE while it is empty */
    int64_t latest;        /* its highest PTS */
    int64_t last_dts;
    int written;
};

int nvt_segmenter_start(nvt_segmenter *segmenter);

/** Takes a packet in the time base of the rendition's stream. */
int nvt_segmenter_write(nvt_segmenter *segmenter, AVPacket *packet);

int nvt_segmenter_finish(nvt_segmenter *segmenter);
void nvt_segmenter_free(nvt_segmenter *segmenter);

#endif
