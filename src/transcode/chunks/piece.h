/** @file
 *  One rung's packets of one chunk, in a file that one thread may read while another adds to it.
 *
 *  The format is kept for good, and little-endian. A packet is its size and key flag (32 bits each), its PTS, DTS and
 *  duration (64 each), and its data. The label ends the file: "NVTCHUNK", the fields below in their order, and a CRC-32
 *  of all before it. Results that are an int are 0 or an AVERROR. */
#ifndef NVT_TRANSCODE_CHUNKS_PIECE_H
#define NVT_TRANSCODE_CHUNKS_PIECE_H

#include "transcode/io/staging.h"

#include <libavcodec/packet.h>

#include <stdatomic.h>

enum { NVT_PIECE_UNCHECKED = 1, NVT_PIECE_NVDEC = 2, NVT_PIECE_NVENC = 4 };

typedef struct nvt_label {
    int64_t from, to;
    uint32_t input;            /* a CRC-32 of the packets that it was made from */
    uint32_t broken, mistimed; /* pictures, as the decoder counted them */
    uint32_t flags;
} nvt_label;

/** Start it zeroed but for file.fd, which is -1. */
typedef struct nvt_piece {
    nvt_staged file;
    bool temporary;       /* what has been read is not needed again */
    _Atomic int64_t size; /* of the whole packets so far */
    uint32_t crc;
    int64_t read, freed;
} nvt_piece;

uint32_t nvt_crc(uint32_t crc, const uint8_t *data, size_t size);

int nvt_piece_add(nvt_piece *piece, const AVPacket *packet);

/** Adds the label, and gives the file its name once it is on disk. */
int nvt_piece_seal(nvt_piece *piece, const nvt_label *label, const char *path);

/** Checks the whole of a sealed file, which file.fd holds, and makes it ready to be read. */
int nvt_piece_load(nvt_piece *piece, nvt_label *label);

static inline bool nvt_piece_has_more(const nvt_piece *piece)
{
    return piece->read < piece->size;
}

/** Fills a blank packet; there must be more. */
int nvt_piece_take(nvt_piece *piece, AVPacket *packet);

#endif
