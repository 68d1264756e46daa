/** @file
 *  Frames that are used again and again. All of it is safe from any thread. */
#ifndef NVT_GPU_FRAME_POOL_H
#define NVT_GPU_FRAME_POOL_H

#include "core/frame.h"
#include "gpu/device.h"

typedef struct nvt_frame_pool nvt_frame_pool;

typedef struct nvt_frame_pool_params {
    nvt_context *context; /* NULL for NVT_MEMORY_HOST */
    nvt_memory memory;
    nvt_format format;
    int width, height;
    int limit; /* frames are allocated when first needed, up to this many */
    bool bulk; /* for a pool that lends dozens: CUDA frames share allocations, since each costs the driver much time */
} nvt_frame_pool_params;

nvt_status nvt_frame_pool_create(const nvt_frame_pool_params *params, nvt_frame_pool **pool, nvt_error *err);

/** NVT_AGAIN if all are out. A CUDA frame lies in one allocation with one stride, each plane starting where the one
 * before ends, as NVENC wants it. The holder may lower image.width and image.height, and set color. It is marked
 * complete. */
nvt_status nvt_frame_pool_get(nvt_frame_pool *pool, nvt_frame **frame, nvt_error *err);

/** Frames that are out stay valid. */
void nvt_frame_pool_destroy(nvt_frame_pool **pool);

/** Whether the frame came from a pool, and so lies in one allocation. */
bool nvt_frame_pool_owns(const nvt_frame *frame);

/** Pins a caller's memory for all contexts, until the public nvt_unpin(). */
nvt_status nvt_pin(nvt_context *context, void *memory, size_t size, nvt_error *err);

/** Whether each plane of a host image lies in pinned memory, whoever pinned it. A context must be current. */
bool nvt_is_pinned(const nvt_image *image);

#endif
