/** @file
 *  Where a job's time goes, so that it can say what limited its speed. */
#ifndef NVT_TRANSCODE_COMMON_STAGE_TIMES_H
#define NVT_TRANSCODE_COMMON_STAGE_TIMES_H

#include "core/wait.h"

#include <stdatomic.h>

typedef enum nvt_stage {
    NVT_STAGE_START,
    NVT_STAGE_INPUT,
    NVT_STAGE_DECODER,
    NVT_STAGE_FILTERS,
    NVT_STAGE_ENCODER,
    NVT_STAGE_TRACKS,
    NVT_STAGE_OUTPUT,
    NVT_STAGE_VIDEO, /* as the job's thread sees it: decoder, filters and encoder, perhaps on several threads */
    NVT_STAGES
} nvt_stage;

/** Microseconds. Start it zeroed; any thread may add to it. */
typedef struct nvt_stage_times {
    _Atomic int64_t spent[NVT_STAGES];
} nvt_stage_times;

/** Adds the time since @p mark, which becomes now, and returns it. */
static inline int64_t nvt_stage_ended(nvt_stage_times *times, nvt_stage stage, int64_t *mark)
{
    int64_t span = nvt_now() - *mark;
    *mark += span;
    times->spent[stage] += span;
    return span;
}

#endif
