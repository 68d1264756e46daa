/** @file
 *  A runner is one session with the two threads that drive it. The feeder stages and submits frames, carries out
 *  controls between them, and in the end closes the session. The collector turns outputs into packets.
 *
 *  A picture is staged, submitted, ready, collected and delivered, in that order, and the runner counts each. It runs
 *  until a call fails or it is retired. The instance's lock guards it. */
#ifndef NVT_ENCODER_RUNNER_H
#define NVT_ENCODER_RUNNER_H

#include "encoder/instance.h"

/** Packets between two points at which no earlier picture is missing; B-frames end at 31. */
#define NVT_MAX_REORDERED 64

/** What a picture's packet needs, kept from when it is staged until it is delivered. */
typedef struct nvt_inflight {
    uint64_t id;
    bool pending; /* not collected yet */
    nvt_frame_props props;
    int64_t sent_at; /* by nvt_now() */
    nvt_hdr hdr;
    bool hdr_changed;
    int gop_position; /* the instance's, before this picture */
} nvt_inflight;

/** A picture that is staged and not yet submitted. */
typedef struct nvt_staged {
    nvt_picture picture;
    _Atomic(nvt_frame *) frame; /* whoever takes it from here releases it */
    nvt_frame stand_in;         /* shown to a back end that may hang, so that the frame can be given back meanwhile */
    nvt_fence *fence;
} nvt_staged;

/** A packet that waits for those of earlier pictures. */
typedef struct nvt_collected {
    nvt_packet_node *node;
    nvt_inflight *inflight;
} nvt_collected;

/** Zeroed, what has been seen of a runner's two threads. */
typedef struct nvt_runner_silence {
    nvt_silence feeder, collector;
} nvt_runner_silence;

struct nvt_runner {
    /* Fixed: */
    nvt_instance *instance;
    nvt_session limits; /* a copy, for when the session is being closed */
    const nvt_gpu *gpu; /* NULL for software */
    pthread_t feeder, collector;

    nvt_lease lease; /* the two threads' own, until the runner is retired */
    nvt_watch feeder_watch, collector_watch;
    pthread_cond_t work;        /* the feeder waits on it */
    pthread_cond_t collectable; /* the collector does */

    nvt_error failure NVT_SHARED;
    int greatest_depth NVT_SHARED; /* that the session has had */
    int calls NVT_SHARED;          /* into the back end, under way now */
    bool has_headers NVT_SHARED;
    bool stopping NVT_SHARED;
    bool finished NVT_SHARED; /* the session is closed */
    bool abandoned NVT_SHARED;
    bool collector_done NVT_SHARED;
    bool collector_joinable NVT_SHARED;

    /* Counts of pictures, each at least the next. A picture's id is its place in the first. */
    uint64_t staged_count NVT_SHARED;
    uint64_t submitted NVT_SHARED;
    uint64_t ready NVT_SHARED;
    uint64_t collected NVT_SHARED;
    uint64_t delivered NVT_SHARED;

    uint64_t segment_start NVT_SHARED; /* the id of the segment's first picture; staged_count between segments */
    uint64_t reach NVT_SHARED;         /* one more than the highest id collected */
    uint64_t headers_from NVT_SHARED;  /* the first id that the instance's headers may apply to */
    bool updated NVT_SHARED;           /* settings changed during this segment */
    bool has_starved NVT_SHARED;
    nvt_staged staged[NVT_MAX_STAGED];                   /* by id */
    nvt_inflight inflight[2 * NVT_MAX_DEPTH];            /* by id */
    nvt_collected waiting[NVT_MAX_REORDERED] NVT_SHARED; /* collected - delivered of them */
    nvt_packetizer packetizer;                           /* the collector's, while pictures are in flight */
};

/** Makes the lease the instance's runner. It takes over the lease unless it fails. */
nvt_status nvt_runner_start_locked(nvt_instance *instance, const nvt_lease *lease, nvt_error *err) NVT_LOCKED;

/** nvt_guard_look() at both threads. */
nvt_status nvt_runner_look(const nvt_runner *runner, const nvt_guard *guard, nvt_runner_silence *silence,
                           nvt_error *err);

/** Ends the instance's runner, and abandons it if it hangs or the guard's deadline passes. With no guard it is
 * abandoned at once. Lets go of the lock meanwhile.
 *  @return its claim, if its session was closed in time. */
nvt_claim *nvt_runner_retire_locked(nvt_instance *instance, const nvt_guard *guard) NVT_LOCKED;

/* For the runner's own two threads: */

bool nvt_runner_is_running_locked(const nvt_runner *runner) NVT_LOCKED;

/** Begins a call into the back end. */
void nvt_runner_unlock_for_call(nvt_runner *runner) NVT_RELEASES(nvt_instance_mutex);

/** Notes an error, and says whether the runner is to go on. */
bool nvt_runner_lock_after_call(nvt_runner *runner, nvt_status status, const nvt_error *error)
    NVT_ACQUIRES(nvt_instance_mutex);

/** The collector's thread. */
void *nvt_collector_run(void *arg);

static inline nvt_inflight *nvt_runner_inflight(nvt_runner *runner, uint64_t id)
{
    return &runner->inflight[id % (sizeof runner->inflight / sizeof runner->inflight[0])];
}

#endif
