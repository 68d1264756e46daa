/* The machine, for programs. */
#include "json.h"
#include "machine_print.h"

static void text_or_null(json *out, const char *key, const char *text)
{
    json_string(out, key, *text ? text : NULL);
}

/* The library writes an unknown number as one below @p least. */
static void int_or_null(json *out, const char *key, int64_t value, int64_t least)
{
    if (value < least)
        json_null(out, key);
    else
        json_int(out, key, value);
}

static void write_driver(json *out, const nvt_machine *machine)
{
    char api[32] = "";
    if (machine->nvenc_api)
        snprintf(api, sizeof api, "%d.%d", machine->nvenc_api / 100, machine->nvenc_api % 100);
    json_string(out, "status", nvt_status_name(machine->status));
    text_or_null(out, "problem", machine->problem);
    text_or_null(out, "driver_version", machine->driver_version);
    text_or_null(out, "nvenc_api", api);
    int_or_null(out, "session_limit", machine->session_limit, 1);
    text_or_null(out, "limit_source", machine->limit_source);
    json_int(out, "slots_used", machine->slots_used);
    json_string(out, "backend", machine->backend);
}

static void write_identity(json *out, const nvt_device *device)
{
    json_int(out, "index", device->index);
    json_string(out, "uuid", device->uuid);
    json_string(out, "name", device->name);
    json_string(out, "status", nvt_status_name(device->status));
    text_or_null(out, "problem", device->problem);
    json_int(out, "engines", device->engines);
    json_bool(out, "limited", device->limited);
    json_int(out, "memory", (int64_t)device->memory);
    json_string(out, "cuda_status", nvt_status_name(device->cuda_status));
    text_or_null(out, "cuda_problem", device->cuda_problem);
}

static void write_codecs(json *out, const char *key, const nvt_device *device, machine_capability_fn *capability)
{
    json_begin_object(out, key);
    for (const char *const *codec = machine_codecs; *codec; codec++) {
        if (!capability(device, *codec, "supported"))
            continue;
        json_begin_object(out, *codec);
        for (size_t i = 0; nvt_capability_at(i); i++)
            json_int(out, nvt_capability_at(i), capability(device, *codec, nvt_capability_at(i)));
        json_end_object(out);
    }
    json_end_object(out);
}

void print_devices_json(const nvt_machine *machine)
{
    json out = {.file = stdout};
    json_begin_object(&out, NULL);
    write_driver(&out, machine);
    json_begin_array(&out, "devices");
    for (size_t i = 0; i < machine->device_count; i++) {
        const nvt_device *device = machine->devices[i];
        char capability[32];
        snprintf(capability, sizeof capability, "%d.%d", device->compute_major, device->compute_minor);
        json_begin_object(&out, NULL);
        write_identity(&out, device);
        json_string(&out, "bus_id", device->bus_id);
        json_string(&out, "compute_capability", capability);
        json_int(&out, "copy_engines", device->copy_engines);
        json_bool(&out, "gpudirect_rdma", device->gpudirect_rdma);
        write_codecs(&out, "codecs", device, machine_capability);
        write_codecs(&out, "cuda_codecs", device, machine_cuda_capability);
        json_end_object(&out);
    }
    json_end_array(&out);
    json_end_object(&out);
}

static void write_load(json *out, const nvt_device *device)
{
    json_begin_object(out, NULL);
    write_identity(out, device);
    int_or_null(out, "free_memory", device->free_memory, 0);
    json_bool(out, "avoided", device->avoided);
    json_int(out, "sessions", device->sessions);
    json_int(out, "other_sessions", device->other_sessions);
    json_real(out, "load", device->load);
    json_real(out, "live_load", device->live_load);
    json_int(out, "cuda_sessions", device->cuda_sessions);
    json_real(out, "cuda_load", device->cuda_load);
    json_real(out, "cuda_live_load", device->cuda_live_load);
    int_or_null(out, "encoder_percent", device->encoder_percent, 0);
    int_or_null(out, "decoder_percent", device->decoder_percent, 0);
    json_end_object(out);
}

static void write_client(json *out, const nvt_client *client, bool waiting)
{
    json_begin_object(out, NULL);
    int_or_null(out, "pid", client->pid, 1);
    json_int(out, "uid", (uint32_t)client->uid);
    json_string(out, "process", client->process);
    json_string(out, "backend", client->backend);
    json_bool(out, "reserved", client->reserved);
    json_string(out, "codec", client->codec);
    json_int(out, "width", client->width);
    json_int(out, "height", client->height);
    json_real(out, "frame_rate", client->frame_rate);
    json_bool(out, "realtime", client->realtime);
    json_real(out, "seconds", client->seconds);
    if (waiting) {
        json_int(out, "count", client->count);
        json_bool(out, "stalled", client->stalled);
    } else {
        int_or_null(out, "gpu", client->gpu, 0);
        text_or_null(out, "gpu_uuid", client->gpu_uuid);
        json_real(out, "fps", client->fps);
        json_real(out, "load", client->load);
    }
    json_end_object(out);
}

static void write_job(json *out, const nvt_job_status *job)
{
    json_begin_object(out, NULL);
    json_string(out, "name", job->name);
    int_or_null(out, "pid", job->pid, 1);
    json_int(out, "uid", (uint32_t)job->uid);
    json_bool(out, "live", job->live);
    text_or_null(out, "backend", job->backend);
    json_real(out, "seconds", job->seconds);
    json_int(out, "frames_in", job->frames_in);
    json_int(out, "frames_out", job->frames_out);
    json_int(out, "frames_dropped", job->frames_dropped);
    json_int(out, "bitrate", job->bitrate);
    json_real(out, "lag_seconds", job->lag_seconds);
    json_real(out, "idle_seconds", job->idle_seconds);
    json_int(out, "reconnections", job->reconnections);
    json_begin_array(out, "outputs");
    for (size_t i = 0; i < job->output_count; i++) {
        json_begin_object(out, NULL);
        json_string(out, "name", job->outputs[i]->name);
        json_string(out, "state", job->outputs[i]->state);
        json_int(out, "frames_dropped", job->outputs[i]->frames_dropped);
        json_int(out, "reconnections", job->outputs[i]->reconnections);
        json_end_object(out);
    }
    json_end_array(out);
    json_end_object(out);
}

void write_status_json(FILE *file, const nvt_machine *machine)
{
    json out = {.file = file};
    json_begin_object(&out, NULL);
    write_driver(&out, machine);
    text_or_null(&out, "state_dir", machine->state_dir);
    json_begin_array(&out, "devices");
    for (size_t i = 0; i < machine->device_count; i++)
        write_load(&out, machine->devices[i]);
    json_end_array(&out);
    json_begin_array(&out, "sessions");
    for (size_t i = 0; i < machine->session_count; i++)
        write_client(&out, machine->sessions[i], false);
    json_end_array(&out);
    json_begin_array(&out, "queue");
    for (size_t i = 0; i < machine->queue_length; i++)
        write_client(&out, machine->queue[i], true);
    json_end_array(&out);
    json_begin_array(&out, "jobs");
    for (size_t i = 0; i < machine->job_count; i++)
        write_job(&out, machine->jobs[i]);
    json_end_array(&out);
    json_end_object(&out);
}

void print_status_json(const nvt_machine *machine)
{
    write_status_json(stdout, machine);
}
