/** @file
 *  The files that a playlist names: which of them may be opened, and which could not be read. libavformat would pass
 *  over those in silence. Results are FFmpeg's codes. */
#ifndef NVT_TRANSCODE_INPUT_HLS_PARTS_H
#define NVT_TRANSCODE_INPUT_HLS_PARTS_H

#include "transcode/input/download.h"

/** What libavformat takes for a local input's folder, whose real name it might parse as a URL. */
#define NVT_LOCAL_FOLDER "file:/.input/"

/** Zeroed, it opens nothing. */
typedef struct nvt_hls_parts {
    nvt_web *web;          /* for a playlist on the web */
    const char *protocols; /* that it may use */
    char *folder;          /* for one on disk; from malloc() */
    bool live;

    bool strayed;   /* it named something that it may not */
    int failed;     /* parts that could not be read since the last that could, which may mean that the server is away */
    int lost;       /* those before; the owner takes them off */
    int error;      /* of the latest */
    char name[256]; /* of the latest, fit to be shown */
} nvt_hls_parts;

int nvt_hls_part_open(nvt_hls_parts *parts, const char *url, AVDictionary **options, const AVIOInterruptCB *callback,
                      AVIOContext **io);
void nvt_hls_part_close(nvt_hls_parts *parts, AVIOContext *io);

#endif
