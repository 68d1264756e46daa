#ifndef NVT_CORE_ERROR_H
#define NVT_CORE_ERROR_H

#include <nvtranscode/base.h>

#define NVT_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/** Fills @p err, which may be NULL. The arguments may include err->message, to add context to a cause. */
void nvt_set_error(nvt_error *err, nvt_status status, const char *format, ...) __attribute__((format(printf, 3, 4)));

/** Sets the error and yields its status; a macro, so that the analyser sees the value. @p status is evaluated twice. */
#define nvt_fail(err, status, ...) (nvt_set_error((err), (status), __VA_ARGS__), (status))

#define nvt_no_memory(err) nvt_fail((err), NVT_ERR_NO_MEMORY, "out of memory; close other programs or run fewer jobs")

#define nvt_null_argument(err) \
    nvt_fail((err), NVT_ERR_INVALID, "%s was given NULL for an argument that it needs", __func__)

/** Whether the process could not get memory for a few more pictures. */
bool nvt_memory_short(void);

/** For a library's failure that a setting, the input or the driver would otherwise be blamed for. If @p code, an errno
 *  value or 0, means a lack of memory, threads or descriptors, or if memory or descriptors have run out, this sets the
 *  error NVT_ERR_NO_MEMORY, "WHAT: cause; remedy", and returns true. */
bool nvt_shortage(int code, const char *what, nvt_error *err);

/** Hands on an error that was kept elsewhere. */
static inline nvt_status nvt_pass_error(nvt_error *err, const nvt_error *cause)
{
    if (err)
        *err = *cause;
    return cause->status;
}

#endif
