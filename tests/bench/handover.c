/* How fast a slot passes to the next waiter, and what waiting costs. scheduling.sh runs it, with a limit of 1. */
#include "support/fleet.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 21, WAITERS = 40, WATCH_SECONDS = 5, OPENS = 2000 };

static void check(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "handover: %s failed\n", what);
    exit(1);
}

static void first_packet(nvt_encoder *encoder)
{
    nvt_frame *frame;
    const nvt_packet *packet;
    check(nvt_encoder_get_frame(encoder, &frame, NULL) == NVT_OK &&
              nvt_encoder_send(encoder, frame, NVT_FOREVER, NULL) == NVT_OK &&
              nvt_encoder_receive(encoder, &packet, NVT_FOREVER, NULL) == NVT_OK,
          "encoding");
    nvt_frame_unref(&frame);
    nvt_packet_free(&packet);
}

static fleet_client *start(enum fleet_state state)
{
    fleet_client *client = fleet_start((fleet_client){.work = first_packet});
    check(fleet_await(client, state) == state, "starting a client");
    return client;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void measure_handover(bool killed)
{
    double times[ROUNDS];
    fleet_client *holder = start(FLEET_HOLDING);
    for (int round = 0; round < ROUNDS; round++) {
        fleet_client *waiter = start(FLEET_WAITING);
        usleep(50000 + 10000 * round); /* to meet every phase of the waiter's timer */
        double began = fleet_now();
        if (killed)
            fleet_kill(holder);
        else
            check(fleet_finish(holder), "finishing");
        check(fleet_await(waiter, FLEET_HOLDING) == FLEET_HOLDING, "the handover");
        times[round] = 1000 * (waiter->worked_at - began);
        holder = waiter;
    }
    check(fleet_finish(holder), "finishing");
    qsort(times, ROUNDS, sizeof *times, ascending);
    printf("From %s of the holder to the waiter's first packet: median %.0f ms, worst %.0f ms of %d\n",
           killed ? "kill -9" : "the close", times[ROUNDS / 2], times[ROUNDS - 1], ROUNDS);
}

static double cpu_seconds(pid_t pid)
{
    clockid_t clock;
    struct timespec used = {0};
    check(clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &used) == 0, "reading a CPU clock");
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static void report_waiters(fleet_client **waiters, const char *when)
{
    double before[WAITERS], began = fleet_now(), worst = 0;
    for (int i = 0; i < WAITERS; i++)
        before[i] = cpu_seconds(waiters[i]->pid);
    sleep(WATCH_SECONDS);
    for (int i = 0; i < WAITERS; i++) {
        double share = (cpu_seconds(waiters[i]->pid) - before[i]) / (fleet_now() - began);
        worst = share > worst ? share : worst;
    }
    printf("The busiest of %d waiters, %s: %.2f%% of a core\n", WAITERS, when, 100 * worst);
}

/* On the second card, which has no limit. */
static void churn(nvt_encoder *first)
{
    (void)first;
    nvt_config *config = fleet_config("gpu=1");
    double began = fleet_now();
    int opens = 0;
    for (; opens < OPENS || fleet_now() < began + WATCH_SECONDS + 1; opens++) {
        nvt_encoder *encoder;
        check(nvt_encoder_create(NULL, &encoder, NULL) == NVT_OK && nvt_encoder_open(encoder, config, NULL) == NVT_OK,
              "opening");
        nvt_encoder_close(&encoder);
    }
    printf("Opening and closing an encoder beside that queue: %.2f ms\n", 1000 * (fleet_now() - began) / opens);
    nvt_config_destroy(&config);
}

static void measure_waiting(void)
{
    fleet_client *holder = start(FLEET_HOLDING), *waiters[WAITERS];
    for (int i = 0; i < WAITERS; i++)
        waiters[i] = start(FLEET_WAITING);
    report_waiters(waiters, "on a quiet machine");
    unsetenv("CUDA_VISIBLE_DEVICES");
    fleet_client *busy = fleet_start((fleet_client){.options = "gpu=1", .work = churn, .brief = true});
    report_waiters(waiters, "while sessions come and go on another GPU");
    check(fleet_join(busy), "the churn");
    for (int i = WAITERS - 1; i >= 0; i--)
        check(fleet_finish(waiters[i]), "finishing");
    check(fleet_finish(holder), "finishing");
}

int main(void)
{
    setenv("CUDA_VISIBLE_DEVICES", "0", 1);
    measure_handover(true);
    measure_handover(false);
    measure_waiting();
    return 0;
}
