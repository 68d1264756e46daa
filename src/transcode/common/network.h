/** @file
 *  What connections in and out share: the protocols that are offered, timeouts and back-off. */
#ifndef NVT_TRANSCODE_COMMON_NETWORK_H
#define NVT_TRANSCODE_COMMON_NETWORK_H

#include "core/settings.h"
#include "core/wait.h"

#include <libavformat/avformat.h>

#define NVT_AVERROR_NO_RANGES FFERRTAG('R', 'N', 'G', 'E')

typedef enum nvt_transport { NVT_HTTP, NVT_RTMP, NVT_RTSP, NVT_SRT, NVT_TCP, NVT_UDP } nvt_transport;

typedef struct nvt_scheme {
    const char *name;
    nvt_transport transport;
    const char *protocols; /* all that libavformat may use on its behalf */
} nvt_scheme;

/** NVT_ERR_INVALID for a scheme that is not offered, NVT_ERR_UNSUPPORTED for one that this FFmpeg lacks. */
nvt_status nvt_scheme_find(const char *url, bool writing, const nvt_scheme **scheme, nvt_error *err);

/** For avio_open2(), or for RTSP's muxer and demuxer. The caller frees them. */
AVDictionary *nvt_scheme_options(const nvt_scheme *scheme, bool writing, const nvt_settings *settings);

/** How long to wait for a first connection: one that listens waits for its peer as for one that has dropped. */
double nvt_connect_time(const char *url, const nvt_settings *settings);

/** Ends libavformat's waits, on the thread that makes the calls. */
typedef struct nvt_io_watch {
    const nvt_cancel *cancel;
    double grace;          /* how long a call may still take once cancelled */
    const AVIOContext *io; /* if set, each byte read from it starts the time again */
    double limit;
    int64_t since, bytes;
    bool expired;
} nvt_io_watch;

/** Gives the next calls that many seconds, or all the time they need if negative. */
void nvt_io_watch_start(nvt_io_watch *watch, double limit);
AVIOInterruptCB nvt_io_watch_callback(nvt_io_watch *watch);

/** Says why a call failed, in @p text if need be. */
const char *nvt_io_watch_cause(const nvt_io_watch *watch, int code, char text[AV_ERROR_MAX_STRING_SIZE]);

typedef struct nvt_retry {
    int64_t give_up;
    double pause;
} nvt_retry;

nvt_retry nvt_retry_start(double seconds);

/** Pauses, longer each time. False when the time is up or on a cancel. */
bool nvt_retry_wait(nvt_retry *retry, const nvt_cancel *cancel);

#endif
