#include "driver/library.h"

#include <dlfcn.h>
#include <string.h>

const char *nvt_library_bind(void *library, const nvt_symbol *symbols, size_t count, void *table)
{
    const char *absent = NULL;
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        memcpy((char *)table + symbols[i].offset, &address, sizeof address);
        if (!address && !absent)
            absent = symbols[i].name;
    }
    return absent;
}
