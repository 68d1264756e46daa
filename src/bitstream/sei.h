/** @file
 *  Side data as SEI messages or metadata OBUs. We write them ourselves, so that they are the same on every back end and
 *  driver, and sit with their own picture however it was reordered. */
#ifndef NVT_BITSTREAM_SEI_H
#define NVT_BITSTREAM_SEI_H

#include "bitstream/writer.h"
#include "core/frame.h"

/** Starts zeroed. */
typedef struct nvt_hdr {
    nvt_mastering_display display;
    nvt_light_level light;
    bool has_display, has_light;
} nvt_hdr;

/** Takes over the HDR data in @p list; true if that changed anything. */
bool nvt_hdr_update(nvt_hdr *hdr, const nvt_side_data *list);

/** Writes @p hdr, unless it is NULL, and the captions and user data of @p list, for a picture of this temporal layer.
 */
void nvt_put_sei(nvt_writer *writer, const nvt_hdr *hdr, const nvt_side_data *list, int layer);

#endif
