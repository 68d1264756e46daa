/* The simulated CUDA driver shows its memory and queues to us directly. A real one is used as any client would. */
#include "surface.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

enum { STREAM_NON_BLOCKING = 1, EVENT_SLEEPS_UNTIMED = 3 };

#define CUDA_FUNCTIONS(X)                                          \
    X(cuCtxGetCurrent, "", void **)                                \
    X(cuCtxGetDevice, "", int *)                                   \
    X(cuCtxPushCurrent, "_v2", void *)                             \
    X(cuCtxPopCurrent, "_v2", void **)                             \
    X(cuMemAlloc, "_v2", uint64_t *, size_t)                       \
    X(cuMemFree, "_v2", uint64_t)                                  \
    X(cuMemHostAlloc, "", void **, size_t, unsigned)               \
    X(cuMemFreeHost, "", void *)                                   \
    X(cuMemGetAddressRange, "_v2", uint64_t *, size_t *, uint64_t) \
    X(cuMemcpyAsync, "", uint64_t, uint64_t, size_t, void *)       \
    X(cuMemcpyDtoHAsync, "_v2", void *, uint64_t, size_t, void *)  \
    X(cuStreamCreate, "", void **, unsigned)                       \
    X(cuStreamDestroy, "_v2", void *)                              \
    X(cuStreamQuery, "", void *)                                   \
    X(cuStreamSynchronize, "", void *)                             \
    X(cuStreamWaitEvent, "", void *, void *, unsigned)             \
    X(cuEventCreate, "", void **, unsigned)                        \
    X(cuEventDestroy, "_v2", void *)                               \
    X(cuEventRecord, "", void *, void *)                           \
    X(cuEventSynchronize, "", void *)

#define DECLARE(name, suffix, ...) static int (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */
CUDA_FUNCTIONS(DECLARE)

static void load(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
#define RESOLVE(name, suffix, ...) *(void **)&(name) = library ? dlsym(library, #name suffix) : NULL;
    CUDA_FUNCTIONS(RESOLVE)
}

static bool push(void *context)
{
    nvsim_internal_begin();
    if (cuCtxPushCurrent(context) == 0)
        return true;
    nvsim_internal_end();
    return false;
}

static void pop(void)
{
    void *context;
    cuCtxPopCurrent(&context);
    nvsim_internal_end();
}

/* For work that only a real driver needs. */
static bool push_real(const struct device *device)
{
    return !nvsim_cuda() && push(device->context);
}

int device_card(void *context)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (!context || !cuCtxPushCurrent || !device_is_live(&(struct device){.context = context}) || !push(context))
        return -1;
    int ordinal = 0, failed = cuCtxGetDevice(&ordinal);
    pop();
    return failed ? -1 : nvsim_card_of_device(ordinal);
}

bool device_is_current(const struct device *device)
{
    void *current = NULL;
    nvsim_internal_begin();
    cuCtxGetCurrent(&current);
    nvsim_internal_end();
    return current == device->context;
}

bool device_is_live(const struct device *device)
{
    return !nvsim_cuda() || nvsim_cuda()->context_live(device->context);
}

bool device_holds(const struct device *device, const struct surface *surface)
{
    if (!push_real(device))
        return nvsim_cuda() && nvsim_cuda()->range_live(device->context, surface->address, surface->size);
    uint64_t base = 0;
    size_t size = 0;
    int failed = cuMemGetAddressRange(&base, &size, surface->address);
    pop();
    return !failed && surface->address + surface->size <= base + size;
}

void device_mark(const struct surface *surface, enum nvsim_mark mark, int change)
{
    if (nvsim_cuda())
        nvsim_cuda()->mark(surface->address, surface->size, mark, change);
}

static void make_stream(struct device *device)
{
    if (device->stream)
        return;
    cuStreamCreate(&device->stream, STREAM_NON_BLOCKING);
    cuEventCreate(&device->event, EVENT_SLEEPS_UNTIMED);
}

static void follow(struct device *device, void *stream)
{
    if (nvsim_cuda()) {
        nvsim_internal_begin();
        nvsim_cuda()->finish_stream(device->context, stream);
        nvsim_internal_end();
    } else if (push(device->context)) {
        make_stream(device);
        if (cuStreamQuery(stream) != 0 && cuEventRecord(device->event, stream) == 0)
            cuStreamWaitEvent(device->stream, device->event, 0);
        pop();
    }
}

void device_follow_default(struct device *device)
{
    follow(device, NULL);
}

void device_follow_input(struct device *device)
{
    if (device->has_input_stream)
        follow(device, device->input_stream);
}

bool device_writes_pending(const struct surface *surface)
{
    return !surface->host && nvsim_cuda() && nvsim_cuda()->writes_pending(surface->address, surface->size);
}

void device_touch(struct device *device, const struct surface *surface, void **event)
{
    if (!push_real(device))
        return;
    make_stream(device);
    if (device->scratch_size < surface->size) {
        if (device->scratch)
            cuMemFree(device->scratch);
        device->scratch = 0;
        device->scratch_size = cuMemAlloc(&device->scratch, surface->size) == 0 ? surface->size : 0;
    }
    if (!*event)
        cuEventCreate(event, EVENT_SLEEPS_UNTIMED);
    uint64_t from = surface->host ? (uintptr_t)surface->host : surface->address;
    int error = cuMemcpyAsync(device->scratch, from, surface->size, device->stream);
    if (error)
        nvsim_breach("CALL-18", "reading an input failed with CUDA error %d", error);
    cuEventRecord(*event, device->stream);
    pop();
}

bool device_wait(const struct device *device, void *event)
{
    if (!event || !push_real(device))
        return true;
    int failed = cuEventSynchronize(event);
    pop();
    return !failed;
}

void device_free_event(const struct device *device, void *event)
{
    if (!event || !push_real(device))
        return;
    cuEventDestroy(event);
    pop();
}

const uint8_t *device_read(const struct device *device, const struct surface *surface, struct bits *copy)
{
    if (surface->host)
        return surface->host;
    if (!push_real(device))
        return nvsim_cuda() ? nvsim_cuda()->bytes(surface->address, surface->size) : NULL;
    if (copy->size < surface->size)
        put_repeated(copy, 0, surface->size - copy->size);
    bool failed = cuMemcpyDtoHAsync(copy->data, surface->address, surface->size, device->stream) ||
                  cuStreamSynchronize(device->stream);
    pop();
    return failed ? NULL : copy->data;
}

uint8_t *device_host_alloc(const struct device *device, size_t size)
{
    void *memory = NULL;
    if (nvsim_cuda())
        return allocate(size);
    if (push(device->context)) {
        cuMemHostAlloc(&memory, size, 0);
        pop();
    }
    return memory;
}

void device_host_free(const struct device *device, uint8_t *memory)
{
    if (nvsim_cuda()) {
        free(memory);
    } else if (memory && push(device->context)) {
        cuMemFreeHost(memory);
        pop();
    }
}

void device_close(struct device *device)
{
    if (!device->stream || !push_real(device))
        return;
    cuStreamSynchronize(device->stream);
    cuStreamDestroy(device->stream);
    cuEventDestroy(device->event);
    if (device->scratch)
        cuMemFree(device->scratch);
    pop();
}
