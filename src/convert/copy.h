/** @file
 *  Copies between images of one format. The target's size counts. */
#ifndef NVT_CONVERT_COPY_H
#define NVT_CONVERT_COPY_H

#include "convert/threadpool.h"
#include "core/frame.h"
#include "driver/cuda.h"

/** An image that the current context's copy engines can reach. */
typedef struct nvt_surface {
    nvt_image image;
    bool on_device; /* else pinned */
    bool whole;     /* in one allocation, so that planes which touch can go in one copy */
} nvt_surface;

void nvt_copy_host(nvt_threadpool *threadpool, const nvt_image *to, const nvt_image *from);

/** The same into memory that the GPU will read and the CPU will not, which is best written past the cache. */
void nvt_copy_for_upload(nvt_threadpool *threadpool, const nvt_image *to, const nvt_image *from);

nvt_status nvt_copy_async(const nvt_surface *to, const nvt_surface *from, CUstream stream, nvt_error *err);

/** From another context, on the same GPU or not. The strides must be equal. */
nvt_status nvt_copy_peer(const nvt_image *to, CUcontext to_context, const nvt_image *from, CUcontext from_context,
                         CUstream stream, nvt_error *err);

#endif
