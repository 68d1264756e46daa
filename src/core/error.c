#include "core/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

void nvt_set_error(nvt_error *err, nvt_status status, const char *format, ...)
{
    if (!err)
        return;
    nvt_error fresh = {.status = status};
    va_list args;
    va_start(args, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, args);
    va_end(args);
    *err = fresh;
}

const char *nvt_status_name(nvt_status status)
{
    static const char *const results[] = {"ok", "again", "end", "damaged"};
    static const char *const errors[] = {
        [-NVT_ERR_INVALID] = "invalid",
        [-NVT_ERR_STATE] = "state",
        [-NVT_ERR_NO_MEMORY] = "no-memory",
        [-NVT_ERR_UNSUPPORTED] = "unsupported",
        [-NVT_ERR_NO_DRIVER] = "no-driver",
        [-NVT_ERR_OLD_DRIVER] = "old-driver",
        [-NVT_ERR_MISSING_LIBRARY] = "missing-library",
        [-NVT_ERR_NO_ENCODER] = "no-encoder",
        [-NVT_ERR_SESSION_LIMIT] = "session-limit",
        [-NVT_ERR_OVERLOADED] = "overloaded",
        [-NVT_ERR_DEVICE] = "device",
        [-NVT_ERR_CODEC] = "codec",
        [-NVT_ERR_CANCELLED] = "cancelled",
        [-NVT_ERR_INPUT] = "input",
        [-NVT_ERR_OUTPUT] = "output",
    };
    if (status >= 0)
        return (size_t)status < NVT_COUNT(results) ? results[status] : "unknown";
    return status > -(int)NVT_COUNT(errors) ? errors[-status] : "unknown";
}

bool nvt_memory_short(void)
{
    const size_t few_pictures = (size_t)16 << 20;
    void *room = mmap(NULL, few_pictures, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return room == MAP_FAILED || munmap(room, few_pictures) != 0;
}

bool nvt_shortage(int code, const char *what, nvt_error *err)
{
    if (nvt_memory_short())
        code = ENOMEM;
    int spare = eventfd(0, EFD_CLOEXEC);
    if (spare >= 0)
        close(spare);
    else if (errno == EMFILE || errno == ENFILE)
        code = errno;
    const char *cause = code == EMFILE || code == ENFILE ? "too many open files; raise the limit (ulimit -n)"
                        : code == ENOMEM ? "out of memory; run fewer jobs or threads, or raise the limit (ulimit -v)"
                        : code == EAGAIN ? "no thread can start; raise the limit on memory or processes (ulimit -v, -u)"
                                         : NULL;
    if (cause)
        nvt_set_error(err, NVT_ERR_NO_MEMORY, "%s: %s", what, cause);
    return cause;
}
