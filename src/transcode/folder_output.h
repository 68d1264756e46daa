/** @file
 *  One output of a folder's run: whether the file that is there counts as done, and what the record learns of it. */
#ifndef NVT_TRANSCODE_FOLDER_OUTPUT_H
#define NVT_TRANSCODE_FOLDER_OUTPUT_H

#include "core/settings.h"
#include "core/wait.h"
#include "transcode/common/file_identity.h"
#include "transcode/folder_record.h"

typedef enum nvt_folder_action {
    NVT_FOLDER_MAKE,
    NVT_FOLDER_REPLACE, /* the file there is a trial of this input */
    NVT_FOLDER_KEEP,
} nvt_folder_action;

/** The caller sets the first four, and zeroes the rest. */
typedef struct nvt_folder_output {
    nvt_folder_record *record;
    const nvt_settings *settings; /* of this file's job */
    size_t folder_length;         /* what comes before the record's name in an output's path */
    const nvt_cancel *cancel;

    nvt_file_identity input;
    char range[64];
    char *options;
    char *partial; /* the name that a stopped job will leave, unless that is taken */
} nvt_folder_output;

/** Before the job. It removes the .partial file that a stopped run left of this input.
 *  @return NVT_DAMAGED, with NVT_FOLDER_KEEP and the losses in @p err, if the job that made the file ended so;
 *          NVT_ERR_OUTPUT if the file was made from something else. */
nvt_status nvt_folder_output_decide(nvt_folder_output *output, nvt_folder_action *action, nvt_error *err);

/** After the job: records what it left.
 *  @param message of the job's last report. */
void nvt_folder_output_record(nvt_folder_output *output, nvt_status outcome, const char *message);

void nvt_folder_output_free(nvt_folder_output *output);

#endif
