/** @file
 *  Whether HEVC in a container that states no length is cut off inside its last picture. Its decoder makes up the rest
 *  with no error. A whole picture decodes alike whatever bytes follow it, so it is decoded with two different ones. */
#ifndef NVT_TRANSCODE_INPUT_LAST_PICTURE_H
#define NVT_TRANSCODE_INPUT_LAST_PICTURE_H

#include "transcode/common/decoder_state.h"

/** Start it zeroed. */
typedef struct nvt_last_picture {
    nvt_decoder_state state;
    AVPacket *packet;
} nvt_last_picture;

/** Takes each of the video's packets in turn. False if memory ran out. */
bool nvt_last_picture_note(nvt_last_picture *last, const AVCodecParameters *codec, const AVPacket *packet);

bool nvt_last_picture_is_cut(const nvt_last_picture *last, const AVCodecParameters *codec);

void nvt_last_picture_free(nvt_last_picture *last);

#endif
