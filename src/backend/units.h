/** @file
 *  Walks the NAL units of Annex B data, or the OBUs of AV1. */
#ifndef NVT_BACKEND_UNITS_H
#define NVT_BACKEND_UNITS_H

#include "core/settings.h"

typedef enum nvt_unit_kind {
    NVT_UNIT_OTHER,
    NVT_UNIT_DELIMITER,
    NVT_UNIT_VPS,
    NVT_UNIT_SPS, /* AV1: the sequence header */
    NVT_UNIT_PPS,
    NVT_UNIT_PICTURE, /* a slice, or the start of an AV1 frame */
    NVT_UNIT_IDR,     /* an IDR slice */
} nvt_unit_kind;

typedef struct nvt_unit {
    const uint8_t *data; /* with its header, without a start code */
    size_t size;
    nvt_unit_kind kind;
} nvt_unit;

typedef struct nvt_units {
    nvt_codec codec;
    const uint8_t *at, *end;
} nvt_units;

/** False after the last. It stays inside the data, whatever that holds. */
bool nvt_units_next(nvt_units *units, nvt_unit *unit);

#endif
