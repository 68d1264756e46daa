#include "monitor/monitor.h"

#include "core/error.h"
#include "core/log.h"
#include "scheduler/ledger/file.h"
#include "scheduler/ledger/record.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    PERIOD_US = 1000000,
    RATE_PERIODS = 5,  /* that the bitrate is the mean of */
    PAUSE_US = 500000, /* a read that takes so long has waited for the input, however busy the CPU is */
    DRIFT = 1000,      /* an input's clock may be slow by one part in this many */
};

typedef struct byte_count {
    int64_t time, bytes;
} byte_count;

struct nvt_monitor {
    _Atomic int64_t frames_in, frames_out, bytes, last_frame, position, lag;
    atomic_int reconnections, backend;
    atomic_bool live;
    nvt_output_health outputs[NVT_JOB_OUTPUTS + 1]; /* the last is shared by any that are not shown */

    /* The reader's own. */
    int64_t live_edge; /* nvt_now() less the input's position, for a frame that does not wait to be read */
    int64_t arrived_at;

    pthread_mutex_t lock; /* of the record */
    nvt_job_record record;

    /* The publisher's own. */
    nvt_job_place place;
    byte_count history[RATE_PERIODS];
    unsigned periods;
    bool warned;

    nvt_cancel stop;
    pthread_t thread;
    bool running;
};

nvt_output_health *nvt_monitor_add_output(nvt_monitor *monitor, const char *shown)
{
    pthread_mutex_lock(&monitor->lock);
    int index = monitor->record.output_count;
    if (index < NVT_JOB_OUTPUTS) {
        nvt_output_record *output = &monitor->record.outputs[monitor->record.output_count++];
        nvt_plain_text(output->name, sizeof output->name, shown);
    }
    pthread_mutex_unlock(&monitor->lock);
    return &monitor->outputs[index];
}

/* A frame arrives no earlier than it was made, so the least offset between the clocks is that of the live edge. */
void nvt_monitor_frame_in(nvt_monitor *monitor, nvt_arrival arrival)
{
    int64_t now = nvt_now(), offset = now - arrival.position;
    monitor->live_edge += (now - monitor->arrived_at) / DRIFT;
    monitor->arrived_at = now;
    if (monitor->frames_in++ == 0 || arrival.waited >= PAUSE_US || offset < monitor->live_edge)
        monitor->live_edge = offset;
    int64_t lag = now - monitor->live_edge - monitor->position;
    monitor->lag = arrival.live && monitor->frames_out && lag > 0 ? lag : 0;
    monitor->last_frame = nvt_wall_clock();
    monitor->live = arrival.live;
    monitor->reconnections = arrival.reconnections;
}

void nvt_monitor_frame_out(nvt_monitor *monitor, int64_t position)
{
    monitor->position = position;
    monitor->frames_out++;
}

void nvt_monitor_bytes_out(nvt_monitor *monitor, int bytes)
{
    monitor->bytes += bytes;
}

void nvt_monitor_backend(nvt_monitor *monitor, int backend)
{
    monitor->backend = backend;
}

static int64_t recent_bitrate(nvt_monitor *monitor)
{
    byte_count now = {nvt_now(), monitor->bytes};
    byte_count then = monitor->history[monitor->periods < RATE_PERIODS ? 0 : monitor->periods % RATE_PERIODS];
    bool first = monitor->periods == 0;
    monitor->history[monitor->periods++ % RATE_PERIODS] = now;
    return first ? 0 : (int64_t)((double)(now.bytes - then.bytes) * 8e6 / (double)(now.time - then.time + 1));
}

static void publish(nvt_monitor *monitor)
{
    pthread_mutex_lock(&monitor->lock);
    nvt_job_record record = monitor->record;
    pthread_mutex_unlock(&monitor->lock);
    record.last_frame = monitor->last_frame;
    record.frames_out = monitor->frames_out;
    record.frames_in = monitor->frames_in;
    record.bitrate = recent_bitrate(monitor);
    record.lag = monitor->lag;
    record.reconnections = monitor->reconnections;
    record.backend = (uint8_t)monitor->backend;
    record.live = monitor->live;
    for (int i = 0; i < record.output_count; i++) {
        record.outputs[i].state = (uint32_t)monitor->outputs[i].state;
        record.outputs[i].reconnections = monitor->outputs[i].reconnections;
        record.outputs[i].dropped = monitor->outputs[i].dropped;
    }
    const char *trouble = nvt_job_table_put(&monitor->place, &record);
    if (trouble && !monitor->warned)
        nvt_log(NVT_LOG_WARNING,
                "status will not show this job, since the state folder %s is of no use: %s; set NVT_STATE_DIR",
                nvt_ledger_folder(), trouble);
    monitor->warned |= trouble != NULL;
}

static void *keep_publishing(void *arg)
{
    nvt_monitor *monitor = arg;
    do
        publish(monitor);
    while (nvt_sleep(&monitor->stop, nvt_now() + PERIOD_US));
    nvt_job_table_drop(&monitor->place);
    return NULL;
}

nvt_status nvt_monitor_start(const char *name, nvt_monitor **handle, nvt_error *err)
{
    nvt_monitor *monitor = *handle = calloc(1, sizeof *monitor);
    if (!monitor)
        return nvt_no_memory(err);
    pthread_mutex_init(&monitor->lock, NULL);
    if (!*name)
        return NVT_OK;
    nvt_plain_text(monitor->record.name, sizeof monitor->record.name, name);
    monitor->last_frame = monitor->record.since = nvt_wall_clock();
    monitor->record.uid = geteuid();
    nvt_status status = nvt_cancel_init(&monitor->stop, err);
    if (status == NVT_OK) {
        status = nvt_thread_start(&monitor->thread, "nvt-monitor", keep_publishing, monitor, err);
        if (status != NVT_OK)
            nvt_cancel_destroy(&monitor->stop);
    }
    monitor->running = status == NVT_OK;
    if (status != NVT_OK)
        nvt_monitor_stop(handle);
    return status;
}

void nvt_monitor_stop(nvt_monitor **handle)
{
    nvt_monitor *monitor = *handle;
    if (!monitor)
        return;
    if (monitor->running) {
        nvt_cancel_set(&monitor->stop);
        pthread_join(monitor->thread, NULL);
        nvt_cancel_destroy(&monitor->stop);
    }
    pthread_mutex_destroy(&monitor->lock);
    free(monitor);
    *handle = NULL;
}
