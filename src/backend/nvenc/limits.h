/** @file
 *  NVENC's rules that both the fitting of settings and the driver's config must obey. */
#ifndef NVT_BACKEND_NVENC_LIMITS_H
#define NVT_BACKEND_NVENC_LIMITS_H

#include "core/settings.h"

/** B-frames and lookahead together. */
#define NVENC_MAX_DELAY 31
/** The fewest kept pictures with which B-frames can be references. */
#define NVENC_B_REF_REFS 3
/** The fewest B-frames with which the temporal filter works. */
#define NVENC_FILTER_BFRAMES 4

/** The most B-frames that gop and refs leave room for. */
int nvenc_room_for_bframes(const nvt_settings *settings);

/** The side of a macroblock, coding tree block or superblock. */
int nvenc_block_size(nvt_codec codec);

/** How many blocks cover that many pixels. */
int nvenc_blocks(int pixels, int block);

/** 4.1 as 41; 0 for auto. */
int nvenc_level_tenths(const nvt_settings *settings);

#endif
