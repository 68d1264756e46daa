/** @file
 *  A destination on a thread of its own, so that it harms no other when it is slow or fails. With live input it drops
 *  what it cannot take, and is resumed after a failure; a file's job waits for it, and goes on without it.
 *  The calls are those of sink.h. */
#ifndef NVT_TRANSCODE_OUTPUT_BRANCH_H
#define NVT_TRANSCODE_OUTPUT_BRANCH_H

#include "transcode/output/destination.h"

typedef struct nvt_branch nvt_branch;

/** Close it even on failure. */
nvt_status nvt_branch_create(nvt_destination_params params, nvt_branch **branch, nvt_error *err);

/** @p stream_list must last until the branch is stopped. */
nvt_status nvt_branch_start(nvt_branch *branch, const AVFormatContext *stream_list, nvt_error *err);

/** Keeps a reference. @return NVT_OK, or why the branch has given up, or has been down for as long as "reconnect". */
nvt_status nvt_branch_write(nvt_branch *branch, const AVPacket *packet, nvt_error *err);

/** Lets it finish, and does not wait. */
void nvt_branch_end(nvt_branch *branch, bool whole);

/** Waits for it; without an end before, it does not finish. @return NVT_OK, or why something is missing from it. */
nvt_status nvt_branch_stop(nvt_branch *branch, nvt_error *err);

/** After a stop: makes it as it was when created. */
nvt_status nvt_branch_reset(nvt_branch *branch, nvt_error *err);

/** Not to be used while it runs. */
const nvt_destination *nvt_branch_destination(const nvt_branch *branch);

void nvt_branch_close(nvt_branch **branch);

#endif
