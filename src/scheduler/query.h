/** @file
 *  Questions about the machine that never wait. Safe from any thread. */
#ifndef NVT_SCHEDULER_QUERY_H
#define NVT_SCHEDULER_QUERY_H

#include "core/caps.h"
#include "gpu/device.h"

typedef nvt_status nvt_caps_probe_fn(const nvt_gpu *gpu, nvt_caps *caps, nvt_error *err);

/** A GPU's caps, from the cache or else by @p probe. NVT_ERR_SESSION_LIMIT if that would need a slot that is taken or
 *  waited for. */
nvt_status nvt_scheduler_caps(const nvt_gpu *gpu, int api, nvt_caps_probe_fn *probe, nvt_caps *caps, nvt_error *err);

/** Whether a request of any process is in the queue, so that borrowed sessions should go back. One read of the ledger.
 */
bool nvt_scheduler_contended(void);

typedef struct nvt_capacity {
    int slots;   /* sessions that could open without passing a waiter; INT_MAX on a GPU with no limit */
    int engines; /* 0 for a GPU that cannot encode, has failed lately, or has not been asked yet */
    double idle; /* engines that sessions of the ledger leave unused; a file job takes a whole one */
} nvt_capacity;

/** What is free on one GPU, or on all if @p only is NULL. It takes no session and asks the driver nothing. */
nvt_capacity nvt_scheduler_capacity(int api, const nvt_gpu *only);

#endif
