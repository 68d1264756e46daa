/** @file
 *  From the stock properties to the library's options. */
#ifndef NVT_GST_STOCK_MAPPING_H
#define NVT_GST_STOCK_MAPPING_H

#include "common/types.h"

/** The rate and the GOP are required. The rest is only preferred, so that a pipeline written for one card runs on
 *  another and in software. Under nvt-preset, a property that was not set adds nothing. */
void gst_nvt_map_stock(const GstNvtEnc *self, const GstStructure *properties, GstNvtOptions *options);

#endif
