/** @file
 *  A runner is a lease with the two threads that drive it. The instance's lock guards it. */
#ifndef NVT_ENCODER_RUNNER_H
#define NVT_ENCODER_RUNNER_H

#include "encoder/instance.h"

/** What a picture's packet needs, kept while the picture is in the back end. */
typedef struct nvt_inflight {
    uint64_t id;
    bool pending;
    nvt_frame_props props;
    int64_t sent_at;
    nvt_hdr hdr;
    bool hdr_changed;
} nvt_inflight;

/** One thread's calls into the back end: odd while it is inside one. */
typedef uint64_t nvt_call_count;

struct nvt_runner {
    nvt_instance *instance;
    nvt_lease lease;
    nvt_session limits; /* a copy, for when the session is being closed */
    pthread_t feeder, collector;
    pthread_cond_t work, collectable;
    bool stopping, finished, abandoned;
    bool collector_done, collector_joinable;
    nvt_error failure;
    nvt_call_count feeder_calls, collector_calls;

    nvt_queued_frame staged[NVT_MAX_STAGED];
    nvt_picture pictures[NVT_MAX_STAGED];
    /* Counts of pictures, each at least the next. A picture's id is its place in the first. */
    uint64_t staged_count, submitted, ready, collected;
    uint64_t segment_start; /* equals staged_count between segments */
    bool updated;           /* during this segment */
    bool has_starved;
    nvt_inflight inflight[2 * NVT_MAX_DEPTH];

    uint64_t headers_from;   /* the first picture that the instance's headers may apply to */
    uint64_t wave_start;     /* the collector's: the last key frame, or start of intra refresh */
    nvt_parameter_sets sent; /* those that the caller has; the collector's, while pictures are in flight */
};

/** With the lock: makes the lease the instance's runner. It takes over the lease, whatever the result. */
nvt_status nvt_runner_start(nvt_instance *instance, nvt_lease *lease, nvt_error *err);

/** With the lock, which it lets go meanwhile: ends the instance's runner, and abandons it if the deadline passes first.
 *  @param with_lost whether the pictures that it holds become NVT_PACKET_LOST packets.
 *  @return its claim, if its session was closed in time. */
nvt_claim *nvt_runner_retire(nvt_instance *instance, int64_t deadline, bool with_lost);

/** Around a call into the back end: enter lets go of the lock, and leave takes it again. Leave notes a failure, and
 *  says whether the runner is to go on. */
void nvt_runner_enter(nvt_runner *runner, nvt_call_count *calls);
bool nvt_runner_leave(nvt_runner *runner, nvt_call_count *calls, const nvt_error *failure);

void nvt_runner_fail(nvt_runner *runner, const nvt_error *failure);

static inline bool nvt_runner_running(const nvt_runner *runner)
{
    return !runner->stopping && runner->failure.status == NVT_OK;
}

static inline nvt_inflight *nvt_runner_inflight(nvt_runner *runner, uint64_t id)
{
    return &runner->inflight[id % (sizeof runner->inflight / sizeof runner->inflight[0])];
}

/** The threads' work; both start and end with the lock held. */
void nvt_runner_feed(nvt_runner *runner);
void nvt_runner_collect(nvt_runner *runner);

#endif
