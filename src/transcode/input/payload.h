/** @file
 *  Finds damage inside a video packet without decoding it. NVDEC conceals errors in silence, and some software decoders
 *  pass over a packet in which they find no picture. */
#ifndef NVT_TRANSCODE_INPUT_PAYLOAD_H
#define NVT_TRANSCODE_INPUT_PAYLOAD_H

#include <libavcodec/avcodec.h>

#include <stdbool.h>

typedef enum nvt_payload {
    NVT_PAYLOAD_UNKNOWN, /* another codec, headers alone, or a picture that a decoder may rightly leave out */
    NVT_PAYLOAD_PICTURE, /* a frame or field to be shown */
    NVT_PAYLOAD_BROKEN,
} nvt_payload;

/** Knows H.264, HEVC, and MPEG-1, 2 and 4. */
nvt_payload nvt_payload_inspect(const AVCodecParameters *codec, const uint8_t *data, size_t size);

/** For a packet with start codes that is not marked as a key frame: whether it has what only a key frame would. Then
 *  the stream did not merely begin between two. */
bool nvt_payload_was_key_frame(enum AVCodecID codec, const uint8_t *data, size_t size);

#endif
