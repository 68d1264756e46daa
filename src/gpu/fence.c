#include "gpu/fence.h"

#include "core/error.h"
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
        nvt_status status = NVT_CU(err, cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
        if (status != NVT_OK)
            return status;
        fence->event = event;
    }
    return NVT_CU(err, cuEventRecord, fence->event, stream);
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
    status = record(*fence, frame->cuda_stream, err);
    nvt_context_pop((*fence)->context);
    return status;
}

nvt_status nvt_fence_wait(const nvt_fence *fence, void *stream, nvt_error *err)
{
    return fence->event ? NVT_CU(err, cuStreamWaitEvent, stream, fence->event, 0) : NVT_OK;
}

void nvt_fence_destroy(nvt_fence **pointer)
{
    nvt_fence *fence = *pointer;
    *pointer = NULL;
    if (!fence)
        return;
    if (fence->event && nvt_context_push_to_free(fence->context)) {
        nvt_cu.cuEventDestroy(fence->event);
        nvt_context_pop(fence->context);
    }
    nvt_context_unref(&fence->context);
    free(fence);
}
