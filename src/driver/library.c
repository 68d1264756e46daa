#include "driver/library.h"

#include "core/error.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

void *nvt_library_open(const char *name, nvt_status absent, const char *message, nvt_error *err)
{
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    if (library)
        return library;
    const char *cause = dlerror(); /* the loader sets no errno */
    bool no_memory = cause && (strstr(cause, "to map ") || strstr(cause, "cannot map") || strstr(cause, "allocate"));
    if (!nvt_shortage(no_memory ? ENOMEM : 0, "cannot load the NVIDIA driver's libraries", err))
        nvt_set_error(err, absent, "%s", message);
    return NULL;
}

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
