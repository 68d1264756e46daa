/** @file
 *  What the stock properties and our own share: their flags, enum types and numeric values. */
#ifndef NVT_GST_COMMON_PROPERTY_VALUES_H
#define NVT_GST_COMMON_PROPERTY_VALUES_H

#include "common/types.h"

#define GST_NVT_PROPERTY_FLAGS (G_PARAM_READWRITE | GST_PARAM_MUTABLE_PLAYING)

/** The values of cc-insert. */
enum { GST_NVT_CAPTIONS_INSERT, GST_NVT_CAPTIONS_INSERT_AND_DROP, GST_NVT_CAPTIONS_DISABLED };

/** Any value of a number, boolean or enum type. */
double gst_nvt_value_number(const GValue *value);

/** The enum type whose nicks, parted by "|", count from 0. It is registered on first use. */
GType gst_nvt_enum_type(const char *property, const char *nicks);

#endif
