/* The lock, the handles, and what happens around every call. */
#include "cuda/driver.h"

#include <pthread.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;
static void *handles;
static uintptr_t last_handle = 0x4a5d000000000000;
static bool initialised;
static _Thread_local const char *running_call = "";
static _Thread_local bool in_callback;

void driver_lock(void)
{
    pthread_mutex_lock(&lock);
}

void driver_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void driver_wait(void)
{
    pthread_cond_wait(&progress, &lock);
}

void driver_wake(void)
{
    pthread_cond_broadcast(&progress);
}

void driver_set_initialised(void)
{
    initialised = true;
}

void driver_set_in_callback(bool inside)
{
    in_callback = inside;
}

void *allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        nvsim_misuse("the host is out of memory");
    return memory;
}

static int compare_handles(const void *a, const void *b)
{
    uintptr_t x = ((const struct object *)a)->handle, y = ((const struct object *)b)->handle;
    return (x > y) - (x < y);
}

void *object_create(enum kind kind, size_t size, struct context *context)
{
    struct object *object = allocate(size);
    *object = (struct object){last_handle += 16, kind, context, .internal = nvsim_internal()};
    if (context) {
        object->link = &context->objects;
        if ((object->next = context->objects))
            object->next->link = &object->next;
        context->objects = object;
    }
    tsearch(object, &handles, compare_handles);
    return object;
}

void *object_find(const void *handle, enum kind kind)
{
    struct object **found = tfind(&(struct object){.handle = (uintptr_t)handle}, &handles, compare_handles);
    return found && (*found)->kind == kind ? *found : NULL;
}

void *object_need(const void *handle, enum kind kind)
{
    static const char *const names[] = {"context", "stream", "event", "module", "function"};
    void *object = object_find(handle, kind);
    if (!object)
        refuse(0, "CUDA-HANDLE", "%p is no live %s", handle, names[kind]);
    return object;
}

void object_remove(struct object *object)
{
    tdelete(object, &handles, compare_handles);
    if (object->link && (*object->link = object->next))
        object->next->link = object->link;
    object->link = NULL;
    object->context = NULL;
}

int refuse(int result, const char *rule, const char *format, ...)
{
    char text[400];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    nvsim_breach(rule, "%s%s%s", running_call, *running_call ? ": " : "", text);
    return result;
}

static int check_caller(const struct call *call, unsigned flags)
{
    if (in_callback)
        return refuse(ERR_NOT_PERMITTED, "CUDA-5", "called from a stream's callback");
    if (!initialised && !(flags & BEFORE_INIT))
        return refuse(ERR_NOT_INITIALIZED, "CUDA-INIT", "cuInit has not succeeded");
    if (call->context || !(flags & NEEDS_CONTEXT))
        return 0;
    if (context_top())
        return refuse(ERR_CONTEXT_IS_DESTROYED, "CUDA-CONTEXT", "the current context was destroyed");
    return context_push_failed() ? ERR_INVALID_CONTEXT
                                 : refuse(ERR_INVALID_CONTEXT, "CUDA-CONTEXT", "no context is current");
}

struct call call_begin_on(const char *name, unsigned flags, int card)
{
    int fault = nvsim_enter(name, card);
    if (flags & HOST_ONLY && (fault == NVSIM_FAULT_LOST || fault == NVSIM_FAULT_STICKY))
        fault = 0;
    driver_lock();
    running_call = name;
    struct call call = {name, object_find(context_top(), CONTEXT),
                        .fault = nvsim_cuda_result(fault, flags & ALLOCATES ? ERR_OUT_OF_MEMORY : ERR_UNKNOWN)};
    call.error = call.fault && !(flags & COMPLETES) ? call.fault : check_caller(&call, flags);
    return call;
}

struct call call_begin(const char *name, unsigned flags)
{
    driver_lock();
    const struct context *context = object_find(context_top(), CONTEXT);
    int card = context ? context->card : -1;
    driver_unlock();
    return call_begin_on(name, flags, card);
}

int call_end(const struct call *call, int result)
{
    running_call = "";
    driver_unlock();
    return call->fault ? call->fault : call->error ? call->error : result;
}

static int describe(int result, bool by_name, const char **text)
{
#define ROW(name, value, sentence) {value, "CUDA_ERROR_" #name, sentence},
    static const struct {
        int value;
        const char *name, *text;
    } rows[] = {{0, "CUDA_SUCCESS", "no error"}, NVSIM_RESULTS(ROW)};
    *text = NULL;
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        if (rows[i].value == result)
            *text = by_name ? rows[i].name : rows[i].text;
    return *text ? 0 : ERR_INVALID_VALUE;
}

NVSIM_API int cuGetErrorName(int result, const char **name)
{
    return describe(result, true, name);
}

NVSIM_API int cuGetErrorString(int result, const char **text)
{
    return describe(result, false, text);
}
