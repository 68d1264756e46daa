/** @file
 *  Questions about the machine that never wait. Safe from any thread. */
#ifndef NVT_SCHEDULER_QUERY_H
#define NVT_SCHEDULER_QUERY_H

#include "scheduler/resource.h"

/** A GPU's caps, from the cache or else by the model's probe. NVT_ERR_SESSION_LIMIT if that would need a slot that is
 *  taken or waited for. */
nvt_status nvt_scheduler_caps(const nvt_resource_model *model, const nvt_gpu *gpu, nvt_caps *caps, nvt_error *err);

/** Whether a request of any process is queued for the resource. One read of the ledger. */
bool nvt_scheduler_contended(nvt_resource resource);

typedef struct nvt_free_share {
    int slots;   /* sessions that could open without passing a waiter; INT_MAX where there is no limit */
    int engines; /* 0 for a GPU that cannot encode, has failed lately, or has not been asked yet */
    double idle; /* engines that sessions of the ledger leave unused; a file job takes a whole one */
} nvt_free_share;

/** What is free of a back end's resource on one GPU. It takes no session and asks the driver nothing. */
nvt_free_share nvt_scheduler_free_share(const nvt_resource_model *model, const nvt_gpu *gpu);

#endif
