#include "gpu/fence.h"

#include "core/error.h"
#include "driver/guard.h"
#include "gpu/buffer.h"
#include "gpu/context.h"

#include <stdlib.h>

struct nvt_fence {
    nvt_context *context;
    CUevent event;
};

static nvt_status create(void *cuda_context, nvt_fence **out, nvt_error *err)
{
    nvt_fence *fence = calloc(1, sizeof *fence);
    if (!fence)
        return nvt_no_memory(err);
    nvt_status status = nvt_context_wrap(cuda_context, &fence->context, err);
    if (status == NVT_OK)
        *out = fence;
    else
        free(fence);
    return status;
}

static nvt_status record(nvt_fence *fence, CUstream stream, nvt_error *err)
{
    if (!fence->event) {
        CUevent event = NULL;
        nvt_status status = NVT_CU(err, cuEventCreate, &event, CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING);
        if (status != NVT_OK)
            return status;
        fence->event = event;
    }
    return NVT_CU_CALLERS(err, cuEventRecord, fence->event, stream);
}

typedef struct address_range {
    CUdeviceptr start;
    size_t size;
} address_range;

/* Memory that was mapped piece by piece may be several ranges in a row. @p known: the range found last. */
static size_t reach(const void *address, size_t span, address_range *known)
{
    CUdeviceptr first = (uintptr_t)address;
    for (CUdeviceptr at = first; at - first < span; at = known->start + known->size) {
        if (at - known->start < known->size)
            continue;
        CUresult result = nvt_cu.cuPointerGetAttribute(&known->start, NVT_CU_POINTER_RANGE_START, at);
        if (result == CUDA_SUCCESS)
            result = nvt_cu.cuPointerGetAttribute(&known->size, NVT_CU_POINTER_RANGE_SIZE, at);
        if ((int)result == NVT_CU_INVALID_VALUE || (result == CUDA_SUCCESS && at - known->start >= known->size))
            return at - first;
        if (result != CUDA_SUCCESS) { /* the driver cannot tell; if it has failed, the next call says so */
            *known = (address_range){0};
            break;
        }
    }
    return span;
}

size_t nvt_cuda_reach(const void *address, size_t span)
{
    return reach(address, span, &(address_range){0});
}

static nvt_status check_plane(const nvt_image *image, int plane, address_range *known, nvt_error *err)
{
    size_t span = nvt_plane_span(image, plane), found = reach(image->planes[plane], span, known);
    if (found == span)
        return NVT_OK;
    return nvt_fail(err, NVT_ERR_INVALID,
                    "plane %d of the frame takes %zu bytes at %p, but only %zu there are CUDA memory; check its "
                    "address, stride and height",
                    plane, span, (void *)image->planes[plane], found);
}

nvt_status nvt_fence_mark(nvt_fence **fence, const nvt_frame *frame, nvt_error *err)
{
    if (frame->memory != NVT_MEMORY_CUDA || frame->complete)
        return NVT_OK;
    if (*fence && nvt_context_cuda((*fence)->context) != frame->cuda_context)
        nvt_fence_destroy(fence);
    nvt_status status = *fence ? NVT_OK : create(frame->cuda_context, fence, err);
    if (status == NVT_OK)
        status = nvt_context_push((*fence)->context, err);
    if (status != NVT_OK)
        return status;
    address_range known = {0};
    for (int i = 0; !frame->internal && status == NVT_OK && i < nvt_format_describe(frame->image.format)->planes; i++)
        status = check_plane(&frame->image, i, &known, err);
    if (status == NVT_OK)
        status = record(*fence, frame->cuda_stream, err);
    nvt_context_pop((*fence)->context);
    return status;
}

nvt_status nvt_fence_wait(const nvt_fence *fence, void *stream, nvt_error *err)
{
    return fence->event ? NVT_CU(err, cuStreamWaitEvent, stream, fence->event, 0) : NVT_OK;
}

nvt_status nvt_fence_synchronize(const nvt_fence *fence, nvt_error *err)
{
    nvt_activity before = nvt_watch_set(NVT_UNTIMED);
    nvt_status status = fence->event ? NVT_CU(err, cuEventSynchronize, fence->event) : NVT_OK;
    nvt_watch_set(before);
    return status;
}

nvt_status nvt_fence_poll(const nvt_fence *fence, int64_t deadline, nvt_error *err)
{
    enum { NOT_READY = 600, FIRST_PAUSE_US = 50, LONGEST_PAUSE_US = 1000 };
    nvt_status status = nvt_context_push(fence->context, err);
    if (status != NVT_OK)
        return status;
    CUresult result;
    for (int64_t pause = FIRST_PAUSE_US;
         (int)(result = nvt_cu.cuEventQuery(fence->event)) == NOT_READY && nvt_now() < deadline;) {
        nvt_watch_step();
        nvt_sleep(NULL, nvt_now() + pause);
        pause = 2 * pause < LONGEST_PAUSE_US ? 2 * pause : LONGEST_PAUSE_US;
    }
    nvt_context_pop(fence->context);
    return (int)result == NOT_READY ? NVT_AGAIN : nvt_cuda_check(result, "cuEventQuery", err);
}

static void free_fence(void *object)
{
    nvt_fence *fence = object;
    if (fence->event && nvt_context_push_to_free(fence->context)) {
        nvt_cu.cuEventDestroy(fence->event);
        nvt_context_pop(fence->context);
    }
    nvt_context_unref(&fence->context);
    free(fence);
}

void nvt_fence_destroy(nvt_fence **fence)
{
    if (*fence)
        nvt_guard_dispose(nvt_context_gpu((*fence)->context)->index, free_fence, *fence);
    *fence = NULL;
}
