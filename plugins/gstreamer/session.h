/** @file
 *  The element's encoder: opening it, keeping it in step with the properties, and feeding it.
 *  Encode, drain and flush are called with the stream lock held once, and give it up while they wait. */
#ifndef NVT_GST_SESSION_H
#define NVT_GST_SESSION_H

#include "element.h"

/** Readies the element for a new stream, whose counts start at zero. */
void gst_nvt_session_begin(GstNvtEnc *self);

/** Takes the frame. */
GstFlowReturn gst_nvt_session_encode(GstNvtEnc *self, GstVideoCodecFrame *frame);

/** Returns when the packets of all frames have been pushed. The next frame is an IDR. */
void gst_nvt_session_drain(GstNvtEnc *self);

/** Ends every wait, now and until the next flush. Any thread. */
void gst_nvt_session_cancel(GstNvtEnc *self);

/** Drops what the encoder holds. */
void gst_nvt_session_flush(GstNvtEnc *self);

/** Gives up the session. */
void gst_nvt_session_close(GstNvtEnc *self);

/** The GPU in use, or -1. Any thread. */
int gst_nvt_session_gpu(GstNvtEnc *self);

/** The stream's figures, across the restarts that new caps or settings cause. Any thread. */
nvt_stats gst_nvt_session_stats(GstNvtEnc *self);

#endif
