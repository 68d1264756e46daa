/** @file
 *  The chunks that are under way, in order. Input waits in memory and output in files, with a bound on each.
 *
 *  It is a monitor: only chunk_queue.c takes its lock, and a chunk's life is these calls.
 *  1. The producer waits for room, adds the chunk, puts its packets, sets its end once that is known, and seals it.
 *  2. From step 1's add on, one worker takes it, takes its packets, adds output to its files, waits for the seal,
 *     writes its trailer, and finishes it. A chunk that was stored in the work folder has no worker, and is finished
 *     by its seal.
 *  3. The stitcher reads the files of the oldest chunk while they grow, and removes it once it is finished and read.
 *  Stopping ends every wait but the stitcher's for a chunk in work, whose worker then finishes it short. */
#ifndef NVT_TRANSCODE_CHUNKS_CHUNK_QUEUE_H
#define NVT_TRANSCODE_CHUNKS_CHUNK_QUEUE_H

#include "core/thread_safety.h"
#include "transcode/chunks/plan.h"
#include "transcode/input/file_version.h"
#include "transcode/workdir/workdir.h"

extern nvt_lock_kind nvt_chunk_queue_mutex;
#define NVT_QUEUE_GUARDED NVT_GUARDED_BY(nvt_chunk_queue_mutex)

/** What the producer learns of a chunk while it reads it. */
typedef struct nvt_chunk_input {
    int64_t to;      /* the time of the next chunk's first picture, or the range's end */
    int64_t packets; /* so far */
    int64_t opening; /* the number, from 1, of the packet of its first picture; 0 for the first chunk */
    int64_t closing; /* the number of the packet of the picture at `to`; 0 for the last chunk */
    uint32_t crc;    /* of its packets, once it is sealed */
} nvt_chunk_input;

typedef struct nvt_chunk {
    /* Set before it is added. Times are in the video's time base. */
    int64_t index;
    int64_t from;    /* the time of its first picture */
    int64_t first;   /* the time of the whole stream's first picture */
    int64_t preroll; /* how many of its first packets only a new encoder needs */
    bool lead_in;    /* its packets reach back a GOP, for the deinterlacer */
    bool stored;     /* it was in the work folder */

    /* Its worker's, until it is finished. */
    nvt_decoder_state decoder_state; /* before its first packet */
    nvt_chunk_trailer trailer;

    struct nvt_chunk *next NVT_QUEUE_GUARDED;
    nvt_chunk_input input NVT_QUEUE_GUARDED;
    nvt_packet_queue packets NVT_QUEUE_GUARDED;
    bool taken NVT_QUEUE_GUARDED;
    bool sealed NVT_QUEUE_GUARDED;
    bool needs_no_input NVT_QUEUE_GUARDED; /* further packets are only counted */
    bool finished NVT_QUEUE_GUARDED;

    nvt_packet_file files[]; /* one for each rung */
} nvt_chunk;

typedef struct nvt_chunk_queue {
    /* The owner sets these before any thread starts. */
    nvt_pipeline_params serial; /* as a run without chunks has them */
    nvt_chunk_plan plan;
    nvt_workdir workdir;
    bool drivers_level;              /* the work folder's chunks were made with this setting */
    int announced_backend;           /* of the pipeline that the job opened first */
    const nvt_file_version *version; /* that the producer must find */
    int first_rung;                  /* of this pass, within the ladder */

    nvt_cancel stop;
    atomic_int workers; /* that are expected */

    pthread_mutex_t lock;
    pthread_cond_t for_producer, for_workers, for_stitcher;
    nvt_chunk *head NVT_QUEUE_GUARDED;
    nvt_chunk *tail NVT_QUEUE_GUARDED;
    int count NVT_QUEUE_GUARDED;
    int untaken NVT_QUEUE_GUARDED;
    size_t bytes NVT_QUEUE_GUARDED;        /* of all packets that wait */
    bool worker_starved NVT_QUEUE_GUARDED; /* one waits for a packet, so the bound on bytes must not hold that up */
    bool all_sealed NVT_QUEUE_GUARDED;     /* and no more will come */
    nvt_error error NVT_QUEUE_GUARDED;     /* the first, which may be NVT_START_OVER or NVT_UNCUTTABLE */
} nvt_chunk_queue;

nvt_status nvt_chunk_queue_init(nvt_chunk_queue *queue, nvt_error *err);
void nvt_chunk_queue_free(nvt_chunk_queue *queue);

/** Ends all waits, and all work soon. @p cause is NULL if the job was cancelled. */
void nvt_chunk_queue_stop(nvt_chunk_queue *queue, const nvt_error *cause);

/** The error for a chunk file's AVERROR. */
nvt_status nvt_chunk_queue_fail(const nvt_chunk_queue *queue, int code, nvt_error *err);

nvt_chunk *nvt_chunk_create(const nvt_chunk_queue *queue);
void nvt_chunk_destroy(const nvt_chunk_queue *queue, nvt_chunk **chunk);

/* The producer's. */

/** False if the queue has stopped. */
bool nvt_chunk_queue_wait_for_room(nvt_chunk_queue *queue);

void nvt_chunk_queue_add(nvt_chunk_queue *queue, nvt_chunk *chunk);

/** Waits for room, and takes the packet's contents. False if memory ran out.
 *  @param boundary it holds the chunk's first picture, or the next chunk's. */
bool nvt_chunk_queue_put_packet(nvt_chunk_queue *queue, nvt_chunk *chunk, AVPacket *packet, bool boundary);

void nvt_chunk_queue_set_end(nvt_chunk_queue *queue, nvt_chunk *chunk, int64_t to);

/** It has all its packets. The producer must not use it afterwards. */
void nvt_chunk_queue_seal(nvt_chunk_queue *queue, nvt_chunk *chunk, uint32_t crc);

/** After the last chunk's seal. */
void nvt_chunk_queue_end_input(nvt_chunk_queue *queue);

/* A worker's. */

/** NVT_AGAIN if none came by the deadline, and NVT_END if none will. */
nvt_status nvt_chunk_queue_take(nvt_chunk_queue *queue, int64_t deadline, nvt_chunk **chunk);

/** Fills a blank packet, and gives the chunk's end as far as it is known. False after the last, or once stopped. */
bool nvt_chunk_queue_take_packet(nvt_chunk_queue *queue, nvt_chunk *chunk, AVPacket *packet, int64_t *to);

/** A chunk's file has grown. */
void nvt_chunk_queue_output_added(nvt_chunk_queue *queue);

/** Drops the packets that are left and those to come. False if the queue has stopped. */
bool nvt_chunk_queue_wait_for_seal(nvt_chunk_queue *queue, nvt_chunk *chunk, nvt_chunk_input *input);

void nvt_chunk_queue_finish(nvt_chunk_queue *queue, nvt_chunk *chunk);

/** Once there is no chunk left to take: waits until all are finished, or the queue is stopped. */
void nvt_chunk_queue_wait_for_others(nvt_chunk_queue *queue);

/* The stitcher's. */

/** Waits until the oldest chunk is finished or @p has_output, which runs under the lock.
 *  @return NVT_END if there will be no such chunk; the queue's error. */
nvt_status nvt_chunk_queue_wait_for_head(nvt_chunk_queue *queue, bool (*has_output)(void *user, const nvt_chunk *),
                                         void *user, nvt_chunk **chunk, nvt_error *err);

/** Destroys the oldest chunk, which is finished. */
void nvt_chunk_queue_remove_head(nvt_chunk_queue *queue);

/* The worker pool's. */

int nvt_chunk_queue_untaken(nvt_chunk_queue *queue);

/** More workers need more chunks to be under way. Returns whether the number is new. */
bool nvt_chunk_queue_expect_workers(nvt_chunk_queue *queue, int workers);

#endif
