/** @file
 *  The library's options as the properties call for them, and what it takes to get from one set to another. */
#ifndef NVT_GST_OPTIONS_H
#define NVT_GST_OPTIONS_H

#include "common/option_set.h"
#include "element.h"

/** The caller clears the result. */
GstNvtOptions gst_nvt_options_from_properties(GstNvtEnc *self);

void gst_nvt_options_clear(GstNvtOptions *options);

nvt_status gst_nvt_options_to_config(const GstNvtOptions *options, nvt_config **config, nvt_error *err);

/** Whether the library takes the value of each property, so that a mistake is refused before any data flows. */
nvt_status gst_nvt_options_check(GstNvtEnc *self, nvt_error *err);

/** True if a running encoder can make the step. @p changes is then what to update it with, or NULL for nothing. */
bool gst_nvt_options_live_changes(const GstNvtOptions *from, const GstNvtOptions *to, nvt_config **changes);

#endif
