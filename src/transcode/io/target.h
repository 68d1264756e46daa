/** @file
 *  One place that a sink writes to. Threading: one thread at a time. */
#ifndef NVT_TRANSCODE_IO_TARGET_H
#define NVT_TRANSCODE_IO_TARGET_H

#include "transcode/io/sink.h"

#define NVT_RUNG_MARK "{rung}"

/** The sink fills it in, and keeps it in one place for as long as the target lives. */
typedef struct nvt_target {
    const nvt_settings *settings;
    const nvt_container *container;
    const nvt_cancel *cancel;
    bool live_input;
    char *name, *shown;
    AVFormatContext *layout; /* from start on */
    int rungs;               /* how many of its streams, the first, are video */

    void *state;   /* the target's own */
    int64_t bytes; /* set by complete, where it is known */
    int gaps;      /* times that it reconnected, losing what was under way; to be read after complete */
} nvt_target;

typedef struct nvt_target_ops {
    /** Refuses what can be seen to fail. */
    nvt_status (*create)(nvt_target *target, nvt_error *err);
    nvt_status (*start)(nvt_target *target, nvt_error *err);
    /** May take the packet's reference. */
    nvt_status (*write)(nvt_target *target, AVPacket *packet, nvt_error *err);
    /** Does all that can fail for want of space, so that several targets get their names together or not at all. */
    nvt_status (*complete)(nvt_target *target, nvt_error *err);
    /** May be NULL. */
    nvt_status (*publish)(nvt_target *target, bool whole, nvt_error *err);
    /** Takes a state that create left half built. */
    void (*destroy)(nvt_target *target);
} nvt_target_ops;

extern const nvt_target_ops nvt_file_target, nvt_segment_target, nvt_live_target;

/** Whether the name is that of a pipe or a device, which is written as it is. */
bool nvt_output_is_stream(const char *name);

/** Turns FFmpeg's code, or AVERROR(errno), into an error that names the target. */
nvt_status nvt_target_fail(const nvt_target *target, int code, nvt_error *err);

#endif
