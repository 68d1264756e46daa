/** @file
 *  A job's counters. If the job has a name, a thread of its own publishes them once a second, so they are seen also
 *  while the job is stuck. The calls that count never wait, and may come from any thread. */
#ifndef NVT_MONITOR_MONITOR_H
#define NVT_MONITOR_MONITOR_H

#include "core/wait.h"
#include "monitor/job_table.h"

typedef struct nvt_monitor nvt_monitor;

/** The output keeps these up to date. */
typedef struct nvt_output_health {
    atomic_int state; /* nvt_output_state */
    atomic_int reconnections;
    _Atomic int64_t dropped; /* frames */
} nvt_output_health;

/** With the name "" nothing is published. */
nvt_status nvt_monitor_start(const char *name, nvt_monitor **monitor, nvt_error *err);

/** After all that counts into it has been closed. */
void nvt_monitor_stop(nvt_monitor **monitor);

/** Adds an output, by a name with no secrets. The result lasts as long as the monitor. */
nvt_output_health *nvt_monitor_add_output(nvt_monitor *monitor, const char *shown);

typedef struct nvt_arrival {
    bool live;
    int64_t position;  /* microseconds since the output's start */
    int64_t waited;    /* microseconds in reads since the frame before */
    int reconnections; /* of the input, so far */
} nvt_arrival;

/** A packet of the video has been read. One thread at a time. */
void nvt_monitor_frame_in(nvt_monitor *monitor, nvt_arrival arrival);

/** The first rung has a further frame, and has reached this many microseconds. */
void nvt_monitor_frame_out(nvt_monitor *monitor, int64_t position);

void nvt_monitor_bytes_out(nvt_monitor *monitor, int bytes);

/** @p backend is an NVT_BACKEND_ value. */
void nvt_monitor_backend(nvt_monitor *monitor, int backend);

#endif
