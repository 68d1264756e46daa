/** @file
 *  The files under a folder, and the name of each one's output. */
#ifndef NVT_TRANSCODE_SCAN_H
#define NVT_TRANSCODE_SCAN_H

#include "core/settings.h"
#include "core/wait.h"

typedef struct nvt_scan_entry {
    char *input, *output;
    char *copy; /* the name that it gets if it is copied as it is */
    bool is_video;
    int error;        /* AVERROR(errno) for a folder or file that could not be looked at */
    int folders_made; /* above the output, counted by the caller */
} nvt_scan_entry;

typedef struct nvt_scan {
    nvt_scan_entry *entries; /* in order of their names; no two have the same output */
    size_t count, room;
    size_t output_folder_length; /* of the start that all outputs share, with its slash */
} nvt_scan;

/** Fills a zeroed scan, which is to be freed even on failure. It lists files that are no videos only if they are to be
 *  copied.
 *  @param extension of the outputs; NULL for each input's own where that can hold the codec, else Matroska's. */
nvt_status nvt_scan_list(const nvt_settings *settings, const char *extension, const nvt_cancel *cancel, nvt_scan *scan,
                         nvt_error *err);

void nvt_scan_free(nvt_scan *scan);

#endif
