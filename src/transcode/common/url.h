/** @file
 *  What the name of an input or output stands for, and how to show it without its secrets. */
#ifndef NVT_TRANSCODE_COMMON_URL_H
#define NVT_TRANSCODE_COMMON_URL_H

#include <nvtranscode/base.h>

typedef enum nvt_url_kind { NVT_URL_FILE, NVT_URL_PIPE, NVT_URL_NETWORK, NVT_URL_DEMO, NVT_URL_CALLER } nvt_url_kind;

/** Only "-", "demo:", "caller:" and SCHEME://... are special; "concat:a|b" is a file. */
nvt_url_kind nvt_url_kind_of(const char *name);

/** Points at the last dot of the last component, or at the name's end if that has no extension. */
const char *nvt_url_extension(const char *name);

/** A copy with "***" for passwords and stream keys, for the caller to free(); NULL if memory ran out. */
char *nvt_url_redact(const char *name);

/** Keeps the name's secrets out of the log, or with @p hide false undoes that. Sources and sinks do so for theirs. */
void nvt_url_guard(const char *name, bool hide);

#endif
