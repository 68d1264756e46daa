/** @file
 *  A pipeline that encodes one chunk after another on the same sessions, which keeps their rate control warm. */
#ifndef NVT_TRANSCODE_CHUNKS_WORKER_H
#define NVT_TRANSCODE_CHUNKS_WORKER_H

#include "transcode/chunks/chunk_queue.h"

/** Start it zeroed but for the queue. */
typedef struct nvt_worker {
    nvt_chunk_queue *queue;
    nvt_pipeline *pipeline;
    bool cpu_decodes; /* to help NVDEC, where that is the limit */
    bool warm;        /* its rate control has seen an earlier chunk */
    int64_t latest;   /* the highest PTS of the packets that it was fed for its last chunk */

    /* Of the chunk in work. Times are in the video's time base. */
    nvt_chunk *chunk;
    AVPacket *packet;
    int64_t skipped; /* packets of the preroll that were left out */
    int64_t start;   /* the PTS of the first packet to keep */
    int64_t end;     /* as far as it is known */

    /* For other threads to read. */
    _Atomic int64_t packets; /* fed so far */
    _Atomic int64_t busy;    /* microseconds in the pipeline */
    _Atomic int64_t waited;  /* microseconds of those, waiting for its encoders */
    atomic_int backend, gpu; /* its placement */
    atomic_bool on_nvdec;
} nvt_worker;

/** Takes over the job's own pipeline if that suits the plan, and else opens one in its place. */
nvt_status nvt_worker_adopt(nvt_worker *worker, nvt_pipeline **pipeline, nvt_error *err);

/** Opens sessions at that placement, in place of any that it has. @p borrowed ones are not waited for. */
nvt_status nvt_worker_open(nvt_worker *worker, nvt_placement placement, bool borrowed, nvt_error *err);

/** Whether its encoders have the parameter sets of these streams, one for each rung. */
bool nvt_worker_matches(const nvt_worker *worker, const AVFormatContext *streams);

/** Encodes the next chunk. NVT_AGAIN if none came for a moment, and NVT_END if none will. A failure stops the queue. */
nvt_status nvt_worker_step(nvt_worker *worker);

void nvt_worker_close(nvt_worker *worker);

#endif
