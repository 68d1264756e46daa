/** @file
 *  One stream's packets, parked in a file with no name until they can be muxed. All are added before any is taken.
 *  One thread at a time. */
#ifndef NVT_TRANSCODE_SPOOL_H
#define NVT_TRANSCODE_SPOOL_H

#include <nvtranscode/base.h>

#include <libavcodec/packet.h>

typedef struct nvt_spool nvt_spool;

/** Opens a file with no name on the disk of the path @p beside, or failing that in TMPDIR. -1 sets errno. */
int nvt_spool_file(const char *beside);

nvt_status nvt_spool_open(const char *beside, nvt_spool **spool, nvt_error *err);

nvt_status nvt_spool_add(nvt_spool *spool, const AVPacket *packet, nvt_error *err);

/** Fills a blank packet with the next one, unless its DTS is after @p until: then, and at the end, NVT_END. */
nvt_status nvt_spool_take(nvt_spool *spool, int64_t until, AVPacket *packet, nvt_error *err);

void nvt_spool_close(nvt_spool **spool);

#endif
