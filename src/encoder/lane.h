/** @file
 *  A lane is a seat with the two threads that drive it. The stream's lock guards it. */
#ifndef NVT_ENCODER_LANE_H
#define NVT_ENCODER_LANE_H

#include "encoder/stream.h"

/** What a picture's packet needs, kept while the picture is in the back end. */
typedef struct nvt_record {
    uint64_t id;
    bool pending;
    nvt_frame_notes notes;
    int64_t sent_at;
    nvt_hdr hdr;
    bool hdr_changed;
} nvt_record;

/** One thread's calls into the back end: odd while it is inside one. */
typedef uint64_t nvt_call_count;

struct nvt_lane {
    nvt_stream *stream;
    nvt_seat seat;
    nvt_session shape; /* a copy, for when the session is being closed */
    pthread_t feeder, collector;
    pthread_cond_t work, collectable;
    bool stopping, finished, abandoned;
    bool collector_done, collector_joinable;
    nvt_error failure;
    nvt_call_count feeder_calls, collector_calls;

    nvt_entry staged[NVT_MAX_STAGED];
    nvt_picture pictures[NVT_MAX_STAGED];
    /* Counts of pictures, each at least the next. A picture's id is its place in the first. */
    uint64_t staged_count, submitted, ready, collected;
    uint64_t segment_start; /* equals staged_count between segments */
    bool updated;           /* during this segment */
    bool has_starved;
    nvt_record records[2 * NVT_MAX_DEPTH];

    uint64_t headers_from;   /* the first picture that the stream's headers may apply to */
    uint64_t wave_start;     /* the collector's: the last key frame, or start of intra refresh */
    nvt_parameter_sets sent; /* those that the caller has; the collector's, while pictures are in flight */
};

/** With the lock: makes the seat the stream's lane. It takes over the seat, whatever the result. */
nvt_status nvt_lane_start(nvt_stream *stream, nvt_seat *seat, nvt_error *err);

/** With the lock, which it lets go meanwhile: ends the stream's lane, and abandons it if the deadline passes first.
 *  @param with_lost whether the pictures that it holds become NVT_PACKET_LOST packets.
 *  @return its claim, if its session was closed in time. */
nvt_claim *nvt_lane_retire(nvt_stream *stream, int64_t deadline, bool with_lost);

/** Around a call into the back end: enter lets go of the lock, and leave takes it again. Leave notes a failure, and
 *  says whether the lane is to go on. */
void nvt_lane_enter(nvt_lane *lane, nvt_call_count *calls);
bool nvt_lane_leave(nvt_lane *lane, nvt_call_count *calls, const nvt_error *failure);

void nvt_lane_fail(nvt_lane *lane, const nvt_error *failure);

static inline bool nvt_lane_running(const nvt_lane *lane)
{
    return !lane->stopping && lane->failure.status == NVT_OK;
}

static inline nvt_record *nvt_lane_record(nvt_lane *lane, uint64_t id)
{
    return &lane->records[id % (sizeof lane->records / sizeof lane->records[0])];
}

/** The threads' work; both start and end with the lock held. */
void nvt_lane_feed(nvt_lane *lane);
void nvt_lane_collect(nvt_lane *lane);

#endif
