#include "monitor/job_list.h"

#include "core/settings.h"
#include "scheduler/ledger/record.h"

#include <math.h>
#include <stdlib.h>

typedef struct nvt_listed_job {
    nvt_job_status shown;
    nvt_output_status outputs[NVT_JOB_OUTPUTS];
    const nvt_output_status *output_list[NVT_JOB_OUTPUTS];
} nvt_listed_job;

static void show(const nvt_job_row *row, int64_t now, nvt_listed_job *job)
{
    static const char *const states[NVT_OUTPUT_STATES] = {"starting", "writing", "reconnecting", "failed"};
    const nvt_job_record *record = &row->record;
    job->shown = (nvt_job_status){.name = record->name,
                                  .pid = row->pid,
                                  .uid = (int)record->uid,
                                  .live = record->live,
                                  .backend = record->backend ? nvt_backend_name(record->backend) : "",
                                  .seconds = fmax(0, (double)(now - record->since) / 1e6),
                                  .idle_seconds = fmax(0, (double)(now - record->last_frame) / 1e6),
                                  .lag_seconds = (double)record->lag / 1e6,
                                  .frames_in = record->frames_in,
                                  .frames_out = record->frames_out,
                                  .bitrate = record->bitrate,
                                  .reconnections = record->reconnections,
                                  .output_count = record->output_count,
                                  .outputs = job->output_list};
    for (int i = 0; i < record->output_count; i++) {
        const nvt_output_record *output = &record->outputs[i];
        job->outputs[i] = (nvt_output_status){.name = output->name,
                                              .state = states[output->state],
                                              .frames_dropped = output->dropped,
                                              .reconnections = output->reconnections};
        job->output_list[i] = &job->outputs[i];
        job->shown.frames_dropped += output->dropped;
    }
}

bool nvt_job_list_read(nvt_job_list *list)
{
    if (!nvt_job_table_read(&list->rows, &list->count))
        return false;
    list->listed = calloc(list->count + 1, sizeof *list->listed);
    list->jobs = calloc(list->count + 1, sizeof *list->jobs);
    if (!list->listed || !list->jobs)
        return false;
    int64_t now = nvt_wall_clock();
    for (size_t i = 0; i < list->count; i++) {
        show(&list->rows[i], now, &list->listed[i]);
        list->jobs[i] = &list->listed[i].shown;
    }
    return true;
}

void nvt_job_list_free(nvt_job_list *list)
{
    free(list->jobs);
    free(list->rows);
    free(list->listed);
}
