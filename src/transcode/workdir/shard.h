/** @file
 *  The option "shard": one process's share of a work folder's chunks. */
#ifndef NVT_TRANSCODE_WORKDIR_SHARD_H
#define NVT_TRANSCODE_WORKDIR_SHARD_H

#include <nvtranscode/base.h>

typedef struct nvt_shard {
    int index, count; /* 0 and 0 for none */
} nvt_shard;

nvt_status nvt_shard_parse(const char *text, nvt_shard *shard, nvt_error *err);

#endif
