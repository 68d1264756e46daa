#include "convert/workspace.h"

#include "convert/host_kernels.h"
#include "core/error.h"
#include "core/watch.h"

#include <stdlib.h>
#include <string.h>

nvt_status nvt_event_create(CUevent *event, nvt_error *err)
{
    if (*event)
        return NVT_OK;
    CUevent created = NULL;
    nvt_status status = NVT_CU(err, cuEventCreate, &created, CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING);
    if (status == NVT_OK)
        *event = created;
    return status;
}

nvt_status nvt_workspace_open(nvt_workspace *space, nvt_error *err)
{
    if (space->stream)
        return NVT_OK;
    CUstream stream = NULL;
    nvt_status status = nvt_event_create(&space->idle_event, err);
    if (status == NVT_OK)
        status = NVT_CU(err, cuStreamCreateWithPriority, &stream, CU_STREAM_NON_BLOCKING, NVT_CU_URGENT);
    if (status == NVT_OK)
        space->stream = stream;
    return status;
}

void nvt_workspace_close(nvt_workspace *space)
{
    for (int i = 0; i < NVT_SCRATCH_COUNT; i++)
        nvt_buffer_free(&space->scratch[i]);
    for (int i = 0; i < NVT_TABLES; i++)
        nvt_buffer_free(&space->tables[i].buffer);
    if (space->idle_event)
        nvt_cu.cuEventDestroy(space->idle_event);
    if (space->stream)
        nvt_cu.cuStreamDestroy(space->stream);
}

nvt_status nvt_workspace_await(nvt_workspace *space, int place, nvt_error *err)
{
    const nvt_fence *fence = space->awaited[place];
    space->awaited[place] = NULL;
    return fence ? nvt_fence_synchronize(fence, err) : NVT_OK;
}

nvt_status nvt_workspace_synchronize(nvt_workspace *space, nvt_error *err)
{
    if (!space->stream)
        return NVT_OK;
    for (int i = 0; i < NVT_CONVERTER_DEPTH; i++)
        nvt_workspace_await(space, i, NULL); /* a failure here also fails the wait below */
    /* By an event, since waiting for a stream spins in most callers' contexts. */
    nvt_status status = NVT_CU(err, cuEventRecord, space->idle_event, space->stream);
    if (status == NVT_OK)
        return NVT_CU(err, cuEventSynchronize, space->idle_event);
    nvt_cu.cuStreamSynchronize(space->stream);
    return status;
}

static nvt_status replace(nvt_workspace *space, nvt_buffer *buffer, size_t size, nvt_error *err)
{
    nvt_status status = buffer->data ? nvt_workspace_synchronize(space, err) : NVT_OK;
    if (status != NVT_OK)
        return status;
    return nvt_buffer_allocate(buffer, space->context ? NVT_MEMORY_CUDA : NVT_MEMORY_HOST, size, err);
}

nvt_status nvt_workspace_reserve(nvt_workspace *space, nvt_scratch which, size_t size, uint8_t **data, nvt_error *err)
{
    nvt_buffer *buffer = &space->scratch[which];
    nvt_status status = buffer->size < size ? replace(space, buffer, size, err) : NVT_OK;
    *data = buffer->data;
    return status;
}

nvt_status nvt_workspace_image(nvt_workspace *space, nvt_scratch which, nvt_image *image, nvt_error *err)
{
    uint8_t *data;
    nvt_status status = nvt_workspace_reserve(space, which, nvt_image_measure(image), &data, err);
    if (status == NVT_OK)
        nvt_image_place(image, data);
    return status;
}

static nvt_status fill_table(nvt_workspace *space, const nvt_buffer *buffer, nvt_fill_fn *fill, const void *key,
                             nvt_error *err)
{
    if (!space->context) {
        fill(key, buffer->data);
        return NVT_OK;
    }
    void *copy = malloc(buffer->size);
    if (!copy)
        return nvt_no_memory(err);
    fill(key, copy);
    nvt_status status = NVT_CU(err, cuMemcpyHtoDAsync, (uintptr_t)buffer->data, copy, buffer->size, space->stream);
    if (status == NVT_OK)
        status = nvt_workspace_synchronize(space, err);
    free(copy);
    return status;
}

nvt_status nvt_workspace_table(nvt_workspace *space, nvt_fill_fn *fill, const void *key, size_t key_size, size_t size,
                               const void **out, nvt_error *err)
{
    nvt_table *table = NULL, *oldest = space->tables;
    for (nvt_table *each = space->tables; !table && each < space->tables + NVT_TABLES; each++) {
        if (each->fill == fill && memcmp(each->key, key, key_size) == 0)
            table = each;
        if (each->last_use < oldest->last_use)
            oldest = each;
    }
    if (!table) {
        table = oldest;
        table->fill = NULL;
        nvt_status status = replace(space, &table->buffer, size, err);
        if (status == NVT_OK)
            status = fill_table(space, &table->buffer, fill, key, err);
        if (status != NVT_OK)
            return status;
        table->fill = fill;
        memcpy(table->key, key, key_size);
    }
    table->last_use = ++space->uses;
    *out = table->buffer.data;
    return NVT_OK;
}

nvt_status nvt_workspace_run(nvt_workspace *space, nvt_kernel kernel, void *params, int width, int height,
                             nvt_error *err)
{
    if (nvt_watch_abandoned())
        return nvt_abandoned(err);
    if (space->context)
        return nvt_module_launch(nvt_context_module(space->context, NVT_MODULE_CONVERTER), kernel, params, width,
                                 height, space->stream, err);
    nvt_run_on_host(space->threadpool, kernel, params, width, height);
    return NVT_OK;
}
