#include "gpu/frame_pool.h"

#include "core/error.h"
#include "gpu/buffer.h"
#include "gpu/context.h"

#include <nvtranscode/encoder.h>

#include <stdlib.h>

typedef struct pin {
    struct pin *next;
    void *memory;
    nvt_context *context;
} pin;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pin *pins;

/* NVT_AGAIN if someone has pinned it already. */
static nvt_status register_memory(const pin *item, size_t size, nvt_error *err)
{
    nvt_status status = nvt_context_push(item->context, err);
    if (status != NVT_OK)
        return status;
    CUresult result = nvt_cu.cuMemHostRegister(item->memory, size, NVT_CU_HOST_PORTABLE);
    nvt_context_pop(item->context);
    if ((int)result == NVT_CU_ALREADY_REGISTERED)
        return NVT_AGAIN;
    if ((int)result == NVT_CU_INVALID_VALUE)
        return nvt_fail(err, NVT_ERR_INVALID,
                        "the %zu bytes at %p cannot be pinned; they must be mapped, writable and not from CUDA", size,
                        item->memory);
    return nvt_cuda_check(result, "cuMemHostRegister", err);
}

nvt_status nvt_pin(nvt_context *context, void *memory, size_t size, nvt_error *err)
{
    if (!memory || size == 0)
        return nvt_fail(err, NVT_ERR_INVALID, "there is nothing to pin; give an address and a size");
    pin *item = calloc(1, sizeof *item);
    if (!item)
        return nvt_no_memory(err);
    item->memory = memory;
    /* In our own context, since the pin may outlive a caller's. */
    nvt_status status = nvt_context_shared(nvt_context_gpu(context), &item->context, err);
    if (status == NVT_OK)
        status = register_memory(item, size, err);
    if (status != NVT_OK) {
        nvt_context_unref(&item->context);
        free(item);
        return status == NVT_AGAIN ? NVT_OK : status;
    }
    pthread_mutex_lock(&mutex);
    item->next = pins;
    pins = item;
    pthread_mutex_unlock(&mutex);
    return NVT_OK;
}

void nvt_unpin(void *memory)
{
    pthread_mutex_lock(&mutex);
    pin **link = &pins;
    while (*link && (*link)->memory != memory)
        link = &(*link)->next;
    pin *item = *link;
    if (item)
        *link = item->next;
    pthread_mutex_unlock(&mutex);
    if (!item)
        return;
    if (nvt_context_push_to_free(item->context)) {
        nvt_cu.cuMemHostUnregister(memory);
        nvt_context_pop(item->context);
    }
    nvt_context_unref(&item->context);
    free(item);
}

/* A copy that starts in a pinned range fails unless it also ends there. */
static bool range_is_pinned(CUdeviceptr address, size_t size)
{
    unsigned type = 0;
    CUdeviceptr start = 0;
    size_t length = 0;
    return nvt_cu.cuPointerGetAttribute(&type, NVT_CU_POINTER_MEMORY_TYPE, address) == CUDA_SUCCESS &&
           type == CU_MEMORYTYPE_HOST &&
           nvt_cu.cuPointerGetAttribute(&start, NVT_CU_POINTER_RANGE_START, address) == CUDA_SUCCESS &&
           nvt_cu.cuPointerGetAttribute(&length, NVT_CU_POINTER_RANGE_SIZE, address) == CUDA_SUCCESS &&
           address >= start && address + size <= start + length;
}

bool nvt_is_pinned(const nvt_image *image)
{
    for (int i = 0; i < nvt_format_describe(image->format)->planes; i++)
        if (!range_is_pinned((uintptr_t)image->planes[i], nvt_plane_span(image, i)))
            return false;
    return true;
}
