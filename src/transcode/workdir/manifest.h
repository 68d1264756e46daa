/** @file
 *  A work folder's keyfile "job": what is being made, from what, and how it is cut. */
#ifndef NVT_TRANSCODE_WORKDIR_MANIFEST_H
#define NVT_TRANSCODE_WORKDIR_MANIFEST_H

#include "transcode/common/chunk_plan.h"
#include "transcode/common/job_spec.h"
#include "transcode/workdir/keyfile.h"

/** Raise it when the folder's files change, or the places where an input is cut; and go on reading the earlier ones. */
#define NVT_WORKDIR_FORMAT 1

/** The caller frees it, also on failure. */
nvt_status nvt_manifest_make(const nvt_job_spec *spec, const nvt_chunk_plan *plan, AVDictionary **manifest,
                             nvt_error *err);

/** Checks its format, and reads the lengths of its plan and its number of shards. @p workdir is for messages. */
nvt_status nvt_manifest_read(const AVDictionary *manifest, const char *workdir, nvt_chunk_plan *plan, int *shards,
                             nvt_error *err);

/** A plan's `length` and `least` alone, under the manifest's keys. False for lack of memory, and for damage. */
bool nvt_manifest_add_lengths(AVDictionary **keyfile, const nvt_chunk_plan *plan);
bool nvt_manifest_read_lengths(const AVDictionary *keyfile, nvt_chunk_plan *plan);

/** Refuses another input, and unless only @p joining, other settings. */
nvt_status nvt_manifest_compare(const AVDictionary *kept, const AVDictionary *ours, bool joining, const char *workdir,
                                nvt_error *err);

/** For join: sets what the shards were told about the output. Of that, only the names of the files, and how audio is
 *  encoded, can be given anew. */
nvt_status nvt_manifest_load_config(const AVDictionary *manifest, const char *workdir, nvt_config *config,
                                    nvt_error *err);

#endif
