/** @file
 *  Lays an overlay on a picture, in place. */
#ifndef NVT_GPU_KERNELS_BLEND_H
#define NVT_GPU_KERNELS_BLEND_H

#include "sample.h"

/** An overlay's word for a sample: the share of the picture that stays, in the high half and in NVT_BLEND_WHOLE parts;
 *  and what is added, in 1/NVT_BLEND_STEPS of a code. */
enum { NVT_BLEND_WHOLE = 1 << 15, NVT_BLEND_STEPS = 64 };

typedef struct nvt_blend_channel {
    nvt_channel to; /* the part that the overlay covers, with codes of ten bits at most */
    const uint32_t *words;
    int max;
} nvt_blend_channel;

typedef struct nvt_blend_params {
    nvt_blend_channel channels[3];
} nvt_blend_params;

NVT_INLINE void nvt_blend_sample(const nvt_blend_channel *c, int x, int y)
{
    if (x >= c->to.width || y >= c->to.height)
        return;
    uint32_t word = c->words[(ptrdiff_t)y * c->to.width + x];
    int stays = (int)(word >> 16), added = (int)(word & 0xffff);
    if (stays == NVT_BLEND_WHOLE)
        return;
    uint8_t *at = nvt_address(&c->to, x, y);
    int kept = (nvt_load(at, c->to.bytes, 0) >> c->to.shift) * stays / (NVT_BLEND_WHOLE / NVT_BLEND_STEPS);
    nvt_store(at, c->to.bytes, c->to.shift, nvt_min((kept + added + NVT_BLEND_STEPS / 2) / NVT_BLEND_STEPS, c->max));
}

/** A thread writes one sample of each component. */
static inline void nvt_blend_at(const nvt_blend_params *p, int x, int y)
{
    NVT_EACH_CHANNEL(nvt_blend_sample, p, x, y);
}

#endif
