/** @file
 *  Deals a stream's packets into chunks, in one pass and with no seeking.
 *
 *  A seam is the first picture of a chunk. The chunk before it gets all packets up to that picture in display order,
 *  which in an open GOP come after it; the new chunk gets those from the key frame that the picture needs. There is no
 *  seam where times are in doubt, and none at all once they have been missing or have run backwards. */
#ifndef NVT_TRANSCODE_CHUNKS_CUTTER_H
#define NVT_TRANSCODE_CHUNKS_CUTTER_H

#include "transcode/chunks/entrance.h"
#include "transcode/chunks/plan.h"

/** Times are in the recipe's time base. A result other than NVT_OK ends the cutting. */
typedef struct nvt_cutter_ops {
    /* The present chunk will end before this picture; its last packets follow. */
    void (*limit)(void *user, int64_t time);
    /* The present chunk is complete, and the next starts with this picture. That many of its packets are a run-up,
     * which the picture does not need. */
    nvt_status (*begin)(void *user, int64_t time, int64_t run_up);
    nvt_status (*deal)(void *user, const AVPacket *packet, bool seam);
    int (*workers)(void *user);
} nvt_cutter_ops;

typedef struct nvt_cutter {
    const nvt_pipeline_params *serial;
    const nvt_chunk_plan *plan;
    const nvt_cutter_ops *ops;
    void *user;

    nvt_entrances entrances;
    nvt_backlog window;          /* an entry has no time if its picture is hidden */
    size_t next, reach;          /* the packet to deal; how far pictures may be out of order */
    int64_t passed;              /* packets that have left the window */
    int64_t entrance;            /* the number of the latest that was dealt, or -1 */
    int64_t run_up, next_run_up; /* likewise: one that lies far enough back, and the one to take its place */
    int64_t settled, peak, first_key, first, from;
    size_t beyond; /* packets in a row after the range */
    bool wild;
} nvt_cutter;

/** The first chunk is taken to have begun. */
void nvt_cutter_init(nvt_cutter *cutter, const nvt_pipeline_params *serial, const nvt_chunk_plan *plan,
                     const nvt_cutter_ops *ops, void *user);

/** Takes a packet's contents; NULL deals the rest. NVT_END if the range needs no more than that. */
nvt_status nvt_cutter_feed(nvt_cutter *cutter, AVPacket *packet);

void nvt_cutter_free(nvt_cutter *cutter);

#endif
