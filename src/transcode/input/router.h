/** @file
 *  Follows a programme whose picture or sound moves to another stream, as when a broadcast changes its PIDs or
 *  recordings were joined. The packets of the new stream are handed on under the index of the one that it replaces.
 *
 *  A demuxer holds a stream's last packets back until the next begins, which for one that has stopped is at the end of
 *  the input. So at the first move a second reading fetches those, and they are handed on in their place. */
#ifndef NVT_TRANSCODE_INPUT_ROUTER_H
#define NVT_TRANSCODE_INPUT_ROUTER_H

#include "transcode/common/packet_queue.h"
#include "transcode/input/source.h"

/** Fills @p late with those of another router, which has read the same input to its end. */
typedef nvt_status nvt_late_packets_fn(void *user, nvt_packet_queue *late, nvt_error *err);

typedef struct nvt_route {
    /* As a stream of the demuxer. */
    int target;       /* the index that its packets get, or -1 before the first */
    int64_t position; /* of its latest packet that had one */
    int64_t left_at;  /* the position at which another took its place, or -1 */
    bool moved;       /* it has gone on with another stream */

    /* As an index that is handed on. */
    int feeder;     /* the stream whose packets get it, or -1 */
    int program;    /* the feeder's, or -1 */
    int64_t time;   /* of its latest packet */
    int64_t length; /* of all its packets */
} nvt_route;

typedef struct nvt_router {
    nvt_source *source;
    const AVFormatContext *format;
    bool active;                  /* streams of this container can move */
    bool wanted[NVT_MAX_STREAMS]; /* for the owner to set: only these are followed */
    nvt_late_packets_fn *fetch;   /* NULL if the input cannot be read again */
    void *user;
    bool collects; /* for the owner to set, in the second reading */

    nvt_route routes[NVT_MAX_STREAMS];
    nvt_packet_queue ahead; /* one with no stream stands for something unreadable */
    nvt_error end;          /* met while looking ahead */
    nvt_packet_queue late;  /* each with the position of its move as its time */
    int64_t due;            /* the move whose late packets go next, or -1 */
    bool fetched;

    int moves;
    int dropped;                /* late packets that could not be fetched */
    enum AVCodecID other_codec; /* the video went on in this one, which cannot be followed */
} nvt_router;

void nvt_router_init(nvt_router *router, nvt_source *source, nvt_late_packets_fn *fetch, void *user);

/** As nvt_source_read_until(). */
nvt_status nvt_router_read(nvt_router *router, int64_t deadline, AVPacket *packet, nvt_error *err);

/** Whether a stream of the demuxer has been found to go on with another. */
bool nvt_router_is_merged(const nvt_router *router, int stream);

void nvt_router_free(nvt_router *router);

#endif
