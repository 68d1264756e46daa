/** @file
 *  From what was asked for to what is to be encoded. */
#ifndef NVT_CORE_RESOLVE_H
#define NVT_CORE_RESOLVE_H

#include "core/frame.h"
#include "core/settings.h"

/** Refuses settings that contradict each other, whatever the input and the card. */
nvt_status nvt_settings_check(const nvt_settings *settings, nvt_error *err);

/** Checks, then settles all that needs no card. Afterwards:
 *  - size and max_size have a width and height, even ones for 4:2:0, and pixel_aspect is the output's;
 *  - input_format, bit_depth, chroma, rate_control, frame_rate, time_base and color_range are not auto;
 *  - gop and intra_refresh are in frames. With intra refresh the GOP is infinite and refresh_length is set;
 *  - quality is NVT_AUTO unless it is to be used, which under vbr means beside the bitrate. Under qp, all of qp is set;
 *    lossless is qp 0. A bitrate of 0 under vbr or cbr is left to the encoder;
 *  - bframes is 0 where a feature excludes them, and so is lookahead under a low-latency tune, unless asked for. */
nvt_status nvt_settings_resolve(nvt_settings *settings, nvt_error *err);

/** The variable bitrate that a clip is to come to, or 0. A quality beside a bitrate lets it stay under. */
int64_t nvt_settings_average_bitrate(const nvt_settings *unresolved);

/** The format that an encoder with these resolved settings reads: NV12, P010, YUV444 or YUV444_16. */
nvt_format nvt_settings_surface(const nvt_settings *settings);

nvt_color nvt_settings_color(const nvt_settings *settings);

/** Whether the size or the pixel aspect differs, which only new parameter sets and an IDR can tell a decoder. */
bool nvt_settings_reshaped(const nvt_settings *before, const nvt_settings *after);

/** For a setting that the card or back end lacks. If the user asked for it, this fails with NVT_ERR_UNSUPPORTED and
 *  "NAME=VALUE: REASON". Otherwise it logs the step down, unless @p quiet, and the caller goes on to lower the field.
 */
nvt_status nvt_settings_lacks(const nvt_settings *settings, nvt_option_id id, bool quiet, nvt_error *err,
                              const char *reason, ...) __attribute__((format(printf, 5, 6)));

#endif
