/** @file
 *  What a job has learnt from passes that missed a variable bitrate, and a work folder's keyfile of it. */
#ifndef NVT_TRANSCODE_WORKDIR_CORRECTIONS_H
#define NVT_TRANSCODE_WORKDIR_CORRECTIONS_H

#include "transcode/common/job_spec.h"
#include "transcode/workdir/keyfile.h"

enum { NVT_MOST_CORRECTIONS = 2, NVT_FURTHEST_AIM = 20 };

typedef struct nvt_corrections {
    int count;                         /* times that it has started over */
    double aims[NVT_MAX_RUNGS];        /* each encoded rung's bitrate_correction, within NVT_FURTHEST_AIM of 0 */
    double uncorrected[NVT_MAX_RUNGS]; /* bits a second that each came to before its first correction */
} nvt_corrections;

/** These give 0 or an AVERROR, and leave out the count, which is in the file's name. */
int nvt_corrections_to_keyfile(const nvt_corrections *corrections, AVDictionary **keyfile);
int nvt_corrections_from_keyfile(const AVDictionary *keyfile, nvt_corrections *corrections);

#endif
