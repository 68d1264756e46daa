/** @file
 *  Caps: the templates, the choice of profile, level and stream format, and the caps of the stream that results. */
#ifndef NVT_GST_CAPS_H
#define NVT_GST_CAPS_H

#include "element.h"

GstCaps *gst_nvt_sink_template(const GstNvtCodec *codec);
GstCaps *gst_nvt_source_template(const GstNvtCodec *codec);

/** Adds the options that the input caps and downstream call for. The caller owns format->allowed.
 *  @return false, having posted an error, if downstream takes nothing that the element can make. */
bool gst_nvt_caps_choose(GstNvtEnc *self, GstNvtOptions *options, GstNvtFormat *format);

/** Gives downstream the caps of a stream with these parameter sets. A size of 0 stands for the encoder's. */
GstFlowReturn gst_nvt_caps_set(GstNvtEnc *self, const guint8 *headers, size_t size, int width, int height);

#endif
