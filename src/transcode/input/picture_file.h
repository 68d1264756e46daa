/** @file
 *  Finds a picture's file that was cut short, where FFmpeg decodes what there is and tells nothing. */
#ifndef NVT_TRANSCODE_INPUT_PICTURE_FILE_H
#define NVT_TRANSCODE_INPUT_PICTURE_FILE_H

#include <libavcodec/avcodec.h>

#include <stdbool.h>

/** Knows JPEG and EXR. The decoders of the other kinds fail by themselves. */
bool nvt_picture_file_is_cut(enum AVCodecID codec, const uint8_t *data, size_t size);

#endif
