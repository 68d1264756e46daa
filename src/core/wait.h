/** @file
 *  Time, and waits that can end. */
#ifndef NVT_CORE_WAIT_H
#define NVT_CORE_WAIT_H

#include <nvtranscode/base.h>

#include <pthread.h>
#include <stdatomic.h>

#define NVT_NEVER INT64_MAX

/** Microseconds on the monotonic clock. */
int64_t nvt_now(void);

/** The time that many seconds from now; NVT_NEVER if they are negative. */
int64_t nvt_deadline(double seconds);

/** A condition variable on the monotonic clock. */
void nvt_cond_init(pthread_cond_t *cond);

/** False once the deadline has passed. */
bool nvt_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t deadline);

/** Starts a named thread with all signals blocked, so that the program's handlers run on its own threads and a write to
 *  a closed pipe fails with EPIPE. */
nvt_status nvt_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *arg, nvt_error *err);

/** A flag that can be polled: fd is readable while it is set. It also counts as cancelled while its parent does. */
typedef struct nvt_cancel {
    atomic_bool set;
    int fd;
    const struct nvt_cancel *_Atomic parent; /* or NULL; never read once this one is set */
} nvt_cancel;

nvt_status nvt_cancel_init(nvt_cancel *cancel, nvt_error *err);
void nvt_cancel_destroy(nvt_cancel *cancel);
void nvt_cancel_set(nvt_cancel *cancel); /* safe in a signal handler */
void nvt_cancel_clear(nvt_cancel *cancel);
bool nvt_cancelled(const nvt_cancel *cancel); /* false for NULL */

/** Sleeps until the deadline; false if cancelled first. @p cancel may be NULL. */
bool nvt_sleep(const nvt_cancel *cancel, int64_t deadline);

#endif
