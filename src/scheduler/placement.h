/** @file
 *  Which GPU each session goes to: a pure function of a snapshot. Loads and costs are in engines. */
#ifndef NVT_SCHEDULER_PLACEMENT_H
#define NVT_SCHEDULER_PLACEMENT_H

#include "scheduler/scheduler.h"

/** The cost of a session on a GPU that cannot take it. */
#define NVT_CANNOT (-1.0)

/** The share of its engines that real-time streams may fill; the rest absorbs key frames and jitter. */
#define NVT_LIVE_SHARE 0.95

typedef struct nvt_place_gpu {
    int engines;
    bool limited;        /* a session on it takes a slot of the pool */
    double load;         /* of all work */
    double live_load;    /* of work that cannot give way */
    double decoder_load; /* 0 to 1 */
    int64_t free_memory; /* -1 if unknown */
} nvt_place_gpu;

typedef struct nvt_place_session {
    double cost[NVT_MAX_GPUS];
    int64_t memory;
} nvt_place_session;

typedef struct nvt_place_problem {
    nvt_place_gpu gpus[NVT_MAX_GPUS];
    nvt_place_session sessions[NVT_MAX_GROUP];
    int gpu_count, session_count;
    int slots;    /* free in the pool */
    int near;     /* the GPU that has the frames, or -1 */
    int realtime; /* NVT_REALTIME_… */
    bool one_gpu; /* the sessions cannot be spread */
} nvt_place_problem;

/** Fills @p chosen with a GPU for each session; false if there is no room for them all. */
bool nvt_place(const nvt_place_problem *problem, int chosen[NVT_MAX_GROUP]);

/** How many of the sessions can only go where they take a slot. */
int nvt_place_slots_needed(const nvt_place_problem *problem);

#endif
