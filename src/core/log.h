#ifndef NVT_CORE_LOG_H
#define NVT_CORE_LOG_H

#include <nvtranscode/base.h>

/** Control characters in the line become '?', so that a name from a file cannot forge a line or drive a terminal. */
void nvt_log(nvt_log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));

/** Keeps a password or stream key out of the log, FFmpeg's lines included, until it is shown again as often. */
void nvt_log_hide(const char *secret);
void nvt_log_show(const char *secret);

#endif
