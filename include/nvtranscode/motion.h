/** @file
 *  Motion estimation on NVENC, with no encoding. Threading: one thread at a time. */
#ifndef NVTRANSCODE_MOTION_H
#define NVTRANSCODE_MOTION_H

#include <nvtranscode/config.h>
#include <nvtranscode/frame.h>

typedef struct nvt_motion nvt_motion;

/** From a block of the frame to its match in the reference, in quarter pixels; x grows rightwards and y downwards. */
typedef struct nvt_vector {
    int16_t x, y;
    uint32_t matched; /**< 0 where the engine found no match, and x and y are 0. */
} nvt_vector;

typedef struct nvt_motion_field {
    int block;                 /**< The side of a block, in pixels. */
    int columns, rows;         /**< The picture's size in blocks, rounded up. */
    const nvt_vector *vectors; /**< Row by row. */
} nvt_motion_field;

/** Takes an NVENC session, as nvt_encoder_open() does. "input-size" must be set; "codec" is h264 or hevc.
 *  @param cuda_context as for nvt_encoder_create(). */
NVT_API nvt_status nvt_motion_open(const nvt_config *config, void *cuda_context, nvt_motion **motion, nvt_error *err);

/** Blocks until the vectors are there. Ownership: the frames are only borrowed; the field is valid until the next call.
 */
NVT_API nvt_status nvt_motion_estimate(nvt_motion *motion, nvt_frame *frame, nvt_frame *reference,
                                       const nvt_motion_field **field, nvt_error *err);

NVT_API void nvt_motion_close(nvt_motion **motion);

#endif
