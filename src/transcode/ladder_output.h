/** @file
 *  Gathers a job's rungs for its sink. Those of earlier passes wait in packet files, and are muxed along with the last.
 */
#ifndef NVT_TRANSCODE_LADDER_OUTPUT_H
#define NVT_TRANSCODE_LADDER_OUTPUT_H

#include "transcode/common/packet_file.h"
#include "transcode/ladder.h"
#include "transcode/output/sink.h"
#include "transcode/video/encoder_group.h"
#include "transcode/video/rate_range.h"

typedef struct nvt_waiting_rung {
    nvt_packet_file file;
    AVPacket *next; /* blank until it has been read; NULL if the rung does not wait */
} nvt_waiting_rung;

typedef struct nvt_rung_sums {
    int64_t frames, bytes;
    int64_t set_bytes;    /* of those, in parameter sets */
    nvt_rate_range range; /* the owner sets its limits when a pass has begun */
} nvt_rung_sums;

/** Start it zeroed but for the monitor. */
typedef struct nvt_ladder_output {
    const nvt_settings *settings;
    nvt_monitor *monitor;
    AVRational time_base; /* of the video */
    nvt_sink *sink;
    AVFormatContext *stream_list; /* a stream for each rung, then the tracks */
    int rungs;
    int streams[NVT_MAX_RUNGS]; /* of the present pass's rungs */
    int leader;                 /* the one among them that comes first in the ladder */
    bool waits;                 /* the pass is not the last */
    nvt_waiting_rung waiting[NVT_MAX_RUNGS];
    nvt_rung_sums sums[NVT_MAX_RUNGS]; /* by stream; to be read when the pass has ended */
    int64_t began;                     /* the leader's first PTS; likewise */
    _Atomic int64_t frames, reached;   /* of the leader; the latter in its time base */
    _Atomic int64_t writing;           /* microseconds in which the leader's packets were being written */
} nvt_ladder_output;

/** Refuses an output that cannot be written. */
nvt_status nvt_ladder_output_open(nvt_ladder_output *output, const nvt_input *input, const nvt_ladder *ladder,
                                  nvt_error *err);

/** Begins a pass over the rungs with these streams in the stream list, which have been described. */
nvt_status nvt_ladder_output_begin_pass(nvt_ladder_output *output, const int *streams, int count, bool last,
                                        const nvt_video_params *video_params, nvt_error *err);

/** The nvt_take_fn for that pass's encoders. */
nvt_status nvt_ladder_output_take(void *output, AVPacket *packet, nvt_error *err);

/** After the last pass: writes what the packet files still hold, or unless @p whole leaves that out. */
nvt_status nvt_ladder_output_finish(nvt_ladder_output *output, bool whole, nvt_error *err);

/** Throws away all that was written. */
nvt_status nvt_ladder_output_start_over(nvt_ladder_output *output, nvt_error *err);

void nvt_ladder_output_close(nvt_ladder_output *output);

#endif
