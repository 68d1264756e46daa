/** @file
 *  A stream is an encoder from one open to the next: its two queues, and the lane that moves frames between them.
 *
 *  Once it is open, callers never enter the driver's encoder, which may hang. A lane's two threads do, and a supervisor
 *  watches them, replacing the lane when its GPU fails. A lane that does not come back is abandoned, and frees itself
 *  if it ever does; that is why a stream is counted. One mutex guards a stream and its lanes, and is never held in a
 *  back end or while a frame is released. */
#ifndef NVT_ENCODER_STREAM_H
#define NVT_ENCODER_STREAM_H

#include "encoder/packet.h"
#include "encoder/seat.h"
#include "encoder/tally.h"
#include "encoder/timeline.h"
#include "gpu/pool.h"

enum { NVT_NO_DRAIN = -1, NVT_ALL_FRAME_FLAGS = NVT_FRAME_IDR | NVT_FRAME_REFRESH | NVT_FRAME_HEADERS };

typedef struct nvt_lane nvt_lane;

/** A frame on its way in. The fence stays with the slot, to be used again. */
typedef struct nvt_entry {
    nvt_frame *frame;
    nvt_frame_notes notes;
    nvt_fence *fence;
    int64_t sent_at;
} nvt_entry;

/** A request to the feeder, which takes it ahead of the queued frames. */
typedef struct nvt_control {
    enum { NVT_CONTROL_NONE, NVT_CONTROL_UPDATE, NVT_CONTROL_INVALIDATE, NVT_CONTROL_DISCARD } kind;
    nvt_settings settings;
    int64_t pts;
    nvt_error result; /* once kind is NONE again */
} nvt_control;

typedef struct nvt_stream {
    /* Fixed: */
    nvt_config *config; /* as opened; it owns the TEXT fields of all settings here */
    nvt_context *given_context;
    nvt_packing packing;
    double hang_timeout;
    int capacity; /* of the queue */

    pthread_mutex_t lock;
    pthread_cond_t room, arrived, settled, alarm;
    int refs;
    nvt_cancel stop;
    pthread_t supervisor;
    bool supervised, supervisor_asleep, supervisor_done;
    nvt_lane *lane; /* NULL during a failover, and after an error */
    nvt_error error;
    bool cancelled;
    int fd; /* the encoder's eventfd, or -1 once it is no longer ours to touch */
    bool fd_readable, send_refused, room_to_report;

    nvt_settings wanted, settings; /* as asked, for a failover; and in force */
    nvt_parameter_sets headers;    /* the back end's latest */
    const nvt_backend *backend;
    bool ignores_refresh;

    nvt_entry *queue;
    int queue_first, queue_count;
    nvt_fence *spare_fence; /* the sender's */
    int64_t last_sent_pts, next_pts;
    unsigned requested_flags;
    int drain_after; /* queued frames that come before the drain */
    bool draining;   /* until its NVT_END has been received */
    nvt_hdr hdr;
    bool hdr_changed;
    nvt_timeline timeline;

    nvt_parcel *packets, *last_packet;
    int packet_count;
    int end_after; /* packets that come before NVT_END */

    pthread_mutex_t control_lock; /* taken before lock */
    nvt_config *updated_config;   /* config with the updates so far, or NULL */
    nvt_control control;

    pthread_mutex_t pool_lock; /* taken before lock */
    nvt_pool *pool;
    nvt_pool_params pool_params;

    nvt_tally tally;
} nvt_stream;

/** Takes over @p config, whatever the result. */
nvt_status nvt_stream_create(nvt_config *config, nvt_context *context, nvt_stream **stream, nvt_error *err);

/** Takes over the seat, whatever the result. On failure, stop the stream. */
nvt_status nvt_stream_start(nvt_stream *stream, nvt_seat *seat, int fd, nvt_error *err);

/** Ends it, drops the caller's reference, and returns the claim of the closed session, if any. */
nvt_claim *nvt_stream_stop(nvt_stream **stream);

void nvt_stream_unref(nvt_stream *stream);

/* These need the lock: */

/** Brings the descriptor up to date; call it after any change to what receive would return. */
void nvt_stream_signal(nvt_stream *stream);

void nvt_stream_deliver(nvt_stream *stream, nvt_parcel *parcel);
void nvt_stream_drop_packets(nvt_stream *stream);

/** Moves the oldest queued frame into @p entry, whose fence it takes in exchange. */
void nvt_stream_dequeue(nvt_stream *stream, nvt_entry *entry);

/** Lets go of the lock meanwhile. */
void nvt_stream_drop_frames(nvt_stream *stream);

/** Ends the stream's work for good. */
void nvt_stream_fail(nvt_stream *stream, const nvt_error *error);

/** Runs stream->control, which is filled in, and returns its result; NVT_AGAIN during a failover. Needs both locks. */
nvt_status nvt_stream_control(nvt_stream *stream, nvt_error *err);

/** Whether the stream can honour these nvt_frame_flag bits. */
nvt_status nvt_stream_check_flags(const nvt_stream *stream, unsigned flags, nvt_error *err);

/** Without the lock: releases the frame and its side data. */
void nvt_entry_release(nvt_entry *entry);

void *nvt_supervise(void *stream);

#endif
