/** @file
 *  Files of a folder that are copied as they are: side files, videos in a codec that is to be skipped, and originals
 *  whose output turned out larger. */
#ifndef NVT_TRANSCODE_FOLDER_COPY_H
#define NVT_TRANSCODE_FOLDER_COPY_H

#include "core/settings.h"
#include "core/wait.h"

/** Refuses those of the options for folders that are malformed, or that this job cannot use. */
nvt_status nvt_folder_options_check(const nvt_settings *settings, bool folder, nvt_error *err);

/** Sets @p codec to the name of the input's, if "skip-codec" lists it; else to NULL. */
nvt_status nvt_find_skipped_codec(const nvt_settings *settings, const nvt_cancel *cancel, const char **codec,
                                  nvt_error *err);

/** Whether @p path is a copy of the input, and not the input itself. */
bool nvt_is_copy(const nvt_settings *settings, const char *path);

/** Copies the input to @p path, which gets its name only when it is whole. */
nvt_status nvt_copy_input(const nvt_settings *settings, const char *path, bool replace, const nvt_cancel *cancel,
                          int64_t *bytes, nvt_error *err);

/** Under "keep-dates", gives a file the input's modification time, or warns. */
void nvt_keep_date(const nvt_settings *settings, const char *path);

#endif
