/** @file
 *  A lease is an open session with its claim. Taking one chooses a back end, and asks the scheduler. */
#ifndef NVT_ENCODER_LEASE_H
#define NVT_ENCODER_LEASE_H

#include "backend/backend.h"
#include "scheduler/scheduler.h"

typedef struct nvt_lease {
    /* Set by the caller: */
    nvt_settings wanted;        /* resolved; its TEXT fields are read only while the lease is being taken */
    nvt_context *given_context; /* the user's, borrowed, or NULL */
    const nvt_gpu *near;        /* where the frames are, or NULL */
    nvt_claim *claim;           /* a slot to keep, or NULL; afterwards the session's, NULL for software */

    nvt_session *session;
    nvt_settings settings; /* in force */
    nvt_context *context;  /* NULL for software */
    nvt_caps caps;
    nvt_error fallback; /* why software serves in place of a GPU; its status is NVT_OK if it does not */
} nvt_lease;

/** All or none, by the first lease's backend, gpu and when_full. @p cancel may be NULL. */
nvt_status nvt_leases_take(nvt_lease *const *leases, size_t count, const nvt_cancel *cancel, nvt_error *err);

/** The lease's card, for its back end's fit. */
nvt_card nvt_lease_card(const nvt_lease *lease);

/** Closes the session, if it has one, and keeps the claim. */
void nvt_lease_close(nvt_lease *lease);

/** Closes the session and releases the claim, if it has them. */
void nvt_lease_leave(nvt_lease *lease);

#endif
