/** @file
 *  The properties. An element stores only those that were set, so that a preset of ours can decide the rest. */
#ifndef NVT_GST_PROPERTIES_H
#define NVT_GST_PROPERTIES_H

#include "element.h"

#define GST_NVT_PROPERTY_FLAGS (G_PARAM_READWRITE | GST_PARAM_MUTABLE_PLAYING)

/** The values of cc-insert. */
enum { GST_NVT_CAPTIONS_INSERT, GST_NVT_CAPTIONS_INSERT_AND_DROP, GST_NVT_CAPTIONS_DISABLED };

void gst_nvt_install_properties(GstNvtEncClass *class);

/** Those that were set, by name. */
GstStructure *gst_nvt_properties_copy(GstNvtEnc *self);

/** Any value of a number, boolean or enum type. */
double gst_nvt_value_number(const GValue *value);

/** A property whose default is 0. */
int gst_nvt_property_number(GstNvtEnc *self, const char *name);

/** The enum type whose nicks, parted by "|", count from 0. It is registered on first use. */
GType gst_nvt_enum_type(const char *property, const char *nicks);

#endif
