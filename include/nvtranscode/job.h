/** @file
 *  Jobs: a file, URL or folder transcoded as its config says. Everything that the command can do is an option here. */
#ifndef NVTRANSCODE_JOB_H
#define NVTRANSCODE_JOB_H

#include <nvtranscode/config.h>

typedef struct nvt_job nvt_job;

/** What became of one of a job's outputs. Since 0.2.0. */
typedef struct nvt_output_report {
    const char *name;    /**< With passwords and stream keys hidden. */
    nvt_status status;   /**< Below 0 unless it is whole. */
    const char *message; /**< The error, or what was lost; else "". */
    int64_t bytes;       /**< 0 where that is not known. */
} nvt_output_report;

/** Something that a job had to change or drop. */
typedef struct nvt_change {
    const char *kind; /**< A word that stays the same in later releases, such as "dropped-stream". */
    int stream;       /**< Its index in the input, or -1. */
    const char *message;
} nvt_change;

/** How far one input has come. */
typedef struct nvt_report {
    const char *input, *output; /**< With passwords and stream keys hidden. */
    bool finished;              /**< This is the input's last report, and status is set. */
    bool skipped;               /**< In a folder: the output was there already. */
    nvt_status status;
    const char *message; /**< The error, what was lost, or what a dry run would do; else "". */
    const char *backend; /**< "nvenc", "cuda" or "software"; "copy" where the file or its video is only copied. */
    const char *decoder; /**< "nvdec" or "software". */
    int gpu;             /**< CUDA's index, or -1. */
    int chunks;
    int64_t frames, bytes;
    double position, duration; /**< Seconds of video done, and in all; the latter is 0 if unknown. */
    double elapsed, fps;
    size_t output_count; /**< 0 unless this is the last report of a job that ran. Since 0.2.0. */
    const nvt_output_report *const *outputs;
    size_t change_count; /**< Likewise. */
    const nvt_change *const *changes;
} nvt_report;

/** Called a few times a second and when an input is finished; one call at a time, on any thread. The report is valid
 *  during the call. */
typedef void nvt_progress_fn(void *user, const nvt_report *report);

/** Checks the settings ("input" and "output" are needed, except under "join") and touches no file. */
NVT_API nvt_status nvt_job_create(const nvt_config *config, nvt_job **job, nvt_error *err);

/** Does the job, once. @p progress may be NULL.
 *  @return NVT_OK only if the output is whole; NVT_DAMAGED if part of the input was lost; NVT_ERR_CANCELLED; or another
 *          error, which leaves no output file. */
NVT_API nvt_status nvt_job_run(nvt_job *job, nvt_progress_fn *progress, void *user, nvt_error *err);

/** Ends the run soon, leaving a playable NAME.partial.EXT or, for live input, the finished output.
 *  Threading: any thread, and safe in a signal handler. */
NVT_API void nvt_job_cancel(nvt_job *job);

NVT_API void nvt_job_destroy(nvt_job **job);

#endif
