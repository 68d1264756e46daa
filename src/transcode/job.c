#include <nvtranscode/job.h>

#include "core/error.h"
#include "driver/guard.h"
#include "transcode/batch.h"
#include "transcode/file_job.h"
#include "transcode/output/sink.h"
#include "transcode/workdir/workdir.h"

struct nvt_job {
    nvt_config *config;
    nvt_cancel cancel;
    atomic_bool used;
};

static nvt_status check(const nvt_settings *s, nvt_error *err)
{
    nvt_job_spec spec;
    nvt_status status = nvt_job_spec_parse(s, &spec, err);
    if (status != NVT_OK || !nvt_batch_wanted(s))
        return status == NVT_OK ? nvt_container_choose(s, NULL, err) : status;
    if (spec.run.work_dir)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "work-dir is for one file; a folder's run goes on by itself, so leave it out");
    return NVT_OK;
}

nvt_status nvt_job_create(const nvt_config *config, nvt_job **job, nvt_error *err)
{
    if (job)
        *job = NULL;
    if (!config || !job)
        return nvt_fail(err, NVT_ERR_INVALID, "nvt_job_create needs a config and a place for the job");
    const nvt_settings *s = nvt_config_settings(config);
    nvt_status status = s->join ? nvt_run_spec_parse(s, &(nvt_run_spec){0}, err) : check(s, err);
    if (status != NVT_OK)
        return status;
    nvt_job *j = calloc(1, sizeof *j);
    if (!j)
        return nvt_no_memory(err);
    j->config = nvt_config_copy(config);
    status = j->config ? nvt_cancel_init(&j->cancel, err) : nvt_no_memory(err);
    if (status != NVT_OK) {
        nvt_config_destroy(&j->config);
        free(j);
        return status;
    }
    *job = j;
    return NVT_OK;
}

static nvt_status run_file(void *cancel, const nvt_config *config, nvt_progress_fn *progress, void *user,
                           nvt_error *err)
{
    nvt_guard guard = {.timeout = nvt_config_settings(config)->hang_timeout, .cancel = cancel};
    nvt_guard_enter(&guard);
    nvt_status status = nvt_file_job_run(config, cancel, progress, user, err);
    nvt_guard_leave(&guard);
    nvt_guard_destroy(&guard);
    return status;
}

static nvt_status join(nvt_job *job, nvt_progress_fn *progress, void *user, nvt_error *err)
{
    nvt_status status = nvt_workdir_load_config(job->config, err);
    if (status == NVT_OK)
        status = check(nvt_config_settings(job->config), err);
    return status == NVT_OK ? run_file(&job->cancel, job->config, progress, user, err) : status;
}

nvt_status nvt_job_run(nvt_job *job, nvt_progress_fn *progress, void *user, nvt_error *err)
{
    if (!job)
        return nvt_fail(err, NVT_ERR_INVALID, "nvt_job_run needs a job");
    if (atomic_exchange(&job->used, true))
        return nvt_fail(err, NVT_ERR_STATE, "this job has been run; create another");
    if (nvt_config_settings(job->config)->join)
        return join(job, progress, user, err);
    if (!nvt_batch_wanted(nvt_config_settings(job->config)))
        return run_file(&job->cancel, job->config, progress, user, err);
    return nvt_batch_run(&(nvt_batch){job->config, &job->cancel, run_file, &job->cancel, progress, user}, err);
}

void nvt_job_cancel(nvt_job *job)
{
    if (job)
        nvt_cancel_set(&job->cancel);
}

void nvt_job_destroy(nvt_job **job)
{
    if (!job || !*job)
        return;
    nvt_cancel_destroy(&(*job)->cancel);
    nvt_config_destroy(&(*job)->config);
    free(*job);
    *job = NULL;
}
