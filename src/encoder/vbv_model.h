/** @file
 *  Follows the decoder's buffer by the packets that leave, whatever back end made them, so that an encoder which takes
 *  over a stream, or is opened again for it, does not spend what the last one already has. */
#ifndef NVT_ENCODER_VBV_MODEL_H
#define NVT_ENCODER_VBV_MODEL_H

#include <nvtranscode/encoder.h>

#include "core/settings.h"

/** Starts zeroed. */
typedef struct nvt_vbv_model {
    double peak, size; /* at the last packet; the peak is 0 if that had no buffer, or there was none */
    double fullness;   /* once it had left */
    int64_t dts, latest_pts;
} nvt_vbv_model;

void nvt_vbv_model_add(nvt_vbv_model *model, const nvt_settings *settings, const nvt_packet *packet);

/** With all packets added, before a session's first picture or the first after a drain: the bits that it can count on.
 *  0 if no packet of its stream has lately drawn on a buffer; the model then starts anew. */
double nvt_vbv_model_begin(nvt_vbv_model *model, const nvt_settings *settings, int64_t pts);

#endif
