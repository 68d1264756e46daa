/** @file
 *  The chunks that are under way, in order. The dealer adds and fills them, workers take and encode them, and the
 * joiner removes them. Input waits in memory and output in files, and the dealer stays within a bound on each. */
#ifndef NVT_TRANSCODE_CHUNKS_BOARD_H
#define NVT_TRANSCODE_CHUNKS_BOARD_H

#include "transcode/chunks/folder.h"

typedef struct nvt_chunk {
    struct nvt_chunk *next;
    int64_t index;
    int64_t first;  /* the time of the whole stream's first picture */
    int64_t run_up; /* packets that only a new encoder needs */
    bool stored;    /* it was in the work folder */

    /* Under the lock, until it is done. */
    nvt_label label;
    nvt_backlog packets;
    int64_t opening, closing; /* the numbers from 1 of the packets of its seams, or 0 */
    bool taken, dealt;
    bool sated; /* its worker needs no more packets */
    bool done;

    nvt_piece pieces[];
} nvt_chunk;

typedef struct nvt_board {
    /* The owner sets these before nvt_board_init(). */
    nvt_pipeline_params serial; /* as a run without chunks has them */
    nvt_chunk_plan plan;
    nvt_folder folder;
    int first_rung;

    nvt_cancel stop;
    atomic_int workers; /* that are expected */

    pthread_mutex_t lock;
    pthread_cond_t for_dealer, for_workers, for_joiner;
    nvt_chunk *head, *tail;
    int count, untaken, hungry; /* the last are workers that wait for packets */
    size_t bytes;
    bool all_dealt;
    nvt_error error; /* the first; NVT_AGAIN asks to start over */
    bool uncuttable; /* a seam did not hold */
} nvt_board;

nvt_status nvt_board_init(nvt_board *board, nvt_error *err);
void nvt_board_free(nvt_board *board);

/** Ends all waits, and all work soon. @p cause is NULL if the job was cancelled. */
void nvt_board_stop(nvt_board *board, const nvt_error *cause);

void nvt_board_wake(nvt_board *board, pthread_cond_t *who);

/** The error for a piece's AVERROR. */
nvt_status nvt_board_fail(const nvt_board *board, int code, nvt_error *err);

nvt_chunk *nvt_chunk_create(const nvt_board *board);
void nvt_chunk_destroy(const nvt_board *board, nvt_chunk **chunk);

#endif
