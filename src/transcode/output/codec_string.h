/** @file
 *  Codecs as RFC 6381 names them. Players choose a rendition by this, before they have seen any of it. */
#ifndef NVT_TRANSCODE_OUTPUT_CODEC_STRING_H
#define NVT_TRANSCODE_OUTPUT_CODEC_STRING_H

#include <libavcodec/avcodec.h>

#define NVT_CODEC_STRING_SIZE 48

/** @p header is that of an MP4, and is needed for HEVC and AV1; else it may be NULL. Gives "" if it cannot tell. */
void nvt_codec_string(const AVCodecParameters *codec, const uint8_t *header, size_t size,
                      char name[NVT_CODEC_STRING_SIZE]);

#endif
