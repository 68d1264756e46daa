/* The CUDA encoder on frames that are already in GPU memory, played forwards and backwards.
 *
 * Usage: bench_cuda speed|live|latency|start|reopen NV12_FILE WIDTHxHEIGHT FRAMES STREAMS [OPTION=VALUE...]
 * It prints a name and a figure on each line. */
#include "support/caller.h"

#include <nvtranscode/nvtranscode.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { MAX_PICTURES = 64, MAX_STREAMS = 256, RATE = 30 };

static test_caller caller;
static nvt_config *config;
static nvt_image images[MAX_PICTURES];
static int pictures, frames, streams;
static _Thread_local nvt_error err;

typedef struct stream {
    nvt_encoder *encoder;
    double start, period; /* frame N is due at start + N * period; all at once if that is 0 */
    double *delays;       /* from when a packet could first have been made, in seconds */
    double bytes;
    int packets;
} stream;

static void check(nvt_status status)
{
    if (status == NVT_OK)
        return;
    fprintf(stderr, "cuda: %s: %s\n", nvt_status_name(status), err.message);
    _exit(1);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double used_mib(void)
{
    size_t available, total;
    CALLER_DO(&caller, cuMemGetInfo, &available, &total);
    return (double)(total - available) / (1 << 20);
}

static double resident_mib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss / 1024;
}

static void load(const char *path, const char *size, int most)
{
    char *end;
    int width = (int)strtol(size, &end, 10), height = (int)strtol(end + 1, NULL, 10);
    size_t bytes = (size_t)width * (size_t)height * 3 / 2;
    uint8_t *host = malloc(bytes);
    FILE *file = fopen(path, "rb");
    for (; file && pictures < most && fread(host, bytes, 1, file) == 1; pictures++) {
        CUdeviceptr device;
        CALLER_DO(&caller, cuMemAlloc, &device, bytes);
        CALLER_DO(&caller, cuMemcpyHtoDAsync, device, host, bytes, caller.stream);
        CALLER_DO(&caller, cuStreamSynchronize, caller.stream);
        uint8_t *luma = (uint8_t *)device;
        images[pictures] = (nvt_image){.format = NVT_FORMAT_NV12,
                                       .width = width,
                                       .height = height,
                                       .planes = {luma, luma + bytes * 2 / 3},
                                       .strides = {width, width}};
    }
    free(host);
    if (!file || fclose(file) != 0 || pictures < 2) {
        fprintf(stderr, "cuda: %s does not hold two pictures\n", path);
        _exit(1);
    }
}

static void *receive(void *user)
{
    stream *s = user;
    const nvt_packet *packet;
    nvt_status status;
    while ((status = nvt_encoder_receive(s->encoder, &packet, NVT_FOREVER, &err)) == NVT_OK) {
        s->delays[s->packets] = now() - (s->period > 0 ? s->start + s->packets * s->period : s->start);
        s->bytes += (double)packet->size;
        s->packets++;
        nvt_packet_free(&packet);
    }
    check(status == NVT_END ? NVT_OK : status);
    return NULL;
}

static void *feed(void *user)
{
    stream *s = user;
    pthread_t receiver;
    pthread_create(&receiver, NULL, receive, s);
    for (int i = 0; i < frames; i++) {
        double due = s->start + i * s->period;
        struct timespec time = {(time_t)due, (long)((due - (double)(time_t)due) * 1e9)};
        if (s->period > 0)
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
        int turn = i % (2 * pictures - 2);
        nvt_frame *frame;
        check(nvt_frame_wrap_cuda(&images[turn < pictures ? turn : 2 * pictures - 2 - turn], caller.context,
                                  caller.stream, NULL, NULL, &frame, &err));
        nvt_frame_set_time(frame, i, 1);
        check(nvt_encoder_send(s->encoder, frame, NVT_FOREVER, &err));
        nvt_frame_unref(&frame);
    }
    check(nvt_encoder_drain(s->encoder, &err));
    pthread_join(receiver, NULL);
    return NULL;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void run(double period, bool report)
{
    static stream all[MAX_STREAMS];
    pthread_t threads[MAX_STREAMS];
    size_t total = (size_t)streams * (size_t)frames;
    double *delays = calloc(total, sizeof *delays), memory = used_mib(), began = now(), bytes = 0;
    for (int i = 0; i < streams; i++) {
        all[i] = (stream){.period = period, .delays = delays + (size_t)i * (size_t)frames};
        check(nvt_encoder_create(caller.context, &all[i].encoder, &err));
        check(nvt_encoder_open(all[i].encoder, config, &err));
    }
    double opened = now();
    for (int i = 0; i < streams; i++) {
        /* Live streams do not start on the same tick, nor have their key frames together. */
        all[i].start = period > 0 ? opened + 0.01 + 2.0 * i / streams + period * i / streams : began;
        pthread_create(&threads[i], NULL, feed, &all[i]);
    }
    for (int i = 0; i < streams; i++) {
        pthread_join(threads[i], NULL);
        bytes += all[i].bytes;
    }
    double seconds = now() - began;
    memory = used_mib() - memory;
    for (int i = 0; i < streams; i++)
        nvt_encoder_close(&all[i].encoder);
    qsort(delays, total, sizeof *delays, ascending);
    if (report)
        printf("frames/s %.0f\nMbit/s %.2f\nMiB %.0f\nopen-ms %.1f\nleast-ms %.2f\nmedian-ms %.2f\n99th-ms "
               "%.2f\nworst-ms %.2f\n",
               (double)total / seconds, 8e-6 * bytes * RATE / (double)total, memory / streams, 1000 * (opened - began),
               1000 * delays[0], 1000 * delays[total / 2], 1000 * delays[total * 99 / 100], 1000 * delays[total - 1]);
    free(delays);
}

int main(int argc, char **argv)
{
    if (argc < 6) {
        fprintf(stderr,
                "usage: bench_cuda speed|live|latency|start|reopen NV12_FILE SIZE FRAMES STREAMS [OPTION=VALUE...]\n");
        return 2;
    }
    const char *mode = argv[1];
    bool start = strcmp(mode, "start") == 0;
    double began = now();
    test_caller_open(&caller);
    load(argv[2], argv[3], start ? 2 : MAX_PICTURES);
    config = nvt_config_create();
    check(nvt_config_set(config, "backend", "cuda", &err));
    check(nvt_config_set(config, "input-size", argv[3], &err));
    for (int i = 6; i < argc; i++) {
        const char *name = strsep(&argv[i], "=");
        check(nvt_config_set(config, name, argv[i] ? argv[i] : "on", &err));
    }
    /* An encoder that stays open keeps the kernels loaded in this context. */
    nvt_encoder *resident;
    check(nvt_encoder_create(caller.context, &resident, &err));
    frames = streams = 1;
    run(0, false);
    if (start)
        printf("seconds %.2f\n", now() - began);
    frames = (int)strtol(argv[4], NULL, 10);
    streams = (int)strtol(argv[5], NULL, 10) % MAX_STREAMS;
    if (strcmp(mode, "reopen") == 0) {
        int rounds = streams * 10;
        streams = 1;
        for (int i = 1; i <= rounds; i++) {
            run(0, false);
            if (i == rounds / 10 || i == rounds)
                printf("after-%d-GPU-MiB %.0f\nafter-%d-host-MiB %.0f\n", i, used_mib(), i, resident_mib());
        }
    } else if (!start) {
        run(strcmp(mode, "live") == 0 ? 1.0 / RATE : strcmp(mode, "latency") == 0 ? 1.0 / 60 : 0, true);
        printf("host-MiB %.0f\n", resident_mib());
    }
    nvt_encoder_close(&resident);
    nvt_config_destroy(&config);
    test_caller_close(&caller);
    return 0;
}
