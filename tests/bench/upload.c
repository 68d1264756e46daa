/* How fast 1080p NV12 frames get to the encoder, beside what the link can carry. run.sh runs it with the encoder
 * stand-in's token mode, in which encoding takes no time. */
#include "support/caller.h"

#include <nvtranscode/nvtranscode.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { WIDTH = 1920, HEIGHT = 1080, BYTES = WIDTH * HEIGHT * 3 / 2 };
enum { REPEATS = 5, PICTURES = 8, MAX_SESSIONS = 8, WARM_UP = 100, LATENCY_FRAMES = 2000 };

#define SECONDS 0.4

static _Thread_local nvt_error err;

static void check(nvt_status status)
{
    if (status == NVT_OK)
        return;
    fprintf(stderr, "upload: %s: %s\n", nvt_status_name(status), err.message);
    _exit(1);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void report(const char *name, double rates[REPEATS])
{
    qsort(rates, REPEATS, sizeof *rates, compare);
    printf("%-20s %6.0f frames/s (%.0f to %.0f)\n", name, rates[REPEATS / 2], rates[0], rates[REPEATS - 1]);
}

static nvt_encoder *open_encoder(void *context, const char *preset, const char *size)
{
    nvt_config *config = nvt_config_create();
    nvt_encoder *encoder;
    check(config ? NVT_OK : NVT_ERR_NO_MEMORY);
    check(nvt_config_set(config, "preset", preset, &err));
    check(nvt_config_set(config, "backend", "nvenc", &err));
    check(nvt_config_set(config, "input-size", "1920x1080", &err));
    check(nvt_config_set(config, "size", size, &err));
    check(nvt_encoder_create(context, &encoder, &err));
    check(nvt_encoder_open(encoder, config, &err));
    nvt_config_destroy(&config);
    return encoder;
}

static nvt_image image_at(uint8_t *data)
{
    return (nvt_image){NVT_FORMAT_NV12, WIDTH, HEIGHT, {data, data + WIDTH * HEIGHT}, {WIDTH, WIDTH}};
}

static nvt_frame *ordinary_frame(void)
{
    uint8_t *data = malloc(BYTES);
    check(data ? NVT_OK : NVT_ERR_NO_MEMORY);
    for (unsigned i = 0; i < BYTES; i++)
        data[i] = (uint8_t)(i * 2654435761U >> 24);
    nvt_image image = image_at(data);
    nvt_frame *frame;
    check(nvt_frame_wrap(&image, free, data, &frame, &err));
    return frame;
}

static void measure_link(void)
{
    test_caller cuda;
    uint8_t *host;
    CUdeviceptr device;
    test_caller_open(&cuda);
    CALLER_DO(&cuda, cuMemHostAlloc, (void **)&host, (size_t)BYTES * PICTURES, 0);
    CALLER_DO(&cuda, cuMemAlloc, &device, BYTES);
    memset(host, 0x5a, (size_t)BYTES * PICTURES);
    double rates[REPEATS];
    for (int i = 0; i < REPEATS; i++) {
        double start = now();
        int frames = 0;
        while (now() - start < SECONDS) {
            for (int batch = 0; batch < 200; batch++)
                CALLER_DO(&cuda, cuMemcpyHtoDAsync, device, host + frames++ % PICTURES * BYTES, BYTES, cuda.stream);
            CALLER_DO(&cuda, cuStreamSynchronize, cuda.stream);
        }
        rates[i] = frames / (now() - start);
    }
    report("link", rates);
    CALLER_DO(&cuda, cuMemFree, device);
    CALLER_DO(&cuda, cuMemFreeHost, host);
    test_caller_close(&cuda);
}

typedef struct session {
    pthread_t thread;
    nvt_encoder *encoder;
    nvt_frame *pictures[PICTURES]; /* NULL to send frames from the encoder's pool */
    double until;
    int packets;
} session;

static void receive_all(session *s, int timeout)
{
    const nvt_packet *packet;
    nvt_status status;
    while ((status = nvt_encoder_receive(s->encoder, &packet, timeout, &err)) == NVT_OK) {
        nvt_packet_free(&packet);
        s->packets++;
    }
    check(status < 0 ? status : NVT_OK);
}

static void *stream_frames(void *argument)
{
    session *s = argument;
    s->packets = 0;
    for (int i = 0; now() < s->until; i++) {
        nvt_frame *frame = nvt_frame_ref(s->pictures[i % PICTURES]);
        if (!frame)
            check(nvt_encoder_get_frame(s->encoder, &frame, &err));
        check(nvt_encoder_send(s->encoder, frame, NVT_FOREVER, &err));
        nvt_frame_unref(&frame);
        receive_all(s, 0);
    }
    check(nvt_encoder_drain(s->encoder, &err));
    receive_all(s, NVT_FOREVER);
    return NULL;
}

static double run_sessions(session *sessions, int count)
{
    double start = now();
    int packets = 0;
    for (int i = 0; i < count; i++) {
        sessions[i].until = start + SECONDS;
        check(pthread_create(&sessions[i].thread, NULL, stream_frames, &sessions[i]) ? NVT_ERR_NO_MEMORY : NVT_OK);
    }
    for (int i = 0; i < count; i++) {
        pthread_join(sessions[i].thread, NULL);
        packets += sessions[i].packets;
    }
    return packets / (now() - start);
}

static void measure_sessions(const char *name, int count, bool ordinary)
{
    session sessions[MAX_SESSIONS] = {0};
    for (int i = 0; i < count; i++) {
        sessions[i].encoder = open_encoder(NULL, "balanced", "auto");
        for (int j = 0; ordinary && j < PICTURES; j++)
            sessions[i].pictures[j] = ordinary_frame();
    }
    run_sessions(sessions, count); /* allocates what the rest use again */
    double rates[REPEATS];
    for (int i = 0; i < REPEATS; i++)
        rates[i] = run_sessions(sessions, count);
    report(name, rates);
    for (int i = 0; i < count; i++) {
        nvt_encoder_close(&sessions[i].encoder);
        for (int j = 0; j < PICTURES; j++)
            nvt_frame_unref(&sessions[i].pictures[j]);
    }
}

static void encode_one(nvt_encoder *encoder, nvt_frame *frame)
{
    const nvt_packet *packet;
    check(nvt_encoder_send(encoder, frame, NVT_FOREVER, &err));
    check(nvt_encoder_receive(encoder, &packet, NVT_FOREVER, &err));
    nvt_packet_free(&packet);
}

static void measure_latency(void)
{
    static double latencies[WARM_UP + LATENCY_FRAMES];
    test_caller cuda;
    CUdeviceptr device;
    test_caller_open(&cuda);
    CALLER_DO(&cuda, cuMemAlloc, &device, BYTES);
    nvt_encoder *encoder = open_encoder(cuda.context, "low-latency", "auto");
    nvt_image image = image_at((uint8_t *)(uintptr_t)device);
    nvt_frame *frame;
    check(nvt_frame_wrap_cuda(&image, cuda.context, cuda.stream, NULL, NULL, &frame, &err));
    for (int i = 0; i < WARM_UP + LATENCY_FRAMES; i++) {
        usleep(1000); /* every thread is asleep when a live frame comes */
        double start = now();
        encode_one(encoder, frame);
        latencies[i] = (now() - start) * 1e3;
    }
    double *sorted = latencies + WARM_UP;
    qsort(sorted, LATENCY_FRAMES, sizeof *sorted, compare);
    printf("%-20s %6.3f ms at the 99th percentile (median %.3f, worst %.3f)\n", "latency",
           sorted[LATENCY_FRAMES * 99 / 100], sorted[LATENCY_FRAMES / 2], sorted[LATENCY_FRAMES - 1]);
    nvt_encoder_close(&encoder);
    nvt_frame_unref(&frame);
    CALLER_DO(&cuda, cuMemFree, device);
    test_caller_close(&cuda);
}

/* Scaled, so that the kernels must be compiled. */
static void measure_start(void)
{
    nvt_frame *frame = ordinary_frame();
    double start = now();
    nvt_encoder *encoder = open_encoder(NULL, "low-latency", "720p");
    double opened = now();
    encode_one(encoder, frame);
    printf("%-20s %6.3f s to the first packet (%.3f to open)\n", "start", now() - start, opened - start);
    nvt_encoder_close(&encoder);
    nvt_frame_unref(&frame);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "start") == 0)
            measure_start();
        else if (strcmp(argv[i], "link") == 0)
            measure_link();
        else if (strcmp(argv[i], "pool") == 0)
            measure_sessions(argv[i], 1, false);
        else if (strcmp(argv[i], "ordinary") == 0)
            measure_sessions(argv[i], 1, true);
        else if (strcmp(argv[i], "ordinary-8") == 0)
            measure_sessions(argv[i], MAX_SESSIONS, true);
        else if (strcmp(argv[i], "latency") == 0)
            measure_latency();
        else
            argc = 1;
    }
    if (argc == 1)
        fprintf(stderr, "Usage: bench_upload {start|link|pool|ordinary|ordinary-8|latency}...\n");
    return argc == 1 ? 2 : 0;
}
