/** @file
 *  A work folder, which any number of processes and machines may share. Each file gets its name when it is whole and on
 *  disk, and none is changed in place, so there are no locks.
 *
 *  "job" is the manifest, "rung-R" describes a rung's stream, "chunk-N-R" is a chunk file, and "end" counts the chunks.
 *  "correction-N" has the aims of the pass after the Nth that missed a bitrate. From pass 2 on, "corrected-plan"
 *  has the chunks' lengths, and "-pass-P" follows the names of the chunk files and of "end".
 */
#ifndef NVT_TRANSCODE_WORKDIR_WORKDIR_H
#define NVT_TRANSCODE_WORKDIR_WORKDIR_H

#include "transcode/common/chunk_plan.h"
#include "transcode/common/job_spec.h"
#include "transcode/common/packet_file.h"
#include "transcode/workdir/corrections.h"

#include <libavformat/avformat.h>

typedef struct nvt_workdir {
    const char *path; /* NULL for none */
    int shards;       /* as it was begun */
    int corrections;  /* of the bitrate before this pass */
} nvt_workdir;

/** Whether release 0.1.0 began the folder, whose chunks then have its times. False for NULL. */
bool nvt_workdir_has_legacy_times(const char *path);

/** For join: completes the config from its work folder. */
nvt_status nvt_workdir_load_config(nvt_config *config, nvt_error *err);

/** The folder's latest; they stay as they are if it has none. */
nvt_status nvt_workdir_load_corrections(const char *path, nvt_corrections *corrections, nvt_error *err);

/** Stores them unless another process has stored those of that count, and then reads back what the folder holds. */
nvt_status nvt_workdir_offer_corrections(const char *path, nvt_corrections *corrections, nvt_error *err);

/** Begins the folder with this plan, or checks that it is this job's and replaces the plan with the folder's.
 *  The first pass with @p corrections may lengthen that. Each such pass removes the chunks of those before it. */
nvt_status nvt_workdir_open(nvt_workdir *workdir, const nvt_job_spec *spec, int corrections, nvt_chunk_plan *plan,
                            nvt_error *err);

/** Names the shards whose chunks are not all there. */
nvt_status nvt_workdir_check_complete(const nvt_workdir *workdir, int rungs, nvt_error *err);

/** Replaces the stream's description with the folder's. If that has none, this one becomes it, given the rung's
 *  @p settings; join has only NULL. */
nvt_status nvt_workdir_describe(const nvt_workdir *workdir, int rung, const nvt_settings *settings, AVStream *stream,
                                nvt_error *err);

/** For join: nvt_settings_average_bitrate() of those settings, or 0 if the folder does not tell. */
int64_t nvt_workdir_average_bitrate(const char *path, int rung);

nvt_status nvt_workdir_store_end(const nvt_workdir *workdir, int64_t chunks, nvt_error *err);

/** False, with the chunk file closed, unless it is there and whole. */
bool nvt_workdir_load(const nvt_workdir *workdir, int64_t chunk, int rung, nvt_packet_file *chunk_file,
                      nvt_chunk_trailer *trailer);

/** These give 0 or an AVERROR. */
int nvt_workdir_begin_chunk_file(const nvt_workdir *workdir, nvt_packet_file *chunk_file);
int nvt_workdir_store(const nvt_workdir *workdir, int64_t chunk, int rung, nvt_packet_file *chunk_file,
                      const nvt_chunk_trailer *trailer);

#endif
