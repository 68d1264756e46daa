/** @file
 *  Binds a driver library's functions by name. */
#ifndef NVT_DRIVER_LIBRARY_H
#define NVT_DRIVER_LIBRARY_H

#include <stddef.h>

typedef struct nvt_symbol {
    const char *name;
    size_t offset; /* of its pointer in the table */
} nvt_symbol;

/** Fills @p table, with NULL for what is absent. Returns the first absent name, or NULL. */
const char *nvt_library_bind(void *library, const nvt_symbol *symbols, size_t count, void *table);

#endif
