/* Stands in for jobs in a build without libavformat, so that every build has the same functions. */
#include <nvtranscode/exchange.h>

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

nvt_status nvt_job_start(nvt_job *job, const nvt_job_ends *ends, nvt_error *err)
{
    (void)job;
    (void)ends;
    return refuse(err);
}

nvt_status nvt_job_send_frame(nvt_job *job, nvt_frame *frame, int timeout_ms, nvt_error *err)
{
    (void)job;
    (void)frame;
    (void)timeout_ms;
    return refuse(err);
}

nvt_status nvt_job_send_packet(nvt_job *job, int track, const nvt_packet *packet, int timeout_ms, nvt_error *err)
{
    (void)job;
    (void)track;
    (void)packet;
    (void)timeout_ms;
    return refuse(err);
}

void nvt_job_drain(nvt_job *job)
{
    (void)job;
}

nvt_status nvt_job_receive(nvt_job *job, int *track, const nvt_packet **packet, int timeout_ms, nvt_error *err)
{
    (void)job;
    (void)track;
    (void)packet;
    (void)timeout_ms;
    return refuse(err);
}

nvt_status nvt_job_track(nvt_job *job, int track, nvt_track_info *info, nvt_error *err)
{
    (void)job;
    (void)track;
    (void)info;
    return refuse(err);
}

int nvt_job_fd(const nvt_job *job)
{
    (void)job;
    return -1;
}

void nvt_job_request_key_frame(nvt_job *job)
{
    (void)job;
}

nvt_status nvt_job_set_bitrate(nvt_job *job, int rung, int64_t bits_per_second, nvt_error *err)
{
    (void)job;
    (void)rung;
    (void)bits_per_second;
    return refuse(err);
}
