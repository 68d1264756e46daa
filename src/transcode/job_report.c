/* What a job tells its caller: its progress, and at the end what was lost, which is the command's exit code 3. */
#include "core/error.h"
#include "transcode/common/url.h"
#include "transcode/job_state.h"

#define REPORT_EVERY (NVT_SECOND / 5)

nvt_status nvt_job_report_begin(nvt_job_state *j, nvt_error *err)
{
    j->started = j->reported = j->mark = nvt_now();
    char *input = j->shown_input = nvt_url_redact(j->settings->input);
    char *output = j->shown_output = nvt_url_redact(*j->settings->shard ? j->settings->work_dir : j->settings->output);
    j->report = (nvt_report){.input = input ? input : "",
                             .output = output ? output : "",
                             .message = "",
                             .backend = "software",
                             .decoder = "software",
                             .gpu = -1,
                             .chunks = 1};
    return nvt_monitor_start(j->settings->name, &j->output.monitor, err);
}

void nvt_job_report_update(nvt_job_state *j)
{
    nvt_report *r = &j->report;
    if (j->video) {
        j->video->ops->report(j->video, r);
        nvt_monitor_backend(j->output.monitor, nvt_backend_named(r->backend));
        r->frames = j->output.frames;
        r->position =
            j->done_before * r->duration + j->share * (double)j->output.reached * av_q2d(j->video_params.time_base);
    }
    if (j->output.sink)
        r->bytes = nvt_sink_bytes(j->output.sink);
    j->reported = nvt_now();
    r->elapsed = (double)(j->reported - j->started) / NVT_SECOND;
    r->fps = r->elapsed > 0 ? (double)r->frames / r->elapsed : 0;
}

void nvt_job_report_progress(nvt_job_state *j)
{
    if (nvt_now() - j->reported < REPORT_EVERY)
        return;
    nvt_job_report_update(j);
    if (j->progress)
        j->progress(j->user, &j->report);
}

void nvt_job_report_losses(nvt_job_state *j, bool reached_end)
{
    nvt_damage damage = j->input->damage;
    damage.cut &= reached_end; /* looking ahead may have found one that does not matter */
    bool checked = j->video->ops->tell_losses(j->video, &j->losses);
    nvt_damage_tell(&damage, checked, &j->losses);
    nvt_input_tell_losses(j->input, &j->losses);
}

/* An output that has not failed on its own shares the job's fate, unless that is the failure of another. */
static void give_last_report(nvt_job_state *j)
{
    nvt_output_report outputs[NVT_MAX_OUTPUTS];
    const nvt_output_report *list[NVT_MAX_OUTPUTS];
    char *names[NVT_MAX_OUTPUTS];
    nvt_report report = j->report;
    int count = j->spec.run.shard.count ? 0 : FFMIN(nvt_output_count(j->settings), NVT_MAX_OUTPUTS);
    for (int i = 0; i < count; i++) {
        const nvt_output_outcome *own = &j->outcomes[i];
        names[i] = nvt_url_redact(nvt_settings_item(j->settings, NVT_OPT_output, i));
        outputs[i] = (nvt_output_report){names[i] ? names[i] : "", report.status, report.message, own->bytes};
        if (own->error.status != NVT_OK || (own->whole && report.status < 0)) {
            outputs[i].status = own->error.status;
            outputs[i].message = own->whole ? "" : own->error.message;
        }
        list[i] = &outputs[i];
    }
    report.output_count = (size_t)count;
    report.outputs = list;
    j->progress(j->user, &report);
    for (int i = 0; i < count; i++)
        free(names[i]);
}

nvt_status nvt_job_check_strict(const nvt_job_state *j, nvt_error *err)
{
    if (!j->settings->strict || !j->changes.drops)
        return NVT_OK;
    return nvt_fail(err, NVT_ERR_INPUT,
                    "%s: strict refuses a job that would have %s; choose the tracks or another container or codec, or "
                    "leave strict out",
                    j->report.input, j->changes.text);
}

static void give_with_changes(nvt_job_state *j)
{
    nvt_change changes[NVT_MAX_CHANGES];
    const nvt_change *list[NVT_MAX_CHANGES];
    for (int i = 0; i < j->changes.count; i++) {
        const struct nvt_listed_change *c = &j->changes.changes[i];
        changes[i] = (nvt_change){nvt_change_kind_name(c->kind),
                                  c->stream == NVT_MAIN_VIDEO ? j->video_stream : c->stream, c->message};
        list[i] = &changes[i];
    }
    j->report.change_count = (size_t)j->changes.count;
    j->report.changes = list;
    give_last_report(j);
    j->report.changes = NULL;
}

nvt_status nvt_job_report_end(nvt_job_state *j, nvt_status status, nvt_error *outcome)
{
    if (status == NVT_ERR_CANCELLED)
        nvt_set_error(outcome, status, "the job was stopped");
    if (status == NVT_OK && j->losses.text[0])
        status = nvt_fail(outcome, NVT_DAMAGED, "part of %s was lost: %s",
                          nvt_url_kind_of(j->settings->input) == NVT_URL_PIPE ? "standard input" : j->report.input,
                          j->losses.text);
    j->report.finished = true;
    j->report.status = status;
    j->report.message = status == NVT_OK && !j->settings->dry_run ? "" : outcome->message;
    if (j->progress)
        give_with_changes(j);
    free(j->shown_input);
    free(j->shown_output);
    return status;
}
