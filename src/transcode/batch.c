#include "transcode/batch.h"

#include "core/error.h"
#include "core/log.h"
#include "transcode/common/atomic_file.h"
#include "transcode/common/url.h"
#include "transcode/folder_copy.h"
#include "transcode/folder_output.h"
#include "transcode/output/output.h"
#include "transcode/scan.h"

#include <libavutil/avstring.h>

#include <errno.h>
#include <unistd.h>

#define MAX_WORKERS 64
/* Enough to fill the three engines of the largest cards, within the fewest sessions that a driver allows. */
#define DEFAULT_WORKERS 3

typedef struct batch_run {
    const nvt_batch *batch;
    const nvt_settings *settings;
    nvt_scan scan;
    nvt_folder_record *record;
    pthread_mutex_t lock; /* for what follows, and for reports */
    size_t next, failed, damaged;
} batch_run;

/* One file, as it is being done. */
typedef struct file_task {
    batch_run *run;
    nvt_scan_entry *entry;
    const nvt_settings *settings;
    nvt_folder_output *output; /* while its job runs */
    nvt_report last;           /* for a file that has no job, or whose job's output was given up */
    bool reported;
} file_task;

bool nvt_batch_wanted(const nvt_settings *settings)
{
    struct stat about;
    return !settings->images && nvt_url_kind_of(settings->input) == NVT_URL_FILE &&
           stat(settings->input, &about) == 0 && S_ISDIR(about.st_mode);
}

static void report(file_task *file, const nvt_report *report)
{
    const nvt_batch *batch = file->run->batch;
    pthread_mutex_lock(&file->run->lock);
    file->reported |= report->finished;
    if (batch->progress)
        batch->progress(batch->progress_user, report);
    pthread_mutex_unlock(&file->run->lock);
}

/* A trial's size tells nothing of the whole, and a copy would hide that the input is damaged. */
static bool is_given_up(const file_task *file, const nvt_report *last)
{
    const nvt_settings *s = file->settings;
    struct stat input, output;
    return s->if_larger == NVT_LARGER_ORIGINAL && last->status == NVT_OK && s->start == 0 && s->duration < 0 &&
           stat(s->input, &input) == 0 && stat(s->output, &output) == 0 && output.st_size > input.st_size;
}

static void forward(void *user, const nvt_report *job)
{
    file_task *file = user;
    bool wrote = job->finished && !file->settings->dry_run;
    if (wrote && is_given_up(file, job))
        return;
    if (wrote) /* before the caller hears of it, and perhaps removes the input */
        nvt_folder_output_record(file->output, job->status, job->message);
    report(file, job);
}

/* A file's chunks would compete with the other files for the engines. */
static nvt_status configure(const batch_run *all, const char *input, const char *output, nvt_config **config,
                            nvt_error *err)
{
    *config = nvt_config_copy(all->batch->config);
    if (!*config)
        return nvt_no_memory(err);
    nvt_status status = nvt_config_set(*config, "input", input, err);
    if (status == NVT_OK)
        status = nvt_config_set(*config, "output", output, err);
    if (status == NVT_OK && !av_strcasecmp(all->settings->format, "same"))
        status = nvt_config_set(*config, "format", "auto", err);
    if (status == NVT_OK && all->scan.count > 1)
        status = nvt_config_set(*config, "parallel", "1", err);
    return status;
}

static nvt_status make_parents(const file_task *file, nvt_error *err)
{
    nvt_scan_entry *entry = file->entry;
    int code = file->settings->dry_run ? 0 : nvt_make_parents(entry->output, &entry->folders_made);
    if (code < 0)
        return nvt_fail(err, NVT_ERR_OUTPUT, "cannot make the folder of %s: %s", entry->output, av_err2str(code));
    return NVT_OK;
}

/* @param replace what has the copy's name is ours, such as a trial of this input. */
static nvt_status copy(file_task *file, const char *why, bool replace, nvt_error *err)
{
    const char *path = file->last.output = file->entry->copy;
    nvt_settings s = *file->settings;
    s.overwrite |= replace;
    file->last.backend = "copy";
    nvt_status status = make_parents(file, err);
    if (status == NVT_OK)
        status = nvt_check_output(path, &s, err);
    if (status == NVT_OK && s.dry_run)
        nvt_set_error(err, NVT_OK, "would copy %s, which is %s", s.input, why);
    else if (status == NVT_OK)
        status = nvt_copy_input(&s, path, s.overwrite, file->run->batch->cancel, &file->last.bytes, err);
    if (status == NVT_OK && !s.dry_run && file->entry->is_video)
        nvt_log(NVT_LOG_INFO, "copied %s, which is %s", s.input, why);
    return status;
}

/* In place of an output that is ours, which goes only once the copy is whole. */
static nvt_status copy_instead(file_task *file, const char *why, nvt_error *err)
{
    const nvt_scan_entry *entry = file->entry;
    bool same_name = !strcmp(entry->output, entry->copy);
    nvt_status status = copy(file, why, same_name, err);
    if (status == NVT_OK && !same_name && !file->settings->dry_run && unlink(entry->output) != 0)
        return nvt_fail(err, NVT_ERR_OUTPUT, "cannot remove %s: %s", entry->output, av_err2str(AVERROR(errno)));
    return status;
}

static nvt_status run_job(file_task *file, nvt_folder_output *output, nvt_config *config, bool replace, nvt_error *err)
{
    const nvt_batch *batch = file->run->batch;
    const char *codec;
    nvt_status status = nvt_find_skipped_codec(file->settings, batch->cancel, &codec, err);
    if (status == NVT_OK && codec)
        return replace ? copy_instead(file, codec, err) : copy(file, codec, false, err);
    if (status == NVT_OK && replace)
        status = nvt_config_set(config, "overwrite", "on", err);
    output->settings = file->settings = nvt_config_settings(config);
    if (status == NVT_OK)
        status = make_parents(file, err);
    file->output = output;
    if (status == NVT_OK)
        status = batch->run_file(batch->user, config, forward, file, err);
    file->output = NULL;
    return status == NVT_OK && !file->reported ? copy_instead(file, "smaller than its output", err) : status;
}

static nvt_status make(file_task *file, nvt_config *config, nvt_error *err)
{
    const batch_run *all = file->run;
    const nvt_settings *s = file->settings = nvt_config_settings(config);
    bool may_copy = !file->entry->is_video || *s->skip_codec || s->if_larger == NVT_LARGER_ORIGINAL;
    if (may_copy && !s->overwrite && nvt_is_copy(s, file->entry->copy)) {
        file->last.output = file->entry->copy;
        file->last.skipped = true;
        return NVT_OK;
    }
    if (!file->entry->is_video)
        return copy(file, "no video", false, err);
    nvt_folder_output output = {.record = all->record,
                                .settings = s,
                                .folder_length = all->scan.output_folder_length,
                                .cancel = all->batch->cancel};
    nvt_folder_action action;
    nvt_status status = nvt_folder_output_decide(&output, &action, err);
    file->last.skipped = action == NVT_FOLDER_KEEP && status >= 0;
    if (status == NVT_OK && action != NVT_FOLDER_KEEP)
        status = run_job(file, &output, config, action == NVT_FOLDER_REPLACE, err);
    nvt_folder_output_free(&output);
    return status;
}

static nvt_status do_file(batch_run *all, nvt_scan_entry *entry)
{
    file_task file = {
        .run = all,
        .entry = entry,
        .last = {
            .input = entry->input, .output = entry->output, .finished = true, .backend = "", .decoder = "", .gpu = -1}};
    nvt_error err = {0};
    nvt_config *config = NULL;
    nvt_status status =
        entry->error ? nvt_fail(&err, NVT_ERR_INPUT, "cannot read %s: %s", entry->input, av_err2str(entry->error))
                     : configure(all, entry->input, entry->output, &config, &err);
    if (status == NVT_OK)
        status = make(&file, config, &err);
    nvt_config_destroy(&config);
    file.last.status = status;
    file.last.message = status == NVT_OK && (!all->settings->dry_run || file.last.skipped) ? "" : err.message;
    if (!file.reported)
        report(&file, &file.last);
    return status;
}

static void *work(void *opaque)
{
    batch_run *all = opaque;
    pthread_mutex_lock(&all->lock);
    while (all->next < all->scan.count && !nvt_cancelled(all->batch->cancel)) {
        nvt_scan_entry *entry = &all->scan.entries[all->next++];
        pthread_mutex_unlock(&all->lock);
        nvt_status status = do_file(all, entry);
        pthread_mutex_lock(&all->lock);
        all->failed += status < 0;
        all->damaged += status == NVT_DAMAGED;
    }
    pthread_mutex_unlock(&all->lock);
    return NULL;
}

static void run_workers(batch_run *all)
{
    size_t wanted = all->settings->parallel == NVT_AUTO ? DEFAULT_WORKERS : all->settings->parallel;
    wanted = FFMIN3(wanted, all->scan.count, MAX_WORKERS);
    pthread_t threads[MAX_WORKERS];
    size_t started = 0;
    while (started + 1 < wanted && nvt_thread_start(&threads[started], "nvt-batch", work, all, NULL) == NVT_OK)
        started++;
    work(all);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    for (size_t i = all->scan.count; i-- > 0;)
        nvt_remove_parents(all->scan.entries[i].output, all->scan.entries[i].folders_made);
}

/* Checks what all files share once, on a name like theirs. */
static nvt_status choose_extension(const nvt_settings *settings, const char **extension, nvt_error *err)
{
    struct stat about;
    if (nvt_url_kind_of(settings->output) != NVT_URL_FILE ||
        (stat(settings->output, &about) == 0 && !S_ISDIR(about.st_mode)))
        return nvt_fail(err, NVT_ERR_INVALID, "the input is a folder, so the output must be one too");
    nvt_settings sample = *settings;
    bool same = !av_strcasecmp(settings->format, "same");
    sample.output = same ? "video.mkv" : "video.mp4";
    sample.format = same ? "auto" : settings->format;
    nvt_container container;
    nvt_status status = nvt_container_choose(&sample, &container, err);
    if (status == NVT_ERR_INVALID && *settings->ladder && strcmp(sample.format, "auto") == 0)
        return nvt_fail(err, NVT_ERR_INVALID, "a ladder for a folder needs format set to hls or dash");
    if (status == NVT_OK)
        *extension = same ? NULL : container.extension;
    return status;
}

nvt_status nvt_batch_run(const nvt_batch *batch, nvt_error *err)
{
    batch_run all = {.batch = batch, .settings = nvt_config_settings(batch->config), .lock = PTHREAD_MUTEX_INITIALIZER};
    const char *extension = NULL;
    nvt_status status = choose_extension(all.settings, &extension, err);
    if (status == NVT_OK)
        status = nvt_scan_list(all.settings, extension, batch->cancel, &all.scan, err);
    if (status == NVT_OK)
        status = nvt_folder_record_open(all.settings->output, &all.record, err);
    if (status == NVT_OK)
        run_workers(&all);
    nvt_folder_record_close(&all.record);
    size_t count = all.scan.count;
    nvt_scan_free(&all.scan);
    if (status != NVT_OK)
        return status;
    if (nvt_cancelled(batch->cancel))
        return nvt_fail(err, NVT_ERR_CANCELLED, "cancelled; run it again to do the rest");
    if (all.failed > 0)
        return nvt_fail(err, NVT_ERR_INPUT, "%zu of %zu files failed", all.failed, count);
    return all.damaged > 0 ? NVT_DAMAGED : NVT_OK;
}
