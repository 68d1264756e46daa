/** @file
 *  Transcodes a range of a video stream: frame source, filter chain, and the rungs' encoders as the frames' consumer.
 *
 *  It knows nothing of files, so a pipeline can serve a whole input or one chunk after another. When a GPU fails it
 *  goes on from the last frame that it handed on. One thread at a time. */
#ifndef NVT_TRANSCODE_VIDEO_PIPELINE_H
#define NVT_TRANSCODE_VIDEO_PIPELINE_H

#include "transcode/common/stage_times.h"
#include "transcode/video/encoder_group.h"
#include "transcode/video/frame_source.h"

/** Not public. The output so far cannot be continued, and must be made anew. */
#define NVT_START_OVER ((nvt_status)101)

typedef struct nvt_pipeline nvt_pipeline;

/** What it points to must outlive the pipeline. */
typedef struct nvt_pipeline_params {
    const nvt_job_spec *spec;
    const nvt_video_params *video_params;
    const AVStream *stream;
    const nvt_decoder_state *decoder_state; /* before the first packet */
    nvt_encoder_group_params encoders;
    const nvt_rung *rungs;  /* one for each encoder */
    nvt_stage_times *times; /* it adds to the decoder's, the filters' and the encoder's */
    bool live;
    int decoder;         /* NVT_DECODER_AUTO and so on */
    int decoder_threads; /* or 0 */

    nvt_time_range range; /* a preroll is encoded too, and an IDR follows it */
    double segment;       /* seconds between IDRs that all rungs share, from the first frame; or 0 */
    bool segmented;       /* an output is HLS or DASH */

    bool fixed_headers;  /* other parameter sets cannot follow the first */
    bool can_start_over; /* the caller can redo the range when the pipeline cannot go on */
} nvt_pipeline_params;

/** Opens the encoders, which may wait for sessions, and then the decoder on their GPU. */
nvt_status nvt_pipeline_open(const nvt_pipeline_params *params, nvt_pipeline **pipeline, nvt_error *err);

const nvt_encoder_group *nvt_pipeline_encoder_group(const nvt_pipeline *pipeline);

/** Takes a packet's contents, starting at a key frame. NULL ends the input, and waits for the last packets.
 *  @return NVT_END once the range is complete; NVT_START_OVER. */
nvt_status nvt_pipeline_feed(nvt_pipeline *pipeline, AVPacket *packet, nvt_error *err);

/** After NVT_END, or before any packet: begins another range on the same sessions.
 *  @param first the time of the picture that segments are counted from; INT64_MIN for the range's own first.
 *  @param onward the next packet, if it lies after all those fed so far; else NULL. */
nvt_status nvt_pipeline_restart(nvt_pipeline *pipeline, const nvt_pipeline_params *params, int64_t first,
                                const AVPacket *onward, nvt_error *err);

/** Moves the range's end, before the packet of the picture at that time is fed. */
void nvt_pipeline_end_at(nvt_pipeline *pipeline, int64_t to);

nvt_source_outcome nvt_pipeline_outcome(const nvt_pipeline *pipeline);

/** The microseconds for which it has waited for its encoders since it was opened. */
int64_t nvt_pipeline_waited(const nvt_pipeline *pipeline);

/** Where its first encoder is now. */
nvt_placement nvt_pipeline_placement(const nvt_pipeline *pipeline);

/** Notes what was lost. Returns whether the decoder would have noticed a broken picture. */
bool nvt_pipeline_tell(const nvt_pipeline *pipeline, nvt_message_list *losses);

void nvt_pipeline_close(nvt_pipeline **pipeline);

#endif
