/** @file
 *  A converter with a pool of target frames, for a thread that nobody watches. On a GPU each conversion is one guarded
 *  call (driver/guard.h). One thread at a time. */
#ifndef NVT_CONVERT_GUARDED_CONVERTER_H
#define NVT_CONVERT_GUARDED_CONVERTER_H

#include "convert/converter.h"
#include "gpu/frame_pool.h"

typedef struct nvt_guarded_converter nvt_guarded_converter;

/** Converts into a new frame of that colour, which is complete on return. The conversion has no target and no fence.
 *  @param window the part of the frame to fill, on even pixels, with black around it; all 0 for the whole.
 *  @param converter NULL at first. It is made anew when the pool's context changes, and after a call was abandoned. */
nvt_status nvt_guarded_convert(nvt_guarded_converter **converter, const nvt_frame_pool_params *pool,
                               const nvt_conversion *conversion, nvt_rect window, nvt_color color, nvt_frame **result,
                               nvt_error *err);

/** Its frames stay valid. */
void nvt_guarded_converter_destroy(nvt_guarded_converter **converter);

#endif
