/** @file
 *  Gathers a job's rungs for its sink. Those of earlier passes wait in spools, and are muxed along with the last. */
#ifndef NVT_TRANSCODE_GATHER_H
#define NVT_TRANSCODE_GATHER_H

#include "transcode/bank.h"
#include "transcode/ladder.h"
#include "transcode/spool.h"

/** Start it zeroed. */
typedef struct nvt_gather {
    const nvt_settings *settings;
    nvt_sink *sink;
    AVFormatContext *layout; /* a stream for each rung, then the tracks */
    int rungs;
    int first; /* the present pass's first rung; the pass that has rung 0 is the last */
    nvt_spool *spools[NVT_MAX_RUNGS];
    AVPacket *packet;
    _Atomic int64_t frames, reached; /* of the pass's first rung; the latter in its time base */
} nvt_gather;

/** Refuses an output that cannot be written. */
nvt_status nvt_gather_open(nvt_gather *output, const nvt_reader *reader, const nvt_ladder *ladder, nvt_error *err);

/** Begins a pass over the rungs from @p first on, whose streams in the layout have been described. */
nvt_status nvt_gather_begin_pass(nvt_gather *output, int first, int count, const nvt_recipe *recipe,
                                 const AVStream *source, nvt_error *err);

/** The nvt_take_fn for that pass's encoders. */
nvt_status nvt_gather_take(void *output, AVPacket *packet, nvt_error *err);

/** After the last pass: writes what the spools still hold, or unless @p whole leaves that out. */
nvt_status nvt_gather_finish(nvt_gather *output, bool whole, nvt_error *err);

/** Throws away all that was written. */
nvt_status nvt_gather_start_over(nvt_gather *output, nvt_error *err);

void nvt_gather_close(nvt_gather *output);

#endif
