/** @file
 *  HEVC codes interlaced video as one picture for each field, and its decoder gives them so. This weaves each pair into
 *  an interlaced frame, in host memory. A key frame always begins a pair, so that it does not matter where decoding
 *  starts. */
#ifndef NVT_TRANSCODE_VIDEO_FIELDS_H
#define NVT_TRANSCODE_VIDEO_FIELDS_H

#include <libavcodec/avcodec.h>

#include <stdbool.h>

bool nvt_is_field(enum AVCodecID codec, const AVFrame *picture);

/** Whether nvt_weave_fields() made it. */
bool nvt_is_woven(const AVFrame *frame);

/** Takes the field in @p picture, which is blank at the end, and puts a frame there. A field with no partner has its
 *  lines doubled.
 *  @param held the field that waits for its partner; start it blank.
 *  @return 0, AVERROR(EAGAIN) if there is no frame yet, or AVERROR(ENOMEM). */
int nvt_weave_fields(AVFrame *held, AVFrame *picture);

#endif
