/** @file
 *  The option "ladder", parsed. */
#ifndef NVT_TRANSCODE_COMMON_LADDER_SPEC_H
#define NVT_TRANSCODE_COMMON_LADDER_SPEC_H

#include "core/settings.h"

#include <libavutil/rational.h>

#define NVT_MAX_RUNGS 32
#define NVT_COPY_RUNG "copy"

typedef struct nvt_rung {
    char name[64]; /* "720p", "720p@30"; "720p-3000k" where two would have one name */
    bool copy;     /* it is the input's own video */
    nvt_size size;
    AVRational max_fps; /* 0/0 for no limit */
    bool half;
    int64_t bitrate; /* bits a second; 0 for the job's own rate or quality */
    int64_t peak;    /* likewise */

    /* Once the input is known. */
    int index; /* of its stream */
    int step;  /* it has one in so many of the job's frames */
} nvt_rung;

/** The videos that a job makes: the rungs of "ladder", or else just one. */
typedef struct nvt_ladder {
    bool named; /* there is a "ladder" */
    int count;
    nvt_rung rungs[NVT_MAX_RUNGS];
} nvt_ladder;

nvt_status nvt_ladder_parse(const nvt_settings *settings, nvt_ladder *ladder, nvt_error *err);

/** Its copy rung, or NULL. */
static inline const nvt_rung *nvt_ladder_copy(const nvt_ladder *ladder)
{
    for (int i = 0; i < ladder->count; i++)
        if (ladder->rungs[i].copy)
            return &ladder->rungs[i];
    return NULL;
}

#endif
