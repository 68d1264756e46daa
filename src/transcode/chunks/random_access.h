/** @file
 *  Tells the key frames where a fresh decoder gives the same pictures as one that has seen all before. Containers also
 *  flag the start of an intra refresh, and frames whose parameter sets came long ago. */
#ifndef NVT_TRANSCODE_CHUNKS_RANDOM_ACCESS_H
#define NVT_TRANSCODE_CHUNKS_RANDOM_ACCESS_H

#include <libavcodec/avcodec.h>

#include <stdbool.h>

/** Start it zeroed but for the codec. */
typedef struct nvt_random_access {
    const AVCodecParameters *codec;
    bool headers_changed; /* since the extradata */
} nvt_random_access;

/** Whether streams of this codec can have any. */
bool nvt_random_access_known(enum AVCodecID codec);

/** It must be shown every packet, in order. */
bool nvt_is_random_access_point(nvt_random_access *state, const AVPacket *packet);

/** Whether it can also follow any other part of its stream, in a decoder that is not told of the jump. */
bool nvt_is_idr(const AVCodecParameters *codec, const AVPacket *packet);

#endif
