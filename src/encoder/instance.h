/** @file
 *  An instance is an encoder from one open to the next: its two queues, and the runner that moves frames between them.
 *
 *  Once it is open, callers never enter the driver's encoder, which may hang. A runner's two threads do, and a watchdog
 *  watches them, replacing the runner when its GPU fails. A runner that does not come back is abandoned, and frees
 * itself if it ever does; that is why an instance is counted. One mutex guards an instance and its runners, and is
 * never held in a back end or while a frame is released. */
#ifndef NVT_ENCODER_INSTANCE_H
#define NVT_ENCODER_INSTANCE_H

#include "encoder/dts.h"
#include "encoder/lease.h"
#include "encoder/packet.h"
#include "encoder/stats.h"
#include "gpu/frame_pool.h"

enum { NVT_NO_DRAIN = -1, NVT_ALL_FRAME_FLAGS = NVT_FRAME_IDR | NVT_FRAME_REFRESH | NVT_FRAME_HEADERS };

typedef struct nvt_runner nvt_runner;

/** A frame on its way in. The fence stays with the slot, to be used again. */
typedef struct nvt_queued_frame {
    nvt_frame *frame;
    nvt_frame_props props;
    nvt_fence *fence;
    int64_t sent_at;
} nvt_queued_frame;

/** A request to the feeder, which takes it ahead of the queued frames. */
typedef struct nvt_control {
    enum { NVT_CONTROL_NONE, NVT_CONTROL_UPDATE, NVT_CONTROL_INVALIDATE, NVT_CONTROL_DISCARD } kind;
    nvt_settings settings;
    int64_t pts;
    nvt_error result; /* once kind is NONE again */
} nvt_control;

typedef struct nvt_instance {
    /* Fixed: */
    nvt_config *config; /* as opened; it owns the TEXT fields of all settings here */
    nvt_context *given_context;
    nvt_packing packing;
    double hang_timeout;
    int capacity; /* of the queue */

    pthread_mutex_t lock;
    pthread_cond_t room, arrived, changed, alarm;
    int refs;
    nvt_cancel stop;
    pthread_t watchdog;
    bool has_watchdog, watchdog_asleep, watchdog_done;
    nvt_runner *runner; /* NULL during a failover, and after an error */
    nvt_error error;
    bool cancelled;
    int fd; /* the encoder's eventfd, or -1 once it is no longer ours to touch */
    bool fd_readable, send_refused, room_to_report;

    nvt_settings wanted, settings; /* as asked, for a failover; and in force */
    nvt_parameter_sets headers;    /* the back end's latest */
    const nvt_backend *backend;
    bool ignores_refresh;

    nvt_queued_frame *queue;
    int queue_first, queue_count;
    nvt_fence *spare_fence; /* the sender's */
    int64_t last_sent_pts, next_pts;
    unsigned requested_flags;
    int drain_after; /* queued frames that come before the drain */
    bool draining;   /* until its NVT_END has been received */
    nvt_hdr hdr;
    bool hdr_changed;
    nvt_dts_generator dts_generator;

    nvt_packet_node *packets, *last_packet;
    int packet_count;
    int end_after; /* packets that come before NVT_END */

    pthread_mutex_t control_lock; /* taken before lock */
    nvt_config *updated_config;   /* config with the updates so far, or NULL */
    nvt_control control;

    pthread_mutex_t pool_lock; /* taken before lock */
    nvt_frame_pool *pool;
    nvt_frame_pool_params pool_params;

    nvt_stats_counters counters;
} nvt_instance;

/** Takes over @p config, whatever the result. */
nvt_status nvt_instance_create(nvt_config *config, nvt_context *context, nvt_instance **instance, nvt_error *err);

/** Takes over the lease, whatever the result. On failure, stop the instance. */
nvt_status nvt_instance_start(nvt_instance *instance, nvt_lease *lease, int fd, nvt_error *err);

/** Ends it, drops the caller's reference, and returns the claim of the closed session, if any. */
nvt_claim *nvt_instance_stop(nvt_instance **instance);

void nvt_instance_unref(nvt_instance *instance);

/* These need the lock: */

/** Brings the descriptor up to date; call it after any change to what receive would return. */
void nvt_instance_signal(nvt_instance *instance);

void nvt_instance_deliver(nvt_instance *instance, nvt_packet_node *node);
void nvt_instance_drop_packets(nvt_instance *instance);

/** Moves the oldest queued frame into @p queued, whose fence it takes in exchange. */
void nvt_instance_dequeue(nvt_instance *instance, nvt_queued_frame *queued);

/** Lets go of the lock meanwhile. */
void nvt_instance_drop_frames(nvt_instance *instance);

/** Ends the instance's work for good. */
void nvt_instance_fail(nvt_instance *instance, const nvt_error *error);

/** Runs instance->control, which is filled in, and returns its result; NVT_AGAIN during a failover. Needs both locks.
 */
nvt_status nvt_instance_control(nvt_instance *instance, nvt_error *err);

/** Whether the instance can honour these nvt_frame_flag bits. */
nvt_status nvt_instance_check_flags(const nvt_instance *instance, unsigned flags, nvt_error *err);

/** Without the lock: releases the frame and its side data. */
void nvt_queued_frame_release(nvt_queued_frame *queued);

void *nvt_watchdog_run(void *instance);

#endif
