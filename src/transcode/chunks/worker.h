/** @file
 *  A pipeline that encodes one chunk after another on the same sessions, which keeps their rate control warm. */
#ifndef NVT_TRANSCODE_CHUNKS_WORKER_H
#define NVT_TRANSCODE_CHUNKS_WORKER_H

#include "encoder/capacity.h"
#include "transcode/chunks/chunk_queue.h"

/** Start it zeroed but for the queue. */
typedef struct nvt_worker {
    nvt_chunk_queue *queue;
    nvt_settings settings;
    nvt_config *configs[NVT_MAX_RUNGS];
    nvt_pipeline *pipeline;
    nvt_chunk *chunk;
    AVPacket *packet;
    int64_t skipped;    /* packets of the preroll that were left out */
    int64_t start, end; /* the PTS of the first packet to keep; the chunk's end, as far as it is known */
    int64_t previous;   /* the index of the chunk before */
    bool warm;

    /* For others to read. Microseconds in the pipeline, and of those, waiting for its encoders. */
    _Atomic int64_t packets, busy, waited;
    atomic_int backend, gpu; /* its placement */
    atomic_bool on_nvdec;
} nvt_worker;

/** Takes over the job's own pipeline if that suits the plan, and else opens one in its place. */
nvt_status nvt_worker_adopt(nvt_worker *worker, nvt_pipeline **pipeline, nvt_error *err);

/** Opens sessions at that placement, in place of any that it has. @p borrowed ones are not waited for. */
nvt_status nvt_worker_open(nvt_worker *worker, nvt_placement placement, bool borrowed, bool cpu_decodes,
                           nvt_error *err);

/** Whether its encoders have the parameter sets of these streams, one for each rung. */
bool nvt_worker_matches(const nvt_worker *worker, const AVFormatContext *streams);

/** Encodes the next chunk. NVT_AGAIN if none came for a moment, and NVT_END if none will. A failure stops the queue. */
nvt_status nvt_worker_step(nvt_worker *worker);

void nvt_worker_close(nvt_worker *worker);

#endif
