/** @file
 *  The properties. An element stores only those that were set, so that a preset of ours can decide the rest. */
#ifndef NVT_GST_PROPERTIES_H
#define NVT_GST_PROPERTIES_H

#include "common/property_values.h"
#include "element.h"

void gst_nvt_install_properties(GstNvtEncClass *class);

/** Those that were set, by name. */
GstStructure *gst_nvt_properties_copy(GstNvtEnc *self);

/** A property whose default is 0. */
int gst_nvt_property_number(GstNvtEnc *self, const char *name);

#endif
