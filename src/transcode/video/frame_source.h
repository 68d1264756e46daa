/** @file
 *  The first stage of a pipeline: video packets in, the pictures of a range of time out, in display order.
 *
 *  Inverse telecine and a user's filter, which keep state, follow the decoder here.
 *  A picture waits for the next one where that is needed to deinterlace it or to know how long it is shown. One thread
 *  at a time. */
#ifndef NVT_TRANSCODE_VIDEO_FRAME_SOURCE_H
#define NVT_TRANSCODE_VIDEO_FRAME_SOURCE_H

#include "transcode/video/decoder.h"
#include "transcode/video/filter.h"

typedef struct nvt_frame_source nvt_frame_source;

/** In the video's time base. */
typedef struct nvt_time_range {
    int64_t from;    /* INT64_MIN takes every picture, and puts none before 0 */
    int64_t to;      /* INT64_MAX for the stream's end */
    int64_t preroll; /* pictures this much before from are given too */
} nvt_time_range;

typedef struct nvt_picture_mark {
    int64_t packet; /* counts from 1 since the source was opened or jumped; 0 if there was no such picture */
    int64_t time;
} nvt_picture_mark;

/** What the source has met in its range. */
typedef struct nvt_source_outcome {
    nvt_picture_mark opening; /* the first picture at or after from */
    nvt_picture_mark closing; /* the first picture at or after to */
    nvt_decoder_faults faults;
    bool checked;    /* the decoder would have noticed a broken picture */
    bool on_gpu;     /* NVDEC decodes now */
    bool can_rewind; /* with no picture lost */
} nvt_source_outcome;

/** @p video must outlive the source, and gives the decoder its rate, time base and origin. */
nvt_status nvt_frame_source_open(const nvt_video_params *video, nvt_decoder_params decoder, nvt_time_range range,
                                 nvt_frame_source **source, nvt_error *err);

/** Takes a packet's contents; NULL ends the stream. Receive until NVT_AGAIN before the next. */
nvt_status nvt_frame_source_send(nvt_frame_source *source, AVPacket *packet, nvt_error *err);

/** Lends the next picture until the next call. NVT_AGAIN if it needs a packet, and NVT_END after the range's last. */
nvt_status nvt_frame_source_receive(nvt_frame_source *source, nvt_source_picture *picture, nvt_error *err);

/** Ends the range early, for a chunk, before the packet of the picture at that time is sent. */
void nvt_frame_source_end_at(nvt_frame_source *source, int64_t to);

/** After NVT_END: the PTS of the first frame of the chunk that follows, or NVT_NO_PTS if none does. */
int64_t nvt_frame_source_next_chunk(const nvt_frame_source *source);

/** Pictures before this time will not be asked for again. */
void nvt_frame_source_release_before(nvt_frame_source *source, int64_t time);

/** No encoder needs the caller's picture with this tag any more, so a rewind need not give it again. */
void nvt_frame_source_forget(nvt_frame_source *source, int64_t tag);

/** Lets go of the pictures that it holds. Only a rewind, a jump or closing may follow. */
void nvt_frame_source_drop(nvt_frame_source *source);

/** As nvt_decoder_rewind(). */
nvt_status nvt_frame_source_rewind(nvt_frame_source *source, nvt_context *context, int held, nvt_error *err);

/** Begins another range, as nvt_decoder_jump() does. After false it can only be closed. */
bool nvt_frame_source_jump(nvt_frame_source *source, nvt_time_range range, const nvt_decoder_state *state,
                           const AVPacket *packet);

nvt_source_outcome nvt_frame_source_outcome(const nvt_frame_source *source);

void nvt_frame_source_close(nvt_frame_source **source);

#endif
