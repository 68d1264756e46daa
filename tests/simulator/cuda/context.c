/* Contexts, each thread's stack of them, and what they still hold at exit. */
#include "cuda/driver.h"

#include <stdlib.h>

enum { STACK_DEPTH = 64, CONTEXT_BYTES = 16 << 20, MAX_CONTEXTS = 1024, SCHEDULING_FLAGS = 7, ALL_FLAGS = 0xff };

static _Thread_local const void *stack[STACK_DEPTH];
static _Thread_local int depth;
static _Thread_local bool push_failed;
static _Thread_local int spare_pops; /* FFmpeg pops after a failed push, too */

static struct context *contexts[MAX_CONTEXTS];
static bool tidying_prevented;
static struct primary {
    struct context *context;
    unsigned flags;
    int users;
} primaries[NVSIM_MAX_CARDS];

const void *context_top(void)
{
    return depth ? stack[depth - 1] : NULL;
}

bool context_push_failed(void)
{
    return push_failed;
}

static struct context **place_of(const struct context *context)
{
    for (int i = 0; i < MAX_CONTEXTS; i++)
        if (contexts[i] == context)
            return &contexts[i];
    return NULL;
}

static int check_flags(unsigned flags)
{
    unsigned scheduling = flags & SCHEDULING_FLAGS;
    if (flags & ~ALL_FLAGS || scheduling & (scheduling - 1))
        return refuse(ERR_INVALID_VALUE, "CUDA-VALUE", "%#x are not a context's flags", flags);
    return 0;
}

static int create(struct context **created, unsigned flags, int device)
{
    int card = nvsim_card_of_device(device);
    struct context **place = place_of(NULL);
    if (card < 0)
        return ERR_INVALID_DEVICE;
    if (check_flags(flags))
        return ERR_INVALID_VALUE;
    if (!place || !nvsim_memory_take(card, CONTEXT_BYTES))
        return ERR_OUT_OF_MEMORY;
    nvsim_add("live_bytes", -CONTEXT_BYTES);
    nvsim_add("live_contexts", 1);
    struct context *context = *created = *place = object_create(CONTEXT, sizeof *context, NULL);
    context->device = device;
    context->card = card;
    context->flags = flags;
    context->default_stream = stream_create(context, true);
    context->default_stream->object.internal = true;
    return 0;
}

static void destroy(struct context *context)
{
    object_remove(&context->object);
    *place_of(context) = NULL;
    context_finish(context);
    while (context->regions)
        region_destroy(context->regions);
    for (struct object *object = context->objects, *next; object; object = next) {
        next = object->next;
        object_remove(object);
        if (object->kind == STREAM)
            stream_release((struct stream *)object);
        else if (object->kind == EVENT)
            event_destroy(object);
        else
            free(object);
    }
    nvsim_add("live_bytes", CONTEXT_BYTES);
    nvsim_add("live_contexts", -1);
    nvsim_memory_give(context->card, CONTEXT_BYTES);
    free(context);
}

static int push(const void *handle)
{
    if (!object_need(handle, CONTEXT))
        return ERR_INVALID_CONTEXT;
    if (depth == STACK_DEPTH)
        return refuse(ERR_INVALID_VALUE, "CUDA-CONTEXT", "%d pushes have not been popped", depth);
    stack[depth++] = handle;
    push_failed = false;
    return 0;
}

static int create_current(CUcontext *handle, unsigned flags, int device)
{
    struct context *context;
    int result = create(&context, flags, device);
    return result ? result : push(*handle = (CUcontext)context->object.handle);
}

NVSIM_API int cuCtxCreate_v2(CUcontext *handle, unsigned flags, CUdevice device)
{
    struct call call = call_begin_on("cuCtxCreate", ALLOCATES, nvsim_card_of_device(device));
    return call_end(&call, call.error ? 0 : create_current(handle, flags, device));
}

static int destroy_own(CUcontext handle)
{
    struct context *context = object_need(handle, CONTEXT);
    if (!context)
        return ERR_INVALID_CONTEXT;
    if (primaries[context->card].context == context)
        return refuse(ERR_INVALID_CONTEXT, "CUDA-CONTEXT", "a primary context is released, not destroyed");
    depth -= context_top() == handle;
    destroy(context);
    return 0;
}

NVSIM_API int cuCtxDestroy_v2(CUcontext handle)
{
    CALL("cuCtxDestroy", COMPLETES, destroy_own(handle));
}

static int card_of(CUcontext handle)
{
    driver_lock();
    const struct context *context = object_find(handle, CONTEXT);
    int card = context ? context->card : -1;
    driver_unlock();
    return card;
}

/* No real driver refuses to make a live context current, and a client that cannot do so can free nothing. */
static struct call begin_switch(const char *name, CUcontext handle)
{
    struct call call = call_begin_on(name, HOST_ONLY, card_of(handle));
    if (call.fault) {
        tidying_prevented = push_failed = true;
        spare_pops++;
    }
    return call;
}

NVSIM_API int cuCtxPushCurrent_v2(CUcontext handle)
{
    struct call call = begin_switch("cuCtxPushCurrent", handle);
    return call_end(&call, call.error ? 0 : push(handle));
}

static int set_current(CUcontext handle)
{
    if (handle && !object_need(handle, CONTEXT))
        return ERR_INVALID_CONTEXT;
    depth -= depth > 0;
    return handle ? push(handle) : 0;
}

NVSIM_API int cuCtxSetCurrent(CUcontext handle)
{
    struct call call = begin_switch("cuCtxSetCurrent", handle);
    return call_end(&call, call.error ? 0 : set_current(handle));
}

static int pop(CUcontext *handle)
{
    if (depth == 0 && spare_pops > 0)
        return spare_pops--, ERR_INVALID_CONTEXT;
    if (depth == 0)
        return refuse(ERR_INVALID_CONTEXT, "CUDA-CONTEXT", "nothing was pushed");
    if (handle)
        *handle = (CUcontext)context_top();
    depth--;
    return 0;
}

NVSIM_API int cuCtxPopCurrent_v2(CUcontext *handle)
{
    CALL("cuCtxPopCurrent", HOST_ONLY | COMPLETES, pop(handle));
}

NVSIM_API int cuCtxGetCurrent(CUcontext *handle)
{
    CALL("cuCtxGetCurrent", HOST_ONLY, (*handle = (CUcontext)context_top(), 0));
}

/* Clients use this to find out whether there is a context, so its refusal is no breach. */
NVSIM_API int cuCtxGetDevice(CUdevice *device)
{
    CALL("cuCtxGetDevice", HOST_ONLY, call.context ? (*device = call.context->device, 0) : ERR_INVALID_CONTEXT);
}

NVSIM_API int cuCtxGetFlags(unsigned *flags)
{
    CALL("cuCtxGetFlags", NEEDS_CONTEXT | HOST_ONLY, (*flags = call.context->flags, 0));
}

NVSIM_API int cuCtxGetApiVersion(CUcontext handle, unsigned *version)
{
    CALL("cuCtxGetApiVersion", HOST_ONLY,
         (handle ? object_find(handle, CONTEXT) : call.context) ? (*version = 3020, 0) : ERR_INVALID_CONTEXT);
}

NVSIM_API int cuCtxSynchronize(void)
{
    CALL("cuCtxSynchronize", NEEDS_CONTEXT | COMPLETES, (context_finish(call.context), 0));
}

NVSIM_API int cuCtxSetLimit(int limit, size_t value)
{
    (void)limit, (void)value;
    CALL("cuCtxSetLimit", NEEDS_CONTEXT, 0);
}

NVSIM_API int cuCtxGetLimit(size_t *value, int limit)
{
    CALL("cuCtxGetLimit", NEEDS_CONTEXT, (*value = limit == CU_LIMIT_STACK_SIZE ? 1024 : 8 << 20, 0));
}

NVSIM_API int cuCtxEnablePeerAccess(CUcontext peer, unsigned flags)
{
    (void)peer, (void)flags;
    CALL("cuCtxEnablePeerAccess", NEEDS_CONTEXT, ERR_PEER_ACCESS_UNSUPPORTED);
}

NVSIM_API int cuCtxDisablePeerAccess(CUcontext peer)
{
    (void)peer;
    CALL("cuCtxDisablePeerAccess", NEEDS_CONTEXT, ERR_PEER_ACCESS_NOT_ENABLED);
}

/* A whole entry point about a device's primary context: the work may use `primary`. */
#define PRIMARY(name, flags, device, work)               \
    int card = nvsim_card_of_device(device);             \
    struct call call = call_begin_on(name, flags, card); \
    if (call.error || card < 0)                          \
        return call_end(&call, ERR_INVALID_DEVICE);      \
    struct primary *primary = &primaries[card];          \
    return call_end(&call, (work))

static int retain(struct primary *primary, CUcontext *handle, int device)
{
    int result = primary->context ? 0 : create(&primary->context, primary->flags, device);
    if (result)
        return result;
    primary->users++;
    *handle = (CUcontext)primary->context->object.handle;
    return 0;
}

static int reset(struct primary *primary)
{
    struct context *context = primary->context;
    primary->context = NULL;
    if (context)
        destroy(context);
    return 0;
}

static int release(struct primary *primary)
{
    if (primary->users == 0)
        return refuse(ERR_INVALID_CONTEXT, "CUDA-CONTEXT", "the primary context is not retained");
    return --primary->users ? 0 : reset(primary);
}

static int set_flags(struct primary *primary, unsigned flags)
{
    if (check_flags(flags))
        return ERR_INVALID_VALUE;
    if (primary->context && primary->flags != flags)
        refuse(0, "CUDA-6", "changes the flags of a primary context that is in use");
    primary->flags = flags;
    if (primary->context)
        primary->context->flags = flags;
    return 0;
}

NVSIM_API int cuDevicePrimaryCtxRetain(CUcontext *handle, CUdevice device)
{
    PRIMARY("cuDevicePrimaryCtxRetain", ALLOCATES, device, retain(primary, handle, device));
}

NVSIM_API int cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
    PRIMARY("cuDevicePrimaryCtxRelease", COMPLETES, device, release(primary));
}

NVSIM_API int cuDevicePrimaryCtxReset_v2(CUdevice device)
{
    PRIMARY("cuDevicePrimaryCtxReset", COMPLETES, device, reset(primary));
}

NVSIM_API int cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned flags)
{
    PRIMARY("cuDevicePrimaryCtxSetFlags", 0, device, set_flags(primary, flags));
}

NVSIM_API int cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    PRIMARY("cuDevicePrimaryCtxGetState", HOST_ONLY, device,
            (*flags = primary->flags, *active = !!primary->context, 0));
}

NVSIM_API int cuDevicePrimaryCtxRelease(CUdevice device) __attribute__((alias("cuDevicePrimaryCtxRelease_v2")));
NVSIM_API int cuDevicePrimaryCtxReset(CUdevice device) __attribute__((alias("cuDevicePrimaryCtxReset_v2")));
NVSIM_API int cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags)
    __attribute__((alias("cuDevicePrimaryCtxSetFlags_v2")));

static void check_leaks(const struct context *context)
{
    static const char *const types[] = {"device", "pinned", "registered"};
    for (const struct region *region = context->regions; region; region = region->next)
        if (!region->internal)
            nvsim_leak(context->card, "%zu bytes of %s memory", region->size, types[region->type]);
    for (const struct object *object = context->objects; object; object = object->next)
        if (!object->internal && (object->kind == STREAM || object->kind == EVENT))
            nvsim_leak(context->card, object->kind == STREAM ? "a stream" : "an event");
}

void contexts_check_leaks(void)
{
    driver_lock();
    for (int i = 0; i < MAX_CONTEXTS && !tidying_prevented; i++)
        if (contexts[i])
            check_leaks(contexts[i]);
    driver_unlock();
}
