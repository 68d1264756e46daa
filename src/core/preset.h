#ifndef NVT_CORE_PRESET_H
#define NVT_CORE_PRESET_H

#include "core/settings.h"

/** Reads a built-in preset, p1 to p7, or a file. @p values, all NULL on entry, gets a checked copy of each value that
 * it sets, for the caller to free whatever the result. */
nvt_status nvt_preset_load(const char *name, char *values[NVT_OPTION_COUNT], nvt_error *err);

#endif
