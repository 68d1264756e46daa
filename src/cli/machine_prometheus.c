/* The machine, in Prometheus's text format. Sessions are counted and not listed, as each would be a new series. */
#include "machine_print.h"

#include <stdio.h>
#include <string.h>

enum { GPU_GAUGES = 15, JOB_GAUGES = 10, OUTPUT_GAUGES = 3 };

typedef struct gauge {
    const char *name, *help;
    double value; /* negative if it is unknown, and left out */
} gauge;

static void print_heading(const gauge *item)
{
    printf("# HELP nvtranscode_%s %s\n# TYPE nvtranscode_%s gauge\n", item->name, item->help, item->name);
}

/* @p name starts with its comma or brace. */
static void print_label(const char *name, const char *value)
{
    printf("%s=\"", name);
    for (; *value; value++) {
        if (*value == '"' || *value == '\\')
            putchar('\\');
        putchar(*value);
    }
    putchar('"');
}

static void print_value(const gauge *item)
{
    printf("} %.*g\n", item->value < 1e6 ? 6 : 15, item->value);
}

static gauge gpu_gauge(const nvt_device *device, int index)
{
    const gauge gauges[GPU_GAUGES] = {
        {"gpu_can_encode", "1 if the GPU's NVENC is known to encode.", device->status == NVT_OK},
        {"gpu_avoided", "1 if the GPU failed a short while ago.", device->avoided},
        {"gpu_engines", "NVENC engines.", device->engines},
        {"gpu_sessions", "Open sessions in the ledger.", device->sessions},
        {"gpu_other_sessions", "Open sessions of other programs.", device->other_sessions},
        {"gpu_load_ratio", "Demand per engine by the cost model; 1 is full.", device->load},
        {"gpu_live_load_ratio", "The part of the demand that real-time streams make.", device->live_load},
        {"gpu_encoder_busy_ratio", "How busy the driver says NVENC is.", device->encoder_percent / 100.0},
        {"gpu_decoder_busy_ratio", "How busy the driver says NVDEC is.", device->decoder_percent / 100.0},
        {"gpu_memory_bytes", "The GPU's memory.", (double)device->memory},
        {"gpu_free_memory_bytes", "The GPU's free memory.", (double)device->free_memory},
        {"gpu_cuda_can_encode", "1 if the GPU can encode on its CUDA cores.", device->cuda_status == NVT_OK},
        {"gpu_cuda_sessions", "Open sessions that encode on the CUDA cores.", device->cuda_sessions},
        {"gpu_cuda_load_ratio", "Their demand by the cost model; 1 is full.", device->cuda_load},
        {"gpu_cuda_live_load_ratio", "The part of their demand that real-time streams make.", device->cuda_live_load},
    };
    return gauges[index];
}

static void print_gpu_gauge(const nvt_machine *machine, int index)
{
    for (size_t i = 0; i < machine->device_count; i++) {
        const nvt_device *device = machine->devices[i];
        gauge item = gpu_gauge(device, index);
        if (i == 0)
            print_heading(&item);
        if (item.value < 0)
            continue;
        printf("nvtranscode_%s{gpu=\"%d\"", item.name, device->index);
        print_label(",uuid", device->uuid);
        print_label(",name", device->name);
        print_value(&item);
    }
}

static gauge job_gauge(const nvt_job_status *job, int index)
{
    const gauge gauges[JOB_GAUGES] = {
        {"job_backend", "1 for the back end that the job encodes with.", *job->backend ? 1 : -1},
        {"job_live", "1 if the job's input is live.", job->live},
        {"job_uptime_seconds", "Time since the job began.", job->seconds},
        {"job_frames_in", "Frames that the job has read.", (double)job->frames_in},
        {"job_frames_out", "Frames that the job has encoded.", (double)job->frames_out},
        {"job_frames_dropped", "Frames that its outputs have dropped.", (double)job->frames_dropped},
        {"job_output_bytes_per_second", "The rate of its packets over the last five seconds.",
         (double)job->bitrate / 8},
        {"job_lag_seconds", "How far the output trails a live input.", job->lag_seconds},
        {"job_idle_seconds", "Time since a frame last came in.", job->idle_seconds},
        {"job_reconnections", "Times that the input came back.", job->reconnections},
    };
    return gauges[index];
}

static gauge output_gauge(const nvt_output_status *output, int index)
{
    const gauge gauges[OUTPUT_GAUGES] = {
        {"job_output_up", "1 while the output is being written.", strcmp(output->state, "writing") == 0},
        {"job_output_reconnections", "Times that the output came back.", output->reconnections},
        {"job_output_frames_dropped", "Frames that it dropped while slow or away.", (double)output->frames_dropped},
    };
    return gauges[index];
}

/* Two series with the same labels would spoil the whole scrape. */
static void print_job_labels(const nvt_machine *machine, size_t job, const gauge *item)
{
    int earlier = 0;
    for (size_t i = 0; i < job; i++)
        earlier += strcmp(machine->jobs[i]->name, machine->jobs[job]->name) == 0;
    printf("nvtranscode_%s", item->name);
    print_label("{name", machine->jobs[job]->name);
    if (earlier)
        printf(",duplicate=\"%d\"", earlier);
}

static void print_job_gauge(const nvt_machine *machine, int index)
{
    for (size_t i = 0; i < machine->job_count; i++) {
        gauge item = job_gauge(machine->jobs[i], index);
        if (i == 0)
            print_heading(&item);
        if (item.value < 0)
            continue;
        print_job_labels(machine, i, &item);
        if (index == 0)
            print_label(",backend", machine->jobs[i]->backend);
        print_value(&item);
    }
}

static void print_output_gauge(const nvt_machine *machine, int index)
{
    int series = 0;
    for (size_t i = 0; i < machine->job_count; i++) {
        for (size_t at = 0; at < machine->jobs[i]->output_count; at++) {
            const nvt_output_status *output = machine->jobs[i]->outputs[at];
            gauge item = output_gauge(output, index);
            if (series++ == 0)
                print_heading(&item);
            print_job_labels(machine, i, &item);
            printf(",output=\"%zu\"", at);
            print_label(",target", output->name);
            print_value(&item);
        }
    }
}

void print_status_prometheus(const nvt_machine *machine)
{
    double longest_wait = 0;
    for (size_t i = 0; i < machine->queue_length; i++)
        if (machine->queue[i]->seconds > longest_wait)
            longest_wait = machine->queue[i]->seconds;
    const gauge gauges[] = {
        {"can_encode", "1 if a GPU's NVENC can encode.", machine->status == NVT_OK},
        {"ledger_shared", "1 if the state folder is in use.", *machine->state_dir != '\0'},
        {"session_limit", "The most sessions on limited GPUs; 0 if there is no limit.", machine->session_limit},
        {"slots_used", "Sessions that count towards the limit.", machine->slots_used},
        {"sessions", "Open sessions in the ledger.", (double)machine->session_count},
        {"queue_length", "Requests that wait.", (double)machine->queue_length},
        {"queue_longest_wait_seconds", "How long the oldest request has waited.", longest_wait},
    };
    for (size_t i = 0; i < sizeof gauges / sizeof *gauges; i++) {
        print_heading(&gauges[i]);
        printf("nvtranscode_%s %g\n", gauges[i].name, gauges[i].value);
    }
    for (int i = 0; i < GPU_GAUGES; i++)
        print_gpu_gauge(machine, i);
    for (int i = 0; i < JOB_GAUGES; i++)
        print_job_gauge(machine, i);
    for (int i = 0; i < OUTPUT_GAUGES; i++)
        print_output_gauge(machine, i);
}
