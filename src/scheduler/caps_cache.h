/** @file
 *  What each GPU can do, remembered so that asking takes no session. Safe from any thread. */
#ifndef NVT_SCHEDULER_CAPS_CACHE_H
#define NVT_SCHEDULER_CAPS_CACHE_H

#include "core/caps.h"
#include "gpu/device.h"
#include "scheduler/cost.h"

nvt_engine nvt_engine_of(const nvt_gpu *gpu);
int nvt_caps_engines(const nvt_caps *caps);

/** NVT_OK with the caps, NVT_AGAIN if nobody has asked the card yet, or NVT_ERR_NO_ENCODER. */
nvt_status nvt_caps_cache_get(const nvt_gpu *gpu, int api, nvt_caps *caps, nvt_error *err);

void nvt_caps_cache_store(const nvt_gpu *gpu, int api, const nvt_caps *caps);

/** Only this process remembers it, because a container can get that answer from a good card. */
void nvt_caps_cache_store_no_encoder(const nvt_gpu *gpu, const nvt_error *cause);

#endif
