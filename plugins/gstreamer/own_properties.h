/** @file
 *  A property for each of the library's encoder options. One whose name the stock elements use is called nvt-NAME. */
#ifndef NVT_GST_OWN_PROPERTIES_H
#define NVT_GST_OWN_PROPERTIES_H

#include "element.h"

/** Appends their GParamSpec. */
void gst_nvt_own_specs(const GstNvtCodec *codec, GPtrArray *specs);

/** Requires the option of each that was set. */
void gst_nvt_map_own(const GstStructure *properties, GstNvtOptions *options);

#endif
