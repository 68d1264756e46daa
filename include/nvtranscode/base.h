/** @file
 *  Results, errors and the log.
 *
 *  The library never prints, exits, aborts or installs a signal handler. Enum values and the fields of structs that it
 *  allocates are only ever appended. */
#ifndef NVTRANSCODE_BASE_H
#define NVTRANSCODE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define NVT_API extern "C" __attribute__((visibility("default")))
#else
#define NVT_API __attribute__((visibility("default")))
#endif

/** A timeout that never runs out. Timeouts are in milliseconds, and 0 means "do not wait". */
#define NVT_FOREVER (-1)

/** Errors are negative. Positive values are ordinary results. */
typedef enum nvt_status {
    NVT_OK = 0,
    NVT_AGAIN = 1,   /**< Not now: the queue is full or empty. */
    NVT_END = 2,     /**< A drain is complete. */
    NVT_DAMAGED = 3, /**< A job wrote its output, but part of a damaged input was lost. */

    NVT_ERR_INVALID = -1,         /**< A wrong argument, option name or value. */
    NVT_ERR_STATE = -2,           /**< The call does not fit what the object is doing. */
    NVT_ERR_NO_MEMORY = -3,       /**< Host or GPU memory ran out. */
    NVT_ERR_UNSUPPORTED = -4,     /**< A valid setting that this card or back end lacks. */
    NVT_ERR_NO_DRIVER = -5,       /**< No NVIDIA driver, or no GPU under it. */
    NVT_ERR_OLD_DRIVER = -6,      /**< The driver is older than this build's NVENC API. */
    NVT_ERR_MISSING_LIBRARY = -7, /**< CUDA works but a video library is absent, as in some containers. */
    NVT_ERR_NO_ENCODER = -8,      /**< The GPU has no NVENC. */
    NVT_ERR_SESSION_LIMIT = -9,   /**< Every session that the driver allows is taken. */
    NVT_ERR_OVERLOADED = -10,     /**< The engines cannot carry another real-time stream. */
    NVT_ERR_DEVICE = -11,         /**< The GPU or its driver failed, vanished or hung. */
    NVT_ERR_CODEC = -12,          /**< A software encoder or decoder failed. */
    NVT_ERR_CANCELLED = -13,
    NVT_ERR_INPUT = -14,  /**< A job's input cannot be read, or holds no video. */
    NVT_ERR_OUTPUT = -15, /**< A job's output cannot be written. */
} nvt_status;

/** The last argument of every call that can fail. It may be NULL, needs no initialising, and is written only when the
 *  result is negative. */
typedef struct nvt_error {
    nvt_status status;
    char message[1020]; /**< The cause and the remedy, for people. Its wording may change. */
} nvt_error;

/** A stable name for programs and logs, such as "session-limit". */
NVT_API const char *nvt_status_name(nvt_status status);

/** The library's version, as "major.minor.patch". */
NVT_API const char *nvt_version(void);

typedef enum nvt_log_level {
    NVT_LOG_WARNING = 0, /**< Something went wrong and was worked around. */
    NVT_LOG_NOTICE = 1,  /**< Something the user would want to know: a fallback, a wait, a dropped track. */
    NVT_LOG_INFO = 2,    /**< A choice that was made, such as a preset stepping down. */
    NVT_LOG_DEBUG = 3,
} nvt_log_level;

/** Gets one line, with no newline, on any thread. It must not call the library. */
typedef void nvt_log_fn(void *user, nvt_log_level level, const char *line);

/** Sends the process's log to @p log, or nowhere (the default) if that is NULL.
 *  Threading: any thread. The earlier callback is no longer running when this returns. */
NVT_API void nvt_set_log(nvt_log_fn *log, void *user);

/** Sends FFmpeg's log to ours, at NVT_LOG_DEBUG, instead of stderr. FFmpeg has one log for the whole process, so the
 *  library takes it only when asked. */
NVT_API void nvt_capture_ffmpeg_log(void);

#endif
