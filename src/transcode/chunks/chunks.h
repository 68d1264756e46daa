/** @file
 *  A file's video, cut at key frames, encoded by several pipelines at once, and joined. To its job it looks like one
 *  pipeline. It reads the video for itself, so the job's packets only set the pace. One thread at a time. */
#ifndef NVT_TRANSCODE_CHUNKS_CHUNKS_H
#define NVT_TRANSCODE_CHUNKS_CHUNKS_H

#include "transcode/video/pipeline.h"

typedef struct nvt_chunks nvt_chunks;

/** What it points to must outlive the chunks. */
typedef struct nvt_chunks_params {
    nvt_pipeline_params serial; /* as the pipeline was opened */
    nvt_input *input;
    double duration; /* in seconds, or 0 */
    int first_rung;  /* of this pass */
} nvt_chunks_params;

/** Takes over an open pipeline that has not been fed; for "join" there is none. Where a serial run is right, it leaves
 *  the pipeline, and gives no chunks. */
nvt_status nvt_chunks_open(const nvt_chunks_params *params, nvt_pipeline **pipeline, nvt_chunks **chunks,
                           nvt_error *err);

/** As nvt_encoder_group_describe(). */
nvt_status nvt_chunks_describe(const nvt_chunks *chunks, int index, AVStream *stream, nvt_error *err);

/** As nvt_pipeline_feed(): hands on the video up to this packet's time, or with NULL all of it. */
nvt_status nvt_chunks_feed(nvt_chunks *chunks, const AVPacket *packet, nvt_error *err);

/** The same for one more second of video. */
nvt_status nvt_chunks_step(nvt_chunks *chunks, nvt_error *err);

/** After NVT_AGAIN: whether it was because the input did not bear cutting. */
bool nvt_chunks_uncuttable(nvt_chunks *chunks);

/** Sets backend, gpu, decoder and chunks. */
void nvt_chunks_report(const nvt_chunks *chunks, nvt_report *report);

/** As nvt_pipeline_tell(). */
bool nvt_chunks_tell(const nvt_chunks *chunks, nvt_message_list *losses);

void nvt_chunks_close(nvt_chunks **chunks);

#endif
