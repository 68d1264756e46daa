#include "report_json.h"

#include "json.h"

static void write_name(json *out, const char *key, const char *name)
{
    json_string(out, key, name && *name ? name : NULL);
}

static void write_outputs(json *out, const nvt_report *report)
{
    json_begin_array(out, "outputs");
    for (size_t i = 0; i < report->output_count; i++) {
        const nvt_output_report *output = report->outputs[i];
        json_begin_object(out, NULL);
        write_name(out, "output", output->name);
        json_string(out, "status", nvt_status_name(output->status));
        write_name(out, "message", output->message);
        json_int(out, "bytes", output->bytes);
        json_end_object(out);
    }
    json_end_array(out);
}

static void write_changes(json *out, const nvt_report *report)
{
    json_begin_array(out, "changes");
    for (size_t i = 0; i < report->change_count; i++) {
        const nvt_change *change = report->changes[i];
        json_begin_object(out, NULL);
        json_string(out, "kind", change->kind);
        if (change->stream >= 0)
            json_int(out, "stream", change->stream);
        else
            json_null(out, "stream");
        json_string(out, "message", change->message);
        json_end_object(out);
    }
    json_end_array(out);
}

void write_progress_json(FILE *file, const nvt_report *report)
{
    json out = {.file = file};
    json_begin_object(&out, NULL);
    write_name(&out, "input", report->input);
    json_real(&out, "position", report->position);
    if (report->duration > 0)
        json_real(&out, "duration", report->duration);
    else
        json_null(&out, "duration");
    json_int(&out, "frames", report->frames);
    json_real(&out, "fps", report->fps);
    json_int(&out, "bytes", report->bytes);
    json_real(&out, "elapsed", report->elapsed);
    json_end_object(&out);
}

void write_report_json(FILE *file, const nvt_report *report)
{
    json out = {.file = file};
    json_begin_object(&out, NULL);
    write_name(&out, "input", report->input);
    write_name(&out, "output", report->output);
    json_string(&out, "status",
                report->skipped && report->status == NVT_OK ? "skipped" : nvt_status_name(report->status));
    write_name(&out, "message", report->message);
    write_name(&out, "backend", report->backend);
    write_name(&out, "decoder", report->decoder);
    if (report->gpu >= 0)
        json_int(&out, "gpu", report->gpu);
    else
        json_null(&out, "gpu");
    json_int(&out, "frames", report->frames);
    json_int(&out, "chunks", report->chunks);
    json_real(&out, "fps", report->fps);
    json_int(&out, "bytes", report->bytes);
    json_real(&out, "duration", report->position);
    json_real(&out, "elapsed", report->elapsed);
    write_outputs(&out, report);
    write_changes(&out, report);
    json_end_object(&out);
}
