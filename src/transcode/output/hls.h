/** @file
 *  The playlists of HLS (RFC 8216). */
#ifndef NVT_TRANSCODE_OUTPUT_HLS_H
#define NVT_TRANSCODE_OUTPUT_HLS_H

#include "transcode/output/rendition.h"

#include <libavutil/bprint.h>

/** Lists the renditions that have a segment. */
void nvt_hls_print_master(const nvt_presentation *presentation, AVBPrint *out);

void nvt_hls_print_media(const nvt_presentation *presentation, const nvt_rendition *rendition, AVBPrint *out);

#endif
