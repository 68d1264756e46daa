/** @file
 *  AV1, by libaom. Pictures are coded in display order, which is also how NVENC's AV1 packets appear. */
#ifndef NVSIM_CODEC_AV1_H
#define NVSIM_CODEC_AV1_H

#include "codec.h"

enum {
    AV1_UNIT_SEQUENCE = 1,
    AV1_UNIT_DELIMITER = 2,
    AV1_UNIT_METADATA = 5,
    AV1_UNIT_WHOLE_FRAME = 6,
    AV1_UNIT_PADDING = 15
};

struct av1;

void av1_start_obu(struct bits *out, int type, size_t size);
void av1_headers(const struct stream_format *format, struct bits *out);

/** Appends the frame alone, with no delimiter or sequence header. Creates the state on first use. */
void av1_encode(struct av1 **state, const struct stream_format *format, const struct picture_request *request,
                struct bits *out);
void av1_destroy(struct av1 *av1);

#endif
