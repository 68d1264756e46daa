/** @file
 *  Moving waves that look the same at any size, so that a picture can be checked by its number alone. */
#ifndef NVT_SELFTEST_PATTERN_H
#define NVT_SELFTEST_PATTERN_H

#include "core/frame.h"
#include "gpu/device.h"

#include <libavutil/frame.h>

#define NVT_PATTERN_MAX_WIDTH 1920

/** A picture's neighbours are about 22 dB from it, and a correct encoding over 40. */
#define NVT_PATTERN_MIN_PSNR 30.0

/** Memory for one picture; @p context is NULL for ordinary memory. */
nvt_status nvt_pattern_blank(nvt_context *context, nvt_memory memory, const nvt_image *like, nvt_frame **frame,
                             nvt_error *err);

/** Picture number @p index in NV12 or P010, with that PTS: in ordinary memory, or else in that of @p context. */
nvt_status nvt_pattern_make(nvt_context *context, const nvt_image *like, int index, nvt_frame **frame, nvt_error *err);

typedef struct nvt_likeness {
    double psnr;   /* of the worst plane */
    uint64_t hash; /* of the samples, whatever their layout */
} nvt_likeness;

/** For any 4:2:0 picture in host memory, up to the greatest width. */
nvt_likeness nvt_pattern_compare(const AVFrame *picture, int index);
nvt_likeness nvt_pattern_compare_image(const nvt_image *image, int index);

#endif
