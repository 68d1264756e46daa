/* The machine, for people. */
#include "machine_print.h"

#include <stdio.h>
#include <string.h>

enum { BAR_WIDTH = 20, AV1_API = 1200, IDLE_SECONDS = 2 };

static const char *plural(long long count)
{
    return count == 1 ? "" : "s";
}

static void print_limit(const nvt_machine *machine)
{
    const char *source = machine->limit_source;
    if (machine->session_limit)
        printf("Session limit: %d of %d slots in use (limit %s)\n", machine->slots_used, machine->session_limit,
               strcmp(source, "learnt") == 0        ? "learnt from the driver"
               : strcmp(source, "environment") == 0 ? "set by NVT_SESSION_LIMIT"
                                                    : "by driver version");
    else if (machine->status == NVT_OK)
        puts("Session limit: none");
}

static void print_driver(const nvt_machine *machine)
{
    if (!machine->device_count) {
        printf("No GPU can encode: %s\n", machine->problem);
        return;
    }
    printf("Driver %s", *machine->driver_version ? machine->driver_version : "of unknown version");
    if (machine->nvenc_api)
        printf(", NVENC API %d.%d", machine->nvenc_api / 100, machine->nvenc_api % 100);
    putchar('\n');
    print_limit(machine);
}

static void print_problem(const nvt_device *device)
{
    printf("  %s: %s\n", device->status == NVT_ERR_SESSION_LIMIT ? "Not known yet" : "NVENC cannot encode",
           device->problem);
}

static void print_limits(const nvt_device *device, const char *codec, machine_capability_fn *capability)
{
    static const char *const features[][2] = {
        {"10-bit", "10-bit"},           {"444", "4:4:4"}, {"lossless", "lossless"}, {"lookahead", "lookahead"},
        {"split-frame", "split-frame"},
    };
    int bframes = capability(device, codec, "bframes");
    printf("  %-5s %dx%d to %dx%d, %d B-frame%s", codec, capability(device, codec, "min-width"),
           capability(device, codec, "min-height"), capability(device, codec, "max-width"),
           capability(device, codec, "max-height"), bframes, plural(bframes));
    for (size_t i = 0; i < sizeof features / sizeof *features; i++)
        if (capability(device, codec, features[i][0]))
            printf(", %s", features[i][1]);
    putchar('\n');
}

static void print_nvenc(const nvt_machine *machine, const nvt_device *device)
{
    if (device->status != NVT_OK) {
        print_problem(device);
        return;
    }
    printf("  %d NVENC engine%s, %s\n", device->engines, plural(device->engines),
           device->limited ? "under the session limit" : "no session limit");
    for (const char *const *codec = machine_codecs; *codec; codec++) {
        if (machine_capability(device, *codec, "supported"))
            print_limits(device, *codec, machine_capability);
        else if (strcmp(*codec, "av1") == 0 && machine->nvenc_api < AV1_API)
            puts("  av1   no: it takes NVENC API 12.0 in both the driver and this build, and an Ada or later GPU");
        else
            printf("  %-5s no\n", *codec);
    }
}

static void print_cuda(const nvt_device *device)
{
    if (device->cuda_status != NVT_OK) {
        printf("  The CUDA cores cannot encode: %s\n", device->cuda_problem);
        return;
    }
    puts("  CUDA cores (--backend cuda), no session limit");
    print_limits(device, "h264", machine_cuda_capability);
}

void print_devices_text(const nvt_machine *machine)
{
    print_driver(machine);
    for (size_t i = 0; i < machine->device_count; i++) {
        const nvt_device *device = machine->devices[i];
        printf("\nGPU %d: %s\n  %s, bus %s\n", device->index, device->name, device->uuid, device->bus_id);
        printf("  Compute capability %d.%d, %.1f GiB, %d copy engine%s, GPUDirect RDMA %s\n", device->compute_major,
               device->compute_minor, (double)device->memory / (1 << 30), device->copy_engines,
               plural(device->copy_engines), device->gpudirect_rdma ? "supported" : "not supported");
        print_nvenc(machine, device);
        print_cuda(device);
    }
    if (strcmp(machine->backend, "cuda") == 0)
        puts("\nH.264 will be encoded on the CUDA cores, and other codecs in software.");
    else if (machine->status != NVT_OK)
        puts("\nJobs will be encoded in software.");
}

static void print_time(double time)
{
    long long seconds = (long long)time;
    printf("%lld:%02lld:%02lld", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

static void print_client(const nvt_client *client)
{
    char pid[16] = "-", size[48] = "reserved";
    if (client->pid)
        snprintf(pid, sizeof pid, "%d", client->pid);
    if (!client->reserved)
        snprintf(size, sizeof size, "%dx%d@%.4g", client->width, client->height, client->frame_rate);
    printf("  %7s  %-15s  %-5s  %-4s  %-15s  %s  ", pid, client->process, client->backend, client->codec, size,
           client->reserved   ? "run "
           : client->realtime ? "live"
                              : "file");
    print_time(client->seconds);
}

static void print_sessions(const nvt_machine *machine, int gpu, const char *heading)
{
    int count = 0;
    for (size_t i = 0; i < machine->session_count; i++) {
        const nvt_client *session = machine->sessions[i];
        if (session->gpu != gpu)
            continue;
        if (count++ == 0)
            fputs(heading, stdout);
        print_client(session);
        if (session->reserved)
            putchar('\n');
        else
            printf("  %5.0f fps  %.2f engines\n", session->fps, session->load);
    }
}

static void print_bar(double load)
{
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = load * BAR_WIDTH > i + 0.5 ? '#' : '.';
    printf("  [%s] %3.0f%% of ", bar, 100 * load);
}

static void print_use(double live_load, int sessions)
{
    if (live_load > 0)
        printf(" (%.0f%% live)", 100 * live_load);
    printf(", %d session%s", sessions, plural(sessions));
}

static void print_cuda_load(const nvt_device *device)
{
    print_bar(device->cuda_load);
    fputs("the CUDA cores", stdout);
    print_use(device->cuda_live_load, device->cuda_sessions);
    putchar('\n');
}

static void print_load(const nvt_device *device)
{
    print_bar(device->load);
    printf("%d engine%s", device->engines, plural(device->engines));
    print_use(device->live_load, device->sessions - device->cuda_sessions);
    if (device->other_sessions)
        printf(" and %d of other programs", device->other_sessions);
    if (device->decoder_percent >= 0)
        printf(", NVDEC %d%%", device->decoder_percent);
    putchar('\n');
}

static void print_queue(const nvt_machine *machine)
{
    if (machine->queue_length)
        printf("\nQueue: %zu waiting\n", machine->queue_length);
    else if (machine->status == NVT_OK)
        puts("\nQueue: empty");
    for (size_t i = 0; i < machine->queue_length; i++) {
        const nvt_client *waiter = machine->queue[i];
        print_client(waiter);
        printf("  wants %d session%s%s\n", waiter->count, plural(waiter->count),
               waiter->stalled ? "; stopped, so passed over" : "");
    }
}

static void print_troubles(int reconnections, long long dropped)
{
    if (reconnections)
        printf(", %d reconnection%s", reconnections, plural(reconnections));
    if (dropped)
        printf(", %lld frame%s dropped", dropped, plural(dropped));
    putchar('\n');
}

static void print_job(const nvt_job_status *job)
{
    printf("  %s", job->name);
    if (job->pid)
        printf(" (pid %d)", job->pid);
    printf(": %s%s, ", job->live ? "live, " : "", *job->backend ? job->backend : "starting");
    print_time(job->seconds);
    printf(", %lld frames in, %lld out, %.3g Mbit/s", (long long)job->frames_in, (long long)job->frames_out,
           (double)job->bitrate / 1e6);
    if (job->live)
        printf(", %.1f s behind", job->lag_seconds);
    if (job->idle_seconds >= IDLE_SECONDS)
        printf(", no frame for %.0f s", job->idle_seconds);
    print_troubles(job->reconnections, job->frames_dropped);
    for (size_t i = 0; i < job->output_count; i++) {
        printf("    %s: %s", job->outputs[i]->name, job->outputs[i]->state);
        print_troubles(job->outputs[i]->reconnections, job->outputs[i]->frames_dropped);
    }
}

void print_status_text(const nvt_machine *machine)
{
    print_driver(machine);
    for (size_t i = 0; i < machine->device_count; i++) {
        const nvt_device *device = machine->devices[i];
        printf("\nGPU %d: %s%s\n", device->index, device->name, device->avoided ? " (avoided: it failed lately)" : "");
        if (device->status == NVT_OK)
            print_load(device);
        else
            print_problem(device);
        if (device->cuda_sessions || (device->cuda_status == NVT_OK && device->status != NVT_OK))
            print_cuda_load(device);
        print_sessions(machine, device->index, "");
    }
    print_sessions(machine, -1, "\nOn GPUs hidden from this process:\n");
    print_queue(machine);
    if (machine->job_count)
        puts("\nJobs:");
    for (size_t i = 0; i < machine->job_count; i++)
        print_job(machine->jobs[i]);
}
