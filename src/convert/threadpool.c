#include "convert/threadpool.h"

#include "core/wait.h"

#include <sched.h>

/* More bands than threads, so that one that wakes late holds up no one. */
#define PARTS_PER_THREAD 4

static atomic_int working; /* threads, in all thread pools */

void nvt_threadpool_init(nvt_threadpool *threadpool)
{
    cpu_set_t allowed;
    *threadpool = (nvt_threadpool){
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .work = PTHREAD_COND_INITIALIZER,
        .done = PTHREAD_COND_INITIALIZER,
        .cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1,
    };
}

/* Lets go of the mutex for each part. */
static void take_parts_locked(nvt_threadpool *threadpool)
{
    while (threadpool->next < threadpool->parts) {
        int part = threadpool->next++;
        pthread_mutex_unlock(&threadpool->mutex);
        threadpool->run(threadpool->job, part, threadpool->parts);
        pthread_mutex_lock(&threadpool->mutex);
        if (--threadpool->unfinished == 0)
            pthread_cond_signal(&threadpool->done);
    }
}

static void *help(void *argument)
{
    nvt_threadpool *threadpool = argument;
    pthread_mutex_lock(&threadpool->mutex);
    while (!threadpool->stopping) {
        if (threadpool->openings > 0) {
            threadpool->openings--;
            take_parts_locked(threadpool);
        } else {
            pthread_cond_wait(&threadpool->work, &threadpool->mutex);
        }
    }
    pthread_mutex_unlock(&threadpool->mutex);
    return NULL;
}

static void share(nvt_threadpool *threadpool, int helpers, nvt_threadpool_fn *run, const void *job)
{
    while (threadpool->started < helpers &&
           nvt_thread_start(&threadpool->threads[threadpool->started], "nvt-convert", help, threadpool, NULL) == NVT_OK)
        threadpool->started++;
    pthread_mutex_lock(&threadpool->mutex);
    threadpool->run = run;
    threadpool->job = job;
    threadpool->parts = threadpool->unfinished = (helpers + 1) * PARTS_PER_THREAD;
    threadpool->next = 0;
    threadpool->openings = helpers;
    pthread_cond_broadcast(&threadpool->work);
    take_parts_locked(threadpool);
    threadpool->openings = 0;
    while (threadpool->unfinished > 0)
        pthread_cond_wait(&threadpool->done, &threadpool->mutex);
    pthread_mutex_unlock(&threadpool->mutex);
}

void nvt_threadpool_run(nvt_threadpool *threadpool, int threads, int cores, nvt_threadpool_fn *run, const void *job)
{
    int spare = cores - 1 - atomic_fetch_add(&working, 1);
    int helpers = threads - 1 < NVT_MAX_POOL_THREADS ? threads - 1 : NVT_MAX_POOL_THREADS;
    helpers = helpers < spare ? helpers : spare;
    if (helpers > 0) {
        atomic_fetch_add(&working, helpers);
        share(threadpool, helpers, run, job);
        atomic_fetch_sub(&working, helpers);
    } else {
        run(job, 0, 1);
    }
    atomic_fetch_sub(&working, 1);
}

void nvt_threadpool_destroy(nvt_threadpool *threadpool)
{
    pthread_mutex_lock(&threadpool->mutex);
    threadpool->stopping = true;
    pthread_cond_broadcast(&threadpool->work);
    pthread_mutex_unlock(&threadpool->mutex);
    for (int i = 0; i < threadpool->started; i++)
        pthread_join(threadpool->threads[i], NULL);
    pthread_cond_destroy(&threadpool->work);
    pthread_cond_destroy(&threadpool->done);
    pthread_mutex_destroy(&threadpool->mutex);
}
