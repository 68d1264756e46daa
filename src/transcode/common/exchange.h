/** @file
 *  What passes between a program and a job that it started: a bounded queue for each track that it sends, one for the
 *  packets that it receives, its requests, and the job's result. The job finds it in its settings.
 *
 *  The job reads the tracks in the order of their times. Video never waits for audio. Audio waits for the video to
 *  reach it, unless the input is live or the audio's queue is full. Safe from any thread. */
#ifndef NVT_TRANSCODE_COMMON_EXCHANGE_H
#define NVT_TRANSCODE_COMMON_EXCHANGE_H

#include <nvtranscode/exchange.h>

#include "core/settings.h"
#include "core/wait.h"

#include <libavformat/avformat.h>

#define NVT_MAX_CALLER_TRACKS 64

typedef struct nvt_exchange nvt_exchange;

/** @p cancel is the job's, and must outlive it. Takes over @p streams, the input's or NULL, whatever the result. */
nvt_status nvt_exchange_create(const nvt_job_ends *ends, AVFormatContext *streams, const nvt_settings *settings,
                               const nvt_cancel *cancel, nvt_exchange **exchange, nvt_error *err);

void nvt_exchange_destroy(nvt_exchange **exchange);

/** Without its tracks. */
const nvt_job_ends *nvt_exchange_ends(const nvt_exchange *exchange);

/* The caller's side; exchange.h of the public headers has the results. */

/** Waits until the track takes more. */
nvt_status nvt_exchange_await_room(nvt_exchange *exchange, int track, int timeout_ms, nvt_error *err);

/** Takes a packet's contents, room or not. @p time in microseconds. */
nvt_status nvt_exchange_put(nvt_exchange *exchange, AVPacket *packet, int64_t time, nvt_error *err);

void nvt_exchange_drain(nvt_exchange *exchange);
nvt_status nvt_exchange_receive(nvt_exchange *exchange, int *track, const nvt_packet **packet, int timeout_ms,
                                nvt_error *err);
nvt_status nvt_exchange_track(nvt_exchange *exchange, int track, nvt_track_info *info, nvt_error *err);
int nvt_exchange_fd(const nvt_exchange *exchange);
void nvt_exchange_request_key_frame(nvt_exchange *exchange);
nvt_status nvt_exchange_set_bitrate(nvt_exchange *exchange, int rung, int64_t bitrate, nvt_error *err);

/** Nobody wants the output any more. Cancel the job afterwards. */
void nvt_exchange_abandon(nvt_exchange *exchange);

/* The job's side. */

/** Waits for the first picture, and lends it and each other track's first packet so far (or NULL) until the first read.
 *  @param streams the input's, borrowed. */
nvt_status nvt_exchange_await_video(nvt_exchange *exchange, AVFormatContext **streams, const AVPacket **first,
                                    nvt_error *err);

/** Fills a blank packet. NVT_END once the input is drained. */
nvt_status nvt_exchange_read(nvt_exchange *exchange, AVPacket *packet, nvt_error *err);

typedef struct nvt_exchange_output {
    const AVFormatContext *streams; /* are copied */
    int rungs;
    int64_t origin;  /* the caller's time that is the output's 0, in microseconds */
    bool adjustable; /* one pipeline makes it once, so requests can be met */
} nvt_exchange_output;

/** Before the output starts. Only the first call counts. */
nvt_status nvt_exchange_describe(nvt_exchange *exchange, const nvt_exchange_output *output, nvt_error *err);

/** Waits for room, and queues a copy for the caller. @p headers may be NULL. */
nvt_status nvt_exchange_deliver(nvt_exchange *exchange, const AVPacket *packet, const uint8_t *headers,
                                size_t headers_size, nvt_error *err);

/** These clear the request. A bitrate is 0 if none was asked for. */
bool nvt_exchange_take_key_request(nvt_exchange *exchange);
int64_t nvt_exchange_take_bitrate(nvt_exchange *exchange, int rung);

/** The CUcontext of the caller's first frame, or NULL. This and the next accept NULL. */
void *nvt_exchange_cuda_context(const nvt_exchange *exchange);
bool nvt_exchange_abandoned(const nvt_exchange *exchange);

/** With nvt_job_run()'s result. Releases what was not read. */
void nvt_exchange_finish(nvt_exchange *exchange, const nvt_error *result);

#endif
