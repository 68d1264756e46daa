/** @file
 *  A session is a ring of slots, each a surface and an output buffer. Three counts go round it: staged, submitted and
 *  collected. The collector only locks and unlocks; mapping and unmapping stay on the feeder, so that the driver sees
 *  no more from two threads than NVIDIA documents. */
#ifndef NVT_BACKEND_NVENC_SESSION_H
#define NVT_BACKEND_NVENC_SESSION_H

#include "backend/backend.h"
#include "backend/nvenc/config.h"
#include "convert/converter.h"
#include "driver/cuda.h"
#include "gpu/frame_pool.h"

typedef struct nvenc_slot {
    nvt_frame *surface;
    NV_ENC_REGISTERED_PTR registered;
    NV_ENC_INPUT_PTR mapped; /* from its submit until the slot is staged again */
    NV_ENC_OUTPUT_PTR output;
    int8_t *qp_map; /* the driver may read it until the picture is encoded */
} nvenc_slot;

typedef struct nvenc_session {
    nvt_session base;
    nvenc_handle handle;
    nvt_context *context;
    nvt_settings settings; /* in force; its TEXT fields are never read */
    int32_t caps[NVT_CAP_COUNT];
    nvenc_config config;
    NV_ENC_BUFFER_FORMAT format;
    bool layered; /* for the collector, which must not read the settings while an update writes them */

    CUstream stream; /* for the driver's own kernels; it keeps this field's address */
    nvt_frame_pool *pool;
    nvt_converter *converter;
    nvenc_slot *slots; /* base.depth of them */
    uint64_t staged, submitted;
    uint64_t released;  /* outputs that the feeder has called ready */
    uint64_t collected; /* the collector's */
    bool needs_flush;

    uint64_t forced_key;            /* the id of the newest IDR that was asked for */
    _Atomic uint64_t collected_key; /* and of the newest that came out */
    uint64_t lost_first, lost_next; /* the ids last invalidated, from the first to one past the last */

    _Atomic int64_t ceiling; /* bits a picture at which the level holds constant quality down; 0 for none */
    int64_t recent_bits;     /* the collector's: since it last compared them with the ceiling */
    bool told_of_ceiling;    /* the collector's */

    nvt_motion_field field;
    nvt_vector *vectors;
} nvenc_session;

static inline nvenc_slot *nvenc_slot_at(const nvenc_session *session, uint64_t count)
{
    return &session->slots[count % (uint64_t)session->base.depth];
}

/* slots.c. All but fill and destroy need the context to be pushed. */

nvt_status nvenc_slots_create(nvenc_session *session, nvt_error *err) PER_API(nvenc_slots_create);

/** Starts converting a frame into an unmapped slot's surface. */
nvt_status nvenc_slot_fill(nvenc_session *session, nvenc_slot *slot, const nvt_frame *frame, const nvt_fence *fence,
                           nvt_error *err) PER_API(nvenc_slot_fill);
nvt_status nvenc_slot_map(nvenc_session *session, nvenc_slot *slot, nvt_error *err) PER_API(nvenc_slot_map);
nvt_status nvenc_slot_unmap(nvenc_session *session, nvenc_slot *slot, nvt_error *err) PER_API(nvenc_slot_unmap);

/** Sleeps until the slot's output is there. */
nvt_status nvenc_slot_lock(nvenc_session *session, nvenc_slot *slot, NV_ENC_LOCK_BITSTREAM *lock, nvt_error *err)
    PER_API(nvenc_slot_lock);
nvt_status nvenc_slot_unlock(nvenc_session *session, nvenc_slot *slot, nvt_error *err) PER_API(nvenc_slot_unlock);

/** Hands back all that the driver holds. */
void nvenc_slots_release(nvenc_session *session) PER_API(nvenc_slots_release);
void nvenc_slots_destroy(nvenc_session *session) PER_API(nvenc_slots_destroy);

/* encode.c */

nvt_status nvenc_stage(nvt_session *base, const nvt_picture *picture, nvt_error *err) PER_API(nvenc_stage);
nvt_status nvenc_submit(nvt_session *base, const nvt_picture *picture, int *ready, nvt_error *err)
    PER_API(nvenc_submit);
nvt_status nvenc_drain(nvt_session *base, int64_t end, int *ready, nvt_error *err) PER_API(nvenc_drain);
nvt_status nvenc_collect(nvt_session *base, nvt_coded_picture_fn *take, void *user, nvt_error *err)
    PER_API(nvenc_collect);

/** Sets the ceiling from the settings and the config in force. */
void nvenc_watch_ceiling(nvenc_session *session) PER_API(nvenc_watch_ceiling);

/** Flushes and waits for what is in the engine, as the driver wants before anything is freed. Needs the context. */
void nvenc_discard_outputs(nvenc_session *session) PER_API(nvenc_discard_outputs);

/* control.c */

nvt_status nvenc_headers(nvt_session *base, uint8_t data[NVT_MAX_HEADERS], size_t *size, nvt_error *err)
    PER_API(nvenc_headers);
nvt_status nvenc_update(nvt_session *base, const nvt_settings *settings, nvt_error *err) PER_API(nvenc_update);
nvt_status nvenc_invalidate(nvt_session *base, uint64_t first, uint64_t last, nvt_error *err) PER_API(nvenc_invalidate);

/* estimate.c */

nvt_status nvenc_field_create(nvenc_session *session, nvt_error *err) PER_API(nvenc_field_create);
nvt_status nvenc_estimate(nvt_session *base, const nvt_picture *frame, const nvt_picture *reference,
                          const nvt_motion_field **field, nvt_error *err) PER_API(nvenc_estimate);

#endif
