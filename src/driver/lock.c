#include "driver/lock.h"

#include "core/log.h"
#include "core/wait.h"

#define TIMEOUT_SECONDS 5

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t released;
static uint64_t turns;  /* times that it has been taken */
static uint64_t holder; /* the holder's turn, or 0 */
static const nvt_watch *holder_watch;
static int64_t held_until;

static _Thread_local uint64_t my_turn;
static _Thread_local int depth;

static void init(void)
{
    nvt_cond_init(&released);
}

void nvt_driver_lock(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (depth++ > 0)
        return;
    pthread_once(&once, init);
    nvt_activity before = nvt_watch_set(NVT_UNTIMED); /* the holder may be on another GPU */
    pthread_mutex_lock(&mutex);
    while (holder && nvt_now() < held_until)
        nvt_cond_wait(&released, &mutex, held_until);
    bool overtaken = holder != 0;
    holder = my_turn = ++turns;
    holder_watch = nvt_watch_own();
    held_until = nvt_deadline(TIMEOUT_SECONDS);
    pthread_mutex_unlock(&mutex);
    nvt_watch_set(before);
    if (overtaken)
        nvt_log(NVT_LOG_WARNING, "another thread has been inside the NVIDIA driver for %d s; going on without it",
                TIMEOUT_SECONDS);
}

void nvt_driver_unlock(void)
{
    if (--depth > 0)
        return;
    pthread_mutex_lock(&mutex);
    if (holder == my_turn) {
        holder = 0;
        pthread_cond_signal(&released);
    }
    pthread_mutex_unlock(&mutex);
}

void nvt_driver_lock_revoke(const nvt_watch *watch)
{
    pthread_mutex_lock(&mutex);
    if (holder && holder_watch == watch) {
        holder = 0;
        pthread_cond_signal(&released);
    }
    pthread_mutex_unlock(&mutex);
}
