/** @file
 *  An HTTP reply as a byte stream that goes on where it broke off, and that tells its end from a break. Results are
 *  FFmpeg's codes. */
#ifndef NVT_TRANSCODE_INPUT_DOWNLOAD_H
#define NVT_TRANSCODE_INPUT_DOWNLOAD_H

#include "transcode/common/network.h"

#define NVT_REPLY_START_SIZE (64 * 1024)

/** What the downloads of one input share. Its owner fills in the first three, and may change the patience any time. */
typedef struct nvt_web {
    const nvt_settings *settings;
    nvt_io_watch *watch;
    double patience; /* seconds for which a failure is retried; negative for no limit */
    bool gave_up;    /* the patience has run out once */
    bool warned;
} nvt_web;

/** The first bytes of a reply, by which a file that is sent again differs from a live stream. */
typedef struct nvt_reply_start {
    int size;
    uint8_t data[NVT_REPLY_START_SIZE];
} nvt_reply_start;

/** @p options are the protocol's, and may be NULL. The first request is repeated only if @p insist.
 *  Reading gives AVERROR(ESTALE) if the server has other content after a break. */
int nvt_download_open(nvt_web *web, const char *url, const AVDictionary *options, bool insist, AVIOContext **io);

/** Whether it ended by the server's closing the connection, with no length or last chunk to show that all had come. */
bool nvt_download_was_closed(const AVIOContext *io);

const nvt_reply_start *nvt_download_start(const AVIOContext *io);

void nvt_download_close(AVIOContext **io);

#endif
