/** @file
 *  What the name of an input or output stands for, and how to show it without its secrets. */
#ifndef NVT_TRANSCODE_IO_NAME_H
#define NVT_TRANSCODE_IO_NAME_H

#include <nvtranscode/base.h>

typedef enum nvt_name_kind { NVT_NAME_FILE, NVT_NAME_PIPE, NVT_NAME_URL, NVT_NAME_DEMO } nvt_name_kind;

/** Only "-", "demo:" and SCHEME://... are special; "concat:a|b" is a file. */
nvt_name_kind nvt_name_kind_of(const char *name);

/** Points at the last dot of the last component, or at the name's end if that has no extension. */
const char *nvt_name_extension(const char *name);

/** A copy with "***" for passwords and stream keys, for the caller to free(); NULL if memory ran out. */
char *nvt_name_shown(const char *name);

/** Keeps the name's secrets out of the log, or with @p hide false undoes that. Sources and sinks do so for theirs. */
void nvt_name_guard(const char *name, bool hide);

#endif
