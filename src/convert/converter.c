#include "convert/converter.h"

#include "convert/copy.h"
#include "convert/cpu.h"
#include "convert/overlay.h"
#include "convert/passes.h"
#include "core/error.h"
#include "core/log.h"
#include "core/watch.h"
#include "gpu/frame_pool.h"

#include <stdlib.h>

/* One conversion under way. The slots' pinned buffers are the ring through which ordinary memory goes. */
typedef struct convert_slot {
    bool taken, queued;
    CUevent done;
    nvt_buffer inputs[NVT_INPUTS], output;
    bool delivers; /* once done, the result is still to be copied from the output buffer to the target */
    nvt_image result, target;
} convert_slot;

struct nvt_converter {
    nvt_cpu cpu;
    nvt_workspace gpu;
    bool no_kernels;
    nvt_fence *fence;
    convert_slot slots[NVT_CONVERTER_DEPTH];
    convert_slot *order[NVT_CONVERTER_DEPTH];
    int oldest, count;
};

/* A conversion that is being started. */
typedef struct convert_task {
    nvt_converter *converter;
    convert_slot *slot;
    nvt_convert_plan plan;
    const nvt_frame *target;
    nvt_overlay *const *overlays;
    nvt_error *err;
} convert_task;

nvt_status nvt_converter_create(nvt_context *context, nvt_converter **out, nvt_error *err)
{
    nvt_converter *converter = *out = calloc(1, sizeof *converter);
    if (!converter)
        return nvt_no_memory(err);
    nvt_cpu_init(&converter->cpu);
    converter->gpu.context = nvt_context_ref(context);
    if (context)
        nvt_context_keep(context);
    return NVT_OK;
}

static bool is_cuda(const nvt_frame *frame)
{
    return frame && frame->memory == NVT_MEMORY_CUDA;
}

static nvt_status copy(const convert_task *t, const nvt_surface *to, const nvt_surface *from)
{
    return nvt_copy_async(to, from, t->converter->gpu.stream, t->err);
}

/* Room for a picture like @p like in one of the slot's buffers, which are idle. */
static nvt_status pinned_surface(const convert_task *t, nvt_buffer *buffer, const nvt_image *like, nvt_surface *surface)
{
    *surface = (nvt_surface){*like, false, true};
    size_t size = nvt_image_measure(&surface->image);
    nvt_status status = buffer->size < size ? nvt_buffer_allocate(buffer, NVT_MEMORY_PINNED, size, t->err) : NVT_OK;
    if (status == NVT_OK)
        nvt_image_place(&surface->image, buffer->data);
    return status;
}

static nvt_status device_surface(const convert_task *t, nvt_scratch which, const nvt_image *like, nvt_surface *surface)
{
    *surface = (nvt_surface){*like, true, true};
    return nvt_workspace_image(&t->converter->gpu, which, &surface->image, t->err);
}

static nvt_status fetch_from_peer(const convert_task *t, int input, nvt_surface *surface)
{
    nvt_workspace *gpu = &t->converter->gpu;
    nvt_image from = surface->image;
    size_t size = 0;
    for (int i = 0; i < nvt_format_describe(from.format)->planes; i++)
        size += (size_t)from.strides[i] * nvt_plane_rows(&from, i);
    uint8_t *data;
    nvt_status status = nvt_workspace_reserve(gpu, NVT_SCRATCH_PEER + input, size, &data, t->err);
    if (status != NVT_OK)
        return status;
    nvt_image_place(&surface->image, data);
    surface->whole = true;
    return nvt_copy_peer(&surface->image, nvt_context_cuda(gpu->context), &from, t->plan.inputs[input]->cuda_context,
                         gpu->stream, t->err);
}

/* Brings @p part of an input to where our copy engines reach it, if it is not there. */
static nvt_status reach(const convert_task *t, int input, const nvt_image *part, nvt_surface *surface)
{
    const nvt_frame *frame = t->plan.inputs[input];
    *surface = (nvt_surface){*part, is_cuda(frame), nvt_frame_pool_owns(frame)};
    if (is_cuda(frame))
        return frame->cuda_context == nvt_context_cuda(t->converter->gpu.context) ? NVT_OK
                                                                                  : fetch_from_peer(t, input, surface);
    if (frame->memory == NVT_MEMORY_PINNED || nvt_is_pinned(part))
        return NVT_OK;
    nvt_status status = pinned_surface(t, &t->slot->inputs[input], part, surface);
    nvt_activity before = nvt_watch_set(NVT_UNTIMED); /* the caller's memory may be a file on a slow disk */
    if (status == NVT_OK && nvt_watch_abandoned())
        status = nvt_abandoned(t->err);
    if (status == NVT_OK)
        nvt_copy_for_upload(&t->converter->cpu.threadpool, &surface->image, part);
    nvt_watch_set(before);
    return status;
}

static nvt_status deliver(const convert_task *t, const nvt_surface *result)
{
    const nvt_frame *target = t->target;
    nvt_surface to = {target->image, is_cuda(target), nvt_frame_pool_owns(target)};
    if (target->memory == NVT_MEMORY_HOST && !nvt_is_pinned(&target->image)) {
        nvt_status status = pinned_surface(t, &t->slot->output, &target->image, &to);
        if (status != NVT_OK)
            return status;
        t->slot->delivers = true;
        t->slot->result = to.image;
        t->slot->target = target->image;
    }
    return copy(t, &to, result);
}

static nvt_status by_copy(const convert_task *t)
{
    nvt_image part = nvt_convert_plan_crop(&t->plan, &t->plan.inputs[NVT_SOURCE]->image);
    nvt_surface source;
    nvt_status status = reach(t, NVT_SOURCE, &part, &source);
    return status == NVT_OK ? deliver(t, &source) : status;
}

/* A kernel that read a misaligned word would poison the process. */
static bool suits_kernels(const nvt_surface *surface)
{
    return surface->on_device && nvt_image_aligned(&surface->image, nvt_format_word(surface->image.format));
}

static nvt_status input_on_device(const convert_task *t, int input, nvt_image *image)
{
    nvt_surface reached, moved;
    nvt_status status = reach(t, input, &t->plan.inputs[input]->image, &reached);
    *image = reached.image;
    if (status != NVT_OK || suits_kernels(&reached))
        return status;
    status = device_surface(t, NVT_SCRATCH_INPUT + input, &reached.image, &moved);
    *image = moved.image;
    return status == NVT_OK ? copy(t, &moved, &reached) : status;
}

static nvt_status by_kernels(const convert_task *t)
{
    nvt_workspace *gpu = &t->converter->gpu;
    nvt_image inputs[NVT_INPUTS] = {0}, progressive;
    nvt_status status = NVT_OK;
    for (int i = 0; i < NVT_INPUTS && status == NVT_OK; i++)
        if (t->plan.inputs[i])
            status = input_on_device(t, i, &inputs[i]);
    nvt_surface result = {t->target->image, is_cuda(t->target), false};
    bool direct = suits_kernels(&result);
    if (status == NVT_OK && !direct)
        status = device_surface(t, NVT_SCRATCH_OUTPUT, &t->target->image, &result);
    if (status == NVT_OK)
        status = nvt_passes_deinterlace(gpu, &t->plan, inputs, &progressive, t->err);
    if (status == NVT_OK)
        status = nvt_passes_convert(gpu, &t->plan, &progressive, &result.image, t->err);
    if (status == NVT_OK)
        status = nvt_overlays_blend(gpu, t->overlays, &result.image, t->err);
    return status == NVT_OK && !direct ? deliver(t, &result) : status;
}

static nvt_status input_on_host(const convert_task *t, int input, nvt_image *image)
{
    *image = t->plan.inputs[input]->image;
    if (!is_cuda(t->plan.inputs[input]))
        return NVT_OK;
    nvt_surface reached, moved;
    nvt_status status = reach(t, input, image, &reached);
    if (status == NVT_OK)
        status = pinned_surface(t, &t->slot->inputs[input], image, &moved);
    if (status != NVT_OK)
        return status;
    *image = moved.image;
    return copy(t, &moved, &reached);
}

static nvt_status by_cpu(const convert_task *t)
{
    nvt_image inputs[NVT_INPUTS] = {0};
    bool downloads = false;
    nvt_status status = NVT_OK;
    for (int i = 0; i < NVT_INPUTS && status == NVT_OK; i++) {
        if (t->plan.inputs[i])
            status = input_on_host(t, i, &inputs[i]);
        downloads |= is_cuda(t->plan.inputs[i]);
    }
    if (status == NVT_OK && downloads)
        status = nvt_workspace_synchronize(&t->converter->gpu, t->err);
    nvt_surface result = {t->target->image, false, false};
    if (status == NVT_OK && is_cuda(t->target))
        status = pinned_surface(t, &t->slot->output, &t->target->image, &result);
    nvt_activity before = nvt_watch_set(NVT_UNTIMED);
    if (status == NVT_OK)
        status = nvt_watch_abandoned() ? nvt_abandoned(t->err)
                                       : nvt_cpu_convert(&t->converter->cpu, &t->plan, inputs, &result.image, t->err);
    if (status == NVT_OK)
        status = nvt_overlays_blend(&t->converter->cpu.space, t->overlays, &result.image, t->err);
    nvt_watch_set(before);
    return status == NVT_OK && is_cuda(t->target) ? deliver(t, &result) : status;
}

static nvt_status by_kernels_or_cpu(const convert_task *t)
{
    static atomic_flag said = ATOMIC_FLAG_INIT;
    if (t->converter->no_kernels)
        return by_cpu(t);
    nvt_error cause;
    convert_task attempt = *t;
    attempt.err = &cause;
    nvt_status status = by_kernels(&attempt);
    if (status != NVT_ERR_UNSUPPORTED)
        return status == NVT_OK ? NVT_OK : nvt_pass_error(t->err, &cause);
    /* This also tells a GPU that has failed from one that only lacks kernels. */
    status = nvt_workspace_synchronize(&t->converter->gpu, t->err);
    if (status != NVT_OK)
        return status;
    t->converter->no_kernels = true;
    if (!atomic_flag_test_and_set(&said))
        nvt_log(NVT_LOG_NOTICE, "%s; scaling and converting on the CPU, which is slower", cause.message);
    return by_cpu(t);
}

static nvt_status wait_for_inputs(const convert_task *t, const nvt_fence *source_fence)
{
    nvt_converter *converter = t->converter;
    nvt_status status = NVT_OK;
    for (int i = 0; i < NVT_INPUTS && status == NVT_OK; i++) {
        const nvt_frame *frame = t->plan.inputs[i];
        if (!is_cuda(frame) || frame->complete)
            continue;
        bool marked = i == NVT_SOURCE && source_fence;
        if (!marked)
            status = nvt_fence_mark(&converter->fence, frame, t->err);
        if (status == NVT_OK)
            status = nvt_fence_wait(marked ? source_fence : converter->fence, converter->gpu.stream, t->err);
        if (status == NVT_OK && marked)
            converter->gpu.awaited[t->slot - converter->slots] = source_fence;
    }
    return status;
}

static nvt_status queue(const convert_task *t, const nvt_fence *fence)
{
    nvt_workspace *gpu = &t->converter->gpu;
    nvt_status status = nvt_context_push(gpu->context, t->err);
    if (status != NVT_OK)
        return status;
    status = nvt_workspace_open(gpu, t->err);
    if (status == NVT_OK)
        status = nvt_event_create(&t->slot->done, t->err);
    if (status == NVT_OK)
        status = wait_for_inputs(t, fence);
    if (status == NVT_OK)
        status = t->plan.plain && !t->overlays[0] && !t->overlays[1] ? by_copy(t) : by_kernels_or_cpu(t);
    if (status == NVT_OK)
        status = NVT_CU(t->err, cuEventRecord, t->slot->done, gpu->stream);
    if (status != NVT_OK)
        nvt_workspace_synchronize(gpu, NULL); /* the caller is about to let go of the frames */
    nvt_context_pop(gpu->context);
    return status;
}

static nvt_status start_on_gpu(const convert_task *t, const nvt_frame *cuda_frame, const nvt_fence *fence)
{
    nvt_context **context = &t->converter->gpu.context;
    if (!*context) {
        nvt_status status = nvt_context_wrap(cuda_frame->cuda_context, context, t->err);
        if (status != NVT_OK)
            return status;
    }
    if (is_cuda(t->target) && t->target->cuda_context != nvt_context_cuda(*context))
        return nvt_fail(t->err, NVT_ERR_INVALID, "a converter's target must lie in its own CUDA context");
    return queue(t, fence);
}

static const nvt_frame *find_cuda_frame(const convert_task *t)
{
    const nvt_frame *found = is_cuda(t->target) ? t->target : NULL;
    for (int i = 0; i < NVT_INPUTS && !found; i++)
        if (is_cuda(t->plan.inputs[i]))
            found = t->plan.inputs[i];
    return found;
}

nvt_status nvt_converter_start(nvt_converter *converter, const nvt_conversion *conversion, nvt_error *err)
{
    if (converter->count == NVT_CONVERTER_DEPTH)
        return nvt_fail(err, NVT_ERR_STATE, "%d conversions are under way; finish one first", NVT_CONVERTER_DEPTH);
    /* The first free slot, so that no more get buffers than are ever in use at once. */
    convert_task t = {.converter = converter,
                      .slot = converter->slots,
                      .target = conversion->target,
                      .overlays = conversion->overlays,
                      .err = err};
    while (t.slot->taken)
        t.slot++;
    nvt_status status = nvt_convert_plan_make(conversion, &t.plan, err);
    if (status != NVT_OK)
        return status;
    const nvt_frame *cuda_frame = find_cuda_frame(&t);
    t.slot->queued = cuda_frame != NULL;
    t.slot->delivers = false;
    status = cuda_frame ? start_on_gpu(&t, cuda_frame, conversion->fence) : by_cpu(&t);
    if (status == NVT_OK) {
        t.slot->taken = true;
        converter->order[(converter->oldest + converter->count++) % NVT_CONVERTER_DEPTH] = t.slot;
    }
    return status;
}

static nvt_status wait_for(nvt_converter *converter, const convert_slot *oldest, nvt_error *err)
{
    nvt_context *context = converter->gpu.context;
    nvt_status status = nvt_context_push(context, err);
    /* Even after a failure, the frames are given up only when the GPU is done with them. */
    if (status != NVT_OK && !nvt_context_push_to_free(context)) {
        converter->gpu.awaited[oldest - converter->slots] = NULL;
        return status;
    }
    nvt_status reached = nvt_workspace_await(&converter->gpu, (int)(oldest - converter->slots), err);
    nvt_status waited = NVT_CU(err, cuEventSynchronize, oldest->done);
    nvt_context_pop(context);
    return waited != NVT_OK ? waited : reached != NVT_OK ? reached : status;
}

nvt_status nvt_converter_finish(nvt_converter *converter, nvt_error *err)
{
    if (converter->count == 0)
        return nvt_fail(err, NVT_ERR_STATE, "no conversion is under way; start one first");
    convert_slot *oldest = converter->order[converter->oldest];
    converter->oldest = (converter->oldest + 1) % NVT_CONVERTER_DEPTH;
    converter->count--;
    oldest->taken = false;
    nvt_status status = oldest->queued ? wait_for(converter, oldest, err) : NVT_OK;
    if (status == NVT_OK && oldest->delivers)
        nvt_copy_host(&converter->cpu.threadpool, &oldest->target, &oldest->result);
    return status;
}

bool nvt_converter_has_kernels(const nvt_converter *converter)
{
    return !converter->no_kernels;
}

static void free_gpu_side(nvt_converter *converter)
{
    if (converter->count > 0)
        nvt_workspace_synchronize(&converter->gpu, NULL);
    for (convert_slot *each = converter->slots; each < converter->slots + NVT_CONVERTER_DEPTH; each++) {
        for (int i = 0; i < NVT_INPUTS; i++)
            nvt_buffer_free(&each->inputs[i]);
        nvt_buffer_free(&each->output);
        if (each->done)
            nvt_cu.cuEventDestroy(each->done);
    }
    nvt_workspace_close(&converter->gpu);
}

void nvt_converter_destroy(nvt_converter **pointer)
{
    nvt_converter *converter = *pointer;
    *pointer = NULL;
    if (!converter)
        return;
    if (converter->gpu.context && nvt_context_push_to_free(converter->gpu.context)) {
        free_gpu_side(converter);
        nvt_context_pop(converter->gpu.context);
    }
    nvt_fence_destroy(&converter->fence);
    nvt_context_unref(&converter->gpu.context);
    nvt_cpu_destroy(&converter->cpu);
    free(converter);
}
