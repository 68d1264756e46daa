/** @file
 *  Finds sessions their GPUs and slots. All of it is safe from any thread. */
#ifndef NVT_SCHEDULER_SCHEDULER_H
#define NVT_SCHEDULER_SCHEDULER_H

#include "core/wait.h"
#include "scheduler/resource.h"

/** One session's slot and share of a GPU, as other processes see it. */
typedef struct nvt_claim nvt_claim;

/** How the scheduler reaches the back end above it. @p member counts the request's sessions from 0.
 *  open, like the model's probe, gives NVT_ERR_SESSION_LIMIT when the driver refuses a session. */
typedef struct nvt_admission_ops {
    /* Takes no session: NVT_ERR_UNSUPPORTED, with the reason, if this GPU cannot do the member's job. */
    nvt_status (*fits)(void *user, size_t member, const nvt_gpu *gpu, const nvt_caps *caps, nvt_error *err);
    nvt_status (*open)(void *user, size_t member, const nvt_gpu *gpu, const nvt_caps *caps, nvt_error *err);
    void (*close)(void *user, size_t member);
} nvt_admission_ops;

typedef struct nvt_admission {
    const nvt_settings *const *members; /* resolved; the first one's wait_timeout and realtime count */
    size_t count;
    const nvt_resource_model *model;
    int when_full;       /* NVT_FULL_WAIT to queue. Else it fails at once, with a remedy only under NVT_FULL_FAIL. */
    const nvt_gpu *only; /* the GPU that the user or their context fixed, or NULL */
    const nvt_gpu *near; /* where the frames already are, or NULL */
    const char *program; /* NULL; or the program that the sessions are reserved for, all on one GPU */
    bool skips_compute_chips; /* takes them to have no NVENC, without the context on each that asking costs */
    const nvt_cancel *cancel;
    const nvt_admission_ops *ops;
    void *user;
} nvt_admission;

/** Opens all members or none, waiting in the machine's queue under when-full=wait. Sessions that are
 *  reserved for this process (reserved.h) are used first.
 *  @param claims one for each member. One that is not NULL on entry is a slot whose session was just closed, and is
 *  used again ahead of the queue if it is for the same resource. On failure all are released.
 *  @return NVT_ERR_SESSION_LIMIT or NVT_ERR_OVERLOADED when full, naming the limit and the holders; NVT_ERR_CANCELLED;
 *          or the most telling reason why no GPU can do it. */
nvt_status nvt_scheduler_admit(const nvt_admission *request, nvt_claim **claims, nvt_error *err);

/** Call it after the session is closed. */
void nvt_claim_release(nvt_claim **claim);

/** The session's size, rate or other settings have changed. */
void nvt_claim_update(nvt_claim *claim, const nvt_settings *settings);

/** Corrects the cost model: since the last call the session finished this many frames, and had at least one in the
 *  engine for this long. Called about once a second while frames flow; it never waits for another process. */
void nvt_claim_measure(nvt_claim *claim, int frames, double busy_seconds);

/** The GPU failed or hung in mid-stream: keeps new sessions of every back end off it for a while. */
void nvt_scheduler_avoid(const nvt_gpu *gpu);

/** Only NVDEC has hung, which an overloaded GPU can cause too. For new sessions it is then a last resort. */
void nvt_scheduler_avoid_decoding(const nvt_gpu *gpu);

/** False for a while after either of those. */
bool nvt_scheduler_may_decode(const nvt_gpu *gpu);

#endif
