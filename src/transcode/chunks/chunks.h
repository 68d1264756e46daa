/** @file
 *  The video path that cuts a file at key frames, encodes the chunks in several pipelines at once, and joins them.
 *  It reads the video for itself, so the job's packets only set the pace. */
#ifndef NVT_TRANSCODE_CHUNKS_CHUNKS_H
#define NVT_TRANSCODE_CHUNKS_CHUNKS_H

#include "transcode/input/file_version.h"
#include "transcode/video/video_path.h"

/** What it points to must outlive the chunks. */
typedef struct nvt_chunks_params {
    nvt_pipeline_params serial; /* as the pipeline was opened */
    nvt_input *input;
    const nvt_file_version *version;
    double duration; /* in seconds, or 0 */
    int first_rung;  /* of this pass */
    int corrections; /* of the bitrate so far */
} nvt_chunks_params;

/** Takes over an open pipeline that has not been fed; for "join" there is none. Where a serial run is right, it leaves
 *  the pipeline, and gives no path. */
nvt_status nvt_chunks_open(const nvt_chunks_params *params, nvt_pipeline **pipeline, nvt_video_path **path,
                           nvt_error *err);

#endif
