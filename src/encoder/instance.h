/** @file
 *  An instance is an encoder from one open to the next: a queue of frames, a queue of packets, and a runner (runner.h)
 *  that moves pictures from one to the other. Callers never enter a back end, which may hang.
 *
 *      RUNNING --- the watchdog finds that the runner failed or hung ---> FAILING OVER (runner is NULL)
 *      FAILING OVER --- a new session opens ---> RUNNING, and under `replay` also replay_due until it is resumed
 *      FAILING OVER --- none does, or the error is not the device's ---> ENDED (error is set)
 *      any --- close or open ---> STOPPING
 *
 *  A thread that does not come back is abandoned, and frees what it holds if it ever does; so an instance is counted.
 *
 *  One mutex guards an instance and its runners. It is never held in a back end, the scheduler or a callback. A
 * function whose name ends in _locked needs it, and says so if it lets go of it meanwhile. */
#ifndef NVT_ENCODER_INSTANCE_H
#define NVT_ENCODER_INSTANCE_H

#include "core/thread_safety.h"
#include "driver/guard.h"
#include "encoder/dts.h"
#include "encoder/lease.h"
#include "encoder/packet.h"
#include "encoder/stats.h"
#include "encoder/vbv_model.h"
#include "gpu/frame_pool.h"

extern nvt_lock_kind nvt_instance_mutex;
#define NVT_LOCKED NVT_REQUIRES(nvt_instance_mutex)
#define NVT_SHARED NVT_GUARDED_BY(nvt_instance_mutex)

enum { NVT_NO_DRAIN = -1, NVT_ALL_FRAME_FLAGS = NVT_FRAME_IDR | NVT_FRAME_REFRESH | NVT_FRAME_HEADERS };

typedef struct nvt_runner nvt_runner;

/** A frame on its way in. */
typedef struct nvt_queued_frame {
    nvt_frame *frame;
    nvt_frame_props props; /* as they were when it was sent */
    nvt_fence *fence;      /* stays with the queue's cell, to be used again */
    int64_t sent_at;       /* by nvt_now() */
} nvt_queued_frame;

/** A request to the feeder, which takes it ahead of the queued frames. */
typedef struct nvt_control {
    enum { NVT_CONTROL_NONE, NVT_CONTROL_UPDATE, NVT_CONTROL_INVALIDATE, NVT_CONTROL_DISCARD } kind;
    nvt_settings settings; /* for UPDATE */
    int64_t pts;           /* for INVALIDATE */
    nvt_error result;      /* once kind is NONE again */
} nvt_control;

typedef struct nvt_instance {
    /* Fixed once it has started: */
    nvt_config *config; /* as opened, and owner of all TEXT fields here; NULL if it was opened from settings */
    nvt_context *given_context;
    nvt_packing packing;
    double hang_timeout; /* seconds; negative for none */
    bool replay;         /* see nvt_open_params */
    bool grouped;        /* it was opened together with others */
    int capacity;        /* of the queue, in frames */
    nvt_cancel stop;     /* ends a failover; its parent is the opener's cancel */
    pthread_t watchdog;
    bool has_watchdog;

    pthread_mutex_t lock;
    pthread_cond_t room;     /* the sender waits for room in the queue */
    pthread_cond_t arrived;  /* the receiver waits for a packet */
    pthread_cond_t ready;    /* open and resume wait for a runner's first parameter sets */
    pthread_cond_t answered; /* a control waits for the feeder */
    pthread_cond_t ended;    /* retire and stop wait for a thread to finish */
    pthread_cond_t alarm;    /* the watchdog waits for a call or a failure */

    int refs NVT_SHARED;
    nvt_runner *runner NVT_SHARED;
    nvt_error error NVT_SHARED;
    bool stopping NVT_SHARED;
    bool cancelled NVT_SHARED;       /* by nvt_encoder_cancel() */
    bool watchdog_asleep NVT_SHARED; /* until the next call into the back end */
    bool watchdog_done NVT_SHARED;
    int fruitless_failovers NVT_SHARED; /* in a row, with no packet between them */
    bool replay_due NVT_SHARED;         /* send, drain and receive give NVT_REPLAY */
    nvt_error replay_cause NVT_SHARED;

    int fd NVT_SHARED; /* the encoder's eventfd, or -1 once it is no longer ours to touch */
    bool fd_readable NVT_SHARED;
    bool send_refused NVT_SHARED;   /* the last send gave NVT_AGAIN */
    bool room_to_report NVT_SHARED; /* and the queue has had room since */

    nvt_settings wanted NVT_SHARED;        /* as asked, for a failover */
    nvt_settings settings NVT_SHARED;      /* in force */
    nvt_parameter_sets headers NVT_SHARED; /* the back end's latest */
    const nvt_backend *backend NVT_SHARED;
    bool ignores_refresh NVT_SHARED;

    nvt_queued_frame *queue NVT_SHARED; /* a ring */
    int queue_first NVT_SHARED;
    int queue_count NVT_SHARED;
    nvt_fence *spare_fence;              /* the sender's own */
    int64_t last_sent_pts NVT_SHARED;    /* in this segment, which runs from drain to drain; or NVT_NO_PTS */
    int64_t next_pts NVT_SHARED;         /* for a frame that has none */
    unsigned requested_flags NVT_SHARED; /* for the next frame to leave the queue */
    unsigned dropped_flags NVT_SHARED;   /* of frames that drop-oldest took, for the next to be encoded */
    int gop_position NVT_SHARED;         /* frames that left the queue since a key frame was due or asked for */
    bool forces_gop NVT_SHARED;          /* the back end's own count has been upset by a failover or a drop */
    int drain_after NVT_SHARED;          /* queued frames that come before the drain, or NVT_NO_DRAIN */
    int64_t drain_end NVT_SHARED;        /* of that drain, as nvt_encoder_drain_until() has it */
    bool draining NVT_SHARED;            /* until its NVT_END has been received */
    nvt_hdr hdr NVT_SHARED;
    bool hdr_changed NVT_SHARED; /* since the last frame that was staged */
    nvt_dts_generator dts_generator NVT_SHARED;

    nvt_packet_node *packets NVT_SHARED; /* oldest first */
    nvt_packet_node *last_packet NVT_SHARED;
    int packet_count NVT_SHARED;
    int end_after NVT_SHARED;         /* packets that come before NVT_END, or NVT_NO_DRAIN */
    int64_t delivered_pts NVT_SHARED; /* the latest of this segment's packets, or NVT_NO_PTS */
    nvt_stats_counters counters NVT_SHARED;
    nvt_vbv_model vbv NVT_SHARED;

    pthread_mutex_t control_lock; /* one control at a time; taken before lock */
    nvt_config *updated_config;   /* under control_lock: config with the updates so far, or NULL */
    nvt_control control NVT_SHARED;

    pthread_mutex_t pool_lock; /* guards the two below; taken before lock */
    nvt_frame_pool *pool;
    nvt_frame_pool_params pool_params;
} nvt_instance;

static inline NVT_ACQUIRES(nvt_instance_mutex) NVT_UNCHECKED_LOCKING void nvt_instance_lock(nvt_instance *instance)
{
    pthread_mutex_lock(&instance->lock);
}

static inline NVT_RELEASES(nvt_instance_mutex) NVT_UNCHECKED_LOCKING void nvt_instance_unlock(nvt_instance *instance)
{
    pthread_mutex_unlock(&instance->lock);
}

typedef struct nvt_instance_params {
    const nvt_config *config;     /* is copied */
    const nvt_settings *settings; /* resolved; used if config is NULL */
    nvt_context *given_context;   /* or NULL */
    const nvt_cancel *cancel;     /* or NULL */
    bool replay;
    bool grouped;
} nvt_instance_params;

/** @p wanted gets the resolved settings. */
nvt_status nvt_instance_create(const nvt_instance_params *params, nvt_instance **instance, nvt_settings *wanted,
                               nvt_error *err);

/** Takes over the lease, whatever the result. On failure, stop the instance. */
nvt_status nvt_instance_start(nvt_instance *instance, nvt_lease *lease, int fd, nvt_error *err);

/** Ends it by the guard's deadline, and drops the caller's reference. Returns the claim of the closed session, if any.
 */
nvt_claim *nvt_instance_stop(nvt_instance **instance, const nvt_guard *guard);

void nvt_instance_unref(nvt_instance *instance);

/** Waits until there is a runner with its parameter sets, or an error. Lets go of the lock meanwhile. */
nvt_status nvt_instance_await_runner_locked(nvt_instance *instance, nvt_error *err) NVT_LOCKED;

/** Wakes the sender and the receiver, to look at the instance's state anew. */
void nvt_instance_wake_locked(nvt_instance *instance) NVT_LOCKED;

/** Brings the descriptor up to date; call it after any change to what receive would return. */
void nvt_instance_signal_locked(nvt_instance *instance) NVT_LOCKED;

void nvt_instance_deliver_locked(nvt_instance *instance, nvt_packet_node *node) NVT_LOCKED;
void nvt_instance_drop_packets_locked(nvt_instance *instance) NVT_LOCKED;

/** Moves the oldest queued frame into @p queued, whose fence it takes in exchange. The frame gets the flags that are
 *  due, among them the IDR that keeps key frames where they would be had no frame been lost. */
void nvt_instance_dequeue_locked(nvt_instance *instance, nvt_queued_frame *queued) NVT_LOCKED;

/** Lets go of the lock meanwhile. */
void nvt_instance_drop_frames_locked(nvt_instance *instance) NVT_LOCKED;

/** Ends the instance's work for good. Lets go of the lock meanwhile. */
void nvt_instance_fail_locked(nvt_instance *instance, const nvt_error *error) NVT_LOCKED;

/** Runs instance->control, which is filled in, and returns its result; NVT_AGAIN during a failover. It also needs
 *  control_lock, and lets go of the lock meanwhile. */
nvt_status nvt_instance_control_locked(nvt_instance *instance, nvt_error *err) NVT_LOCKED;

/** Whether the instance can honour these nvt_frame_flag bits. */
nvt_status nvt_instance_check_flags_locked(const nvt_instance *instance, unsigned flags, nvt_error *err) NVT_LOCKED;

/** Without the lock: releases the frame and its side data. */
void nvt_queued_frame_release(nvt_queued_frame *queued);

/** As wanted, but with the format and the key frames that are in force. */
nvt_settings nvt_instance_successor_settings_locked(const nvt_instance *instance) NVT_LOCKED;

/** The watchdog's thread. */
void *nvt_watchdog_run(void *instance);

/** On the watchdog's thread: replaces the runner, which has failed, or ends the instance; then it returns false. Lets
 *  go of the lock meanwhile. */
bool nvt_failover_locked(nvt_instance *instance, const nvt_guard *guard, bool hung) NVT_LOCKED;

#endif
