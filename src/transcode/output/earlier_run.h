/** @file
 *  Reads back the playlists that we wrote, to go on with them. */
#ifndef NVT_TRANSCODE_OUTPUT_EARLIER_RUN_H
#define NVT_TRANSCODE_OUTPUT_EARLIER_RUN_H

#include "transcode/output/rendition.h"

typedef struct nvt_earlier_run {
    const char *hls, *dash; /* paths, or NULL */
    const char *folder;     /* of the segments */
    bool fragments;         /* the new ones are MP4 */
    int64_t end;            /* gets where they are to start on the segments' clock, in microseconds */
} nvt_earlier_run;

/** Fills the empty renditions, which have their time bases. NVT_ERR_OUTPUT if the streams are others. */
nvt_status nvt_earlier_run_read(nvt_earlier_run *run, nvt_presentation *presentation, nvt_error *err);

/** The rendition's first initialisation segment, for av_free(); NULL if it cannot be read. */
uint8_t *nvt_earlier_header(const nvt_earlier_run *run, const nvt_rendition *rendition, int *size);

/** These add the segments that a text lists. False if it is not what we write. */
bool nvt_hls_parse_media(const char *text, nvt_rendition *rendition, int *target);
bool nvt_dash_parse_timeline(const char *text, nvt_rendition *rendition);

#endif
