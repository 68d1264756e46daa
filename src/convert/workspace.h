/** @file
 *  A place where kernels run, with the scratch memory and tables that they use: a stream on a GPU, whose context must
 *  be current for every call, or the CPU. Work is done in order, so one set of scratch memory serves all of it. */
#ifndef NVT_CONVERT_WORKSPACE_H
#define NVT_CONVERT_WORKSPACE_H

#include "convert/convert_plan.h"
#include "convert/converter.h"
#include "convert/threadpool.h"
#include "gpu/buffer.h"
#include "gpu/context.h"

/** Enough for several sizes in turn; one conversion needs at most five. */
#define NVT_TABLES 24
#define NVT_MAX_KEY 32

typedef enum nvt_scratch {
    NVT_SCRATCH_INPUT,                                  /* one for each input */
    NVT_SCRATCH_PEER = NVT_SCRATCH_INPUT + NVT_INPUTS,  /* likewise */
    NVT_SCRATCH_FIELDS = NVT_SCRATCH_PEER + NVT_INPUTS, /* the deinterlaced picture */
    NVT_SCRATCH_TURNED,
    NVT_SCRATCH_MIDDLE, /* between the filter's passes */
    NVT_SCRATCH_FULL,   /* 4:4:4 at the target's size */
    NVT_SCRATCH_OUTPUT,
    NVT_SCRATCH_COUNT
} nvt_scratch;

typedef void nvt_fill_fn(const void *key, void *table);

typedef struct nvt_table {
    nvt_fill_fn *fill;
    uint8_t key[NVT_MAX_KEY];
    nvt_buffer buffer;
    uint64_t last_use;
} nvt_table;

/** Starts zeroed, but for the context or the thread pool. */
typedef struct nvt_workspace {
    nvt_context *context; /* NULL on the CPU */
    nvt_threadpool *threadpool;
    CUstream stream;
    CUevent idle_event;
    const nvt_fence *awaited[NVT_CONVERTER_DEPTH]; /* callers' fences that the stream may still wait for; else NULL */
    nvt_buffer scratch[NVT_SCRATCH_COUNT];
    nvt_table tables[NVT_TABLES];
    uint64_t uses;
} nvt_workspace;

/** Makes a GPU workspace's stream, unless it has one. */
nvt_status nvt_workspace_open(nvt_workspace *space, nvt_error *err);

/** Frees what it holds, which must be idle. */
void nvt_workspace_close(nvt_workspace *space);

/** Sleeps until that place of `awaited` is reached, and empties it. It comes before any wait for the stream, so that
 *  the caller's work is not taken for a hang. */
nvt_status nvt_workspace_await(nvt_workspace *space, int place, nvt_error *err);

/** Sleeps until all that was queued is done. */
nvt_status nvt_workspace_synchronize(nvt_workspace *space, nvt_error *err);

/** Scratch memory only grows, and loses its contents when it does. */
nvt_status nvt_workspace_reserve(nvt_workspace *space, nvt_scratch which, size_t size, uint8_t **data, nvt_error *err);

/** Lays out an image of known format and size in scratch memory. */
nvt_status nvt_workspace_image(nvt_workspace *space, nvt_scratch which, nvt_image *image, nvt_error *err);

/** The table of @p size bytes that @p fill makes from @p key, which has no padding. */
nvt_status nvt_workspace_table(nvt_workspace *space, nvt_fill_fn *fill, const void *key, size_t key_size, size_t size,
                               const void **table, nvt_error *err);

/** NVT_ERR_UNSUPPORTED if this GPU cannot run the kernels. */
nvt_status nvt_workspace_run(nvt_workspace *space, nvt_kernel kernel, void *params, int width, int height,
                             nvt_error *err);

/** An event of the current context, on which a thread sleeps whatever that context's flags. Keeps one that exists. */
nvt_status nvt_event_create(CUevent *event, nvt_error *err);

#endif
