/** @file
 *  What one name among a job's outputs stands for: an output, or one for each rung. It gives them the streams that
 * their container holds, once those are fully described. The calls are those of sink.h. */
#ifndef NVT_TRANSCODE_OUTPUT_DESTINATION_H
#define NVT_TRANSCODE_OUTPUT_DESTINATION_H

#include "transcode/output/output.h"

typedef struct nvt_destination nvt_destination;

typedef struct nvt_destination_params {
    nvt_sink_params sink;
    int index;     /* of its name among the outputs */
    int companion; /* of a second playlist over the same segments, or -1 */
    bool retried;  /* it may be resumed after a failure */
} nvt_destination_params;

/** Touches no file yet. Close it even on failure. */
nvt_status nvt_destination_create(const nvt_destination_params *params, nvt_destination **destination, nvt_error *err);

/** Refuses what can be seen to fail. It may come again after nvt_destination_shut(). */
nvt_status nvt_destination_open(nvt_destination *destination, nvt_error *err);

/** @p resumption is NULL unless earlier packets have been lost to a failure. */
nvt_status nvt_destination_start(nvt_destination *destination, const AVFormatContext *stream_list,
                                 const nvt_output_start *resumption, nvt_error *err);

nvt_status nvt_destination_write(nvt_destination *destination, AVPacket *packet, nvt_error *err);
nvt_status nvt_destination_finish(nvt_destination *destination, bool whole, nvt_error *err);

/** Ends the outputs as a close would. */
void nvt_destination_shut(nvt_destination *destination);

/** The output of its first rung. */
const nvt_output *nvt_destination_output(const nvt_destination *destination);

/** After a start it holds packets, and connects to nothing, until it has seen a key frame of each rung. */
bool nvt_destination_is_writing(const nvt_destination *destination);

/** Sets the state of all its outputs. */
void nvt_destination_tell(nvt_destination *destination, int state);

/** After finish. */
int64_t nvt_destination_bytes(const nvt_destination *destination);
int nvt_destination_gaps(const nvt_destination *destination);
int64_t nvt_destination_dropped(const nvt_destination *destination);

void nvt_destination_close(nvt_destination **destination);

#endif
