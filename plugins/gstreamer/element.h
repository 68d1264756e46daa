/** @file
 *  The base of the three elements. The streaming thread sends frames (session.c); a second thread pushes the packets
 *  downstream as they come (output.c). */
#ifndef NVT_GST_ELEMENT_H
#define NVT_GST_ELEMENT_H

#include "common/types.h"

#define GST_NVT_ENC(object) ((GstNvtEnc *)(object))
#define GST_NVT_ENC_GET_CLASS(object) ((GstNvtEncClass *)G_OBJECT_GET_CLASS(object))

GType gst_nvt_enc_get_type(void);

/** Posts the library's error on the bus, unless it only says that a wait was cancelled. */
GstFlowReturn gst_nvt_fail(GstNvtEnc *self, const nvt_error *err);

/** One frame of the input, at the rate of the caps or else as measured. */
GstClockTime gst_nvt_frame_duration(const GstNvtEnc *self);

#endif
