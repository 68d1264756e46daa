/** @file
 *  A folder of jobs. */
#ifndef NVT_TRANSCODE_BATCH_H
#define NVT_TRANSCODE_BATCH_H

#include <nvtranscode/job.h>

#include "core/settings.h"
#include "core/wait.h"

/** Transcodes one file as nvt_job_run() does, reports included. It runs on several threads at once. */
typedef nvt_status nvt_file_fn(void *user, const nvt_config *config, nvt_progress_fn *progress, void *progress_user,
                               nvt_error *err);

typedef struct nvt_batch {
    const nvt_config *config;
    const nvt_cancel *cancel;
    nvt_file_fn *run_file;
    void *user;
    nvt_progress_fn *progress; /* may be NULL; gets one call at a time */
    void *progress_user;
} nvt_batch;

/** Whether the input is a folder. */
bool nvt_batch_wanted(const nvt_settings *settings);

/** Mirrors the input's tree under the output.
 *  @return NVT_ERR_CANCELLED; else an error if any file failed; else NVT_DAMAGED if any was; else NVT_OK. */
nvt_status nvt_batch_run(const nvt_batch *batch, nvt_error *err);

#endif
