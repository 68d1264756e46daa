/** @file
 *  What is remembered of each GPU: what it can do, and whether it failed lately. Safe from any thread. */
#ifndef NVT_SCHEDULER_CARDS_H
#define NVT_SCHEDULER_CARDS_H

#include "core/caps.h"
#include "gpu/device.h"
#include "scheduler/cost.h"

nvt_engine nvt_card_engine(const nvt_gpu *gpu);
int nvt_caps_engines(const nvt_caps *caps);

/** NVT_OK with the caps, NVT_AGAIN if nobody has asked the card yet, or NVT_ERR_NO_ENCODER. */
nvt_status nvt_card_caps(const nvt_gpu *gpu, int api, nvt_caps *caps, nvt_error *err);

void nvt_card_store_caps(const nvt_gpu *gpu, int api, const nvt_caps *caps);

/** Only this process remembers it, because a container can get that answer from a good card. */
void nvt_card_store_no_encoder(const nvt_gpu *gpu, const nvt_error *cause);

typedef enum nvt_health {
    NVT_HEALTHY,
    NVT_SUSPECT, /* it failed somebody lately: a last resort */
    NVT_FAILED,  /* it failed this process in mid-stream: not to be used for now */
} nvt_health;

nvt_health nvt_card_health(const nvt_gpu *gpu);
void nvt_card_suspect(const nvt_gpu *gpu);

#endif
