/** @file
 *  Gets a picture from any memory, format, size and colour into any other: by a plain copy where that is enough, by
 *  kernels when either side is on the GPU, and else on the CPU. One thread at a time. */
#ifndef NVT_CONVERT_CONVERTER_H
#define NVT_CONVERT_CONVERTER_H

#include "core/frame.h"
#include "gpu/device.h"
#include "gpu/fence.h"

/** Conversions that may be under way at once. */
#define NVT_CONVERTER_DEPTH 8

#define NVT_MAX_OVERLAYS 2

typedef struct nvt_converter nvt_converter;
typedef struct nvt_overlay nvt_overlay;

typedef struct nvt_rect {
    int x, y, width, height;
} nvt_rect;

typedef enum nvt_field { NVT_PROGRESSIVE, NVT_TOP_FIRST, NVT_BOTTOM_FIRST } nvt_field;

/** The steps, in order: deinterlace, crop, turn, then scale and convert to the target's size, format and colour,
 *  and last lay the overlays on. */
typedef struct nvt_conversion {
    const nvt_frame *source;
    const nvt_fence *fence; /* as marked for the source, until finished; NULL to wait for its stream as it is now */

    nvt_field field;                  /* other than progressive: keep the first field, and rebuild the other */
    const nvt_frame *previous, *next; /* the source's neighbours for that, or NULL */
    nvt_rect crop;                    /* all 0 for the whole; but an odd side one longer than the target's is cut */
    bool transpose, flip_x, flip_y;   /* in this order */

    /* NV12, P010, YUV420, YUV420_10, YUV444, YUV444_10 or YUV444_16, on the host or in the converter's context. Matrix
     * and range are converted where both sides state them; PQ or HLG into a BT.709 transfer is tone-mapped. */
    nvt_frame *target;
    int target_depth; /* 10 to round the samples computed for a 16-bit target to that many bits; else 0 */
    float peak;       /* of an HDR source in cd/m², or 0 if unknown */

    nvt_overlay *overlays[NVT_MAX_OVERLAYS]; /* made for this target (overlay.h), the lowest first; or NULL */
} nvt_conversion;

/** With no @p context it works on the CPU, and takes up the context of the first CUDA source. */
nvt_status nvt_converter_create(nvt_context *context, nvt_converter **converter, nvt_error *err);

/** Starts a conversion on the converter's own stream. The frames must stay as they are until it has been finished. */
nvt_status nvt_converter_start(nvt_converter *converter, const nvt_conversion *conversion, nvt_error *err);

/** Sleeps until the oldest unfinished conversion is complete. */
nvt_status nvt_converter_finish(nvt_converter *converter, nvt_error *err);

/** False once it has found that the kernels cannot run, and has turned to the CPU. */
bool nvt_converter_has_kernels(const nvt_converter *converter);

/** Waits for what is unfinished. */
void nvt_converter_destroy(nvt_converter **converter);

#endif
