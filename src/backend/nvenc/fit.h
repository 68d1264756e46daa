/** @file
 *  NVENC's own rules for settings, beyond its caps. No driver call, and no NVIDIA header. */
#ifndef NVT_BACKEND_NVENC_FIT_H
#define NVT_BACKEND_NVENC_FIT_H

#include "backend/backend.h"

/** nvt_backend.fit for one copy of the back end. */
nvt_status nvenc_fit(const nvt_backend *copy, const nvt_card *card, nvt_settings *settings, bool quiet, nvt_error *err);

extern const nvt_option_id nvenc_options[];

#endif
