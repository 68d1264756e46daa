/** @file
 *  What earlier packets leave in a decoder beside pictures, so that a new one can start at a key frame in mid-stream.
 *  Chunks, "start" and replay all note the packets that they pass over, and prime the first that they decode.
 *
 *  | Codec            | Carried over                                                                 |
 *  | any              | The latest extradata and palette that came as a packet's side data           |
 *  | H.264, HEVC      | Parameter sets; x264's version, by which libavcodec works round its old bugs |
 *  | MPEG-1, 2 and 4  | Sequence and object headers; the encoder's name, for the same reason         |
 *  | Motion JPEG      | Quantisation and Huffman tables                                              |
 *
 *  random_access.h says for which codecs that is all. One thread at a time. */
#ifndef NVT_TRANSCODE_COMMON_DECODER_STATE_H
#define NVT_TRANSCODE_COMMON_DECODER_STATE_H

#include "bitstream/nal.h"
#include "bitstream/parameter_sets.h"
#include "core/av_packet.h"

/** Zeroed, it can be freed. Running out of memory is remembered, and told when a packet is primed. */
typedef struct nvt_decoder_state {
    enum AVCodecID codec;
    AVBufferRef *extradata; /* the stream's, or the latest new one; NULL for none */
    bool extradata_is_new;
    AVBufferRef *palette;
    struct nvt_kept_header *headers; /* the latest of each kind and id, in the order that a decoder needs */
    size_t header_count;
    bool out_of_memory;
} nvt_decoder_state;

/** The state at a stream's start. */
void nvt_decoder_state_init(nvt_decoder_state *state, const AVCodecParameters *codec);

/** Replaces what @p state holds. */
void nvt_decoder_state_copy(nvt_decoder_state *state, const nvt_decoder_state *from);

void nvt_decoder_state_free(nvt_decoder_state *state);

/** Takes in the next packet, in decoding order. */
void nvt_decoder_state_note(nvt_decoder_state *state, const AVPacket *packet);

/** Fills a blank packet with one that does to a new decoder what the noted packets and then this one would.
 *  False if memory ran out. */
bool nvt_decoder_state_prime(const nvt_decoder_state *state, const AVPacket *packet, AVPacket *primed);

/** Whether this packet lacks headers or a palette of its own, so that any before it may have set them. */
bool nvt_decoder_state_is_needed(const nvt_decoder_state *state, const AVPacket *packet);

/** Whether packets of this stream could change the state at all, except by new extradata. */
bool nvt_decoder_state_may_change(const nvt_decoder_state *state);

/** Whether the stream's headers allow interlaced pictures, as far as H.264 and MPEG-2 tell. */
bool nvt_decoder_state_allows_fields(const nvt_decoder_state *state);

/** The parameter sets of H.264 or HEVC that are in force. False unless they are complete, and fit. */
bool nvt_decoder_state_sets(const nvt_decoder_state *state, nvt_parameter_sets *sets);

/** Walks an H.264 or HEVC packet as a decoder in this state would. */
nvt_nal_reader nvt_decoder_state_units(const nvt_decoder_state *state, const AVPacket *packet);

/** The bytes that give each NAL unit's length, as avcC or hvcC states them; 0 for start codes. */
int nvt_length_size(enum AVCodecID codec, const uint8_t *extradata, size_t size);

#endif
