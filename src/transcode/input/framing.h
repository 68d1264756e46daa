/** @file
 *  Checks the chain of units that a container is made of: packs, pages, tags, boxes. Demuxers skip in silence to the
 *  next unit that they can read, and only a break in this chain tells such a hole from a pause in the recording. */
#ifndef NVT_TRANSCODE_INPUT_FRAMING_H
#define NVT_TRANSCODE_INPUT_FRAMING_H

#include "transcode/input/source.h"

#define NVT_NUT_SYNC_POINT "NK\xe4\xad\xee\xca\x45\x69"
#define NVT_NUT_INDEX "NX\xdd\x67\x2f\x23\xe6\x4e"

typedef enum nvt_framing_kind {
    NVT_FRAMING_NONE,
    NVT_FRAMING_ASF,
    NVT_FRAMING_AVI,
    NVT_FRAMING_DV,
    NVT_FRAMING_FLV,
    NVT_FRAMING_MATROSKA,
    NVT_FRAMING_MP4,
    NVT_FRAMING_NUT,
    NVT_FRAMING_OGG,
    NVT_FRAMING_PS,
    NVT_FRAMING_TS,
} nvt_framing_kind;

/** Without a descriptor only the stated size is known, and no other check finds anything. */
typedef struct nvt_framing {
    nvt_framing_kind kind;
    int fd;              /* or -1 */
    const uint8_t *head; /* NVT_HEAD_SIZE bytes */
    int unit_size;       /* where all units have the same: a TS or ASF packet, a DV frame */
} nvt_framing;

/** The bytes that the headers say there are, or 0. */
int64_t nvt_framing_stated_size(const nvt_framing *framing);

/** Whether the chain breaks between the positions of two packets. */
bool nvt_framing_breaks(const nvt_framing *framing, int64_t from, int64_t to);

/** Whether pictures were lost before the first packet and the first key frame, which lie at these positions. */
bool nvt_framing_start_is_lost(const nvt_framing *framing, int64_t first_packet, int64_t first_key);

/** Whether the file ends otherwise than a finished one does. @p last is the position of its last packet. */
bool nvt_framing_end_is_lost(const nvt_framing *framing, int64_t last);

/** MPEG-TS: whether the packet counter of @p pid skips inside a PES packet. It also skips where two streams were
 *  joined, but there only at the start of one. */
bool nvt_framing_counter_skips(const nvt_framing *framing, int pid, int64_t from, int64_t to);

/** MPEG-TS: whether a second recording begins here, with the counters of its tables and of @p pid at 0. */
bool nvt_framing_is_join(const nvt_framing *framing, int pid, int64_t from, int64_t to);

/** MPEG-TS: whether a PES packet of @p pid between two positions has a broken header, or one that has gone to another
 *  PID. The demuxer passes over all of such a packet. */
bool nvt_framing_pes_is_broken(const nvt_framing *framing, int pid, int64_t from, int64_t to);

/** ASF: whether the numbers of that stream's frames skip between two positions, or their parts do not fit together. */
bool nvt_framing_frames_skip(const nvt_framing *framing, int stream, int64_t from, int64_t to);

/** ASF: whether so many packets, from a position on, hold any of a stream whose number is not known. */
bool nvt_framing_has_other_stream(const nvt_framing *framing, const bool known[128], int64_t from, int packets);

/** AVI: whether the chain breaks anywhere. It reads a little of every chunk. */
bool nvt_framing_chunks_break(const nvt_framing *framing);

/** Fragmented MP4: the bytes of media in its fragments. Else 0. */
int64_t nvt_framing_fragment_bytes(const nvt_framing *framing);

#endif
