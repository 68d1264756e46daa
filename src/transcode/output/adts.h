/** @file
 *  AAC from MPEG-TS describes itself in a header on each packet (ADTS). Other containers want that once, in front, so
 *  the output's start is put off until each such stream has shown its first packet. Results are FFmpeg's codes. */
#ifndef NVT_TRANSCODE_OUTPUT_ADTS_H
#define NVT_TRANSCODE_OUTPUT_ADTS_H

#include <libavcodec/bsf.h>
#include <libavformat/avformat.h>

#include <stdbool.h>

/** Whether it is AAC whose channels are listed in a program config element, for want of a number for their layout. */
bool nvt_aac_lists_channels(const AVCodecParameters *audio);

/** Zeroed, it does nothing. */
typedef struct nvt_adts {
    AVFormatContext *stream_list; /* borrowed; its streams get their extradata here */
    AVBSFContext **filters;       /* for each stream, or NULL */
    int awaited;                  /* streams that have no extradata yet; the owner zeroes it when it waits no longer */
} nvt_adts;

int nvt_adts_start(nvt_adts *adts, AVFormatContext *stream_list);

/** Takes the header off; false if the packet is beyond use. */
bool nvt_adts_strip(nvt_adts *adts, AVPacket *packet);

void nvt_adts_end(nvt_adts *adts);

#endif
