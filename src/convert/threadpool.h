/** @file
 *  Threads that share one caller's work on a large picture. They start when first needed, and only while the process's
 *  thread pools leave cores free, so that many streams do not crowd each other. One caller at a time. */
#ifndef NVT_CONVERT_THREADPOOL_H
#define NVT_CONVERT_THREADPOOL_H

#include <pthread.h>
#include <stdbool.h>

#define NVT_MAX_POOL_THREADS 15

/** Does band @p part of @p parts. */
typedef void nvt_threadpool_fn(const void *job, int part, int parts);

typedef struct nvt_threadpool {
    pthread_t threads[NVT_MAX_POOL_THREADS];
    int started; /* of those */
    int cores;   /* that the process may run on */

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t work;   /* the threads wait on it */
    pthread_cond_t done;   /* the caller does */
    bool stopping;
    nvt_threadpool_fn *run;
    const void *job;
    int openings;   /* threads that may still join the present job */
    int parts;      /* its bands */
    int next;       /* the first band that no thread has taken */
    int unfinished; /* bands */
} nvt_threadpool;

void nvt_threadpool_init(nvt_threadpool *threadpool);
void nvt_threadpool_destroy(nvt_threadpool *threadpool);

/** Runs the whole job on up to @p threads, the caller's among them. All pools together use at most @p cores. */
void nvt_threadpool_run(nvt_threadpool *threadpool, int threads, int cores, nvt_threadpool_fn *run, const void *job);

/** Where band @p part starts among @p count rows. */
static inline int nvt_band_start(int count, int part, int parts)
{
    return count * part / parts;
}

#endif
