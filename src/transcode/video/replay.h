/** @file
 *  The packets that a decoder may have to decode again, so that it can start anew without seeking.
 *
 *  Packets are numbered from 1 as they are added. The journal holds those from `oldest` on, and `next` is the one to
 *  decode. Releasing moves `oldest` up to a key frame at which a decoder can start, and rewinding moves `next` back
 *  to `oldest`. A journal that grows too large is cut at `next` instead, and is not `whole` until a later key frame has
 *  been released. One thread at a time. */
#ifndef NVT_TRANSCODE_VIDEO_REPLAY_H
#define NVT_TRANSCODE_VIDEO_REPLAY_H

#include "transcode/common/packet_queue.h"
#include "transcode/common/random_access.h"

typedef struct nvt_replay {
    nvt_packet_queue packets; /* an entry's time is that of its frame, once that has been decoded */
    nvt_decoder_state state;  /* before the oldest packet */
    bool any_key;             /* every key frame counts, though a decoder may take some pictures to recover from it */
    int64_t oldest;
    int64_t next;
    int64_t repeated;     /* packets before this one were decoded before the last rewind */
    int64_t release_time; /* of the earliest key frame that has not been released; INT64_MAX for none */
    bool whole;           /* decoding from the oldest packet gives every frame that has not been released */
} nvt_replay;

/** @p state is that before the first packet, and is copied. */
void nvt_replay_init(nvt_replay *replay, const nvt_decoder_state *state, bool any_key);
void nvt_replay_free(nvt_replay *replay);

/** Takes the packet's contents. False if memory ran out. */
bool nvt_replay_add(nvt_replay *replay, AVPacket *packet);

/** The packet to decode, borrowed, which then counts as decoded; NULL if there is none. */
AVPacket *nvt_replay_advance(nvt_replay *replay);

/** A packet that has been decoded and is still held, or NULL. */
const nvt_packet_queue_entry *nvt_replay_find(const nvt_replay *replay, int64_t number);

/** Notes the time of a packet's frame, if the packet is still held. */
void nvt_replay_set_time(nvt_replay *replay, int64_t number, int64_t time);

/** Frees the packets before the last key frame at or before that time. */
void nvt_replay_release_before(nvt_replay *replay, int64_t time);

/** Empties a decoded packet that no rewind will need, nor any other packet. It keeps its number. */
void nvt_replay_forget(nvt_replay *replay, int64_t number);

/** Frees the packets that have been decoded, needed or not. */
void nvt_replay_cut(nvt_replay *replay);

/** Frees all packets. The next to be added must be a key frame's, with this state before it. */
void nvt_replay_jump(nvt_replay *replay, const nvt_decoder_state *state);

void nvt_replay_rewind(nvt_replay *replay);

/** The time of the key frame from which a rewind decodes; AV_NOPTS_VALUE at the stream's start, or if it is unknown. */
int64_t nvt_replay_start_time(const nvt_replay *replay);

#endif
