#include "transcode/input/read_thread.h"

#include "core/error.h"

#include <stdlib.h>

struct nvt_read_thread {
    nvt_blocking_read *read;
    void *user;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    enum { IDLE, READING, DONE } state;
    bool stopping;
    nvt_status result;
    nvt_error error;
};

static void *run(void *thread)
{
    nvt_read_thread *t = thread;
    pthread_mutex_lock(&t->lock);
    while (!t->stopping) {
        if (t->state != READING) {
            pthread_cond_wait(&t->changed, &t->lock);
            continue;
        }
        pthread_mutex_unlock(&t->lock);
        t->result = t->read(t->user, &t->error);
        pthread_mutex_lock(&t->lock);
        t->state = DONE;
        pthread_cond_signal(&t->changed);
    }
    pthread_mutex_unlock(&t->lock);
    return NULL;
}

static void destroy(nvt_read_thread **thread)
{
    pthread_cond_destroy(&(*thread)->changed);
    pthread_mutex_destroy(&(*thread)->lock);
    free(*thread);
    *thread = NULL;
}

nvt_status nvt_read_thread_start(nvt_blocking_read *read, void *user, nvt_read_thread **thread, nvt_error *err)
{
    nvt_read_thread *t = *thread = malloc(sizeof *t);
    if (!t)
        return nvt_no_memory(err);
    *t = (nvt_read_thread){.read = read, .user = user};
    pthread_mutex_init(&t->lock, NULL);
    nvt_cond_init(&t->changed);
    nvt_status status = nvt_thread_start(&t->thread, "nvt-read", run, t, err);
    if (status != NVT_OK)
        destroy(thread);
    return status;
}

bool nvt_read_thread_await(nvt_read_thread *t, int64_t deadline, nvt_status *result, nvt_error *err)
{
    pthread_mutex_lock(&t->lock);
    if (t->state == IDLE) {
        t->state = READING;
        pthread_cond_signal(&t->changed);
    }
    while (t->state == READING && nvt_cond_wait(&t->changed, &t->lock, deadline))
        continue;
    bool done = t->state == DONE;
    if (done) {
        t->state = IDLE;
        *result = t->result < 0 ? nvt_pass_error(err, &t->error) : t->result;
    }
    pthread_mutex_unlock(&t->lock);
    return done;
}

void nvt_read_thread_stop(nvt_read_thread **thread)
{
    nvt_read_thread *t = *thread;
    if (!t)
        return;
    pthread_mutex_lock(&t->lock);
    t->stopping = true;
    pthread_cond_signal(&t->changed);
    pthread_mutex_unlock(&t->lock);
    pthread_join(t->thread, NULL);
    destroy(thread);
}
