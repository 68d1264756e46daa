/** @file
 *  Threads that share one caller's work on a large picture. They start when first needed, and only while the crews of
 *  the process leave cores free, so that many streams do not crowd each other. */
#ifndef NVT_GPU_CREW_H
#define NVT_GPU_CREW_H

#include <pthread.h>
#include <stdbool.h>

#define NVT_MAX_CREW 15

/** Does band @p part of @p parts. */
typedef void nvt_crew_fn(const void *job, int part, int parts);

typedef struct nvt_crew {
    pthread_mutex_t mutex;
    pthread_cond_t work, done;
    pthread_t threads[NVT_MAX_CREW];
    int cores, started, seats;
    bool stopping;
    nvt_crew_fn *run;
    const void *job;
    int parts, next, unfinished;
} nvt_crew;

void nvt_crew_init(nvt_crew *crew);
void nvt_crew_destroy(nvt_crew *crew);

/** Runs the whole job on up to @p threads, the caller's among them, while all crews together use at most @p cores. */
void nvt_crew_run(nvt_crew *crew, int threads, int cores, nvt_crew_fn *run, const void *job);

/** Where band @p part starts among @p count rows. */
static inline int nvt_band_start(int count, int part, int parts)
{
    return count * part / parts;
}

#endif
