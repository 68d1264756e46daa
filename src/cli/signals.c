#include "signals.h"

#include "arguments.h"
#include "terminal.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

/* timeout(1) and service managers signal both the process and its group, which is one request. */
#define ECHO_MS 100

static _Atomic(nvt_job *) watched;
static atomic_int received;
static atomic_llong first_ms;
static bool interactive;

static void on_signal(int number)
{
    int saved = errno;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    long long ms = now.tv_sec * 1000LL + now.tv_nsec / 1000000, first = 0;
    if (atomic_compare_exchange_strong(&first_ms, &first, ms)) {
        received = number;
        nvt_job *job = watched;
        if (job)
            nvt_job_cancel(job);
        static const char message[] = "\r\033[Knvtranscode: finishing what is under way; once more to quit at once\n";
        if (interactive)
            (void)!write(STDERR_FILENO, message, sizeof message - 1);
    } else if (ms - first > ECHO_MS) {
        _exit(EXIT_SIGNAL + number);
    }
    errno = saved;
}

void signals_watch(nvt_job *job)
{
    watched = job;
    if (!job)
        return;
    interactive = terminal_is_interactive();
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART}, hangup;
    sigfillset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as under nohup */
        sigaction(SIGHUP, &action, NULL);
    /* A closed pipe and a limit on file size are to be errors, with their clean-up. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

int signals_received(void)
{
    return received;
}
