/** @file
 *  Notices an input file that changes under its job, which opens it several times and may wait long in between. */
#ifndef NVT_TRANSCODE_INPUT_FILE_VERSION_H
#define NVT_TRANSCODE_INPUT_FILE_VERSION_H

#include "transcode/input/input.h"

#include <sys/stat.h>

typedef struct nvt_file_version {
    bool known; /* the input is a regular file, and not a live one */
    struct stat about;
} nvt_file_version;

nvt_file_version nvt_file_version_of(const nvt_input *input);

/** For an input that has been opened again: NVT_ERR_INPUT if its name led to another file. */
nvt_status nvt_file_version_check_reopened(const nvt_file_version *version, const nvt_input *input, nvt_error *err);

/** After reading: NVT_ERR_INPUT if the file was replaced or written to. It may wait a moment for a writer.
 *  @param may_grow the job had all that it wanted before the file's end. */
nvt_status nvt_file_version_check_read(const nvt_file_version *version, const nvt_input *input, bool may_grow,
                                       nvt_error *err);

#endif
