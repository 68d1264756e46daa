/** @file
 *  How many workers a job should have, and where. A place is a GPU, or the software encoder.
 *
 *  Each place starts with one worker more than it has engines. No table says how fast a stream decodes, so the workers
 *  are then watched over a trial of some packets each: if they seldom wait for their encoders, the place gets workers
 *  for all its NVDEC engines, and after that some that decode on the CPU. A worker is added only while sessions and
 *  memory are free, and other jobs leave an engine idle. "parallel" with a number overrides all but sessions and
 * memory. One thread at a time. */
#ifndef NVT_TRANSCODE_CHUNKS_AUTOSCALE_H
#define NVT_TRANSCODE_CHUNKS_AUTOSCALE_H

#include "transcode/chunks/worker.h"

#define NVT_MAX_WORKERS 64

typedef enum nvt_member_state {
    NVT_MEMBER_FREE,
    NVT_MEMBER_OPENING,
    NVT_MEMBER_WORKING,
    NVT_MEMBER_LEFT /* its thread is to be joined */
} nvt_member_state;

/** A worker of the pool. */
typedef struct nvt_pool_member {
    nvt_worker worker;
    int place;
    _Atomic nvt_member_state state;
    int64_t packets, busy, waited; /* the worker's, when the present trial began */

    /* The pool's own. */
    struct nvt_worker_pool *pool;
    pthread_t thread;
    bool running;
    nvt_status refusal; /* why it did not open */
} nvt_pool_member;

typedef struct nvt_autoscale_place {
    int engines;       /* 0 if it is of no use */
    int nvdec_engines; /* 0 until asked; -1 if the driver does not say */
    int wanted;        /* workers that decode as the job says */
    int cpu_wanted;    /* further workers that decode on the CPU */
    bool shared;       /* other jobs had all its engines at the last look */
    bool trying;       /* its workers have warmed up, and a trial runs */
} nvt_autoscale_place;

typedef struct nvt_autoscale {
    const nvt_pipeline_params *serial;
    nvt_pool_member *members; /* NVT_MAX_WORKERS of them */
    nvt_placement first;      /* every worker has this back end */
    const nvt_gpu *gpus;
    int place_count;
    nvt_autoscale_place places[NVT_MAX_GPUS];
    double worker_memory; /* bytes of a GPU's that a worker takes */
    int most_unasked;     /* workers on a GPU, for their memory's sake */
    bool cpu_may_decode;
} nvt_autoscale;

/** Whether more sessions than this open pipeline's could be faster on this machine. */
bool nvt_autoscale_pays(const nvt_pipeline_params *serial, const nvt_pipeline *pipeline);

/** The first member's pipeline is open, and not yet at work. */
void nvt_autoscale_init(nvt_autoscale *autoscale, const nvt_pipeline_params *serial, nvt_pool_member *members);

/** Looks at the workers, and returns how many there should be. */
int nvt_autoscale_update(nvt_autoscale *autoscale);

int nvt_autoscale_count(const nvt_autoscale *autoscale, nvt_member_state state);

/** The place for one more worker, whose trial then begins anew; or -1. */
int nvt_autoscale_choose(nvt_autoscale *autoscale, bool *cpu_decodes);

/** A worker could not be opened there. */
void nvt_autoscale_rule_out(nvt_autoscale *autoscale, int place);

#endif
