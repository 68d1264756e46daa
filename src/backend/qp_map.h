/** @file
 *  Regions of interest and QP maps, as offsets for a codec's blocks. */
#ifndef NVT_BACKEND_QP_MAP_H
#define NVT_BACKEND_QP_MAP_H

#include "backend/backend.h"

/** Fills an offset for each @p block x @p block pixels of the encoded picture, row by row, the counts rounded up.
 *  False, and the map is untouched, if the picture has neither regions nor a map. */
bool nvt_qp_map_fill(const nvt_picture *picture, nvt_size size, int block, int8_t *map);

#endif
