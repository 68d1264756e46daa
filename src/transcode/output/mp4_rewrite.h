/** @file
 *  Writes a finished MP4 or QuickTime file anew: a recording's fragments become one index in front, which editors need,
 *  and a track whose parameter sets changed gets them in every key frame. */
#ifndef NVT_TRANSCODE_OUTPUT_MP4_REWRITE_H
#define NVT_TRANSCODE_OUTPUT_MP4_REWRITE_H

#include "transcode/output/muxer.h"

/** Copies what @p finished wrote to its descriptor into @p fd. The result is FFmpeg's code. */
int nvt_mp4_rewrite(const nvt_output *output, const nvt_muxer *finished, int fd);

#endif
