/** @file
 *  One stream's packets in a file, which one thread may read while another adds to it: a chunk, or a rung that waits
 *  for a later pass. A temporary one has no name and no trailer.
 *
 *  The format is kept for good, and little-endian. A packet is its size and flags (32 bits each), its PTS, DTS and
 *  duration (64 each), and its data. The trailer ends the file: "NVTCHUNK", the fields below in their order, and a
 *  CRC-32 of all before it. Results that are an int are 0 or an AVERROR. */
#ifndef NVT_TRANSCODE_COMMON_PACKET_FILE_H
#define NVT_TRANSCODE_COMMON_PACKET_FILE_H

#include "transcode/common/atomic_file.h"

#include <libavcodec/packet.h>

#include <stdatomic.h>

enum { NVT_CHUNK_FILE_UNCHECKED = 1, NVT_CHUNK_FILE_NVDEC = 2, NVT_CHUNK_FILE_NVENC = 4, NVT_CHUNK_FILE_CUDA = 8 };

typedef struct nvt_chunk_trailer {
    int64_t from, to;
    uint32_t input;            /* a CRC-32 of the packets that it was made from */
    uint32_t broken, mistimed; /* pictures, as the decoder counted them */
    uint32_t flags;
} nvt_chunk_trailer;

/** Start it zeroed but for file.fd, which is -1. */
typedef struct nvt_packet_file {
    nvt_atomic_file file;
    bool temporary;       /* what has been read is not needed again */
    _Atomic int64_t size; /* of the whole packets so far */
    uint32_t crc;
    int64_t read, freed;
} nvt_packet_file;

uint32_t nvt_crc(uint32_t crc, const uint8_t *data, size_t size);

/** On the disk of the path @p beside, or failing that in TMPDIR. */
int nvt_packet_file_open_temporary(nvt_packet_file *file, const char *beside);

int nvt_packet_file_add(nvt_packet_file *file, const AVPacket *packet);

/** Adds the trailer, and gives the file its name once it is on disk. */
int nvt_packet_file_seal(nvt_packet_file *file, const nvt_chunk_trailer *trailer, const char *path);

/** Checks the whole of a sealed file, which file.fd holds, and makes it ready to be read. */
int nvt_packet_file_load(nvt_packet_file *file, nvt_chunk_trailer *trailer);

static inline bool nvt_packet_file_has_more(const nvt_packet_file *file)
{
    return file->read < file->size;
}

/** Fills a blank packet; there must be more. */
int nvt_packet_file_take(nvt_packet_file *file, AVPacket *packet);

#endif
