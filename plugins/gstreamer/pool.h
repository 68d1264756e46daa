/** @file
 *  The buffers that the elements offer upstream. */
#ifndef NVT_GST_POOL_H
#define NVT_GST_POOL_H

#include "element.h"

/** Answers an allocation query: with a CUDA pool for CUDA caps, and a pool of pinned memory for system caps. */
bool gst_nvt_propose_pool(GstNvtEnc *self, GstQuery *query);

/** Pins a buffer of that pool on its first trip to a GPU: upstream fills some before there is an encoder. */
void gst_nvt_frame_pool_pin(GstBuffer *buffer, nvt_encoder *encoder);

#endif
