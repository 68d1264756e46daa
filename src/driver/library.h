/** @file
 *  Binds a driver library's functions by name. */
#ifndef NVT_DRIVER_LIBRARY_H
#define NVT_DRIVER_LIBRARY_H

#include <nvtranscode/base.h>

typedef struct nvt_symbol {
    const char *name;
    size_t offset; /* of its pointer in the table */
} nvt_symbol;

/** Loads a library for good. If that fails the error is @p absent with @p message, unless the process is only short of
 *  memory or descriptors. */
void *nvt_library_open(const char *name, nvt_status absent, const char *message, nvt_error *err);

/** Fills @p table, with NULL for what is absent. Returns the first absent name, or NULL. */
const char *nvt_library_bind(void *library, const nvt_symbol *symbols, size_t count, void *table);

#endif
