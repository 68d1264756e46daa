#include "support/caller.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

void test_caller_check(CUresult result, const char *call)
{
    if (result == CUDA_SUCCESS)
        return;
    fprintf(stderr, "%s failed with %d\n", call, result);
    _exit(1);
}

static void *find(const char *name)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY), *symbol = library ? dlsym(library, name) : NULL;
    if (!symbol) {
        fprintf(stderr, "%s\n", dlerror());
        _exit(1);
    }
    return symbol;
}

void test_caller_open(test_caller *caller)
{
#define X(name, suffix, parameters) *(void **)&caller->name = find(#name suffix);
    CALLER_FUNCTIONS(X)
#undef X
    CALLER_DO(caller, cuInit, 0);
    CALLER_DO(caller, cuCtxCreate, &caller->context, 0, 0);
    CALLER_DO(caller, cuStreamCreate, &caller->stream, CU_STREAM_NON_BLOCKING);
}

void test_caller_close(test_caller *caller)
{
    CALLER_DO(caller, cuStreamDestroy, caller->stream);
    CALLER_DO(caller, cuCtxDestroy, caller->context);
}
