/** @file
 *  One input, transcoded from end to end. */
#ifndef NVT_TRANSCODE_FILE_JOB_H
#define NVT_TRANSCODE_FILE_JOB_H

#include <nvtranscode/job.h>

#include "core/wait.h"

/** As nvt_job_run(), the last report included. Several may run at once. */
nvt_status nvt_file_job_run(const nvt_config *config, bool in_folder, const nvt_cancel *cancel,
                            nvt_progress_fn *progress, void *user, nvt_error *err);

#endif
