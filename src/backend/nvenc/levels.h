/** @file
 *  The codecs' levels as NVENC has them.
 *
 *  Under constant quality the driver holds HEVC and AV1 below the bitrate of their level, and left to itself it takes
 *  the lowest level that holds the picture: 12 Mbit/s for 1080p30, whatever the quality. So we state a level wherever
 *  that one leaves too little room. */
#ifndef NVT_BACKEND_NVENC_LEVELS_H
#define NVT_BACKEND_NVENC_LEVELS_H

#include "core/settings.h"

typedef struct nvenc_level {
    int tenths; /* 4.1 is 41; 0 leaves it to the driver */
    bool high_tier;
} nvenc_level;

/** The options level and tier. */
nvenc_level nvenc_stated_level(const nvt_settings *settings);

bool nvenc_has_level(nvt_codec codec, int tenths);

/** The most bits a second that the codec's standard allows at a level that NVENC has. */
int64_t nvenc_level_bitrate(const nvt_settings *settings, nvenc_level level);

/** The highest peak rate that the driver takes at such a level, which for some codecs is less. */
int64_t nvenc_level_peak(const nvt_settings *settings, nvenc_level level);

/** Whether such a level holds the settings' max-size, frame rate, references and bitrates. */
bool nvenc_level_holds(const nvt_settings *settings, nvenc_level level);

/** The stated level, unless constant quality needs more room than the driver would leave it. */
nvenc_level nvenc_choose_level(const nvt_settings *settings);

/** The bits a second at which this level stops constant quality from growing; 0 if it does not, or max-bitrate does. */
int64_t nvenc_quality_ceiling(const nvt_settings *settings, nvenc_level level);

#endif
