/** @file
 *  One picture as a second of video in an input's own codec, which can be played in a loop. */
#ifndef NVT_TRANSCODE_FILLER_STILL_CLIP_H
#define NVT_TRANSCODE_FILLER_STILL_CLIP_H

#include "transcode/common/decoder_state.h"
#include "transcode/common/packet_queue.h"

#include <nvtranscode/base.h>

/** Fills a blank @p picture of the size, format and colours of @p model: black, with @p image fitted into it.
 *  @param image RGBA that is multiplied by its alpha, or NULL. */
nvt_status nvt_still_draw(const AVFrame *image, const AVFrame *model, AVFrame *picture, nvt_error *err);

/** Fills a blank @p picture with the last whole one of a group of packets; false if there is none.
 *  @param state that before the group. */
bool nvt_still_decode(const AVCodecParameters *codec, const nvt_decoder_state *state, const nvt_packet_queue *group,
                      AVFrame *picture);

/** Adds the packets to an empty @p clip. The first is a key frame with its own headers, and none is reordered. */
nvt_status nvt_still_encode(const AVFrame *picture, enum AVCodecID codec, AVRational rate, nvt_packet_queue *clip,
                            nvt_error *err);

/** Fills a blank packet with one of a clip, framed as a decoder in that state expects. False if memory ran out. */
bool nvt_still_packet(const AVPacket *encoded, const nvt_decoder_state *state, AVPacket *packet);

#endif
