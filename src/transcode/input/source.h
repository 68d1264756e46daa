/** @file
 *  A job's input: a file, a pipe, a URL, a program, a folder of pictures or the built-in "demo:", read as packets.
 *  Threading: one thread at a time. */
#ifndef NVT_TRANSCODE_INPUT_SOURCE_H
#define NVT_TRANSCODE_INPUT_SOURCE_H

#include "core/settings.h"
#include "core/wait.h"

#include <libavformat/avformat.h>

#define NVT_MAX_STREAMS 256
#define NVT_HEAD_SIZE 2048

typedef struct nvt_source nvt_source;

typedef struct nvt_source_info {
    /** The streams, chapters, tags and duration. It lasts until the source is closed, and may gain streams.
     *  Set AVStream.discard to be spared a stream's packets; never read or seek through it. */
    AVFormatContext *format;
    const char *name;    /* fit to be shown */
    bool live;           /* it comes at its own pace and has no known end */
    bool fills;          /* it is live, "when-input-lost" is to fill its absences, and reads keep to a deadline */
    bool seekable;       /* it can also be opened again, for another pass or chunk */
    int fd;              /* of a regular file, for pread(); else -1 */
    const uint8_t *head; /* the first NVT_HEAD_SIZE bytes, filled up with zeros */
    int reconnections;   /* so far */
    const char *remark;  /* on what was made of it, for the user; NULL or empty for none */
} nvt_source_info;

/** Opens and probes settings->input, as raw video if "input-size" is set. Whether it holds video is the caller's to
 *  ask. @p cancel may be NULL; it ends any wait, and must outlive the source. */
nvt_status nvt_source_open(const nvt_settings *settings, const nvt_cancel *cancel, nvt_source **source, nvt_error *err);

const nvt_source_info *nvt_source_describe(const nvt_source *source);

/** Fills a blank packet, of one of the first NVT_MAX_STREAMS streams.
 *  A dropped live connection is retried here. @p resumed is then set with the first packet, a video key frame; times
 *  are shifted to run on from those before, and changed parameter sets come as AV_PKT_DATA_NEW_EXTRADATA.
 *  @return NVT_END, also when live input stayed away for "reconnect"; NVT_DAMAGED, with no packet, if something
 *          unreadable was passed over and reading may go on; NVT_ERR_INPUT if the rest cannot be read;
 *          NVT_ERR_CANCELLED. */
nvt_status nvt_source_read(nvt_source *source, AVPacket *packet, bool *resumed, nvt_error *err);

/** Likewise, but with info.fills NVT_AGAIN once the deadline has passed. The next call takes up that read. */
nvt_status nvt_source_read_until(nvt_source *source, int64_t deadline, AVPacket *packet, bool *resumed, nvt_error *err);

/** Goes to the key frame at or before @p time, in that stream's time base, as well as the container can. */
nvt_status nvt_source_seek(nvt_source *source, int stream, int64_t time, nvt_error *err);

void nvt_source_close(nvt_source **source);

#endif
