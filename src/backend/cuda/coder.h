/** @file
 *  The H.264 encoder for one size of picture, between NV12 surfaces on the GPU and access units on the host.
 *
 *  Pictures are numbered as they arrive, and pass these marks in turn:
 *  - received: its surface is filled;
 *  - measured: it is downscaled, and the host has its cost;
 *  - structured: it has a type and references, and the lookahead has searched those;
 *  - launched: all the kernels of its batch are queued, and it may be collected;
 *  - settled: rate control knows its size.
 *  From "structured" on a mark moves by whole mini-GOPs, so it counts in display and in coding order alike.
 *
 *  One thread may collect while another does the rest. The context must be current. */
#ifndef NVT_BACKEND_CUDA_CODER_H
#define NVT_BACKEND_CUDA_CODER_H

#include "backend/backend.h"
#include "backend/cuda/gop.h"
#include "backend/cuda/headers.h"
#include "backend/cuda/launch.h"
#include "backend/cuda/live_steps.h"
#include "backend/cuda/rate.h"
#include "gpu/buffer.h"

enum {
    NVT_STREAM_LOOKAHEAD,
    NVT_STREAM_ANCHORS,
    /* Two of each of these, which batches take by turns. */
    NVT_STREAM_ENTROPY, /* of the anchors */
    NVT_STREAM_B = NVT_STREAM_ENTROPY + 2,
    NVT_STREAM_COLLECT = NVT_STREAM_B + 2,
    NVT_STREAMS
};

typedef struct nvt_ring_use {
    uint64_t taken;
    uint64_t free_after[NVT_CUDA_MAX_SLOTS]; /* the batches that must be done before each part is used again */
} nvt_ring_use;

typedef struct nvt_cuda_coder {
    nvt_settings settings;
    nvt_cuda_plan plan;
    nvt_launcher launcher;
    nvt_buffer arena, pinned;
    nvt_picture_cost *costs;   /* pinned, by slot */
    nvt_slice_result *results; /* likewise */
    CUstream streams[NVT_STREAMS];
    CUevent handover;                 /* from one stream to the next */
    CUevent done[NVT_CUDA_MAX_SLOTS]; /* by batch */

    nvt_cuda_picture pictures[NVT_CUDA_MAX_SLOTS];           /* by slot */
    nvt_cuda_picture *order[NVT_CUDA_MAX_SLOTS];             /* by place in coding order */
    double steps[NVT_CUDA_MAX_SLOTS + NVT_CUDA_MAX_BFRAMES]; /* frame periods since the picture before, by number */
    uint64_t drained;                                        /* the number of the first picture since a drain */
    int64_t first_pts, last_pts;                             /* since then */
    double chunk_periods; /* of the launched pictures since then, if they may borrow a chunk's reserve; else INFINITY */
    double uncounted;     /* frame periods since then that no launched picture has been given */
    bool unsteady;        /* some step between two PTS has not been a frame period */
    uint64_t received, measured, structured, launched, settled;
    uint64_t batches;                          /* launched */
    uint64_t awaited[NVT_STREAMS];             /* batches that the stream is known to come behind */
    nvt_ring_use workspaces[2], references[2]; /* as the plan's */
    nvt_gop gop;
    nvt_rate rate;
    nvt_live_steps live_steps;
    nvt_header_state headers;

    /* The collector's. */
    uint64_t downloaded, collected;
    CUevent copied;
    uint8_t *slice_data;       /* pinned: the downloaded slices, end to end */
    const uint8_t *next_slice; /* among them */
    uint8_t *access_unit;
    unsigned access_unit_size;
} nvt_cuda_coder;

/** Of settings that fit and have nothing left on auto. With @p all_filtered every picture's reconstruction is kept. */
nvt_status nvt_cuda_coder_create(nvt_context *context, const nvt_settings *settings, bool all_filtered,
                                 nvt_cuda_coder **coder, nvt_error *err);

/** Waits for the GPU. */
void nvt_cuda_coder_destroy(nvt_cuda_coder **coder);

/** Where the picture with that number is to be put. */
nvt_image nvt_cuda_coder_surface(const nvt_cuda_coder *coder, uint64_t number);

/** Takes the next picture, whose surface is filled. @p ready: how many more can be collected. */
nvt_status nvt_cuda_coder_submit(nvt_cuda_coder *coder, const nvt_picture *picture, int *ready, nvt_error *err);

/** @p end: as for nvt_backend.drain. */
nvt_status nvt_cuda_coder_drain(nvt_cuda_coder *coder, int64_t end, int *ready, nvt_error *err);

/** Has a new coder go on with the stream of one that is drained and collected, and is to be destroyed. */
nvt_status nvt_cuda_coder_take_over(nvt_cuda_coder *coder, nvt_cuda_coder *before, nvt_error *err);

nvt_status nvt_cuda_coder_collect(nvt_cuda_coder *coder, nvt_coded_picture_fn *take, void *user, nvt_error *err);

static inline nvt_cuda_picture *nvt_cuda_picture_at(nvt_cuda_coder *coder, uint64_t number)
{
    return &coder->pictures[number % (uint64_t)coder->plan.sources.count];
}

static inline nvt_cuda_picture **nvt_cuda_order_at(nvt_cuda_coder *coder, uint64_t place)
{
    return &coder->order[place % (uint64_t)coder->plan.sources.count];
}

static inline CUevent nvt_cuda_done(const nvt_cuda_coder *coder, uint64_t batch)
{
    return coder->done[batch % (uint64_t)coder->plan.sources.count];
}

static inline const nvt_slice_result *nvt_cuda_result(const nvt_cuda_coder *coder, const nvt_cuda_picture *picture)
{
    return &coder->results[picture - coder->pictures];
}

#endif
