/** @file
 *  Pictures as programs hold them: packed or planar RGB and grey, in integers or floats and with any strides, and a
 *  camera's YUYV. An importer copies such an array into a frame. */
#ifndef NVTRANSCODE_ARRAY_H
#define NVTRANSCODE_ARRAY_H

#include <nvtranscode/frame.h>

/** In the machine's byte order, at addresses that are multiples of their size. */
typedef enum nvt_sample_type {
    NVT_SAMPLE_UINT8 = 0,
    NVT_SAMPLE_UINT16,
    NVT_SAMPLE_INT16,
    NVT_SAMPLE_INT32,
    NVT_SAMPLE_INT64,
    NVT_SAMPLE_FLOAT16,
    NVT_SAMPLE_BFLOAT16,
    NVT_SAMPLE_FLOAT32,
    NVT_SAMPLE_FLOAT64,
} nvt_sample_type;

typedef enum nvt_channels {
    NVT_CHANNELS_RGB = 0, /**< A fourth channel is passed over. */
    NVT_CHANNELS_BGR,
    NVT_CHANNELS_GREY,
    NVT_CHANNELS_YUYV, /**< Packed 4:2:2 in bytes, whose rows hold whole pairs. Of the strides, only row_stride is read.
                        */
    NVT_CHANNELS_UYVY, /**< Likewise. */
} nvt_channels;

/** Start it zeroed, and set size. */
typedef struct nvt_array {
    size_t size;      /**< sizeof(nvt_array) */
    const void *data; /**< The first channel of the top left pixel. */
    nvt_sample_type type;
    nvt_channels channels;
    int width, height;
    /** In bytes, and of any sign. Packed RGB24 has 3 * width, 3 and 1. */
    int64_t row_stride, pixel_stride, channel_stride;
    /** The values of black and white; those beyond are clipped, and NaN is black. If both are 0, floats run from 0 to 1
     *  and integers to 255, and a picture that plainly does not is refused. */
    float black, white;
    bool deep; /**< Keep 16 bits of RGB or grey, for a 10-bit stream, and not 8. */

    bool cuda;          /**< data is a CUdeviceptr, and the rest applies. */
    void *cuda_context; /**< Its CUcontext, or NULL for the primary context of cuda_device, as most frameworks use. */
    int cuda_device;
    void *cuda_stream; /**< It is read after what is queued on this CUstream; NULL is the default stream. */
} nvt_array;

/** Holds the memory of its frames for use again. One thread at a time. */
typedef struct nvt_importer nvt_importer;

NVT_API nvt_status nvt_importer_create(nvt_importer **importer, nvt_error *err);

/** Copies an array into a new frame, in host memory or in the array's own CUDA context, which must outlive the frame.
 *  On return the array may be changed or freed. The frame is gbr, gbr-16 or yuv422.
 *  Ownership: the caller gets one reference.
 *  @return NVT_AGAIN if 1,024 of its frames are still referred to. */
NVT_API nvt_status nvt_frame_import(nvt_importer *importer, const nvt_array *array, nvt_frame **frame, nvt_error *err);

/** Its frames stay valid. */
NVT_API void nvt_importer_destroy(nvt_importer **importer);

#endif
