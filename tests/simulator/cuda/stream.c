/* The entry points for streams, events and callbacks. */
#include "cuda/driver.h"

#include <pthread.h>
#include <stdlib.h>

enum { PER_THREAD_STREAM = 2, CALLBACK_DELAY_NS = 1000000 };

struct event {
    struct object object;
    unsigned flags;
    struct point point;
    int64_t recorded;
};

struct callback {
    struct work work;
    CUstreamCallback *with_stream;
    void (*plain)(void *);
    CUstream stream;
    void *argument;
};

int stream_find(const struct call *call, CUstream handle, struct stream **stream)
{
    if ((uintptr_t)handle > PER_THREAD_STREAM)
        return (*stream = object_need(handle, STREAM)) ? 0 : ERR_INVALID_HANDLE;
    if (!call->context) {
        if (!context_push_failed())
            refuse(0, "CUDA-CONTEXT", "there is no default stream, since no context is current");
        return ERR_INVALID_CONTEXT;
    }
    *stream = call->context->default_stream;
    return 0;
}

int stream_need(const struct call *call, CUstream handle, struct stream **stream)
{
    int result = stream_find(call, handle, stream);
    if (result == 0 && (*stream)->object.context != call->context)
        refuse(0, "CUDA-CONTEXT", "the stream is of another context than the current one");
    return result;
}

/* Waiting needs no current context, and a fault there belongs to the card of what is waited for. */
static struct call begin_on_object(const char *name, unsigned flags, const void *handle, enum kind kind)
{
    driver_lock();
    const struct object *object = object_find(handle, kind);
    int card = object ? object->context->card : -1;
    driver_unlock();
    return card < 0 ? call_begin(name, flags) : call_begin_on(name, flags, card);
}

static int create_stream(struct context *context, CUstream *handle, unsigned flags)
{
    if (flags > CU_STREAM_NON_BLOCKING)
        return refuse(ERR_INVALID_VALUE, "CUDA-VALUE", "%#x are not a stream's flags", flags);
    *handle = (CUstream)stream_create(context, flags == 0)->object.handle;
    return 0;
}

NVSIM_API int cuStreamCreate(CUstream *handle, unsigned flags)
{
    CALL("cuStreamCreate", NEEDS_CONTEXT | ALLOCATES, create_stream(call.context, handle, flags));
}

NVSIM_API int cuStreamCreateWithPriority(CUstream *handle, unsigned flags, int priority)
{
    (void)priority;
    CALL("cuStreamCreateWithPriority", NEEDS_CONTEXT | ALLOCATES, create_stream(call.context, handle, flags));
}

static int destroy_stream(CUstream handle)
{
    struct stream *stream = object_need(handle, STREAM);
    if (!stream)
        return ERR_INVALID_HANDLE;
    object_remove(&stream->object);
    stream_finish(stream);
    stream_release(stream);
    return 0;
}

NVSIM_API int cuStreamDestroy_v2(CUstream handle)
{
    struct call call = begin_on_object("cuStreamDestroy", COMPLETES, handle, STREAM);
    return call_end(&call, call.error ? 0 : destroy_stream(handle));
}

NVSIM_API int cuStreamDestroy(CUstream handle) __attribute__((alias("cuStreamDestroy_v2")));

NVSIM_API int cuStreamSynchronize(CUstream handle)
{
    struct call call = begin_on_object("cuStreamSynchronize", COMPLETES, handle, STREAM);
    struct stream *stream;
    int result = call.error ? call.error : stream_find(&call, handle, &stream);
    if (result == 0)
        stream_finish(stream);
    return call_end(&call, result);
}

static int poll_and_release(struct point point)
{
    bool done = point_poll(&point);
    point_release(&point);
    return done ? 0 : ERR_NOT_READY;
}

NVSIM_API int cuStreamQuery(CUstream handle)
{
    struct call call = begin_on_object("cuStreamQuery", 0, handle, STREAM);
    struct stream *stream;
    int result = call.error ? call.error : stream_find(&call, handle, &stream);
    return call_end(&call, result ? result : poll_and_release(point_at_end(stream)));
}

NVSIM_API int cuStreamGetCtx(CUstream handle, CUcontext *context)
{
    struct call call = begin_on_object("cuStreamGetCtx", HOST_ONLY, handle, STREAM);
    struct stream *stream;
    int result = call.error ? call.error : stream_find(&call, handle, &stream);
    if (result == 0)
        *context = (CUcontext)stream->object.context->object.handle;
    return call_end(&call, result);
}

static int wait_event(const struct call *call, CUstream stream_handle, CUevent handle, unsigned flags)
{
    struct stream *stream;
    int result = stream_find(call, stream_handle, &stream);
    const struct event *event = result ? NULL : object_need(handle, EVENT);
    if (!event)
        return result ? result : ERR_INVALID_HANDLE;
    if (flags)
        return refuse(ERR_INVALID_VALUE, "CUDA-VALUE", "the flags must be 0");
    struct work *work = allocate(sizeof *work);
    work->after = point_copy(&event->point);
    work_queue(stream, work);
    return 0;
}

NVSIM_API int cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    CALL("cuStreamWaitEvent", 0, wait_event(&call, stream, event, flags));
}

static void run_callback(struct work *work)
{
    const struct callback *callback = (struct callback *)work;
    driver_set_in_callback(true);
    if (callback->plain)
        callback->plain(callback->argument);
    else
        callback->with_stream(callback->stream, CUDA_SUCCESS, callback->argument);
    driver_set_in_callback(false);
}

/* A callback must come even if nobody waits for its stream. */
static void *reach_point(void *argument)
{
    struct point *point = argument;
    nvsim_sleep_until(nvsim_now() + CALLBACK_DELAY_NS);
    driver_lock();
    stream_run(point->stream, point->number);
    point_release(point);
    driver_unlock();
    free(point);
    return NULL;
}

static int add_callback(const struct call *call, const struct callback *model)
{
    struct stream *stream;
    int result = stream_need(call, model->stream, &stream);
    if (result)
        return result;
    struct callback *callback = allocate(sizeof *callback);
    *callback = *model;
    callback->work.run = run_callback;
    work_queue(stream, &callback->work);
    struct point *point = allocate(sizeof *point);
    *point = point_at_end(stream);
    pthread_t thread;
    if (pthread_create(&thread, NULL, reach_point, point) != 0)
        nvsim_misuse("cannot start a thread for a callback");
    pthread_detach(thread);
    return 0;
}

NVSIM_API int cuStreamAddCallback(CUstream stream, CUstreamCallback *function, void *argument, unsigned flags)
{
    struct callback callback = {.with_stream = function, .stream = stream, .argument = argument};
    CALL("cuStreamAddCallback", NEEDS_CONTEXT, flags || !function ? ERR_INVALID_VALUE : add_callback(&call, &callback));
}

NVSIM_API int cuLaunchHostFunc(CUstream stream, void (*function)(void *), void *argument)
{
    struct callback callback = {.plain = function, .stream = stream, .argument = argument};
    CALL("cuLaunchHostFunc", NEEDS_CONTEXT, function ? add_callback(&call, &callback) : ERR_INVALID_VALUE);
}

static int create_event(struct context *context, CUevent *handle, unsigned flags)
{
    if (flags > 7)
        return refuse(ERR_INVALID_VALUE, "CUDA-VALUE", "%#x are not an event's flags", flags);
    struct event *event = object_create(EVENT, sizeof *event, context);
    event->flags = flags;
    *handle = (CUevent)event->object.handle;
    return 0;
}

NVSIM_API int cuEventCreate(CUevent *handle, unsigned flags)
{
    CALL("cuEventCreate", NEEDS_CONTEXT | ALLOCATES, create_event(call.context, handle, flags));
}

void event_destroy(struct object *event)
{
    point_release(&((struct event *)event)->point);
    free(event);
}

/* A whole entry point about an event: the work may use `event`. */
#define ON_EVENT(name, flags, handle, work)                               \
    struct call call = begin_on_object(name, flags, handle, EVENT);       \
    struct event *event = call.error ? NULL : object_need(handle, EVENT); \
    return call_end(&call, event ? (work) : ERR_INVALID_HANDLE)

NVSIM_API int cuEventDestroy_v2(CUevent handle)
{
    ON_EVENT("cuEventDestroy", COMPLETES, handle, (object_remove(&event->object), event_destroy(&event->object), 0));
}

NVSIM_API int cuEventDestroy(CUevent handle) __attribute__((alias("cuEventDestroy_v2")));

static int record(const struct call *call, struct event *event, CUstream handle)
{
    struct stream *stream;
    int result = stream_find(call, handle, &stream);
    if (result)
        return result;
    if (stream->object.context != event->object.context)
        return refuse(ERR_INVALID_HANDLE, "CUDA-CONTEXT", "the event and the stream are of different contexts");
    point_release(&event->point);
    event->point = point_at_end(stream);
    event->recorded = nvsim_now();
    return 0;
}

NVSIM_API int cuEventRecord(CUevent handle, CUstream stream)
{
    ON_EVENT("cuEventRecord", 0, handle, record(&call, event, stream));
}

NVSIM_API int cuEventQuery(CUevent handle)
{
    ON_EVENT("cuEventQuery", 0, handle, poll_and_release(point_copy(&event->point)));
}

NVSIM_API int cuEventSynchronize(CUevent handle)
{
    ON_EVENT("cuEventSynchronize", COMPLETES, handle,
             event->point.stream ? (stream_run(event->point.stream, event->point.number), 0) : 0);
}

/* Copies and kernels have no modelled duration, so this is the time between the two calls that recorded them. */
static int elapsed(float *milliseconds, const struct event *start, const struct event *end)
{
    if (!end || !start->recorded || !end->recorded || (start->flags | end->flags) & CU_EVENT_DISABLE_TIMING)
        return ERR_INVALID_HANDLE;
    *milliseconds = (float)(end->recorded - start->recorded) / 1e6F;
    return start->point.stream->done < start->point.number ? ERR_NOT_READY : poll_and_release(point_copy(&end->point));
}

NVSIM_API int cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end)
{
    ON_EVENT("cuEventElapsedTime", 0, start, elapsed(milliseconds, event, object_need(end, EVENT)));
}
