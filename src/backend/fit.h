/** @file
 *  Holds resolved settings against a back end and a card, with no driver call. What the user asked for and the encoder
 *  lacks is refused; what a preset chose steps down in place. */
#ifndef NVT_BACKEND_FIT_H
#define NVT_BACKEND_FIT_H

#include "backend/backend.h"

/** The card's caps first, then the options that the back end does not declare, then the back end's own fit. */
nvt_status nvt_backend_fit(const nvt_backend *backend, const nvt_card *card, nvt_settings *settings, bool quiet,
                           nvt_error *err);

/** A fit under way. Checks can follow each other untested, since only the first refusal is kept. */
typedef struct nvt_fitting {
    nvt_settings *settings;
    const int32_t *caps; /* for the codec; NULL without a card */
    char encoder[192];   /* "the hevc encoder of NVIDIA L4 (NVENC API 13.0)" */
    const char *way_out; /* "another codec or GPU" */
    bool quiet;
    nvt_error *err;
    nvt_status status;
} nvt_fitting;

nvt_fitting nvt_fit_begin(const nvt_backend *backend, const nvt_card *card, nvt_settings *settings, bool quiet,
                          nvt_error *err);

/** Refuses or logs "OPTION=VALUE: ENCODER REASON". The caller then lowers the field in either case. */
void nvt_fit_lacks(nvt_fitting *fit, nvt_option_id id, const char *reason, ...) __attribute__((format(printf, 3, 4)));

/** Lowers @p value, the option's field, to @p most. */
void nvt_fit_at_most(nvt_fitting *fit, nvt_option_id id, int *value, int most);

/** Refuses a size outside this range, or under fit-size scales it in, keeping the displayed shape. */
void nvt_fit_size(nvt_fitting *fit, nvt_size least, nvt_size most);

/** The same for max-size, after the size. */
void nvt_fit_max_size(nvt_fitting *fit, nvt_size least, nvt_size most);

#endif
