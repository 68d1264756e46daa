/** @file
 *  A running file job. job_setup.c decides and opens, file_job.c runs the passes, and job_report.c tells how it went.
 *
 *  A pass reads the input once and encodes some of the rungs. There are several where the session limit is below the
 *  number of rungs, and all begin again when the output so far cannot be continued or has missed its bitrate. Only the
 *  job's thread uses this. */
#ifndef NVT_TRANSCODE_JOB_STATE_H
#define NVT_TRANSCODE_JOB_STATE_H

#include "transcode/filler/filler.h"
#include "transcode/input/file_version.h"
#include "transcode/ladder_output.h"
#include "transcode/tracks/tracks.h"
#include "transcode/video/video_path.h"
#include "transcode/workdir/corrections.h"

typedef struct nvt_job_state {
    const nvt_settings *settings;
    nvt_job_spec spec;
    const nvt_cancel *cancel;
    nvt_container container;
    nvt_ladder ladder;                 /* the rungs that suit this input */
    nvt_ladder encoded;                /* those of them that need an encoder; a copy rung goes with the last pass */
    nvt_settings rungs[NVT_MAX_RUNGS]; /* for each of these */
    nvt_video_params video_params;
    nvt_probe probe;
    nvt_file_version version; /* of the input, when it was first opened */
    double segment;           /* seconds between the IDRs that all rungs share, or 0 */
    bool in_folder;
    bool live;
    bool can_repeat; /* the input can be read again */
    bool shuns_gpus; /* on its last start: one that lacks memory stays in service, and would be chosen again */
    bool uncuttable; /* chunks were tried, and their boundaries did not hold */
    bool told_of_filler;
    nvt_corrections corrections;
    nvt_ladder_output output;
    nvt_prescan prescan;

    /* Of the present pass. */
    nvt_input *input;
    nvt_filler *filler; /* or NULL; a live input has one pass */
    nvt_video_path *video;
    nvt_tracks *tracks;
    AVPacket *packet;
    double done_before; /* the fraction of all the work that earlier passes did */
    double share;       /* the fraction that this one does */

    nvt_stage_times times;
    int64_t mark; /* up to when the job's thread has counted its time into those */

    nvt_message_list changes, losses;
    int video_stream; /* its index, for the changes */
    size_t told;      /* the length of the changes that have been logged */
    nvt_progress_fn *progress;
    void *user;
    nvt_report report;
    char *shown_input, *shown_output; /* the report's names, with no password */
    nvt_output_outcome outcomes[NVT_MAX_OUTPUTS];
    int64_t started;  /* as nvt_now() */
    int64_t reported; /* likewise */
    int64_t waited;   /* microseconds in reads since the last packet of video */
} nvt_job_state;

/* job_setup.c */

/** Opens the input, decides what is to be made of it, and refuses an output that cannot be written. */
nvt_status nvt_job_prepare(nvt_job_state *j, nvt_error *err);

nvt_status nvt_job_open_input(nvt_job_state *j, nvt_error *err);

/** Whether a caller may change its bitrate, and ask for key frames. */
bool nvt_job_is_adjustable(const nvt_job_state *j);

/** For the present pass. */
nvt_track_context nvt_job_track_context(nvt_job_state *j);

/** Opens the video path for the last of the @p left encoded rungs, from @p first on: as many as the session limit
 * allows. */
nvt_status nvt_job_open_video(nvt_job_state *j, int left, int *first, nvt_error *err);

/* job_bitrate.c */

/** Of a pass, beside the statuses of its video path and its tracks. */
#define NVT_BITRATE_MISSED ((nvt_status)104)

/** Once the rungs are configured: goes on with the corrections that the work folder holds, if any. */
nvt_status nvt_job_resume_corrections(nvt_job_state *j, nvt_error *err);

/** When a pass has been placed on that back end. */
void nvt_job_tell_unused_filler(nvt_job_state *j, int backend);

/** When all rungs are encoded. Gives NVT_BITRATE_MISSED if it has corrected one that missed its variable bitrate, and
 *  the job is to start over; otherwise it tells of any miss. */
nvt_status nvt_job_correct_bitrates(nvt_job_state *j, nvt_error *err);

/* job_outputs.c */

/** Calls @p visit with the name of each output; for one with {rung}, with each rung's. It stops at a failure. */
nvt_status nvt_job_visit_outputs(const nvt_job_state *j,
                                 nvt_status (*visit)(void *user, const char *name, nvt_error *err), void *user,
                                 nvt_error *err);

/** Refuses two names, of outputs or stills, that are one file. */
nvt_status nvt_job_check_names(const nvt_job_state *j, nvt_error *err);

/** Adds to the changes what some output has no place for, of the @p tracks that were opened into @p stream_list. */
nvt_status nvt_job_note_left_out(nvt_job_state *j, const nvt_tracks *tracks, const AVFormatContext *stream_list,
                                 nvt_error *err);

/* dry_run.c */

/** In place of the passes. With NVT_OK, @p err holds what the job would do. */
nvt_status nvt_job_dry_run(nvt_job_state *j, nvt_error *err);

/* job_explain.c */

void nvt_job_explain_input(const nvt_job_state *j);

/** @param first the first of its encoded rungs. */
void nvt_job_explain_pipeline(const nvt_job_state *j, const nvt_pipeline *pipeline, int first, int count);

void nvt_job_explain_speed(const nvt_job_state *j);

/* job_report.c */

/** Starts the report, and the monitor of a job that has a name. */
nvt_status nvt_job_report_begin(nvt_job_state *j, nvt_error *err);

void nvt_job_report_update(nvt_job_state *j);

/** Calls the progress function, if that is due. */
void nvt_job_report_progress(nvt_job_state *j);

/** Adds what the input and the video path have lost. The tracks add their own when they finish. */
void nvt_job_report_losses(nvt_job_state *j, bool reached_end);

/** Under "strict", refuses a job whose changes so far drop a stream or HDR data. */
nvt_status nvt_job_check_strict(const nvt_job_state *j, nvt_error *err);

/** Gives the last report, and returns the job's result: NVT_DAMAGED if anything was lost.
 *  @param outcome the error of @p status, which it completes. */
nvt_status nvt_job_report_end(nvt_job_state *j, nvt_status status, nvt_error *outcome);

#endif
