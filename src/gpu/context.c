#include "gpu/context.h"

#include "core/error.h"
#include "driver/guard.h"
#include "driver/lock.h"

#include <stdlib.h>

struct nvt_context {
    nvt_context *next;
    int refs;
    bool ours; /* the library made it, and not a caller */
    bool kept; /* see nvt_context_keep() */
    const nvt_gpu *gpu;
    CUcontext cuda;
    nvt_module modules[NVT_MODULE_COUNT];
    atomic_int holds;           /* see nvt_context_hold_work() */
    _Atomic int64_t held_until; /* when the latest of them lapses */
};

/* Guards the list, refs and kept. It is never held across a call to the driver, which might hang. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static nvt_context *contexts;

static nvt_context *allocate(const nvt_gpu *gpu, CUcontext cuda, bool ours)
{
    nvt_context *context = malloc(sizeof *context);
    if (context)
        *context = (nvt_context){.refs = 1,
                                 .ours = ours,
                                 .gpu = gpu,
                                 .cuda = cuda,
                                 .modules = {NVT_MODULE_INITIALIZER, NVT_MODULE_INITIALIZER}};
    return context;
}

static bool has_kernels(const nvt_context *context)
{
    return context->modules[NVT_MODULE_CONVERTER].handle || context->modules[NVT_MODULE_ENCODER].handle;
}

static void free_context(void *object)
{
    nvt_context *context = object;
    if (has_kernels(context) && nvt_context_push_to_free(context)) {
        for (int i = 0; i < NVT_MODULE_COUNT; i++)
            nvt_module_unload(&context->modules[i]);
        nvt_context_pop(context);
    }
    if (context->ours && context->cuda) {
        nvt_driver_lock();
        nvt_cu.cuCtxDestroy(context->cuda);
        nvt_driver_unlock();
    }
    free(context);
}

static void destroy(nvt_context *context)
{
    if (context && (context->ours || has_kernels(context)))
        nvt_guard_dispose(context->gpu->index, free_context, context);
    else
        free(context);
}

/* A reference to the context with that handle or, given none, to ours on that GPU. */
static nvt_context *find_locked(const nvt_gpu *gpu, CUcontext cuda)
{
    for (nvt_context *context = contexts; context; context = context->next)
        if (cuda ? context->cuda == cuda : context->ours && context->gpu == gpu) {
            context->refs++;
            return context;
        }
    return NULL;
}

static nvt_context *find(const nvt_gpu *gpu, CUcontext cuda)
{
    pthread_mutex_lock(&mutex);
    nvt_context *context = find_locked(gpu, cuda);
    pthread_mutex_unlock(&mutex);
    return context;
}

/* Lists a new context, or yields the one that another thread listed meanwhile. */
static nvt_context *publish(nvt_context *context)
{
    pthread_mutex_lock(&mutex);
    nvt_context *rival = find_locked(context->gpu, context->ours ? NULL : context->cuda);
    if (!rival) {
        context->next = contexts;
        contexts = context;
    }
    pthread_mutex_unlock(&mutex);
    if (!rival)
        return context;
    destroy(context);
    return rival;
}

/* Unlists an idle context that is not worth keeping, other than @p spared. There is at most one. */
static nvt_context *take_idle_locked(const nvt_context *spared)
{
    for (nvt_context **link = &contexts; *link; link = &(*link)->next) {
        nvt_context *context = *link;
        if (context->refs == 0 && !context->kept && context != spared) {
            *link = context->next;
            return context;
        }
    }
    return NULL;
}

static void unlist_locked(const nvt_context *context)
{
    nvt_context **link = &contexts;
    while (*link != context)
        link = &(*link)->next;
    *link = context->next;
}

static nvt_status create(const nvt_gpu *gpu, nvt_context **out, nvt_error *err)
{
    nvt_context *context = allocate(gpu, NULL, true);
    if (!context)
        return nvt_no_memory(err);
    CUcontext cuda = NULL;
    nvt_status status = NVT_CU(err, cuCtxCreate, &cuda, CU_CTX_SCHED_BLOCKING_SYNC, gpu->device);
    if (status != NVT_OK) {
        free(context);
        return status;
    }
    context->cuda = cuda;
    nvt_cu.cuCtxPopCurrent(&cuda);
    *out = publish(context);
    return NVT_OK;
}

typedef struct creation {
    const nvt_gpu *gpu;
    nvt_context *context;
} creation;

static nvt_status find_or_create(void *args, nvt_error *err)
{
    creation *c = args;
    nvt_driver_lock();
    c->context = find(c->gpu, NULL);
    nvt_status status = c->context ? NVT_OK : create(c->gpu, &c->context, err);
    nvt_driver_unlock();
    return status;
}

static void drop_creation(void *args)
{
    nvt_context_unref(&((creation *)args)->context);
}

nvt_status nvt_context_shared(const nvt_gpu *gpu, nvt_context **context, nvt_error *err)
{
    *context = find(gpu, NULL);
    if (*context)
        return NVT_OK;
    creation c = {.gpu = gpu};
    nvt_call call = {.run = find_or_create, .clean_up = drop_creation, .args = &c, .size = sizeof c, .gpu = gpu->index};
    nvt_status status = nvt_guard_call(&call, err);
    *context = c.context;
    return status;
}

static nvt_status gpu_of(CUcontext cuda, const nvt_gpu **gpu, nvt_error *err)
{
    const nvt_gpu *gpus;
    int count;
    nvt_status status = nvt_gpu_list(&gpus, &count, err);
    if (status == NVT_OK)
        status = NVT_CU_CALLERS(err, cuCtxPushCurrent, cuda);
    if (status != NVT_OK)
        return status;
    CUdevice device = 0;
    status = NVT_CU_CALLERS(err, cuCtxGetDevice, &device);
    nvt_cu.cuCtxPopCurrent(&cuda);
    for (int i = 0; status == NVT_OK && i < count; i++)
        if (gpus[i].device == device) {
            *gpu = &gpus[i];
            return NVT_OK;
        }
    return status != NVT_OK ? status
                            : nvt_fail(err, NVT_ERR_UNSUPPORTED, "only the first %d GPUs can be used", NVT_MAX_GPUS);
}

nvt_status nvt_context_wrap(void *cuda_context, nvt_context **context, nvt_error *err)
{
    *context = NULL;
    if (!cuda_context)
        return nvt_fail(err, NVT_ERR_INVALID, "the CUDA context is NULL; pass the CUcontext that owns the memory");
    *context = find(NULL, cuda_context);
    if (*context)
        return NVT_OK;
    const nvt_gpu *gpu = NULL;
    nvt_status status = gpu_of(cuda_context, &gpu, err);
    if (status != NVT_OK)
        return status;
    nvt_context *borrowed = allocate(gpu, cuda_context, false);
    if (!borrowed)
        return nvt_no_memory(err);
    *context = publish(borrowed);
    return NVT_OK;
}

nvt_context *nvt_context_ref(nvt_context *context)
{
    if (context) {
        pthread_mutex_lock(&mutex);
        context->refs++;
        pthread_mutex_unlock(&mutex);
    }
    return context;
}

void nvt_context_unref(nvt_context **pointer)
{
    nvt_context *context = *pointer, *unwanted = NULL;
    *pointer = NULL;
    if (!context)
        return;
    pthread_mutex_lock(&mutex);
    if (--context->refs == 0) {
        if (context->ours) {
            unwanted = take_idle_locked(context);
        } else {
            unlist_locked(context);
            unwanted = context;
        }
    }
    pthread_mutex_unlock(&mutex);
    destroy(unwanted);
}

void nvt_context_keep(nvt_context *context)
{
    pthread_mutex_lock(&mutex);
    context->kept = true;
    nvt_context *unwanted = take_idle_locked(NULL);
    pthread_mutex_unlock(&mutex);
    destroy(unwanted);
}

void nvt_context_hold_work(nvt_context *context)
{
    enum { LONGEST_US = 250000 }; /* the holder may hang */
    context->held_until = nvt_now() + LONGEST_US;
    context->holds++;
}

void nvt_context_release_work(nvt_context *context)
{
    context->holds--;
}

void nvt_context_await_release(const nvt_context *context)
{
    enum { PAUSE_US = 1000 };
    for (int64_t until = context->held_until; context->holds > 0 && nvt_now() < until; nvt_watch_step())
        nvt_sleep(NULL, nvt_now() + PAUSE_US);
}

const nvt_gpu *nvt_context_gpu(const nvt_context *context)
{
    return context->gpu;
}

const nvt_gpu *nvt_context_gpu_of(const void *cuda_context)
{
    pthread_mutex_lock(&mutex);
    const nvt_context *context = contexts;
    while (context && context->cuda != cuda_context)
        context = context->next;
    const nvt_gpu *gpu = context ? context->gpu : NULL;
    pthread_mutex_unlock(&mutex);
    return gpu;
}

void *nvt_context_cuda(const nvt_context *context)
{
    return context->cuda;
}

nvt_module *nvt_context_module(nvt_context *context, nvt_module_id id)
{
    return &context->modules[id];
}

nvt_status nvt_context_push(const nvt_context *context, nvt_error *err)
{
    nvt_watch_enter_gpu(context->gpu->index);
    nvt_status status = context->ours ? NVT_CU(err, cuCtxPushCurrent, context->cuda)
                                      : NVT_CU_CALLERS(err, cuCtxPushCurrent, context->cuda);
    if (status != NVT_OK)
        nvt_watch_leave_gpu();
    return status;
}

bool nvt_context_push_to_free(const nvt_context *context)
{
    /* No one can be told of a failure here, and giving up leaks, so it gets a second try. */
    for (int tries = 0; tries < 2; tries++)
        if (nvt_context_push(context, NULL) == NVT_OK)
            return true;
    return false;
}

void nvt_context_pop(const nvt_context *context)
{
    CUcontext popped = context->cuda;
    nvt_cu.cuCtxPopCurrent(&popped);
    nvt_watch_leave_gpu();
}

nvt_status nvt_context_free_memory(const nvt_context *context, uint64_t *bytes, nvt_error *err)
{
    nvt_status status = nvt_context_push(context, err);
    if (status != NVT_OK)
        return status;
    size_t available = 0, total = 0;
    status = NVT_CU(err, cuMemGetInfo, &available, &total);
    nvt_context_pop(context);
    *bytes = available;
    return status;
}
