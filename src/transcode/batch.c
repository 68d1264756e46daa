#include "transcode/batch.h"

#include "core/error.h"
#include "core/log.h"
#include "transcode/common/atomic_file.h"
#include "transcode/common/url.h"
#include "transcode/folder_output.h"
#include "transcode/output/output.h"
#include "transcode/scan.h"

#include <libavutil/avstring.h>

#include <errno.h>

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
    nvt_folder_output *output; /* while its job runs */
    bool reported, kept;
} file_task;

bool nvt_batch_wanted(const nvt_settings *settings)
{
    struct stat about;
    return nvt_url_kind_of(settings->input) == NVT_URL_FILE && stat(settings->input, &about) == 0 &&
           S_ISDIR(about.st_mode);
}

static void forward(void *user, const nvt_report *report)
{
    file_task *file = user;
    const nvt_batch *batch = file->run->batch;
    if (report->finished && file->output) /* before the caller hears of it, and perhaps removes the input */
        nvt_folder_output_record(file->output, report->status, report->message);
    pthread_mutex_lock(&file->run->lock);
    file->reported |= report->finished;
    if (batch->progress)
        batch->progress(batch->progress_user, report);
    pthread_mutex_unlock(&file->run->lock);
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
    if (status == NVT_OK && all->scan.count > 1)
        status = nvt_config_set(*config, "parallel", "1", err);
    return status;
}

static nvt_status transcode(file_task *file, nvt_scan_entry *entry, nvt_config *config, nvt_error *err)
{
    const batch_run *all = file->run;
    nvt_folder_output output = {.record = all->record,
                                .settings = nvt_config_settings(config),
                                .folder_length = all->scan.output_folder_length,
                                .cancel = all->batch->cancel};
    nvt_folder_action action;
    nvt_status status = nvt_folder_output_decide(&output, &action, err);
    file->kept = action == NVT_FOLDER_KEEP;
    if (status == NVT_OK && action == NVT_FOLDER_REPLACE)
        status = nvt_config_set(config, "overwrite", "on", err);
    int code = status == NVT_OK ? nvt_make_parents(entry->output, &entry->folders_made) : 0;
    if (code < 0)
        status = nvt_fail(err, NVT_ERR_OUTPUT, "cannot make the folder of %s: %s", entry->output, av_err2str(code));
    if (status == NVT_OK && !file->kept) {
        file->output = &output;
        output.settings = nvt_config_settings(config);
        status = all->batch->run_file(all->batch->user, config, forward, file, err);
        file->output = NULL;
    }
    nvt_folder_output_free(&output);
    return status;
}

static nvt_status do_file(batch_run *all, nvt_scan_entry *entry)
{
    file_task file = {.run = all};
    nvt_error err = {0};
    nvt_config *config = NULL;
    nvt_status status =
        entry->error ? nvt_fail(&err, NVT_ERR_INPUT, "cannot read %s: %s", entry->input, av_err2str(entry->error))
                     : configure(all, entry->input, entry->output, &config, &err);
    if (status == NVT_OK)
        status = transcode(&file, entry, config, &err);
    nvt_config_destroy(&config);
    if (!file.reported)
        forward(&file, &(nvt_report){.input = entry->input,
                                     .output = entry->output,
                                     .finished = true,
                                     .skipped = file.kept && status >= 0,
                                     .status = status,
                                     .message = status == NVT_OK ? "" : err.message,
                                     .backend = "",
                                     .decoder = "",
                                     .gpu = -1});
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
    sample.output = "video.mp4";
    nvt_container container;
    nvt_status status = nvt_container_choose(&sample, &container, err);
    if (status == NVT_ERR_INVALID && *settings->ladder && strcmp(settings->format, "auto") == 0)
        return nvt_fail(err, NVT_ERR_INVALID, "a ladder for a folder needs format set to hls or dash");
    if (status == NVT_OK)
        *extension = container.extension;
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
