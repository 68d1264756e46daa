/** @file
 *  One opening of a file, pipe or URL by libavformat, which is kept from reading anything that the user did not name.
 */
#ifndef NVT_TRANSCODE_INPUT_DEMUXER_H
#define NVT_TRANSCODE_INPUT_DEMUXER_H

#include "transcode/common/packet_queue.h"
#include "transcode/input/hls_parts.h"
#include "transcode/input/source.h"

typedef struct nvt_demuxer {
    /* The owner sets these, and keeps the struct in one place. */
    const nvt_settings *settings;
    const char *shown;
    nvt_io_watch watch;

    const nvt_scheme *scheme; /* NULL unless it is a URL */
    AVFormatContext *format;
    AVIOContext *io;
    int fd;        /* what io reads, or -1 */
    bool seekable; /* a regular file, or one on the web that can be read in parts */
    nvt_web web;
    nvt_hls_parts parts;
    uint8_t head[NVT_HEAD_SIZE];
    int64_t roq_end;             /* the position behind the latest packet of RoQ */
    bool timed[NVT_MAX_STREAMS]; /* the stream's first packet has been given */
    nvt_packet_queue ahead;      /* read to find the time of such a packet */
    int ahead_error;             /* what ended that, or 0 */
} nvt_demuxer;

/** Opens and probes; on failure it is left closed. @p timeout is the seconds that a connection may take. */
nvt_status nvt_demuxer_open(nvt_demuxer *demuxer, double timeout, nvt_error *err);

/** av_read_frame() with the timeout. An error of the byte stream is not taken for its end. */
int nvt_demuxer_read(nvt_demuxer *demuxer, AVPacket *packet);

/** Turns FFmpeg's code into NVT_ERR_INPUT or NVT_ERR_CANCELLED. */
nvt_status nvt_demuxer_fail(const nvt_demuxer *demuxer, int code, nvt_error *err);

/** Whether io is one of download.h. */
bool nvt_demuxer_downloads(const nvt_demuxer *demuxer);

/** It can be opened again afterwards. */
void nvt_demuxer_close(nvt_demuxer *demuxer);

#endif
