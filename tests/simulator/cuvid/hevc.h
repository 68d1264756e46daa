#ifndef NVSIM_CUVID_HEVC_H
#define NVSIM_CUVID_HEVC_H

#include "cuvid/picture.h"

/** Appends a VPS, an SPS that lists no reference pictures, and a PPS with that many extra slice header bits. */
void put_hevc_sets(struct rebuild *rebuild, const CUVIDHEVCPICPARAMS *p, unsigned pps_id, int extra_bits);

#endif
