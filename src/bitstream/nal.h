/** @file
 *  Walks NAL units, behind start codes or lengths, or the OBUs of AV1. */
#ifndef NVT_BITSTREAM_NAL_H
#define NVT_BITSTREAM_NAL_H

#include "core/settings.h"

typedef enum nvt_nal_kind {
    NVT_NAL_OTHER,
    NVT_NAL_DELIMITER,
    NVT_NAL_VPS,
    NVT_NAL_SPS, /* AV1: the sequence header */
    NVT_NAL_PPS,
    NVT_NAL_PICTURE, /* a slice, or the start of an AV1 frame */
    NVT_NAL_IDR,     /* an IDR slice */
} nvt_nal_kind;

typedef struct nvt_nal_unit {
    const uint8_t *data; /* with its header, without a start code */
    size_t size;
    nvt_nal_kind kind;
} nvt_nal_unit;

typedef struct nvt_nal_reader {
    nvt_codec codec;
    const uint8_t *at, *end;
    int length_size; /* bytes before each NAL unit that give its length; 0 for start codes */
} nvt_nal_reader;

/** False after the last. It stays inside the data, whatever that holds. */
bool nvt_nal_next(nvt_nal_reader *units, nvt_nal_unit *unit);

#endif
