/** @file
 *  Follows the decoder's buffer by the packets that leave, whatever back end made them, so that a session which takes
 *  over a stream does not spend what the last one already has. */
#ifndef NVT_ENCODER_VBV_MODEL_H
#define NVT_ENCODER_VBV_MODEL_H

#include <nvtranscode/encoder.h>

#include "core/settings.h"

/** Starts zeroed. */
typedef struct nvt_vbv_model {
    double peak, size; /* at the last packet; the peak is 0 if that had no buffer, or there was none */
    double fullness;   /* once it had left */
    int64_t dts;
} nvt_vbv_model;

void nvt_vbv_model_add(nvt_vbv_model *model, const nvt_settings *settings, const nvt_packet *packet);

/** The bits that the next picture can count on; 0 if no packet has drawn on a buffer. */
double nvt_vbv_model_held(const nvt_vbv_model *model, const nvt_settings *settings);

#endif
