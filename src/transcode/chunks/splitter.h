/** @file
 *  Splits a stream's packets into chunks, in one pass and with no seeking.
 *
 *  A boundary is the first picture of a chunk. The chunk before it gets all packets up to that picture in display
 *  order, which in an open GOP come after it. The new chunk gets those from the random access point that the picture
 *  needs, and perhaps earlier ones: a preroll for a new encoder, and a lead-in for the deinterlacer, which reads the
 *  picture before. There is no boundary where times are in doubt, and none at all once they have been missing or have
 *  run backwards.
 *
 *  Packets are numbered from 0. Each waits in `window` until `reach` more have come, is emitted, and stays while a new
 *  chunk could start with it. Then it passes through `behind`, if a lead-in could need it, into `decoder_state`.
 *  Work folders depend on where the boundaries fall, and on which packets, lead-ins aside, each chunk gets. */
#ifndef NVT_TRANSCODE_CHUNKS_SPLITTER_H
#define NVT_TRANSCODE_CHUNKS_SPLITTER_H

#include "transcode/chunks/plan.h"
#include "transcode/common/random_access.h"

typedef struct nvt_chunk_start {
    int64_t time;                           /* of its first picture */
    int64_t preroll;                        /* how many of its first packets only a new encoder needs */
    bool lead_in;                           /* the rest begin a GOP before the picture's own */
    const nvt_decoder_state *decoder_state; /* before its first packet */
} nvt_chunk_start;

typedef enum nvt_packet_role {
    NVT_ROLE_PLAIN,
    NVT_ROLE_BOUNDARY, /* its picture is the first of this chunk or of the next */
    NVT_ROLE_LEAD_IN,  /* the chunk has it only for the deinterlacer */
} nvt_packet_role;

/** Times are in the video's time base. A result other than NVT_OK ends the cutting. */
typedef struct nvt_splitter_ops {
    /* The present chunk will end before this picture; its last packets follow. */
    void (*limit)(void *user, int64_t time);
    /* The present chunk is complete, and the next one's packets follow. */
    nvt_status (*begin)(void *user, const nvt_chunk_start *start);
    nvt_status (*emit)(void *user, const AVPacket *packet, nvt_packet_role role);
    int (*workers)(void *user);
} nvt_splitter_ops;

/** A packet's number is -1 for none, and a time AV_NOPTS_VALUE. */
typedef struct nvt_splitter {
    const nvt_pipeline_params *serial;
    const nvt_chunk_plan *plan;
    const nvt_splitter_ops *ops;
    void *user;

    nvt_packet_queue window;         /* an entry has no time if its picture is hidden */
    nvt_packet_queue behind;         /* the packets just before the window */
    nvt_decoder_state decoder_state; /* before the oldest of those */
    AVPacket *moving;
    int64_t passed; /* the number of the window's first packet */
    size_t next;    /* the place in the window of the packet to emit */
    size_t reach;   /* packets by which pictures may be out of order */
    size_t beyond;  /* packets in a row whose pictures lie after the range */

    /* Random access points, by number. */
    nvt_random_access random_access;
    int64_t access_point; /* the latest, while a chunk may still start from it */
    int64_t preroll;      /* one that lies a preroll before that */
    int64_t next_preroll; /* the one that will take that place */
    int64_t latest_key;   /* the latest, for lead-ins */
    int64_t earlier_key;  /* the one before that */
    bool may_interlace;   /* so chunks get lead-ins */

    /* Times. */
    int64_t latest_emitted;
    int64_t peak;          /* the latest, the packet to emit included */
    int64_t first_key;     /* of the first key frame; pictures before it are not shown */
    int64_t first;         /* of the first picture that is shown */
    int64_t from;          /* of the present chunk's first picture, unless it is the first chunk */
    int64_t late_pictures; /* of that chunk so far, as the plan counts them */
    bool times_unreliable;
} nvt_splitter;

/** The first chunk is taken to have begun, in that decoder state. False if memory ran out; free it either way. */
bool nvt_splitter_init(nvt_splitter *splitter, const nvt_pipeline_params *serial, const nvt_chunk_plan *plan,
                       const nvt_splitter_ops *ops, void *user);

/** Takes a packet's contents; NULL splits the rest. NVT_END if the range needs no more than that. */
nvt_status nvt_splitter_feed(nvt_splitter *splitter, AVPacket *packet);

void nvt_splitter_free(nvt_splitter *splitter);

#endif
