#include "support/sim.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static void *find(const char *symbol)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/sim/libnvsim.so", getenv("NVT_BUILD"));
    void *library = dlopen("libnvsim.so", RTLD_NOW | RTLD_NOLOAD);
    if (!library)
        library = dlopen(path, RTLD_NOW);
    void *function = library ? dlsym(library, symbol) : NULL;
    if (!function) {
        fprintf(stderr, "%s\n", dlerror());
        abort();
    }
    return function;
}

int64_t sim_count(const char *name)
{
    return ((int64_t(*)(const char *))find("nvsim_count"))(name);
}

void sim_inject(const char *faults)
{
    ((void (*)(const char *))find("nvsim_inject"))(faults);
}
