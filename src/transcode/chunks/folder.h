/** @file
 *  A work folder, which any number of processes and machines may share. Each file gets its name when it is whole and on
 *  disk, and none is changed afterwards, so there are no locks.
 *
 *  "job" is the manifest, "rung-R" describes a rung's stream, "chunk-N-R" is a piece, and "end" counts the chunks. */
#ifndef NVT_TRANSCODE_CHUNKS_FOLDER_H
#define NVT_TRANSCODE_CHUNKS_FOLDER_H

#include "transcode/chunks/piece.h"
#include "transcode/chunks/plan.h"

typedef struct nvt_folder {
    const char *path; /* NULL for none */
    nvt_shard shard;  /* ours */
    int shards;       /* as it was begun */
} nvt_folder;

/** Checks "work-dir", "shard" and "join" against the other options, and touches no file. */
nvt_status nvt_folder_check_options(const nvt_settings *settings, nvt_error *err);

/** For join: completes the config from its work folder. */
nvt_status nvt_folder_recall(nvt_config *config, nvt_error *err);

/** Begins the folder with this plan, or checks that it is this job's and replaces the plan with the folder's. */
nvt_status nvt_folder_open(nvt_folder *folder, const nvt_settings *settings, nvt_chunk_plan *plan, nvt_error *err);

/** Names the shards whose chunks are not all there. */
nvt_status nvt_folder_check_complete(const nvt_folder *folder, int rungs, nvt_error *err);

/** Replaces the stream's description with the folder's. If that has none and @p offer, this one becomes it. */
nvt_status nvt_folder_describe(const nvt_folder *folder, int rung, bool offer, AVStream *stream, nvt_error *err);

nvt_status nvt_folder_note_end(const nvt_folder *folder, int64_t chunks, nvt_error *err);

/** False, with the piece closed, unless it is there and whole. */
bool nvt_folder_load(const nvt_folder *folder, int64_t chunk, int rung, nvt_piece *piece, nvt_label *label);

/** These give 0 or an AVERROR. */
int nvt_folder_begin_piece(const nvt_folder *folder, nvt_piece *piece);
int nvt_folder_store(const nvt_folder *folder, int64_t chunk, int rung, nvt_piece *piece, const nvt_label *label);

#endif
