/** @file
 *  NVENC's rules that both the fitting of settings and the driver's config must obey. */
#ifndef NVT_BACKEND_NVENC_LIMITS_H
#define NVT_BACKEND_NVENC_LIMITS_H

#include "core/settings.h"

/** B-frames and lookahead together. */
#define NVENC_MAX_DELAY 31
/** The fewest kept pictures with which B-frames can be references. */
#define NVENC_B_REF_REFS 3
/** The first effort at which H.264 has been seen to break when no B-frame is a reference. */
#define NVENC_SLOW_EFFORT 5
/** AV1 ignores both rate and quality from a peak of 624,230 kbit/s. */
#define NVENC_AV1_MAX_PEAK 600000000
/** The fewest B-frames with which the temporal filter works. */
#define NVENC_FILTER_BFRAMES 4

/** Whether the driver is known to be older than this branch, such as 550. */
bool nvenc_driver_before(int branch);

/** The most B-frames that gop and refs leave room for. */
int nvenc_room_for_bframes(const nvt_settings *settings);

/** The side of a macroblock, coding tree block or superblock. */
int nvenc_block_size(nvt_codec codec);

/** How many blocks cover that many pixels. */
int nvenc_blocks(int pixels, int block);

/** Constant quality, alone or beside a variable bitrate. */
bool nvenc_aims_at_quality(const nvt_settings *settings);

/** How many of the newest outputs must not be locked even after a successful submit. B-frames and lookahead must be
 *  settled. */
int nvenc_held_outputs(const nvt_settings *settings);

#endif
