/* Stands in for jobs in a build without libavformat, so that every build has the same functions. */
#include <nvtranscode/job.h>

#include "core/error.h"

static nvt_status refuse(nvt_error *err)
{
    return nvt_fail(err, NVT_ERR_UNSUPPORTED,
                    "this libnvtranscode is the encoder alone, and cannot transcode files; install a full one, or "
                    "build it with -DNVT_WITH_JOBS=ON");
}

nvt_status nvt_job_create(const nvt_config *config, nvt_job **job, nvt_error *err)
{
    (void)config;
    if (job)
        *job = NULL;
    return refuse(err);
}

nvt_status nvt_job_run(nvt_job *job, nvt_progress_fn *progress, void *user, nvt_error *err)
{
    (void)job;
    (void)progress;
    (void)user;
    return refuse(err);
}

void nvt_job_cancel(nvt_job *job)
{
    (void)job;
}

void nvt_job_destroy(nvt_job **job)
{
    (void)job;
}
