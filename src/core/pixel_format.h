/** @file
 *  Our pixel formats in FFmpeg's terms. */
#ifndef NVT_CORE_PIXEL_FORMAT_H
#define NVT_CORE_PIXEL_FORMAT_H

#include <nvtranscode/frame.h>

#include <libavutil/pixfmt.h>

/** AV_PIX_FMT_NONE for VUYA, which FFmpeg 5 lacks. */
enum AVPixelFormat nvt_format_to_av(nvt_format format);

/** The format with the same layout, or 0. */
nvt_format nvt_format_from_av(enum AVPixelFormat format);

#endif
