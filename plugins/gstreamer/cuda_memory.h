/** @file
 *  GStreamer's CUDA memory and context. Where the build or the machine lacks libgstcuda, nothing here finds any. */
#ifndef NVT_GST_CUDA_MEMORY_H
#define NVT_GST_CUDA_MEMORY_H

#include "element.h"

#define GST_NVT_CUDA_MEMORY "memory:CUDAMemory"

typedef struct GstNvtCudaSource {
    void *context, *stream; /* the driver's handles */
    GstMapFlags map_flags;  /* those that yield device pointers */
} GstNvtCudaSource;

/** True if the buffer is in CUDA memory. Its context is then kept alive until the session closes. */
bool gst_nvt_cuda_source(GstNvtEnc *self, GstBuffer *buffer, GstNvtCudaSource *source);

/** The CUcontext to encode this buffer's stream in, or NULL to leave the choice of GPU to the library.
 *  @param gpu the option of that name, or NULL. */
void *gst_nvt_cuda_context_for(GstNvtEnc *self, GstBuffer *buffer, const char *gpu);

/** A pool in the pipeline's context, or NULL. */
GstBufferPool *gst_nvt_cuda_pool(GstNvtEnc *self);

void gst_nvt_cuda_set_context(GstNvtEnc *self, GstContext *context);

/** True if this is a query for the CUDA context and the element has answered it. */
bool gst_nvt_cuda_answer(GstNvtEnc *self, GstQuery *query);

#endif
