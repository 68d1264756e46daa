/** @file
 *  Sets and reads the library's options in a GstNvtOptions. */
#ifndef NVT_GST_COMMON_OPTION_SET_H
#define NVT_GST_COMMON_OPTION_SET_H

#include "common/types.h"

void gst_nvt_require(GstNvtOptions *options, const char *name, const char *format, ...) G_GNUC_PRINTF(3, 4);
void gst_nvt_prefer(GstNvtOptions *options, const char *name, const char *format, ...) G_GNUC_PRINTF(3, 4);

/** The required value, else the preferred one, else NULL. */
const char *gst_nvt_options_get(const GstNvtOptions *options, const char *name);

#endif
