/** @file
 *  One place that a sink writes to. Threading: one thread at a time. */
#ifndef NVT_TRANSCODE_OUTPUT_OUTPUT_H
#define NVT_TRANSCODE_OUTPUT_OUTPUT_H

#include "transcode/output/sink.h"

#define NVT_RUNG_MARK "{rung}"

/** Where an output begins that does not get the job's streams from their start. */
typedef struct nvt_output_start {
    int64_t time;      /* microseconds */
    int64_t first_pts; /* of the job's video, which segments are counted from; or AV_NOPTS_VALUE */
} nvt_output_start;

/** Its destination fills it in, and keeps it in one place for as long as the output lives. */
typedef struct nvt_output {
    const nvt_settings *settings;
    const nvt_container *container;
    const nvt_cancel *cancel;
    bool live_input;
    bool retried; /* it may be created again after a failure */
    bool makes_folders;
    int copy_rung; /* of the job, or -1; with one, segments can start only at the input's key frames */
    char *name, *shown;
    char *companion; /* a second playlist over the same segments, or NULL */
    nvt_output_start resumption;
    nvt_output_health *health;
    AVFormatContext *stream_list; /* from start on */
    int rungs;                    /* how many of its streams, the first, are video */

    bool was_shown; /* its playlist, in this life or an earlier one */
    void *state;    /* the output's own */
    int64_t bytes;  /* set by complete, where it is known */
    int gaps;       /* times that it reconnected, losing what was under way; to be read after complete */
} nvt_output;

typedef struct nvt_output_ops {
    /** Refuses what can be seen to fail. */
    nvt_status (*create)(nvt_output *output, nvt_error *err);
    nvt_status (*start)(nvt_output *output, nvt_error *err);
    /** May take the packet's reference. */
    nvt_status (*write)(nvt_output *output, AVPacket *packet, nvt_error *err);
    /** Does all that can fail for want of space, so that several outputs get their names together or not at all. */
    nvt_status (*complete)(nvt_output *output, nvt_error *err);
    /** May be NULL. */
    nvt_status (*publish)(nvt_output *output, bool whole, nvt_error *err);
    /** Undoes a publish, as far as that loses nothing, when a later rung's has failed. May be NULL. */
    void (*retract)(nvt_output *output);
    /** Takes a state that create left half built. */
    void (*destroy)(nvt_output *output);
} nvt_output_ops;

extern const nvt_output_ops nvt_file_output, nvt_rotating_output, nvt_segment_output, nvt_live_output,
    nvt_packet_output, nvt_byte_output;

/** The settings with that one of their outputs alone. */
nvt_settings nvt_output_settings(const nvt_settings *settings, int index);

/** The output that shares its segments with this one, or -1. */
int nvt_output_companion(const nvt_settings *settings, int index);

/** Else it gets the first rung. */
bool nvt_output_takes_ladder(const char *name, const nvt_container *container);

/** Whether the output with that container has a place for a stream that is no rung.
 *  @param settings the whole job's.
 *  @param audio_tracks how many come before the stream. */
bool nvt_output_takes_track(const nvt_settings *settings, const nvt_container *container, bool live_input,
                            const AVStream *stream, int audio_tracks);

/** nvt_container_choose() for settings with one output. */
nvt_status nvt_container_of(const nvt_settings *settings, nvt_container *container, nvt_error *err);

/** For nvt_container.sharers. */
uint32_t nvt_container_bit(const nvt_container *container);

bool nvt_name_tells_format(const char *name);

/** Whether the name is that of a pipe or a device, which is written as it is. */
bool nvt_output_is_pipe(const char *name);

/** Turns FFmpeg's code, or AVERROR(errno), into an error that names the output. */
nvt_status nvt_output_fail(const nvt_output *output, int code, nvt_error *err);

#endif
