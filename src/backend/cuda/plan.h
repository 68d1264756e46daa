/** @file
 *  What follows from the settings alone: the coding tools, how many pictures are at each stage, and where everything
 *  lies in GPU memory. */
#ifndef NVT_BACKEND_CUDA_PLAN_H
#define NVT_BACKEND_CUDA_PLAN_H

#include "backend/cuda/picture.h"
#include "core/settings.h"

enum { NVT_CUDA_MAX_BFRAMES = 7, NVT_CUDA_MAX_SLOTS = 160 };

enum { NVT_ANCHORS, NVT_B_PICTURES };

/** Equal parts of the arena, used in turn. */
typedef struct nvt_ring {
    uint64_t first, size;
    int count;
} nvt_ring;

typedef struct nvt_cuda_plan {
    nvt_sequence sequence;
    nvt_tools tools[NVT_CLASSES];
    int batch;         /* the most pictures that are coded together */
    int batch_anchors; /* the most anchors among them */
    int lookahead;     /* later pictures that are seen before a batch is coded */
    int depth;         /* as nvt_session's */
    int levels;        /* of B pictures, which is also how far pictures are reordered */
    int references;    /* that a decoder must keep */
    bool live;         /* a batch is one mini-GOP, and its work goes on one stream */
    bool verified;     /* a batch may have to be coded again, so its sources are kept until its sizes are known */
    bool all_filtered; /* pictures that nothing refers to are deblocked too */
    nvt_ring sources, analyses, costs;   /* by slot */
    nvt_ring workspaces[2], pictures[2]; /* for anchors and for B pictures */
    nvt_ring slices;                     /* by slot; the sources again, unless verified */
    nvt_offset unfiltered;               /* within a workspace, when verified */
    uint64_t size;                       /* of the arena */
} nvt_cuda_plan;

/** Of settings that fit. */
nvt_cuda_plan nvt_cuda_plan_for(const nvt_settings *settings, bool all_filtered);

/** Whether the settings limit the decoder's buffer. */
bool nvt_cuda_buffered(const nvt_settings *settings);

/** Whether a short delay matters more than speed. */
bool nvt_cuda_live(const nvt_settings *settings);

int nvt_cuda_levels(const nvt_settings *settings);
int nvt_cuda_references(const nvt_settings *settings);

static inline nvt_offset nvt_ring_at(const nvt_ring *ring, uint64_t index)
{
    return (nvt_offset)(ring->first + index % (uint64_t)ring->count * ring->size);
}

#endif
