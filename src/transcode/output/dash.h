/** @file
 *  The manifest of DASH (ISO/IEC 23009-1, live profile). */
#ifndef NVT_TRANSCODE_OUTPUT_DASH_H
#define NVT_TRANSCODE_OUTPUT_DASH_H

#include "transcode/output/rendition.h"

#include <libavutil/bprint.h>

/** Lists the renditions that have a segment. Each has just its first initialisation segment. */
void nvt_dash_print(const nvt_presentation *presentation, AVBPrint *out);

#endif
