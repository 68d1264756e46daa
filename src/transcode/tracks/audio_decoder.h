/** @file
 *  Audio packets in, frames out, across changes of codec, rate and channels. One thread at a time. */
#ifndef NVT_TRANSCODE_TRACKS_AUDIO_DECODER_H
#define NVT_TRANSCODE_TRACKS_AUDIO_DECODER_H

#include "transcode/common/av_compat.h"

#include <nvtranscode/base.h>

typedef struct nvt_audio_format {
    enum AVCodecID codec; /* AV_CODEC_ID_NONE while it is not known */
    int rate, channels;
    uint64_t mask; /* AV_CH_*, or 0 */
} nvt_audio_format;

nvt_audio_format nvt_audio_format_of(const AVCodecParameters *parameters);

bool nvt_audio_format_differs(nvt_audio_format a, nvt_audio_format b);

typedef struct nvt_audio_decoder nvt_audio_decoder;

/** It may take the frame's contents. */
typedef nvt_status nvt_audio_consumer(void *user, AVFrame *frame, nvt_error *err);

/** Whether there is a decoder for it, which refuses its headers as wrong. */
bool nvt_audio_headers_are_broken(const AVCodecParameters *parameters);

/** NULL if this FFmpeg cannot decode it, or memory ran out.
 *  @param broadcast whether its codec may change with no other sign than the frames' headers. */
nvt_audio_decoder *nvt_audio_decoder_open(const AVStream *stream, bool broadcast, nvt_audio_consumer *consumer,
                                          void *user);

/** NULL is the end. @return NVT_DAMAGED if some of it did not decode; any status of the consumer. */
nvt_status nvt_audio_decoder_send(nvt_audio_decoder *decoder, const AVPacket *packet, nvt_error *err);

/** Whether it has met something that is valid, but that this FFmpeg does not implement. */
bool nvt_audio_decoder_lacks_feature(const nvt_audio_decoder *decoder);

/** Of the latest frame. A damaged one can seem to have any. */
nvt_audio_format nvt_audio_decoder_format(const nvt_audio_decoder *decoder);

/** Whether several frames in a row have had that format. */
bool nvt_audio_decoder_settled(const nvt_audio_decoder *decoder);

void nvt_audio_decoder_close(nvt_audio_decoder **decoder);

#endif
