/** @file
 *  The few syntax elements of H.264 and HEVC that are read from an input's NAL units. Any bytes may be given. */
#ifndef NVT_BITSTREAM_SYNTAX_H
#define NVT_BITSTREAM_SYNTAX_H

#include "bitstream/nal.h"

typedef struct nvt_set_ids {
    int own; /* -1 if the unit is no parameter set of the base layer, or is malformed */
    int sps; /* that a PPS refers to; else -1 */
} nvt_set_ids;

nvt_set_ids nvt_parameter_set_ids(nvt_codec codec, const nvt_nal_unit *unit);

/** Whether an H.264 SPS lets pictures be coded as fields. */
bool nvt_h264_allows_fields(const nvt_nal_unit *sps);

enum { NVT_SEI_USER_DATA = 5, NVT_SEI_RECOVERY_POINT = 6 };

/** The payload of the first message of that type, if the unit is an H.264 SEI that has one; else NULL. */
const uint8_t *nvt_h264_find_sei(const nvt_nal_unit *unit, size_t type, size_t *size);

#endif
