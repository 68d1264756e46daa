/** @file
 *  A job's workers. It takes on more while engines are idle and sessions are free, and lets them go at a chunk's end
 *  when another job waits. */
#ifndef NVT_TRANSCODE_CHUNKS_WORKER_POOL_H
#define NVT_TRANSCODE_CHUNKS_WORKER_POOL_H

#include "encoder/capacity.h"
#include "transcode/chunks/chunk_queue.h"

typedef struct nvt_worker_pool nvt_worker_pool;

/** Takes the pipeline, whatever the result. Describes the rungs in @p streams, which must outlive the pool: as the work
 *  folder has them, or else as this pipeline makes them. Only encoders that make the same are used. */
nvt_status nvt_worker_pool_start(nvt_chunk_queue *queue, nvt_pipeline **pipeline, AVFormatContext *streams,
                                 nvt_worker_pool **pool, nvt_error *err);

/** Where the job began. */
nvt_placement nvt_worker_pool_placement(const nvt_worker_pool *pool);

/** The queue must have been stopped. */
void nvt_worker_pool_close(nvt_worker_pool **pool);

#endif
