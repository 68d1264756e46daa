/** @file
 *  Memory of any kind, and pictures laid out in it. For all but ordinary memory a context must be current. */
#ifndef NVT_GPU_BUFFER_H
#define NVT_GPU_BUFFER_H

#include "core/frame.h"

/** Of host buffers and of rows: a cache line, and enough for any vector code. */
#define NVT_ALIGNMENT 64

typedef struct nvt_buffer {
    uint8_t *data;
    size_t size;
    nvt_memory memory;
} nvt_buffer;

static inline size_t nvt_align(size_t size, size_t to)
{
    return (size + to - 1) / to * to;
}

/** Replaces the buffer by one of @p size bytes. */
nvt_status nvt_buffer_allocate(nvt_buffer *buffer, nvt_memory memory, size_t size, nvt_error *err);

void nvt_buffer_free(nvt_buffer *buffer);

/** Gives an image of known format and size aligned strides, and returns the bytes that it then needs. */
size_t nvt_image_measure(nvt_image *image);

/** Points the planes into @p data, each where the one before ends. */
void nvt_image_place(nvt_image *image, uint8_t *data);

/** From a plane's first byte to its last. */
size_t nvt_plane_span(const nvt_image *image, int plane);

/** Whether all addresses and strides are multiples of @p bytes. */
bool nvt_image_aligned(const nvt_image *image, int bytes);

/** The size of the words in which a format is read: 1, 2 or 4. */
int nvt_format_word(nvt_format format);

#endif
