/* The coder's resources, and the collector's side. */
#include "backend/cuda/coder.h"

#include "backend/cuda/level.h"
#include "core/error.h"
#include "gpu/context.h"

#include <libavutil/mem.h>

#include <stdlib.h>

enum { EVENT_FLAGS = CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING };

static nvt_status allocate(nvt_cuda_coder *coder, const nvt_gpu *gpu, nvt_error *err)
{
    const nvt_cuda_plan *plan = &coder->plan;
    nvt_status status = nvt_buffer_allocate(&coder->arena, NVT_MEMORY_CUDA, plan->size, err);
    if (status == NVT_ERR_NO_MEMORY)
        return nvt_fail(
            err, status,
            "%s has too little free memory for the CUDA encoder, which needs %d MiB at %dx%d; free some, or "
            "use tune=low-latency, which needs less, or backend=software",
            gpu->name, (int)(plan->size >> 20) + 1, plan->sequence.width, plan->sequence.height);
    size_t costs = nvt_align((size_t)plan->costs.count * plan->costs.size, NVT_ALIGNMENT);
    size_t results = (size_t)plan->sources.count * sizeof *coder->results;
    if (status == NVT_OK)
        status = nvt_buffer_allocate(&coder->pinned, NVT_MEMORY_PINNED, costs + results + plan->sequence.slice_capacity,
                                     err);
    if (status != NVT_OK)
        return status;
    coder->costs = (nvt_picture_cost *)coder->pinned.data;
    coder->results = (nvt_slice_result *)(coder->pinned.data + costs);
    coder->slice_data = coder->pinned.data + costs + results;
    return NVT_OK;
}

/* The driver has only a few queues for all of a context's streams, so an encoder that is one of many takes no more than
 * it must. Unless it is live, it keeps one for the lookahead, which the feeder waits for. */
static bool shares_previous_stream(const nvt_cuda_coder *coder, int stream)
{
    if (stream == NVT_STREAM_LOOKAHEAD || stream == NVT_STREAM_COLLECT)
        return false;
    return coder->plan.live || (coder->settings.one_of_many && stream != NVT_STREAM_ANCHORS);
}

static nvt_status create_streams(nvt_cuda_coder *coder, nvt_error *err)
{
    nvt_status status = NVT_CU(err, cuEventCreate, &coder->handover, EVENT_FLAGS);
    if (status == NVT_OK)
        status = NVT_CU(err, cuEventCreate, &coder->copied, EVENT_FLAGS);
    for (int i = 0; status == NVT_OK && i < coder->plan.sources.count; i++)
        status = NVT_CU(err, cuEventCreate, &coder->done[i], EVENT_FLAGS);
    /* B pictures are the bulk of the work and nothing waits for them, so they fill what the others leave. */
    int first_bulk = coder->settings.one_of_many ? NVT_STREAM_ANCHORS : NVT_STREAM_B;
    for (int i = 0; status == NVT_OK && i < NVT_STREAMS; i++)
        if (shares_previous_stream(coder, i))
            coder->streams[i] = coder->streams[i - 1];
        else
            status = NVT_CU(err, cuStreamCreateWithPriority, &coder->streams[i], CU_STREAM_NON_BLOCKING,
                            i >= first_bulk && i < NVT_STREAM_COLLECT ? 0 : NVT_CU_URGENT);
    return status;
}

nvt_status nvt_cuda_coder_create(nvt_context *context, const nvt_settings *settings, bool all_filtered,
                                 nvt_cuda_coder **out, nvt_error *err)
{
    nvt_cuda_coder *coder = calloc(1, sizeof *coder);
    if (!coder)
        return nvt_no_memory(err);
    coder->settings = *settings;
    coder->plan = nvt_cuda_plan_for(settings, all_filtered);
    coder->plan.sequence.max_vertical_mv = nvt_level_vertical_mv(nvt_stream_level(settings));
    coder->launcher.module = nvt_context_module(context, NVT_MODULE_ENCODER);
    nvt_rate_init(&coder->rate, &coder->settings);

    nvt_status status = nvt_h264_load(coder->launcher.module, err);
    if (status == NVT_OK)
        status = allocate(coder, nvt_context_gpu(context), err);
    if (status == NVT_OK)
        status = create_streams(coder, err);
    if (status != NVT_OK) {
        nvt_cuda_coder_destroy(&coder);
        return status;
    }
    coder->launcher.launch =
        (nvt_launch){.arena = coder->arena.data, .results = coder->results, .sequence = coder->plan.sequence};
    *out = coder;
    return NVT_OK;
}

static void destroy_event(CUevent event)
{
    if (event)
        nvt_cu.cuEventDestroy(event);
}

void nvt_cuda_coder_destroy(nvt_cuda_coder **pointer)
{
    nvt_cuda_coder *coder = *pointer;
    *pointer = NULL;
    if (!coder)
        return;
    for (int i = 0; i < NVT_STREAMS && coder->streams[i]; i++) {
        if (i > 0 && coder->streams[i] == coder->streams[i - 1])
            continue;
        nvt_cu.cuStreamSynchronize(coder->streams[i]);
        nvt_cu.cuStreamDestroy(coder->streams[i]);
    }
    for (int i = 0; i < NVT_CUDA_MAX_SLOTS; i++)
        destroy_event(coder->done[i]);
    destroy_event(coder->handover);
    destroy_event(coder->copied);
    nvt_buffer_free(&coder->arena);
    nvt_buffer_free(&coder->pinned);
    av_free(coder->access_unit);
    free(coder);
}

nvt_image nvt_cuda_coder_surface(const nvt_cuda_coder *coder, uint64_t number)
{
    const nvt_sequence *sequence = &coder->plan.sequence;
    uint8_t *luma = coder->arena.data + nvt_ring_at(&coder->plan.sources, number);
    return (nvt_image){.format = NVT_FORMAT_NV12,
                       .width = sequence->width,
                       .height = sequence->height,
                       .planes = {luma, luma + (size_t)sequence->pitch * 16 * (size_t)sequence->rows},
                       .strides = {sequence->pitch, sequence->pitch}};
}

static nvt_status check_result(const nvt_slice_result *result, nvt_error *err)
{
    if (result->stalled)
        return nvt_fail(err, NVT_ERR_DEVICE, "the GPU stopped running part of a kernel of the CUDA encoder");
    if (result->overflow)
        return nvt_fail(err, NVT_ERR_CODEC,
                        "a picture is larger than H.264 allows; raise qp or quality, and report this");
    return NVT_OK;
}

/* The next slice and as many more of its batch as fit, since a wait takes longer than a slice's copy. */
static nvt_status download(nvt_cuda_coder *coder, nvt_error *err)
{
    const nvt_cuda_picture *first = *nvt_cuda_order_at(coder, coder->downloaded);
    CUstream stream = coder->streams[NVT_STREAM_COLLECT];
    nvt_status status = NVT_CU(err, cuEventSynchronize, nvt_cuda_done(coder, first->batch));
    uint64_t place = coder->downloaded;
    for (size_t used = 0; status == NVT_OK && place < first->batch_end; place++) {
        const nvt_cuda_picture *picture = *nvt_cuda_order_at(coder, place);
        const nvt_slice_result *result = nvt_cuda_result(coder, picture);
        if (used && used + result->bytes > coder->plan.sequence.slice_capacity)
            break;
        status = check_result(result, err);
        if (status == NVT_OK)
            status = NVT_CU(err, cuMemcpyDtoHAsync, coder->slice_data + used,
                            (CUdeviceptr)(coder->arena.data + picture->task.bytes), result->bytes, stream);
        used += result->bytes;
    }
    if (status == NVT_OK)
        status = NVT_CU(err, cuEventRecord, coder->copied, stream);
    if (status == NVT_OK)
        status = NVT_CU(err, cuEventSynchronize, coder->copied);
    if (status == NVT_OK) {
        coder->downloaded = place;
        coder->next_slice = coder->slice_data;
    }
    return status;
}

nvt_status nvt_cuda_coder_collect(nvt_cuda_coder *coder, nvt_coded_picture_fn *take, void *user, nvt_error *err)
{
    nvt_status status = coder->collected < coder->downloaded ? NVT_OK : download(coder, err);
    if (status != NVT_OK)
        return status;
    const nvt_cuda_picture *picture = *nvt_cuda_order_at(coder, coder->collected++);
    const nvt_slice_result *result = nvt_cuda_result(coder, picture);
    const uint8_t *slice = coder->next_slice;
    coder->next_slice += result->bytes;
    av_fast_malloc(&coder->access_unit, &coder->access_unit_size, nvt_access_unit_bound(picture, result));
    if (!coder->access_unit)
        return nvt_no_memory(err);
    int macroblocks = coder->plan.sequence.columns * coder->plan.sequence.rows;
    nvt_coded_picture output = {.id = picture->id,
                                .data = coder->access_unit,
                                .size = nvt_write_access_unit(picture, result, macroblocks, slice, coder->access_unit),
                                .key = picture->idr,
                                .type = "PBI"[picture->type],
                                .qp = picture->task.slice_qp};
    take(user, &output);
    return NVT_OK;
}
