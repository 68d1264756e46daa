/* How many live streams, each a process, stay in real time under three ways of choosing the GPU. scheduling.sh runs it
 * on three simulated cards, with engines and sources both slowed by NVSIM_TIME_SCALE. */
#include "support/fleet.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define SECONDS 1.0    /* of each stream */
#define LATE_AFTER 0.1 /* seconds from when a frame is due to its packet */

enum { CARDS = 3 };
enum policy { SCHEDULER, FIRST_GPU, ROUND_ROBIN, POLICIES };

static const struct kind {
    const char *codec, *size;
    int rate, effort;
} kinds[] = {
    {"h264", "1920x1080", 60, 5}, {"hevc", "1920x1080", 30, 7}, {"h264", "1280x720", 30, 4},
    {"hevc", "3840x2160", 30, 3}, {"hevc", "1280x720", 60, 5},  {"h264", "1920x1080", 30, 7},
    {"h264", "640x360", 30, 4},
};

static struct shared {
    atomic_int ready;
    _Atomic double start;
    double worst_delay[FLEET_MOST];
} * shared;

static double scale;
static int stream; /* each client inherits its own */

static void check(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "placement: %s failed\n", what);
    exit(1);
}

static const struct kind *kind_of(int index)
{
    return &kinds[index % (sizeof kinds / sizeof *kinds)];
}

static void send_frame(nvt_encoder *encoder, int index)
{
    nvt_frame *frame;
    check(nvt_encoder_get_frame(encoder, &frame, NULL) == NVT_OK, "getting a frame");
    nvt_frame_set_time(frame, index, 1);
    check(nvt_encoder_send(encoder, frame, NVT_FOREVER, NULL) == NVT_OK, "sending");
    nvt_frame_unref(&frame);
}

/* Sends each frame when it is due, and notes the longest delay. */
static void play(nvt_encoder *encoder)
{
    for (shared->ready++; shared->start == 0;)
        usleep(50000);
    int frames = (int)(SECONDS * kind_of(stream)->rate), sent = 0, received = 0;
    double period = scale / kind_of(stream)->rate, start = shared->start + fmod(stream * 0.618, 1) * period;
    while (received < frames && fleet_now() < start + scale * (SECONDS + LATE_AFTER)) {
        double wait = start + sent * period - fleet_now();
        const nvt_packet *packet;
        if (sent < frames && wait <= 0) {
            send_frame(encoder, sent++);
        } else if (nvt_encoder_receive(encoder, &packet, sent < frames ? (int)(1000 * wait) + 1 : 100, NULL) ==
                   NVT_OK) {
            double delay = (fleet_now() - start - received++ * period) / scale;
            shared->worst_delay[stream] = fmax(shared->worst_delay[stream], delay);
            nvt_packet_free(&packet);
        }
    }
    if (received < frames)
        shared->worst_delay[stream] = INFINITY;
}

static fleet_client *start_stream(enum policy policy)
{
    const struct kind *kind = kind_of(stream);
    char options[256], gpu[16] = "auto";
    if (policy != SCHEDULER)
        snprintf(gpu, sizeof gpu, "%d", policy == ROUND_ROBIN ? stream % CARDS : 0);
    snprintf(options, sizeof options,
             "realtime=on queue=64 hang-timeout=none codec=%s input-size=%s frame-rate=%d effort=%d gpu=%s",
             kind->codec, kind->size, kind->rate, kind->effort, gpu);
    fleet_client *client = fleet_start((fleet_client){.options = options, .work = play});
    while (shared->ready <= stream) {
        check(client->state != FLEET_REFUSED, client->error.message);
        usleep(2000);
    }
    return client;
}

static void run(enum policy policy, int count)
{
    static const char *const names[POLICIES] = {"nvtranscode", "First GPU (FFmpeg's default)", "Round-robin"};
    fleet_client *clients[FLEET_MOST];
    *shared = (struct shared){0};
    for (stream = 0; stream < count; stream++)
        clients[stream] = start_stream(policy);
    fleet_snapshot snapshot = fleet_look();
    shared->start = fleet_now() + 0.2;
    int carried = 0;
    for (int i = 0; i < count; i++) {
        while (clients[i]->state != FLEET_HOLDING && fleet_now() < shared->start + 2 * scale * SECONDS)
            usleep(100000);
        carried += clients[i]->state == FLEET_HOLDING && shared->worst_delay[i] <= LATE_AFTER;
    }
    for (int i = 0; i < count; i++)
        fleet_kill(clients[i]);
    printf("| %d | %s | %d | %.0f%%, %.0f%%, %.0f%% |\n", count, names[policy], carried,
           100 * snapshot.devices[0].live_load, 100 * snapshot.devices[1].live_load,
           100 * snapshot.devices[2].live_load);
    /* The engines still have the frames of the late streams to do. */
    while (snapshot = fleet_look(), snapshot.devices[0].encoder_percent + snapshot.devices[1].encoder_percent +
                                            snapshot.devices[2].encoder_percent >
                                        0)
        sleep(1);
}

int main(int argc, char **argv)
{
    const char *slowed = getenv("NVSIM_TIME_SCALE");
    scale = slowed ? strtod(slowed, NULL) : 0;
    check(scale > 0, "reading NVSIM_TIME_SCALE");
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    check(shared != MAP_FAILED, "sharing memory");
    puts("| Streams | Choice of GPU | In real time | Demand on each GPU |\n|---|---|---|---|");
    for (int i = 1; i < argc; i++) {
        long count = strtol(argv[i], NULL, 10);
        check(count >= 1 && count <= FLEET_MOST, "reading a count of streams");
        for (enum policy policy = 0; policy < POLICIES; policy++)
            run(policy, (int)count);
    }
    return 0;
}
