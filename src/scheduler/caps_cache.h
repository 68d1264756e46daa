/** @file
 *  What each back end can do on each GPU. NVENC's answers are remembered, since asking takes a session.
 *  Safe from any thread. */
#ifndef NVT_SCHEDULER_CAPS_CACHE_H
#define NVT_SCHEDULER_CAPS_CACHE_H

#include "scheduler/resource.h"

int nvt_caps_engines(const nvt_caps *caps);

/** NVT_OK with the caps, NVT_AGAIN if nobody has asked the card yet, or why the back end cannot use it. */
nvt_status nvt_caps_cache_get(const nvt_resource_model *model, const nvt_gpu *gpu, nvt_caps *caps, nvt_error *err);

/** For NVENC of version @p api. */
void nvt_caps_cache_store(const nvt_gpu *gpu, int api, const nvt_caps *caps);

/** Only this process remembers it, because a container can get that answer from a good card. */
void nvt_caps_cache_store_no_encoder(const nvt_gpu *gpu, const nvt_error *cause);

#endif
