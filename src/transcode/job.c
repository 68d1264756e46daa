/* The public functions of jobs. */
#include <nvtranscode/exchange.h>

#include "core/error.h"
#include "driver/guard.h"
#include "transcode/batch.h"
#include "transcode/common/url.h"
#include "transcode/file_job.h"
#include "transcode/folder_copy.h"
#include "transcode/input/caller_input.h"
#include "transcode/output/sink.h"
#include "transcode/workdir/workdir.h"

struct nvt_job {
    nvt_config *config;
    nvt_cancel cancel;
    atomic_bool used;

    /* Once it has been started: */
    nvt_exchange *exchange;
    nvt_sender senders[NVT_MAX_CALLER_TRACKS];
    pthread_t thread;
};

static bool is_caller(const char *name)
{
    return nvt_url_kind_of(name) == NVT_URL_CALLER;
}

static nvt_status check(const nvt_settings *s, nvt_error *err)
{
    nvt_job_spec spec;
    nvt_status status = nvt_job_spec_parse(s, &spec, err);
    if (status == NVT_OK)
        status = nvt_folder_options_check(s, nvt_batch_wanted(s), err);
    if (status != NVT_OK || !nvt_batch_wanted(s))
        return status == NVT_OK ? nvt_container_choose(s, NULL, err) : status;
    if (is_caller(s->output))
        return nvt_fail(err, NVT_ERR_INVALID, "a folder cannot go to the caller; start a job for each file");
    if (s->further[NVT_OPT_output] || strstr(s->output, NVT_TIME_MARK))
        return nvt_fail(err, NVT_ERR_INVALID,
                        "a folder goes to one folder, with no " NVT_TIME_MARK "; run a job for each");
    if (spec.run.work_dir)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "work-dir is for one file; a folder's run goes on by itself, so leave it out");
    if (spec.stills.poster || spec.stills.thumbnails)
        return nvt_fail(err, NVT_ERR_INVALID, "%s is for one file, not a folder; run a job for each",
                        spec.stills.poster ? "poster" : "thumbnails");
    if (*s->add_audio || *s->add_subtitles)
        return nvt_fail(err, NVT_ERR_INVALID, "%s is for one file, not a folder; run a job for each",
                        *s->add_audio ? "add-audio" : "add-subtitles");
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

/* A file of a folder has a config of its own. */
static nvt_status run_file(void *user_job, const nvt_config *config, nvt_progress_fn *progress, void *user,
                           nvt_error *err)
{
    nvt_job *job = user_job;
    nvt_guard guard = {.timeout = nvt_config_settings(config)->hang_timeout, .cancel = &job->cancel};
    nvt_guard_enter(&guard);
    nvt_status status = nvt_file_job_run(config, config != job->config, &job->cancel, progress, user, err);
    nvt_guard_leave(&guard);
    nvt_guard_destroy(&guard);
    return status;
}

static nvt_status join(nvt_job *job, nvt_progress_fn *progress, void *user, nvt_error *err)
{
    nvt_status status = nvt_workdir_load_config(job->config, err);
    if (status == NVT_OK)
        status = check(nvt_config_settings(job->config), err);
    return status == NVT_OK ? run_file(job, job->config, progress, user, err) : status;
}

static nvt_status run(nvt_job *job, nvt_progress_fn *progress, void *user, nvt_error *err)
{
    if (nvt_config_settings(job->config)->join)
        return join(job, progress, user, err);
    if (!nvt_batch_wanted(nvt_config_settings(job->config)))
        return run_file(job, job->config, progress, user, err);
    return nvt_batch_run(&(nvt_batch){job->config, &job->cancel, run_file, job, progress, user}, err);
}

static nvt_status use(nvt_job *job, nvt_error *err)
{
    return atomic_exchange(&job->used, true) ? nvt_fail(err, NVT_ERR_STATE, "this job has been run; create another")
                                             : NVT_OK;
}

nvt_status nvt_job_run(nvt_job *job, nvt_progress_fn *progress, void *user, nvt_error *err)
{
    if (!job)
        return nvt_fail(err, NVT_ERR_INVALID, "nvt_job_run needs a job");
    const nvt_settings *s = nvt_config_settings(job->config);
    if (is_caller(s->input) || is_caller(s->output))
        return nvt_fail(err, NVT_ERR_INVALID,
                        NVT_CALLER " is for programs that call nvt_job_start(); write ./" NVT_CALLER
                                   " for a file of that name");
    nvt_status status = use(job, err);
    return status == NVT_OK ? run(job, progress, user, err) : status;
}

static void *run_started(void *arg)
{
    nvt_job *job = arg;
    const nvt_job_ends *ends = nvt_exchange_ends(job->exchange);
    nvt_error result = {0};
    result.status = run(job, ends->progress, ends->user, &result);
    nvt_exchange_finish(job->exchange, &result);
    return NULL;
}

static nvt_status check_ends(const nvt_settings *s, const nvt_job_ends *ends, nvt_error *err)
{
    if (ends->size < sizeof *ends ||
        (ends->tracks && ends->track_count > 0 && ends->tracks->size < sizeof *ends->tracks))
        return nvt_fail(err, NVT_ERR_INVALID,
                        "set the size of nvt_job_ends, and of each nvt_track_info, to its sizeof");
    if (is_caller(s->input) ? !ends->tracks || ends->track_count < 1 || ends->track_count > NVT_MAX_CALLER_TRACKS
                            : ends->track_count != 0)
        return nvt_fail(err, NVT_ERR_INVALID, "input=" NVT_CALLER " needs 1 to %d tracks, and any other input none",
                        NVT_MAX_CALLER_TRACKS);
    if ((is_caller(s->output) && strcasecmp(s->format, "auto") != 0) != (ends->write != NULL))
        return nvt_fail(
            err, NVT_ERR_INVALID,
            "a write function goes with output=" NVT_CALLER
            " and a format, such as mp4; give all three, or receive packets with neither function nor format");
    return NVT_OK;
}

static nvt_status make_exchange(nvt_job *job, const nvt_job_ends *ends, nvt_error *err)
{
    const nvt_settings *s = nvt_config_settings(job->config);
    AVFormatContext *streams = NULL;
    nvt_status status = NVT_OK;
    for (int i = 0; i < ends->track_count && status == NVT_OK; i++) {
        const void *info =
            (const char *)ends->tracks + (size_t)i * ends->tracks->size; /* a later header's are longer */
        status = nvt_sender_init(&job->senders[i], info, s, &streams, err);
    }
    if (status == NVT_OK)
        return nvt_exchange_create(ends, streams, s, &job->cancel, &job->exchange, err);
    avformat_free_context(streams);
    return status;
}

nvt_status nvt_job_start(nvt_job *job, const nvt_job_ends *ends, nvt_error *err)
{
    if (!job || !ends)
        return nvt_null_argument(err);
    nvt_status status = check_ends(nvt_config_settings(job->config), ends, err);
    if (status == NVT_OK)
        status = use(job, err);
    if (status != NVT_OK)
        return status;
    status = make_exchange(job, ends, err);
    ((nvt_settings *)nvt_config_settings(job->config))->exchange = job->exchange;
    if (status == NVT_OK)
        status = nvt_thread_start(&job->thread, "nvt-job", run_started, job, err);
    if (status != NVT_OK)
        nvt_exchange_destroy(&job->exchange);
    return status;
}

static nvt_status check_started(const nvt_job *job, nvt_error *err)
{
    if (!job)
        return nvt_null_argument(err);
    return job->exchange ? NVT_OK : nvt_fail(err, NVT_ERR_STATE, "the job is not started; call nvt_job_start() first");
}

static nvt_status check_send(const nvt_job *job, int track, const void *what, nvt_error *err)
{
    nvt_status status = what ? check_started(job, err) : nvt_null_argument(err);
    int count = status == NVT_OK ? nvt_exchange_ends(job->exchange)->track_count : 0;
    if (status == NVT_OK && (track < 0 || track >= count))
        return nvt_fail(err, NVT_ERR_INVALID, "there is no track %d; the job was started with %d", track, count);
    return status;
}

nvt_status nvt_job_send_frame(nvt_job *job, nvt_frame *frame, int timeout_ms, nvt_error *err)
{
    nvt_status status = check_send(job, 0, frame, err);
    return status == NVT_OK ? nvt_sender_send_frame(job->senders, job->exchange, frame, timeout_ms, err) : status;
}

nvt_status nvt_job_send_packet(nvt_job *job, int track, const nvt_packet *packet, int timeout_ms, nvt_error *err)
{
    nvt_status status = check_send(job, track, packet, err);
    return status == NVT_OK ? nvt_sender_send_packet(&job->senders[track], job->exchange, packet, timeout_ms, err)
                            : status;
}

void nvt_job_drain(nvt_job *job)
{
    if (job && job->exchange)
        nvt_exchange_drain(job->exchange);
}

nvt_status nvt_job_receive(nvt_job *job, int *track, const nvt_packet **packet, int timeout_ms, nvt_error *err)
{
    if (packet)
        *packet = NULL;
    nvt_status status = check_started(job, err);
    return status == NVT_OK ? nvt_exchange_receive(job->exchange, track, packet, timeout_ms, err) : status;
}

nvt_status nvt_job_track(nvt_job *job, int track, nvt_track_info *info, nvt_error *err)
{
    if (!info || info->size < sizeof *info || track < 0)
        return nvt_fail(err, NVT_ERR_INVALID, "give a track from 0, and an nvt_track_info whose size is its sizeof");
    nvt_status status = check_started(job, err);
    return status == NVT_OK ? nvt_exchange_track(job->exchange, track, info, err) : status;
}

int nvt_job_fd(const nvt_job *job)
{
    return job && job->exchange ? nvt_exchange_fd(job->exchange) : -1;
}

void nvt_job_request_key_frame(nvt_job *job)
{
    if (job && job->exchange)
        nvt_exchange_request_key_frame(job->exchange);
}

nvt_status nvt_job_set_bitrate(nvt_job *job, int rung, int64_t bits_per_second, nvt_error *err)
{
    nvt_status status = check_started(job, err);
    return status == NVT_OK ? nvt_exchange_set_bitrate(job->exchange, rung, bits_per_second, err) : status;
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
    if ((*job)->exchange) {
        nvt_exchange_abandon((*job)->exchange);
        nvt_job_cancel(*job);
        pthread_join((*job)->thread, NULL);
        nvt_exchange_destroy(&(*job)->exchange);
    }
    nvt_cancel_destroy(&(*job)->cancel);
    nvt_config_destroy(&(*job)->config);
    free(*job);
    *job = NULL;
}
