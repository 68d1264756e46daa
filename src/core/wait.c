#include "core/wait.h"

#include "core/error.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

enum { MICROS = 1000000 };

int64_t nvt_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * MICROS + now.tv_nsec / 1000;
}

int64_t nvt_deadline(double seconds)
{
    return seconds < 0 || seconds > 1e11 ? NVT_NEVER : nvt_now() + (int64_t)(seconds * MICROS);
}

static struct timespec to_timespec(int64_t micros)
{
    return (struct timespec){micros / MICROS, micros % MICROS * 1000};
}

void nvt_cond_init(pthread_cond_t *cond)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(cond, &attributes);
    pthread_condattr_destroy(&attributes);
}

bool nvt_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t deadline)
{
    if (deadline == NVT_NEVER)
        return pthread_cond_wait(cond, mutex) == 0;
    struct timespec until = to_timespec(deadline);
    return deadline > nvt_now() && pthread_cond_timedwait(cond, mutex, &until) == 0;
}

nvt_status nvt_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *arg, nvt_error *err)
{
    sigset_t all, before;
    sigfillset(&all);
    /* Blocking these would make a crash skip the program's own handler. */
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    sigdelset(&all, SIGFPE);
    sigdelset(&all, SIGILL);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int result = pthread_create(thread, NULL, run, arg);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (result != 0)
        return nvt_fail(err, NVT_ERR_NO_MEMORY,
                        "cannot start a thread: %s; raise the limit on memory or processes (ulimit -v, -u)",
                        strerror(result));
    pthread_setname_np(*thread, name);
    return NVT_OK;
}

nvt_status nvt_cancel_init(nvt_cancel *cancel, nvt_error *err)
{
    atomic_init(&cancel->set, false);
    cancel->parent = NULL;
    cancel->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (cancel->fd < 0)
        return nvt_fail(err, NVT_ERR_NO_MEMORY, "cannot make a descriptor: %s; raise the limit on files (ulimit -n)",
                        strerror(errno));
    return NVT_OK;
}

void nvt_cancel_destroy(nvt_cancel *cancel)
{
    if (cancel->fd >= 0)
        close(cancel->fd);
    cancel->fd = -1;
}

void nvt_cancel_set(nvt_cancel *cancel)
{
    int saved = errno;
    if (!atomic_exchange(&cancel->set, true))
        eventfd_write(cancel->fd, 1);
    errno = saved;
}

void nvt_cancel_clear(nvt_cancel *cancel)
{
    eventfd_t count;
    if (atomic_exchange(&cancel->set, false))
        eventfd_read(cancel->fd, &count);
}

bool nvt_cancelled(const nvt_cancel *cancel)
{
    while (cancel && !atomic_load(&cancel->set))
        cancel = cancel->parent;
    return cancel != NULL;
}

bool nvt_sleep(const nvt_cancel *cancel, int64_t deadline)
{
    if (nvt_cancelled(cancel))
        return false;
    const nvt_cancel *parent = cancel ? cancel->parent : NULL;
    struct pollfd watched[] = {{.fd = cancel ? cancel->fd : -1, .events = POLLIN},
                               {.fd = parent ? parent->fd : -1, .events = POLLIN}};
    for (int64_t now = nvt_now(); !nvt_cancelled(cancel) && now < deadline; now = nvt_now()) {
        struct timespec span = to_timespec(deadline - now);
        ppoll(watched, NVT_COUNT(watched), deadline == NVT_NEVER ? NULL : &span, NULL);
    }
    return !nvt_cancelled(cancel);
}
