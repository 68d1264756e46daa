/** @file
 *  Encoders that are all given the same frames, each with a thread that hands on its packets. They can be replaced
 *  after a failure, and then pass over the frames that they have handed on. One thread at a time. */
#ifndef NVT_TRANSCODE_VIDEO_ENCODER_GROUP_H
#define NVT_TRANSCODE_VIDEO_ENCODER_GROUP_H

#include <nvtranscode/encoder.h>

#include "core/settings.h"
#include "core/wait.h"
#include "gpu/device.h"

#include <libavformat/avformat.h>

typedef struct nvt_encoder_group nvt_encoder_group;

/** Gets a packet whose stream_index is its encoder's place, and may take its contents. Each encoder calls from a thread
 *  of its own. An error ends the run. */
typedef nvt_status nvt_take_fn(void *user, AVPacket *packet, nvt_error *err);

typedef struct nvt_encoder_group_params {
    nvt_config *const *configs; /* must outlive the group */
    int count;
    const nvt_cancel *cancel; /* ends a wait for sessions */
    bool resumable;           /* hold B-frames' anchors back, so that what is handed on has no holes */
    nvt_take_fn *take;
    void *user;
} nvt_encoder_group_params;

nvt_status nvt_encoder_group_open(const nvt_encoder_group_params *params, nvt_encoder_group **group, nvt_error *err);

/** Waits for room. */
nvt_status nvt_encoder_group_send(nvt_encoder_group *group, nvt_frame *frame, nvt_error *err);

/** Waits until all packets are handed on. */
nvt_status nvt_encoder_group_finish(nvt_encoder_group *group, nvt_error *err);

/** After finish, or before any frame: begins another stream on the same sessions, of which there are as many. */
nvt_status nvt_encoder_group_rearm(nvt_encoder_group *group, const nvt_encoder_group_params *params, nvt_error *err);

/** Closes the encoders, and keeps new sessions off the GPUs of those that failed. False if it was no encoder that
 *  stopped the run, but the taker of the packets. */
bool nvt_encoder_group_abandon(nvt_encoder_group *group);

/** After abandon. @p same: whether the parameter sets are as before. */
nvt_status nvt_encoder_group_reopen(nvt_encoder_group *group, bool *same, nvt_error *err);

/** The time up to which every encoder has handed on all frames; INT64_MIN before the first. */
int64_t nvt_encoder_group_written(const nvt_encoder_group *group);

/** Frames that were in a GPU when an encoder left it by its own failover. */
int nvt_encoder_group_lost(const nvt_encoder_group *group);

/** Borrowed, until abandon. */
nvt_encoder *nvt_encoder_group_encoder(const nvt_encoder_group *group, int index);

/** Fills a stream's codec parameters, time base and rate. */
nvt_status nvt_encoder_group_describe(const nvt_encoder_group *group, int index, AVStream *stream, nvt_error *err);

void nvt_encoder_group_close(nvt_encoder_group **group);

#endif
