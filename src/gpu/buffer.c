#include "gpu/buffer.h"

#include "core/error.h"
#include "core/watch.h"
#include "driver/cuda.h"

#include <stdlib.h>

nvt_status nvt_buffer_allocate(nvt_buffer *buffer, nvt_memory memory, size_t size, nvt_error *err)
{
    nvt_buffer_free(buffer);
    void *data = NULL;
    nvt_status status;
    if (memory == NVT_MEMORY_CUDA) {
        CUdeviceptr address = 0;
        status = NVT_CU(err, cuMemAlloc, &address, size);
        data = (void *)(uintptr_t)address;
    } else if (memory == NVT_MEMORY_PINNED) {
        status = NVT_CU(err, cuMemHostAlloc, &data, size, NVT_CU_HOST_PORTABLE);
    } else {
        data = aligned_alloc(NVT_ALIGNMENT, nvt_align(size, NVT_ALIGNMENT));
        status = data ? NVT_OK : nvt_no_memory(err);
    }
    if (status == NVT_OK)
        *buffer = (nvt_buffer){data, size, memory};
    return status;
}

void nvt_buffer_free(nvt_buffer *buffer)
{
    if (!buffer->data)
        return;
    if (buffer->memory == NVT_MEMORY_CUDA)
        nvt_cu.cuMemFree((uintptr_t)buffer->data);
    else if (buffer->memory == NVT_MEMORY_PINNED)
        nvt_cu.cuMemFreeHost(buffer->data);
    else
        free(buffer->data);
    nvt_watch_step();
    *buffer = (nvt_buffer){0};
}

size_t nvt_image_measure(nvt_image *image)
{
    size_t size = NVT_ALIGNMENT; /* vector code may read past the last row */
    for (int i = 0; i < nvt_format_describe(image->format)->planes; i++) {
        image->strides[i] = (int)nvt_align(nvt_plane_bytes(image, i), NVT_ALIGNMENT);
        size += (size_t)image->strides[i] * nvt_plane_rows(image, i);
    }
    return size;
}

void nvt_image_place(nvt_image *image, uint8_t *data)
{
    for (int i = 0; i < nvt_format_describe(image->format)->planes; i++) {
        image->planes[i] = data;
        data += (size_t)image->strides[i] * nvt_plane_rows(image, i);
    }
}

size_t nvt_plane_span(const nvt_image *image, int plane)
{
    return (size_t)image->strides[plane] * (nvt_plane_rows(image, plane) - 1) + nvt_plane_bytes(image, plane);
}

bool nvt_image_aligned(const nvt_image *image, int bytes)
{
    for (int i = 0; i < nvt_format_describe(image->format)->planes; i++)
        if ((uintptr_t)image->planes[i] % bytes || image->strides[i] % bytes)
            return false;
    return true;
}

int nvt_format_word(nvt_format format)
{
    return format == NVT_FORMAT_RGB10A2 ? 4 : nvt_format_describe(format)->depth > 8 ? 2 : 1;
}
