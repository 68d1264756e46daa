/** @file
 *  What jobs need of an encoder beyond the public API. */
#ifndef NVT_ENCODER_INTERNAL_H
#define NVT_ENCODER_INTERNAL_H

#include <nvtranscode/encoder.h>

#include "core/settings.h"
#include "gpu/device.h"

/** A reference to the context that the encoder works in now, or NULL for software. */
nvt_context *nvt_encoder_context(nvt_encoder *encoder);

/** The settings in force. Their TEXT fields last until the encoder is opened again or closed. */
nvt_settings nvt_encoder_settings(nvt_encoder *encoder);

#endif
