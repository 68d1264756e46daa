/* The machine, in Prometheus's text format. Sessions are counted and not listed, as each would be a new series. */
#include "machine_print.h"

#include <stdio.h>

enum { GPU_GAUGES = 15 };

typedef struct gauge {
    const char *name, *help;
    double value; /* negative if it is unknown, and left out */
} gauge;

static void print_heading(const gauge *item)
{
    printf("# HELP nvtranscode_%s %s\n# TYPE nvtranscode_%s gauge\n", item->name, item->help, item->name);
}

static void print_label(const char *name, const char *value)
{
    printf(",%s=\"", name);
    for (; *value; value++) {
        if (*value == '"' || *value == '\\')
            putchar('\\');
        putchar(*value);
    }
    putchar('"');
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
        print_label("uuid", device->uuid);
        print_label("name", device->name);
        printf("} %.*g\n", item.value < 1e6 ? 6 : 15, item.value);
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
}
