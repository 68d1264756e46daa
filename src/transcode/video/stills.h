/** @file
 *  The poster and the thumbnails. Every pipeline of a job offers its frames, in any order and perhaps twice; for each
 *  still the best and then earliest is kept, so the result is a serial run's. Safe from any thread. */
#ifndef NVT_TRANSCODE_VIDEO_STILLS_H
#define NVT_TRANSCODE_VIDEO_STILLS_H

#include "transcode/common/job_spec.h"
#include "transcode/common/message_list.h"

#include <pthread.h>

#define NVT_MAX_THUMBNAILS 20000

/** Full-range BT.601 in 4:2:0, as JPEG has it. */
typedef struct nvt_still {
    AVFrame *picture; /* NULL if there is none */
    int64_t time;     /* of its frame, in microseconds */
    int rank;
} nvt_still;

typedef struct nvt_stills {
    nvt_stills_spec spec;
    nvt_message_list *changes;
    int64_t poster_from; /* microseconds; frames from then on are preferred */
    int sheets;          /* that the stated duration will fill */

    pthread_mutex_t lock; /* until all pipelines are closed */
    nvt_still poster;
    nvt_still thumbnails[NVT_MAX_THUMBNAILS]; /* one for each interval */
    int64_t end;                              /* of the latest frame, in microseconds */
} nvt_stills;

/** Refuses files that cannot be written. Gives NULL if the job wants no stills. Destroy them even on failure.
 *  @param duration in seconds, or 0 if unknown. */
nvt_status nvt_stills_create(const nvt_job_spec *spec, double duration, nvt_message_list *changes, nvt_stills **stills,
                             nvt_error *err);

/** Calls @p visit with the name of each file that is to be written. It stops at a failure. */
nvt_status nvt_stills_visit(const nvt_stills *stills, nvt_status (*visit)(void *user, const char *name, nvt_error *err),
                            void *user, nvt_error *err);

/** A picture in that form, not filled; NULL if memory ran out. */
AVFrame *nvt_still_picture(int width, int height);

/** Once all pipelines are closed. */
nvt_status nvt_stills_write(const nvt_stills *stills, const nvt_settings *settings, nvt_error *err);

void nvt_stills_destroy(nvt_stills **stills);

#endif
