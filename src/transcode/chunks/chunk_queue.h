/** @file
 *  The chunks that are under way, in order. The producer adds and fills them, workers take and encode them, and the
 * stitcher removes them. Input waits in memory and output in files, and the producer stays within a bound on each. */
#ifndef NVT_TRANSCODE_CHUNKS_CHUNK_QUEUE_H
#define NVT_TRANSCODE_CHUNKS_CHUNK_QUEUE_H

#include "transcode/chunks/plan.h"
#include "transcode/workdir/workdir.h"

typedef struct nvt_chunk {
    struct nvt_chunk *next;
    int64_t index;
    int64_t first;   /* the time of the whole stream's first picture */
    int64_t preroll; /* packets that only a new encoder needs */
    bool stored;     /* it was in the work folder */

    /* Under the lock, until it is done. */
    nvt_chunk_trailer trailer;
    nvt_packet_queue packets;
    int64_t opening, closing; /* the numbers from 1 of the packets of its boundaries, or 0 */
    bool taken, filled;
    bool needs_no_input; /* its worker needs no more packets */
    bool done;

    nvt_chunk_file files[];
} nvt_chunk;

typedef struct nvt_chunk_queue {
    /* The owner sets these before nvt_chunk_queue_init(). */
    nvt_pipeline_params serial; /* as a run without chunks has them */
    nvt_chunk_plan plan;
    nvt_workdir workdir;
    int first_rung;

    nvt_cancel stop;
    atomic_int workers; /* that are expected */

    pthread_mutex_t lock;
    pthread_cond_t for_producer, for_workers, for_stitcher;
    nvt_chunk *head, *tail;
    int count, untaken, worker_starved; /* the last are workers that wait for packets */
    size_t bytes;
    bool all_filled;
    nvt_error error; /* the first, which may be NVT_START_OVER or NVT_UNCUTTABLE */
} nvt_chunk_queue;

nvt_status nvt_chunk_queue_init(nvt_chunk_queue *queue, nvt_error *err);
void nvt_chunk_queue_free(nvt_chunk_queue *queue);

/** Ends all waits, and all work soon. @p cause is NULL if the job was cancelled. */
void nvt_chunk_queue_stop(nvt_chunk_queue *queue, const nvt_error *cause);

void nvt_chunk_queue_wake(nvt_chunk_queue *queue, pthread_cond_t *who);

/** The error for a chunk file's AVERROR. */
nvt_status nvt_chunk_queue_fail(const nvt_chunk_queue *queue, int code, nvt_error *err);

nvt_chunk *nvt_chunk_create(const nvt_chunk_queue *queue);
void nvt_chunk_destroy(const nvt_chunk_queue *queue, nvt_chunk **chunk);

#endif
