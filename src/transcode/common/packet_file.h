/** @file
 *  One stream's packets, parked in a file with no name until they can be muxed. All are added before any is taken.
 *  One thread at a time. */
#ifndef NVT_TRANSCODE_COMMON_PACKET_FILE_H
#define NVT_TRANSCODE_COMMON_PACKET_FILE_H

#include <nvtranscode/base.h>

#include <libavcodec/packet.h>

typedef struct nvt_packet_file nvt_packet_file;

/** Opens a file with no name on the disk of the path @p beside, or failing that in TMPDIR. -1 sets errno. */
int nvt_packet_file_create_fd(const char *beside);

nvt_status nvt_packet_file_open(const char *beside, nvt_packet_file **packet_file, nvt_error *err);

nvt_status nvt_packet_file_add(nvt_packet_file *packet_file, const AVPacket *packet, nvt_error *err);

/** Fills a blank packet with the next one, unless its DTS is after @p until: then, and at the end, NVT_END. */
nvt_status nvt_packet_file_take(nvt_packet_file *packet_file, int64_t until, AVPacket *packet, nvt_error *err);

void nvt_packet_file_close(nvt_packet_file **packet_file);

#endif
