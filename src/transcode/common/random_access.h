/** @file
 *  Tells the key frames where a new decoder gives the same pictures as one that has seen all before. Containers also
 *  flag the start of an intra refresh, and pictures of codecs that keep more than decoder_state.h can carry over. */
#ifndef NVT_TRANSCODE_COMMON_RANDOM_ACCESS_H
#define NVT_TRANSCODE_COMMON_RANDOM_ACCESS_H

#include "transcode/common/decoder_state.h"

/** Whether a decoder of this codec can start anywhere but at the stream's start. */
bool nvt_codec_can_restart(enum AVCodecID codec);

/** Whether a decoder that is primed with the state before this packet can start at it. */
bool nvt_can_start_at(const nvt_decoder_state *state, const AVPacket *packet);

/** Whether it can also follow any other part of its stream, in a decoder that is not told of the jump. */
bool nvt_is_idr(const AVCodecParameters *codec, const AVPacket *packet);

/** Chunks start at fewer places than a decoder could: work folders depend on these rules, which must not change.
 *  Start it zeroed but for the codec. */
typedef struct nvt_random_access {
    const AVCodecParameters *codec;
    bool headers_changed; /* since the extradata */
} nvt_random_access;

/** Whether streams of this codec are cut into chunks. */
bool nvt_random_access_known(enum AVCodecID codec);

/** Whether a chunk may start from it. It must be shown every packet, in order. */
bool nvt_is_random_access_point(nvt_random_access *state, const AVPacket *packet);

/** Whether it is a picture of HEVC that follows a key frame, and refers to some from before that. */
bool nvt_is_rasl(const AVCodecParameters *codec, const AVPacket *packet);

#endif
