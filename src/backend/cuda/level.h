/** @file
 *  H.264's levels (Annex A), for the High profile. A level is ten times its name. */
#ifndef NVT_BACKEND_CUDA_LEVEL_H
#define NVT_BACKEND_CUDA_LEVEL_H

#include "core/settings.h"

#define NVT_HIGHEST_LEVEL 62

/** The lowest that holds a stream with these settings; the highest if none does. */
int nvt_least_level(const nvt_settings *settings);

/** That, or the one that is set if it is higher. */
int nvt_stream_level(const nvt_settings *settings);

/** How far up or down a vector may point, in quarter samples. */
int nvt_level_vertical_mv(int level);

#endif
