/** @file
 *  One rung's packets of one chunk, in a file that one thread may read while another adds to it.
 *
 *  The format is kept for good, and little-endian. A packet is its size and key flag (32 bits each), its PTS, DTS and
 *  duration (64 each), and its data. The trailer ends the file: "NVTCHUNK", the fields below in their order, and a
 * CRC-32 of all before it. Results that are an int are 0 or an AVERROR. */
#ifndef NVT_TRANSCODE_WORKDIR_CHUNK_FILE_H
#define NVT_TRANSCODE_WORKDIR_CHUNK_FILE_H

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
typedef struct nvt_chunk_file {
    nvt_atomic_file file;
    bool temporary;       /* what has been read is not needed again */
    _Atomic int64_t size; /* of the whole packets so far */
    uint32_t crc;
    int64_t read, freed;
} nvt_chunk_file;

uint32_t nvt_crc(uint32_t crc, const uint8_t *data, size_t size);

int nvt_chunk_file_add(nvt_chunk_file *chunk_file, const AVPacket *packet);

/** Adds the trailer, and gives the file its name once it is on disk. */
int nvt_chunk_file_seal(nvt_chunk_file *chunk_file, const nvt_chunk_trailer *trailer, const char *path);

/** Checks the whole of a sealed file, which file.fd holds, and makes it ready to be read. */
int nvt_chunk_file_load(nvt_chunk_file *chunk_file, nvt_chunk_trailer *trailer);

static inline bool nvt_chunk_file_has_more(const nvt_chunk_file *chunk_file)
{
    return chunk_file->read < chunk_file->size;
}

/** Fills a blank packet; there must be more. */
int nvt_chunk_file_take(nvt_chunk_file *chunk_file, AVPacket *packet);

#endif
