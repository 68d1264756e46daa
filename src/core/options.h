/** @file
 *  The options table, for configs and presets. */
#ifndef NVT_CORE_OPTIONS_H
#define NVT_CORE_OPTIONS_H

#include "core/settings.h"

/** Parses @p text into the option's field, which a failure leaves as it was. A TEXT field points at @p text. */
nvt_status nvt_settings_parse(nvt_settings *settings, nvt_option_id id, const char *text, nvt_error *err);

#endif
