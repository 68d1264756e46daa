/** @file
 *  What a job has learnt from passes that missed a variable bitrate, and a work folder's keyfile of it. */
#ifndef NVT_TRANSCODE_WORKDIR_CORRECTIONS_H
#define NVT_TRANSCODE_WORKDIR_CORRECTIONS_H

#include "transcode/common/job_spec.h"
#include "transcode/workdir/keyfile.h"

enum { NVT_MOST_CORRECTIONS = 5, NVT_FURTHEST_AIM = 20 };

/** A rung's latest; all 0 if it has had none. */
typedef struct nvt_correction {
    double aim;         /* its bitrate_correction, within NVT_FURTHEST_AIM of 0 */
    double step;        /* by which that changed */
    double uncorrected; /* bits a second that the rung came to before that step */
} nvt_correction;

typedef struct nvt_corrections {
    int count;                           /* times that the job has started over */
    nvt_correction rungs[NVT_MAX_RUNGS]; /* the encoded ones */
} nvt_corrections;

/** These give 0 or an AVERROR, and leave out the count, which is in the file's name. */
int nvt_corrections_to_keyfile(const nvt_corrections *corrections, AVDictionary **keyfile);
int nvt_corrections_from_keyfile(const AVDictionary *keyfile, nvt_corrections *corrections);

#endif
