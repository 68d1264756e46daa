/** @file
 *  How a job's video gets from its input's packets to its output's: through one pipeline (serial.c), or in chunks
 *  through several (chunks/chunks.c). One thread at a time. */
#ifndef NVT_TRANSCODE_VIDEO_VIDEO_PATH_H
#define NVT_TRANSCODE_VIDEO_VIDEO_PATH_H

#include <nvtranscode/job.h>

#include "transcode/video/pipeline.h"

/** Not public. The input's pictures are not where its packets say, so the job must start over without chunks. */
#define NVT_UNCUTTABLE ((nvt_status)102)

typedef struct nvt_video_path nvt_video_path;

typedef struct nvt_video_path_ops {
    /** Fills the codec parameters, time base and rate of a rung's stream. */
    nvt_status (*describe)(const nvt_video_path *path, int rung, AVStream *stream, nvt_error *err);
    /** May take a packet's contents, and hands on the output that is due. NULL ends the input, and hands on the rest.
     *  @return NVT_END once the range is complete; NVT_START_OVER; NVT_UNCUTTABLE. */
    nvt_status (*feed)(nvt_video_path *path, AVPacket *packet, nvt_error *err);
    /** As feed, for about one more second of video. Only a path that reads the input for itself has it. */
    nvt_status (*step)(nvt_video_path *path, nvt_error *err);
    /** Sets backend, gpu, decoder and chunks. */
    void (*report)(const nvt_video_path *path, nvt_report *report);
    /** Notes what was lost. Returns whether the decoder would have noticed a broken picture. */
    bool (*tell_losses)(const nvt_video_path *path, nvt_message_list *losses);
    void (*close)(nvt_video_path *path);
} nvt_video_path_ops;

/** The first member of each implementation. */
struct nvt_video_path {
    const nvt_video_path_ops *ops;
    bool cancel_truncates; /* after a cancel the output may lack pictures whose packets were fed */
    bool closes_sessions;  /* by itself, on other threads, once all is encoded */
};

/** Takes over an open pipeline, whatever the result. */
nvt_status nvt_serial_open(nvt_pipeline **pipeline, const nvt_video_params *video, nvt_video_path **path,
                           nvt_error *err);

static inline void nvt_video_path_close(nvt_video_path **path)
{
    if (*path)
        (*path)->ops->close(*path);
    *path = NULL;
}

#endif
