#include "gpu/frame_pool.h"

#include "core/error.h"
#include "driver/guard.h"
#include "gpu/buffer.h"
#include "gpu/context.h"

#include <stdlib.h>

enum { MAX_BULK_BYTES = 64 << 20 };

/* Entries are made as an array, whose first holds the pixels of all. */
typedef struct entry {
    nvt_frame frame;
    nvt_image image;
    struct entry *first;
    nvt_buffer buffer;  /* of the first */
    atomic_int unfreed; /* likewise: how many of the array */
    nvt_frame_pool *pool;
    nvt_context *context; /* only while it is being made or freed, which may outlast the pool */
    struct entry *next;
} entry;

struct nvt_frame_pool {
    nvt_frame_pool_params params;
    pthread_mutex_t mutex;
    entry *idle; /* the most recently used first, as it is the likeliest to be in a cache */
    int out;     /* frames on loan */
    bool closed; /* it is freed when the last of them comes back */
};

nvt_status nvt_frame_pool_create(const nvt_frame_pool_params *params, nvt_frame_pool **out, nvt_error *err)
{
    *out = NULL;
    if (!nvt_format_describe(params->format) || params->width < 1 || params->width > NVT_MAX_SIDE ||
        params->height < 1 || params->height > NVT_MAX_SIDE || (params->memory != NVT_MEMORY_HOST && !params->context))
        return nvt_fail(err, NVT_ERR_INVALID, "no pool can hold frames of %dx%d in format %d", params->width,
                        params->height, params->format);
    nvt_frame_pool *pool = malloc(sizeof *pool);
    if (!pool)
        return nvt_no_memory(err);
    *pool = (nvt_frame_pool){.params = *params, .mutex = PTHREAD_MUTEX_INITIALIZER};
    pool->params.context = params->memory == NVT_MEMORY_CUDA ? nvt_context_ref(params->context) : NULL;
    /* Pinned memory goes with the context that it came from, and these frames may outlive a caller's. */
    if (params->memory == NVT_MEMORY_PINNED) {
        nvt_status status = nvt_context_shared(nvt_context_gpu(params->context), &pool->params.context, err);
        if (status != NVT_OK) {
            free(pool);
            return status;
        }
    }
    if (pool->params.context)
        nvt_context_keep(pool->params.context);
    *out = pool;
    return NVT_OK;
}

static nvt_status allocate_surfaces(entry *item, int count, nvt_error *err)
{
    int planes = nvt_format_describe(item->image.format)->planes;
    size_t width = 0, rows = 0, pitch = 0;
    for (int i = 0; i < planes; i++) {
        size_t bytes = nvt_plane_bytes(&item->image, i);
        width = bytes > width ? bytes : width;
        rows += nvt_plane_rows(&item->image, i);
    }
    CUdeviceptr address = 0;
    nvt_status status = NVT_CU(err, cuMemAllocPitch, &address, &pitch, width, rows * count, 16);
    if (status != NVT_OK)
        return status;
    item->buffer = (nvt_buffer){(uint8_t *)(uintptr_t)address, pitch * rows * count, NVT_MEMORY_CUDA};
    for (int i = 0; i < planes; i++)
        item->image.strides[i] = (int)pitch;
    return NVT_OK;
}

static nvt_status allocate_pixels(const nvt_frame_pool_params *params, entry *item, nvt_error *err)
{
    int count = item->unfreed;
    nvt_status status = params->context ? nvt_context_push(params->context, err) : NVT_OK;
    if (status != NVT_OK)
        return status;
    item->image = (nvt_image){.format = params->format, .width = params->width, .height = params->height};
    if (params->memory == NVT_MEMORY_CUDA)
        status = allocate_surfaces(item, count, err);
    else
        status = nvt_buffer_allocate(&item->buffer, params->memory, nvt_image_measure(&item->image), err);
    if (params->context)
        nvt_context_pop(params->context);
    for (int i = 0; status == NVT_OK && i < count; i++) {
        item[i].image = item->image;
        nvt_image_place(&item[i].image, item->buffer.data + item->buffer.size / count * i);
    }
    return status;
}

/* Takes over a reference to the context of the list's first entry. */
static void free_list(void *first)
{
    entry *list = first;
    nvt_context *context = list->context;
    bool reachable = !context || nvt_context_push_to_free(context);
    while (list) {
        entry *item = list->first;
        list = list->next;
        if (--item->unfreed > 0)
            continue;
        if (reachable)
            nvt_buffer_free(&item->buffer);
        free(item);
    }
    if (context && reachable)
        nvt_context_pop(context);
    nvt_context_unref(&context);
}

static void free_entries(nvt_context *context, entry *list)
{
    if (!list)
        return;
    list->context = nvt_context_ref(context);
    if (context)
        nvt_guard_dispose(nvt_context_gpu(context)->index, free_list, list);
    else
        free_list(list);
}

/* Ends one loan, of @p item or of nothing. The last one to end after the pool was closed frees it. */
static void end_loan(nvt_frame_pool *pool, entry *item)
{
    pthread_mutex_lock(&pool->mutex);
    if (item) {
        item->next = pool->idle;
        pool->idle = item;
    }
    bool last = --pool->out == 0 && pool->closed;
    pthread_mutex_unlock(&pool->mutex);
    if (!last)
        return;
    free_entries(pool->params.context, pool->idle);
    nvt_context_unref(&pool->params.context);
    pthread_mutex_destroy(&pool->mutex);
    free(pool);
}

static void release(void *user)
{
    entry *item = user;
    end_loan(item->pool, item);
}

typedef struct allocation {
    nvt_frame_pool_params params;
    entry *item;
} allocation;

static nvt_status run_allocation(void *args, nvt_error *err)
{
    allocation *a = args;
    return allocate_pixels(&a->params, a->item, err);
}

static void undo_allocation(void *args)
{
    free_list(((allocation *)args)->item);
}

/* How many frames to allocate when all @p made are out. */
static int growth(const nvt_frame_pool_params *params, int made)
{
    if (!params->bulk || params->memory != NVT_MEMORY_CUDA)
        return 1;
    nvt_image image = {.format = params->format, .width = params->width, .height = params->height};
    int fitting = (int)(MAX_BULK_BYTES / nvt_image_measure(&image)), count = 3 * made < fitting ? 3 * made : fitting;
    return count > 1 ? count : 1;
}

/* Gives one, and leaves the others idle. */
static nvt_status create_entries(nvt_frame_pool *pool, int count, entry **out, nvt_error *err)
{
    nvt_context *context = pool->params.context;
    entry *item = calloc((size_t)count, sizeof *item);
    if (!item)
        return nvt_no_memory(err);
    for (int i = 0; i < count; i++)
        item[i] = (entry){.first = item, .pool = pool, .next = i + 1 < count ? &item[i + 1] : NULL};
    item->unfreed = count;
    item->context = nvt_context_ref(context);
    nvt_call call = {.run = run_allocation,
                     .clean_up = undo_allocation,
                     .args = &(allocation){pool->params, item},
                     .size = sizeof(allocation),
                     .gpu = context ? nvt_context_gpu(context)->index : NVT_NO_GPU};
    nvt_status status = context ? nvt_guard_call(&call, err) : run_allocation(call.args, err);
    if (status != NVT_OK && call.abandoned)
        return status;
    nvt_context_unref(&item->context);
    if (status != NVT_OK) {
        free(item);
        return status;
    }
    pthread_mutex_lock(&pool->mutex);
    item[count - 1].next = pool->idle;
    pool->idle = item->next;
    pthread_mutex_unlock(&pool->mutex);
    *out = item;
    return NVT_OK;
}

nvt_status nvt_frame_pool_get(nvt_frame_pool *pool, nvt_frame **frame, nvt_error *err)
{
    *frame = NULL;
    pthread_mutex_lock(&pool->mutex);
    entry *item = pool->idle;
    int lent = pool->out;
    bool allowed = lent < pool->params.limit;
    pool->out += allowed;
    if (allowed && item)
        pool->idle = item->next;
    pthread_mutex_unlock(&pool->mutex);
    if (!allowed)
        return NVT_AGAIN;
    nvt_status status = item ? NVT_OK : create_entries(pool, growth(&pool->params, lent), &item, err);
    if (status != NVT_OK) {
        end_loan(pool, NULL);
        return status;
    }
    nvt_frame_init(&item->frame, &item->image, pool->params.memory, release, item);
    item->frame.internal = true;
    if (pool->params.memory == NVT_MEMORY_CUDA) {
        item->frame.cuda_context = nvt_context_cuda(pool->params.context);
        item->frame.complete = true;
    }
    *frame = &item->frame;
    return NVT_OK;
}

void nvt_frame_pool_destroy(nvt_frame_pool **pointer)
{
    nvt_frame_pool *pool = *pointer;
    *pointer = NULL;
    if (!pool)
        return;
    pthread_mutex_lock(&pool->mutex);
    entry *idle = pool->idle;
    pool->idle = NULL;
    pool->closed = true;
    pool->out++; /* so that a frame returning now does not free the pool under us */
    pthread_mutex_unlock(&pool->mutex);
    free_entries(pool->params.context, idle);
    end_loan(pool, NULL);
}

bool nvt_frame_pool_owns(const nvt_frame *frame)
{
    return frame->release == release;
}
