/** @file
 *  Splits a stream's packets into chunks, in one pass and with no seeking.
 *
 *  A boundary is the first picture of a chunk. The chunk before it gets all packets up to that picture in display
 * order, which in an open GOP come after it; the new chunk gets those from the key frame that the picture needs. There
 * is no boundary where times are in doubt, and none at all once they have been missing or have run backwards. */
#ifndef NVT_TRANSCODE_CHUNKS_SPLITTER_H
#define NVT_TRANSCODE_CHUNKS_SPLITTER_H

#include "transcode/chunks/plan.h"
#include "transcode/chunks/random_access.h"

/** Times are in the video's time base. A result other than NVT_OK ends the cutting. */
typedef struct nvt_splitter_ops {
    /* The present chunk will end before this picture; its last packets follow. */
    void (*limit)(void *user, int64_t time);
    /* The present chunk is complete, and the next starts with this picture. That many of its packets are a preroll,
     * which the picture does not need. */
    nvt_status (*begin)(void *user, int64_t time, int64_t preroll);
    nvt_status (*emit)(void *user, const AVPacket *packet, bool boundary);
    int (*workers)(void *user);
} nvt_splitter_ops;

typedef struct nvt_splitter {
    const nvt_pipeline_params *serial;
    const nvt_chunk_plan *plan;
    const nvt_splitter_ops *ops;
    void *user;

    nvt_random_access random_access;
    nvt_packet_queue window;       /* an entry has no time if its picture is hidden */
    size_t next, reach;            /* the packet to emit; how far pictures may be out of order */
    int64_t passed;                /* packets that have left the window */
    int64_t access_point;          /* the number of the latest that was emitted, or -1 */
    int64_t preroll, next_preroll; /* likewise: one that lies far enough back, and the one to take its place */
    int64_t latest_emitted, peak, first_key, first, from;
    size_t beyond; /* packets in a row after the range */
    bool times_unreliable;
} nvt_splitter;

/** The first chunk is taken to have begun. */
void nvt_splitter_init(nvt_splitter *splitter, const nvt_pipeline_params *serial, const nvt_chunk_plan *plan,
                       const nvt_splitter_ops *ops, void *user);

/** Takes a packet's contents; NULL splits the rest. NVT_END if the range needs no more than that. */
nvt_status nvt_splitter_feed(nvt_splitter *splitter, AVPacket *packet);

void nvt_splitter_free(nvt_splitter *splitter);

#endif
