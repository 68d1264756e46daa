/** @file
 *  The thread that pushes packets downstream as soon as they are ready. One runs from a segment's first frame to its
 *  drain or flush, so the encoder can be reopened or reset whenever there is none. */
#ifndef NVT_GST_OUTPUT_H
#define NVT_GST_OUTPUT_H

#include "element.h"

/** Tells the pipeline about an encoder that has just opened: its caps, its latency and any fallback. */
GstFlowReturn gst_nvt_output_announce(GstNvtEnc *self);

/** Starts the thread, unless it runs. */
void gst_nvt_output_start(GstNvtEnc *self);

/** Waits for the thread, after a drain or a cancel. Gives up the stream lock meanwhile. */
void gst_nvt_output_join(GstNvtEnc *self);

/** What downstream last had to object, once. */
GstFlowReturn gst_nvt_output_flow(GstNvtEnc *self);

#endif
