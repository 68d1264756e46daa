#include "gpu/crew.h"

#include "core/wait.h"

#include <sched.h>

/* More bands than threads, so that one that wakes late holds up no one. */
#define PARTS_PER_THREAD 4

static atomic_int working; /* threads, in all crews */

void nvt_crew_init(nvt_crew *crew)
{
    cpu_set_t allowed;
    *crew = (nvt_crew){
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .work = PTHREAD_COND_INITIALIZER,
        .done = PTHREAD_COND_INITIALIZER,
        .cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1,
    };
}

/* With the mutex held. */
static void take_parts(nvt_crew *crew)
{
    while (crew->next < crew->parts) {
        int part = crew->next++;
        pthread_mutex_unlock(&crew->mutex);
        crew->run(crew->job, part, crew->parts);
        pthread_mutex_lock(&crew->mutex);
        if (--crew->unfinished == 0)
            pthread_cond_signal(&crew->done);
    }
}

static void *help(void *argument)
{
    nvt_crew *crew = argument;
    pthread_mutex_lock(&crew->mutex);
    while (!crew->stopping) {
        if (crew->seats > 0) {
            crew->seats--;
            take_parts(crew);
        } else {
            pthread_cond_wait(&crew->work, &crew->mutex);
        }
    }
    pthread_mutex_unlock(&crew->mutex);
    return NULL;
}

static void share(nvt_crew *crew, int helpers, nvt_crew_fn *run, const void *job)
{
    while (crew->started < helpers &&
           nvt_thread_start(&crew->threads[crew->started], "nvt-convert", help, crew, NULL) == NVT_OK)
        crew->started++;
    pthread_mutex_lock(&crew->mutex);
    crew->run = run;
    crew->job = job;
    crew->parts = crew->unfinished = (helpers + 1) * PARTS_PER_THREAD;
    crew->next = 0;
    crew->seats = helpers;
    pthread_cond_broadcast(&crew->work);
    take_parts(crew);
    crew->seats = 0;
    while (crew->unfinished > 0)
        pthread_cond_wait(&crew->done, &crew->mutex);
    pthread_mutex_unlock(&crew->mutex);
}

void nvt_crew_run(nvt_crew *crew, int threads, int cores, nvt_crew_fn *run, const void *job)
{
    int spare = cores - 1 - atomic_fetch_add(&working, 1);
    int helpers = threads - 1 < NVT_MAX_CREW ? threads - 1 : NVT_MAX_CREW;
    helpers = helpers < spare ? helpers : spare;
    if (helpers > 0) {
        atomic_fetch_add(&working, helpers);
        share(crew, helpers, run, job);
        atomic_fetch_sub(&working, helpers);
    } else {
        run(job, 0, 1);
    }
    atomic_fetch_sub(&working, 1);
}

void nvt_crew_destroy(nvt_crew *crew)
{
    pthread_mutex_lock(&crew->mutex);
    crew->stopping = true;
    pthread_cond_broadcast(&crew->work);
    pthread_mutex_unlock(&crew->mutex);
    for (int i = 0; i < crew->started; i++)
        pthread_join(crew->threads[i], NULL);
    pthread_cond_destroy(&crew->work);
    pthread_cond_destroy(&crew->done);
    pthread_mutex_destroy(&crew->mutex);
}
