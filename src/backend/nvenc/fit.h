/** @file
 *  Holds settings against a card's capabilities. No driver call, and no NVIDIA header. */
#ifndef NVT_BACKEND_NVENC_FIT_H
#define NVT_BACKEND_NVENC_FIT_H

#include "backend/backend.h"

/** nvt_backend.fit for the copy that speaks version @p api. */
nvt_status nvenc_fit(int api, const nvt_card *card, nvt_settings *settings, bool quiet, nvt_error *err);

/** Its part for size, max-size and fit-size. */
nvt_status nvenc_fit_size(const nvt_card *card, nvt_settings *settings, bool quiet, nvt_error *err);

#endif
