/** @file
 *  The encoders of one stream of frames, each with a thread that hands on its packets.
 *
 *  An encoder whose session fails replaces it by itself. Send or finish then gives NVT_REPLAY: resume the group, and
 *  send all frames after its `written` time again. Each encoder passes over those that it has. One thread at a time. */
#ifndef NVT_TRANSCODE_VIDEO_ENCODER_GROUP_H
#define NVT_TRANSCODE_VIDEO_ENCODER_GROUP_H

#include "encoder/internal.h"

#include <libavformat/avformat.h>

typedef struct nvt_encoder_group nvt_encoder_group;

/** Gets a packet whose stream_index is its encoder's place, and may take its contents. Each encoder calls from a thread
 *  of its own. An error ends the run. */
typedef nvt_status nvt_take_fn(void *user, AVPacket *packet, nvt_error *err);

typedef struct nvt_encoder_group_params {
    const nvt_settings *settings; /* one for each encoder; only read while opening */
    bool resolved;                /* they are already */
    int count;
    nvt_placement placement;  /* as in nvt_open_params */
    bool never_wait;          /* likewise */
    const nvt_cancel *cancel; /* likewise */
    void *cuda_context;       /* a caller's CUcontext to work in, or NULL */
    nvt_take_fn *take;
    void *user;
} nvt_encoder_group_params;

nvt_status nvt_encoder_group_open(const nvt_encoder_group_params *params, nvt_encoder_group **group, nvt_error *err);

/** To one of the encoders. Waits for room. */
nvt_status nvt_encoder_group_send(nvt_encoder_group *group, int index, nvt_frame *frame, nvt_error *err);

/** The PTS of the last frame that it has, or INT64_MIN. */
int64_t nvt_encoder_group_sent(const nvt_encoder_group *group, int index);

/** Waits until all packets are handed on. @p end: as for nvt_encoder_drain_until(). */
nvt_status nvt_encoder_group_finish(nvt_encoder_group *group, int64_t end, nvt_error *err);

/** After finish, or before any frame: begins another stream on the same sessions, of which there are as many. */
nvt_status nvt_encoder_group_rearm(nvt_encoder_group *group, const nvt_encoder_group_params *params, nvt_error *err);

typedef struct nvt_group_change {
    nvt_error cause;     /* why a session was replaced */
    const char *backend; /* of the one that took over */
    bool new_headers;    /* some encoder's parameter sets are not as before */
} nvt_group_change;

/** After NVT_REPLAY: waits for the new sessions. */
nvt_status nvt_encoder_group_resume(nvt_encoder_group *group, nvt_group_change *change, nvt_error *err);

/** How to open a group that can carry on this one's streams. @p settings has room for each encoder's. */
nvt_encoder_group_params nvt_encoder_group_successor(const nvt_encoder_group *group, nvt_settings *settings);

/** Closes the group, which has been finished, and puts in its place the successor, which has had no frame. */
void nvt_encoder_group_replace(nvt_encoder_group **group, nvt_encoder_group *successor);

/** The time up to which every encoder has handed on all frames; INT64_MIN before the first. */
int64_t nvt_encoder_group_written(const nvt_encoder_group *group);

/** Whether the encoders that have a bit in @p members have all handed on the frames up to @p time. */
bool nvt_encoder_group_has_written(const nvt_encoder_group *group, uint32_t members, int64_t time);

/** Borrowed. */
nvt_encoder *nvt_encoder_group_encoder(const nvt_encoder_group *group, int index);

/** Fills a stream's codec parameters, time base and rate. */
nvt_status nvt_encoder_group_describe(const nvt_encoder_group *group, int index, AVStream *stream, nvt_error *err);

void nvt_encoder_group_close(nvt_encoder_group **group);

#endif
